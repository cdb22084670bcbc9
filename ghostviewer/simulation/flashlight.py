"""Flashlight spots, as a calibration records them."""

from itertools import product

import numpy as np

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.spots import Spots
from ghostviewer.simulation.rig import Rig


def simulate_spots(
    rig: Rig,
    *,
    grid: tuple[int, int] = (7, 7),
    peak_counts: float = 1e7,
    straddle: float = 0.0,
    count_limit: int | None = None,
    exposure_s: float = 0.1,
    seed: int = 0,
) -> Spots:
    """One spot at each place of a (down, across) grid, row by row, each with a dark frame before and after.

    `straddle` is the largest share of a spot, along each axis, that misses its pixel for the next one.
    """
    rows, cols = rig.sensor.rows, rig.sensor.cols
    random = np.random.default_rng(seed)
    gain, dark_hz = rig.detector.pixel_maps(rows, cols)
    places = product(*(((np.arange(n) + 0.5) * size / n).astype(int) for n, size in zip(grid, gain.shape, strict=True)))
    spots = np.stack([_spot(rig.gsf, row, col, random.uniform(0, straddle, 2)) for row, col in places])
    brightness = peak_counts * random.uniform(0.85, 1.15, (len(spots), 1, 1))
    lit = random.poisson(spots * brightness * gain + dark_hz * exposure_s)
    dark = random.poisson(dark_hz * exposure_s, (len(spots), 2, rows, cols))
    stored = [np.clip(counts, 0, count_limit or 2**32 - 1).astype(np.uint32) for counts in (lit, dark)]
    return Spots(stored[0], stored[1], np.full(len(spots), exposure_s), count_limit, simulated=True)


def _spot(gsf: Gsf, row: int, col: int, missed: Floats) -> Floats:
    image = np.zeros(gsf.shape)
    for down, across in product((0, 1), (0, 1)):
        share = abs(1 - down - missed[0]) * abs(1 - across - missed[1])
        if share:
            source = min(row + down, gsf.shape[0] - 1), min(col + across, gsf.shape[1] - 1)
            image += share * gsf.spread_from(*source)
            image[source] += share
    return image
