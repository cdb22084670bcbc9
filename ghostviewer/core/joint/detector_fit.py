"""What a frame says about its own detector: pulse width, dead time, trials and afterpulses.

The sensor's description stands unless the frame contradicts it by more than these estimates can err.
"""

from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from ghostviewer.core.arrays import Floats, Integers
from ghostviewer.core.echoes import unpack_excess
from ghostviewer.core.jit import kernel
from ghostviewer.core.lanes import LANES, highest, larger, load, load_one, splat
from ghostviewer.core.light import Light
from ghostviewer.core.pages import line_length, line_start, wipe
from ghostviewer.core.pulse import Pulse
from ghostviewer.core.sensor import Timing
from ghostviewer.core.template import CORE_BINS, MARGIN_BINS

AFTERPULSE_BINS = 3 * LANES
_LEAD = 8
"""Bins of a snippet before its fullest."""
_STRETCHES = np.geomspace(2 / 3, 3 / 2, 41)
_CENTROIDS = _LEAD + np.arange(-2, 4, 1 / 12)
_AFTERPULSE_DECAY_BINS = np.array([0.7, 1.2, 2, 3.5, 6, 10, 20])
_SAMPLES = 96
_FEWEST_SAMPLES = 24


@dataclass(frozen=True, eq=False)
class DetectorFit:
    timing: Timing
    """With the dead time and trials that the frame shows. Its pulse is still to be widened by `stretch`."""
    stretch: float = 1.0
    afterpulse: Floats = field(default_factory=lambda: np.zeros(AFTERPULSE_BINS, np.float32))
    """Afterpulses for each detection, by bin after the dead time."""


def fit_detector(light: Light, timing: Timing, *, trust_description: bool = False) -> DetectorFit:
    """Afterpulses are always measured, since no description states them."""
    if not trust_description and not (timing.count_limit and light.peak_counts.max() >= timing.count_limit):
        timing = _fit_saturated(light, timing)
    step = len(light.peak_counts) // 4096 | 1
    peaks = light.peak_counts[::step]
    ceiling = min(0.15 * timing.trials, timing.count_limit or np.inf)
    usable = np.flatnonzero((peaks > 60 + 4 * light.background[::step]) & (peaks < ceiling))
    if len(usable) < _FEWEST_SAMPLES:
        return DetectorFit(timing)
    by_brightness = usable[peaks[usable].argsort()]
    # Denser towards the bright end, where shapes are sharpest.
    picks = np.unique((np.linspace(0, 1, _SAMPLES) ** 0.5 * (len(usable) - 1)).astype(int))
    revival = 0 if timing.first_photon else int(timing.dead_bins + 0.5)
    counts = _snippets(light, timing, by_brightness[picks] * step, _LEAD + revival + 2 * AFTERPULSE_BINS)
    core = counts[:, _LEAD - 5 :][:, :CORE_BINS]
    dead = counts.cumsum(1) - counts
    if not timing.first_photon:
        dead -= np.pad(dead, ((0, 0), (revival, 0)))[:, : counts.shape[1]]
    linear = counts / np.maximum(1 - (dead + counts / 2) / timing.trials, 0.05)

    atoms = _pulse_atoms(timing.pulse, timing.bin_width_s)
    match = np.empty((len(counts), len(_STRETCHES)), np.float32)
    _match(np.ascontiguousarray(linear[:, _LEAD - 5 :][:, :CORE_BINS], np.float32), atoms, match)
    stretch = 1.0 if trust_description else _agreed_stretch(match, core.sum(1))
    if timing.first_photon or revival < 4:
        return DetectorFit(timing, stretch)
    return DetectorFit(timing, stretch, _afterpulse(counts, linear, timing, stretch, revival))


