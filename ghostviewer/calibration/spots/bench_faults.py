"""What goes wrong on a bench in all spots alike, so that leaving one out cannot show it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from ghostviewer.calibration.fitness import has_remark
from ghostviewer.calibration.sensor.bad_pixels import hot_pixels
from ghostviewer.calibration.spots.finding import Spot
from ghostviewer.calibration.spots.pairing import Pairing
from ghostviewer.core.model.arrays import Floats, Mask
from ghostviewer.core.model.gsf import Gsf

FLAT_FLOOR = "flat floor"
DOUBTFUL_FLOOR, UNLIKELY_FLOOR = 0.3, 0.6
"""Shares of the far glare. A lens may have the first; the second is far more often the room's."""
FAR_PX = 5
_LEAST_SIDE_PX = 16
_LEAST_SPOTS_FOR_A_TREND = 8
_LEAST_TREND = 0.15
_LEAST_UNIT_DIFFERENCE = 0.05


def flat_floor(kernel: Floats) -> tuple[float, float]:
    """The level of the part of a kernel that does not fall with distance, and its share of the far glare."""
    rows, cols = (side // 2 + 1 for side in kernel.shape)
    if max(rows, cols) < _LEAST_SIDE_PX:
        return 0.0, 0.0
    distance_px = np.hypot(*np.ogrid[1 - rows : rows, 1 - cols : cols])
    edges = np.linspace(0.3, 0.7, 9) * np.hypot(rows, cols)
    profile = np.histogram(distance_px, edges, weights=kernel)[0] / np.histogram(distance_px, edges)[0]
    # Wings fall as the square of distance, or faster.
    level = float(np.clip(np.polyfit((edges[1:] + edges[:-1]) ** -2.0, profile, 1)[1], 0, max(profile.min(), 0)))
    frame = slice(rows // 2, rows // 2 + rows), slice(cols // 2, cols // 2 + cols)
    far = kernel[frame][distance_px[frame] >= FAR_PX]
    return level, min(level * far.size / max(float(far.sum()), 1e-30), 0.99)


def without_doubtful_floor(gsf: Gsf) -> Gsf:
    """A scene shows the lens's own floor and never the bench's, so a refinement begins without one that is in doubt."""
    if not has_remark(gsf, FLAT_FLOOR):
        return gsf
    mean = np.maximum(np.tensordot(gsf.weights.mean((1, 2)), gsf.kernels, 1), 1e-30)
    return replace(gsf, kernels=(gsf.kernels * np.maximum(1 - flat_floor(mean)[0] / mean, 0)).astype(np.float32))


def compression(spots: Sequence[Spot]) -> float:
    """By what share the peaks seem to read too low: pile-up makes brighter spots show more glare. 0 without such signs.

    For counts m = n / (1 + n * dead time), d ln n / d ln m = n / m, and the wings follow n.
    """
    radius_px = float(np.median([spot.core.radius_px for spot in spots]))
    rims = [spot.core.counts[abs(spot.core.distance_px - radius_px - 2) < 1.5] for spot in spots]
    direct = np.array([_direct(spot, radius_px) for spot in spots])
    wings = np.array([np.nanmean(rim) if np.isfinite(rim).any() else 0 for rim in rims])
    seen = (wings > 0) & (direct > 0)
    if seen.sum() < _LEAST_SPOTS_FOR_A_TREND or np.ptp(np.log(direct[seen])) < 1e-3:
        return 0.0
    # How glare and the frame's edges vary over the field is no sign of it.
    places = np.array([(spot.row, spot.col) for spot in spots])[seen] / spots[0].signal.shape - 0.5
    terms = np.column_stack([np.log(direct[seen]), np.ones(seen.sum()), places**2])
    glare = np.log(wings[seen] / direct[seen])
    inverse = np.linalg.pinv(terms)
    fitted = inverse @ glare
    error = np.sqrt(np.sum((glare - terms @ fitted) ** 2) / (seen.sum() - len(fitted)) * (inverse[0] @ inverse[0]))
    return float(fitted[0]) if fitted[0] > max(_LEAST_TREND, 5 * error) else 0.0


def mixed_units(pairing: Pairing, spots: Sequence[Spot]) -> str:
    """Why the spots seem to come from more than one unit; empty if nothing says so."""
    used = [spot for spot in spots if spot.included]
    if len(serials := sorted({pairing.lit[spot.frame].serial for spot in used} - {""})) > 1:
        return f"the frames are from several units: serial numbers {', '.join(serials)}"
    for first, second, pairs in _repeats(pairing, used):
        names = " and ".join(pairing.lit[spot.frame].name for spot in pairs[0])
        ratios = np.log([_glare(one) / _glare(other) for one, other in pairs])
        if abs(ratios.mean()) > max(_LEAST_UNIT_DIFFERENCE, 4 * ratios.std(ddof=1) / np.sqrt(len(pairs))):
            return (
                f"the sets of {names} seem to be two units: their glare differs by {np.expm1(abs(ratios.mean())):.0%}"
            )
        one, other = _hot(pairing, first), _hot(pairing, second)
        if min(one.sum(), other.sum()) >= 2 and not (one & other).any():
            return f"the sets of {names} seem to be two units: they have no hot pixel in common"
    return ""


def _direct(spot: Spot, radius_px: float) -> float:
    return float(np.nansum(spot.core.counts[spot.core.distance_px <= radius_px]))


def _glare(spot: Spot) -> float:
    direct = max(_direct(spot, FAR_PX), 1e-30)
    return max(float(spot.signal[spot.valid].sum(dtype=float)) / direct - 1, 1e-9)


def _hot(pairing: Pairing, spots: Sequence[Spot]) -> Mask:
    names = {name for spot in spots for name in pairing.darks[pairing.lit[spot.frame].name]}
    darks = (frame.image for frame in pairing.frames if frame.name in names)
    return hot_pixels(sum(darks, np.zeros(spots[0].signal.shape)))


def _repeats(
    pairing: Pairing, used: Sequence[Spot]
) -> Iterator[tuple[list[Spot], list[Spot], list[tuple[Spot, Spot]]]]:
    """Two sets of spots, by their names, that cover the same places, and their spots at each place."""
    for counter in (r"\d+(?=\D*(\.\w+)?$)(?<!\.h5)", r"(?:^|(?<=/))([^/\d]*)\d+(?=[^/]*$)"):
        sets = defaultdict(list)
        for spot in used:
            sets[re.sub(counter, "#", pairing.lit[spot.frame].name, count=1)].append(spot)
        for first, second in combinations([each for each in sets.values() if len(each) >= 3], 2):
            here, there = (np.array([complex(spot.row, spot.col) for spot in each]) for each in (first, second))
            spacing_px, gaps_px = np.median(np.sort(abs(here[:, None] - here))[:, 1]), abs(here[:, None] - there)
            near = np.flatnonzero(gaps_px.min(1) < 0.35 * spacing_px)
            if len(near) >= max(3, min(len(first), len(second)) / 2):
                yield first, second, [(first[index], second[gaps_px[index].argmin()]) for index in near]
