"""One run of one pixel laid out in scratch lines, and a pulse fitted to it beside the glare."""

import math
from typing import NamedTuple

import numpy as np

from ghostviewer.core.arrays import Floats
from ghostviewer.core.jit import helper, kernel
from ghostviewer.core.joint.linear import Linear
from ghostviewer.core.lanes import LANES, larger, load, splat, store, total
from ghostviewer.core.pages import Pages, line_length
from ghostviewer.core.template import CORE_BINS, Template, locate

GUARD_BINS = 4 * LANES
_UNSEEN = 1e30
_COUNTED_SHARE = 0.8
"""About the share of a pulse's counts that a matched filter takes in."""
_PULSE_ERROR = 0.01
"""A real return's error in each bin, as a share of its peak."""


class Lines(NamedTuple):
    residual: Floats
    """Light less glare, less the pulses found so far."""
    glare: Floats
    variance: Floats
    """Of the residual, if it holds no further pulse."""
    gain: Floats
    counts: Floats
    """As detected, less the background."""
    weight: Floats
    weighted_residual: Floats
    scratch: Floats
    ramp: Floats
    """0, 1, 2, ..."""


@kernel
def new_lines(pages: Pages) -> Lines:
    n = line_length(pages)
    room = np.zeros(9 * n, np.float32)
    for index in range(n):
        room[8 * n + index] = index
    return Lines(
        room[:n],
        room[n:],
        room[2 * n :],
        room[3 * n :],
        room[4 * n :],
        room[5 * n :],
        room[6 * n :],
        room[7 * n :],
        room[8 * n :],
    )


@helper
def load_run(
    lines: Lines, linear: Linear, glare: Floats, scale: float, error: float, pixel: int, entry: int, low: int, high: int
) -> None:
    """Lay out the run that starts at `entry` between `low` and `high`, with nothing to see on either side.

    `error` is the relative error of the glare in a single bin.
    """
    for offset in range(0, GUARD_BINS, LANES):
        for at in (low - LANES - offset, high + offset):
            store(lines.variance, at, _UNSEEN)
            for line in (
                lines.residual,
                lines.glare,
                lines.counts,
                lines.weight,
                lines.weighted_residual,
            ):
                store(line, at, 0.0)
    shift = entry * LANES - low
    for at in range(low, high, LANES):
        store(lines.glare, at, larger(load(glare, at + shift) * scale, 0.0))
        store(lines.counts, at, load(linear.counts, at + shift) - linear.background[pixel])
    for at in range(low, high, LANES):
        expected, gain = load(lines.glare, at), load(linear.noise_gain, at + shift)
        shape_error = larger(larger(load(lines.glare, at - 1), load(lines.glare, at + 1)), expected) * error
        store(lines.residual, at, load(linear.light, at + shift) - expected)
        store(lines.gain, at, gain)
        store(lines.variance, at, gain * expected + load(linear.noise_floor, at + shift) + shape_error * shape_error)


@helper
def amount_at(line: Floats, template: Template, time_bins: float) -> float:
    """How much of a pulse at this time a line holds, by plain least squares."""
    whole, row = locate(template, time_bins)
    start, row = whole - template.core_lead, row + template.lead - template.core_lead
    early, late = load(template.share, row), load(template.share, row + LANES)
    return total(early * load(line, start) + late * load(line, start + LANES)) / total(early * early + late * late)


@helper
def significance(lines: Lines, template: Template, time_bins: float, error: float) -> tuple[float, float]:
    """(a, b) for a pulse at this time, whatever the glare's true size: it holds a / b, give or take 1 / sqrt(b)."""
    whole, row = locate(template, time_bins)
    start, row = whole - template.core_lead, row + template.lead - template.core_lead
    excess, weight, shared, pull = splat(0.0), splat(1e-30), splat(0.0), splat(0.0)
    stiffness = splat(1 / (LANES * error * error))
    for offset in range(-LANES, CORE_BINS, LANES):
        inverse = 1.0 / load(lines.variance, start + offset)
        residual, glare = load(lines.residual, start + offset), load(lines.glare, start + offset)
        pull, stiffness = pull + inverse * glare * residual, stiffness + inverse * glare * glare
        if offset >= 0:
            pulse = load(template.share, row + offset)
            weighted = pulse * inverse
            excess, weight, shared = excess + weighted * residual, weight + weighted * pulse, shared + weighted * glare
    lean = total(shared) / total(stiffness)
    return total(excess) - lean * total(pull), max(total(weight) - lean * total(shared), 1e-4 * total(weight))


@helper
def sureness_of(excess: float, weight: float) -> float:
    """`significance` in sigma. A few counts scatter further than a Gaussian would, so this is Poisson's likelihood
    ratio for as many counts, over as many expected, as give the same mean and variance.
    """
    ratio = max(excess, 0.0) / _COUNTED_SHARE
    if ratio < 0.05:
        return max(excess, 0.0) / math.sqrt(weight) * (1 - ratio / 6)
    return _COUNTED_SHARE * math.sqrt(2 * ((1 + ratio) * math.log(1 + ratio) - ratio) / weight)


@helper
def fit_pulse(
    lines: Lines, template: Template, time_bins: float, amount: float, error: float
) -> tuple[float, float, float]:
    """Time, amount and the time's standard error, by Gauss-Newton, with the glare's size free within its error."""
    started, sigma = time_bins, 0.0
    for _ in range(5):
        whole, row = locate(template, time_bins)
        start, row = whole - template.core_lead, row + template.lead - template.core_lead
        floor = (_PULSE_ERROR * template.peak * amount) ** 2
        weighted = load(lines.glare, start - LANES) / load(lines.variance, start - LANES)
        # Sums of products of p (pulse), s (its slope), g (glare) and r (residual).
        gg = weighted * load(lines.glare, start - LANES) + 1 / (LANES * error * error)
        gr = weighted * load(lines.residual, start - LANES)
        pp = ps = ss = pg = sg = pr = sr = splat(0.0)
        for offset in range(0, CORE_BINS, LANES):
            p, s = load(template.share, row + offset), load(template.slope, row + offset)
            g, r = load(lines.glare, start + offset), load(lines.residual, start + offset)
            # A pulse's own shot noise counts in a bin that it has all but reached, too.
            own = (p + 0.02 * template.peak) * amount * load(lines.gain, start + offset)
            inverse = 1.0 / (load(lines.variance, start + offset) + own + floor)
            wp, ws, wg = p * inverse, s * inverse, g * inverse
            pp, ps, pg, pr = pp + wp * p, ps + wp * s, pg + wp * g, pr + wp * r
            ss, sg, sr, gg, gr = ss + ws * s, sg + ws * g, sr + ws * r, gg + wg * g, gr + wg * r
        give, pull, with_p, with_s = 1 / total(gg), total(gr), total(pg), total(sg)
        a, b, c = (
            total(pp) - with_p * with_p * give,
            total(ps) - with_p * with_s * give,
            total(ss) - with_s * with_s * give,
        )
        u, v = total(pr) - with_p * pull * give, total(sr) - with_s * pull * give
        c += 1e-4 * a
        determinant = a * c - b * b
        if not determinant > 0 or not c * u > b * v:
            return started, 0.0, 0.0
        amount = (c * u - b * v) / determinant
        step = min(max((a * v - b * u) / determinant / amount, -0.7), 0.7)
        time_bins = min(max(time_bins + step, started - 2.5), started + 2.5)
        sigma = math.sqrt(a / determinant) / amount
        if abs(step) < max(0.06, 0.5 * sigma):
            break
    return time_bins, amount, sigma
