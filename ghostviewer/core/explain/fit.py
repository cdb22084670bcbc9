"""How well the GSF describes a frame."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ghostviewer.core.model.result import Result, Verdict

_FEWEST_GHOSTS = 10
_GOOD, _FAIR = 0.15, 0.35


@dataclass(frozen=True)
class FitReport:
    grade: Literal["good", "fair", "poor", "unknown"]
    sentence: str
    warnings: tuple[str, ...] = ()


def explain_fit(result: Result) -> FitReport:
    """Compare the ghosts, which are glare alone, with the glare that was predicted for them."""
    warnings = result.fit.warnings if result.fit else ()
    if result.echo_glare is None or result.echo_flux is None:
        return FitReport("unknown", "No glare was predicted for this frame.", warnings)
    if result.fit:
        count, gain, scatter = result.fit.ghost_echoes, result.fit.glare_gain, result.fit.glare_error
    else:
        ghosts = (result.echo_verdict == Verdict.GHOST) & (result.echo_glare > 0)
        ratios = result.echo_flux[ghosts] / result.echo_glare[ghosts]
        count, gain = ratios.size, max(float(np.median(ratios)), 1e-6) if ratios.size else 1.0
        scatter = 1.4826 * float(np.median(abs(ratios / gain - 1))) if count else 0.0
    if count < _FEWEST_GHOSTS:
        return FitReport("unknown", "This frame has too few ghosts to judge the GSF by.", warnings)
    misfit = max(abs(np.log(max(gain, 1e-6))), scatter)
    sentence = (
        f"In a sample of {count:,} ghost echoes, glare is {gain:.2f} times the GSF's, scatter {scatter * 100:.0f} %."
    )
    return FitReport("good" if misfit < _GOOD else "fair" if misfit < _FAIR else "poor", sentence, warnings)
