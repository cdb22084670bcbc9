"""The JSON log of the ams TMF8829."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats, Mask
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.pulse import gaussian_pulse
from ghostviewer.core.model.sensor import LIGHT_SPEED_M_S, Provenance
from ghostviewer.io.checks import as_counts, shape_text
from ghostviewer.io.description import Description, build_sensor
from ghostviewer.io.inputs.stored import Contents
from ghostviewer.io.inputs.vendors import clues

_SHAPES = dict(enumerate([(8, 8, 256), (8, 8, 256), (16, 16, 64), (32, 32, 64), (32, 32, 64), (32, 48, 64)]))
_STEP_S = 203e-12
"""A bin is 2 ** bin_shift of these, to judge by the firmware's ranges in a 16 x 16 log."""
_USUAL_ZERO_STEPS = 14.5
_STEPS_PER_MM = 4
"""The chip's own unit of distance, which ams's logger turns into millimetres and others may not."""
_SYSTICK_S = 1e-6
_WINDOW_REACH_BINS = 1.0
_MOST_OWNER_SCATTER = 0.03


def _histograms(frame: Any, shape: tuple[int, ...] | None) -> Array:
    with suppress(KeyError, TypeError, ValueError):
        values = np.array([[zone["bin"] for zone in row] for row in frame["mp_histo"]], float)
        if values.shape == shape or (shape is None and values.shape in _SHAPES.values()):
            return as_counts(values)
    raise InputError(f"its mp_histo is not {shape_text(shape) if shape else 'a TMF8829 frame of'} counts")


def _firmware_m(frame: Mapping[str, Any], grid: tuple[int, ...]) -> Floats:
    """(rows, cols) each zone's nearest peak."""
    range_m = np.full(grid, np.nan, np.float32)
    if np.shape(frame.get("results", ())) == grid:
        for row, col in np.ndindex(grid):
            distances_mm = [float(peak.get("distance") or 0) for peak in frame["results"][row][col].get("peaks", ())]
            range_m[row, col] = min(filter(None, distances_mm), default=np.nan) / 1000
    return range_m


def _reference(frames: list[Any]) -> Floats | None:
    listed = [channel["bin"] for frame in frames for channel in frame.get("ref_histo", ())]
    return np.sum(listed, 0, dtype=float) if np.any(listed) else None


def _owners(delay_bins: Floats, firmware_m: Floats) -> tuple[str, Mask]:
    """Whose the histograms are, where each row repeats one: the row or column whose firmware ranges they show.

    `delay_bins` is (frames, rows), and `firmware_m` is (frames, rows, cols).
    """
    _, rows, cols = firmware_m.shape
    row, col = np.mgrid[:rows, :cols]
    lines = {f"column {index}": col == index for index in range(cols)}
    lines |= {f"row {index}": row == index for index in range(rows) if rows == cols}

    def scatter(name: str) -> float:
        ratios = np.log(firmware_m[:, lines[name]] / np.where(delay_bins > 0, delay_bins, np.nan))
        ratios = ratios[np.isfinite(ratios)]
        return float(np.median(abs(ratios - np.median(ratios)))) if len(ratios) > 2 else np.inf

    best = min(lines, key=scatter)
    return (best, lines[best]) if scatter(best) < _MOST_OWNER_SCATTER else ("", row < 0)


def _lens(rows: int, cols: int) -> Description:
    """As in ams's own conversion to points."""
    return {"fx": 0.75 * cols, "fy": float(rows), "cx": (cols - 1) / 2, "cy": (rows - 1) / 2}


