"""Time zero from one pixel whose distance is known. The pixel's strongest return may be a ghost, so none is guessed."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ghostviewer.calibration.sensor.fit import Estimate, in_ns, not_found
from ghostviewer.calibration.sensor.piled_returns import fit_pileup
from ghostviewer.calibration.sensor.returns import Returns, background_of, histograms_in
from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.capture import Capture, pixel_trials_of
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.pulse import Pulse
from ghostviewer.core.model.sensor import LIGHT_SPEED_M_S

_LEAST_SIGMA = 6
_OUTSHONE = 3
_BRIGHT_OVER_USUAL = 10
_AFTERPULSE_SHARE = 0.1


@dataclass(frozen=True)
class PixelReturn:
    peak_bin: int
    height: float
    """Counts above the background."""
    may_be_glare: bool
    """Whether a far brighter return arrives elsewhere in the frame at its time."""

    def __str__(self) -> str:
        return f"bin {self.peak_bin}" + " (may be glare)" * self.may_be_glare


def returns_in_pixel(
    counts: Array, row: int, col: int, width_bins: float, rows_per_group: int = 0
) -> list[PixelReturn]:
    """The clear returns in one pixel of (rows, cols, bins) counts, nearest first."""
    reach, histogram = int(np.ceil(max(width_bins, 1))), counts[row, col].astype(float)
    background = float(background_of(histogram))
    smooth = ndimage.uniform_filter1d(histogram, reach, mode="nearest")
    valleys = ndimage.minimum_filter1d(smooth, 6 * reach + 1, mode="nearest")
    clear = smooth - np.maximum(valleys, background) > _LEAST_SIGMA * np.sqrt((smooth + 1) / reach)
    peaks = np.flatnonzero(clear & (smooth == ndimage.maximum_filter1d(smooth, 2 * reach + 1)))
    usual = float(np.median(counts.max(-1)))
    # Under a scan, glare comes from the pixel's own group and from what the beam spills on.
    lit = counts[max(row - 2 * rows_per_group, 0) : row + 2 * rows_per_group + 1] if rows_per_group else counts
    other_bins, other_heights = lit.argmax(-1), lit.max(-1)
    found = []
    for peak in peaks[np.diff(peaks, prepend=-2 * reach) > reach]:
        start = max(peak - reach // 2 - 1, 0)
        peak_bin = int(start + histogram[start : peak + reach // 2 + 2].argmax())
        # Pile-up moves a source ahead of its glare.
        meanwhile = (other_bins >= peak_bin - 2 * reach) & (other_bins <= peak_bin + reach)
        brightest = float(other_heights[meanwhile].max(initial=0))
        outshone = brightest > max(_OUTSHONE * histogram[peak_bin], _BRIGHT_OVER_USUAL * usual)
        found.append(PixelReturn(peak_bin, histogram[peak_bin] - background, bool(outshone)))
    return found


def estimate_time_zero(capture: Capture, row: int, col: int, range_m: float, near_bin: float | None = None) -> Estimate:
    """Time zero, from a pixel that sees a surface `range_m` away along its ray.

    `near_bin` says which return that is. It is needed if the pixel has several, or one that may be glare.
    """
    sensor = capture.sensor
    if sensor.bin_width_s is None or sensor.pulse is None:
        raise InputError("time zero needs the bin width and the pulse; give or estimate them first")
    if not (0 <= row < sensor.rows and 0 <= col < sensor.cols):
        raise InputError(f"row {row}, column {col} is outside the sensor's {sensor.rows} x {sensor.cols} pixels")
    if not 0 <= range_m < np.inf:
        raise InputError(f"the known distance must be 0 m or more, not {range_m}")
    pulse, counts = Pulse(sensor.pulse.samples, sensor.pulse.step_s / sensor.bin_width_s), histograms_in(capture, 0)
    found, place = returns_in_pixel(counts, row, col, pulse.width_s, sensor.rows_per_group), f"row {row}, column {col}"
    if not found:
        return not_found(f"{place} has no clear return")
    if (chosen := _chosen(found, near_bin, pulse.width_s)) is None:
        listed = " and ".join(map(str, found))
        return not_found(f"{place} peaks in {listed}; say which is the surface, or pick another pixel")
    histogram = np.asarray(counts[row, col])[None]
    if histogram[0, chosen.peak_bin] >= (sensor.count_limit or np.inf):
        return not_found(f"the return at {place} clips; pick a dimmer surface")
    returns = Returns(histogram, np.array([chosen.peak_bin]), background_of(histogram), 0, np.ones(1), np.zeros(1))
    dead_bins = (sensor.dead_time_s or np.inf) / sensor.bin_width_s
    # Behind another return, or where pixels stop early, the count no longer tells the flux.
    counted = chosen is found[0] and pixel_trials_of(counts) is None
    fit = fit_pileup(returns, pulse, trials=sensor.trials if counted else None, dead_bins=dead_bins)
    offset_m = 0.0 if sensor.range_offset_m is None else float(sensor.range_offset_m[row, col])
    time_s = float(fit.time_bins[0]) * sensor.bin_width_s - 2 * (range_m + offset_m) / LIGHT_SPEED_M_S
    time_s -= capture.time_shift_s(0)
    error_s = float(fit.time_error_bins[0]) * sensor.bin_width_s
    return Estimate(time_s, error_s, f"{in_ns(time_s, error_s)}, from {range_m:g} m at {place}, {chosen}")


def _chosen(found: list[PixelReturn], near_bin: float | None, width_bins: float) -> PixelReturn | None:
    if near_bin is not None:
        nearest = min(found, key=lambda each: abs(each.peak_bin - near_bin))
        return nearest if abs(nearest.peak_bin - near_bin) <= 2 * max(width_bins, 1) else None
    first, *later = found
    alone = all(each.height < _AFTERPULSE_SHARE * first.height for each in later)
    return first if alone and not first.may_be_glare else None
