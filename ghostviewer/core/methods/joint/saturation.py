"""Echoes that use up the SPADs: the pulse is fitted to the leading edge, and stands in where the counts say nothing."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ghostviewer.core.kernels.jit import helper
from ghostviewer.core.kernels.lanes import LANES, above, get, load, lowest_bit, put, splat, total
from ghostviewer.core.kernels.pages import line_start, run_end
from ghostviewer.core.kernels.template import MARGIN_BINS, Template, locate, pages_under
from ghostviewer.core.model.arrays import Floats

if TYPE_CHECKING:
    from ghostviewer.core.methods.joint.linear import Linear

STARVED_SHARE = 0.03
"""With a smaller share of its SPADs armed, a pixel's counts no longer give its light well."""
_EDGE_DOUBT, _TRAIL_DOUBT, _FILL_DOUBT = 0.02, 0.3, 0.03


_FOOT_DOUBT = 0.002
"""The share of the trials that another echo's light may add to a bin of the rising edge."""


class Armed(NamedTuple):
    """Scratch lines: the SPADs that are armed as each bin begins, and the standard error of that."""

    ready: Floats
    doubt: Floats
    weight: Floats
    """Of each bin in the fit."""


@helper
def fill_starved(
    linear: "Linear", pixel: int, armed: Armed, template: Template, trials: float, revival: int, paralysable: bool
) -> None:
    pages, resume = linear.pages, 0
    # How many SPADs the background keeps dead is known only as well as the dead time is.
    steady_doubt = 1e-4 * trials + 0.1 * linear.background[pixel] * min(revival, 100)
    run_first = run_stop = pages.first_entry[pixel]
    for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
        if entry == run_stop:
            run_first, run_stop = entry, run_end(pages, entry, pixel)
        start = line_start(pages, entry)
        ready, counts = load(armed.ready, start), load(linear.counts, entry * LANES)
        # The starving bin is one that began with SPADs to spare and fired a fair share of them.
        starving = above(STARVED_SHARE * trials, ready - counts) & above(ready, STARVED_SHARE * trials)
        starving &= above(counts, 0.02 * ready) & (255 << min(max(resume - start, 0), LANES))
        if starving:
            edge = start + lowest_bit(starving)
            first, end = line_start(pages, run_first), line_start(pages, run_stop - 1) + LANES
            _refill(
                linear, run_first * LANES - first, first, end, edge, armed, template, trials, steady_doubt, paralysable
            )
            resume = edge + revival


