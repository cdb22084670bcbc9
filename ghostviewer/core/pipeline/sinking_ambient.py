"""The trials of a first-photon detector, from how its ambient counts sink along the histogram.

counts_i = ambient * (1 - fired_i / trials), where fired_i is the counts before bin i
"""

from typing import NamedTuple

import numpy as np

from ghostviewer.core.kernels.lanes import LANES
from ghostviewer.core.kernels.pages import page_sums
from ghostviewer.core.model.arrays import Floats, Mask, median

_CLEAR_SIGMA = 5.0
"""How far a slope must stand above the noise of its own estimate."""
_ECHO_SIGMA = 4.0
_SLOPE_TOLERANCES = (0.3, 0.15, 0.08, 0.08)
"""How far a page may lie from the model and still count as ambient, as the fit of the trials settles."""
_SLOPE_ECHO_SHARE = 0.3
"""Behind echoes with more than this share of a pixel's ambient counts, their tails would pass for a slope."""
_SLOPE_AGREEMENT = 0.3
"""Wrong trials tilt both halves of a histogram alike, to this share. Haze tilts the near half."""


class SlopeTrials(NamedTuple):
    trials: float
    error: float


def trials_from_slope(counts: Floats, fired: Floats, stated: float) -> SlopeTrials | None:
    """None unless they clearly differ from those `stated`. Both arrays are (pixels, whole pages of bins)."""
    counts, fired = page_sums(counts).astype(float), page_sums(fired) / LANES
    inverse, most = 1 / stated, 0.999 / max(float(fired.max()), 1.0)
    halves = np.arange(counts.shape[1]) < counts.shape[1] // 2
    for tolerance in _SLOPE_TOLERANCES:
        armed = 1 - fired * min(inverse, most)
        light = counts / armed
        level = np.maximum(median(light, 1)[:, None], 1)
        quiet = abs(light - level) < _ECHO_SIGMA * np.sqrt(level / armed) + tolerance * level
        quiet &= np.cumsum((light - level) * ~quiet, 1) < _SLOPE_ECHO_SHARE * level * counts.shape[1]
        # An echo's flanks reach into the pages beside it.
        echo = np.pad(~quiet & (light > level), ((0, 0), (1, 1)))
        quiet &= ~(echo[:, :-2] | echo[:, 2:])
        line = light, level * fired / armed, armed / level
        step, error = _flattening_step(*line, quiet)
        inverse = float(np.clip(min(inverse, most) + step, 0.01 / stated, most))
    (near, near_error), (far, far_error) = (_flattening_step(*line, quiet & half) for half in (halves, ~halves))
    change = abs(inverse - 1 / stated)
    agree = abs(near - far) < _SLOPE_AGREEMENT * change + 3 * np.hypot(near_error, far_error)
    clear = change > _CLEAR_SIGMA * max(error, min(near_error, far_error)) and 0.01 / stated < inverse < most
    return SlopeTrials(1 / inverse, float(np.hypot(error, (near - far) / 2)) / inverse**2) if agree and clear else None


def _flattening_step(light: Floats, slope: Floats, weight: Floats, used: Mask) -> tuple[float, float]:
    """The change that leaves each row of light + change * slope flattest, and its standard error."""
    weight = weight * used
    slope = slope - (weight * slope).sum(1, keepdims=True) / np.maximum(weight.sum(1, keepdims=True), 1e-30)
    information = max(float((weight * slope**2).sum()), 1e-30)
    return -float((weight * slope * light).sum()) / information, information**-0.5
