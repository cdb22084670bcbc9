"""What is measured of a GSF to judge it. Sources lie at nine places, from the centre to near the corners."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from ghostviewer.calibration.comparison import SpotProfile, spread_of
from ghostviewer.calibration.fitness import outscatter_error
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.lens import Lens

_PLACES = (0.5, 0.15, 0.85)
_ANGLE_STEP = 1.06
_RING_STEP = 2**0.5


@dataclass(frozen=True, eq=False)
class Envelope:
    """The highest glare of any source at each angle from it, in dB of its direct light."""

    degrees: Floats
    db: Floats


def profiles_of(gsf: Gsf) -> Iterator[SpotProfile]:
    rows, cols = gsf.shape
    places = dict.fromkeys((int(down * rows), int(across * cols)) for down, across in product(_PLACES, _PLACES))
    return (spread_of(gsf, row, col) for row, col in places)


def worst_outscatter(gsf: Gsf) -> tuple[float, float]:
    """The highest outscatter, and its standard error."""
    worst = max(profiles_of(gsf), key=lambda profile: float(np.nansum(profile.glare)))
    return gsf.outscatter_ratio(worst.row, worst.col), outscatter_error(gsf, worst.row, worst.col)


def glare_by_angle(gsf: Gsf, lens: Lens) -> tuple[Floats, Floats]:
    """Degrees from the source and dB, for every source and every pixel outside its core."""
    rays, degrees, glare = lens.rays(*gsf.shape).astype(float), [], []
    for profile in profiles_of(gsf):
        outside = profile.distance_px > gsf.core_px
        chord = np.linalg.norm(rays[outside] - rays[profile.row, profile.col], axis=-1)
        degrees.append(np.degrees(2 * np.arcsin(chord / 2)))
        glare.append(profile.glare[outside])
    return np.concatenate(degrees), 10 * np.log10(np.maximum(np.concatenate(glare), 1e-12))


def envelope_of(degrees: Floats, db: Floats) -> Envelope:
    if not len(degrees):
        return Envelope(degrees, db)
    step = (np.log(degrees / degrees.min()) / np.log(_ANGLE_STEP)).astype(int)
    highest = np.full(step.max() + 1, -np.inf)
    np.maximum.at(highest, step, db)
    pixels = np.bincount(step)
    return Envelope(np.bincount(step, degrees)[pixels > 0] / pixels[pixels > 0], highest[pixels > 0])


@dataclass(frozen=True, eq=False)
class RingLight:
    """Sums over rings are all but free of the fit's noise, so units are compared by them."""

    light: Floats
    """(sources, rings) glare in rings that widen by _RING_STEP from 1 px."""
    core_px: float

    def distance_from(self, other: "RingLight") -> float:
        """The glare that differs over the other's glare, outside both cores."""
        outside = _RING_STEP ** np.arange(self.light.shape[1]) > max(self.core_px, other.core_px)
        return float(np.abs(self.light - other.light)[:, outside].sum() / max(other.light[:, outside].sum(), 1e-30))


def ring_light(gsf: Gsf) -> RingLight:
    def ring_of(distance_px: Floats | float) -> Floats:
        return np.asarray(np.log(np.maximum(distance_px, 1)) / np.log(_RING_STEP) + 1e-6).astype(int)

    rings = int(ring_of(np.hypot(*gsf.shape))) + 1
    light = [
        np.bincount(ring_of(p.distance_px).ravel(), np.nan_to_num(p.glare).ravel(), rings) for p in profiles_of(gsf)
    ]
    return RingLight(np.array(light), gsf.core_px)
