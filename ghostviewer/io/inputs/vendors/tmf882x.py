"""The ams TMF8820, 8821 and 8828: where their zones lie, and which mode their frames were taken in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.presets import SENSOR_PRESETS
from ghostviewer.core.model.sensor import LIGHT_SPEED_M_S, Provenance, Sensor
from ghostviewer.core.model.sinking_ambient import background_trials
from ghostviewer.io.description import Description, build_sensor
from ghostviewer.io.inputs.vendors import clues

BINS = 128
Grid = tuple[int, int]

# Of each SPAD map, from ams's driver: rows and columns, and the field of view's width and height in degrees.
SPAD_MAPS: dict[int, tuple[Grid, tuple[float, float]]] = {
    **dict.fromkeys((1, 11, 12), ((3, 3), (29, 29))),
    **dict.fromkeys((2, 3), ((3, 3), (29, 43.5))),
    6: ((3, 3), (44, 48)),
    7: ((4, 4), (44, 48)),
    **dict.fromkeys((4, 5), ((4, 4), (29, 43.5))),
    13: ((4, 4), (29, 39)),
    10: ((6, 3), (29, 57)),
    15: ((8, 8), (44, 48)),
}
_NAMES = {(3, 3): "TMF8820", (4, 4): "TMF8821", (6, 3): "TMF8821", (8, 8): "TMF8828"}
_USUAL_TRIALS = {(3, 3): 537_000, (4, 4): 450_000, (6, 3): 450_000, (8, 8): 125_000}

# Measured in the short-range mode, on the recordings that the preset was fitted to.
_USUAL_REFERENCE_BIN = 14.49
_REFERENCE_PER_TRIAL = 0.057
# The reference's effective width in bins, and the bins' width over the short-range mode's. The first is from an 8 x 8
# log, and the rest from summing short-range bins.
_REFERENCE_WIDTHS, _BIN_FACTORS = (3.64, 4.55, 5.8, 7.0), (4.0, 2.0, 1.5, 1.0)
_WIDER_MODE = 1.4
"""The other modes' bins are twice as wide or more."""
_SAME_TRIALS = 1.25
_BINS_BEFORE_LIGHT = 10
_FIRST_BIN_PAST_WINDOW = 18
_CLEAR_SIGMA = 20
_WINDOW_REACH_BINS = 1.5


class Measurement(NamedTuple):
    counts: Array
    """(rows, cols, bins)"""
    reference: Floats | None
    firmware_m: Floats | None
    """(rows, cols, targets), nearest first, with NaN for none."""
    time_s: float | None = None


@dataclass(frozen=True)
class Stated:
    """What the board has printed of its mode; 0 and "" where it has not."""

    spad_map: int = 0
    iterations: int = 0
    serial: str = ""


def as_image(zones: Array, grid: Grid = (3, 3)) -> Array:
    """(rows, cols, ...) from (zones, ...) in the order in which the chip sends them."""
    rest = zones.shape[1:]
    if grid == (3, 3):
        # As measured against a known scene: zone i lies at row 2 - i % 3 and column 2 - i // 3.
        return np.ascontiguousarray(zones.reshape(3, 3, *rest).swapaxes(0, 1)[::-1, ::-1])
    if grid == (8, 8):
        # Each of eight blocks takes every second row, from the bottom up, and every fourth column.
        blocks = zones.reshape(2, 4, 4, 2, *rest)  # Odd or even rows, first column, pair of rows, left or right half.
        return np.ascontiguousarray(np.moveaxis(blocks, (2, 0, 3, 1), range(4)).reshape(8, 8, *rest)[::-1])
    return zones.reshape(*grid, *rest)


def _reference_bin(reference: Floats | None, short_range: bool) -> float | None:
    """When the laser fired. Only the part of the reference around its peak has the shape of a return."""
    if reference is None or not (reference.min() >= 0 and 0 < reference.max() < np.inf):
        return None
    window = np.clip(reference.argmax() + (np.arange(-3, 3) if short_range else np.arange(-1, 2)), 0, BINS - 1)
    return float(np.average(window, weights=reference[window]))


