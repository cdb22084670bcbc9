"""Flashlight spots, as a calibration records them."""

from itertools import product
from math import erf

import numpy as np

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.spots import Spots
from ghostviewer.simulation.rig import Rig

_FWHM_PER_SIGMA = 2.355
_FAINTEST_SHARE = 1e-7


def simulate_spots(
    rig: Rig,
    *,
    grid: tuple[int, int] = (7, 7),
    peak_counts: float = 1e7,
    straddle: float = 0.0,
    width_px: float = 0.0,
    room_bounce: float = 0.0,
    blocked_darks: bool = False,
    drift: float = 0.0,
    count_limit: int | None = None,
    exposure_s: float = 0.1,
    seed: int = 0,
) -> Spots:
    """One spot at each place of a (down, across) grid, row by row, each with a dark frame before and after.

    `peak_counts` is a spot's direct light. `straddle` is the largest share of it, along each axis, that misses its
    pixel for the next one. With `width_px`, it is instead a Gaussian that wide at half its height, aimed anywhere
    within the pixel. `room_bounce` times the direct light comes back evenly from the room, also in `blocked_darks`,
    for which the lamp stays on. The dark level rises by up to the share `drift` from one frame to the next.
    """
    rows, cols = rig.sensor.rows, rig.sensor.cols
    random = np.random.default_rng(seed)
    gain, dark_hz = rig.detector.pixel_maps(rows, cols)

    def shares(at: int, size: int) -> Floats:
        if width_px:
            edges = (np.arange(size + 1) - at - random.random()) * _FWHM_PER_SIGMA / width_px
            return np.diff([erf(edge / 2**0.5) / 2 for edge in edges])
        missed = random.uniform(0, straddle)
        return np.bincount([at, min(at + 1, size - 1)], [1 - missed, missed], size).astype(float)

    places = product(*(((np.arange(n) + 0.5) * size / n).astype(int) for n, size in zip(grid, gain.shape, strict=True)))
    spots = np.stack([_with_glare(np.outer(shares(row, rows), shares(col, cols)), rig.gsf) for row, col in places])
    brightness = peak_counts * random.uniform(0.85, 1.15, (len(spots), 1, 1))
    rises = random.uniform(0, drift, (len(spots), 3, 1, 1)).cumsum(1) if drift else np.zeros((len(spots), 3, 1, 1))
    unlit, room = dark_hz * exposure_s * (1 + rises), room_bounce / gain.size * brightness * gain
    lit = random.poisson(spots * brightness * gain + room + unlit[:, 1])
    dark = random.poisson(unlit[:, ::2] + blocked_darks * room[:, None])
    stored = [np.clip(counts, 0, count_limit or 2**32 - 1).astype(np.uint32) for counts in (lit, dark)]
    return Spots(stored[0], stored[1], np.full(len(spots), exposure_s), count_limit, simulated=True)


def _with_glare(direct: Floats, gsf: Gsf) -> Floats:
    lit = np.argwhere(direct > _FAINTEST_SHARE)
    return np.asarray(direct + sum(direct[row, col] * gsf.spread_from(row, col) for row, col in lit))
