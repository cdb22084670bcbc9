"""What a frame's brightest echoes say of the detector: where counts clip, the trials, and the dead time."""

from dataclasses import replace

import numpy as np

from ghostviewer.core.kernels.template import pulse_template
from ghostviewer.core.model.arrays import Array, Floats, Integers, median, percentile
from ghostviewer.core.model.sensor import Timing
from ghostviewer.core.pipeline.light_search import LightSearch

LEAD_BINS = 12
"""Bins of a snippet before its fullest."""
_LEAST_LIMIT = 255
_BRIGHT_SHARE = 0.05
"""Of the trials in one bin: such an echo may have fired every SPAD, if the trials are overstated."""
_SQUEEZED = 1.35
"""Pile-up then makes it at least this many times narrower than the pulse."""
_MOST_ECHOES, _FEWEST_ECHOES = 64, 4
_SILENT_SHARE = 1.5e-3
"""An echo has fired every SPAD if the bins behind it hold less than this share of its counts."""
_EARLIEST_REVIVAL, _DEAD_TIME_REACH = 0.7, 2.0
"""The revival is sought between this many described dead times after the echo."""
_REVIVAL_COUNTS = 20
_REVIVAL_SHARE = 0.25
"""The revival is where the counts first reach this share of the hump that follows."""
_SHARP_BINS = 2
"""SPADs that ignore light while dead all wake together, so their hump is half up within this many bins."""
_LASTING_BINS, _LASTING_SHARE = 3, 0.08
_RESTART_WIDTHS = 1.5
"""The last photon of an echo that fires every SPAD comes at least this many pulse widths after the first."""
_SAME_BINS = 0.9
"""How far the shape of the light that shows the revival can move it."""
_EARLY_BINS = 0.25
"""The light that shows the revival is fading, which makes it look this much early."""


def unstated_limit(histograms: Array, peak_counts: Floats) -> int | None:
    """The count at which (pixels, bins) histograms clip, if they show one. Noise never gives a flat top."""
    top = float(peak_counts.max())
    fullest = histograms[np.flatnonzero(peak_counts == top)[:_MOST_ECHOES]]
    limit = int(fullest.max())
    at_limit = fullest == limit
    flat_tops = int((at_limit[:, 1:] & at_limit[:, :-1]).any(1).sum())
    all_bits_set = limit & (limit + 1) == 0
    return limit if limit >= _LEAST_LIMIT and (flat_tops >= 2 or (all_bits_set and at_limit.sum() >= 2)) else None


def snippets(histograms: Array, length: int) -> tuple[Floats, Integers, Floats]:
    """(pixels, length) counts with each histogram's fullest bin at LEAD_BINS, that bin, and the counts before them."""
    fullest = histograms.argmax(1)
    bins = fullest[:, None] + np.arange(-LEAD_BINS, length - LEAD_BINS)
    inside = (bins >= 0) & (bins < histograms.shape[1])
    counts = np.take_along_axis(histograms, bins * inside, 1) * inside
    reach = max(int(bins[:, 0].max()), 0)
    earlier = histograms[:, :reach].sum(1, float, where=np.arange(reach) < bins[:, :1])
    return counts.astype(float), fullest, earlier


def fit_saturated(histograms: Array, found: LightSearch, timing: Timing, least_change: float) -> Timing | None:
    """An echo that fires every SPAD counts the trials, and the silence after it lasts one dead time.

    None without such echoes. The trials change only by more than the share `least_change`.
    """
    width = int(np.ceil(timing.pulse.width_s / timing.bin_width_s))
    peaks = found.peak_counts
    bright = np.flatnonzero(
        (peaks > max(_BRIGHT_SHARE * timing.trials, 0.4 * min(peaks.max(), timing.trials)))
        & (peaks < (timing.count_limit or np.inf))
    )
    if len(bright) < 2 * _FEWEST_ECHOES or timing.dead_bins < 1.5 * (width + 3):
        return None
    pixels = bright[peaks[bright].argsort()[len(bright) // 2 :: len(bright) // (2 * _MOST_ECHOES) + 1]]
    # The silence is sought behind the pulse's tail, as far as that is safely before the revival.
    gap = int(np.clip(_EARLIEST_REVIVAL * timing.dead_bins - width - 2, width, 2 * width))
    longest = 0 if timing.first_photon else int(_DEAD_TIME_REACH * timing.dead_bins)
    counts, _, earlier = snippets(histograms[pixels], LEAD_BINS + max(longest, gap) + 6)
    background = found.background[pixels] * (not timing.first_photon)
    counts -= background[:, None]
    fired, behind = counts[:, : LEAD_BINS + gap + 1], counts[:, LEAD_BINS + gap :]
    used_up = behind[:, :2].sum(1) < _SILENT_SHARE * fired.sum(1) + 3 * np.sqrt(2 * background)
    shares = pulse_template(timing.pulse, timing.bin_width_s).share
    used_up &= (fired**2).sum(1) > _SQUEEZED * (shares**2).sum(1).mean() * fired.sum(1) ** 2
    if used_up.sum() < _FEWEST_ECHOES:
        return None
    if not timing.first_photon:
        fired_at = fired[used_up] @ (np.arange(fired.shape[1]) + 0.5) / fired[used_up].sum(1)
        timing = _with_revival(timing, behind[used_up], LEAD_BINS + gap - fired_at, background[used_up])
    asleep = earlier if timing.first_photon else background * timing.dead_bins
    low, trials, high = percentile((fired.sum(1) + asleep)[used_up], [25, 50, 75])
    clear = abs(trials - timing.trials) > max(least_change * timing.trials, 2 * (high - low))
    return replace(timing, trials=round(trials)) if clear else timing


def _with_revival(timing: Timing, behind: Floats, lag_bins: Floats, background: Floats) -> Timing:
    """`behind` holds the counts that follow each echo, from `lag_bins` after its SPADs fired.

    Light that restarts the dead time makes the SPADs wake late and one by one.
    """
    hump = behind.max(1)
    shown = hump > _REVIVAL_COUNTS + 6 * np.sqrt(background)
    # Behind the echo's own last counts, the silence is deepest.
    shown &= behind[:, :2].max(1) < _REVIVAL_SHARE / 2 * hump
    # Light that fades as fast as the SPADs wake shows only the first of them.
    later = np.minimum(behind.argmax(1) + _LASTING_BINS, behind.shape[1] - 1)
    shown &= behind[np.arange(len(behind)), later] > _LASTING_SHARE * hump
    if shown.sum() < _FEWEST_ECHOES:
        return timing
    shares = behind[shown] / hump[shown, None]
    onset, edge, half = ((shares > share).argmax(1) for share in (_REVIVAL_SHARE / 4, _REVIVAL_SHARE, 0.75))
    rows = np.arange(len(shares))
    rising = sum(shares[rows, np.clip(edge + step, 0, shares.shape[1] - 1)] for step in (-1, 0, 1))
    low, dead_bins, high = percentile(lag_bins[shown] + edge + 2 - rising + _EARLY_BINS, [25, 50, 75])
    late_widths = (low - timing.dead_bins) * timing.bin_width_s / timing.pulse.width_s
    if median(half - onset) >= _SHARP_BINS and late_widths > _RESTART_WIDTHS:
        return replace(timing, paralysable=True)
    if high - low < 1 and median(half - onset) <= _SHARP_BINS:
        if abs(dead_bins - timing.dead_bins) <= _SAME_BINS:
            return replace(timing, paralysable=False)
        if not timing.paralysable:
            return replace(timing, dead_time_s=float(dead_bins) * timing.bin_width_s)
    return timing
