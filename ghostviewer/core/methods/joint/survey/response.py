"""How the detector answers a return, from a frame's own echoes: the pulse's width, a slow tail, and afterpulses."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ghostviewer.core.kernels.template import CORE_BINS
from ghostviewer.core.methods.joint.survey.detector import Trail
from ghostviewer.core.methods.joint.survey.saturated import LEAD_BINS, snippets
from ghostviewer.core.model.arrays import Array, Floats, Integers, Mask, median, percentile
from ghostviewer.core.model.pileup import armed_share
from ghostviewer.core.model.pulse import Pulse
from ghostviewer.core.model.sensor import Timing
from ghostviewer.core.pipeline.backdrop import Backdrop
from ghostviewer.core.pipeline.light_search import LightSearch

_PEAK_IN_CORE = 6
_CORE = slice(LEAD_BINS - _PEAK_IN_CORE, LEAD_BINS - _PEAK_IN_CORE + CORE_BINS)
_TRAIL_BINS = 56
"""How far past the revival a trail is followed."""
_STRETCHES = np.geomspace(2 / 3, 3 / 2, 41)
_PEAKS = _PEAK_IN_CORE + np.arange(-1.5, 2.5, 1 / 12)
_AFTERPULSE_DECAYS_BINS = np.array([0.7, 1.2, 2, 3.5, 6, 10, 16, 25, 40])
_TAIL_DECAYS_BINS = np.geomspace(8, 100, 13)
_CANDIDATES, _SAMPLES, _FEWEST_SAMPLES = 2048, 96, 16
_LEAST_PEAK_COUNTS, _LEAST_PEAK_SIGMA = 30, 8
_LINEAR_SHARE = 0.15
"""Of the trials in one bin: up to here Coates's inversion is sound even if the trials are somewhat wrong."""
_FACING_WIDTHS = 0.25
"""A surface faces the sensor if its time changes by less than this many pulse widths across a pixel."""
_EVEN_REACH_PX, _EVEN_FACTOR = (4, 12), 1.3
"""A surface is about as bright, to this factor, so far along its row. Glare falls off."""
_STRETCH_FLOOR, _LEAST_STRETCH = 0.008, 0.025
"""How well one echo can show the pulse's width, and the least change in it that is followed."""
_SLANT_WIDENING, _VEIL_WIDENING, _MOST_WIDENING = 0.045, 0.15, 0.09
"""By how much the narrowest echoes of a frame may be wider than the pulse: through slant, through the glare of their
own surface for each unit of veil, and at most.
"""
_TWO_SURFACES = 1.4
"""An echo that is this much wider than the described pulse is more likely two, such as a pane before a wall."""
_MOST_MISFIT = 0.012
"""So is one of whose energy no pulse of any width explains all but this share."""
_NARROW_PERCENTILE = 70
_TRAIL_FLOOR = 0.001
"""How well one echo can show the share of its light that trails it."""
_TRAIL_SHAPE = 0.15
"""How far a trail may differ from two exponentials, as a share of itself."""
_MOST_SHIFT_SHARE, _SHIFT_EVIDENCE = 0.2, 50.0
"""How far the dead time may be off, and the chi-square by which another one must fit the afterpulses better."""
_LEAST_TAIL, _MOST_TAIL, _MOST_AFTERPULSES = 0.006, 0.3, 0.08
"""Less of a tail is within the pulse's own doubt, and more of either is a second surface."""


@dataclass(frozen=True)
class Echoes:
    """Some pixels' brightest echoes. Histograms are (pixels, bins), less the backdrop, with the peak at LEAD_BINS."""

    pixels: Integers
    fullest: Integers
    counts: Floats
    light: Floats
    variance: Floats
    """Infinite outside the frame's bins, and where few SPADs are armed."""
    background_doubt: Floats


def unsaturated_pixels(found: LightSearch, timing: Timing) -> Integers:
    """A sample of those with a clear echo, denser towards the bright end, where shapes are sharpest; or none.

    Glare is left out where it can be, since the surface behind a ghost looks like its trail.
    """
    step = len(found.peak_counts) // _CANDIDATES | 1
    peaks, background = found.peak_counts[::step], found.background[::step]
    clear = peaks > _LEAST_PEAK_COUNTS + background + _LEAST_PEAK_SIGMA * np.sqrt(background)
    usable = np.flatnonzero(clear & (peaks < min(_LINEAR_SHARE * timing.trials, timing.count_limit or np.inf)))
    if len(usable) < _FEWEST_SAMPLES:
        return usable[:0]
    offsets = np.r_[_EVEN_REACH_PX, np.negative(_EVEN_REACH_PX)]
    beside = found.peak_counts.take(usable[:, None] * step + offsets, mode="clip").max(1)
    even = usable[beside < _EVEN_FACTOR * peaks[usable] + 4 * np.sqrt(peaks[usable])]
    usable = even if len(even) >= 2 * _FEWEST_SAMPLES else usable
    picks = np.unique((np.sqrt(np.linspace(0, 1, _SAMPLES)) * (len(usable) - 1)).astype(int))
    return np.asarray(usable[peaks[usable].argsort()[picks]] * step)


