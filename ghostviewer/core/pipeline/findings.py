"""What a method found, in its own bins, and how that becomes a Result."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ghostviewer.core.glare.model import GlareModel
from ghostviewer.core.glare.operator import GlareOperator
from ghostviewer.core.glare.outside import OutsideSource
from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.kernels.lanes import get, put
from ghostviewer.core.kernels.memory import recycled
from ghostviewer.core.kernels.template import pulse_template
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.model.arrays import Floats, Integers, Mask
from ghostviewer.core.model.result import TARGET_REFLECTIVITY, ModelFit, Result, Status, Verdict
from ghostviewer.core.model.sensor import Sensor, Timing
from ghostviewer.core.model.settings import Settings
from ghostviewer.core.pipeline.backdrop import Backdrop
from ghostviewer.core.pipeline.clearance import Reference, hidden_from, reference_of, sinking_bins, target_counts

_DEAD_PIXEL_COUNTS = 30
"""A pixel without a count is dead where its neighbours' background alone gives this many."""


class Gate(NamedTuple):
    """(pixels,) times between which an echo may be kept."""

    first_bin: Floats
    last_bin: Floats


@dataclass(frozen=True, eq=False)
class Findings:
    """Echo arrays are (pixels, echoes), nearest first. Flux and glare are in photons a trial."""

    timing: Timing
    background: Floats
    reach: int
    verdict: Integers
    counts: Floats
    middle_bin: Floats
    """A time within the middle bin of the echo's window."""
    measured_time_bins: Floats
    time_bins: Floats
    confidence: Floats
    rank: Floats
    """The kept echo of highest rank gives the pixel's range."""
    flux: Floats | None = None
    glare: Floats | None = None
    source_flux: Floats | None = None
    time_sigma_bins: Floats | None = None
    blinded: Integers | None = None
    """(pixels,)"""
    hides: Floats | None = None
    """At a ghost, the least flux that would have been kept."""
    doubt_bins: Floats | None = None
    """(pixels,) the time from which echoes, listed or not, could hide the reference target."""
    reference: Reference | None = None
    backdrop: Backdrop | None = None
    least_variance: float | None = None
    """The floor of the background's variance in a bin, if it is not the setting's."""
    operator: GlareOperator | None = None
    outside: tuple[OutsideSource, ...] = ()
    fit: ModelFit | None = None
    learnt: object = None


class _Evidence(NamedTuple):
    verdict: Integers
    time_bins: Floats
    measured_bins: Floats
    middle_bin: Floats
    sigma_bins: Floats
    rank: Floats
    blinded: Integers
    bad: Mask
    zero_m: Floats
    hides: Floats
    doubt_bins: Floats
    weighs_ghosts: bool
    """Whether `doubt_bins` has yet to take in the ghosts."""
    faintest_counts: Floats
    """(pixels,) the dimmest echo that would have been kept where there is no glare."""
    reference: Reference
    trials: float
    nearest_m: float
    """A gated echo from here on is something in the way; nearer ones are the sensor's own."""
    end_bins: Floats
    """(pixels,) the latest time at which an echo could be kept."""


class _Conclusions(NamedTuple):
    verdict: Integers
    range_m: Floats
    measured_range_m: Floats
    sigma_m: Floats
    time_bins: Floats
    window_start: Integers
    best_echo: Integers
    status: Integers
    clear_m: Floats
    dimmest_seen: Floats


def range_gate(sensor: Sensor, settings: Settings, timing: Timing) -> Gate:
    near_m, far_m = sensor.range_gate_m or (-np.inf, np.inf)
    offset_m = _offsets_m(sensor)
    limits_m = max(near_m, settings.min_range_m), min(far_m, settings.max_range_m)
    return Gate(*(timing.time_bins(offset_m + np.float32(limit_m)).astype(np.float32) for limit_m in limits_m))


@helper
def in_gate(gate: Gate, pixel: int, time_bins: float) -> bool:
    return bool(gate.first_bin[pixel] <= time_bins <= gate.last_bin[pixel])


@helper
def is_kept(verdict: int) -> bool:
    return Verdict.REAL <= verdict <= Verdict.INFERRED