@dataclass(frozen=True, eq=False)
class Mode:
    sensor: Sensor
    short_range: bool
    usual_reference_bin: float
    cautions: tuple[str, ...]

    def time_shift_s(self, frame: Measurement) -> float:
        """How much later than usual the laser fired."""
        fired = _reference_bin(frame.reference, self.short_range)
        return 0.0 if fired is None else (fired - self.usual_reference_bin) * self.sensor.timing.bin_width_s


def _firmware_bin_s(frames: Sequence[Measurement], zero_peak_bins: float) -> float | None:
    """The bin width that the firmware's ranges imply, if a return from range zero would peak at this time."""
    ranged = [(frame.counts, frame.firmware_m) for frame in frames if frame.firmware_m is not None]
    if not ranged:
        return None
    counts, range_m = (np.concatenate(part).reshape(-1, part[0].shape[-1]) for part in zip(*ranged, strict=True))
    found = (range_m > 0).any(1)
    delay_bins = clues.strongest_peaks(counts[found], _FIRST_BIN_PAST_WINDOW).time_bins - zero_peak_bins
    scale_m = clues.metres_per_bin(delay_bins, range_m[found])
    return scale_m and 2 * scale_m / LIGHT_SPEED_M_S


def _bin_width_s(frames: Sequence[Measurement], reference: Floats | None, short_s: float) -> tuple[float, Provenance]:
    """Roughly; the short-range mode's exactly."""
    factor = None
    if reference is not None:
        factor = float(np.interp(reference.sum() ** 2 / np.square(reference).sum(), _REFERENCE_WIDTHS, _BIN_FACTORS))
    # Range zero lies 1.35 short bins before the reference's peak, which is about what the firmware reads short by.
    if found_s := _firmware_bin_s(frames, (_reference_bin(reference, False) or _USUAL_REFERENCE_BIN) + 0.5):
        return found_s if found_s > _WIDER_MODE * short_s else short_s, Provenance.ESTIMATED
    return short_s * (factor or 1), Provenance.ESTIMATED if factor == 1 else Provenance.ASSUMED


def _wide_timing(
    frames: Sequence[Measurement], reference: Floats | None, bin_width_s: float, preset: Description
) -> Description:
    lead_s = (_USUAL_REFERENCE_BIN + 0.5) * preset["bin_width_s"] - preset["time_zero_s"]
    zero_bins = (_reference_bin(reference, False) or _USUAL_REFERENCE_BIN) + 0.5 - lead_s / bin_width_s
    # In bins this wide the reference's long tail is part of its peak, so the package's own return gives the width.
    counts = np.sum([frame.counts for frame in frames], 0, float).reshape(-1, BINS)
    floor = counts[:, :_BINS_BEFORE_LIGHT].mean(1, keepdims=True)
    own = (counts - floor)[:, _BINS_BEFORE_LIGHT:_FIRST_BIN_PAST_WINDOW]
    own = own[(own.max(1) > _CLEAR_SIGMA * np.sqrt(floor[:, 0] + 1)) & (own.argmax(1) < own.shape[1] - 1)]
    pulse = clues.pulse_like(preset["pulse"], own, bin_width_s) if len(own) else preset["pulse"]
    centroids = BINS / 2 + np.linspace(0, 1, 8, endpoint=False)
    lead_bins = centroids - clues.strongest_peaks(1e6 * pulse.binned(centroids, BINS, bin_width_s)).time_bins
    bin_width_s = _firmware_bin_s(frames, zero_bins - lead_bins.mean()) or bin_width_s
    near_m = max(preset["range_gate_m"][0], _WINDOW_REACH_BINS * bin_width_s * LIGHT_SPEED_M_S / 2)
    return {"bin_width_s": bin_width_s, "time_zero_bins": zero_bins, "pulse": pulse, "range_gate_m": (near_m, np.inf)}


