"""What histograms give away of a mode that their log does not state."""

from typing import NamedTuple

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.pulse import Pulse
from ghostviewer.core.model.sensor import Provenance, Sensor

CLUE_FRAMES = 32
"""A mode is worked out from this many frames at most, spread over the log."""
_PEAK_SIGMA = 5.0
_PEAK_FOOT = 0.3
"""A peak's time and width are taken above this share of its height, where its tail has little say."""
_SAME_SCALE = 0.06
_WIDTHS_BINS = np.geomspace(0.5, 4, 40)
_SAME_BINS, _SAME_TRIALS = 1.15, 1.5
"""The factors by which two estimates of one mode may differ."""


def spread_over(count: int) -> Array:
    return np.unique(np.linspace(0, count - 1, CLUE_FRAMES).round().astype(int))


class Peaks(NamedTuple):
    """(histograms,) each; NaN where no peak stands out."""

    time_bins: Floats
    width_bins: Floats


def strongest_peaks(histograms: Array, first_bin: int = 0) -> Peaks:
    """The highest local maximum, from `first_bin` on, of each of (histograms, bins) counts."""
    found = np.full((2, len(histograms)), np.nan)
    for index, counts in enumerate(histograms.astype(float)):
        rising = np.diff(counts, prepend=0) > 0
        rising[:first_bin] = False
        if not rising.any():
            continue
        # The background sinks along a histogram, so it is taken near each bin, and from the side that has no tail.
        floor = np.median(np.lib.stride_tricks.sliding_window_view(np.pad(counts, 12, "reflect"), 25), -1)
        floor = floor if len(counts) > 48 else np.full_like(counts, np.quantile(counts, 0.25))
        light = counts - floor
        top = int(np.where(rising, light, -np.inf).argmax())
        if light[top] < _PEAK_SIGMA * np.sqrt(floor[top] + 1):
            continue
        low = np.flatnonzero(np.r_[True, light < _PEAK_FOOT * light[top], True]) - 1
        run = np.arange(low[low < top].max() + 1, low[low > top].min())
        found[:, index] = (
            np.average(run + 0.5, weights=light[run] - _PEAK_FOOT * light[top] * 0.999),
            light[run].sum() / light[top],
        )
    return Peaks(*found)


def metres_per_bin(delay_bins: Floats, range_m: Floats) -> float | None:
    """The scale on which most peaks meet one of their zone's firmware ranges; None if they do not agree on one.

    `delay_bins` is (peaks,), counted from range zero, and `range_m` is (peaks, targets) with NaN for none.
    """
    usable = (delay_bins > 0) & (range_m > 0).any(1)
    if not usable.any():
        return None
    # An error in time zero weighs least on the farthest peaks.
    usable &= delay_bins >= 0.7 * np.median(delay_bins[usable])
    scales = (range_m[usable] / delay_bins[usable, None])[:: usable.sum() // 500 + 1]
    candidates = scales[scales > 0]
    agree = abs(scales / candidates[:, None, None] - 1) < _SAME_SCALE
    best = agree[agree.any(2).sum(1).argmax()]
    return float(np.median(scales[best])) if best.any(1).mean() >= 0.5 else None


def pulse_like(pulse: Pulse, returns: Floats, bin_width_s: float) -> Pulse:
    """`pulse`, stretched in time to fit the narrower of these (returns, bins) peaks, which have no background."""
    stretched = [Pulse(pulse.samples, pulse.step_s * bin_width_s * width / pulse.width_s) for width in _WIDTHS_BINS]
    # The two bins before a peak and the one after it, for each width and each place of the pulse.
    shares = np.array([each.binned(np.linspace(1.5, 4.5, 61), 4, bin_width_s) for each in stretched])
    shares = np.where(shares.sum(-1, keepdims=True) > 0.3, shares / (shares.sum(-1, keepdims=True) + 1e-12), np.inf)
    best = []
    for light in np.pad(returns.clip(0), ((0, 0), (2, 1))):
        seen = light[light.argmax() - 2 : light.argmax() + 2]
        best.append(np.square(np.sqrt(shares) - np.sqrt(seen / seen.sum())).sum(-1).min(1).argmin())
    # A second surface widens a peak, and nothing narrows it.
    return stretched[int(np.quantile(best, 1 / 3))]


def same_mode(earlier: Sensor, later: Sensor) -> bool:
    """Whether `later` can be a better description of the frames that `earlier` described."""

    def agrees(name: str, factor: float) -> bool:
        before, after = getattr(earlier, name), getattr(later, name)
        guessed = earlier.provenance_of(name) in (Provenance.ASSUMED, Provenance.UNKNOWN)
        return guessed or (after is not None and 1 / factor < after / before < factor)

    return earlier.shape == later.shape and agrees("bin_width_s", _SAME_BINS) and agrees("trials", _SAME_TRIALS)


def lens_of(rows: int, cols: int, width_deg: float, height_deg: float) -> dict[str, float]:
    """The pinhole whose zones fill this field of view."""
    fx, fy = np.array([cols, rows]) / 2 / np.tan(np.radians([width_deg, height_deg]) / 2)
    return {"fx": float(fx), "fy": float(fy), "cx": (cols - 1) / 2, "cy": (rows - 1) / 2}
