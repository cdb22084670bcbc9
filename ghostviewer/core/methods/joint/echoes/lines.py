"""Some pixels' runs of lit pages, laid out one after another in scratch lines, and pulses fitted to them.

A pulse's amount and time are those of weighted least squares in the residual, which is the light less the glare.
"""

from typing import Any, NamedTuple

import numpy as np

from ghostviewer.core.kernels.jit import helper, subroutine
from ghostviewer.core.kernels.lanes import (
    LANES,
    get,
    larger,
    load,
    one_earlier,
    one_later,
    pair_sums,
    prefetch,
    put,
    splat,
    store,
    total,
)
from ghostviewer.core.kernels.template import MARGIN_BINS, Template, locate, pages_under
from ghostviewer.core.methods.joint import budget
from ghostviewer.core.methods.joint.echoes.table import Echo
from ghostviewer.core.methods.joint.light.linear import Linear
from ghostviewer.core.model.arrays import Array, Floats, Integers

GUARD_BINS = 2 * LANES
"""Blank bins between runs, into which a pulse at either end may reach."""
SUMS = LANES + 1
UNSEEN = 1e30
"""Their variance."""
_AHEAD_BINS = 512
"""The next batch's light is asked for while this one is fitted."""
_MOST_STEP_BINS, _MOST_STEPS = 0.7, 12
_SETTLED_WIDTHS = 0.04
_REACHED_SHARE = 0.02
"""A pulse's own shot noise counts in a bin that it has all but reached, too."""

Run = Any
"""One record of RUN."""
RUN = np.dtype(
    [
        ("pixel", "i4"),
        ("low", "i4"),  # Its first and its end place in the lines.
        ("high", "i4"),
        ("origin", "i4"),  # The place of the pixel's bin 0.
        ("echoes", "i4"),  # How many have been found.
        ("time_bins", "f4"),  # Where the next one is thought to be,
        ("amount", "f4"),  # and how bright.
        ("most_glare", "f4"),
        ("noise", "f4"),  # Of a pulse's amount, from the background alone.
    ],
    align=True,
)


class Lines(NamedTuple):
    residual: Floats
    """Light less glare, less the pulses found so far."""
    variance: Floats
    """Of the residual, if it holds no further pulse and the glare is exact."""
    glare: Floats
    nearby: Floats
    """The glare's error is a share of this: as a rule, the most glare in a bin or beside it."""
    gain: Floats
    counts: Floats
    """As detected, less the background."""
    weight: Floats
    weighted: Floats


class RunBatch(NamedTuple):
    runs: Array
    found: Array
    """(runs, slots) of ECHO."""
    wanted: Integers
    """(fits, 2) the run and the slot of each echo that is to be fitted."""
    sums: Floats
    """Scratch: SUMS for each of those."""


@helper
def lay_out(lines: Lines, linear: Linear, glare: Floats, error_base: Floats, entry: int, run: Run) -> float:
    """Copy the run that starts at `entry`, with a guard after it. Returns its most glare in a page."""
    shift, background = entry * LANES - run.low, splat(get(linear.background, run.pixel))
    before, most, here = splat(0.0), splat(0.0), load(error_base, entry * LANES)
    for at in range(run.low, run.high, LANES):
        after = load(error_base, at + LANES + shift) if at + LANES < run.high else splat(0.0)
        ahead = at + shift + _AHEAD_BINS
        prefetch(linear.light, ahead)
        prefetch(linear.noise_gain, ahead)
        prefetch(linear.noise_floor, ahead)
        prefetch(linear.counts, ahead)
        prefetch(glare, ahead)
        gain, expected = load(linear.noise_gain, at + shift), larger(load(glare, at + shift), 0.0)
        store(lines.residual, at, load(linear.light, at + shift) - expected)
        store(lines.variance, at, gain * expected + load(linear.noise_floor, at + shift))
        store(lines.glare, at, expected)
        store(lines.nearby, at, larger(larger(one_earlier(before, here), one_later(here, after)), larger(here, 0.0)))
        store(lines.gain, at, gain)
        store(lines.counts, at, load(linear.counts, at + shift) - background)
        before, most, here = here, larger(most, expected), after
    for at in range(run.high, run.high + GUARD_BINS, LANES):
        for line in (lines.residual, lines.glare, lines.nearby, lines.gain, lines.counts):
            store(line, at, 0.0)
        store(lines.variance, at, UNSEEN)
    return total(most)


