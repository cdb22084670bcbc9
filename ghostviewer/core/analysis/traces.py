"""Histograms to plot: of a pixel, of a sum of pixels, or along a line of them."""

from dataclasses import dataclass

import numpy as np

from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.capture import EchoList, Frame
from ghostviewer.core.model.result import Result
from ghostviewer.core.model.sensor import LIGHT_SPEED_M_S, Sensor

_PIXELS_AT_ONCE = 1024
MOST_PREDICTED_PIXELS = 4096


@dataclass(frozen=True, eq=False)
class Traces:
    """Counts a bin, along the last axis. None where it is not known."""

    measured: Floats | None
    real: Floats | None = None
    """The surfaces' own pulses, as they would be without pile-up."""
    glare: Floats | None = None
    """The predicted glare, as it would be without pile-up."""
    fitted: Floats | None = None
    """Both, and the background, as the detector would count them."""

    def named(self) -> dict[str, Floats]:
        return {name: values for name, values in vars(self).items() if values is not None}


def traces_of(frame: Frame, result: Result | None, rows: Array, cols: Array, *, fitted: bool = True) -> Traces:
    """(pixels, bins) at these pixels. The fitted counts take by far the longest."""
    measured = None if isinstance(frame, EchoList) else frame[rows, cols].astype(float)
    if result is None or result.echo_flux is None:
        return Traces(measured)
    from ghostviewer.core.analysis.prediction import predicted_histograms

    predicted = predicted_histograms(result, rows, cols)
    glare = predicted.glare if result.glare_model else None
    return Traces(measured, predicted.real, glare, predicted.detected if fitted else None)


def summed_traces(frame: Frame, result: Result | None, region: Region, *, fitted: bool = True) -> Traces:
    """(bins,) summed over a region. Past MOST_PREDICTED_PIXELS only the measured counts are given."""
    height, width, _ = (frame.counts if isinstance(frame, EchoList) else frame).shape
    inside = region.mask(height, width)
    rows, cols = np.nonzero(inside)
    if rows.size > MOST_PREDICTED_PIXELS:
        if isinstance(frame, EchoList):
            return Traces(None)
        return Traces(frame[region.window].sum((0, 1), dtype=float, where=inside[region.window][..., None]))
    sums: dict[str, Floats] = {}
    for start in range(0, rows.size, _PIXELS_AT_ONCE):
        part = slice(start, start + _PIXELS_AT_ONCE)
        for name, values in traces_of(frame, result, rows[part], cols[part], fitted=fitted).named().items():
            sums[name] = sums.get(name, 0) + values.sum(0, dtype=float)
    return Traces(sums.pop("measured", None), **sums)


def axis_units(sensor: Sensor) -> tuple[str, ...]:
    """Those of m, ns and bins that the sensor's description allows."""
    if sensor.bin_width_s is None:
        return ("bins",)
    return ("ns", "bins") if sensor.time_zero_s is None else ("m", "ns", "bins")


def on_axis(time_bins: Floats, sensor: Sensor, unit: str, pixel: tuple[int, int] | None = None) -> Floats:
    """Times in bins, in one of `axis_units`. Metres allow for the range offset of `pixel`."""
    if unit == "bins" or sensor.bin_width_s is None:
        return time_bins
    if unit == "ns" or sensor.time_zero_s is None:
        return time_bins * sensor.bin_width_s * 1e9
    offset_m = 0.0 if pixel is None or sensor.range_offset_m is None else float(sensor.range_offset_m[pixel])
    return (time_bins * sensor.bin_width_s - sensor.time_zero_s) * LIGHT_SPEED_M_S / 2 - offset_m


def occupied_bins(result: Result) -> tuple[int, int]:
    """The start and stop of the bins in which the frame has its surfaces and ghosts, with a margin."""
    step = max(result.sensor.rows // 48, 1)
    sample, bins = np.s_[::step, ::step], result.timing.bins
    slots = np.stack([result.best_echo[sample], result.brightest_echo[sample]], -1)
    starts = np.take_along_axis(result.echo_window_start[sample], slots, -1)[slots >= 0]
    if not starts.size:
        return 0, bins
    first, last = np.percentile(starts, (0.1, 99.9))
    margin, grain = max((last - first) / 6, 1.5 * result.window_bins), max(bins // 64, 1)
    stop = int(np.ceil((last + 2 * result.window_bins + margin) / grain)) * grain
    return max(int((first - margin) // grain) * grain, 0), min(stop, bins)
