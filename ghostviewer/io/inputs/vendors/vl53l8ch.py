"""The CSV of ST's VL53L8CH evaluation kit: a row a frame, with histograms that are rates less the ambient light."""

import csv
import re
from collections.abc import Mapping
from io import StringIO
from itertools import dropwhile
from math import isqrt
from pathlib import Path

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.lens import Lens
from ghostviewer.core.model.pulse import Pulse
from ghostviewer.core.model.sensor import LIGHT_SPEED_M_S, Provenance
from ghostviewer.io.checks import as_counts, require_memory
from ghostviewer.io.description import build_sensor
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.stored import Contents
from ghostviewer.io.inputs.vendors import clues
from ghostviewer.io.text import decoded

HISTOGRAM_COLUMN = "cnh__hist_bin_"
_STEP_M = 0.0375348
"""ST's finest bin. The kit adds a whole number of these into each bin, from a first one; the CSV states neither."""
_MOST_STEPS = 16
_VIEW_DEG = 45
_VALID_STATUS = (5, 6, 9)
# In steps, fitted to a surface at 20 cm: the flat top, and the share and decay of two tails.
_PULSE_TOP, _PULSE_TAILS = 7.3, ((0.86, 1.0), (0.14, 6.7))
_PEAK_LAG_STEPS, _CENTROID_LAG_STEPS = 1.2, 1.9
_PEAK_WIDTH_STEPS = 7.7
_FIRMWARE_SIGMA_STEPS, _WIDTH_SIGMA = 0.5, 0.2
_MOST_COUNTS = 1e6


def _number(text: str) -> float:
    try:
        return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return np.nan


def _columns(path: Path) -> dict[str, Floats]:
    """Each column's numbers, with NaN for what is missing."""
    require_memory(8 * path.stat().st_size, "the log")
    with StringIO(decoded(path.read_bytes()), newline="") as file:
        lines = dropwhile(lambda line: HISTOGRAM_COLUMN not in line.lower(), file)
        header = next(lines)
        separator = max(",;\t|", key=header.count)
        names = [name.strip().lower() for name in next(csv.reader([header], delimiter=separator))]
        rows = [
            np.array([*map(_number, row[: len(names)]), *[np.nan] * (len(names) - len(row))])
            for row in csv.reader(lines, delimiter=separator)
            if any(field.strip() for field in row)
        ]
    return dict(zip(names, np.reshape(rows, (-1, len(names))).T, strict=True))


def _by_zone(columns: Mapping[str, Floats], stem: str, count: int, absent: float = np.nan) -> Floats:
    """(frames, count) from the columns named `stem` and a number."""
    blank = np.full(len(next(iter(columns.values()))), absent)
    return np.stack([columns.get(f"{stem}{zone}", blank) for zone in range(count)], 1)


def _rates(columns: Mapping[str, Floats]) -> Floats:
    """(frames, aggregates, bins), with the ambient light put back: it is part of each bin's noise."""
    places = [match for name in columns if (match := re.fullmatch(rf"{HISTOGRAM_COLUMN}(\d+)_a(\d+)", name))]
    bins, aggregates = (max((int(place[part]) for place in places), default=0) + 1 for part in (1, 2))
    if len(places) != bins * aggregates:
        raise InputError(f"its {len(places)} histogram columns do not give {bins} bins for each of {aggregates} zones")
    rates = np.stack([_by_zone(columns, f"{HISTOGRAM_COLUMN}{index}_a", aggregates) for index in range(bins)], -1)
    return rates + np.nan_to_num(_by_zone(columns, "cnh__ambient_level_a", aggregates))[..., None]


def _zone_map(columns: Mapping[str, Floats], aggregates: int) -> Array:
    """The aggregate that each zone feeds, or -1, as the scene is seen: ST's zone 0 looks up and to the right."""
    zones = sum(bool(re.fullmatch(r"distance_mm_z\d+", name)) for name in columns) or aggregates
    zones = int(stated) if (stated := columns.get("nb_zones", [0])[0]) in (16, 64) else zones
    ids = _by_zone(columns, "mi__agg_id_z", zones)[0]
    if not (ids >= 0).any():
        zones, ids = aggregates, np.arange(aggregates, dtype=float)
    if isqrt(zones) ** 2 != zones:
        raise InputError(f"its {zones} zones make no square, and no mi__agg_id columns say where they lie")
    return np.where((ids >= 0) & (ids < aggregates), ids, -1).astype(int).reshape(isqrt(zones), -1)[:, ::-1]


def _firmware_m(columns: Mapping[str, Floats], side: int) -> Floats:
    """(frames, side, side) along each zone's ray. The firmware gives the distance along the sensor's axis."""
    range_m = _by_zone(columns, "distance_mm_z", side**2) / 1000
    valid = np.isin(_by_zone(columns, "target_status_z", side**2, _VALID_STATUS[0]), _VALID_STATUS) & (range_m > 0)
    rays = Lens(**clues.lens_of(side, side, _VIEW_DEG, _VIEW_DEG)).rays(side, side)
    return np.asarray(np.where(valid, range_m, np.nan).reshape(-1, side, side)[..., ::-1] / rays[..., 2])


