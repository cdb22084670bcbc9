"""The glare-free light of all pixels, solved for together. docs/method.md explains each stage."""

from dataclasses import replace

import numpy as np

from ghostviewer.core.glare.operator import widest_spill_rows
from ghostviewer.core.kernels.lanes import LANES
from ghostviewer.core.kernels.template import pulse_template
from ghostviewer.core.kernels.threads import meanwhile
from ghostviewer.core.methods.joint import echo_table as field
from ghostviewer.core.methods.joint.clipping import unclipped
from ghostviewer.core.methods.joint.detector_fit import Afterpulses, DetectorFit, fit_detector
from ghostviewer.core.methods.joint.glare_fit import Spread, spread_of
from ghostviewer.core.methods.joint.glare_solution import solve_glare
from ghostviewer.core.methods.joint.inference import infer_hidden
from ghostviewer.core.methods.joint.judge import Rules, judge
from ghostviewer.core.methods.joint.linear import Linear, linearise
from ghostviewer.core.methods.joint.listed import linear_from_moments
from ghostviewer.core.methods.joint.model_fit import model_fit
from ghostviewer.core.model.arrays import Mask
from ghostviewer.core.model.beam import scan_rings
from ghostviewer.core.model.capture import EchoList
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.pulse import Pulse
from ghostviewer.core.model.settings import Settings
from ghostviewer.core.pipeline.findings import Findings
from ghostviewer.core.pipeline.frame_job import FrameJob, Setup
from ghostviewer.core.pipeline.light import gather_light

_ERROR_WEIGHT = 0.8
"""A pixel is searched for noise at every bin, but has few ghosts: 5 sigma for the one is matched by 4 for the other."""
_BALANCE_REACH = 3.0
"""The balance's ends multiply and divide the allowed glare error by this."""


def prepare(setup: Setup, settings: Settings) -> None:
    _spread(setup, settings)


def find(job: FrameJob) -> Findings:
    settings, operator, reach = job.settings, job.setup.operator(job.settings), job.setup.reach()
    detector, linear = _light_of(job, late_bins=len(operator.delay) - 1 if operator else 0)
    timing = detector.timing
    template = pulse_template(timing.pulse, timing.bin_width_s, detector.stretch)
    spread = _spread(job.setup, settings) if settings.follow_drift else None
    solved = job.stages.run(
        "Solving for glare",
        0.4,
        (operator, settings.follow_drift),
        lambda: solve_glare(linear, operator, spread, timing.trials),
    )

    def decide() -> Findings:
        leeway = _ERROR_WEIGHT * _BALANCE_REACH ** (1 - 2 * settings.balance)
        rules = Rules(
            settings.detection_sigma,
            solved.error * np.float32(leeway),
            solved.scale,
            float(timing.trials),
            0 if timing.first_photon or isinstance(job.frame, EchoList) else int(timing.dead_bins + 0.5),
            (np.arange(2 * reach + 1 + LANES) <= 2 * reach).astype(np.float32),
            reach,
            job.gate(),
        )
        table = judge(linear, solved.glare, template, rules, settings.echoes)
        blinded = infer_hidden(
            linear, solved.glare, template, rules, table, _cut_short(job), place=settings.infer_hidden
        )
        values = table.values
        return Findings(
            replace(timing, pulse=_stretched(timing.pulse, detector.stretch)),
            linear.background,
            reach,
            table.verdict,
            counts=values[field.COUNTS],
            middle_bin=values[field.TIME],
            measured_time_bins=values[field.MEASURED],
            time_bins=values[field.TIME],
            confidence=values[field.SURENESS],
            rank=values[field.SURENESS],
            flux=values[field.FLUX],
            glare=values[field.GLARE] if operator else None,
            source_flux=values[field.SOURCE],
            time_sigma_bins=values[field.SIGMA],
            blinded=blinded,
            operator=solved.operator,
            fit=model_fit(job.timing, detector, solved),
        )

    return job.stages.run("Judging echoes", 0.75, settings, decide)


def _light_of(job: FrameJob, late_bins: int) -> tuple[DetectorFit, Linear]:
    """The frame with pile-up undone, and the detector that it shows."""
    settings = job.settings
    if isinstance(job.frame, EchoList):
        moments, table = job.moments(window_bins=0), job.setup.pileup_table()
        listed = (moments, table, job.shape, settings.pileup, job.least_variance, late_bins)
        key = (settings.pileup, job.least_variance, late_bins)
        return DetectorFit(job.timing), job.stages.run(
            "Undoing pile-up", 0.2, key, lambda: linear_from_moments(*listed)
        )
    found = job.search(late_bins=late_bins)

    def undo_pileup() -> tuple[DetectorFit, Linear]:
        cube = job.cube()
        gathering = meanwhile(lambda: gather_light(cube, found, job.timing))
        detector = fit_detector(cube, found, job.timing, trust_description=not settings.follow_drift)
        light = gathering.result()
        timing = detector.timing if settings.pileup else replace(detector.timing, dead_time_s=0.0)
        fullest = float(light.peak_counts.max())
        if timing.dead_bins >= 1 and fullest > 1.02 * timing.trials:
            raise InputError(
                f"a bin holds {fullest:.0f} counts, more than the sensor's {job.timing.trials} trials can give; "
                "trials are laser pulses times SPADs a pixel, over all summed exposures"
            )
        template = pulse_template(timing.pulse, timing.bin_width_s, detector.stretch)
        afterpulses = detector.afterpulses if settings.pileup else Afterpulses(share_doubt=0)
        whole = unclipped(light, timing, template)
        linear = linearise(whole, timing, template, afterpulses=afterpulses, least_variance=job.least_variance)
        return detector, linear._replace(counts=light.counts)

    return job.stages.run("Undoing pile-up", 0.2, (settings.pileup, settings.follow_drift), undo_pileup)


def _cut_short(job: FrameJob) -> Mask | None:
    """(pixels,) where a sensor's list of echoes is full, so that a missing echo proves nothing."""
    if not isinstance(job.frame, EchoList):
        return None
    room = min(job.frame.counts.shape[-1], job.settings.echoes)
    return np.asarray(np.count_nonzero(job.frame.counts, axis=-1).ravel() >= room)


def _spread(setup: Setup, settings: Settings) -> Spread | None:
    operator = setup.operator(settings)
    if operator is None:
        return None

    def make() -> Spread:
        if settings.band_rows:
            return spread_of(operator, np.where(operator.scan > 0, 0, -1))
        rings = scan_rings(setup.sensor)
        return spread_of(operator, np.where(rings <= widest_spill_rows(setup.sensor, operator.gsf), rings, -1))

    return setup.table("spread", (settings.band_rows, settings.glare_growth), make)


def _stretched(pulse: Pulse, stretch: float) -> Pulse:
    return pulse if stretch == 1 else Pulse(pulse.samples, pulse.step_s * stretch)
