"""The published pile-up correction: tables of what dead time does to an echo's count, mean time and variance."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.kernels.template import window_reach
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.model.arrays import Floats, Integers
from ghostviewer.core.model.pileup import background_rate, detected_share
from ghostviewer.core.model.sensor import Timing
from ghostviewer.core.pipeline.echoes import Moments

_FLUX = np.geomspace(1e-3, 200, 128)
_BACKGROUND = np.r_[0, np.geomspace(1e-4, 0.05, 11)]
_PHASES = 8
_VARIANCE_FROM_FLUX = 2.0
"""Photons a trial below which the variance hardly moves, so the count must give the flux."""
_SATURATED_SHARE = 0.99
"""Of the trials. Past it a count no longer tells the flux, and the least that it could be is taken."""


class PileupCurves(NamedTuple):
    """What an echo of each `flux`, in photons a trial, measures. Arrays are (..., fluxes)."""

    flux: Floats
    counts: Floats
    """Detections a trial in the window."""
    shift_bins: Floats
    """How much earlier than the pulse's centroid their mean time lies."""
    variance_bins2: Floats


class PileupTable:
    """Curves for each level of background, averaged over where in a bin the echo lies."""

    def __init__(self, timing: Timing, window_bins: int = 0) -> None:
        self.timing = timing
        reach = window_reach(timing, window_bins)
        lead = int(-timing.pulse.edges_s[0] / timing.bin_width_s) + reach + 2
        bins = lead + 2 * reach + 4
        centroids = lead + (np.arange(_PHASES) + 0.5) / _PHASES
        pulses = timing.pulse.binned(centroids, bins, timing.bin_width_s)
        # One of the fluxes is zero: it gives the background that is subtracted.
        rate = np.r_[0, _FLUX][:, None, None] * pulses + _BACKGROUND[:, None, None, None]
        endless = replace(timing, bins=bins, dead_time_s=np.inf) if timing.first_photon else replace(timing, bins=10**9)
        detected = detected_share(rate, endless)
        excess = detected[:, 1:] - detected[:, :1]
        windows = np.lib.stride_tricks.sliding_window_view(excess, 2 * reach + 1, -1)
        start = (windows @ timing.pulse.binned(reach + 0.5, 2 * reach + 1, timing.bin_width_s)).argmax(-1)
        window = np.take_along_axis(excess, start[..., None] + np.arange(2 * reach + 1), -1)
        offsets, counts = np.arange(2 * reach + 1) + 0.5, window.sum(-1)
        mean = window @ offsets / counts
        self._curves = PileupCurves(
            np.broadcast_to(_FLUX, counts.shape[:2]).copy(),
            np.maximum.accumulate(counts.mean(-1), -1),
            (centroids - start - mean).mean(-1),
            (window @ offsets**2 / counts - mean**2).mean(-1),
        )
        falling = self._curves.variance_bins2[:, np.searchsorted(_FLUX, _VARIANCE_FROM_FLUX) :]
        np.minimum.accumulate(falling, -1, out=falling)

    def curves(self, background_counts: float) -> PileupCurves:
        """The curves for a background of this many counts a bin."""
        row = self._rows(np.array([background_counts]))[0]
        return PileupCurves(*(values[row] for values in self._curves))

    def undo(self, moments: Moments, *, threshold: float) -> tuple[Floats, Floats]:
        """Each echo's flux in photons a trial and its true time. Those under `threshold` count as free of pile-up."""
        flux, time_bins = np.zeros((2, *moments.counts.shape), np.float32)
        rows, trials = self._rows(moments.background), float(self.timing.trials)
        has_widths = bool(moments.variance_bins2.any())  # A sensor's own list of echoes may not.
        in_parallel(
            _undo, len(flux), moments, self._curves, rows, trials, float(threshold), has_widths, flux, time_bins
        )
        return flux, time_bins

    def _rows(self, background_counts: Floats) -> Integers:
        return np.searchsorted(
            (_BACKGROUND[1:] + _BACKGROUND[:-1]) / 2, background_rate(background_counts, self.timing)
        )


@helper
def _position(curve: Floats, row: int, low: int, value: float, sign: float) -> float:
    """The fractional index, from `low` on, at which a curve that rises (sign 1) or falls (-1) reaches a value."""
    high = curve.shape[1] - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if sign * curve[row, middle] < sign * value else (low, middle)
    step = curve[row, high] - curve[row, low]
    return low + (min(max((value - curve[row, low]) / step, 0.0), 1.0) if step else 0.0)


@helper
def _value(curve: Floats, row: int, position: float) -> float:
    low = min(int(position), curve.shape[1] - 2)
    return float(curve[row, low] + (position - low) * (curve[row, low + 1] - curve[row, low]))


@kernel
def _undo(
    first: int,
    end: int,
    moments: Moments,
    curves: PileupCurves,
    rows: Integers,
    trials: float,
    threshold: float,
    has_widths: bool,
    flux: Floats,
    time_bins: Floats,
) -> None:
    bright = int(_position(curves.flux, 0, 0, _VARIANCE_FROM_FLUX, 1.0)) + 1
    for pixel in range(first, end):
        row = rows[pixel]
        for slot in range(flux.shape[1]):
            counts = moments.counts[pixel, slot] / trials
            if counts <= 0:
                break
            position = 0.0
            flux[pixel, slot] = counts * curves.flux[row, 0] / curves.counts[row, 0]
            if counts > max(threshold, curves.counts[row, 0]):
                position = _position(curves.counts, row, 0, counts, 1.0)
                if not has_widths:
                    position = _position(curves.counts, row, 0, min(counts, _SATURATED_SHARE), 1.0)
                elif position > bright:
                    position = _position(curves.variance_bins2, row, bright, moments.variance_bins2[pixel, slot], -1.0)
                flux[pixel, slot] = _value(curves.flux, row, position)
            time_bins[pixel, slot] = moments.time_bins[pixel, slot] + _value(curves.shift_bins, row, position)
