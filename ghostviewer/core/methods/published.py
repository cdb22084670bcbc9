"""The method of Gump, Henley, Cheong, Prabhakara and Gupta (CVPR 2026)."""

import math

import numpy as np

from ghostviewer.core.glare.model import echo_glare
from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.kernels.template import pulse_template
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.model.arrays import Floats, Integers
from ghostviewer.core.model.result import Verdict
from ghostviewer.core.model.settings import Settings
from ghostviewer.core.pipeline.echoes import Moments
from ghostviewer.core.pipeline.findings import Findings, Gate, in_gate
from ghostviewer.core.pipeline.frame_job import FrameJob, Setup


def prepare(setup: Setup, settings: Settings) -> None:
    setup.operator(settings)
    setup.pileup_table(settings.window_bins)


def find(job: FrameJob) -> Findings:
    settings, timing = job.settings, job.timing
    moments = job.moments(window_bins=settings.window_bins)
    table, operator = job.setup.pileup_table(settings.window_bins), job.setup.operator(settings)
    threshold = settings.pileup_threshold if settings.pileup else np.inf
    flux, time_bins = job.stages.run(
        "Undoing pile-up", 0.5, threshold, lambda: table.undo(moments, threshold=threshold)
    )
    glare = np.zeros_like(flux)
    if operator:
        template = pulse_template(timing.pulse, timing.bin_width_s)
        inputs = (operator, template, job.shape, flux, flux, time_bins, moments.reach)
        glare = job.stages.run("Predicting glare", 0.6, operator, lambda: echo_glare(*inputs))
    verdict, confidence = np.zeros(flux.shape, np.uint8), np.zeros_like(flux)
    dead_bins = timing.dead_bins if settings.pileup else 0.0
    limits = float(timing.trials), float(dead_bins), settings.pileup, settings.confidence_threshold
    in_parallel(_select, len(flux), moments, time_bins, glare, job.gate(), *limits, verdict, confidence)
    return Findings(
        timing,
        moments.background,
        moments.reach,
        verdict,
        moments.counts,
        moments.middle_bin,
        measured_time_bins=moments.time_bins,
        time_bins=time_bins,
        confidence=confidence,
        rank=confidence,
        flux=flux,
        glare=glare if operator else None,
        source_flux=flux,
        operator=operator,
    )


@helper
def surprise(counts: float, trials: float, chance: float) -> float:
    """The paper's confidence C = -ln Binomial(counts; trials, chance), by Stirling's series; 0 below the mean."""
    chance, counts = min(max(chance, 1e-9), 1 - 1e-9), min(counts, trials - 0.5)
    if counts < trials * chance:
        return 0.0
    misses = trials - counts
    divergence = counts * math.log(counts / (trials * chance)) + misses * math.log(misses / (trials * (1 - chance)))
    return max(divergence + 0.5 * math.log(2 * math.pi * counts * misses / trials) + 1 / (12 * counts), 0.0)


@kernel
def surprises(counts: Floats, trials: float, chance: Floats) -> Floats:
    values = np.zeros(len(counts))
    for index in range(len(counts)):
        values[index] = surprise(counts[index], trials, chance[index])
    return values


@kernel
def _select(
    first: int,
    end: int,
    moments: Moments,
    time_bins: Floats,
    glare: Floats,
    gate: Gate,
    trials: float,
    dead_bins: float,
    pileup: bool,
    threshold: float,
    verdict: Integers,
    confidence: Floats,
) -> None:
    for pixel in range(first, end):
        background = moments.background[pixel] * (2 * moments.reach + 1)
        any_kept, fallback, most_excess = False, -1, -np.inf
        for slot in range(glare.shape[1]):
            counts = moments.counts[pixel, slot] + background
            if moments.counts[pixel, slot] <= 0:
                break
            armed = 1.0
            for earlier in range(slot):
                if moments.time_bins[pixel, slot] - moments.time_bins[pixel, earlier] < dead_bins:
                    armed = max(armed - moments.counts[pixel, earlier] / trials, 0.0)
            chance = armed * (-math.expm1(-glare[pixel, slot]) if pileup else glare[pixel, slot]) + background / trials
            # Reported in sigma, like the other methods' confidence: C = sigma^2 / 2.
            confidence[pixel, slot] = math.sqrt(2 * surprise(counts, trials, chance))
            if not in_gate(gate, pixel, time_bins[pixel, slot]):
                verdict[pixel, slot] = Verdict.GATED
            elif confidence[pixel, slot] > threshold:
                verdict[pixel, slot], any_kept = Verdict.REAL, True
            else:
                verdict[pixel, slot] = Verdict.GHOST if glare[pixel, slot] * trials > background else Verdict.NOISE
                # The paper ranks by a sigmoid of this excess, which keeps its order.
                if counts - trials * chance > most_excess:
                    fallback, most_excess = slot, counts - trials * chance
        if not any_kept and fallback >= 0 and threshold == 0:
            verdict[pixel, fallback] = Verdict.REAL
