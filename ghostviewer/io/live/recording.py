"""A capture file that grows by a frame at a time, and opens whole after a kill."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from threading import Event
from typing import Any

import h5py
import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.capture import EchoList
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.io import hdf5, hdf5_chunks
from ghostviewer.io.atomic import OutputError, atomic_write, require_extension, require_writable, writing
from ghostviewer.io.capture_file import frame_arrays, frame_chunks, write_header, write_sensor
from ghostviewer.io.errors import PathLike
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.vendors.clues import same_mode
from ghostviewer.io.live.arrays import Frames
from ghostviewer.io.live.folder import FolderSource
from ghostviewer.io.live.opening import open_source
from ghostviewer.io.live.ordered_file import OrderedFile
from ghostviewer.io.live.source import Arrival, Source, as_capture

_TO_DISK_EVERY_S = 0.5
_NUMBERS_A_CHUNK = 256
_INDEX_CACHE_BYTES = 2**18


class Recorder:
    """The file appears with the first frame. Each frame is in it by the time `add` returns."""

    def __init__(
        self,
        path: PathLike,
        source: Source,
        *,
        overwrite: bool = False,
        gsf: Gsf | None = None,
        sensor: Sensor | None = None,
    ) -> None:
        """`gsf` and `sensor` are stored in place of the source's own."""
        require_extension(path, ".h5", ".hdf5")
        require_writable(path, overwrite=overwrite, inputs=source.options.paths)
        self.path, self.frame_count = Path(path), 0
        if isinstance(source, FolderSource) and self.path.resolve().parent == source.folder.resolve():
            if self.path.exists():
                raise OutputError(path, "it is in the folder that is read, and an input is never replaced")
            source.ignored.add(self.path.name.lower())
        self._overwrite, self._gsf, self._open = overwrite, gsf, ExitStack()
        self._datasets: dict[str, Any] = {}
        self._start_s = self._synced_s = 0.0
        self._given = sensor
        self._sensor: Sensor

    def add(self, arrival: Arrival) -> None:
        """Raises OutputError if the frame cannot join the others, which stay."""
        sensor = arrival.described.sensor
        if isinstance(arrival.frame, EchoList):
            raise OutputError(self.path, "a recording holds histograms, and this source gives lists of echoes")
        arrays = frame_arrays(as_capture([arrival]), 0)
        arrays["frame_times_s"] = np.array(arrival.time_s - self._start_s if self.frame_count else 0.0)
        arrays["time_shifts_s"] = np.array(arrival.time_shift_s)
        if not self.frame_count:
            self._begin(arrival, arrays)
        elif not same_mode(self._sensor, sensor) or ("pixel_trials" in arrays) != ("pixel_trials" in self._datasets):
            raise OutputError(
                self.path, f"the sensor changed its mode, so the recording ends at {self.frame_count} frames"
            )
        else:
            self._append(arrays)
        self.frame_count, self._sensor = self.frame_count + 1, sensor

    def close(self) -> None:
        """A description that became better during the recording replaces the first."""
        with writing(self.path), self._open:
            if self._datasets:
                self._datasets = {}
                if self._sensor is not self._first_sensor and not self._given:
                    write_sensor(self._file.create_group("refined"), self._sensor)
                    del self._file["sensor"]
                    self._file.move("refined", "sensor")
                self._file.flush()
                self._stream.commit(to_disk=True)

    def _begin(self, arrival: Arrival, arrays: dict[str, Array]) -> None:
        described = arrival.described
        with (
            atomic_write(self.path, overwrite=self._overwrite, inputs=described.files) as temporary,
            hdf5.create_hdf5(temporary, "capture", simulated=described.simulated) as file,
        ):
            # First and together, so that one write can change all their sizes.
            for name, array in arrays.items():
                stored = (
                    {"chunks": frame_chunks(array), **hdf5.COMPRESSED}
                    if array.ndim
                    else {"chunks": (_NUMBERS_A_CHUNK,)}
                )
                file.create_dataset(name, (1, *array.shape), array.dtype, maxshape=(None, *array.shape), **stored)
            write_header(file, self._given or described.sensor, self._gsf or described.gsf)
            for name, array in arrays.items():
                _write(file[name], 0, array)
        with writing(self.path):
            self._stream = self._open.enter_context(closing(OrderedFile(self.path)))
            self._file = self._open.enter_context(h5py.File(self._stream, "r+", rdcc_nbytes=0))
        cache = self._file.id.get_mdc_config()  # Left alone, it would grow for the first hours.
        cache.set_initial_size, cache.min_size, cache.initial_size, cache.max_size = True, *[_INDEX_CACHE_BYTES] * 3
        self._file.id.set_mdc_config(cache)
        self._datasets = {name: self._file[name] for name in arrays}
        self._start_s, self._first_sensor = arrival.time_s, described.sensor

    def _append(self, arrays: dict[str, Array]) -> None:
        try:
            with writing(self.path):
                for name, stored in self._datasets.items():
                    stored.id.set_extent((self.frame_count + 1, *stored.shape[1:]))
                    array = arrays[name] if name in arrays else np.full(stored.shape[1:], np.nan, stored.dtype)
                    _write(stored, self.frame_count, array)
                self._file.flush()
                due = time.monotonic() - self._synced_s > _TO_DISK_EVERY_S
                self._stream.commit(to_disk=due)
                self._synced_s = time.monotonic() if due else self._synced_s
        except BaseException:
            self._datasets = {}  # Half a frame is never committed.
            raise


def _write(stored: Any, index: int, array: Array) -> None:
    if array.ndim:
        hdf5_chunks.write_frame(stored, index, array)
    else:
        stored[index] = array


def record(
    source: Source | PathLike | Frames,
    path: PathLike,
    *,
    sensor: Sensor | PathLike | None = None,
    options: ImportOptions | None = None,
    gsf: Gsf | None = None,
    frames: int | None = None,
    overwrite: bool = False,
    stop: Event | None = None,
    on_event: Callable[[Arrival | str], object] | None = None,
) -> int:
    """Save every frame of a live source as a capture file, until it ends, `frames` have come or `stop` is set.

    `source`, `sensor` and `options` are as for `open_source`. `on_event` hears of each frame once it is saved, and of
    each fault. Returns the number of frames; with none, no file is made.
    """
    if frames is not None and frames < 1:
        raise InputError(f"at least one frame must be recorded, not {frames}")
    require_extension(path, ".h5", ".hdf5")
    require_writable(path, overwrite=overwrite)
    opened = open_source(source, sensor=sensor, options=options)
    recorder = Recorder(path, opened, overwrite=overwrite, gsf=gsf)
    with closing(recorder), closing(opened.events(stop or Event())) as events:
        for event in events:
            if isinstance(event, Arrival):
                recorder.add(event)
            if on_event:
                on_event(event)
            if recorder.frame_count == frames:
                break
    return recorder.frame_count
