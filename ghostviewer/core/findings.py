"""What a method found, in its own bins, and how that becomes a Result."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ghostviewer.core.arrays import Floats, Integers
from ghostviewer.core.glare import GlareOperator
from ghostviewer.core.glare_model import GlareModel
from ghostviewer.core.jit import helper, in_parallel, kernel
from ghostviewer.core.recycling import recycled
from ghostviewer.core.result import ModelFit, Result, Status, Verdict
from ghostviewer.core.sensor import Sensor, Timing
from ghostviewer.core.settings import Settings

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
    middle_bin: Integers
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
    pixels = sensor.rows * sensor.cols
    verdict, best, status = found.verdict.copy(), np.empty(pixels, np.int8), np.empty(pixels, np.uint8)
    range_m, measured_range_m = recycled(2, *verdict.shape)
    zero_m = _offsets_m(sensor) - np.float32(timing.range_m(np.zeros(())))
    blinded = np.zeros(pixels, np.uint8) if found.blinded is None else found.blinded
    echoes = (found.time_bins, found.measured_time_bins, found.rank)
    flags = (blinded, _bad_pixels(sensor, found).view(np.uint8))
    outputs = (verdict, best, status, range_m, measured_range_m)
    in_parallel(_conclude, pixels, *echoes, *flags, zero_m, timing.metres_per_bin, *outputs, blocks_per_thread=1)

    def shaped(values: Floats | None, scale: float = 1.0) -> Floats | None:
        return None if values is None else (values if scale == 1 else values * np.float32(scale)).reshape(cube)

    own = sensor.timing
    full = replace(timing, bins=own.bins, bin_width_s=own.bin_width_s, count_limit=own.count_limit)
    model = None
    if found.operator and found.source_flux is not None and found.glare is not None:
        times = np.where(found.verdict > 0, found.time_bins * np.float32(merged_bins), np.float32(np.nan))
        arrays = (values.reshape(cube) for values in (found.source_flux, times, found.glare))
        model = GlareModel(found.operator, full, merged_bins, found.reach, *arrays)
    result = Result(
        sensor,
        settings,
        full,
        status=status.reshape(image),
        best_echo=best.reshape(image),
        background=found.background.reshape(image) / np.float32(merged_bins),
        echo_verdict=verdict.reshape(cube),
        echo_counts=found.counts.reshape(cube),
        echo_window_start=((found.middle_bin - found.reach) * merged_bins).reshape(cube),
        window_bins=(2 * found.reach + 1) * merged_bins,
        echo_measured_range_m=measured_range_m.reshape(cube),
        echo_range_m=range_m.reshape(cube),
        echo_confidence=found.confidence.reshape(cube),
        echo_flux=shaped(found.flux),
        echo_glare=shaped(found.glare),
        echo_range_sigma_m=shaped(found.time_sigma_bins, timing.metres_per_bin),
        glare_model=model,
        fit=found.fit,
    )
    for values in vars(result).values():
        if isinstance(values, np.ndarray):
            values.flags.writeable = False
    return result


def _offsets_m(sensor: Sensor) -> Floats:
    if sensor.range_offset_m is None:
        return np.zeros(sensor.rows * sensor.cols, np.float32)
    return sensor.range_offset_m.astype(np.float32).ravel()


def _bad_pixels(sensor: Sensor, found: Findings) -> Integers:
    """The sensor's own list, and pixels that count nothing amid others that do."""
    bad = np.zeros(len(found.background), bool) if sensor.bad_pixels is None else sensor.bad_pixels.astype(bool).ravel()
    silent = np.flatnonzero(found.background == 0)
    silent = silent[found.verdict[silent, 0] == Verdict.NONE]
    neighbours = np.clip(silent + np.array([[-sensor.cols], [-1], [1], [sensor.cols]]), 0, len(bad) - 1)
    usual = np.sort(found.background[neighbours], 0)[2]
    bad[silent[usual * found.timing.bins >= _DEAD_PIXEL_COUNTS]] = True
    return bad  # type: ignore[return-value]


@kernel
def _conclude(
    first: int,
    end: int,
    time_bins: Floats,
    measured_time_bins: Floats,
    rank: Floats,
    blinded: Integers,
    bad: Integers,
    zero_m: Floats,
    metres_per_bin: float,
    verdicts: Integers,
    best_echo: Integers,
    statuses: Integers,
    range_m: Floats,
    measured_range_m: Floats,
) -> None:
    for pixel in range(first, end):
        best, haunted = -1, False
        for slot in range(verdicts.shape[1]):
            verdict = verdicts[pixel, slot]
            if verdict == Verdict.NONE or bad[pixel]:
                verdicts[pixel, slot] = Verdict.NONE
                range_m[pixel, slot] = measured_range_m[pixel, slot] = np.nan
                continue
            range_m[pixel, slot] = time_bins[pixel, slot] * metres_per_bin - zero_m[pixel]
            measured_range_m[pixel, slot] = measured_time_bins[pixel, slot] * metres_per_bin - zero_m[pixel]
            haunted |= verdict == Verdict.GHOST
            if is_kept(verdict) and (best < 0 or rank[pixel, slot] > rank[pixel, best]):
                best = slot
        best_echo[pixel] = best
        if best < 0:
            status = Status.BAD_PIXEL if bad[pixel] else Status.BLINDED if blinded[pixel] else Status.NO_RETURN
        elif verdicts[pixel, best] == Verdict.REAL:
            status = Status.GHOST_REMOVED if haunted else Status.CLEAR
        else:
            status = Status.RECOVERED if verdicts[pixel, best] == Verdict.RECOVERED else Status.INFERRED
        statuses[pixel] = status
