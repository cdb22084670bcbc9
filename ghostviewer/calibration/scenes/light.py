"""The light in ordinary captures around their brightest returns, with pile-up undone.

Glare is linear and arrives with its source, so within any window of time, light = direct + GSF * direct.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ghostviewer.calibration.scenes.lens_ghost import TimeSlice, ghost_light, lens_ghost_in
from ghostviewer.calibration.sensor.bad_pixels import dead_pixels
from ghostviewer.calibration.sensor.returns import spread_frames
from ghostviewer.core.model.arrays import Array, Floats, Integers, Mask
from ghostviewer.core.model.beam import scan_weights
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.gsf import LensGhost
from ghostviewer.core.model.pileup import background_rate, linear_rate
from ghostviewer.core.model.progress import Progress
from ghostviewer.core.model.result import Status, take_echo
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.pipeline.corrector import Corrector

_BINS_AT_ONCE = 2_000_000
_MOST_WINDOWS = 4
_LEAST_WINDOW_SHARE = 0.03
_MOST_PROBES = 12_000
_MOST_PROBE_SHARE = 0.3
_THINNED_BELOW = 0.01
_SATURATED_FLUX = 2
_UNKNOWN_VARIANCE = 1e3
_FITTED_FLUX_ERROR = 0.05
_LENS_GHOST_ERROR = 0.2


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
    lens_ghost: LensGhost | None
    """It has been taken out of their light."""
    lens_ghost_views: int
    """In how many windows it was found; 0 if it was given."""


@dataclass(frozen=True, eq=False)
class _Frame:
    rate: Floats
    """(rows, cols, bins) above the background."""
    variance: Floats
    highest: Floats
    """(rows, cols) the highest rate."""
    good: Mask


def scene_light(
    captures: Sequence[Capture], reach: Mask, *, delayed: bool, lens_ghost: LensGhost | None, progress: Progress
) -> SceneLight | None:
    """`reach` says which rows may be lit while each is read. None if no return stands out.

    With `delayed`, glare may run on for longer than its source. With no `lens_ghost`, one is looked for.
    """
    sensor, timing = captures[0].sensor, captures[0].sensor.timing
    rise, peak, fall = np.interp([0.01, 0.4, 0.8], timing.pulse.cumulative, timing.pulse.edges_s) / timing.bin_width_s
    lead, length = max(round(peak - rise), 1), max(round(fall - rise), 2)
    margin = 2 * length
    flanks = [slice(margin - length, margin), slice(margin + length, margin + 2 * length)][: 1 if delayed else 2]
    random = np.random.default_rng(0)
    sources: list[Pixels] = []
    probes: list[Pixels] = []
    windows: list[Pixels] = []
    for capture in captures:
        corrector = Corrector(capture.sensor, method="joint")
        for counts in spread_frames(capture, at_least=3):
            progress("Undoing pile-up", 0.0)
            frame = _linear(counts, corrector)
            for peak_bin in _brightest_bins(frame, length):
                bins = np.arange(-margin, length + margin) + peak_bin - lead
                windows.append(_pixels(frame, bins, slice(margin, -margin), len(windows)))
    if not windows:
        return None
    slices, scan, views = [_time_slice(each, sensor) for each in windows], scan_weights(sensor), 0
    centre = [sensor.lens.cy, sensor.lens.cx] if sensor.lens else np.subtract(sensor.shape[:2], 1) / 2
    if lens_ghost is None and (found := lens_ghost_in(slices, np.array(centre), scan)):
        lens_ghost, views = found
    for pixels, view in zip(windows, slices, strict=True):
        if lens_ghost:
            ghost = ghost_light(lens_ghost, np.nan_to_num(view.light), scan)[pixels.row, pixels.col]
            pixels = replace(
                pixels, light=pixels.light - ghost, variance=pixels.variance + (_LENS_GHOST_ERROR * ghost) ** 2
            )
        sources.append(_sources(pixels, random))
        probes.append(_probes(pixels, flanks, reach, random))
    probed = _joined(probes)
    probed = probed.take(random.random(len(probed)) * len(probed) < _MOST_PROBES)
    return SceneLight(sensor, len(sources), slice(margin, margin + length), _joined(sources), probed, lens_ghost, views)


def _time_slice(pixels: Pixels, sensor: Sensor) -> TimeSlice:
    light = np.full(sensor.shape[:2], np.nan)
    light[pixels.row, pixels.col] = pixels.light
    return TimeSlice(light)


def _linear(counts: Array, corrector: Corrector) -> _Frame:
    """Coates's inversion, and where a return clips or uses up the SPADs, the pulse that the corrector fits to it."""
    sensor, result = corrector.sensor, corrector.correct(counts)
    timing, total = result.timing, counts.sum(-1, dtype=float)
    offset_m = 0 if sensor.range_offset_m is None else sensor.range_offset_m[..., None]
    echo_bins = timing.time_bins(result.echo_range_m + offset_m)
    # Most of a histogram lies beyond the last echo, and inverting it would take most of the time.
    last_bin = np.nan_to_num(echo_bins).max() + 8 * max(timing.pulse.width_s / timing.bin_width_s, 1)
    counts = counts[..., : int(last_bin)]
    rate, variance = np.empty((2, *counts.shape), np.float32)
    for rows in np.array_split(np.arange(sensor.rows), -(-counts.size // _BINS_AT_ONCE)):
        rate[rows], variance[rows] = linear_rate(counts[rows], timing)
    clipped = counts >= (timing.count_limit or np.inf)
    variance[np.isinf(variance) | clipped] = _UNKNOWN_VARIANCE
    rate -= background_rate(result.background, timing)[..., None]

    assert result.echo_flux is not None
    slot = result.echo_flux.argmax(-1)
    flux, time_bins = take_echo(result.echo_flux, slot), take_echo(echo_bins, slot)
    spent = ((flux > _SATURATED_FLUX) | clipped.any(-1)) & np.isfinite(time_bins)
    fitted = flux[spent, None] * timing.pulse.binned(time_bins[spent], counts.shape[-1], timing.bin_width_s)
    rate[spent] = np.where(fitted > 0, fitted, rate[spent])
    variance[spent] = np.where(fitted > 0, _FITTED_FLUX_ERROR**2 * fitted * flux[spent, None], variance[spent])
    return _Frame(rate, variance, rate.max(-1), ~dead_pixels(total) & (total > 0) & (result.status != Status.BAD_PIXEL))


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


def _probes(pixels: Pixels, flanks: Sequence[slice], reach: Mask, random: np.random.Generator) -> Pixels:
    """Bright probes are few and show the GSF's core, so they are all kept."""
    clear = pixels.light > 4 * np.sqrt(pixels.variance)
    brightest = np.zeros(len(reach))
    np.maximum.at(brightest, pixels.row[clear], pixels.light[clear])
    in_reach = (reach * brightest).max(1)[pixels.row]
    dim = (pixels.light < _MOST_PROBE_SHARE * in_reach) & (in_reach > _LEAST_WINDOW_SHARE * brightest.max())
    # Light that runs on before or after the window, more than the sources' does, is the flank of another return.
    for bins in flanks:
        flank = pixels.history[:, bins].sum(1)
        usual = flank[clear] @ pixels.light[clear] / (pixels.light[clear] @ pixels.light[clear] + 1e-30)
        dim &= flank < (1.3 * usual + 0.25) * pixels.light + 4 * np.sqrt(pixels.variance)
    chance = dim * np.clip(pixels.light / (0.003 * in_reach + 1e-30), min(3000 / max(dim.sum(), 1), 1), 1)
    return _sampled(replace(pixels, ceiling=_MOST_PROBE_SHARE * in_reach), chance, random)


def _sampled(pixels: Pixels, chance: Floats, random: np.random.Generator) -> Pixels:
    kept = random.random(len(pixels)) < chance
    return replace(pixels.take(kept), multiplicity=1 / chance[kept])


def _joined(parts: Sequence[Pixels]) -> Pixels:
    return Pixels(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
