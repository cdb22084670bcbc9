"""The backdrop, from a sample of pixels: pooled over them, and with pile-up undone, ambient light is flat.

So a run of zeros at an end is padding, a slope is a wrong count of trials, a ripple is uneven bins, and a broad hump
at short range that nearly all pixels share is haze.
"""

from dataclasses import replace

import numpy as np

from ghostviewer.core.kernels.lanes import LANES
from ghostviewer.core.kernels.pages import page_sums
from ghostviewer.core.methods.joint.survey.haze import (
    ECHO_SIGMA,
    FEWEST_PAGES,
    FEWEST_PIXELS,
    faintest_haze,
    far_ambient,
    may_be_hazy,
    measure_haze,
)
from ghostviewer.core.model.arrays import Array, Floats, median, percentile, robust_sigma
from ghostviewer.core.model.sensor import Timing
from ghostviewer.core.model.sinking_ambient import trials_from_slope
from ghostviewer.core.pipeline.backdrop import Backdrop, flat_backdrop

SAMPLED_PIXELS = 160
"""Pooled, their noise is a twelfth of one pixel's."""
_PADDING_COUNTS = 10
"""Pooled counts a bin from which a drop to none is no chance."""
_RIPPLE_AMBIENT = 3.0
"""Counts a bin below which shot noise hides any likely ripple."""
_RIPPLE_LEAST, _RIPPLE_MOST = 0.01, 0.4
_RIPPLE_JAGGED = 2.0
"""The variance from bin to bin must be this many times that of shot noise."""
_RIPPLE_OUTLIER_SIGMA = 3.5
"""A larger bump is a faint surface that fills the view."""
_RIPPLE_TREND_BINS = 17
"""A triangle with this half-width smooths away ripples of up to about this period."""


