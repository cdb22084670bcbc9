"""Telling the user how well the calibration describes a frame, and what else the frame shows of its sensor."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ghostviewer.core.methods.joint.echoes.verdicts import Rules
from ghostviewer.core.methods.joint.glare.solution import GlareSolution
from ghostviewer.core.methods.joint.light.frame import FrameLight
from ghostviewer.core.methods.joint.survey.detector import DetectorFit
from ghostviewer.core.model.pulse import Pulse
from ghostviewer.core.model.result import ModelFit, Verdict
from ghostviewer.core.model.sensor import Timing
from ghostviewer.core.pipeline.frame_job import FrameJob

_NOTABLE_GAIN = 1.2
_GAIN_PER_DECADE = 0.35
"""A saturated source's flux is extrapolated from its edge, so its glare may seem off by this much more for each
decade above _SURE_FLUX, with a clean lens.
"""
_SURE_FLUX = 5.0
_NOTABLE_ERROR = 0.08
_TAIL_DECAYS = 7
"""How much of a slow tail goes into a saved pulse."""


def model_fit(job: FrameJob, light: FrameLight, solved: GlareSolution, rules: Rules) -> ModelFit:
    described, detector, drift = job.timing, light.detector, solved.drift
    timing, probes = detector.timing, drift.probes if drift else 0
    error, strength = (drift.error, drift.strength) if drift and probes else (solved.stated_error, 1.0)
    dead_time_ratio = timing.dead_time_s / described.dead_time_s if 0 < described.dead_time_s < np.inf else 1.0
    warnings = (
        *_glare_warnings(solved, strength, error if probes else 0, light.deepest_flux),
        *_overrides(described, detector),
    )
    return ModelFit(
        probes,
        strength,
        error,
        detector.stretch,
        dead_time_ratio,
        detector.trail.afterpulse_share,
        warnings,
        detector.trail.afterpulse_decay_bins * described.bin_width_s,
        _sensor_fields(job, light),
        dict(_findings(job, light, solved, rules)),
    )


def _glare_warnings(solved: GlareSolution, strength: float, error: float, deepest_flux: float) -> Iterator[str]:
    notable = _NOTABLE_GAIN * (1 + _GAIN_PER_DECADE * np.log10(max(deepest_flux / _SURE_FLUX, 1)))
    if solved.unexplained:
        yield "The GSF cannot explain this glare. The GSF or the pulse may be wrong."
    if strength > notable:
        yield f"Glare is {strength:.1f} times as strong as calibrated. Clean the lens, or refine the GSF."
    if strength < 1 / notable:
        yield f"Glare is {strength:.0%} of what was calibrated. The GSF may be for other optics."
    if error > max(_NOTABLE_ERROR, 2 * solved.stated_error):
        yield f"Glare differs from the GSF's shape by {error:.0%}, so faint objects in it may be missed."


def _overrides(described: Timing, detector: DetectorFit) -> Iterator[str]:
    """One sentence for each field of the description that the frame contradicts."""
    timing = detector.timing
    if detector.stretch != 1:
        yield f"The pulse is {detector.stretch:.2f} times as wide as the sensor's description says."
    if timing.dead_time_s != described.dead_time_s:
        found_ns, described_ns = timing.dead_time_s * 1e9, described.dead_time_s * 1e9
        yield f"The dead time is {found_ns:.1f} ns; the sensor's description says {described_ns:.1f} ns."
    if timing.paralysable != described.paralysable:
        yield f"The dead time is {'' if timing.paralysable else 'not '}paralysable, unlike in the sensor's description."
    if timing.trials != described.trials:
        yield f"The frame shows {timing.trials} trials; the description says {described.trials}."
    if timing.count_limit != described.count_limit:
        yield f"Counts clip at {timing.count_limit}, which the sensor's description does not say."


def _sensor_fields(job: FrameJob, light: FrameLight) -> dict[str, Any]:
    timing, trail, merged = light.detector.timing, light.detector.trail, job.setup.merged_bins
    names = ("trials", "dead_time_s", "paralysable", *["count_limit"] * (merged == 1))
    fields = {name: getattr(timing, name) for name in names if getattr(timing, name) != getattr(job.timing, name)}
    if light.backdrop.uneven and job.setup.bin_widths is None and merged == 1:
        fields["bin_widths"] = light.backdrop.widths[: timing.bins]
    if light.detector.stretch != 1 or trail.tail_share:
        fields["pulse"] = pulse = light.detector.pulse
        if trail.tail_share:
            steps = trail.tail_decay_bins * timing.bin_width_s / pulse.step_s
            tail = np.exp(-np.arange(int(_TAIL_DECAYS * steps) + 1) / steps)
            response = trail.tail_share * tail / tail.sum() + np.eye(1, len(tail))[0]
            fields["pulse"] = Pulse(np.convolve(pulse.samples, response), pulse.step_s)
            # Time zero is that of the centroid, which the tail moves.
            fields["time_zero_s"] = job.setup.timing.time_zero_s + float(pulse.edges_s[0] - fields["pulse"].edges_s[0])
    return fields


def _findings(job: FrameJob, light: FrameLight, solved: GlareSolution, rules: Rules) -> Iterator[tuple[str, str]]:
    backdrop, timing, trail = light.backdrop, light.detector.timing, light.detector.trail
    if solved.outside:
        places = dict.fromkeys(
            f"beyond the {each.edge} edge at {timing.range_m(np.asarray(each.time_bins)):.1f} m"
            for each in solved.outside
        )
        yield "Outside the frame", f"A source lies {', and one '.join(places)}."
    if rules.stray_share:
        yield (
            "Stray glare",
            "Many pixels hold faint echoes that they see through, as surfaces outside the frame would cast.",
        )
    if backdrop.hazy:
        yield (
            "Haze",
            f"Backscatter of up to {backdrop.haze.max() / job.setup.merged_bins:.0f} counts a bin is taken out.",
        )
    elif rules.screen.verdict == Verdict.HAZE:
        yield "Haze", "Nearly every pixel has the same faint return just off the sensor, and sees through it."
    if rules.screen.verdict == Verdict.COVER_GLASS:
        yield "Cover glass", "Nearly every pixel has a return at the sensor, and sees through it."
    if trail.tail_share:
        decay_ns = trail.tail_decay_bins * timing.bin_width_s * 1e9
        yield "Slow tail", f"{trail.tail_share:.1%} of each return trails it, and dies away in {decay_ns:.0f} ns."
    if rules.crosstalk:
        yield (
            "Crosstalk",
            f"{rules.crosstalk:.1%} of a pixel's counts appear in each neighbour, or the focus is that soft.",
        )
    if backdrop.uneven and job.setup.bin_widths is None:
        yield "Uneven bins", f"Their widths vary by {backdrop.widths.std():.0%}."
    if backdrop.end_bin < timing.bins:
        yield "Padding", f"The bins from {backdrop.end_bin * job.setup.merged_bins} on hold no measurement."
