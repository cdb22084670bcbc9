"""Haze, from a sample of pixels: the light that nearly all of them share in front of their first surface."""

from typing import NamedTuple

import numpy as np

from ghostviewer.core.kernels.lanes import LANES
from ghostviewer.core.kernels.pages import page_sums
from ghostviewer.core.methods.joint import budget
from ghostviewer.core.methods.joint.survey.detector import Trail
from ghostviewer.core.model.arrays import Array, Floats, Mask, median, percentile, robust_sigma
from ghostviewer.core.model.sensor import Timing
from ghostviewer.core.pipeline.backdrop import Backdrop

ECHO_SIGMA = 4.0
FEWEST_PAGES = 4
FEWEST_PIXELS = 24
"""In fewer, a shared hump or ripple may as well be the scene."""
_ONSET_M = 3.0
"""The beam and the view overlap within this range, so haze shows by then."""
_LEAST_SIGMA = 0.5
"""Of one pixel's noise in a page. Fainter haze raises no false echoes."""
_AMBIENT_DOUBT = 0.06
"""Strong ambient light is flat only to this share, where the trials are a little off."""
_BROAD_WIDTHS = 2.5
"""Whatever is narrower than this many pulse widths is a surface, and stays out of the haze."""
_SURFACE_CONTRAST = 1.6
"""An echo stands this many times above both of its flanks. Haze never does."""
_LATEST_PEAK_M = 0.6
"""A first peak that all pixels share is looked past up to here, as it may be the haze's own."""
_TAIL_SHARE = 0.25
"""A hump with less than this share of the light in a shared surface before it is that surface's tail."""
_PULSE_LEFT = 0.002
"""The share of a cover glass's own pulse that may be taken for haze behind it."""
_MOST_SPREAD = 0.4
"""Haze differs from pixel to pixel by no more than this share. Glare differs by far more."""
_LIT_PIXELS = 0.1
"""Haze is measured to twice the range at which this share of the pixels still holds any light."""
_NEAR_SHARE = 0.3
"""Each pixel's own haze is measured in the pages that hold this share of it, where surfaces are rare."""


class Haze(NamedTuple):
    """Arrays are (bins,) mean light."""

    light: Floats
    doubt: Floats
    screen: Floats
    """What is too narrow to be haze."""
    near_bins: int
    spread: float
    """Of the light in those first bins, from pixel to pixel."""


