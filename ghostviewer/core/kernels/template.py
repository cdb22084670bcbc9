"""The pulse on the histogram's own bins, tabulated for kernels."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ghostviewer.core.kernels.jit import helper
from ghostviewer.core.kernels.lanes import LANES
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.pulse import Pulse
from ghostviewer.core.model.sensor import Timing

PHASES = 128
"""Sub-bin positions at which the pulse is tabulated."""
CORE_BINS = 2 * LANES
"""Bins over which a pulse is fitted."""
LONGEST_BINS = 8 * LANES
MARGIN_BINS = 2 * LONGEST_BINS
"""Room on each side of a kernel's scratch line, so that a pulse at either end of it needs no bounds check."""
ONSET_STEPS = 16
_ONSET_REACH = 14
"""The onset is tabulated down to exp(-14) of the pulse: a photon in a million."""
_WIDEST_PULSE_BINS = 6.5
_SIGMAS_WIDE, _BLUR_SIGMAS = 2.355, 1.3
"""A pulse is blurred by mixing in copies this far to either side, which widens it smoothly by up to a half."""
_CORE_DOUBT, _TAIL_DOUBT = 0.08, 0.3


class Template(NamedTuple):
    """Row p of `share` is the pulse with its centroid at `lead + p / PHASES` bins, between LANES zeros at each end."""

    share: Floats
    slope: Floats
    """Change of `share` as the pulse moves one bin later."""
    bend: Floats
    """Change of `share` as the pulse is blurred by its own variance."""
    doubt: Floats
    """How far a real return may differ from `share`, at any phase: surfaces slant, and tails are poorly known."""
    onset: Floats
    """Element k: how many bins before the centroid exp(-k / ONSET_STEPS) of the pulse has arrived."""
    taps: Floats
    """The LANES strongest bins of the pulse, averaged over phase: the matched filter."""
    square_taps: Floats
    taps_energy: float
    lead: int
    """Bins from a row's start to the bin of the centroid."""
    core_lead: int
    """The same from the start of the CORE_BINS strongest bins."""
    taps_lead: int
    """The same from the first tap."""
    peak: float
    """The share in the fullest bin."""
    peak_lead: float
    """Bins from the peak to the centroid."""
    width_bins: float


def strongest_start(profile: Floats, bins: int) -> int:
    """Where the `bins` bins that hold the most of a profile begin."""
    return int(np.convolve(profile, np.ones(bins), "valid").argmax())


@lru_cache(maxsize=64)
def pulse_template(pulse: Pulse, bin_width_s: float, stretch: float = 1.0) -> Template:
    """Tabulate the pulse, widened `stretch` times about its centroid."""
    bin_width_s /= stretch
    onset_s, end_s = np.interp([1e-6, 1 - 1e-5], pulse.cumulative, pulse.edges_s)
    lead = min(int(np.ceil(-onset_s / bin_width_s)) + 1, LONGEST_BINS // 2)
    bins = int(np.clip(-(-(lead + end_s / bin_width_s + 4) // LANES) * LANES, CORE_BINS, LONGEST_BINS))

    def table(later_bins: float) -> Floats:
        centroids = lead + np.arange(PHASES + 1) / PHASES + later_bins
        return np.pad(pulse.binned(centroids, bins, bin_width_s), ((0, 0), (LANES, LANES)))

    share, nudge = table(0), 0.02
    mean, blur_bins = share.mean(0), _BLUR_SIGMAS * pulse.width_s / bin_width_s / _SIGMAS_WIDE
    first_tap = strongest_start(mean, LANES)
    # The core takes in the foot of the rising edge, which is all that a saturated echo shows.
    core = int(np.clip(min(strongest_start(mean, CORE_BINS), first_tap - 3), 0, len(mean) - CORE_BINS))
    envelope = np.max([np.roll(share.max(0), shift) for shift in (-1, 0, 1, 2)], 0)
    doubt = envelope * np.interp(envelope / envelope.max(), (0.02, 0.3), (_TAIL_DOUBT, _CORE_DOUBT))
    taps = mean[first_tap : first_tap + LANES].astype(np.float32)
    arrived = np.exp(-(np.arange(_ONSET_REACH * ONSET_STEPS) + 0.5) / ONSET_STEPS)
    return Template(
        share.astype(np.float32),
        ((table(nudge) - table(-nudge)) / (2 * nudge)).astype(np.float32),
        ((table(blur_bins) + table(-blur_bins) - 2 * share) / (2 * _BLUR_SIGMAS**2)).astype(np.float32),
        doubt.astype(np.float32),
        (np.interp(arrived, pulse.cumulative, pulse.edges_s) / -bin_width_s).astype(np.float32),
        taps,
        taps**2,
        float(taps @ taps),
        lead + LANES,
        lead + LANES - core,
        lead + LANES - first_tap,
        float(mean.max()),
        lead + LANES + 0.5 - _peak_bins(share),
        max(pulse.width_s / bin_width_s, 1.0),
    )


def _peak_bins(share: Floats) -> float:
    """Where a parabola through a row's three fullest bins peaks, on average."""
    fullest = share.argmax(1)
    before, peak, after = (share[np.arange(len(share)), fullest + step] for step in (-1, 0, 1))
    return float(np.mean(fullest + 0.5 + 0.5 * (after - before) / np.maximum(2 * peak - before - after, 1e-9)))


def window_reach(timing: Timing, window_bins: int = 0) -> int:
    """Bins on each side of an echo's middle one over which it is measured; `window_bins` 0 follows the pulse."""
    return min(window_bins // 2 or round(1.35 * timing.pulse.width_s / timing.bin_width_s), LONGEST_BINS // 2) or 1


def merged_bins(timing: Timing) -> int:
    """How many bins to add together so that the pulse fits the tables. Finer bins tell little more about it."""
    return int(np.ceil(timing.pulse.width_s / timing.bin_width_s / _WIDEST_PULSE_BINS))


def coarsened(timing: Timing, factor: int) -> Timing:
    """The timing of histograms whose bins were added `factor` at a time."""
    limit = timing.count_limit and timing.count_limit * factor
    return replace(timing, bins=timing.bins // factor, bin_width_s=timing.bin_width_s * factor, count_limit=limit)


@helper
def locate(template: Template, time_bins: float) -> tuple[int, int]:
    """Where the bin of a centroid at this time lies in a scratch line, and where its row of the tables starts."""
    whole = int(time_bins + MARGIN_BINS)
    return whole, int((time_bins + MARGIN_BINS - whole) * PHASES + 0.5) * template.share.shape[1]


@helper
def pages_under(template: Template, whole: int, first: int, end: int) -> tuple[int, int]:
    """The part of a scratch line's pages from `first` to `end` that a located pulse touches."""
    origin = whole - template.lead
    return max(first, (origin + LANES) & -LANES), min(end, origin + template.share.shape[1] - LANES)
