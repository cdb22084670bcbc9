"""What a frame says about its own detector: pulse width, dead time, trials and afterpulses.

The sensor's description stands unless the frame contradicts it by more than these estimates can err.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ghostviewer.core.kernels.jit import kernel
from ghostviewer.core.kernels.lanes import LANES, highest, larger, load, load_one, splat
from ghostviewer.core.kernels.template import CORE_BINS
from ghostviewer.core.model.arrays import Array, Floats, Integers, Mask
from ghostviewer.core.model.pulse import Pulse
from ghostviewer.core.model.sensor import Timing
from ghostviewer.core.pipeline.light_search import LightSearch

_LEAD = 12
"""Bins of a snippet before its fullest."""
_CORE = slice(_LEAD - 6, _LEAD - 6 + CORE_BINS)
_TRAIL_BINS = 40
_STRETCHES = np.geomspace(2 / 3, 3 / 2, 41)
_CENTROIDS = 6 + np.arange(-1, 3, 1 / 12)
_DECAYS_BINS = np.array([0.7, 1.2, 2, 3.5, 6, 10, 16, 25, 40])
_SAMPLES = 128
_FEWEST_SAMPLES = 16


@dataclass(frozen=True)
class Afterpulses:
    """Spurious detections, which die away exponentially from the moment a SPAD wakes."""

    share: float = 0.0
    """For each detection."""
    decay_bins: float = 4.0
    share_doubt: float = 0.01


@dataclass(frozen=True)
class DetectorFit:
    timing: Timing
    """With the dead time and trials that the frame shows. Its pulse is still to be widened by `stretch`."""
    stretch: float = 1.0
    afterpulses: Afterpulses = Afterpulses()


def fit_detector(cube: Array, found: LightSearch, timing: Timing, *, trust_description: bool = False) -> DetectorFit:
    """Afterpulses are always measured, since no description states them."""
    if not trust_description and not (timing.count_limit and found.peak_counts.max() >= timing.count_limit):
        timing = _fit_saturated(cube, found, timing)
    step = len(found.peak_counts) // 2048 | 1
    peaks, background = found.peak_counts[::step], found.background[::step]
    ceiling = min(0.15 * timing.trials, timing.count_limit or np.inf)
    usable = np.flatnonzero((peaks > 30 + background + 8 * np.sqrt(background)) & (peaks < ceiling))
    if len(usable) < _FEWEST_SAMPLES:
        return DetectorFit(timing)
    # Denser towards the bright end, where shapes are sharpest.
    picks = np.unique((np.linspace(0, 1, _SAMPLES) ** 0.7 * (len(usable) - 1)).astype(int))
    pixels = usable[peaks[usable].argsort()[picks]] * step
    revival = 0 if timing.first_photon else int(timing.dead_bins + 0.5)
    length = _LEAD + max(revival + _TRAIL_BINS, CORE_BINS)
    counts, fullest, earlier = _snippets(cube, pixels, length, timing)
    background = found.background[pixels, None].astype(float)
    if timing.first_photon:
        armed = 1 - (earlier[:, None] + counts.cumsum(1) - counts / 2) / timing.trials
        linear = np.where(counts > 0, counts / np.maximum(armed, 0.01) - background, 0)
    else:
        counts = np.where(fullest[:, None] + np.arange(length) - _LEAD < timing.bins, counts - background, 0)
        dead = counts.cumsum(1) - counts
        dead[:, max(revival, 1) :] -= dead[:, : -max(revival, 1)].copy()
        linear = counts / np.maximum(1 - (dead + counts / 2) / timing.trials, 0.05)
    stretch = 1.0
    if not trust_description:
        facing = _slant_bins(cube, pixels, fullest) < 0.25 * timing.pulse.width_s / timing.bin_width_s
        glare = _maybe_glare(cube, found, pixels, fullest, timing)
        own, borrowed = (
            _stretch(linear[kind, _CORE], background[kind, 0], timing) for kind in (facing & ~glare, facing & glare)
        )
        # Glare cannot show that the pulse is wide, but it can show that it is narrow.
        stretch = min(own or 1.0, borrowed or np.inf)
    if revival < 4:
        return DetectorFit(timing, stretch)
    inside = fullest + revival + LANES < timing.bins
    afterpulses = _afterpulses(counts[inside], linear[inside], background[inside, 0], timing, stretch)
    return DetectorFit(timing, stretch, afterpulses)


def _snippets(cube: Array, pixels: Integers, length: int, timing: Timing) -> tuple[Floats, Integers, Floats]:
    """(pixels, length) counts with each pixel's fullest bin at _LEAD, that bin, and the counts before the snippet.

    Only a first-photon detector remembers those, so for others they are left at 0.
    """
    histograms = cube.reshape(-1, cube.shape[2])[pixels]
    fullest = histograms.argmax(1)
    bins = fullest[:, None] + np.arange(-_LEAD, length - _LEAD)
    counts = np.take_along_axis(histograms, bins % cube.shape[2], 1) * ((bins >= 0) & (bins < cube.shape[2]))
    reach = max(int(bins[:, 0].max()), 0) * timing.first_photon
    earlier = histograms[:, :reach].sum(1, float, where=np.arange(reach) < bins[:, :1])
    return counts.astype(float), fullest, earlier


def _slant_bins(cube: Array, pixels: Integers, fullest: Integers) -> Floats:
    """How much an echo's time changes across its pixel, from the mean times in the pixels around it."""
    rows, cols, bins = cube.shape
    around = np.clip(pixels + np.array([[0], [-cols], [cols], [-1], [1]]), 0, rows * cols - 1)
    offsets = np.arange(-4, 7)
    counts = cube.reshape(-1)[around[..., None] * bins + np.clip(fullest[:, None] + offsets, 0, bins - 1)].astype(float)
    counts -= counts.min(-1, keepdims=True)
    sums = counts.sum(-1) + 1
    means = (counts * offsets).sum(-1) / sums
    up, down, left, right = abs(means[1:] - means[0])
    # A neighbour whose echo lies outside these bins, or past the frame's edge, says nothing of the slant.
    whole = (sums.min(0) > 0.7 * sums.max(0)) & (pixels >= cols) & (pixels < (rows - 1) * cols)
    return np.asarray(np.where(whole, np.hypot(up + down, left + right) / 2, np.inf))


