"""What every live source gives: frames as they arrive, and news of itself."""

import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from threading import Event

import numpy as np

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.capture import Capture, Frame
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.readers import LoadedCapture


@dataclass(frozen=True, eq=False)
class Arrival:
    """One frame, whole and in memory."""

    described: LoadedCapture
    """Its sensor, name, GSF and cautions. It is one object for as long as these stay; its frames mean nothing."""
    frame: Frame
    time_s: float
    """When it was taken, on any clock that its source keeps to."""
    time_shift_s: float = 0.0
    firmware_m: Floats | None = None
    passed_over: int = 0
    """Frames before it that its source did not read, because only the newest was wanted."""
    arrived_s: float = field(default_factory=time.monotonic)

    @classmethod
    def of(cls, capture: LoadedCapture, index: int, time_s: float) -> "Arrival":
        firmware_m = capture.read_firmware_range_m(index) if capture.read_firmware_range_m else None
        return cls(capture, capture.frame(index), time_s, capture.time_shift_s(index), firmware_m)

    @property
    def size_bytes(self) -> int:
        parts = [self.frame] if isinstance(self.frame, np.ndarray) else vars(self.frame).values()
        return sum(part.nbytes for part in parts)


Events = Generator[Arrival | str, None, None]


class Source(ABC):
    """A sensor's frames as they come. Making one refuses what can never work; `events` outlasts all other trouble."""

    def __init__(self, name: str, options: ImportOptions | None = None) -> None:
        self.name, self.options = name, options or ImportOptions()
        self.newest_only = False
        """Whether frames that wait may be passed over. It may change at any time."""
        if self.options.sum_frames > 1:
            raise InputError("--sum-frames is for files; sum a recording afterwards, or average in the window")

    @abstractmethod
    def events(self, stop: Event) -> Events:
        """Each frame, and a sentence for each fault or change, until `stop` is set or the source has no more."""


def as_capture(arrivals: Sequence[Arrival]) -> Capture:
    """Frames of one mode as a capture, described as the last of them is."""
    held, described = tuple(arrivals), arrivals[-1].described
    blank = np.full(described.sensor.shape[:2], np.nan, np.float32)
    firmware_m = [blank if each.firmware_m is None else each.firmware_m for each in held]
    return replace(
        described,
        frame_count=len(held),
        read_frame=lambda index: held[index].frame,
        read_truth=None,
        read_firmware_range_m=firmware_m.__getitem__ if any(each is not blank for each in firmware_m) else None,
        frame_times_s=np.array([each.time_s - held[0].time_s for each in held]),
        time_shifts_s=np.array([each.time_shift_s for each in held]),
        poses=None,
    )
