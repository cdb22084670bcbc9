"""Finding pixels that count too much or too little."""

import numpy as np
from scipy import ndimage

from ghostviewer.core.model.arrays import Array, Floats, Mask

_SIGMA = 6
_SMALLEST_SIDE_PX = 5


def hot_pixels(dark_counts: Array) -> Mask:
    """Pixels of a (rows, cols) sum of dark frames that count over three times what their neighbours do."""
    around = _neighbourhood(dark_counts)
    return np.asarray(dark_counts > 3 * around + _SIGMA * np.sqrt(around + 1))


def dead_pixels(counts: Array) -> Mask:
    """Pixels of a (rows, cols) sum of frames that count under a quarter of what their neighbours do."""
    around = _neighbourhood(counts)
    return np.asarray((counts < around / 4) & (counts < around - _SIGMA * np.sqrt(around)))


def _neighbourhood(counts: Array) -> Floats:
    if min(counts.shape) < _SMALLEST_SIDE_PX:
        return np.full(counts.shape, max(float(np.median(counts)), 0))
    return np.asarray(np.maximum(ndimage.median_filter(counts.astype(float), 3, mode="mirror"), 0))
