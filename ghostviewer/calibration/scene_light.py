"""The light in ordinary captures around their brightest returns, with pile-up undone.

Glare is linear and arrives with its source, so within any window of time, light = direct + GSF * direct.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ghostviewer.calibration.bad_pixels import dead_pixels
from ghostviewer.calibration.piled_returns import fit_pileup
from ghostviewer.calibration.returns import background_of, spread_frames, strongest_returns
from ghostviewer.core.arrays import Array, Floats, Integers, Mask
from ghostviewer.core.capture import Capture
from ghostviewer.core.pileup import linear_rate
from ghostviewer.core.pulse import Pulse
from ghostviewer.core.sensor import Sensor

_BINS_AT_ONCE = 2_000_000
_MOST_WINDOWS = 4
_LEAST_WINDOW_SHARE = 0.03
_MOST_PROBES = 12_000
_MOST_PROBE_SHARE = 0.3
_THINNED_BELOW = 0.01
_SATURATED_SHARE = 0.85
_FITTED_FLUX_ERROR = 0.05


@dataclass(frozen=True, eq=False)
class Pixels:
    """Pixels of all windows, sorted by window and row. Light is in photons a trial."""

    window: Integers
    row: Integers
    col: Integers
    light: Floats
    """Within the window, less the background."""
    variance: Floats
    history: Floats
    """(pixels, bins) light in each bin from before the window to after it."""
    outshone: Mask
    """Whether the pixel has a stronger return at another time."""
    multiplicity: Floats
    """How many pixels like it each one stands for."""
    ceiling: Floats
    """The most light with which it would still have been chosen."""

    def __len__(self) -> int:
        return len(self.light)

    def take(self, index: Array | slice) -> "Pixels":
        return Pixels(*(values[index] for values in vars(self).values()))


@dataclass(frozen=True, eq=False)
class SceneLight:
    sensor: Sensor
    windows: int
    window_bins: slice
    """Where a window lies within each `history`."""
    sources: Pixels
    """Pixels that may cast glare; the dim ones are a random sample."""
    probes: Pixels
    """Pixels far dimmer than a source that reaches them, whose light may be glare alone."""


@dataclass(frozen=True, eq=False)
class _Frame:
    rate: Floats
    """(rows, cols, bins) above the background."""
    variance: Floats
    highest: Floats
    """(rows, cols) the highest rate."""
    good: Mask


def scene_light(captures: Sequence[Capture], reach: Mask) -> SceneLight | None:
    """`reach` says which rows may be lit while each is read. None if no return stands out."""
    sensor, timing = captures[0].sensor, captures[0].sensor.timing
    rise, peak, fall = np.interp([0.01, 0.4, 0.8], timing.pulse.cumulative, timing.pulse.edges_s) / timing.bin_width_s
    lead, length = max(round(peak - rise), 1), max(round(fall - rise), 2)
    margin = 2 * length
    random = np.random.default_rng(0)
    sources: list[Pixels] = []
    probes: list[Pixels] = []
    for capture in captures:
        for counts in spread_frames(capture, at_least=3):
            frame = _linear(counts, capture.sensor)
            for peak_bin in _brightest_bins(frame, length):
                bins = np.arange(-margin, length + margin) + peak_bin - lead
                everything = _pixels(frame, bins, slice(margin, -margin), len(sources))
                sources.append(_sources(everything, random))
                probes.append(_probes(everything, length, reach, random))
    if not sources:
        return None
    probed = _joined(probes)
    probed = probed.take(random.random(len(probed)) * len(probed) < _MOST_PROBES)
    return SceneLight(sensor, len(sources), slice(margin, margin + length), _joined(sources), probed)


def _linear(counts: Array, sensor: Sensor) -> _Frame:
    timing = sensor.timing
    rate, variance = np.empty((2, *counts.shape), np.float32)
    for rows in np.array_split(np.arange(sensor.rows), -(-counts.size // _BINS_AT_ONCE)):
        rate[rows], variance[rows] = linear_rate(counts[rows], timing)
    unknown = np.isinf(variance) | (counts >= (timing.count_limit or np.inf))
    variance[unknown] = 1e3
    rate -= background_of(rate)[..., None]
    total = counts.sum(-1, dtype=float)
    good = ~dead_pixels(total) & (total > 0) & (True if sensor.bad_pixels is None else ~sensor.bad_pixels)
    spent = np.flatnonzero(total.ravel() > _SATURATED_SHARE * timing.trials)
    if len(spent):
        _replace_saturated(counts.reshape(-1, timing.bins)[spent], spent, rate, variance, sensor)
    return _Frame(rate, variance, rate.max(-1), good)


def _replace_saturated(counts: Array, pixel: Integers, rate: Floats, variance: Floats, sensor: Sensor) -> None:
    """Where a return uses up the SPADs, put the pulse that its leading edge shows."""
    timing = sensor.timing
    returns = strongest_returns(counts[None, None], keep_all=True)
    pulse = Pulse(timing.pulse.samples, timing.pulse.step_s / timing.bin_width_s)
    for part in np.array_split(np.arange(len(pixel)), 1 + len(pixel) // 300):
        fit = fit_pileup(returns.take(part), pulse, trials=timing.trials, dead_bins=timing.dead_bins)
        fitted = fit.flux[:, None] * timing.pulse.binned(fit.time_bins, timing.bins, timing.bin_width_s)
        hidden = (np.arange(timing.bins) >= fit.first_bin[:, None]) & (fitted > 0) & (fit.flux > 2)[:, None]
        for cube, values in ((rate, fitted), (variance, _FITTED_FLUX_ERROR**2 * fitted * fit.flux[:, None])):
            flat = cube.reshape(-1, timing.bins)
            flat[pixel[part]] = np.where(hidden, values, flat[pixel[part]])


def _brightest_bins(frame: _Frame, length: int) -> Iterator[int]:
    strength = np.zeros(frame.rate.shape[-1])
    for rate, variance, good in zip(frame.rate, frame.variance, frame.good, strict=True):
        strength += np.square(np.where(rate > 5 * np.sqrt(variance), rate, 0)[good]).sum(0)
    least = _LEAST_WINDOW_SHARE**2 * strength.max()
    for _ in range(_MOST_WINDOWS):
        peak_bin = int(strength.argmax())
        if strength[peak_bin] <= least:
            return
        yield peak_bin
        strength[max(peak_bin - length, 0) : peak_bin + length + 1] = 0


def _pixels(frame: _Frame, bins: Integers, window: slice, index: int) -> Pixels:
    inside = (bins >= 0) & (bins < frame.rate.shape[-1])
    history, variance = (cube[..., bins * inside][frame.good] * inside for cube in (frame.rate, frame.variance))
    row, col = np.nonzero(frame.good)
    light, variance = history[:, window].sum(1), variance[:, window].sum(1)
    outshone = frame.highest[frame.good] > 1.2 * history[:, window].max(1)
    unsampled = np.ones(len(row)), np.full(len(row), np.inf)
    return Pixels(np.full(len(row), index), row, col, light, variance, history, outshone, *unsampled)


def _sources(pixels: Pixels, random: np.random.Generator) -> Pixels:
    clear = pixels.light > 4 * np.sqrt(pixels.variance)
    chance = np.minimum(clear * pixels.light / (_THINNED_BELOW * pixels.light[clear].max(initial=1e-30)), 1)
    return _sampled(pixels, chance, random)


def _probes(pixels: Pixels, length: int, reach: Mask, random: np.random.Generator) -> Pixels:
    """Bright probes are few and show the GSF's core, so they are all kept."""
    clear = pixels.light > 4 * np.sqrt(pixels.variance)
    brightest = np.zeros(len(reach))
    np.maximum.at(brightest, pixels.row[clear], pixels.light[clear])
    in_reach = (reach * brightest).max(1)[pixels.row]
    dim = (pixels.light < _MOST_PROBE_SHARE * in_reach) & (in_reach > _LEAST_WINDOW_SHARE * brightest.max())
    # Light that runs on before or after the window, more than the sources' does, is the flank of another return.
    for first in (length, 3 * length):
        flank = pixels.history[:, first : first + length].sum(1)
        usual = flank[clear] @ pixels.light[clear] / (pixels.light[clear] @ pixels.light[clear] + 1e-30)
        dim &= flank < (1.3 * usual + 0.25) * pixels.light + 4 * np.sqrt(pixels.variance)
    chance = dim * np.clip(pixels.light / (0.003 * in_reach + 1e-30), min(3000 / max(dim.sum(), 1), 1), 1)
    return _sampled(replace(pixels, ceiling=_MOST_PROBE_SHARE * in_reach), chance, random)


def _sampled(pixels: Pixels, chance: Floats, random: np.random.Generator) -> Pixels:
    kept = random.random(len(pixels)) < chance
    return replace(pixels.take(kept), multiplicity=1 / chance[kept])


def _joined(parts: Sequence[Pixels]) -> Pixels:
    return Pixels(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
