"""What differs between a result and another range map of the same frame."""

from dataclasses import dataclass, replace

import numpy as np

from ghostviewer.core.arrays import Floats, Mask
from ghostviewer.core.capture import Label, Truth
from ghostviewer.core.metrics import WRONG_M, Score, false_points, score
from ghostviewer.core.result import Result, Verdict


@dataclass(frozen=True)
class Comparison:
    """From the other range map to the result."""

    points: tuple[int, int]
    """Of the other, and of the result."""
    changed: int
    """Pixels whose ranges disagree, or that have a range on one side only."""
    ghosts_removed: int
    real_lost: int
    real_gained: int
    scores: tuple[Score, Score] | None
    """With truth, the counts above are by truth. Without, they are by the result's own verdicts."""


def compare(result: Result, other_m: Floats, *, truth: Truth | None = None, ignored: Mask | None = None) -> Comparison:
    counted = np.ones(other_m.shape, bool) if ignored is None else ~ignored
    ours_m, other_m = np.where(counted, result.range_m, np.nan), np.where(counted, other_m, np.nan)
    # On a sensor with fine bins, a ghost lies much closer than the usual tolerance to the surface that it hides.
    wrong_m = WRONG_M if truth else min(WRONG_M, 2.5 * result.timing.metres_per_bin)
    ours, other = np.isfinite(ours_m), np.isfinite(other_m)
    changed = (ours | other) & ~(abs(ours_m - other_m) <= wrong_m)
    if truth is None:
        scores = None
        apart_m = np.nan_to_num(abs(result.echo_measured_range_m - other_m[..., None]), nan=np.inf)
        nearest = np.take_along_axis(result.echo_verdict, apart_m.argmin(-1)[..., None], -1)[..., 0]
        removed = changed & (nearest == Verdict.GHOST) & (apart_m.min(-1) <= 2 * wrong_m)
        lost, gained = changed & other & ~removed, changed & ours
    else:
        truth = replace(truth, label=np.where(counted, truth.label, Label.NOT_SCORED))
        scores = score(other_m, truth), score(ours_m, truth)
        was_false, is_false = false_points(other_m, truth), false_points(ours_m, truth)
        scored = truth.label != Label.NOT_SCORED
        was_right, is_right = other & ~was_false & scored, ours & ~is_false & scored
        removed, lost, gained = was_false & ~is_false, was_right & ~is_right, is_right & ~was_right
    points = int(other.sum()), int(ours.sum())
    return Comparison(points, int(changed.sum()), int(removed.sum()), int(lost.sum()), int(gained.sum()), scores)


def truth_from_twin(range_m: Floats) -> Truth:
    """The ranges of the same scene with its reflectors covered, as the truth. Where it has none, nothing is scored."""
    return Truth(range_m, np.where(np.isfinite(range_m), Label.ORDINARY, Label.NOT_SCORED))
