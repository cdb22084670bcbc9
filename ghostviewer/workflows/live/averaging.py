"""Kept frames as a capture to show: one by one or averaged, under a sensor that stays one object."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.transforms import sum_frames
from ghostviewer.io.live.source import Arrival, as_capture

AVERAGES = (1, 2, 4, 8, 16)


class Averager:
    """A corrector is prepared for one Sensor object, so the same one is given for as long as it holds."""

    def __init__(self) -> None:
        self.edited: Sensor | None = None
        """The user's description of single frames, in place of the source's."""
        self._summed: dict[tuple[Sensor, int], Sensor] = {}

    def capture(self, arrivals: Sequence[Arrival], frames: int) -> tuple[Capture, int]:
        """Sums of `frames`, or of fewer while too few have come, that end at the newest; and how many are in each."""
        frames = max(count for count in AVERAGES if count <= min(frames, len(arrivals)))
        single = as_capture(arrivals[len(arrivals) % frames :])
        if self.edited and self.edited.shape == single.sensor.shape:
            single = replace(single, sensor=self.edited)
        if frames == 1:
            return single, 1
        summed, key = sum_frames(single, frames), (single.sensor, frames)
        self._summed = {key: self._summed.get(key, summed.sensor)}
        return replace(summed, sensor=self._summed[key], read_frame=lru_cache(1)(summed.read_frame)), frames

    def edit(self, sensor: Sensor, frames: int) -> None:
        """Take over a description of sums of so many frames."""
        trials, limit = (value and max(value // frames, 1) for value in (sensor.trials, sensor.count_limit))
        self.edited = replace(sensor, trials=trials, count_limit=limit) if frames > 1 else sensor
