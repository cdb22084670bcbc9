"""A lens ghost in flashlight spots: a patch of light that moves against its source.

Every place = anchor - magnification * source is tried on coarse images. Only a true ghost adds up over the spots there.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ghostviewer.calibration.spots.cores import round_blur, sharpened
from ghostviewer.calibration.spots.finding import Spot
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.gsf import LensGhost

MAGNIFICATIONS = (0.25, 2.5)
_LEAST_SIDE_PX = 16
_LEAST_SIGHTINGS = 4
_SEARCH_SIDE = 48
_UNEVEN_WINGS = 0.2
"""How far the wings may stand above their ring's median without any ghost."""
_RIM_PX = 3
_FAINTEST_EDGE = 0.004


@dataclass(frozen=True, eq=False)
class GhostFit:
    ghost: LensGhost
    spots: list[Spot]
    """The spots without it."""
    error: float
    """Its relative error, from how the spots differ."""


@dataclass(frozen=True, eq=False)
class _Excess:
    """What a spot shows above its round wings, over its direct light."""

    source: Floats
    light: Floats
    wings: Floats
    variance: Floats
    """Infinite where nothing is measured."""


def fit_lens_ghost(spots: Sequence[Spot], directs: Sequence[float], *, wide: bool) -> GhostFit | None:
    shape = spots[0].signal.shape
    if len(spots) < _LEAST_SIGHTINGS or min(shape) < _LEAST_SIDE_PX:
        return None
    excesses = [_excess(spot, direct, wide) for spot, direct in zip(spots, directs, strict=True)]
    if (track := strongest_track([each.source for each in excesses], *_surprises(excesses))) is None:
        return None
    anchor, magnification = track
    reach = min(max(shape) // 4, 48)
    for span in (0.08, 0.02, 0.004):
        anchor, magnification = _aligned(excesses, anchor, magnification, reach, span)
        image, noise, _, _ = _stacked(excesses, anchor, magnification, reach)
        if not (extent := _extent_px(image, noise)):
            return None
        bright = np.where((_radii(reach) <= extent) & (image > 0.2 * _peak(image, extent)), image, 0)
        anchor = anchor + np.array(ndimage.center_of_mass(bright)) - reach
        reach = extent + _RIM_PX
    image, _, patches, weights = _stacked(excesses, anchor, magnification, reach)
    image = np.maximum(image, 0) * (_radii(reach) <= reach - _RIM_PX + 0.5)
    centre = anchor / (1 + magnification)
    ghost = LensGhost(image.astype(np.float32), float(centre[0]), float(centre[1]), float(magnification))
    cleaned = [_without(ghost, *each) for each in zip(spots, excesses, directs, strict=True)]
    # It is blurred by the spots' own width, and by falling between pixels: as it is stacked, and again as it is used.
    between = (anchor - magnification * np.array([each.source for each in excesses])) % 1
    own = (
        np.median([spot.core.variance for spot in spots])
        if wide
        else _step_variance(np.abs([s.straddle for s in spots]))
    )
    sharp = np.maximum(sharpened(image, round_blur(magnification**2 * float(own) + 2 * _step_variance(between))), 0)
    ghost = replace(ghost, image=(sharp * image.sum() / sharp.sum()).astype(np.float32))
    return GhostFit(ghost, cleaned, _error(patches, weights, image))


def strongest_track(sources: Sequence[Floats], maps: Floats, step_px: int) -> tuple[Floats, float] | None:
    """The anchor and magnification at which most of the (sources, rows, cols) coarse maps are over 1, if any is.

    A map is NaN where it can say nothing.
    """
    size, places = np.array(maps.shape[1:]), np.array(sources) / step_px
    votes = np.stack([np.nan_to_num(np.arcsinh(maps)), maps > 1, np.isfinite(maps)], 1, dtype=np.float32)
    best, found = 0.0, None
    for magnification in np.arange(*MAGNIFICATIONS, 1.5 / size.max()):
        shifts = np.rint(magnification * places).astype(int)
        total = np.zeros((3, *(size + shifts.max(0))), np.float32)
        for vote, (top, left) in zip(votes, shifts, strict=True):
            total[:, top : top + size[0], left : left + size[1]] += vote
        strength, sightings, chances = total
        score = strength * ((sightings >= max(_LEAST_SIGHTINGS, len(maps) / 5)) & (sightings >= 0.75 * chances))
        if score.max() > best:
            at = np.array(np.unravel_index(score.argmax(), score.shape))
            best, found = score.max(), (at * step_px + (step_px - 1) / 2, float(magnification))
    return found


def _step_variance(shares: Floats) -> float:
    """Of light that is split between two pixels in these shares."""
    return float(np.mean(shares * (1 - shares)))


def _excess(spot: Spot, direct: float, wide: bool) -> _Excess:
    source = np.array([spot.row, spot.col]) + (spot.core.offset if wide else spot.straddle)
    down, across = np.ogrid[: spot.signal.shape[0], : spot.signal.shape[1]]
    distance_px = np.sqrt((down - source[0]) ** 2 + (across - source[1]) ** 2, dtype=np.float32)
    light, sampled = (
        spot.signal / np.float32(direct),
        (distance_px < _SEARCH_SIDE) | ((down % 2 == 0) & (across % 2 == 0)),
    )
    # One sort orders the pixels by ring, and within each ring by light.
    ring = np.rint(distance_px[sampled]).astype(int)
    ordered, pixels = np.sort(ring + np.clip(light[sampled], -0.4, 0.4)), np.bincount(ring)
    medians = ordered[np.minimum(pixels.cumsum() - (pixels + 1) // 2, len(ordered) - 1)]
    medians -= np.rint(medians)
    # Wings do not rise again, and the last rings are so short that a ghost may fill them.
    medians[3:] = np.minimum.accumulate(np.maximum(ndimage.median_filter(medians, 5, mode="nearest")[3:], 0))
    wings = np.interp(distance_px, np.arange(len(medians)), medians).astype(np.float32)
    variance = (spot.dark_variance + spot.variance_per_count * direct * wings) / direct**2 + 1e-24
    known = spot.valid & (distance_px > spot.core.radius_px + 2)
    return _Excess(source, (light - wings) * known, wings, np.where(known, variance, np.inf))


def _surprises(excesses: Sequence[_Excess]) -> tuple[Floats, int]:
    """Coarse maps of the excess over what noise and uneven wings explain, and their step in pixels."""
    step_px = -(-max(excesses[0].light.shape) // _SEARCH_SIDE)

    def coarse(image: Floats) -> Floats:
        rows, cols = (side // step_px for side in image.shape)
        blocks = image[: rows * step_px, : cols * step_px].reshape(rows, step_px, cols, step_px).sum(1).sum(2)
        return np.asarray(ndimage.uniform_filter(blocks, 2, mode="constant") * 4)

    maps = []
    for each in excesses:
        known = np.isfinite(each.variance)
        doubt = 3 * np.sqrt(np.abs(coarse(np.where(known, each.variance, 0)))) + _UNEVEN_WINGS * coarse(each.wings)
        maps.append(np.where(coarse(known * 1.0) > step_px**2, coarse(each.light) / np.maximum(doubt, 1e-30), np.nan))
    return np.array(maps), step_px


def _radii(reach: int) -> Floats:
    return np.asarray(np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]))


def _stacked(
    excesses: Sequence[_Excess], anchor: Floats, magnification: float, reach: int
) -> tuple[Floats, Floats, Floats, Floats]:
    """The mean of the squares around each spot's ghost, its noise, and those squares with their weights."""
    rim, steps = _radii(reach) > reach - _RIM_PX + 0.5, np.arange(-reach, reach + 1)
    patches, weights = np.zeros((2, len(excesses), *rim.shape))
    for index, each in enumerate(excesses):
        rows, cols = (middle + steps for middle in anchor - magnification * each.source)
        inside = (abs(rows - (len(each.light) - 1) / 2) <= len(each.light) / 2)[:, None] & (
            abs(cols - (each.light.shape[1] - 1) / 2) <= each.light.shape[1] / 2
        )
        at = np.meshgrid(rows, cols, indexing="ij")
        patch = ndimage.map_coordinates(each.light, at, order=1, mode="nearest")
        variance, wings = (ndimage.map_coordinates(a, at, order=0, mode="nearest") for a in (each.variance, each.wings))
        weights[index] = inside / (variance + (_UNEVEN_WINGS * wings) ** 2)
        edge = rim & (weights[index] > 0)
        patches[index] = patch - (np.median(patch[edge]) if edge.any() else 0)
    total = np.maximum(weights.sum(0), 1e-30)
    return (patches * weights).sum(0) / total, total**-0.5, patches, weights


def _aligned(
    excesses: Sequence[_Excess], anchor: Floats, magnification: float, reach: int, span: float
) -> tuple[Floats, float]:
    """The magnification within `span` under which the ghosts agree best. Their mean place stays."""
    middle = np.mean([each.source for each in excesses], axis=0)
    tried = magnification + span * np.linspace(-1, 1, 9)

    def agreement(other: float) -> float:
        image, _, patches, weights = _stacked(excesses, anchor + (other - magnification) * middle, other, reach)
        weights = 1 / (1 / np.maximum(weights, 1e-30) + (0.1 * _peak(image, reach)) ** 2)
        return float((weights * patches).sum(0).ravel() @ image.ravel() / max((weights * patches**2).sum(), 1e-30))

    best = float(np.clip(tried[np.argmax([agreement(other) for other in tried])], *MAGNIFICATIONS))
    return anchor + (best - magnification) * middle, best


def _peak(image: Floats, extent: int) -> float:
    return float(ndimage.uniform_filter(image, 3)[_radii(len(image) // 2) <= extent].max())


def _extent_px(image: Floats, noise: Floats) -> int:
    """The radius at which the stacked ghost, past its brightest ring, sinks into the noise; 0 if it never rises."""
    ring, weight = _radii(len(image) // 2).round().astype(int).ravel(), noise.ravel() ** -2
    total = np.bincount(ring, weight)
    level = np.bincount(ring, weight * image.ravel()) / total
    lit = level > 3 / np.sqrt(total)
    if not lit[: len(image) // 2].any():
        return 0
    brightest = int((level * lit)[: len(image) // 2].argmax())
    lit &= level > _FAINTEST_EDGE * level[brightest]
    return min(brightest + int(np.r_[lit[brightest:], False].argmin()) + 1, 64)


def _without(ghost: LensGhost, spot: Spot, excess: _Excess, direct: float) -> Spot:
    """Where the ghost outshines the wings, its small errors would be large ones of theirs, so it hides them."""
    light = ghost.spread_from(excess.source[0], excess.source[1], (spot.signal.shape[0], spot.signal.shape[1]))
    hidden = (light > excess.wings + np.sqrt(excess.variance)) & np.isfinite(excess.variance)
    return replace(spot, signal=spot.signal - np.float32(direct) * light, valid=spot.valid & ~hidden)


def _error(patches: Floats, weights: Floats, image: Floats) -> float:
    """How far each spot's ghost is from the mean, as an extended source would show it, less its noise."""
    side = min(5, len(image))
    clear = weights > (0.3 * image.max()) ** -2
    mean = (patches * weights).sum(0) / np.maximum(weights.sum(0), 1e-30)

    def pooled(values: Floats) -> Floats:
        return np.asarray(ndimage.uniform_filter(values * clear * (image > 0), (1, side, side), mode="constant"))

    noise = pooled(1 / np.maximum(weights, 1e-30)).sum() / side**2
    power = (pooled(np.broadcast_to(mean, patches.shape)) ** 2).sum()
    if power <= 0:
        return float(np.sqrt(1 / (weights.sum(0) * image**2).sum()) + 0.1)
    return float(np.sqrt((max((pooled(patches - mean) ** 2).sum() - noise, 0) + noise / len(patches)) / power))