def _agreed_stretch(match: Floats, counts: Floats) -> float:
    """Slant and glare only ever widen an echo, so the narrowest ones show the pulse."""
    widest_plausible = np.log(_STRETCHES[match.argmax(1)]) + 1.2 / np.sqrt(np.maximum(counts, 1))
    log_stretch = np.sort(widest_plausible)[len(counts) // 6]
    return float(np.exp(round(log_stretch, 2))) if abs(log_stretch) > 0.03 else 1.0


def _afterpulse(counts: Floats, linear: Floats, timing: Timing, stretch: float, revival: int) -> Floats:
    """What follows echoes a dead time later, beyond their tails, fitted as an exponential decay."""
    core = slice(_LEAD - 5, _LEAD + 11)
    detections, late = counts[:, core].sum(1), slice(_LEAD + revival - 2, _LEAD + revival + AFTERPULSE_BINS - 2)
    edges = np.arange(counts.shape[1] + 1)
    centroid = linear[:, core] @ (edges[core] + 0.5) / linear[:, core].sum(1)
    pulses = np.diff(timing.pulse.share_before((edges - centroid[:, None]) * timing.bin_width_s / stretch))
    pulses *= (linear[:, core].sum(1) / pulses[:, core].sum(1))[:, None]
    trail = (linear - pulses)[:, late] / detections[:, None]
    # A second surface adds to some pixels' trail; none takes away from it.
    share, noise = trail.sum(1), np.sqrt(abs(counts[:, late]).sum(1) + 1) / detections
    plain = share - 2 * noise <= np.sort(share + noise)[len(share) // 4]
    weights = plain * np.sqrt(abs(detections))
    trail, source = weights @ trail / weights.sum(), weights @ (counts[:, core] / detections[:, None]) / weights.sum()
    decays = np.exp(-np.arange(AFTERPULSE_BINS) / _AFTERPULSE_DECAY_BINS[:, None])
    shapes = np.array([np.convolve(source, decay)[3 : 3 + AFTERPULSE_BINS] for decay in decays])
    fits = shapes @ trail / np.linalg.norm(shapes, axis=1)
    best = fits.argmax()
    afterpulse = decays[best] * max(fits[best], 0) / np.linalg.norm(shapes[best])
    return np.asarray(afterpulse * (afterpulse.sum() < 0.1), np.float32)


def _fit_saturated(light: Light, timing: Timing) -> Timing:
    """An echo that fires every SPAD counts the trials, and the silence after it lasts one dead time."""
    width = int(np.ceil(timing.pulse.width_s / timing.bin_width_s))
    bright = np.flatnonzero(light.peak_counts > 0.25 * timing.trials)
    if len(bright) < 8 or 0.7 * timing.dead_bins < width + 3:
        return timing
    pixels = bright[light.peak_counts[bright].argsort()[len(bright) // 2 :: len(bright) // 64 + 1]]
    longest = 0 if timing.first_photon else int(1.3 * timing.dead_bins)
    counts = _snippets(light, timing, pixels, _LEAD + max(longest + 6, width + 2))
    if not timing.first_photon:
        counts += light.background[pixels, None]
    fired = counts[:, : _LEAD + width + 1]
    used_up = (
        abs(counts[:, _LEAD + width : _LEAD + width + 2]).sum(1)
        < 5e-4 * fired.sum(1) + 2 * timing.first_photon * light.background[pixels]
    )
    if used_up.sum() < 4:
        return timing
    counts, fired = counts[used_up], fired[used_up]
    asleep = light.background[pixels][used_up] * (0 if timing.first_photon else timing.dead_bins - _LEAD)
    trials = float(np.median(fired.sum(1) + asleep))
    if trials > 1.01 * timing.trials or (trials < 0.99 * timing.trials and not timing.first_photon):
        timing = replace(timing, trials=round(trials))
    if timing.first_photon or timing.paralysable:
        return timing
    after = counts[:, _LEAD + width :]
    ahead = np.lib.stride_tricks.sliding_window_view(after, 4, 1).max(-1)
    risen = (after[:, :-3] > 0.25 * ahead) & (ahead > 20 + 8 * np.pad(after, ((0, 0), (2, 0)), "edge")[:, :-5])
    rows, edge = np.flatnonzero(risen.any(1)), risen.argmax(1)[risen.any(1)]
    if len(rows) < 4:
        return timing
    rising = sum(after[rows, np.maximum(edge + step, 0)] for step in (-1, 0, 1))
    revived = _LEAD + width + edge + 2 - rising / ahead[rows, edge]
    # The light that shows the revival is fading, which makes it look a quarter of a bin early.
    dead_bins = revived + 0.25 - (fired @ (np.arange(fired.shape[1]) + 0.5) / fired.sum(1))[rows]
    low, middle, high = np.sort(dead_bins)[np.array([1, 2, 3]) * len(rows) // 4]
    if high - low < 1 and abs(middle - timing.dead_bins) > 0.5:
        return replace(timing, dead_time_s=float(middle) * timing.bin_width_s)
    return timing


def _snippets(light: Light, timing: Timing, pixels: Integers, length: int) -> Floats:
    """(pixels, length) counts less the background, with each pixel's fullest bin at _LEAD."""
    snippets = np.zeros((len(pixels), length), np.float32)
    _cut(light, float(timing.trials), pixels.astype(np.int64), snippets)
    return snippets.astype(float)


@kernel
def _cut(light: Light, trials: float, pixels: Integers, snippets: Floats) -> None:
    pages = light.pages
    line = np.zeros(line_length(pages) + snippets.shape[1], np.float32)
    for index in range(len(pixels)):
        pixel, fullest = pixels[index], MARGIN_BINS
        unpack_excess(light, pixel, trials, line)
        for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
            for at in range(line_start(pages, entry), line_start(pages, entry) + LANES):
                fullest = at if line[at] > line[fullest] else fullest
        for offset in range(snippets.shape[1]):
            snippets[index, offset] = line[fullest - _LEAD + offset]
        wipe(pages, pixel, line)


@lru_cache(maxsize=8)
def _pulse_atoms(pulse: Pulse, bin_width_s: float) -> Floats:
    """(stretches, CORE_BINS, centroids) pulses of unit length."""
    atoms = np.array([pulse.binned(_CENTROIDS - _LEAD + 5, CORE_BINS, bin_width_s / stretch) for stretch in _STRETCHES])
    atoms /= np.maximum(np.linalg.norm(atoms, axis=-1, keepdims=True), 1e-9)
    return np.ascontiguousarray(atoms.transpose(0, 2, 1), np.float32)


@kernel
def _match(echoes: Floats, atoms: Floats, match: Floats) -> None:
    """How well each echo matches the pulse at each stretch, wherever its centroid lies."""
    centroids = atoms.shape[2]
    for echo in range(len(echoes)):
        for stretch in range(len(atoms)):
            best = splat(0.0)
            for first in range(0, centroids, LANES):
                product = splat(0.0)
                for index in range(CORE_BINS):
                    atom = load(atoms, (stretch * CORE_BINS + index) * centroids + first)
                    product += atom * load_one(echoes, echo * CORE_BINS + index)
                best = larger(best, product)
            match[echo, stretch] = highest(best)
