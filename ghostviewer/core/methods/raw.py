"""The brightest echo, uncorrected."""

import numpy as np

from ghostviewer.core.model.result import Verdict
from ghostviewer.core.model.settings import Settings
from ghostviewer.core.pipeline.echoes import Moments
from ghostviewer.core.pipeline.findings import Findings
from ghostviewer.core.pipeline.frame_job import FrameJob, Setup


def prepare(setup: Setup, settings: Settings) -> None:
    """There is nothing to prepare."""


def find(job: FrameJob) -> Findings:
    return as_measured(job, job.moments(window_bins=job.settings.window_bins))


def as_measured(job: FrameJob, moments: Moments) -> Findings:
    """Every echo inside the gate is taken to be real, and the one with the most counts wins."""
    gate, times = job.gate(), moments.time_bins
    inside = (times >= gate.first_bin[:, None]) & (times <= gate.last_bin[:, None])
    verdict = np.where(inside, np.uint8(Verdict.REAL), np.uint8(Verdict.GATED)) * (moments.counts > 0)
    noise = np.sqrt(np.maximum(moments.background * (2 * moments.reach + 1), max(job.settings.background_floor, 1)))
    return Findings(
        job.timing,
        moments.background,
        moments.reach,
        verdict,
        moments.counts,
        moments.middle_bin,
        measured_time_bins=times,
        time_bins=times,
        confidence=moments.counts / noise[:, None],
        rank=moments.counts,
    )