@subroutine
def fit_pulses(lines: Lines, template: Template, batch: RunBatch, count: int, glare_error: float, moves: bool) -> None:
    """Measure the first `count` of the batch's `wanted` pulses, each about as its echo says, by Gauss-Newton if it
    `moves`. Where there is none, the echo's own light becomes 0.
    """
    for _ in range(_MOST_STEPS):
        for index in range(count):
            run, slot = batch.wanted[index, 0], batch.wanted[index, 1]
            _weigh(lines, template, batch.runs[run], glare_error, batch.found[run, slot], batch.sums, index * SUMS)
        unsettled = 0
        for index in range(count):
            run, slot = batch.wanted[index, 0], batch.wanted[index, 1]
            batch.wanted[unsettled, 0], batch.wanted[unsettled, 1] = run, slot
            unsettled += _solve(batch.sums, index * SUMS, template, moves, batch.found[run, slot])
        if not unsettled:
            break
        count = unsettled


@helper
def _weigh(lines: Lines, template: Template, run: Run, glare_error: float, echo: Echo, sums: Floats, to: int) -> None:
    """Weighted sums of products of the pulse (p), its slope (s), the residual (r), and the glare (g)."""
    echo.time_bins = min(
        max(echo.time_bins, np.float32(run.low - run.origin - 1)), np.float32(run.high - run.origin + 1)
    )
    whole, row = locate(template, echo.time_bins)
    start, row = whole - MARGIN_BINS + run.origin - template.core_lead, row + template.lead - template.core_lead
    # The brighter the pulse, the more evenly its bins count.
    peak = splat(template.peak) * echo.own
    vague = peak * (budget.PULSE_BIN + glare_error)
    pp = ps = ss = pr = sr = pg = sg = noise = by_gain = splat(0.0)
    for offset in (0, LANES):
        p, s, at = load(template.share, row + offset), load(template.slope, row + offset), start + offset
        r, variance, nearby = load(lines.residual, at), load(lines.variance, at), load(lines.nearby, at)
        shot = (larger(p * echo.own, r - 3.0 * vague - 16.0) + _REACHED_SHARE * peak) * load(lines.gain, at)
        weight = 1.0 / (variance + nearby * nearby * (budget.GLARE_SHARED_BINS * glare_error**2) + shot + vague * vague)
        wp, ws, g = p * weight, s * weight, load(lines.glare, at)
        pp, ps, pr, pg = pp + wp * p, ps + wp * s, pr + wp * r, pg + wp * g
        ss, sr, sg = ss + ws * s, sr + ws * r, sg + ws * g
        noise, by_gain = noise + wp * (wp * variance), by_gain + wp * nearby
    by_pulse, others = (
        pair_sums(pair_sums(pp, ps), pair_sums(pr, pg)),
        pair_sums(pair_sums(ss, sr), pair_sums(sg, noise)),
    )
    store(sums, to, pair_sums(by_pulse, others))
    put(sums, to + LANES, total(by_gain))


@helper
def _solve(sums: Floats, at: int, template: Template, moves: bool, echo: Echo) -> bool:
    """Update an echo from its sums. True if it has yet to settle."""
    pp, ps, pr, pg = get(sums, at) + 1e-37, float(get(sums, at + 1)), float(get(sums, at + 2)), get(sums, at + 3)
    ss, sr, sg, scale = get(sums, at + 4) + 1e-4 * pp, float(get(sums, at + 5)), get(sums, at + 6), 1 / pp
    echo.own, echo.glare, echo.noise = pr * scale, pg * scale, np.sqrt(get(sums, at + 7) + np.float32(1e-37)) * scale
    echo.by_gain, echo.by_time = get(sums, at + 8) * scale, abs(sg - ps * pg * scale) * scale
    if not moves:
        return False
    determinant, scaled_amount = pp * ss - ps * ps, ss * pr - ps * sr
    if not (determinant > 0 and scaled_amount > 0):
        echo.own = 0.0
        return False
    step = min(max((pp * sr - ps * pr) / scaled_amount, -_MOST_STEP_BINS), _MOST_STEP_BINS)
    time_variance = pp * determinant / scaled_amount**2
    echo.time_bins, echo.own = echo.time_bins + step, scaled_amount / determinant
    echo.time_sigma_bins = np.sqrt(np.float32(time_variance))
    return bool(step * step >= max((_SETTLED_WIDTHS * template.width_bins) ** 2, time_variance))


@helper
def subtract(lines: Lines, template: Template, run: Run, echo: Echo, share: float, doubted: float) -> None:
    """Take `share` of a pulse out of the residual. If `doubted` is 1, allow for what it may leave behind."""
    whole, row = locate(template, echo.time_bins)
    whole += run.origin - MARGIN_BINS
    low, high = pages_under(template, whole, run.low, run.high)
    for at in range(low, high, LANES):
        offset = at - (whole - template.lead)
        pulse = load(template.share, row + offset) * echo.own
        doubt = load(template.doubt, offset) * echo.own + pulse * (1 - share)
        store(lines.residual, at, load(lines.residual, at) - pulse * share)
        store(lines.variance, at, load(lines.variance, at) + (load(lines.gain, at) * pulse + doubt * doubt) * doubted)