def result_of(
    found: Findings, sensor: Sensor, settings: Settings, merged_bins: int, noise_scale: Floats | None
) -> Result:
    """Choose each pixel's echo and status, and turn times into ranges."""
    image, cube, timing = (sensor.rows, sensor.cols), (sensor.rows, sensor.cols, -1), found.timing
    pixels, slots = found.verdict.shape
    sigma = found.time_sigma_bins
    blinded = np.zeros(pixels, np.uint8) if found.blinded is None else found.blinded
    zero_m = _offsets_m(sensor) - np.float32(timing.range_m(np.zeros(())))
    evidence = _Evidence(
        found.verdict,
        found.time_bins,
        found.measured_time_bins,
        found.middle_bin,
        found.time_bins if sigma is None else sigma,
        found.rank,
        blinded,
        _bad_pixels(sensor, found),
        zero_m,
        _hides(found, settings),
        np.full(pixels, np.inf, np.float32) if found.doubt_bins is None else found.doubt_bins,
        found.doubt_bins is None,
        _faintest_counts(found, settings, noise_scale),
        found.reference or _reference(found, sensor),
        float(timing.trials),
        float(max((sensor.range_gate_m or (0.0,))[0], 0.0)),
        np.minimum(
            range_gate(sensor, settings, timing).last_bin,
            np.float32(found.backdrop.end_bin if found.backdrop else timing.bins),
        ),
    )
    range_m, measured_range_m, sigma_m, time_bins, start, dimmest_seen = recycled(6, pixels, slots)
    per_pixel = np.empty(pixels, np.int8), np.empty(pixels, np.uint8), np.empty(pixels, np.float32), dimmest_seen
    out = _Conclusions(
        np.empty_like(found.verdict), range_m, measured_range_m, sigma_m, time_bins, start.view(np.int32), *per_pixel
    )
    in_parallel(_conclude, pixels, evidence, timing.metres_per_bin, found.reach, merged_bins, out, even=True)

    own, counts, background = sensor.timing, found.counts, found.background / np.float32(merged_bins)
    if noise_scale is not None:
        counts, background = counts / noise_scale[:, None], background / noise_scale
    limit = timing.count_limit and timing.count_limit // merged_bins
    full = replace(timing, bins=own.bins, bin_width_s=own.bin_width_s, count_limit=limit)
    model = None
    if found.operator and found.source_flux is not None and found.glare is not None:
        if sensor.bad_pixels is not None:
            # A masked pixel has no range, but its light still casts glare.
            time_bins = np.where(found.source_flux > 0, found.time_bins * np.float32(merged_bins), time_bins)
        sources, times, glare = (values.reshape(cube) for values in (found.source_flux, time_bins, found.glare))
        model = GlareModel(found.operator, full, merged_bins, found.reach, sources, times, glare, found.outside)
    result = Result(
        sensor,
        settings,
        full,
        status=out.status.reshape(image),
        best_echo=out.best_echo.reshape(image),
        background=background.reshape(image),
        echo_verdict=out.verdict.reshape(cube),
        echo_counts=counts.reshape(cube),
        echo_window_start=out.window_start.reshape(cube),
        window_bins=(2 * found.reach + 1) * merged_bins,
        echo_measured_range_m=measured_range_m.reshape(cube),
        echo_range_m=range_m.reshape(cube),
        echo_confidence=found.confidence.reshape(cube),
        clear_m=out.clear_m.reshape(image),
        echo_flux=None if found.flux is None else found.flux.reshape(cube),
        echo_glare=None if found.glare is None else found.glare.reshape(cube),
        echo_range_sigma_m=None if sigma is None else sigma_m.reshape(cube),
        echo_dimmest_seen=dimmest_seen.reshape(cube) if found.operator and evidence.reference.white_counts else None,
        glare_model=model,
        fit=found.fit,
        learnt=found.learnt,
    )
    for values in vars(result).values():
        if isinstance(values, np.ndarray):
            values.flags.writeable = False
    return result


def _reference(found: Findings, sensor: Sensor) -> Reference:
    kept = (found.verdict >= Verdict.REAL) & (found.verdict <= Verdict.INFERRED)
    best = np.where(kept, found.rank, -np.inf).argmax(1)[:, None]
    light = found.counts if found.flux is None else found.flux * found.timing.trials
    counts, time_bins = (np.take_along_axis(values, best, 1)[:, 0] for values in (light * kept, found.time_bins))
    return reference_of(sensor, found.timing, counts, time_bins)


def _hides(found: Findings, settings: Settings) -> Floats:
    """Unless the method says otherwise, an echo is kept once it exceeds its predicted glare by more than shot noise."""
    if found.hides is not None or found.glare is None or found.flux is None:
        return found.time_bins if found.hides is None else found.hides
    noise = np.sqrt(found.glare / np.float32(found.timing.trials))
    return np.asarray(np.maximum(found.glare - found.flux, 0) + max(settings.confidence_threshold, 1) * noise)


