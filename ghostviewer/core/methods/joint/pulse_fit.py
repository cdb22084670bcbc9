"""One run of one pixel laid out in scratch lines, and a pulse fitted to what the glare leaves of it."""

import math
from typing import NamedTuple

import numpy as np

from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.kernels.lanes import LANES, Lanes, get, larger, load, one_earlier, one_later, splat, store, total
from ghostviewer.core.kernels.pages import Pages, line_length
from ghostviewer.core.kernels.template import Template, locate
from ghostviewer.core.methods.joint.linear import Linear
from ghostviewer.core.model.arrays import Floats

_GUARD_BINS = 3 * LANES
UNSEEN = 1e30
"""The variance of the bins outside a run."""
_SKEW = 0.875
SHARED_BINS = 3.0
"""About how many of a pulse's bins share one error of the glare."""
_PULSE_ERROR = 0.01
"""A real return's error in each bin, as a share of its peak."""


class Lines(NamedTuple):
    residual: Floats
    """Light less glare, less the pulses found so far."""
    glare: Floats
    slack: Floats
    """The glare's standard error, of size or of timing. Neighbouring bins err together."""
    variance: Floats
    """The rest of the residual's scatter, if it holds no further pulse."""
    gain: Floats
    counts: Floats
    """As detected, less the background."""
    weight: Floats
    weighted: Floats
    promise: Floats
    plain: Floats
    ramp: Floats
    """0, 1, 2, ..."""


@kernel
def new_lines(pages: Pages) -> Lines:
    n = line_length(pages)
    room = np.zeros(11 * n, np.float32)
    for index in range(n):
        room[10 * n + index] = index
    return Lines(
        room[0:],
        room[n:],
        room[2 * n :],
        room[3 * n :],
        room[4 * n :],
        room[5 * n :],
        room[6 * n :],
        room[7 * n :],
        room[8 * n :],
        room[9 * n :],
        room[10 * n :],
    )


@helper
def load_run(
    lines: Lines, linear: Linear, glare: Floats, scale: float, error: float, pixel: int, entry: int, low: int, high: int
) -> None:
    """Lay out the run that starts at `entry` between `low` and `high`, with nothing to see on either side."""
    for offset in range(0, _GUARD_BINS, LANES):
        _blank(lines, low - LANES - offset)
        _blank(lines, high + offset)
    store(lines.weight, high, 0.0)
    store(lines.weighted, high, 0.0)
    shift, before = entry * LANES - low, splat(0.0)
    expected = larger(load(glare, entry * LANES) * scale, 0.0)
    for at in range(low, high, LANES):
        after = larger(load(glare, at + LANES + shift) * scale, 0.0) if at + LANES < high else splat(0.0)
        nearby = larger(larger(one_earlier(before, expected), one_later(expected, after)), expected)
        gain = load(linear.noise_gain, at + shift)
        store(lines.glare, at, expected)
        store(lines.slack, at, nearby * error)
        store(lines.residual, at, load(linear.light, at + shift) - expected)
        store(lines.gain, at, gain)
        store(lines.variance, at, gain * expected + load(linear.noise_floor, at + shift))
        store(lines.counts, at, load(linear.counts, at + shift) - get(linear.background, pixel))
        before, expected = expected, after


@helper
def _blank(lines: Lines, at: int) -> None:
    store(lines.variance, at, UNSEEN)
    store(lines.residual, at, 0.0)
    store(lines.glare, at, 0.0)
    store(lines.counts, at, 0.0)


@helper
def _core(template: Template, time_bins: float) -> tuple[int, int]:
    """Where the core of a pulse at this time starts, in the lines and in the tables."""
    whole, row = locate(template, time_bins)
    return whole - template.core_lead, row + template.lead - template.core_lead


@helper
def amount_at(line: Floats, template: Template, time_bins: float) -> float:
    """How much of a pulse at this time a line holds, by plain least squares."""
    start, row = _core(template, time_bins)
    early, late = load(template.share, row), load(template.share, row + LANES)
    return total(early * load(line, start) + late * load(line, start + LANES)) / total(early * early + late * late)


