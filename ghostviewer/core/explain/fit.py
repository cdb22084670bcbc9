"""How well the GSF and the sensor's description fit a frame."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ghostviewer.core.analysis.counts import ghost_echoes
from ghostviewer.core.model.arrays import robust_sigma
from ghostviewer.core.model.pulse import Pulse
from ghostviewer.core.model.result import Result
from ghostviewer.core.model.sensor import Provenance, Sensor

_FEWEST_GHOSTS = 10
_GOOD, _FAIR = 0.15, 0.35


@dataclass(frozen=True)
class FitReport:
    grade: Literal["good", "fair", "poor", "unknown"]
    sentence: str
    warnings: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    """What else the frame shows of its sensor and the air."""
    differences: tuple[tuple[str, str, str], ...] = ()
    """A field of `Sensor`, its described value, and the one that the frame shows."""


def explain_fit(result: Result) -> FitReport:
    report, fit = _glare_report(result), result.fit
    if fit is None:
        return report
    findings = tuple(f"{title}: {text}" for title, text in fit.findings.items())
    differences = tuple(
        (name, _value_text(name, getattr(result.sensor, name)), _value_text(name, value))
        for name, value in fit.sensor_fields.items()
    )
    return replace(report, warnings=fit.warnings, findings=findings, differences=differences)


def sensor_as_seen(result: Result) -> Sensor:
    """The sensor's description with what this frame shows of it, marked as estimated."""
    fields = result.fit.sensor_fields if result.fit else {}
    marks = {**result.sensor.provenance, **dict.fromkeys(fields, Provenance.ESTIMATED)}
    return replace(result.sensor, **fields, provenance=marks)


def _value_text(name: str, value: Any) -> str:
    if value is None:
        return "not given"
    if isinstance(value, Pulse):
        return f"{value.width_s * 1e9:.3g} ns wide"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if np.ndim(value):
        return f"{np.min(value):.3g} to {np.max(value):.3g}" if np.size(value) else "none"
    if name.endswith("_s"):
        return f"{value * 1e9:.4g} ns"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def _glare_report(result: Result) -> FitReport:
    """Compare the ghosts, which are glare alone, with the glare that was predicted for them."""
    if result.echo_glare is None or result.echo_flux is None:
        return FitReport("unknown", "No glare was predicted for this frame.")
    if result.fit:
        count, gain, scatter = result.fit.ghost_echoes, result.fit.glare_gain, result.fit.glare_error
    else:
        ghosts = ghost_echoes(result) & (result.echo_glare > 0)
        ratios = result.echo_flux[ghosts] / result.echo_glare[ghosts]
        count, gain = ratios.size, max(float(np.median(ratios)), 1e-6) if ratios.size else 1.0
        scatter = robust_sigma(ratios / gain - 1) if count else 0.0
    if count < _FEWEST_GHOSTS:
        return FitReport("unknown", "This frame has too few ghosts to judge the GSF by.")
    misfit = max(abs(np.log(max(gain, 1e-6))), scatter)
    sentence = (
        f"In a sample of {count:,} ghost echoes, glare is {gain:.2f} times the GSF's, scatter {scatter * 100:.0f} %."
    )
    return FitReport("good" if misfit < _GOOD else "fair" if misfit < _FAIR else "poor", sentence)
