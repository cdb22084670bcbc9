"""Any iterator of arrays as a live source, so that a user's own driver needs nothing of this package."""

import mmap
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from threading import Event

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ghostviewer.core.kernels.memory import recycled
from ghostviewer.core.kernels.threads import in_parallel, meanwhile
from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.capture import pixel_trials_of, with_pixel_trials
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.io.checks import shape_text
from ghostviewer.io.errors import cause_of
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.readers import LoadedCapture, assemble_unfiled
from ghostviewer.io.inputs.stored import Contents, StoredArray
from ghostviewer.io.live.source import Arrival, Events, Source

Frames = Iterable[ArrayLike] | Callable[[], Iterable[ArrayLike]]
RETRY_S = 0.5
_THREADED_BYTES = 2**22


class _Copier:
    """A driver may fill the same buffer again, so each frame is copied, unless it is read-only and its own."""

    def __init__(self) -> None:
        self._next: Callable[[], Array] | None = None

    def __call__(self, values: Array) -> Array:
        if values.flags.owndata and not values.flags.writeable:
            return values
        if values.nbytes < _THREADED_BYTES:
            return np.array(values, order="C")
        copy = self._next() if self._next else None
        if copy is None or (copy.shape, copy.dtype) != (values.shape, values.dtype):
            copy = recycled(*values.shape, dtype=values.dtype)
        in_parallel(_copy_rows, len(values), copy, values, even=True, work=values.size)
        # Until the kept frames fill their memory, each needs new pages, which take longer than correcting it.
        self._next = meanwhile(partial(_paged_in, values.shape, values.dtype))
        return copy


def _copy_rows(first: int, end: int, copy: Array, values: Array) -> None:
    np.copyto(copy[first:end], values[first:end])


def _paged_in(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    room = recycled(*shape, dtype=dtype)
    room.reshape(-1)[:: mmap.PAGESIZE // room.itemsize] = 0
    return room


class ArraySource(Source):
    """`frames` gives one array a frame. A function that returns such an iterator is called again after an error."""

    def __init__(
        self,
        frames: Frames,
        sensor: Sensor | None = None,
        options: ImportOptions | None = None,
        *,
        name: str = "Python",
        gsf: Gsf | None = None,
        simulated: bool = False,
    ) -> None:
        super().__init__(name, options)
        self._frames, self._sensor, self._gsf, self._simulated = frames, sensor, gsf, simulated
        self._described: LoadedCapture | None = None
        self._values: Array = np.zeros(0)
        self._own_copy = _Copier()
        self._shape: tuple[int, ...] = ()
        self._read_as_given = self.options.changed(sensor="", fields={}, marks={}) == ImportOptions()

    def events(self, stop: Event) -> Events:
        while not stop.is_set():
            try:
                for values in self._frames() if callable(self._frames) else self._frames:
                    yield self._event(values)
                    if stop.is_set():
                        break
                return
            except Exception as error:  # A driver can raise anything.
                if not callable(self._frames) or (self._described is None and isinstance(error, InputError)):
                    raise
                yield f"the driver failed ({cause_of(error)}); starting it again"
                stop.wait(RETRY_S)

    def _event(self, given: ArrayLike) -> Arrival | str:
        arrived_s, values = time.monotonic(), np.asarray(given)
        first = self._described is None
        described = self._described = self._described or self._describe(values)
        try:
            if values.shape != self._shape:
                raise InputError(f"it is {shape_text(values.shape)}, and the first was {shape_text(self._shape)}")
            ready = (
                self._read_as_given and values.dtype in (np.uint16, np.uint32) and not described.sensor.rate_per_count
            )
            self._values = self._own_copy(values)
            if ready and values.shape == described.sensor.shape:
                frame = with_pixel_trials(self._values, pixel_trials_of(given))
                return Arrival(described, frame, arrived_s, arrived_s=arrived_s)
            return replace(Arrival.of(described, 0, arrived_s), arrived_s=arrived_s)
        except InputError as error:
            if first:
                self._described = None
                raise
            return f"a frame is left out: {error}"

    def _describe(self, values: Array) -> LoadedCapture:
        self._shape, axes = values.shape, "rows,cols,bins" if values.ndim == 3 else ""
        newest = StoredArray("the frame", values.shape, values.dtype, lambda index: self._values[index], axes)
        capture = assemble_unfiled(self.name, Contents("arrays", arrays=(newest,)), self.options, self._sensor)
        if len(capture) > 1:
            raise InputError(f"each array must be one frame, and {shape_text(values.shape)} is {len(capture)}")
        return replace(capture, gsf=self._gsf and capture.carry_gsf(self._gsf), simulated=self._simulated)
