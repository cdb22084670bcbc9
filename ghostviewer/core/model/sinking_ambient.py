"""The trials of a first-photon detector, from how its ambient counts sink along the histogram.

counts_i = ambient * (1 - fired_i / trials), where fired_i is the counts before bin i
"""

from typing import NamedTuple

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats, Mask, median

_PAGE_BINS = 8
"""Bins are added up in pages, in which a faint echo stands out."""
_CLEAR_SIGMA = 5.0
"""How far a slope must stand above the noise of its own estimate."""
_ECHO_SIGMA, _FLANK_SIGMA = 4.0, 2.0
_SLOPE_TOLERANCES = (0.3, 0.15, 0.08, 0.08)
"""How far a page may lie from the model and still count as ambient, as the fit of the trials settles."""
_SLOPE_ECHO_SHARE = 0.3
"""Behind echoes with more than this share of a pixel's ambient counts, their tails would pass for a slope."""
_SLOPE_AGREEMENT = 0.3
"""Wrong trials tilt both halves of a histogram alike, to this share. Haze tilts the near half."""
_MOST_HISTOGRAMS, _FEWEST_PAGES = 3000, 4
_MOST_ERROR, _LEAST_ERROR = 0.1, 0.01
_MOST_STOPPED = 0.05
"""Of the pixels."""
_LEVEL_TRIALS = 1e4
"""With so many trials for each count, no slope would show."""


class SlopeTrials(NamedTuple):
    trials: float
    error: float


def background_trials(histograms: Array) -> SlopeTrials | None:
    """From (histograms, bins) counts of a sensor whose trials are unknown; None unless they show."""
    counts = histograms[:: 1 + len(histograms) // _MOST_HISTOGRAMS].astype(float)
    fired, lit = counts.cumsum(1) - counts / 2, np.flatnonzero(counts.any(0))
    live = lit[: len(lit) // _PAGE_BINS * _PAGE_BINS]
    if len(live) < _FEWEST_PAGES * _PAGE_BINS:
        return None
    found = trials_from_slope(counts[:, live], fired[:, live], _LEVEL_TRIALS * fired.max())
    if found is None or found.error > _MOST_ERROR * found.trials:
        return None
    # A pixel that goes dark has used up its trials. If it counted far fewer than these, pixels stop early.
    early, late = (np.median(part, 1) for part in np.array_split(_page_sums(counts[:, live]), 4, 1)[::3])
    if np.mean((late + np.sqrt(early) < early / 2) & (fired[:, -1] < found.trials / 4)) > _MOST_STOPPED:
        return None
    return found._replace(error=float(np.hypot(found.error, _LEAST_ERROR * found.trials)))


def trials_from_slope(counts: Floats, fired: Floats, stated: float) -> SlopeTrials | None:
    """None unless they clearly differ from those `stated`. Both arrays are (pixels, whole pages of bins)."""
    counts, fired = _page_sums(counts).astype(float), _page_sums(fired) / _PAGE_BINS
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
        quiet &= ~((echo[:, :-2] | echo[:, 2:]) & (light - level > _FLANK_SIGMA * np.sqrt(level / armed)))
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


def _page_sums(values: Floats) -> Floats:
    return np.asarray(values.reshape(len(values), -1, _PAGE_BINS).sum(-1))
