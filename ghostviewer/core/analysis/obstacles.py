"""Phantom obstacles and missed obstacles, counted apart and by echo, so that edges and thin objects count."""

from dataclasses import astuple, dataclass

import numpy as np

from ghostviewer.core.analysis.metrics import WRONG_M, around, false_points, on_outline, require_same_size, span_around
from ghostviewer.core.model.arrays import Floats, Mask
from ghostviewer.core.model.capture import Label, Truth
from ghostviewer.core.model.result import Result, Verdict


@dataclass(frozen=True)
class ObstacleScore:
    """Counts of pixels. The scores of several frames can be added."""

    pixels: int
    phantoms: int
    """A false point, or a kept echo at a range where no surface lies in or beside the pixel."""
    missed: int
    """The nearest surface would show without glare, yet no kept echo has its range (on an outline, no neighbour's)."""
    wrong: int
    """A phantom, a miss or both."""
    silent: int
    """Missed, while `clear_m` says that the view is empty past the surface."""
    surfaces: int
    """Those for which the truth can say whether `clear_m` stops short."""
    doubted: int
    """Of `surfaces`, those where it does."""
    inferred: int
    """Inferred echoes that the truth can judge."""
    inferred_right: int
    by_echo: bool
    """False where the truth is only a range map. Edges and thin objects are then left out, so the counts are low."""

    @property
    def doubted_share(self) -> float | None:
        return self.doubted / self.surfaces if self.surfaces else None

    @property
    def inferred_right_share(self) -> float | None:
        return self.inferred_right / self.inferred if self.inferred else None

    def __add__(self, other: "ObstacleScore") -> "ObstacleScore":
        sums = (ours + theirs for ours, theirs in zip(astuple(self)[:-1], astuple(other)[:-1], strict=True))
        return ObstacleScore(*sums, by_echo=self.by_echo and other.by_echo)  # type: ignore[misc]


def score_obstacles(found: Result | Floats, truth: Truth, *, ignored: Mask | None = None) -> ObstacleScore:
    """Count phantom and missed obstacles in a result, or in a (rows, cols) range map, outside the `ignored` pixels.

    A range map has no way to doubt: it says that each ray is empty up to its range, and all the way where it has none.
    """
    if isinstance(found, Result):
        best_m, clear_m = found.range_m, found.clear_m
        # With the echoes first, each step works on whole images, which is several times faster.
        by_echo = np.where(found.echo_kept, found.echo_range_m, np.nan), found.echo_verdict == Verdict.INFERRED
        kept_m, inferred = (np.ascontiguousarray(np.moveaxis(values, -1, 0)) for values in by_echo)
    else:
        best_m, clear_m = found, np.where(np.isnan(found), np.inf, found)
        kept_m, inferred = found[None], np.zeros((1, *found.shape), bool)
    require_same_size(best_m, truth)
    counted = np.ones(best_m.shape, bool) if ignored is None else ~ignored
    span_m, nearest_m = _span_and_nearest(truth)
    scored, span_known = truth.label != Label.NOT_SCORED, span_m[..., 0] > -np.inf

    on_a_surface = _within(kept_m, span_m)
    phantom = false_points(best_m, truth) | (np.isfinite(kept_m) & ~on_a_surface).any(0)
    seen_here = _within(kept_m, nearest_m).any(0)
    seen_beside = _within(np.concatenate(around(kept_m, np.nan)), nearest_m).any(0)
    surface = np.isfinite(nearest_m[..., 0])
    missed = surface & ~np.where(on_outline(span_m) | ~scored, seen_beside, seen_here)
    judged = inferred & (scored | span_known) & counted
    right = np.where(scored, abs(kept_m - truth.range_m) <= WRONG_M, on_a_surface)

    def count(pixels: Mask) -> int:
        return int((pixels & counted).sum())

    return ObstacleScore(
        pixels=count(scored | span_known),
        phantoms=count(phantom),
        missed=count(missed),
        wrong=count(phantom | missed),
        silent=count(missed & (clear_m > nearest_m[..., 1] + WRONG_M)),
        surfaces=count(surface & span_known),
        doubted=count(surface & span_known & ~(clear_m >= span_m[..., 0] - WRONG_M)),
        inferred=int(judged.sum()),
        inferred_right=int((judged & right).sum()),
        by_echo=truth.span_m is not None,
    )


def _span_and_nearest(truth: Truth) -> tuple[Floats, Floats]:
    """By a range map, anything may lie in or beside a pixel that is not scored."""
    if truth.span_m is not None and truth.nearest_m is not None:
        return truth.span_m, truth.nearest_m
    unknown = truth.label == Label.NOT_SCORED
    range_m = np.where(unknown, np.nan, truth.range_m)
    ends_m = (np.select([unknown, np.isnan(range_m)], [-none, none], range_m) for none in (np.inf, -np.inf))
    return span_around(*ends_m), np.stack([range_m, range_m], -1)


def _within(echoes_m: Floats, ends_m: Floats) -> Mask:
    return (echoes_m >= ends_m[..., 0] - WRONG_M) & (echoes_m <= ends_m[..., 1] + WRONG_M)