def _faintest_counts(found: Findings, settings: Settings, noise_scale: Floats | None) -> Floats:
    timing, sigma = found.timing, np.float32(settings.detection_sigma)
    window_bins, scale = 2 * found.reach + 1, np.float32(1) if noise_scale is None else noise_scale
    # A matched filter gathers the noise of fewer bins than a window does.
    noisy_bins = (
        window_bins if found.hides is None else 1 / pulse_template(timing.pulse, timing.bin_width_s).taps_energy
    )
    variance = np.maximum(
        found.background, np.float32(found.least_variance or settings.background_floor / window_bins)
    ) * np.float32(noisy_bins)
    blocked = found.background * np.float32(min(timing.dead_bins, timing.bins / 2) / timing.trials)
    faintest = (sigma * np.sqrt(variance * scale) + sigma * scale) / np.maximum(1 - blocked, np.float32(0.05))
    # Where a list of the brightest echoes is full, a dimmer one would not be in it.
    if found.doubt_bins is None:
        full = np.flatnonzero(found.verdict[:, -1])
        faintest[full] = np.maximum(faintest[full], found.counts[full].min(1))
    return np.asarray(faintest, np.float32)


def _offsets_m(sensor: Sensor) -> Floats:
    if sensor.range_offset_m is None:
        return np.zeros(sensor.rows * sensor.cols, np.float32)
    return sensor.range_offset_m.astype(np.float32).ravel()


def _bad_pixels(sensor: Sensor, found: Findings) -> Mask:
    """The sensor's own list, and pixels that count nothing amid others that do."""
    bad = np.zeros(len(found.background), bool) if sensor.bad_pixels is None else sensor.bad_pixels.astype(bool).ravel()
    silent = np.flatnonzero(found.background == 0)
    silent = silent[found.verdict[silent, 0] == Verdict.NONE]
    neighbours = np.clip(silent + np.array([[-sensor.cols], [-1], [1], [sensor.cols]]), 0, len(bad) - 1)
    usual = np.sort(found.background[neighbours], 0)[2]
    bad[silent[usual * found.timing.bins >= _DEAD_PIXEL_COUNTS]] = True
    return bad


@kernel
def _conclude(
    first: int, end: int, found: _Evidence, metres_per_bin: float, reach: int, merged_bins: int, out: _Conclusions
) -> None:
    slots, to_metres = found.verdict.shape[1], np.float32(metres_per_bin)
    for at in range(first * slots, end * slots):
        put(out.sigma_m, at, get(found.sigma_bins, at) * to_metres)
        put(out.window_start, at, (int(get(found.middle_bin, at)) - reach) * merged_bins)
    for pixel in range(first, end):
        best, best_rank, best_verdict, haunted, doubtful_at = -1, -np.inf, 0, False, end * slots
        clear_bins = min(found.doubt_bins[pixel], found.end_bins[pixel])
        zero_m, good = found.zero_m[pixel], not found.bad[pixel]
        for at in range(pixel * slots, (pixel + 1) * slots):
            verdict = get(found.verdict, at) * good
            blank = np.float32(0 if verdict else np.nan)
            put(out.verdict, at, verdict)
            range_m = get(found.time_bins, at) * to_metres - zero_m
            put(out.range_m, at, float(max(range_m, 0.0) if is_kept(verdict) else range_m) + float(blank))
            put(out.measured_range_m, at, get(found.measured_bins, at) * to_metres - zero_m + blank)
            put(out.time_bins, at, get(found.time_bins, at) * np.float32(merged_bins) + blank)
            put(out.dimmest_seen, at, np.nan)
            time_bins = get(found.time_bins, at)
            if verdict == Verdict.GHOST.value or verdict == Verdict.DOUBTFUL.value:
                hides, haunted = get(found.hides, at) * found.trials, True
                put(out.dimmest_seen, at, TARGET_REFLECTIVITY * hides / target_counts(found.reference, time_bins))
                if found.weighs_ghosts:
                    clear_bins = min(clear_bins, hidden_from(found.reference, time_bins, hides, hides))
                doubtful_at = min(doubtful_at, at) if verdict == Verdict.DOUBTFUL.value else doubtful_at
            elif is_kept(verdict) or (verdict == Verdict.GATED.value and get(out.range_m, at) >= found.nearest_m):
                clear_bins = min(clear_bins, time_bins)
            if is_kept(verdict) and get(found.rank, at) > best_rank:
                best, best_rank, best_verdict = at - pixel * slots, get(found.rank, at), verdict
        if best < 0:
            status = (
                Status.BAD_PIXEL if found.bad[pixel] else Status.BLINDED if found.blinded[pixel] else Status.NO_RETURN
            )
        elif doubtful_at < pixel * slots + best:
            status = Status.DOUBTFUL
        elif best_verdict == Verdict.REAL.value:
            status = Status.GHOST_REMOVED if haunted else Status.CLEAR
        else:
            status = Status.RECOVERED if best_verdict == Verdict.RECOVERED.value else Status.INFERRED
        out.best_echo[pixel], out.status[pixel] = best, status.value
        sinks_m = sinking_bins(found.reference, found.faintest_counts[pixel]) * to_metres
        out.clear_m[pixel] = max(min(np.float32(clear_bins) * to_metres - zero_m, sinks_m), 0.0) * good