def read_log(log: Mapping[str, Any]) -> Contents:
    config = log.get("configuration", {})
    frames = [frame for frame in log["Result_Set"] if frame.get("mp_histo")]
    if not frames:
        raise InputError("it holds the firmware's ranges but no histograms; log again with histograms set to 1")
    cubes, shape = [], _SHAPES.get(config.get("fp_mode"))
    for index, frame in enumerate(frames):
        try:
            cubes.append(_histograms(frame, shape))
            shape = (cubes[0].shape[0], cubes[0].shape[1], cubes[0].shape[2])
        except InputError as error:
            raise InputError(f"frame {index}: {error}") from None
    rows, cols, bins = cubes[0].shape
    firmware_m = np.array([_firmware_m(frame, (rows, cols)) for frame in frames])

    steps = 2 ** int(config.get("bin_shift", 2 if bins == 64 else 0))
    reference_steps = 2 ** int(config.get("ref_bin_shift", 2))
    chosen = clues.spread_over(len(frames))[:: max(rows * cols // 64, 1)]
    reference, sample = _reference([frames[index] for index in chosen]), np.array([cubes[index] for index in chosen])
    zero_bins = _USUAL_ZERO_STEPS / steps
    if reference is not None:
        near = np.clip(reference.argmax() + np.arange(-2, 4), 0, len(reference) - 1)
        zero_bins = float(np.average(near + 0.5, weights=reference[near])) * reference_steps / steps
    peaks = clues.strongest_peaks(sample.reshape(-1, bins), int(zero_bins + 1.5))
    delay_bins = peaks.time_bins.reshape(sample.shape[:3]) - zero_bins
    repeats, owner, own = sample.any() and (sample == sample[:, :, :1]).all(), "", np.ones((rows, cols), bool)
    if repeats:
        owner, own = _owners(delay_bins[..., 0], firmware_m[chosen])
        for values in (*cubes, *delay_bins) if owner else ():
            values[own] = values[:, 0].copy()
    scale_m = clues.metres_per_bin(delay_bins[:, own].ravel(), firmware_m[chosen][:, own].reshape(-1, 1))
    usual_m = steps * _STEP_S * LIGHT_SPEED_M_S / 2
    if scale_m and config.get("select") and round(scale_m / usual_m) == _STEPS_PER_MM:
        scale_m, firmware_m = scale_m / _STEPS_PER_MM, firmware_m / _STEPS_PER_MM
    bin_m = scale_m or usual_m
    bin_width_s = 2 * bin_m / LIGHT_SPEED_M_S
    pulse = gaussian_pulse(5 * _STEP_S, tail_s=1.5 * _STEP_S)
    # The bins past histogram_bins are padding, and the last one before them may be only part of a bin.
    used_bins = min(int(config.get("histogram_bins") or bins * steps) // steps, bins)
    marks = dict.fromkeys(("pulse", "time_zero_s", "trials", "range_gate_m", "lens"), Provenance.ESTIMATED)
    marks |= {"bin_width_s": Provenance.ESTIMATED if scale_m else Provenance.ASSUMED, "dead_time_s": Provenance.ASSUMED}
    info = log.get("info")
    description = {
        "name": "TMF8829",
        "serial": str(info[0].get("serial number", "")) if isinstance(info, list) and info else "",
        "rows": rows,
        "cols": cols,
        "bins": bins,
        "bin_width_s": bin_width_s,
        "time_zero_bins": zero_bins,
        "dead_time_s": 1e-6,
        "trials": 1024 * int(config.get("iterations", 0)) or None,
        "pulse": pulse
        if reference is None
        else clues.pulse_like(pulse, reference[None], bin_width_s * reference_steps / steps),
        "range_gate_m": (_WINDOW_REACH_BINS * bin_m, max(used_bins - zero_bins, 2) * bin_m),
        "bad_pixels": ~own if repeats else None,
        "provenance": marks,
    }
    cautions = []
    if repeats:
        whose = (
            f"they are those of {owner}, to judge by the firmware's ranges" if owner else "nothing shows whose they are"
        )
        cautions.append(
            f"the logger repeats one histogram across each row; {whose}. The zones that lack their own are marked bad "
            "and get no range, and their glare cannot be predicted or removed"
        )
    if left := len(log["Result_Set"]) - len(frames):
        cautions.append(f"frames without histograms are left out: {left}")
    ticks = [frame.get("info", {}).get("read_time") for frame in frames]
    capture = Capture(
        build_sensor(description | _lens(rows, cols)),
        len(cubes),
        lambda index: cubes[index].copy(),
        read_firmware_range_m=(lambda index: firmware_m[index].copy()) if np.isfinite(firmware_m).any() else None,
        frame_times_s=None if None in ticks else np.cumsum(np.diff(ticks, prepend=ticks[0]) % 2**32) * _SYSTICK_S,
    )
    return Contents("ams TMF8829 log", capture, cautions=tuple(cautions))