def echoes_in(histograms: Array, pixels: Integers, found: LightSearch, backdrop: Backdrop, timing: Timing) -> Echoes:
    """From the (pixels, bins) histograms of these pixels."""
    length = LEAD_BINS + timing.revival_bins + _TRAIL_BINS
    counts, fullest, earlier = snippets(histograms, length)
    bins = fullest[:, None] + np.arange(-LEAD_BINS, length - LEAD_BINS)
    inside, background = (bins >= 0) & (bins < backdrop.end_bin), found.background[pixels, None].astype(float)
    widths, haze = backdrop.widths[bins * inside], backdrop.haze[bins * inside] * (bins < fullest[:, None])
    counts = np.where(inside, counts, background)
    armed = armed_share(counts / timing.trials, timing, background=background[:, 0] / timing.trials)
    rested = 1.0 if timing.first_photon else np.maximum(1 - background * timing.dead_bins / timing.trials, 0.05)
    armed = armed - (timing.first_photon * earlier[:, None] + counts / 2 * (timing.dead_bins >= 0.5)) / timing.trials
    dimming = 1 / np.maximum(armed, 1e-3)
    light = (counts * dimming - haze) / widths - background / rested
    variance = np.where(inside & (armed > 0.5), (np.maximum(counts, background) + 1) * dimming**2, np.inf)
    return Echoes(
        pixels,
        fullest,
        counts - background,
        light * inside,
        variance,
        np.minimum(background[:, 0], np.sqrt(background[:, 0])) / 2,
    )


def fit_stretch(
    echoes: Echoes, cube: Array, found: LightSearch, timing: Timing, unevenness: float, veil: float
) -> float:
    """The pulse's width over the described one. Slant, glare and second surfaces only ever widen an echo."""
    facing = _slant_bins(cube, echoes) < _FACING_WIDTHS * timing.pulse.width_s / timing.bin_width_s
    glare = _maybe_glare(cube, found, echoes, timing)
    own, borrowed = (
        _narrowest(echoes.light[kind, _CORE], found.background[echoes.pixels[kind]], timing)
        for kind in (facing & ~glare, facing & glare)
    )
    # Glare cannot show that the pulse is wide, but it can show that it is narrow.
    stretch = min(own or 1.0, borrowed or np.inf)
    widened = 1 < stretch < 1 + min(_SLANT_WIDENING + _VEIL_WIDENING * veil, _MOST_WIDENING)
    return 1.0 if widened or stretch > _TWO_SURFACES or abs(stretch - 1) <= unevenness else stretch


def fit_trail(
    dim: Echoes, saturated: Echoes | None, saturated_light: Floats, timing: Timing, stretch: float
) -> tuple[Trail, int]:
    """Afterpulses follow an echo's detections, and a tail follows its light. Saturated echoes, whose fitted
    `saturated_light` is far more than their detections, tell the two apart.

    Also returns how many bins later than the dead time says the afterpulses begin; 0 unless that is clear.
    """
    pulse = _mean_pulse(timing.pulse, timing.bin_width_s / stretch, dim.light.shape[1])
    groups = [_pooled_trail(dim, dim.light[:, _CORE].sum(1) / pulse[_CORE].sum(), pulse, timing, 0)]
    if saturated is not None and not timing.first_photon:
        # Pile-up moves their fullest bin early, and the first bins after the revival depend on its exact time.
        settled = timing.revival_bins + LEAD_BINS + round(3 * timing.pulse.width_s / timing.bin_width_s)
        groups.append(_pooled_trail(saturated, saturated_light, pulse, timing, settled))
    trail, tails, afterpulses = (np.concatenate([group[part] for group in groups], -1) for part in range(3))

    # Least squares in the two shares, for every pair of decays.
    tt, aa, ta = (tails**2).sum(1)[:, None] + 1e-9, (afterpulses**2).sum(1) + 1e-9, tails @ afterpulses.T
    ty, ay = (tails @ trail)[:, None], afterpulses @ trail
    tail = np.clip((ty * aa - ay * ta) / np.maximum(tt * aa - ta**2, 1e-30), 0, np.maximum(ty / tt, 0))
    tail *= (tail > _LEAST_TAIL + 4 / np.sqrt(tt)) & (tail < _MOST_TAIL)
    share = np.clip((ay - tail * ta) / aa, 0, _MOST_AFTERPULSES)
    misfit = tail * (tail * tt + 2 * share * ta - 2 * ty) + share * (share * aa - 2 * ay)
    shifts = _revival_shifts(timing.revival_bins).repeat(len(_AFTERPULSE_DECAYS_BINS))
    slow, fast = np.unravel_index((misfit + _SHIFT_EVIDENCE * (shifts != 0)).argmin(), misfit.shape)
    doubt = min(_TRAIL_FLOOR + groups[0][3], Trail.afterpulse_doubt)
    return Trail(
        float(share[slow, fast]),
        float(_AFTERPULSE_DECAYS_BINS[fast % len(_AFTERPULSE_DECAYS_BINS)]),
        doubt,
        float(tail[slow, fast]),
        float(_TAIL_DECAYS_BINS[slow]),
    ), int(shifts[fast])


