"""Telling the user how well the calibration describes a frame."""

import numpy as np

from ghostviewer.core.methods.joint.detector_fit import DetectorFit
from ghostviewer.core.methods.joint.glare_solution import GlareSolution
from ghostviewer.core.model.result import ModelFit
from ghostviewer.core.model.sensor import Timing


def model_fit(described: Timing, detector: DetectorFit, solved: GlareSolution) -> ModelFit:
    witnesses = solved.fit.witnesses if solved.fit else 0
    error = solved.fit.error if solved.fit and witnesses else solved.stated_error
    dead_time_ratio = detector.timing.dead_time_s / described.dead_time_s if 0 < described.dead_time_s < np.inf else 1.0
    warnings = []
    if solved.unexplained:
        warnings.append(
            "The GSF cannot explain this glare. Its source may lie outside the frame, or the GSF or the pulse be wrong."
        )
    if solved.gain > 1.2:
        warnings.append(f"Glare is {solved.gain:.1f} times as strong as calibrated. Clean the lens, or refine the GSF.")
    if solved.gain < 1 / 1.2:
        warnings.append(f"Glare is {solved.gain:.0%} of what was calibrated. The GSF may be for other optics.")
    if witnesses and error > max(0.08, 2 * solved.stated_error):
        warnings.append(f"Glare differs from the GSF's shape by {error:.0%}, so faint objects in it may be missed.")
    if abs(detector.stretch - 1) > 0.045:
        warnings.append(f"The pulse is {detector.stretch:.2f} times as wide as the sensor's description says.")
    if abs(dead_time_ratio - 1) > 0.05:
        found_ns, described_ns = detector.timing.dead_time_s * 1e9, described.dead_time_s * 1e9
        warnings.append(f"The dead time is {found_ns:.1f} ns; the sensor's description says {described_ns:.1f} ns.")
    if detector.timing.trials != described.trials:
        warnings.append(f"The frame shows {detector.timing.trials} trials; the description says {described.trials}.")
    afterpulses = detector.afterpulses
    return ModelFit(
        witnesses,
        solved.gain,
        error,
        detector.stretch,
        dead_time_ratio,
        afterpulses.share,
        tuple(warnings),
        afterpulses.decay_bins * described.bin_width_s,
    )
