"""Flashlight frames from files and folders, at once or as a sensor's software saves them."""

import time
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ghostviewer.calibration.spots.cubes import has_detector_timing, image_of_cube
from ghostviewer.calibration.spots.pairing import SpotFrame, frames_of
from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.progress import Progress, unreported
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.io import hdf5
from ghostviewer.io.errors import FileError, about, reading
from ghostviewer.io.inputs.format_table import READERS, natural_order
from ghostviewer.io.inputs.formats.ads6311 import OFFSET_FILE
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.readers import load_images
from ghostviewer.io.spots_file import load_spots

FRAME_EXTENSIONS = tuple(extension for extensions in READERS.values() for extension in extensions)
_OWN_OUTPUTS = ("gsf", "calibration")


def kind_of_file(path: Path) -> str:
    """Which of this program's HDF5 formats a file is, or "" for any other."""
    with reading(path):
        if not h5py.is_hdf5(path):
            return ""
    with hdf5.open_hdf5(path) as file:
        return hdf5.kind_of(file)


def frame_files(folder: Path) -> list[Path]:
    """The files that may be frames, in the folder and the folders directly in it, in natural order."""

    def listed(place: Path) -> list[Path]:
        return sorted((path for path in place.iterdir() if not path.name.startswith(".")), key=natural_order)

    with reading(folder):
        paths = [file for path in listed(folder) for file in (listed(path) if path.is_dir() else [path])]
    readable = (path for path in paths if path.suffix.lower() in FRAME_EXTENSIONS and path.is_file())
    return [path for path in readable if path.name.lower() != OFFSET_FILE]


def read_frames(
    path: Path, name: str, options: ImportOptions | None = None, sensor: Sensor | None = None
) -> list[SpotFrame]:
    """The frames of one spot file, image or cube; none if it is a GSF or a saved calibration.

    A cube's pile-up is undone with its own timing, or else with that of `sensor`.
    """
    kind = kind_of_file(path)
    if kind == "spots":
        return frames_of(load_spots(path), name)
    if kind in _OWN_OUTPUTS:
        return []
    facts: dict[int, dict[str, Any]] = {}

    def summed(counts: Array, capture: Capture) -> Floats:
        own = capture.sensor
        borrowed = sensor and sensor.shape == own.shape and not has_detector_timing(own)
        image, flags = image_of_cube(counts, sensor if sensor and borrowed else own)
        facts[len(facts)] = {"flags": flags, "serial": own.serial, "simulated": capture.simulated}
        return image

    images = load_images(path, options=options, summed=summed).astype(np.float32)
    if not np.isfinite(images).all():
        raise FileError(f"{path}: a frame must hold finite numbers only")
    names = [name] if len(images) == 1 else [f"{name} #{index + 1}" for index in range(len(images))]
    return [SpotFrame(names[index], image, **facts.get(index, {})) for index, image in enumerate(images)]


def frame_sources(paths: Iterable[Path]) -> dict[str, Path]:
    """Every file that these files and folders hold, by the name that its frames go by."""
    least_parts = {
        file.absolute(): len(file.relative_to(path).parts) or 1
        for path in paths
        for file in (frame_files(path) if path.is_dir() else [path])
    }
    for more in count():
        named = {"/".join(file.parts[-parts - more :]): file for file, parts in least_parts.items()}
        if len(named) == len(least_parts):
            break
    return named


def frame_files_in(paths: Iterable[Path]) -> list[Path]:
    """The files that no output may replace. A GSF or a calibration that an earlier run left in a folder is none."""
    return [file for file in frame_sources(paths).values() if kind_of_file(file) not in _OWN_OUTPUTS]


def load_frames(
    paths: Iterable[Path],
    options: ImportOptions | None = None,
    progress: Progress = unreported,
    on_passed_over: Callable[[str], object] | None = None,
    sensor: Sensor | None = None,
) -> list[SpotFrame]:
    """The frames of spot files, images, cubes and folders of them. Raises InputError if any file is bad.

    `on_passed_over` hears instead of those in a folder that are of another format than its frames, such as notes.
    """
    paths = list(paths)
    sources = frame_sources(paths)
    frames: list[SpotFrame] = []
    faults: dict[Path, InputError] = {}
    for index, (name, file) in enumerate(sources.items()):
        progress(name, index / len(sources))
        try:
            frames += read_frames(file, name, options, sensor)
        except InputError as error:
            faults[file] = error
    formats = {file.suffix.lower() for file in sources.values() if file not in faults}
    for file, fault in faults.items():
        if not (on_passed_over and frames) or file.suffix.lower() in formats or file in map(Path.absolute, paths):
            raise fault
        on_passed_over(f"passed over {fault}")
    if not frames:
        with about(paths[0]):
            raise InputError("it holds no flashlight frames")
    return frames


class FolderWatch:
    """Gives each file's frames once the file has stopped changing and can be read."""

    def __init__(
        self,
        folder: Path,
        options: ImportOptions | None = None,
        *,
        sensor: Sensor | None = None,
        settle_s: float = 1.0,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.folder = folder
        self.unreadable: dict[Path, str] = {}
        """Why each settled file could not be read. It is tried again when it changes."""
        self._options, self._sensor, self._settle_s, self._clock = options, sensor, settle_s, clock
        self._seen: dict[Path, tuple[tuple[int, int], float]] = {}
        self._tried: dict[Path, tuple[int, int]] = {}

    @property
    def waiting(self) -> bool:
        """Whether the last poll saw a file that was still being written."""
        return any(self._tried.get(file) != state for file, (state, _) in self._seen.items())

    def poll(self, shape: tuple[int, ...] | None = None) -> list[SpotFrame]:
        """The frames that are new or changed since the last poll. Those of another `shape` count as unreadable."""
        frames: list[SpotFrame] = []
        files = frame_files(self.folder)
        self._seen = {file: seen for file, seen in self._seen.items() if file in files}
        self.unreadable = {file: why for file, why in self.unreadable.items() if file in files}
        for file in filter(self._has_settled, files):
            self._tried[file] = self._seen[file][0]
            try:
                read = read_frames(file, file.relative_to(self.folder).as_posix(), self._options, self._sensor)
                shape = shape or next((frame.image.shape for frame in read), None)
                if any(frame.image.shape != shape for frame in read):
                    raise FileError(f"{file}: its size differs from that of the other frames")
            except InputError as error:
                self.unreadable[file] = str(error)
            else:
                self.unreadable.pop(file, None)
                frames += read
        return frames

    def _has_settled(self, file: Path) -> bool:
        try:
            status = file.stat()
        except FileNotFoundError:
            return False
        state, now = (status.st_size, status.st_mtime_ns), self._clock()
        if file not in self._seen or self._seen[file][0] != state:
            self._seen[file] = state, now
        return now - self._seen[file][1] >= self._settle_s and self._tried.get(file) != state