def _revival_shifts(revival: int) -> Integers:
    shifts = np.rint(np.linspace(-_MOST_SHIFT_SHARE, _MOST_SHIFT_SHARE, 9) * revival).astype(int)
    return np.unique(shifts * (abs(shifts) >= 2))


def _pooled_trail(
    echoes: Echoes, light: Floats, pulse: Floats, timing: Timing, first_bin: int
) -> tuple[Floats, Floats, Floats, float]:
    """In units of each bin's error: the mean light beyond the pulse, and what a share of 1 of each tail and of each
    kind of afterpulse would give. Last, the standard error of its sum.
    """
    first_bin = max(first_bin, int(np.searchsorted(pulse.cumsum(), 0.99 * pulse.sum())))
    usable, light = np.isfinite(echoes.variance), np.maximum(light, 1)[:, None]
    usable[:, :first_bin] = False
    trails = (echoes.light / light - pulse) * usable
    variances = np.where(usable, echoes.variance, 0) / light**2
    shares, noise = trails.sum(1), np.sqrt(variances.sum(1) + _TRAIL_FLOOR**2)
    # A second surface adds to some pixels' trails; none takes away from them.
    whole = usable.sum(1) >= 0.8 * percentile(usable.sum(1), 75)
    weights = (shares - 3 * noise <= np.sort((shares + noise)[whole])[whole.sum() // 5]) * whole / noise**2
    totals = weights @ usable + 1e-30
    trail = weights @ trails / totals
    error = np.sqrt(
        weights**2 @ variances / totals**2
        + (_TRAIL_SHAPE * np.convolve(trail, np.full(5, 0.2), "same")) ** 2
        + (0.3 * pulse) ** 2
        + 1e-14
    )
    scale = (totals > 1e-20) / error
    detections = weights @ (echoes.counts[:, _CORE] / light) / (weights.sum() + 1e-30)
    tails, afterpulses = _trail_shapes(len(pulse), timing.revival_bins)
    # Faint light that the search left out counts as background, so the trail's own level may be off.
    size, doubt = np.linalg.norm(scale) + 1e-30, weights @ (echoes.background_doubt / light[:, 0]) / weights.sum()
    level = scale / size * np.sqrt(1 - 1 / np.hypot(1, size * doubt))
    scaled = (part * scale for part in (trail, pulse[_CORE] @ tails, detections @ afterpulses))
    trail, tails, afterpulses = (part - (part @ level)[..., None] * level for part in scaled)
    return trail, tails, afterpulses, 2 / float(np.sqrt(weights.sum() + 1e-30))


@lru_cache(maxsize=8)
def _trail_shapes(bins: int, revival: int) -> tuple[Floats, Floats]:
    """(decays, CORE_BINS, bins) the tail and the afterpulses that follow 1 in each bin of an echo's core."""
    lags = np.arange(bins) - np.arange(_CORE.start, _CORE.stop)[:, None]

    def decays(decays_bins: Floats, lags: Integers) -> Floats:
        kept = np.exp(-1 / decays_bins)[:, None, None]
        return np.asarray((1 - kept) * kept ** np.maximum(lags, 0) * (lags >= 0))

    afterpulses = [decays(_AFTERPULSE_DECAYS_BINS, lags - revival - shift) for shift in _revival_shifts(revival)]
    # A dead time of a few bins leaves its afterpulses inside the pulse, where they cannot be measured.
    return decays(_TAIL_DECAYS_BINS, lags), np.vstack(afterpulses) * (revival >= 4)


@lru_cache(maxsize=8)
def _mean_pulse(pulse: Pulse, bin_width_s: float, bins: int) -> Floats:
    """The pulse in a snippet, averaged over where in the fullest bin its peak lies."""
    peak_bins = pulse.edges_s[pulse.samples.argmax()] / bin_width_s
    return np.asarray(pulse.binned(LEAD_BINS + np.linspace(0, 1, 8) - peak_bins, bins, bin_width_s).mean(0))


def _slant_bins(cube: Array, echoes: Echoes) -> Floats:
    """How much an echo's time changes across its pixel, from the mean times in the pixels around it."""
    rows, cols, bins = cube.shape
    around = np.clip(echoes.pixels + np.array([[0], [-cols], [cols], [-1], [1]]), 0, rows * cols - 1)
    offsets = np.arange(-4, 7)
    at = around[..., None] * bins + np.clip(echoes.fullest[:, None] + offsets, 0, bins - 1)
    counts = cube.reshape(-1)[at].astype(float)
    counts -= counts.min(-1, keepdims=True)
    sums = counts.sum(-1) + 1
    means = counts @ offsets / sums
    up, down, left, right = abs(means[1:] - means[0])
    # A neighbour whose echo lies outside these bins, or past the frame's edge, says nothing of the slant.
    whole = (sums.min(0) > 0.7 * sums.max(0)) & (echoes.pixels >= cols) & (echoes.pixels < (rows - 1) * cols)
    return np.asarray(np.where(whole, np.hypot(up + down, left + right) / 2, np.inf))


def _maybe_glare(cube: Array, found: LightSearch, echoes: Echoes, timing: Timing) -> Mask:
    """Whether a far brighter pixel peaks at about the same time. Its glare is as wide as the whole object is deep."""
    peaks = np.where(found.peak_counts >= (timing.count_limit or np.inf), timing.trials, found.peak_counts)
    bright = np.flatnonzero(peaks > 0.25 * peaks.max())
    bright = bright[:: len(bright) // 48 + 1]
    lag = echoes.fullest[:, None] - cube.reshape(-1, cube.shape[2])[bright].argmax(1)
    width = timing.pulse.width_s / timing.bin_width_s
    far_brighter = np.minimum(10 * found.peak_counts[echoes.pixels, None], _LINEAR_SHARE * timing.trials)
    return np.asarray(((lag > -width) & (lag < 3 * width) & (peaks[bright] > far_brighter)).any(1))


def _narrowest(cores: Floats, background: Floats, timing: Timing) -> float | None:
    """The stretch of the narrowest tenth of these echoes, and of those that noise cannot tell from them."""
    if len(cores) < _FEWEST_SAMPLES // 2:
        return None
    match = cores.astype(np.float32) @ _stretched_pulses(timing.pulse, timing.bin_width_s)
    logs, counts = np.log(_STRETCHES[match.argmax(1) // len(_PEAKS)]), np.maximum(cores.sum(1), 1)
    noise = np.hypot(np.sqrt(counts + 2 * CORE_BINS * background) / counts, _STRETCH_FLOOR)
    energy = (cores**2).sum(1)
    if median((energy - match.max(1) ** 2 - 2 * (counts + CORE_BINS * background)) / (energy + 1)) > _MOST_MISFIT:
        return 1.0
    weights = (logs - 2 * noise <= np.sort(logs + noise)[len(logs) // 10]) / noise**2
    log_stretch = float(weights @ logs / weights.sum())
    clear = abs(log_stretch) > _LEAST_STRETCH + 2 / np.sqrt(weights.sum())
    # Uneven bins that the background is too dark to show make some echoes narrow, and as many wide.
    clear &= log_stretch > 0 or percentile(logs - noise, _NARROW_PERCENTILE) < log_stretch / 2
    return float(np.exp(round(log_stretch, 2))) if clear else 1.0


@lru_cache(maxsize=8)
def _stretched_pulses(pulse: Pulse, bin_width_s: float) -> Floats:
    """(CORE_BINS, stretches * peaks) pulses of unit length."""
    peak_s = pulse.edges_s[pulse.samples.argmax()]
    pulses = np.vstack(
        [pulse.binned(_PEAKS - peak_s / width_s, CORE_BINS, width_s) for width_s in bin_width_s / _STRETCHES]
    )
    return np.ascontiguousarray(
        (pulses / np.maximum(np.linalg.norm(pulses, axis=1, keepdims=True), 1e-9)).T, np.float32
    )
