"""A slanted surface returns an echo wider than the pulse. Its range is the mean of all of that light."""

import math

import numpy as np

from ghostviewer.core.kernels.jit import helper
from ghostviewer.core.kernels.lanes import LANES, get, load, splat, total, where_positive
from ghostviewer.core.kernels.template import Template
from ghostviewer.core.methods.joint.echoes.lines import UNSEEN, Lines, Run
from ghostviewer.core.methods.joint.echoes.table import Echo
from ghostviewer.core.model.arrays import Array, Floats

_UNRESOLVED_WIDTHS = 1.2
"""Pulses closer than this many of their widths cannot be told apart."""
_APART_WIDTHS = 2.5
"""Along a slant they are never farther apart than this."""
_LEVEL_SHARE = 0.72
"""Between two surfaces 1.5 pulse widths apart the counts dip under this share of their peak. Along a slant they do not.
"""
_TWO_PULSES_LEAVE = 0.1
"""A pulse's tail can fill that dip. Two surfaces then show by leaving less than this share of their peak unexplained.
"""
_LEAST_SHOULDERS = 0.04
"""The share of an echo's light from which what its pulse leaves is worth a look."""
_SHIFT_DOUBT = 0.3
"""The error of a shift in time that added light causes, as a share of that shift."""


@helper
def _run_together(
    lines: Lines, template: Template, run: Run, one_bins: float, other_bins: float, background: float
) -> bool:
    """Whether two pulses are unresolved, or the counts stay level from one to the other."""
    if abs(one_bins - other_bins) < _UNRESOLVED_WIDTHS * template.width_bins:
        return True
    if abs(one_bins - other_bins) > _APART_WIDTHS * template.width_bins:
        return False
    first = int(min(one_bins, other_bins) - template.peak_lead + run.origin)
    least, most, noise, left, span = np.inf, 0.0, 0.0, 0.0, 1 + (template.width_bins > 3)
    for at in range(first, first + int(abs(one_bins - other_bins)) + 1):
        level = get(lines.counts, at) + (span - 1) * get(lines.counts, at + 1)
        least, most = min(least, level), max(most, level)
        noise = max(noise, level + span * background)
        left = max(left, abs(get(lines.residual, at) + (span - 1) * get(lines.residual, at + 1)))
    if left + math.sqrt(noise) < _TWO_PULSES_LEAVE * most:
        return False
    return least + 1.5 * math.sqrt(noise) > _LEVEL_SHARE * most


@helper
def join_pulses(lines: Lines, template: Template, run: Run, found: Array, background: float) -> None:
    """Make one echo of the pulses that run into each other. One that is mostly glare may be none, and stays apart."""
    kept = 0
    while kept < run.echoes - 1:
        echo, other = found[kept], kept + 1
        earliest = latest = echo.time_bins
        while other < run.echoes and echo.own > echo.glare:
            part = found[other]
            nearest_bins = min(max(part.time_bins, earliest), latest)
            if part.own > part.glare and _run_together(lines, template, run, part.time_bins, nearest_bins, background):
                earliest, latest = min(earliest, part.time_bins), max(latest, part.time_bins)
                _add_light(echo, part.own, part.own * (part.time_bins - echo.time_bins))
                echo.glare, echo.noise = echo.glare + part.glare / 2, math.hypot(echo.noise, part.noise / 2)
                run.echoes -= 1
                found[other], other = found[run.echoes], kept + 1
            else:
                other += 1
        kept += 1


@helper
def take_in_shoulders(lines: Lines, run: Run, window: Floats, reach: int, glare_error: float, echo: Echo) -> None:
    """Add to an echo the light that its fitted pulses leave in its window, as far as that is more than noise."""
    start = min(max(int(echo.time_bins + LANES) - LANES + run.origin, run.low), run.high) - reach
    left = moment = variance = nearby = splat(0.0)
    for offset in range(0, window.shape[1], LANES):
        left += load(lines.residual, start + offset) * load(window, offset)
    extra = total(left)
    if extra < _LEAST_SHOULDERS * echo.own or echo.own < echo.glare:
        return
    for offset in range(0, window.shape[1], LANES):
        at, inside = start + offset, load(window, offset)
        moment += load(lines.residual, at) * load(window, window.shape[1] + offset)
        variance += where_positive(UNSEEN / 2 - load(lines.variance, at), load(lines.variance, at)) * inside
        nearby += load(lines.nearby, at) * inside
    trust = extra**2 / (extra**2 + total(variance) + (5 * glare_error * total(nearby)) ** 2)
    _add_light(echo, trust * extra, trust * (total(moment) + extra * (start - run.origin + 0.5 - echo.time_bins)))


@helper
def _add_light(echo: Echo, amount: float, moment: float) -> None:
    """`moment` is the amount times its mean time after the echo's."""
    shift_bins = moment / (echo.own + amount)
    echo.time_bins, echo.own = echo.time_bins + shift_bins, echo.own + amount
    echo.time_sigma_bins = math.hypot(echo.time_sigma_bins, _SHIFT_DOUBT * shift_bins)
