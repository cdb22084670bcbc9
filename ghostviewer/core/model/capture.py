"""A capture: a sensor and its frames, read on demand."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, SupportsIndex

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats, Integers
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.sensor import Sensor


@dataclass(frozen=True, eq=False)
class EchoList:
    """A frame from a sensor that gives no histograms. Each array is (rows, cols, echoes); no echo has count 0."""

    counts: Floats
    """Detections in the echo, background excluded."""
    time_bins: Floats
    """Mean time of those detections; bin i covers i to i + 1."""
    width_bins: Floats
    """Standard deviation of their times."""


class EarlyStopped(np.ndarray[Any, Any]):
    """Counts from a sensor whose pixels stop early. An array that is made from it has no `pixel_trials`."""

    pixel_trials: Integers | None = None
    """(rows, cols) the trials that each pixel ran for, in place of the sensor's."""

    def copy(self, order: Any = "C") -> Any:
        return with_pixel_trials(np.asarray(self).copy(order), self.pixel_trials)

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return with_pixel_trials, (np.asarray(self), self.pixel_trials)


def with_pixel_trials(counts: Array, pixel_trials: Integers | None) -> Array:
    """The (rows, cols, bins) counts as a frame that knows each pixel's trials."""
    if pixel_trials is None:
        return counts
    frame = counts.view(EarlyStopped)
    frame.pixel_trials = pixel_trials
    return frame


def pixel_trials_of(frame: object) -> Integers | None:
    return frame.pixel_trials if isinstance(frame, EarlyStopped) else None


Frame = Array | EchoList
"""(rows, cols, bins) counts, or a list of echoes."""


class Label(IntEnum):
    NO_SURFACE = 0
    ORDINARY = 1
    RETROREFLECTOR = 2
    WEAK_OBJECT = 3
    NOT_SCORED = 255


@dataclass(frozen=True, eq=False)
class Truth:
    """What is really there in one frame, for scoring only. The range and the label are (rows, cols)."""

    range_m: Floats
    label: Integers
    span_m: Floats | None = None
    """(rows, cols, 2) least and greatest range of any surface in or beside the pixel; inf and -inf for none."""
    nearest_m: Floats | None = None
    """(rows, cols, 2) the same of the pixel's nearest surface that would show without glare; NaN for none."""

    def __post_init__(self) -> None:
        if (self.span_m is None) != (self.nearest_m is None):
            raise InputError("truth by echo needs both span_m and nearest_m")

    @property
    def arrays(self) -> dict[str, Array]:
        """Those that it has, by name."""
        return {name: values for name, values in vars(self).items() if values is not None}


@dataclass(frozen=True, eq=False)
class Capture:
    """A sensor and its frames, which are read on demand."""

    sensor: Sensor
    frame_count: int
    read_frame: Callable[[int], Frame]
    read_truth: Callable[[int], Truth] | None = None
    read_firmware_range_m: Callable[[int], Floats] | None = None
    """The (rows, cols) ranges that the sensor itself reported, where the file has them."""
    name: str = ""
    simulated: bool = False
    frame_times_s: Floats | None = None
    time_shifts_s: Floats | None = None
    """(frames,) what each frame adds to the sensor's time zero, where the sensor measures that."""
    gsf: Gsf | None = None
    """A GSF that came with the capture."""
    poses: Floats | None = None
    """(frames, 4, 4) matrices that take points from the camera's axes to any fixed world, in metres."""

    def __len__(self) -> int:
        return self.frame_count

    def __reduce__(self) -> tuple[Any, ...]:
        """Frames that are read from a file stay there, so the other process must see it at the same path."""
        from ghostviewer.core.model.pickling import reduced_with_closures

        return reduced_with_closures(self, Capture)

    def frame(self, index: int) -> Frame:
        return self.read_frame(self._position(index))

    def truth(self, index: int) -> Truth | None:
        return self.read_truth(self._position(index)) if self.read_truth else None

    def time_shift_s(self, index: int) -> float:
        return 0.0 if self.time_shifts_s is None else float(self.time_shifts_s[self._position(index)])

    def _position(self, index: int) -> int:
        if not -self.frame_count <= index < self.frame_count:
            raise IndexError(f"frame {index} is outside this capture of {self.frame_count}")
        return index % self.frame_count
