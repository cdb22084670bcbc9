"""What differs between a result and another range map of the same frame."""

from dataclasses import dataclass, replace

import numpy as np

from ghostviewer.core.analysis.metrics import WRONG_M, Score, false_points, score
from ghostviewer.core.analysis.obstacles import ObstacleScore, score_obstacles
from ghostviewer.core.model.arrays import Floats, Mask
from ghostviewer.core.model.capture import Label, Truth
from ghostviewer.core.model.result import Result, Status, Verdict, take_echo
from ghostviewer.core.model.sensor import LIGHT_SPEED_M_S

_SECOND_SURFACE_SHARE = 0.1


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
    obstacles: tuple[ObstacleScore, ObstacleScore] | None


def compare(
    result: Result, theirs: Result | Floats, *, truth: Truth | None = None, ignored: Mask | None = None
) -> Comparison:
    other_m = theirs.range_m if isinstance(theirs, Result) else theirs
    counted = np.ones(other_m.shape, bool) if ignored is None else ~ignored
    ours_m, other_m = np.where(counted, result.range_m, np.nan), np.where(counted, other_m, np.nan)
    ours, other = np.isfinite(ours_m), np.isfinite(other_m)
    if truth is None:
        # Tools differ by an offset, so each of the other's points stands for the echo that is nearest to it.
        scores = obstacles = None
        apart_m = np.fmin(
            *(abs(each - other_m[..., None]) for each in (result.echo_measured_range_m, result.echo_range_m))
        )
        apart_m = np.nan_to_num(apart_m, nan=np.inf)
        echo = np.where(apart_m.min(-1) <= WRONG_M, apart_m.argmin(-1), -1)
        removed = take_echo(result.echo_verdict, echo) == Verdict.GHOST
        changed = (ours | other) & ((echo < 0) | (echo != result.best_echo))
        still_kept = take_echo(result.echo_kept, echo) == 1
        lost, gained = other & ~removed & ~still_kept, changed & ours
    else:
        changed = (ours | other) & ~(abs(ours_m - other_m) <= WRONG_M)
        obstacles = score_obstacles(theirs, truth, ignored=ignored), score_obstacles(result, truth, ignored=ignored)
        truth = replace(truth, label=np.where(counted, truth.label, Label.NOT_SCORED))
        scores = score(other_m, truth), score(ours_m, truth)
        was_false, is_false = false_points(other_m, truth), false_points(ours_m, truth)
        scored = truth.label != Label.NOT_SCORED
        was_right, is_right = other & ~was_false & scored, ours & ~is_false & scored
        removed, lost, gained = was_false & ~is_false, was_right & ~is_right, is_right & ~was_right
    points = int(other.sum()), int(ours.sum())
    return Comparison(
        points, int(changed.sum()), int(removed.sum()), int(lost.sum()), int(gained.sum()), scores, obstacles
    )


def truth_from_twin(twin: Result) -> Truth:
    """The same scene with its reflectors covered, as the truth. Its edge pixels are not scored."""
    counts = np.where(twin.echo_kept, twin.echo_counts, 0)
    # Peaks nearer together than two pulse widths are one return's shoulders.
    apart = abs(twin.echo_range_m - twin.range_m[..., None]) > twin.timing.pulse.width_s * LIGHT_SPEED_M_S
    mixed = (apart & (counts > _SECOND_SURFACE_SHARE * counts.max(-1, keepdims=True))).any(-1)
    unknown = mixed | np.isin(twin.status, (Status.BAD_PIXEL, Status.BLINDED))
    label = np.select([unknown, np.isfinite(twin.range_m)], [Label.NOT_SCORED, Label.ORDINARY], Label.NO_SURFACE)
    return Truth(np.where(unknown, np.nan, twin.range_m), label)