def survey_backdrop(
    sample: Array, clock_bins: Floats, timing: Timing, known_widths: Floats | None, least_change: float
) -> tuple[Backdrop, Timing]:
    """From (pixels, bins) counts. The timing gets other trials if they differ by more than the share `least_change`."""
    backdrop = flat_backdrop(timing.bins)
    start, end = _live_bins(sample.sum(0, dtype=float))
    first_page, end_page = -(-start // LANES), end // LANES
    if end_page - first_page < FEWEST_PAGES:
        return backdrop._replace(ambient=float(median(sample.ravel())) + 1), timing
    backdrop = backdrop._replace(first_quiet_page=first_page, end_quiet_page=end_page, end_bin=end)
    live = slice(first_page * LANES, end_page * LANES)
    light = sample[:, live].astype(np.float32)
    if timing.first_photon:
        fired = sample.cumsum(1, dtype=float)[:, live] - light / 2
        sloping = trials_from_slope(light, fired, timing.trials)
        if sloping and abs(sloping.trials / timing.trials - 1) > least_change:
            timing = replace(timing, trials=round(sloping.trials))
        armed = np.maximum(1 - fired / timing.trials, 1e-3).astype(np.float32)
        light /= armed
    pages = page_sums(light)
    level = median(pages, 1) / LANES
    # In the dark most pages are empty, and only a mean shows the background.
    level = np.maximum(level, np.minimum(pages, 2).mean(1) / LANES)
    backdrop = backdrop._replace(ambient=float(median(level)))

    widths = backdrop.widths.copy()
    if known_widths is not None:
        widths[: timing.bins] = known_widths
    elif len(sample) >= FEWEST_PIXELS and _darkest(pages) >= _RIPPLE_AMBIENT:
        widths[live] = _widths(light, level, timing)
    backdrop = backdrop._replace(widths=widths, uneven=bool((widths != 1).any()))

    zero_bin = timing.time_zero_s / timing.bin_width_s - live.start
    if len(sample) < FEWEST_PIXELS or not may_be_hazy(pages, zero_bin, timing):
        return backdrop, timing
    if haze := measure_haze(_earlier(light / widths[live], clock_bins), zero_bin, timing):
        counts = np.zeros((3, len(widths)), np.float32)
        counts[:, live] = np.array(haze[:3]) * widths[live] * (median(armed, 0) if timing.first_photon else 1)
        ambient = min(backdrop.ambient, float(far_ambient(pages).mean()) / LANES)
        faint = np.flatnonzero(page_sums(haze.light) > faintest_haze(ambient))
        quiet = min(int(faint.max(initial=0)) + 1, (end_page - first_page) * 3 // 4)
        backdrop = backdrop._replace(
            haze=counts[0],
            haze_doubt=counts[1],
            screen=counts[2],
            ambient=ambient,
            first_quiet_page=first_page + quiet,
            haze_pages=first_page + haze.near_bins // LANES,
            haze_spread=haze.spread,
        )
    return backdrop, timing


def _earlier(light: Floats, by_bins: Floats) -> Floats:
    """Each row of (pixels, bins) light, that much earlier."""
    if not by_bins.any():
        return light
    bins = np.arange(light.shape[1])
    return np.array([np.interp(bins + shift, bins, row) for row, shift in zip(light, by_bins, strict=True)], np.float32)


def _darkest(pages: Floats) -> float:
    """Counts a bin in the usual pixel's darker pages. Haze and surfaces can fill most of a short histogram."""
    return float(percentile(median(pages, 0), 10)) / LANES


def _live_bins(pooled: Floats) -> tuple[int, int]:
    """The first and the end bin that are not padding. Padding cuts the ambient light off, where darkness fades."""
    counted = np.flatnonzero(pooled)
    if len(counted) == len(pooled) or len(counted) < FEWEST_PAGES * LANES:
        return 0, len(pooled)
    start, end = int(counted[0]), int(counted[-1]) + 1
    cut_off = [
        np.min(pooled[bins]) >= _PADDING_COUNTS for bins in (slice(start, start + LANES), slice(end - LANES, end))
    ]
    if percentile(pooled[start:end], 10) < _PADDING_COUNTS:
        return 0, len(pooled)
    return start if cut_off[0] else 0, end if cut_off[1] else len(pooled)


def _widths(light: Floats, level: Floats, timing: Timing) -> Floats:
    """Each bin's ambient light over that of the bins around it; all 1 unless they clearly differ."""
    level, reach = level[:, None], round(timing.pulse.width_s / timing.bin_width_s)
    loud = light > (1 + _RIPPLE_MOST) * level + ECHO_SIGMA * np.sqrt(level + 1)
    quiet = ~loud
    for shift in range(1, reach + 1):
        quiet[:, shift:] &= ~loud[:, :-shift]
        quiet[:, :-shift] &= ~loud[:, shift:]
    weights = quiet.astype(np.float32)
    seen, expected = np.einsum("ij,ij->j", light, weights), level[:, 0] @ weights + 1e-3
    triangle = np.bartlett(min(2 * _RIPPLE_TREND_BINS - 1, len(seen)))
    trend = np.convolve(seen, triangle, "same") / np.convolve(expected, triangle, "same")
    expected = np.maximum(expected * trend, 1e-3)
    ripple, noise = seen / expected - 1, 1 / expected
    variance = robust_sigma(ripple) ** 2 - median(noise)
    # Faint scene light bends the level smoothly, where a delay line differs from one bin to the next.
    known = np.convolve(quiet.sum(0) >= FEWEST_PIXELS // 3, np.ones(3), "valid") == 3
    jagged = known.mean() > 0.5 and (robust_sigma(np.diff(ripple, 2)[known]) ** 2 / 6 > _RIPPLE_JAGGED * median(noise))
    if variance < max(_RIPPLE_LEAST**2, median(noise)) or not jagged:
        return np.ones(len(seen), np.float32)
    most = min(_RIPPLE_OUTLIER_SIGMA * np.sqrt(variance), _RIPPLE_MOST)
    return np.asarray(1 + np.clip(ripple * variance / (variance + noise), -most, most), np.float32)
