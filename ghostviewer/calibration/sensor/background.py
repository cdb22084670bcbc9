"""The trials of a first-photon detector, from how its background sinks along the histogram.

Steady light gives counts_i = rate * (trials - the counts before bin i). Each pixel has a rate of its own.
"""

import numpy as np
from scipy import ndimage

from ghostviewer.core.model.arrays import Array, Floats, Mask

_MOST_HISTOGRAMS = 3000
_ROUNDS = 4
_MOST_ERROR = 0.1
_LEAST_ERROR = 0.01


def trials_from_slope(histograms: Array) -> tuple[float, float] | None:
    """The trials and their standard error from (histograms, bins) counts, if the background shows them."""
    counts = histograms[:: 1 + len(histograms) // _MOST_HISTOGRAMS].astype(float)
    before, lit = counts.cumsum(1) - counts, counts.any(0)
    usual = np.median(counts[:, lit], axis=1, keepdims=True) if lit.any() else np.zeros((len(counts), 1))
    quiet = lit & (counts < 2 * usual + 5 * np.sqrt(usual + 1))
    for _ in range(_ROUNDS):
        expected = _fitted(counts, before, quiet)[2]
        quiet = lit & ~_near_returns(counts, expected)
    inverse, error, expected = _fitted(counts, before, quiet)
    # Haze, a tail or uneven bins also slope, but not alike in both halves.
    early = quiet.cumsum(1) <= quiet.sum(1, keepdims=True) / 2
    first, second = (_fitted(counts, before, quiet & half)[0] for half in (early, ~early))
    ripple = np.square(((counts - expected) * quiet).sum(0)) / np.maximum((expected * quiet).sum(0), 1)
    error = float(np.hypot(error * np.sqrt(max(ripple.sum() / max(lit.sum(), 1), 1)), (first - second) / 2))
    if not inverse > error / _MOST_ERROR or inverse * counts.sum(1).max() > 1 + 3 * _MOST_ERROR:
        return None
    return 1 / inverse, float(np.hypot(error / inverse, _LEAST_ERROR) / inverse)


def _fitted(counts: Floats, before: Floats, quiet: Mask) -> tuple[float, float, Floats]:
    """1 / trials, its error and the background that it gives, by Fisher scoring on the Poisson likelihood."""
    inverse, information, total = 0.0, 0.0, (counts * quiet).sum(1, keepdims=True)
    for _ in range(6):
        armed = np.maximum(1 - inverse * before, 0.01)
        expected = armed * total / np.maximum((armed * quiet).sum(1, keepdims=True), 1e-9)
        slope = before / armed
        slope -= (slope * expected * quiet).sum(1, keepdims=True) / np.maximum(total, 1e-9)
        information = float((expected * slope**2)[quiet].sum()) + 1e-30
        inverse -= float(((counts - expected) * slope)[quiet].sum()) / information
    return inverse, information**-0.5, expected


def _near_returns(counts: Floats, expected: Floats) -> Mask:
    """Bins from a little before any excess to well after it, where its tail lies."""
    excess, level = (ndimage.uniform_filter1d(each, 3, axis=1) for each in (counts - expected, expected))
    high = excess > 4 * np.sqrt((np.abs(level) + 1) / 3) + 0.03 * level
    reach = max(counts.shape[1] // 32, 2)
    return np.asarray(ndimage.maximum_filter1d(high, 4 * reach + 1, axis=1, origin=reach))
