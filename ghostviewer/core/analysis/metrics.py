"""Scores of a range map against the truth."""

from dataclasses import dataclass

import numpy as np

from ghostviewer.core.model.arrays import Floats, Mask
from ghostviewer.core.model.capture import Label, Truth
from ghostviewer.core.model.errors import InputError

WRONG_M = 0.3
"""A range farther than this from the truth is a false point."""
_OUTLINE_SHARE = 0.1  # Neighbours whose ranges differ by more than this are taken to see different objects.


@dataclass(frozen=True)
class Score:
    """Pixels labelled NOT_SCORED count nowhere. A figure with no pixels to rest on is None."""

    false_points: int
    """Ranges that are wrong, or given where there is no surface."""
    dropped: int
    """Surfaces with no range, blinded pixels included."""
    surfaces: int
    rmse_m: float | None
    """Over the surfaces that have a range."""
    delta1: float | None
    """The share of surfaces ranged to within 1 %."""
    weak_kept: float | None
    """The share of weak-object pixels whose range is right."""
    reflector_error_m: float | None
    """Median error on retroreflectors."""


def false_points(range_m: Floats, truth: Truth, *, wrong_m: float = WRONG_M) -> Mask:
    """(rows, cols) where a range is given that is wrong, or that has no surface behind it."""
    right = np.abs(range_m - truth.range_m) <= wrong_m
    return np.asarray(np.isfinite(range_m) & ~right & (truth.label != Label.NOT_SCORED))


def score(range_m: Floats, truth: Truth, *, wrong_m: float = WRONG_M) -> Score:
    """Compare (rows, cols) ranges, NaN where there is none, with the truth."""
    require_same_size(range_m, truth)
    surface = np.isfinite(truth.range_m) & (truth.label != Label.NOT_SCORED)
    found, true, label = range_m[surface].astype(float), truth.range_m[surface], truth.label[surface]
    error_m = np.abs(found - true)
    ranged = np.isfinite(error_m)
    on_reflector = error_m[ranged & (label == Label.RETROREFLECTOR)]
    return Score(
        false_points=int(false_points(range_m, truth, wrong_m=wrong_m).sum()),
        dropped=int((~ranged).sum()),
        surfaces=len(found),
        rmse_m=float(np.sqrt(np.mean(error_m[ranged] ** 2))) if ranged.any() else None,
        delta1=_share((found < 1.01 * true) & (true < 1.01 * found)),
        weak_kept=_share(error_m[label == Label.WEAK_OBJECT] <= wrong_m),
        reflector_error_m=float(np.median(on_reflector)) if on_reflector.size else None,
    )


def require_same_size(range_m: Floats, truth: Truth) -> None:
    if range_m.shape != truth.range_m.shape:
        raise InputError(f"the ranges are {range_m.shape}, but the truth is {truth.range_m.shape}")


def around(values: Floats, beyond: float) -> list[Floats]:
    """Nine views of (..., rows, cols) values: each pixel's own and its neighbours', with `beyond` past the edges."""
    rows, cols = values.shape[-2:]
    padded = np.pad(values, [(0, 0)] * (values.ndim - 2) + [(1, 1)] * 2, constant_values=beyond)
    return [padded[..., down : down + rows, across : across + cols] for down, across in np.ndindex(3, 3)]


def span_around(least_m: Floats, greatest_m: Floats) -> Floats:
    """(rows, cols, 2) least and greatest range in or beside each pixel, from those in it."""
    return np.stack([np.min(around(least_m, np.inf), 0), np.max(around(greatest_m, -np.inf), 0)], -1)


def on_outline(span_m: Floats) -> Mask:
    return np.asarray(span_m[..., 1] > (1 + _OUTLINE_SHARE) * span_m[..., 0])


def _share(hits: Mask) -> float | None:
    return float(hits.mean()) if hits.size else None
