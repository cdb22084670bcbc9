"""Moving light in time: for glare that arrives late, and for pixels whose clocks differ."""

import numpy as np

from ghostviewer.core.kernels.jit import kernel
from ghostviewer.core.kernels.lanes import LANES, load, splat, store
from ghostviewer.core.kernels.pages import Pages, empty_values, line_length, line_start, unpack, wipe
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.model.arrays import Floats, Integers
from ghostviewer.core.model.sensor import LIGHT_SPEED_M_S, Sensor

MOST_SHIFT_BINS = 16
"""A pixel whose clock is farther from the usual one is broken, and is shifted no farther."""
_LEAST_SHIFT_BINS = 0.02
_PHASES, _LOBES = 64, 3
_OFFSETS = np.arange(1 - _LOBES, _LOBES + 1) - np.arange(_PHASES)[:, None] / _PHASES
_SINCS = np.sinc(_OFFSETS) * np.sinc(_OFFSETS / _LOBES)
_LANCZOS = (_SINCS / _SINCS.sum(1, keepdims=True)).astype(np.float32)
"""(phases, taps) interpolation that hardly blurs a pulse."""


def clock_bins_of(sensor: Sensor, bin_width_s: float) -> Floats | None:
    """(pixels,) how much later than the usual pixel's each clock runs; None if they all agree."""
    if sensor.range_offset_m is None:
        return None
    late_bins = (
        np.nan_to_num(sensor.range_offset_m - np.nanmedian(sensor.range_offset_m)) * 2 / LIGHT_SPEED_M_S / bin_width_s
    )
    shifts = np.clip(late_bins, -MOST_SHIFT_BINS, MOST_SHIFT_BINS).astype(np.float32).ravel()
    return shifts if abs(shifts).max() > _LEAST_SHIFT_BINS else None


def delayed(pages: Pages, light: Floats, delay: Floats) -> Floats:
    """The light as it arrives when `delay[k]` of it comes k bins late."""
    return _filtered(pages, light, delay[None], *np.zeros((2, pages.rows * pages.cols), np.int32))


def shifted(pages: Pages, values: Floats, later_bins: Floats) -> Floats:
    """Each pixel's values, that much later."""
    whole, phase = np.divmod(np.rint(later_bins * _PHASES).astype(np.int32), _PHASES)
    return _filtered(pages, values, _LANCZOS, phase, whole + np.int32(1 - _LOBES))


def _filtered(pages: Pages, values: Floats, taps: Floats, row: Integers, first_lag: Integers) -> Floats:
    result = empty_values(pages)
    in_parallel(_filter, len(row), pages, values, taps, row, first_lag, result, even=True)
    return result


@kernel
def _filter(
    first: int, end: int, pages: Pages, values: Floats, taps: Floats, row: Integers, first_lag: Integers, result: Floats
) -> None:
    line = np.zeros(line_length(pages) + taps.shape[1], np.float32)[taps.shape[1] :]
    for pixel in range(first, end):
        unpack(pages, values, pixel, line)
        for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
            sums, at = splat(0.0), line_start(pages, entry) - first_lag[pixel]
            for lag in range(taps.shape[1]):
                sums += load(line, at - lag) * taps[row[pixel], lag]
            store(result, entry * LANES, sums)
        wipe(pages, pixel, line)