def _trials(
    counts: Array, grid: Grid, stated: Stated, reference: Floats | None, short_range_trials: int | None
) -> tuple[int, Provenance]:
    # Zones that take turns share the iterations.
    told = stated.iterations / (1 if grid == (3, 3) else 2)
    seen = sloping.trials if (sloping := background_trials(counts)) else None
    if short_range_trials and reference is not None and not (told or seen):
        seen = reference.sum() / _REFERENCE_PER_TRIAL
    expected = told or short_range_trials or _USUAL_TRIALS[grid]
    agrees = seen is None or (1 / _SAME_TRIALS < seen / expected < _SAME_TRIALS and bool(told or short_range_trials))
    trials = expected if agrees or seen is None else float(f"{seen:.3g}")
    if trials < (fullest := int(counts.sum(1).max())):
        return 2 * fullest, Provenance.ASSUMED
    if told and agrees and grid == (3, 3):
        return int(trials), Provenance.MEASURED
    return int(trials), Provenance.ESTIMATED if told or seen else Provenance.ASSUMED


def _optics(grid: Grid, stated: Stated) -> Description:
    known = SPAD_MAPS.get(stated.spad_map)
    view_deg = known[1] if known and known[0] == grid else next(v for g, v in SPAD_MAPS.values() if g == grid)
    shape = {"name": _NAMES[grid], "rows": grid[0], "cols": grid[1], "serial": stated.serial}
    return shape if (grid, view_deg) == SPAD_MAPS[1] else shape | clues.lens_of(*grid, *view_deg)


def mode_of(frames: Sequence[Measurement], stated: Stated) -> Mode:
    """Work the mode out from the reference channel, the firmware's ranges and the background."""
    frames = [frames[index] for index in clues.spread_over(len(frames))]
    preset, grid = SENSOR_PRESETS["tmf8820"](), (frames[0].counts.shape[0], frames[0].counts.shape[1])
    short_s = preset["bin_width_s"]
    references = [frame.reference for frame in frames if _reference_bin(frame.reference, True) is not None]
    reference = np.mean(np.array(references), 0) if references else None
    bin_width_s, timing_mark = _bin_width_s(frames, reference, short_s)
    short_range = bin_width_s == short_s
    counts = np.concatenate([frame.counts.reshape(-1, BINS) for frame in frames])
    trials, trials_mark = _trials(counts, grid, stated, reference, preset["trials"] if short_range else None)
    marks = dict.fromkeys(("pulse", "dead_time_s", "range_gate_m", "lens"), Provenance.ESTIMATED)
    marks |= {"bin_width_s": timing_mark, "time_zero_s": timing_mark, "trials": trials_mark}
    wide = {} if short_range else _wide_timing(frames, reference, bin_width_s, preset)
    usual_bin = (not short_range and _reference_bin(reference, False)) or _USUAL_REFERENCE_BIN
    doubt = (
        f"no range of the firmware's shows the chip's mode, so bins of {bin_width_s * 1e12:.0f} ps are a guess, and "
        "ranges may be wrong by a factor of two or more; record a surface in range, or give --set bin_width_s=..."
    )
    sensor = build_sensor(preset, _optics(grid, stated) | wide | {"trials": trials, "provenance": marks})
    return Mode(sensor, short_range, usual_bin, (doubt,) if timing_mark == Provenance.ASSUMED else ())


def capture_of(frames: Sequence[Measurement], mode: Mode) -> Capture:
    blank = np.full((*mode.sensor.shape[:2], 1), np.nan, np.float32)
    firmware_m = [blank if frame.firmware_m is None else frame.firmware_m for frame in frames]
    ranged, timed = any(each is not blank for each in firmware_m), all(f.time_s is not None for f in frames)
    return Capture(
        mode.sensor,
        len(frames),
        lambda index: frames[index].counts.copy(),
        read_firmware_range_m=(lambda index: firmware_m[index][..., 0].copy()) if ranged else None,
        frame_times_s=np.array([frame.time_s for frame in frames], float) if timed else None,
        time_shifts_s=np.array([mode.time_shift_s(frame) for frame in frames]),
    )
