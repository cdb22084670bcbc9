"""Glare removed from each time slice as from a photograph (Talvala et al. 2007).

x = (1 + s) * y - s * (b conv y), where b is the central spot without its peak, scaled to add up to 1, and s is the
outscatter ratio. On a scanned sensor both take in only the rows that are lit together.
"""

import numpy as np

from ghostviewer.core.glare.operator import GlareOperator
from ghostviewer.core.methods.raw import as_measured
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.settings import Settings
from ghostviewer.core.pipeline.findings import Findings
from ghostviewer.core.pipeline.frame_job import FrameJob, Setup
from ghostviewer.core.pipeline.light import Light


def prepare(setup: Setup, settings: Settings) -> None:
    _central_operator(setup, settings)


def find(job: FrameJob) -> Findings:
    operator, light = _central_operator(job.setup, job.settings), job.light(window_bins=job.settings.window_bins)
    if operator:
        light = job.stages.run("Subtracting glare", 0.2, operator, lambda: deglared(light, operator))
    return as_measured(job, job.moments(light, window_bins=job.settings.window_bins))


def deglared(light: Light, operator: GlareOperator) -> Light:
    """With A the operator, b = A / veil and s = veil / (1 + veil). The background passes through unchanged."""
    background = np.repeat(light.background, np.diff(light.pages.first_entry))[:, None]
    signal, outscatter = light.counts - background, operator.veil / (1 + operator.veil)
    glare = operator.apply(light.pages, signal)
    return light._replace(counts=(1 + outscatter) * signal - (1 - outscatter) * glare + background)


def _central_operator(setup: Setup, settings: Settings) -> GlareOperator | None:
    gsf = setup.gsf
    if gsf is None:
        return None

    def central() -> Gsf:
        rows, cols = gsf.shape
        kernel = np.tensordot(gsf.weights[:, rows // 2, cols // 2], gsf.kernels, 1)
        return Gsf(kernel[None], np.ones((1, rows, cols), np.float32), beam_spill=gsf.beam_spill)

    return setup.operator_for("central operator", setup.table("central spot", None, central), settings)
