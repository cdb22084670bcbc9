"""Verdicts for the echoes of a sensor's own list that are too faint to be found again in the light rebuilt from it."""

from dataclasses import replace
from typing import Any

import numpy as np

from ghostviewer.core.glare.model import echo_glare
from ghostviewer.core.kernels.template import pulse_template
from ghostviewer.core.model.result import Verdict
from ghostviewer.core.pipeline.findings import Findings
from ghostviewer.core.pipeline.frame_job import FrameJob

_REAL_SIGMA = 3.0
"""The sensor has detected the echo already, so it need only stand above its glare."""
_GLARE_ERROR = 0.3
"""Glare is predicted here from three moments of each source, and is least sure where it is faint."""
_WAKE_SHARE = 0.1
"""Of a bright echo. Anything fainter beside it, or as its SPADs wake, is its edge, its tail or its afterpulses."""
_LEAST_GLARE_SHARE = 0.1
"""Of an echo's counts. With less glare than this it is real, however few they are."""


def with_faint_echoes(found: Findings, job: FrameJob) -> Findings:
    """Each listed echo that has no finding takes a free slot. It is real unless other light could give it."""
    listed, timing, gate = job.moments(window_bins=0), found.timing, job.gate()
    times, counts = listed.time_bins, listed.counts
    judged = ~np.isin(found.verdict, (Verdict.NONE, Verdict.NOISE))
    apart = np.where(judged[:, None, :], abs(times[..., None] - found.measured_time_bins[:, None]), np.inf)
    if not (faint := (counts > 0) & (apart.min(-1) > listed.reach)).any():
        return found
    flux, glare = counts / np.float32(timing.trials), np.zeros_like(counts)
    if found.operator:
        sources, at_bins = job.setup.pileup_table().undo(listed, threshold=0)
        template = pulse_template(timing.pulse, timing.bin_width_s)
        glare = echo_glare(found.operator, template, job.shape, sources, sources, at_bins, listed.reach)
    expected = glare * np.float32(timing.trials)
    sigma = (counts - expected) / np.sqrt(np.maximum(expected, 1) + np.square(_GLARE_ERROR * expected))
    gated = (times < gate.first_bin[:, None]) | (times > gate.last_bin[:, None])
    real = (sigma > _REAL_SIGMA) | (expected < _LEAST_GLARE_SHARE * counts)
    after = times[..., None] - times[:, None]
    wake_bins = 4 * listed.reach + (0 if timing.first_photon else 2 * timing.dead_bins)
    in_wake = (after > -2 * listed.reach) & (after < wake_bins) & (counts[..., None] < _WAKE_SHARE * counts[:, None])
    verdict = np.select(
        [gated, in_wake.any(-1), real, sigma > 1],
        [Verdict.GATED, Verdict.AFTERPULSE, Verdict.REAL, Verdict.DOUBTFUL],
        Verdict.GHOST,
    )
    added = {
        "verdict": verdict,
        "counts": counts,
        "flux": flux,
        "glare": glare,
        "source_flux": 0 * flux,
        "hides": glare,
    }
    added |= dict.fromkeys(("middle_bin", "measured_time_bins", "time_bins"), times)
    added |= dict.fromkeys(("confidence", "rank"), np.maximum(sigma, 0))
    added["time_sigma_bins"] = timing.pulse.width_s / timing.bin_width_s / np.sqrt(np.maximum(counts, 1))

    # Findings keep their slots, and then all are put nearest first.
    present, slots = np.hstack([judged, faint]), found.verdict.shape[1]
    present &= present.cumsum(1) <= slots
    order = np.argsort(np.where(present, np.hstack([found.time_bins, times]), np.inf), 1, kind="stable")[:, :slots]
    merged: dict[str, Any] = {
        name: np.take_along_axis(np.where(present, np.hstack([own, values]), 0), order, 1).astype(own.dtype)
        for name, values in added.items()
        if (own := getattr(found, name)) is not None
    }
    # A full list proves nothing of what lies behind, but the pixel has seen this.
    blinded = None if found.blinded is None else found.blinded * ~(faint & (verdict == Verdict.REAL)).any(1)
    return replace(found, blinded=blinded, **merged)