@helper
def _refill(
    linear: "Linear",
    shift: int,
    first: int,
    end: int,
    edge: int,
    armed: Armed,
    template: Template,
    trials: float,
    steady_doubt: float,
    paralysable: bool,
) -> None:
    """Fit and fill one echo. A bin at `at` in the scratch lines lies at `at + shift` in the entries."""
    light, gain, floor, counts = linear.light, linear.noise_gain, linear.noise_floor, linear.counts
    fullest = edge
    for at in range(max(edge - 2 * LANES, first), edge):
        fullest = at if get(counts, at + shift) > get(counts, fullest + shift) else fullest
    first = max(first, (fullest - template.lead + LANES) & -LANES)
    end = min(end, (edge + template.share.shape[1] - template.lead) & -LANES)
    weights, bound, least, woken, exhausted = armed.weight, -1, 0.0, False, False
    for at in range(first, end):
        ready, value = armed.ready[at], get(light, at + shift)
        left, doubt = ready - get(counts, at + shift), armed.doubt[at] + steady_doubt
        woken = woken or (at > edge and armed.doubt[at] > 0.003 * trials)
        spent = 1 / max(left, 0.5) - 1 / ready
        variance = trials**2 * (max(spent, 1 / ready**2) + (doubt * spent) ** 2) + get(floor, at + shift)
        variance += ((_TRAIL_DOUBT if woken else _EDGE_DOUBT) * value) ** 2 + (_FOOT_DOUBT * trials) ** 2 * (at <= edge)
        exhausted = (exhausted and not woken) or left < 1.5 + 2 * doubt
        if exhausted and bound < 0 and at >= edge:
            bound, least = at, trials * np.log(max(ready / (max(left, 0.0) + 1.5 + 2 * doubt), 1.0))
        weights[at] = 0 if exhausted or (woken and paralysable) else 1 / variance
    time_bins, best, amount = _rough_time(light, shift, first, fullest, template), np.inf, 0.0
    middle, step, tries = time_bins, 0.035 * template.width_bins, 3 if weights[fullest] else 8
    while step > 0.002 * template.width_bins:
        for index in range(-tries, tries + 1):
            if index or tries > 1:
                trial = middle + index * step
                misfit, scale = _misfit(light, shift, first, end, weights, template, trial, bound, least)
                misfit += 0.02 * scale / trials
                if misfit < best:
                    time_bins, best, amount = trial, misfit, scale
        middle, step, tries = time_bins, step / 2, 1

    if amount <= 0:
        return
    whole, row = locate(template, time_bins)
    vague = (_FILL_DOUBT * amount * template.peak) ** 2
    for at in range(first, end):
        offset = at - (whole - template.lead)
        model = amount * get(template.share, row + offset) if 0 <= offset < template.share.shape[1] else 0.0
        starved = armed.ready[at] - get(counts, at + shift) < STARVED_SHARE * trials
        if starved or (at > edge and armed.doubt[at] > 0.2 * armed.ready[at] and not paralysable):
            variance = get(floor, at + shift) + get(gain, at + shift) * model if weights[at] else vague
            trust = (_FILL_DOUBT * model) ** 2 / (variance + (_FILL_DOUBT * model) ** 2) if weights[at] else 0.0
            put(light, at + shift, model + trust * (get(light, at + shift) - model))
            put(gain, at + shift, min(get(gain, at + shift), 1 / STARVED_SHARE))
            put(floor, at + shift, min(variance, vague))


@helper
def _rough_time(light: Floats, shift: int, first: int, edge: int, template: Template) -> float:
    """The later a pulse, the more of its light up to the edge lies in the edge's own bin: bisect on that share."""
    own, up_to_edge = get(light, edge + shift), 1e-30
    for at in range(max(edge - LANES + 1, first), edge + 1):
        up_to_edge += get(light, at + shift)
    early, late = edge - MARGIN_BINS - 3.0, edge - MARGIN_BINS + template.lead - LANES + 1.0
    for _ in range(8):
        middle = (early + late) / 2
        whole, row = locate(template, middle)
        last = row + edge - (whole - template.lead)
        if get(template.share, last) < min(own / up_to_edge, 0.999) * total(load(template.share, last - LANES + 1)):
            early = middle
        else:
            late = middle
    return late


@helper
def _misfit(
    light: Floats,
    shift: int,
    first: int,
    end: int,
    weights: Floats,
    template: Template,
    time_bins: float,
    bound: int,
    least: float,
) -> tuple[float, float]:
    """Chi-square, less a constant, and amount of the best pulse at this time with at least `least` in bin `bound`."""
    whole, row = locate(template, time_bins)
    origin = row - (whole - template.lead)
    low, high = pages_under(template, whole, first, end)
    square, product = splat(1e-30), splat(0.0)
    for at in range(low, high, LANES):
        weighted = load(template.share, origin + at) * load(weights, at)
        square, product = (
            square + weighted * load(template.share, origin + at),
            product + weighted * load(light, at + shift),
        )
    amount = max(total(product) / total(square), 0.0)
    if low <= bound < high:
        amount = max(amount, least / max(get(template.share, origin + bound), 1e-4))
    elif bound >= 0:
        return np.inf, 0.0
    return amount * (amount * total(square) - 2 * total(product)), amount