@helper
def _weight(lines: Lines, at: int, pulse: Lanes, template: Template, amount: float, error: float) -> Lanes:
    """What each bin counts for in measuring a pulse. The brighter the pulse, the more evenly its bins count."""
    slack, vague = load(lines.slack, at), splat(template.peak * amount) * (_PULSE_ERROR + error)
    # A pulse's own shot noise counts in a bin that it has all but reached, too.
    own = (pulse + 0.02 * template.peak) * amount * load(lines.gain, at)
    return 1.0 / (load(lines.variance, at) + SHARED_BINS * slack * slack + own + vague * vague)


@helper
def measure_pulse(
    lines: Lines, template: Template, time_bins: float, amount: float, error: float
) -> tuple[float, float]:
    """The amount of a pulse at this time, which is about `amount`, and its standard error if there were none."""
    start, row = _core(template, time_bins)
    found, size, noise, slack = splat(0.0), splat(1e-37), splat(0.0), splat(0.0)
    for offset in (0, LANES):
        pulse = load(template.share, row + offset)
        tap = pulse * _weight(lines, start + offset, pulse, template, amount, error)
        found, size = found + tap * load(lines.residual, start + offset), size + tap * pulse
        noise += tap * (tap * load(lines.variance, start + offset))
        slack += tap * load(lines.slack, start + offset)
    scale = 1 / total(size)
    return total(found) * scale, math.sqrt(total(noise) + total(slack) ** 2 + 1e-37) * scale


@helper
def sureness_of(amount: float, variance: float) -> float:
    """How far an amount stands above zero, in sigma.

    A few counts scatter further than a Gaussian would. The second term makes this follow Poisson's likelihood
    ratio, for counts of the same mean and variance, to 4 % wherever a threshold can lie.
    """
    amount = max(amount, 0.0)
    fourth_power = np.float32(min(variance * (variance + _SKEW * amount), 1e37) + 1e-30)
    return float(np.float32(amount) / np.sqrt(np.sqrt(fourth_power)))


@helper
def fit_pulse(
    lines: Lines, template: Template, time_bins: float, amount: float, error: float
) -> tuple[float, float, float, float]:
    """Time, amount, the time's standard error and `sureness_of`, by Gauss-Newton. No pulse gives an amount of 0."""
    started, sigma2, found, variance = time_bins, 0.0, 0.0, 1.0
    for _ in range(5):
        start, row = _core(template, time_bins)
        # Sums of products of p (pulse), s (its slope) and r (residual).
        pp = ps = ss = pr = sr = noise = slack = splat(0.0)
        for offset in (0, LANES):
            p, s = load(template.share, row + offset), load(template.slope, row + offset)
            weight, r = _weight(lines, start + offset, p, template, amount, error), load(lines.residual, start + offset)
            wp, ws = p * weight, s * weight
            pp, ps, pr, ss, sr = pp + wp * p, ps + wp * s, pr + wp * r, ss + ws * s, sr + ws * r
            noise += wp * (wp * load(lines.variance, start + offset))
            slack += wp * load(lines.slack, start + offset)
        a, b, u, v = float(total(pp)), float(total(ps)), float(total(pr)), float(total(sr))
        c = total(ss) + 1e-4 * a
        determinant, scaled_amount = a * c - b * b, c * u - b * v
        if not (determinant > 0 and scaled_amount > 0):
            return started, 0.0, 0.0, 0.0
        amount = scaled_amount / determinant
        found, variance = min(u / a, amount), (total(noise) + total(slack) ** 2 + 1e-37) / (a * a)
        step = min(max((a * v - b * u) / scaled_amount, -0.7), 0.7)
        time_bins = min(max(time_bins + step, started - 2.5), started + 2.5)
        sigma2 = a * determinant / scaled_amount**2
        if step * step < max((0.04 * template.width_bins) ** 2, sigma2):
            break
    return time_bins, amount, math.sqrt(sigma2), sureness_of(found, variance)