def far_ambient(pages: Floats) -> Floats:
    """(pixels, 1) counts a page at the far end, where haze is faintest."""
    far = median(pages[:, -max(pages.shape[1] // 4, 1) :], 1)
    return np.asarray(np.minimum(far, pages.mean(1))[:, None])


def faintest_haze(ambient: float) -> float:
    """In a page, over this ambient light in a bin."""
    return max(_LEAST_SIGMA * float(np.sqrt(LANES * ambient + 1)), _AMBIENT_DOUBT * LANES * ambient)


def may_be_hazy(pages: Floats, zero_bin: float, timing: Timing) -> bool:
    """A quick look: do most pixels hold about the same light in two neighbouring pages at short range?"""
    end = int(zero_bin + max(_ONSET_M / timing.metres_per_bin, 3 * LANES)) // LANES + 1
    near, ambient = pages[:, : max(end, 2)], far_ambient(pages)
    low, usual, high = percentile((np.minimum(near[:, 1:], near[:, :-1]) - ambient).T, [25, 50, 75]).T
    noise = np.sqrt(median(ambient[:, 0]) + 1)
    alike = (high - low) / 2 < _MOST_SPREAD * usual + np.sqrt(noise**2 + abs(usual))
    # In the dark, a median of whole counts can be one off.
    return bool((alike & (usual > _LEAST_SIGMA * noise + 1)).any())


def measure_haze(light: Floats, zero_bin: float, timing: Timing) -> Haze | None:
    """From (pixels, bins) light on one clock."""
    width, pages, all_bins = max(timing.pulse.width_s / timing.bin_width_s, 1.5), page_sums(light), light.shape[1]
    ambient, box = far_ambient(pages) / LANES, round(1.5 * width)
    lit = np.flatnonzero((pages > LANES * ambient + ECHO_SIGMA * np.sqrt(LANES * ambient + 1)).mean(0) > _LIT_PIXELS)
    light = light[:, : 2 * LANES * (int(lit.max(initial=0)) + FEWEST_PAGES)]
    clear = _in_front(light, ambient, zero_bin, width, _LATEST_PEAK_M / timing.metres_per_bin)
    enough = int((clear.sum(0) >= FEWEST_PIXELS // 3).sum())
    if enough < zero_bin + _BROAD_WIDTHS * width or enough < box:
        return None
    excess, usual_ambient = light - ambient, float(median(ambient[:, 0]))
    profile = np.maximum((excess * clear).sum(0) / np.maximum(clear.sum(0), 1), 0)
    # Where hardly any pixel still sees air, the haze falls with the square of the range.
    fading = ((enough - box / 2 - zero_bin) / (np.arange(enough, all_bins) + 0.5 - zero_bin)) ** 2
    profile = np.r_[profile[:enough], profile[enough - box : enough].mean() * fading]
    span = round(_BROAD_WIDTHS * width) | 1
    broad = _running(np.maximum, _running(np.minimum, profile, span), span)
    narrow = _running(np.maximum, profile > _SURFACE_CONTRAST * broad + np.sqrt(usual_ambient + 1), span)
    screen = (profile - broad) * narrow
    # Haze that begins abruptly has a narrow top of its own: later than a cover glass, and less than all that follows.
    top = np.arange(all_bins) < (peak := profile[:enough].argmax()) + span
    if peak + 0.5 > zero_bin + width / 4 and screen[top].sum() < broad.sum():
        screen[top] = 0
    haze = profile - screen
    if not _is_more_than_a_tail(haze, screen, zero_bin, faintest_haze(usual_ambient), timing):
        return None
    near_bins = (int(np.searchsorted(haze.cumsum(), _NEAR_SHARE * haze.sum())) // LANES + 1) * LANES
    expected, found = profile[:near_bins].sum() + 1e-3, excess[:, :near_bins].sum(1)
    scatter = robust_sigma(found - median(found))
    spread = float(np.sqrt(max(scatter**2 - expected - near_bins * usual_ambient, 0)) / expected)
    if abs(median(found) / expected - 1) > _MOST_SPREAD / 2 or spread > _MOST_SPREAD:
        return None
    doubt = haze * np.where(np.arange(all_bins) < enough, budget.HAZE, budget.UNSEEN_HAZE)
    return Haze(haze, doubt, screen, near_bins, spread)


def haze_alone(backdrop: Backdrop, trail: Trail) -> Floats:
    """The haze's counts, less the cover glass's slow tail, which was measured with them."""
    if not (trail.tail_share and backdrop.screen.any()):
        return backdrop.haze
    tail = np.exp(-np.arange(len(backdrop.haze)) / trail.tail_decay_bins)
    tail = np.convolve(backdrop.screen, trail.tail_share * tail / tail.sum())[: len(tail)]
    return np.asarray(np.maximum(backdrop.haze - tail, 0), np.float32)


def _in_front(light: Floats, ambient: Floats, zero_bin: float, width: float, latest_peak_bins: float) -> Mask:
    """(pixels, bins) where the first surface has yet to begin."""
    box, apart, bins = round(1.5 * width), round(2 * width), np.arange(light.shape[1])
    sums = _running(np.add, light, box)

    def exceeds(base: Floats, values: Floats, variance: Floats) -> Mask:
        contrast = (_SURFACE_CONTRAST - 1) * (base - box * ambient)
        return np.asarray(values - base > contrast + ECHO_SIGMA * np.sqrt(2 * variance + 1))

    def first(mask: Mask, start: int) -> Array:
        return np.where(mask.any(1), start + mask.argmax(1), len(bins))

    flanks = np.maximum(sums[:, np.maximum(bins - apart, 0)], sums[:, np.minimum(bins + apart, bins[-1])])
    echo = exceeds(flanks, sums, flanks)
    # A cover glass, or the haze's own onset, hides nothing. Nor does the steep fall behind either.
    echo &= sums > sums[:, np.maximum(bins - round(width), 0)] + np.sqrt(2 * sums + 1)
    onset = int(median(sums[:, : max(int(zero_bin + width + latest_peak_bins), 1)], 0).argmax())
    echo[:, : max(int(zero_bin + 2 * width), onset + round(width) if onset < zero_bin + latest_peak_bins else 0)] = (
        False
    )
    ends = first(echo, 0)
    # Past its peak, haze only falls. A slanted surface is too broad for that test, but it makes the light rise again.
    peak = int(median(np.where(bins < np.maximum(ends[:, None] - apart, zero_bin + 2 * width), sums, 0), 0).argmax())
    risen = exceeds(np.minimum.accumulate(sums[:, peak:], 1), sums[:, peak:], sums[:, peak:])
    return np.asarray(bins < np.minimum(ends, first(risen, peak))[:, None] - apart)


def _is_more_than_a_tail(haze: Floats, screen: Floats, zero_bin: float, faintest: float, timing: Timing) -> bool:
    """Behind a cover glass, haze and a slow tail look alike, and either is taken out."""
    if page_sums(haze).max() < faintest:
        return False
    if haze.sum() >= _TAIL_SHARE * screen.sum():
        return True
    pulse, width = timing.pulse, timing.pulse.width_s / timing.bin_width_s
    end_bin = screen.argmax() + np.interp(1 - _PULSE_LEFT, pulse.cumulative, pulse.edges_s) / timing.bin_width_s + width
    late = haze * (np.arange(len(haze)) > end_bin)
    at_glass = screen.argmax() < zero_bin + width
    return bool(at_glass and late.sum() > _PULSE_LEFT * screen.sum() and page_sums(late).max() > faintest)


def _running(combine: np.ufunc, values: Array, span: int) -> Array:
    """The sum, least or most of the `span` bins about each one."""
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(span // 2, span - 1 - span // 2)], "edge")
    result = padded[..., : values.shape[-1]].copy()
    for shift in range(1, span):
        combine(result, padded[..., shift : shift + values.shape[-1]], out=result)
    return result
