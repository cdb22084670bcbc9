"""A lens ghost in ordinary scenes: a faint, soft copy of the bright returns, turned about the optical centre.

A real object could lie there too. So the copy must have its source's shape and place, alike in every view.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy import fft, ndimage, optimize

from ghostviewer.core.glare.tables import halo_profiles
from ghostviewer.core.model.arrays import Floats, Mask
from ghostviewer.core.model.gsf import LensGhost

_LEAST_SIDE_PX = 24
_MOST_VIEWS = 4
_BRIGHT_SHARE = 0.1
_MAGNIFICATIONS = np.geomspace(0.4, 2, 25)
_MOST_DECENTRING = 0.05
"""Of the frame's longer side."""
_WORTH_REFINING, _CONVINCING = 0.3, 0.75
"""Shares of the misfit around its place that the ghost takes away."""
_MOST_LIGHT = 0.05
_LEAST_PIXELS = 30


@dataclass(frozen=True, eq=False)
class TimeSlice:
    light: Floats
    """(rows, cols) photons a trial in one window of time; NaN for bad pixels."""

    @cached_property
    def sources(self) -> Floats:
        return np.where(self.light > _BRIGHT_SHARE * np.nanmax(self.light), self.light, 0)

    @cached_property
    def surroundings(self) -> Floats:
        """(rows, cols, terms) smooth glare of several widths about the sources, and a constant."""
        rows, cols = self.light.shape
        offsets = (np.minimum(np.arange(2 * side), np.arange(2 * side, 0, -1)) for side in (rows, cols))
        halos = fft.rfft2(halo_profiles(np.hypot(*np.ix_(*offsets))))
        glare = fft.irfft2(halos * fft.rfft2(self.sources, (2 * rows, 2 * cols)))[:, :rows, :cols]
        return np.dstack([*glare / glare.max((1, 2), keepdims=True), np.ones((rows, cols))])

    @cached_property
    def dim(self) -> Mask:
        return np.asarray(np.isfinite(self.light) & ~ndimage.maximum_filter(self.sources > 0, 7))


def ghost_light(ghost: LensGhost, sources: Floats, scan: Floats) -> Floats:
    """(rows, cols) light of the ghosts of these sources. `scan` is (read row, lit row) brightness."""
    by_row, by_col = (
        np.maximum(1 - abs(np.arange(len(place))[:, None] - place), 0)
        for place in ghost.place_of(*map(np.arange, sources.shape))
    )
    sharp, padded = (by_row * scan) @ sources @ by_col.T, np.add(sources.shape, ghost.image.shape)
    soft = fft.irfft2(fft.rfft2(sharp, padded) * fft.rfft2(ghost.image, padded), padded)
    top, left = (side // 2 for side in ghost.image.shape)
    return np.asarray(np.maximum(soft[top : top + len(sharp), left : left + sharp.shape[1]], 0))


def lens_ghost_in(slices: Sequence[TimeSlice], centre: Floats, scan: Floats) -> tuple[LensGhost, int] | None:
    """The ghost, and in how many of the brightest slices it is seen. `centre` is the optical one, as row and column."""
    side = max(slices[0].light.shape)
    # A scan that lights a few rows at a time shows next to nothing of it.
    if min(slices[0].light.shape) < _LEAST_SIDE_PX or np.mean(scan > 0) < 0.5:
        return None
    views = sorted(slices, key=lambda each: -each.sources.sum())[:_MOST_VIEWS]
    views = [each for each in views if each.sources.sum() > _BRIGHT_SHARE * views[0].sources.sum()]

    def judged(values: Floats) -> tuple[LensGhost, Floats]:
        radius_px = float(np.exp(values[3]))
        reach = int(radius_px) + 4
        image = 1 - np.tanh(np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) - radius_px)
        row, col = (centre + side * values[:2]).tolist()
        ghost = LensGhost(image / image.sum(), row, col, float(np.exp(values[2])))
        found = np.array([_explained(view, ghost_light(ghost, view.sources, scan)) for view in views])
        return ghost, found[np.isfinite(found[:, 0])]

    def unexplained(values: Floats) -> float:
        found = judged(values)[1]
        return 1 - float(np.linalg.norm(found[:, 0]))

    start = min((np.array([0, 0, *np.log(each)]) for each in product(_MAGNIFICATIONS, [side / 30])), key=unexplained)
    if unexplained(start) > 1 - _WORTH_REFINING:
        return None
    bounds = [(-_MOST_DECENTRING, _MOST_DECENTRING)] * 2 + [np.log(_MAGNIFICATIONS[[0, -1]]), np.log([0.5, side / 6])]
    simplex = start + np.vstack([np.zeros(4), np.diag([0.01, 0.01, -0.04, 0.4])])
    options = {"initial_simplex": simplex, "xatol": 2e-3, "fatol": 2e-3, "maxfev": 150}
    ghost, found = judged(optimize.minimize(unexplained, start, method="Nelder-Mead", bounds=bounds, options=options).x)
    explained, amounts, prominence = found.T
    if not (seen := explained > _CONVINCING / 1.5).any() or np.linalg.norm(explained) < _CONVINCING:
        return None
    # In other glare the ghost may be lost, but it cannot be missing where it would stand out.
    light = float(amounts[explained.argmax()])
    if light > _MOST_LIGHT or ((prominence * light > 1) & (abs(amounts / light - 1) > 0.5)).any():
        return None
    image = (light * ghost.image).astype(np.float32)
    return LensGhost(image, ghost.centre_row, ghost.centre_col, ghost.magnification), int(seen.sum())


def _explained(view: TimeSlice, pattern: Floats) -> tuple[float, float, float]:
    """The share of the misfit around the pattern that it takes away, its amount, and its contrast over what is left.

    All are NaN if it is out of sight.
    """
    lit = pattern > 0.02 * view.sources.max()
    if np.count_nonzero(lit & view.dim) < max(0.5 * lit.sum(), 4):
        return np.nan, np.nan, np.nan
    near = ndimage.maximum_filter(lit, 2 * int(np.sqrt(lit.sum()) / 4) + 5) & view.dim
    if near.sum() < _LEAST_PIXELS:
        return np.nan, np.nan, np.nan
    step = 1 + near.sum() // 2000
    light, smooth, copy = (image[near][::step] for image in (view.light, view.surroundings, pattern))
    without, _ = _least_deviations(smooth, light)
    misfit, amounts = _least_deviations(np.column_stack([smooth, copy]), light)
    return (
        (1 - misfit / without) * bool(amounts[-1] > 0),
        float(amounts[-1]),
        float(np.abs(copy - copy.mean()).sum() / misfit),
    )


def _least_deviations(terms: Floats, values: Floats) -> tuple[float, Floats]:
    """Surfaces at the sources' range are outliers, so deviations are not squared."""
    weight = np.ones(len(values))
    for _ in range(5):
        amounts = optimize.nnls(terms * weight[:, None], values * weight, maxiter=200)[0]
        misfit = np.abs(values - terms @ amounts)
        weight = (misfit + 0.3 * np.median(misfit) + 1e-30) ** -0.5
    return float(misfit.sum()) + 1e-30, amounts
