"""The figures by which the frames of a sequence are plotted and ranked."""

from dataclasses import asdict, dataclass
from math import inf, isfinite, nan

import numpy as np

from ghostviewer.core.analysis.counts import MEANINGS, counts_of
from ghostviewer.core.analysis.objects import CorridorCheck
from ghostviewer.core.model.arrays import Floats, Integers, Mask
from ghostviewer.core.model.result import Result


@dataclass(frozen=True)
class Quantity:
    title: str
    help: str
    digits: int = 0
    less_is_worse: bool = False
    in_corridor: bool = False

    def text(self, value: float) -> str:
        return f"{value:,.{self.digits}f}" if isfinite(value) else "none"


def _ahead(title: str, text: str) -> Quantity:
    return Quantity(f"{title} (m)", text, 1, less_is_worse=True, in_corridor=True)


QUANTITIES = {
    **{
        name: Quantity(name.replace("_", " ").capitalize(), MEANINGS[name], less_is_worse=name == "points")
        for name in sorted(MEANINGS, key=lambda name: name == "points")
    },
    "glare_gain": Quantity("Glare gain", "Measured glare over calibrated glare.", 2),
    "phantom_m": _ahead("Phantom ahead", "The phantom that an uncorrected sensor would brake for."),
    "before_m": _ahead("Obstacle, uncorrected", "The nearest obstacle in the corridor before correction."),
    "after_m": _ahead("Obstacle, corrected", "The nearest obstacle in the corridor after correction."),
    "clear_m": _ahead("Known clear", "How far the corridor is known to be clear."),
}
USUAL_QUANTITY = "ghost_points"


def frame_figures(result: Result, within: Mask | None = None) -> dict[str, float]:
    gain = result.fit.glare_gain if result.fit and result.fit.ghost_echoes else nan
    return {**asdict(counts_of(result, within)), "glare_gain": float(gain)}


def corridor_figures(check: CorridorCheck) -> dict[str, float]:
    phantom_m = check.before_m if check.before_is_phantom else inf
    return {"phantom_m": phantom_m, "before_m": check.before_m, "after_m": check.after_m, "clear_m": check.clear_m}


def worst_frames(values: Floats, quantity: Quantity) -> Integers:
    """Frames by their values, the worst first. Those with nothing to show, or not yet known, are left out."""
    frames = np.flatnonzero(np.isfinite(values) & ((values > 0) | quantity.less_is_worse))
    return frames[np.argsort(values[frames] * (1 if quantity.less_is_worse else -1), kind="stable")]