def _maybe_glare(cube: Array, found: LightSearch, pixels: Integers, fullest: Integers, timing: Timing) -> Mask:
    """Whether a far brighter pixel peaks at about the same time. Its glare is as wide as the whole object is deep."""
    bright = np.flatnonzero(found.peak_counts > 0.25 * found.peak_counts.max())
    bright = bright[:: len(bright) // 48 + 1]
    lag = fullest[:, None] - cube.reshape(-1, cube.shape[2])[bright].argmax(1)
    width = timing.pulse.width_s / timing.bin_width_s
    outshone = found.peak_counts[bright] > np.minimum(10 * found.peak_counts[pixels, None], 0.15 * timing.trials)
    return np.asarray(((lag > -width) & (lag < 3 * width) & outshone).any(1))


def _stretch(echoes: Floats, background: Floats, timing: Timing) -> float | None:
    """Glare and second surfaces only ever widen an echo, so the narrowest ones show the pulse."""
    if len(echoes) < _FEWEST_SAMPLES // 2:
        return None
    match = np.empty((len(echoes), len(_STRETCHES)), np.float32)
    _match(np.ascontiguousarray(echoes, np.float32), _pulse_atoms(timing.pulse, timing.bin_width_s), match)
    logs, counts = np.log(_STRETCHES[match.argmax(1)]), np.maximum(echoes.sum(1), 1)
    noise = np.hypot(np.sqrt(counts + 2 * CORE_BINS * background) / counts, 0.008)
    narrow = logs - 2 * noise <= np.sort(logs + noise)[len(logs) // 10]
    weights = narrow / noise**2
    log_stretch = float(weights @ logs / weights.sum())
    return float(np.exp(round(log_stretch, 2))) if abs(log_stretch) > 0.025 + 2 / np.sqrt(weights.sum()) else 1.0


def _afterpulses(counts: Floats, linear: Floats, background: Floats, timing: Timing, stretch: float) -> Afterpulses:
    """What follows echoes a dead time later, beyond their tails."""
    if len(counts) < _FEWEST_SAMPLES:
        return Afterpulses()
    first = _LEAD + int(timing.dead_bins + 0.5) - 2
    late, detections = slice(first, first + _TRAIL_BINS), np.maximum(counts[:, _CORE].sum(1), 1)
    light = np.maximum(linear[:, _CORE].sum(1), 1)
    centroid = linear[:, _CORE] @ (np.arange(_CORE.start, _CORE.stop) + 0.5) / light
    edges = np.r_[_CORE.start, _CORE.stop, first : first + _TRAIL_BINS + 1]
    arrived = timing.pulse.share_before((edges - centroid[:, None]) * timing.bin_width_s / stretch)
    tails = np.diff(arrived[:, 2:]) * (light / np.maximum(arrived[:, 1] - arrived[:, 0], 0.1))[:, None]
    trail = (linear[:, late] - tails) / detections[:, None]
    share = trail.sum(1)
    noise = np.sqrt(_TRAIL_BINS * background + tails.sum(1) + 0.005 * detections + 1) / detections
    noise = np.hypot(noise, 0.001)
    # A second surface adds to some pixels' trail; none takes away from it.
    weights = (share - 3 * noise <= np.sort(share + noise)[len(share) // 5]) / noise**2
    mean_trail = weights @ trail / weights.sum()
    source = weights @ (counts[:, _CORE] / detections[:, None]) / weights.sum()
    lags = np.arange(_TRAIL_BINS) + (_LEAD - 2 - _CORE.start) - np.arange(CORE_BINS)[:, None]
    kept = np.exp(-1 / _DECAYS_BINS)[:, None, None]
    shapes = np.einsum("c,dcl->dl", source, (1 - kept) * kept ** np.maximum(lags, 0) * (lags >= 0))
    lengths = np.linalg.norm(shapes, axis=1)
    best = int((shapes @ mean_trail / lengths).argmax())
    found = float(shapes[best] @ mean_trail / lengths[best] ** 2)
    doubt = float(0.001 + 2 / np.sqrt(weights.sum()))
    return Afterpulses(max(found, 0), float(_DECAYS_BINS[best]), min(doubt, 0.01)) if found < 0.08 else Afterpulses()


def _fit_saturated(cube: Array, found: LightSearch, timing: Timing) -> Timing:
    """An echo that fires every SPAD counts the trials, and the silence after it lasts one dead time."""
    width = int(np.ceil(timing.pulse.width_s / timing.bin_width_s))
    bright = np.flatnonzero(found.peak_counts > 0.25 * timing.trials)
    if len(bright) < 8 or 0.7 * timing.dead_bins < width + 3:
        return timing
    pixels = bright[found.peak_counts[bright].argsort()[len(bright) // 2 :: len(bright) // 64 + 1]]
    longest = 0 if timing.first_photon else int(1.3 * timing.dead_bins)
    counts, _, earlier = _snippets(cube, pixels, _LEAD + max(longest + 6, width + 2), timing)
    fired = counts[:, : _LEAD + width + 1]
    used_up = counts[:, _LEAD + width : _LEAD + width + 2].sum(1) < 5e-4 * fired.sum(1) + 0.5 * found.background[pixels]
    if used_up.sum() < 4:
        return timing
    counts, fired = counts[used_up], fired[used_up]
    asleep = earlier if timing.first_photon else found.background[pixels] * (timing.dead_bins - _LEAD)
    trials = float(np.median(fired.sum(1) + asleep[used_up]))
    if abs(trials / timing.trials - 1) > 0.01:
        timing = replace(timing, trials=round(trials))
    if timing.first_photon or timing.paralysable:
        return timing
    after = counts[:, _LEAD + width :]
    ahead = np.lib.stride_tricks.sliding_window_view(after, 4, 1).max(-1)
    behind = after[:, np.maximum(np.arange(ahead.shape[1]) - 2, 0)]
    risen = (after[:, :-3] > 0.25 * ahead) & (ahead > 20 + 8 * behind)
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


@lru_cache(maxsize=8)
def _pulse_atoms(pulse: Pulse, bin_width_s: float) -> Floats:
    """(stretches, CORE_BINS, centroids) pulses of unit length, with their peaks about the snippets' fullest bin."""
    peak_s = pulse.edges_s[pulse.samples.argmax()]
    widths_s = bin_width_s / _STRETCHES
    atoms = np.array([pulse.binned(_CENTROIDS - 0.5 - peak_s / width_s, CORE_BINS, width_s) for width_s in widths_s])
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
