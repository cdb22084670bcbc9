"""The backdrop, from a sample of pixels: pooled over them, and with pile-up undone, ambient light is flat.

So a run of zeros at an end is padding, a slope is a wrong count of trials, a ripple is uneven bins, and a broad hump
at short range that nearly all pixels share is haze.
"""

from dataclasses import replace

import numpy as np

from ghostviewer.core.kernels.lanes import LANES
from ghostviewer.core.model.arrays import Array, Floats, Mask, median, percentile, robust_sigma
from ghostviewer.core.model.sensor import Timing
from ghostviewer.core.pipeline.backdrop import Backdrop, flat_backdrop

SAMPLED_PIXELS = 160
"""Pooled, their noise is a twelfth of one pixel's."""
_CLEAR_SIGMA = 5.0
"""How far a flaw must stand above the noise of its own estimate."""
_ECHO_SIGMA = 4.0
_FEWEST_PAGES = 4
_FEWEST_PIXELS = 24
"""In fewer, a shared hump or ripple may as well be the scene."""
_PADDING_COUNTS = 10
"""Pooled counts a bin from which a drop to none is no chance."""
_SLOPE_TOLERANCES = (0.3, 0.15, 0.08, 0.08)
"""How far a page may lie from the model and still count as ambient, as the fit of the trials settles."""
_SLOPE_ECHO_SHARE = 0.3
"""Behind echoes with more than this share of a pixel's ambient counts, their tails would pass for a slope."""
_SLOPE_AGREEMENT = 0.3
"""Wrong trials tilt both halves of a histogram alike, to this share. Haze tilts the near half."""
_RIPPLE_AMBIENT = 3.0
"""Counts a bin below which shot noise hides any likely ripple."""
_RIPPLE_LEAST, _RIPPLE_MOST = 0.01, 0.4
_RIPPLE_JAGGED = 2.0
"""The variance from bin to bin must be this many times that of shot noise."""
_RIPPLE_OUTLIER_SIGMA = 3.5
"""A larger bump is a faint surface that fills the view."""
_RIPPLE_TREND_BINS = 17
"""A triangle with this half-width smooths away ripples of up to about this period."""
_HAZE_ONSET_M = 3.0
"""The beam and the view overlap within this range, so haze shows by then."""
_HAZE_LEAST_SIGMA = 0.5
"""Of one pixel's noise in a page. Fainter haze raises no false echoes."""
_HAZE_WIDTHS = 2.5
"""Whatever is narrower than this many pulse widths is a surface, and stays out of the haze."""
_SURFACE_CONTRAST = 1.6
"""An echo stands this many times above both of its flanks. Haze never does."""
_TAIL_SHARE = 0.25
"""A hump with less than this share of the light in a shared echo before it is that echo's tail."""
_HAZE_MOST_SPREAD = 0.4
_LIT_PIXELS = 0.1
"""Haze is measured to twice the range at which this share of the pixels still holds any light."""
_NEAR_SHARE = 0.3
"""Each pixel's own haze is measured in the pages that hold this share of it, where surfaces are rare."""


