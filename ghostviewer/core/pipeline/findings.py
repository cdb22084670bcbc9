"""What a method found, in its own bins, and how that becomes a Result."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ghostviewer.core.glare.model import GlareModel
from ghostviewer.core.glare.operator import GlareOperator
from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.kernels.lanes import get, put
from ghostviewer.core.kernels.memory import recycled
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.model.arrays import Floats, Integers, Mask
from ghostviewer.core.model.result import ModelFit, Result, Status, Verdict
from ghostviewer.core.model.sensor import Sensor, Timing
from ghostviewer.core.model.settings import Settings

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
    operator: GlareOperator | None = None
    fit: ModelFit | None = None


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


class _Conclusions(NamedTuple):
    verdict: Integers
    range_m: Floats
    measured_range_m: Floats
    sigma_m: Floats
    time_bins: Floats
    window_start: Integers
    best_echo: Integers
    status: Integers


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


def result_of(found: Findings, sensor: Sensor, settings: Settings, merged_bins: int) -> Result:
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
    )
    range_m, measured_range_m, sigma_m, time_bins, start = recycled(5, pixels, slots)
    per_pixel = np.empty(pixels, np.int8), np.empty(pixels, np.uint8)
    out = _Conclusions(
        np.empty_like(found.verdict), range_m, measured_range_m, sigma_m, time_bins, start.view(np.int32), *per_pixel
    )
    in_parallel(_conclude, pixels, evidence, timing.metres_per_bin, found.reach, merged_bins, out, even=True)

    own = sensor.timing
    full = replace(timing, bins=own.bins, bin_width_s=own.bin_width_s, count_limit=own.count_limit)
    model = None
    if found.operator and found.source_flux is not None and found.glare is not None:
        arrays = (values.reshape(cube) for values in (found.source_flux, time_bins, found.glare))
        model = GlareModel(found.operator, full, merged_bins, found.reach, *arrays)
    result = Result(
        sensor,
        settings,
        full,
        status=out.status.reshape(image),
        best_echo=out.best_echo.reshape(image),
        background=found.background.reshape(image) / np.float32(merged_bins),
        echo_verdict=out.verdict.reshape(cube),
        echo_counts=found.counts.reshape(cube),
        echo_window_start=out.window_start.reshape(cube),
        window_bins=(2 * found.reach + 1) * merged_bins,
        echo_measured_range_m=measured_range_m.reshape(cube),
        echo_range_m=range_m.reshape(cube),
        echo_confidence=found.confidence.reshape(cube),
        clear_m=_clear_m(out, blinded).reshape(image),
        echo_flux=None if found.flux is None else found.flux.reshape(cube),
        echo_glare=None if found.glare is None else found.glare.reshape(cube),
        echo_range_sigma_m=None if sigma is None else sigma_m.reshape(cube),
        glare_model=model,
        fit=found.fit,
    )
    for values in vars(result).values():
        if isinstance(values, np.ndarray):
            values.flags.writeable = False
    return result


def _clear_m(out: _Conclusions, blinded: Integers) -> Floats:
    kept = (out.verdict >= Verdict.REAL) & (out.verdict <= Verdict.INFERRED)
    return np.where(blinded, np.float32(0), np.where(kept, out.range_m, np.float32(np.inf)).min(1))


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
        best, best_rank, best_verdict, haunted = -1, -np.inf, 0, False
        zero_m, good = found.zero_m[pixel], not found.bad[pixel]
        for at in range(pixel * slots, (pixel + 1) * slots):
            verdict = get(found.verdict, at) * good
            blank = np.float32(0 if verdict else np.nan)
            put(out.verdict, at, verdict)
            put(out.range_m, at, get(found.time_bins, at) * to_metres - zero_m + blank)
            put(out.measured_range_m, at, get(found.measured_bins, at) * to_metres - zero_m + blank)
            put(out.time_bins, at, get(found.time_bins, at) * np.float32(merged_bins) + blank)
            haunted |= verdict == Verdict.GHOST.value
            if is_kept(verdict) and get(found.rank, at) > best_rank:
                best, best_rank, best_verdict = at - pixel * slots, get(found.rank, at), verdict
        if best < 0:
            status = (
                Status.BAD_PIXEL if found.bad[pixel] else Status.BLINDED if found.blinded[pixel] else Status.NO_RETURN
            )
        elif best_verdict == Verdict.REAL.value:
            status = Status.GHOST_REMOVED if haunted else Status.CLEAR
        else:
            status = Status.RECOVERED if best_verdict == Verdict.RECOVERED.value else Status.INFERRED
        out.best_echo[pixel], out.status[pixel] = best, status.value