def _rate_per_count(rates: Floats) -> float:
    """The rate that one detection makes in the noisiest zone, from the shot noise of its dim bins.

    The chip turns SPADs off in bright zones, so each zone has its own. Glare needs one scale for all.
    """
    noise, level = np.square(np.diff(rates, 2)) / 6, rates[..., 1:-1]
    dim = level <= np.median(level, -1, keepdims=True)
    each = (noise * dim).sum((0, 2)) / np.maximum((level * dim).sum((0, 2)), 1e-12)
    return float(np.clip(np.quantile(each, 0.9), rates.max() / _MOST_COUNTS, rates.max() / 20)) or 1.0


def _binning(counts: Array, firmware_m: Floats) -> tuple[int, int, Provenance]:
    """The steps in a bin, and the first bin's step, that best give the peaks' widths and the firmware's ranges."""
    peaks = clues.strongest_peaks(counts.reshape(-1, counts.shape[-1]))
    seen, range_steps = np.isfinite(peaks.time_bins), firmware_m.ravel() / _STEP_M + _PEAK_LAG_STEPS
    ranged = seen & np.isfinite(range_steps)
    if not seen.any():
        return 1, 0, Provenance.ASSUMED
    # A slanted surface widens a peak, and nothing narrows it.
    width_bins = np.quantile(peaks.width_bins[seen], 0.3)

    def trial(steps: int) -> tuple[float, int, int]:
        cost = (np.log(width_bins / np.hypot(_PEAK_WIDTH_STEPS / steps, 0.6)) / _WIDTH_SIGMA) ** 2
        if not ranged.any():
            return cost, steps, 0
        starts = (range_steps - steps * peaks.time_bins)[ranged]
        start = max(round(np.median(starts)), 0)
        return cost + 4 * np.mean(np.log1p(np.square((starts - start) / _FIRMWARE_SIGMA_STEPS))), steps, start

    _, steps, start = min(map(trial, range(1, _MOST_STEPS + 1)))
    return steps, start, Provenance.ESTIMATED if ranged.any() else Provenance.ASSUMED


def _pulse(step_s: float) -> Pulse:
    fine = 8
    time = np.arange(0, 48, 1 / fine)
    top = np.clip(np.minimum(time, _PULSE_TOP + 1 - time), 0, 1)
    tails = np.sum([share * np.exp(-time / decay) / decay for share, decay in _PULSE_TAILS], 0)
    return Pulse(np.convolve(top, tails)[: len(time)], step_s / fine)


def read(path: Path, options: ImportOptions) -> Contents:
    columns = _columns(path)
    rates = _rates(columns)
    if not len(rates):
        raise InputError("it has the columns of a VL53L8CH log, but no frames")
    zone_map = _zone_map(columns, rates.shape[1])
    used, side = zone_map >= 0, len(zone_map)
    fed = zone_map[np.ix_(used.any(1), used.any(0))]
    grid = fed[np.ix_(*(np.sort(np.unique(edge, return_index=True)[1]) for edge in (fed[:, 0], fed[0])))]
    whole = np.asarray(np.isfinite(rates[:, grid]).all((1, 2, 3)))
    if not whole.any():
        raise InputError("none of its rows has a number in every histogram column")
    rates, zones_m = rates[whole][:, grid], _firmware_m(columns, side)[whole]
    nearest_m = [np.fmin.reduce(zones_m[:, zone_map == aggregate], 1) for aggregate in grid.ravel()]
    firmware_m = np.stack(nearest_m, 1).reshape(rates.shape[:3]).astype(np.float32)

    chosen = clues.spread_over(len(rates))
    rate_per_count = _rate_per_count(rates[chosen].reshape(len(chosen), grid.size, -1).clip(0))
    counts = np.rint(rates.clip(0) / rate_per_count)
    steps, start, mark = _binning(counts[chosen], firmware_m[chosen])
    step_s, (rows, cols, bins) = 2 * _STEP_M / LIGHT_SPEED_M_S, counts.shape[1:]
    lens, (down, across) = clues.lens_of(side, side, _VIEW_DEG, _VIEW_DEG), np.divide(fed.shape, grid.shape)
    description = {
        "name": "VL53L8CH",
        "rows": rows,
        "cols": cols,
        "bins": bins,
        "bin_width_s": steps * step_s,
        "time_zero_s": (_CENTROID_LAG_STEPS - start) * step_s,
        "pulse": _pulse(step_s),
        "rate_per_count": rate_per_count,
        "fx": float(lens["fx"] / across),
        "fy": float(lens["fy"] / down),
        "cx": float((side / 2 - used.any(0).argmax()) / across - 0.5),
        "cy": float((side / 2 - used.any(1).argmax()) / down - 0.5),
        "provenance": dict.fromkeys(("pulse", "rate_per_count", "lens"), Provenance.ESTIMATED)
        | dict.fromkeys(("bin_width_s", "time_zero_s"), mark),
    }
    times_s = columns.get(".hosttimestamp", np.full(len(whole), np.nan))[whole]
    capture = Capture(
        build_sensor(description),
        len(counts),
        lambda index: as_counts(counts[index]),
        read_firmware_range_m=(lambda index: firmware_m[index].copy()) if np.isfinite(firmware_m).any() else None,
        frame_times_s=times_s - times_s[0] if (np.diff(times_s, prepend=-np.inf) > 0).all() else None,
    )
    left = f"rows that are cut short or lack a number are left out: {(~whole).sum()}"
    return Contents("ST VL53L8CH log", capture, cautions=() if whole.all() else (left,))
