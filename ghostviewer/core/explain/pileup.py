"""What dead time did to one echo."""

from dataclasses import dataclass

import numpy as np

from ghostviewer.core.analysis.traces import Traces, traces_of
from ghostviewer.core.explain.pixel import percent
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.capture import Frame
from ghostviewer.core.model.result import Result


@dataclass(frozen=True, eq=False)
class PileupCurve:
    """What the model expects of an echo of each flux, and what was measured of this one."""

    title: str
    expected: Floats
    measured: float | None


@dataclass(frozen=True, eq=False)
class PileupExplanation:
    bins: tuple[int, int]
    """The start and stop of the bins about the echo."""
    traces: Traces
    flux: float
    fluxes: Floats
    curves: tuple[PileupCurve, ...]
    """Detections, shift and variance."""
    sentence: str


def explain_pileup(frame: Frame, result: Result, row: int, col: int, echo: int) -> PileupExplanation | None:
    """None if the method does not estimate flux."""
    from ghostviewer.core.pipeline.pileup_table import PileupTable

    at, timing = (row, col, echo), result.timing
    if result.echo_flux is None or not result.echo_flux[at] > 0:
        return None
    flux, background = float(result.echo_flux[at]), float(result.background[row, col])
    start = int(result.echo_window_start[at])
    one = traces_of(frame, result, np.array([row]), np.array([col]))
    traces = Traces(*(None if values is None else values[0] for values in vars(one).values()))
    variance = None
    if traces.measured is not None:
        window = np.maximum(traces.measured[max(start, 0) : start + result.window_bins] - background, 0)
        variance = float(np.cov(np.arange(len(window)), aweights=window, ddof=0)) if window.any() else None
    model = PileupTable(timing, result.window_bins).curves(background)
    detections = float(result.echo_counts[at]) / timing.trials
    shift_m = float(result.echo_measured_range_m[at] - result.echo_range_m[at])
    curves = (
        PileupCurve("Detections a trial", model.counts, detections),
        PileupCurve("Range shift (cm)", -model.shift_bins * timing.metres_per_bin * 100, shift_m * 100),
        PileupCurve("Variance (bins²)", model.variance_bins2, variance),
    )
    sentence = (
        f"Of {flux:.3g} photons a trial, {percent(min(detections / flux, 1))} were detected, and the echo read "
        f"{abs(shift_m) * 100:.1f} cm too {'near' if shift_m <= 0 else 'far'}."
    )
    bins = max(start - result.window_bins, 0), min(start + 2 * result.window_bins, timing.bins)
    return PileupExplanation(bins, traces, flux, model.flux, curves, sentence)