def survey_backdrop(
    sample: Array, timing: Timing, known_widths: Floats | None, least_change: float
) -> tuple[Backdrop, Timing]:
    """From (pixels, bins) counts. The timing gets other trials if they differ by more than the share `least_change`."""
    backdrop = flat_backdrop(timing.bins)
    start, end = _live_bins(sample.sum(0, dtype=float))
    first_page, end_page = -(-start // LANES), end // LANES
    if end_page - first_page < _FEWEST_PAGES:
        return backdrop._replace(ambient=float(median(sample.ravel())) + 1), timing
    backdrop = backdrop._replace(first_quiet_page=first_page, end_quiet_page=end_page, end_bin=end)
    live = slice(first_page * LANES, end_page * LANES)
    light = sample[:, live].astype(np.float32)
    if timing.first_photon:
        fired = sample.cumsum(1, dtype=float)[:, live] - light / 2
        trials = trials_from_slope(light, fired, timing.trials)
        timing = replace(timing, trials=round(trials)) if abs(trials / timing.trials - 1) > least_change else timing
        armed = np.maximum(1 - fired / timing.trials, 1e-3).astype(np.float32)
        light /= armed
    pages = _page_sums(light)
    level = median(pages, 1) / LANES
    # In the dark most pages are empty, and only a mean shows the background.
    level = np.maximum(level, np.minimum(pages, 2).mean(1) / LANES)
    backdrop = backdrop._replace(ambient=float(median(level)))

    widths = backdrop.widths.copy()
    if known_widths is not None:
        widths[: timing.bins] = known_widths
    elif len(sample) >= _FEWEST_PIXELS and _darkest(pages) >= _RIPPLE_AMBIENT:
        widths[live] = _widths(light, level, timing)
    backdrop = backdrop._replace(widths=widths, uneven=bool((widths != 1).any()))

    zero_bin = timing.time_zero_s / timing.bin_width_s - live.start
    if len(sample) >= _FEWEST_PIXELS and _may_be_hazy(pages, zero_bin, timing):
        hazy = _haze(light / widths[live], zero_bin, timing)
        if hazy is not None:
            haze, (profile, near_bins, spread) = backdrop.haze.copy(), hazy
            backdrop = backdrop._replace(ambient=min(backdrop.ambient, float(_ambient(pages).mean()) / LANES))
            haze[live] = profile * widths[live] * (median(armed, 0) if timing.first_photon else 1)
            faint = np.flatnonzero(_page_sums(profile) > _HAZE_LEAST_SIGMA * np.sqrt(LANES * backdrop.ambient + 1))
            quiet = min(faint.max(initial=0) + 1, (end_page - first_page) * 3 // 4)
            backdrop = backdrop._replace(
                haze=haze,
                first_quiet_page=first_page + int(quiet),
                haze_pages=first_page + near_bins // LANES,
                haze_spread=spread,
            )
    return backdrop, timing


def _page_sums(values: Floats) -> Floats:
    return np.asarray(values.reshape(*values.shape[:-1], -1, LANES) @ np.ones(LANES, values.dtype))


def _darkest(pages: Floats) -> float:
    """Counts a bin in the usual pixel's darker pages. Haze and surfaces can fill most of a short histogram."""
    return float(percentile(median(pages, 0), 10)) / LANES


def _live_bins(pooled: Floats) -> tuple[int, int]:
    """The first and the end bin that are not padding. Padding cuts the ambient light off, where darkness fades."""
    counted = np.flatnonzero(pooled)
    if len(counted) == len(pooled) or len(counted) < _FEWEST_PAGES * LANES:
        return 0, len(pooled)
    start, end = int(counted[0]), int(counted[-1]) + 1
    cut_off = [
        np.min(pooled[bins]) >= _PADDING_COUNTS for bins in (slice(start, start + LANES), slice(end - LANES, end))
    ]
    if percentile(pooled[start:end], 10) < _PADDING_COUNTS:
        return 0, len(pooled)
    return start if cut_off[0] else 0, end if cut_off[1] else len(pooled)


def trials_from_slope(counts: Floats, fired: Floats, stated: float) -> float:
    """The trials of a first-photon detector, whose ambient counts are ambient * (1 - fired / trials).

    Both arrays are (pixels, whole pages of bins). Returns `stated` unless the slope clearly says otherwise.
    """
    counts, fired = _page_sums(counts).astype(float), _page_sums(fired) / LANES
    inverse, most = 1 / stated, 0.999 / max(float(fired.max()), 1.0)
    halves = np.arange(counts.shape[1]) < counts.shape[1] // 2
    for tolerance in _SLOPE_TOLERANCES:
        armed = 1 - fired * min(inverse, most)
        light = counts / armed
        level = np.maximum(median(light, 1)[:, None], 1)
        quiet = abs(light - level) < _ECHO_SIGMA * np.sqrt(level / armed) + tolerance * level
        quiet &= np.cumsum((light - level) * ~quiet, 1) < _SLOPE_ECHO_SHARE * level * counts.shape[1]
        line = light, level * fired / armed, armed / level
        step, error = _flattening_step(*line, quiet)
        inverse = float(np.clip(min(inverse, most) + step, 0.01 / stated, most))
    (near, near_error), (far, far_error) = (_flattening_step(*line, quiet & half) for half in (halves, ~halves))
    change = abs(inverse - 1 / stated)
    agree = abs(near - far) < _SLOPE_AGREEMENT * change + 3 * np.hypot(near_error, far_error)
    clear = change > _CLEAR_SIGMA * max(error, min(near_error, far_error)) and 0.01 / stated < inverse < most
    return 1 / inverse if agree and clear else stated


def _flattening_step(light: Floats, slope: Floats, weight: Floats, used: Mask) -> tuple[float, float]:
    """The change that leaves each row of light + change * slope flattest, and its standard error."""
    weight = weight * used
    slope = slope - (weight * slope).sum(1, keepdims=True) / np.maximum(weight.sum(1, keepdims=True), 1e-30)
    information = max(float((weight * slope**2).sum()), 1e-30)
    return -float((weight * slope * light).sum()) / information, information**-0.5


def _widths(light: Floats, level: Floats, timing: Timing) -> Floats:
    """Each bin's ambient light over that of the bins around it; all 1 unless they clearly differ."""
    level, reach = level[:, None], round(timing.pulse.width_s / timing.bin_width_s)
    loud = light > (1 + _RIPPLE_MOST) * level + _ECHO_SIGMA * np.sqrt(level + 1)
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
    known = np.convolve(quiet.sum(0) >= _FEWEST_PIXELS // 3, np.ones(3), "valid") == 3
    jagged = known.mean() > 0.5 and (robust_sigma(np.diff(ripple, 2)[known]) ** 2 / 6 > _RIPPLE_JAGGED * median(noise))
    if variance < max(_RIPPLE_LEAST**2, median(noise)) or not jagged:
        return np.ones(len(seen), np.float32)
    most = min(_RIPPLE_OUTLIER_SIGMA * np.sqrt(variance), _RIPPLE_MOST)
    return np.asarray(1 + np.clip(ripple * variance / (variance + noise), -most, most), np.float32)


def _ambient(pages: Floats) -> Floats:
    """(pixels, 1) counts a page at the far end, where haze is faintest."""
    far = median(pages[:, -max(pages.shape[1] // 4, 1) :], 1)
    return np.asarray(np.minimum(far, pages.mean(1))[:, None])


def _may_be_hazy(pages: Floats, zero_bin: float, timing: Timing) -> bool:
    """A quick look: do most pixels hold light in two neighbouring pages at short range?"""
    end = int(zero_bin + max(_HAZE_ONSET_M / timing.metres_per_bin, 3 * LANES)) // LANES + 1
    near, ambient = pages[:, : max(end, 2)], _ambient(pages)
    lit = np.minimum(near[:, 1:], near[:, :-1]) > ambient + _HAZE_LEAST_SIGMA * np.sqrt(ambient + 1)
    return bool(lit.mean(0).max() > 0.5)


def _haze(light: Floats, zero_bin: float, timing: Timing) -> tuple[Floats, int, float] | None:
    """The mean light in front of each pixel's first surface, the bins that hold its near part, and its spread there."""
    width, pages, all_bins = max(timing.pulse.width_s / timing.bin_width_s, 1.5), _page_sums(light), light.shape[1]
    box, apart, ambient = round(1.5 * width), round(2 * width), _ambient(pages) / LANES
    lit = np.flatnonzero((pages > LANES * ambient + _ECHO_SIGMA * np.sqrt(LANES * ambient + 1)).mean(0) > _LIT_PIXELS)
    light = light[:, : 2 * LANES * (int(lit.max(initial=0)) + _FEWEST_PAGES)]
    bins = np.arange(light.shape[1])
    sums = _running(np.add, light, box)
    flanks = np.maximum(sums[:, np.maximum(bins - apart, 0)], sums[:, np.minimum(bins + apart, bins[-1])])
    echo = sums - flanks > (_SURFACE_CONTRAST - 1) * (flanks - box * ambient) + _ECHO_SIGMA * np.sqrt(2 * flanks + 1)
    # A cover glass, or the haze's own onset, hides nothing. Nor does the steep fall behind either.
    echo &= sums > sums[:, np.maximum(bins - round(width), 0)] + np.sqrt(2 * sums + 1)
    echo[:, : max(int(zero_bin + 2 * width), 0)] = False
    excess, ends = light - ambient, np.where(echo.any(1), echo.argmax(1), len(bins))
    # Past its peak, haze only falls. A slanted surface is too broad for that test, but it makes the light rise again.
    peak = int(median(np.where(bins < ends[:, None] - apart, sums, 0), 0).argmax())
    least = np.minimum.accumulate(sums[:, peak:], 1)
    risen = sums[:, peak:] - least > (_SURFACE_CONTRAST - 1) * (least - box * ambient) + _ECHO_SIGMA * np.sqrt(
        2 * sums[:, peak:] + 1
    )
    clear = bins < np.minimum(ends, np.where(risen.any(1), peak + risen.argmax(1), len(bins)))[:, None] - apart
    enough = int((clear.sum(0) >= _FEWEST_PIXELS // 3).sum())
    if enough < zero_bin + _HAZE_WIDTHS * width or enough < box:
        return None
    profile = np.maximum((excess * clear).sum(0) / np.maximum(clear.sum(0), 1), 0)
    # Where hardly any pixel still sees air, the haze falls with the square of the range.
    fading = ((enough - zero_bin) / (np.arange(enough, all_bins) - zero_bin)) ** 2
    profile = np.r_[profile[:enough], profile[enough - box : enough].mean() * fading]
    span = round(_HAZE_WIDTHS * width) | 1
    broad = _running(np.maximum, _running(np.minimum, profile, span), span)
    narrow = _running(np.maximum, profile > _SURFACE_CONTRAST * broad + np.sqrt(median(ambient[:, 0]) + 1), span)
    haze = np.where(narrow, broad, profile)
    faintest = _HAZE_LEAST_SIGMA * np.sqrt(LANES * median(ambient[:, 0]) + 1)
    if _page_sums(haze).max() < faintest or haze.sum() < _TAIL_SHARE * (profile - haze).sum():
        return None
    near_bins = (int(np.searchsorted(haze.cumsum(), _NEAR_SHARE * haze.sum())) // LANES + 1) * LANES
    expected, found = haze[:near_bins].sum() + 1e-3, (excess[:, :near_bins] - (profile - haze)[:near_bins]).sum(1)
    scatter = robust_sigma(found - median(found))
    spread = np.sqrt(max(scatter**2 - expected - near_bins * median(ambient[:, 0]), 0)) / expected
    shared = abs(median(found) / expected - 1) < _HAZE_MOST_SPREAD / 2 and spread < _HAZE_MOST_SPREAD
    return (haze, near_bins, float(spread)) if shared else None


def _running(combine: np.ufunc, values: Array, span: int) -> Array:
    """The sum, least or most of the `span` bins about each one."""
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(span // 2, span - 1 - span // 2)], "edge")
    result = padded[..., : values.shape[-1]].copy()
    for shift in range(1, span):
        combine(result, padded[..., shift : shift + values.shape[-1]], out=result)
    return result
