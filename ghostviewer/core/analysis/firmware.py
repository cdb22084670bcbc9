"""How our ranges compare with those that the sensor's own firmware reported."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ghostviewer.core.model.arrays import Floats, Integers
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.result import Result, Status, Verdict
from ghostviewer.core.pipeline.corrector import Corrector

_LEAST_TOLERANCE_M, _TOLERANCE_BINS = 0.05, 1.5


class ZoneMatch(IntEnum):
    """Of one zone in one frame."""

    NEITHER = 0
    AGREES = 1
    """An echo that was kept lies at the firmware's range."""
    GHOST = 2
    """The firmware's range is that of an echo that was judged a ghost, or doubtful."""
    DIFFERS = 3
    FIRMWARE_ONLY = 4
    OURS_ONLY = 5


_WORDS = {
    ZoneMatch.GHOST: "ghosts or doubtful",
    ZoneMatch.DIFFERS: "elsewhere",
    ZoneMatch.FIRMWARE_ONLY: "not found",
}


def tolerance_m(result: Result) -> float:
    return max(_LEAST_TOLERANCE_M, _TOLERANCE_BINS * result.timing.metres_per_bin)


def matches_of(result: Result, firmware_m: Floats) -> tuple[Integers, Floats]:
    """(rows, cols) each zone's ZoneMatch, and by how much we range farther where it is AGREES; 0 elsewhere."""
    apart_m = result.echo_range_m - firmware_m[..., None]
    near, reported = abs(apart_m) <= tolerance_m(result), np.isfinite(firmware_m)
    agreeing, kept = near & result.echo_kept, result.echo_kept.any(-1)
    removed = (near & np.isin(result.echo_verdict, (Verdict.GHOST, Verdict.DOUBTFUL))).any(-1)
    cases = {
        ZoneMatch.NEITHER: (result.status == Status.BAD_PIXEL) | ~(kept | reported),
        ZoneMatch.AGREES: agreeing.any(-1),
        ZoneMatch.GHOST: removed,
        ZoneMatch.DIFFERS: kept & reported,
        ZoneMatch.FIRMWARE_ONLY: reported,
    }
    closest = np.where(agreeing, abs(apart_m), np.inf).argmin(-1)[..., None]
    difference_m = np.take_along_axis(np.where(agreeing, apart_m, 0), closest, -1)[..., 0]
    return np.select(list(cases.values()), list(cases), ZoneMatch.OURS_ONLY), difference_m


@dataclass(frozen=True, eq=False)
class Agreement:
    """Summed over frames, in a size that does not grow with them. Two of one sensor can be added."""

    frames: int
    counts: Integers
    """(rows, cols, matches)"""
    summed_difference_m: Floats
    """(rows, cols)"""
    tolerance_m: float

    @classmethod
    def of(cls, result: Result, firmware_m: Floats) -> "Agreement":
        matches, difference_m = matches_of(result, firmware_m)
        return cls(1, np.eye(len(ZoneMatch), dtype=int)[matches], difference_m.astype(float), tolerance_m(result))

    def __add__(self, other: "Agreement") -> "Agreement":
        summed_m = self.summed_difference_m + other.summed_difference_m
        return Agreement(self.frames + other.frames, self.counts + other.counts, summed_m, other.tolerance_m)

    def sentence(self, zone: tuple[int, int] | None = None) -> str:
        """Of one zone, or of all."""
        counts = self.counts[zone] if zone else self.counts.sum((0, 1))
        agreeing, reported = counts[ZoneMatch.AGREES], counts[[ZoneMatch.AGREES, *_WORDS]].sum()
        text = "The firmware gives no range."
        if reported:
            mean_cm = 100 * np.sum(self.summed_difference_m[zone or ()]) / max(agreeing, 1)
            parts = [f"{agreeing:,} of the firmware's {reported:,} ranges agree within {100 * self.tolerance_m:.0f} cm"]
            parts[0] += f" (ours {mean_cm:+.1f} cm on average)" * bool(agreeing)
            parts += [f"{words}: {counts[outcome]:,}" for outcome, words in _WORDS.items() if counts[outcome]]
            text = "; ".join(parts) + "."
        extra = counts[ZoneMatch.OURS_ONLY]
        return text + f" Ranges where it has none: {extra:,}." * bool(extra)


def firmware_agreement(capture: Capture, corrector: Corrector) -> Agreement:
    """Correct every frame, and hold it against the ranges that the sensor itself reported."""
    if not (read_m := capture.read_firmware_range_m):
        raise InputError("the capture holds no ranges of the sensor's own")
    each = (Agreement.of(corrector.correct_frame(capture, index), read_m(index)) for index in range(len(capture)))
    return sum(each, next(each))
