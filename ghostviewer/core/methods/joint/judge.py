"""Finding the real echoes in what is left once glare is subtracted, and naming the ghosts.

Each pixel's residual is searched, brightest first, for pulses that stand out against shot noise and against what
an error in the predicted glare could leave.
"""

import math
from typing import NamedTuple

import numpy as np

from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.kernels.lanes import (
    LANES,
    above,
    get,
    highest,
    larger,
    load,
    lowest_bit,
    smaller,
    splat,
    store,
    total,
    where_positive,
)
from ghostviewer.core.kernels.pages import line_start, run_end
from ghostviewer.core.kernels.template import MARGIN_BINS, Template, locate, pages_under
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.methods.joint.echo_table import (
    COUNTS,
    FIELDS,
    FLUX,
    GLARE,
    MEASURED,
    SIGMA,
    SOURCE,
    SURENESS,
    TIME,
    VERDICT,
    EchoTable,
    clear_echoes,
    empty_table,
    file_echoes,
    note_surface,
)
from ghostviewer.core.methods.joint.linear import Linear
from ghostviewer.core.methods.joint.pulse_fit import (
    SHARED_BINS,
    Lines,
    amount_at,
    fit_pulse,
    load_run,
    new_lines,
    sureness_of,
)
from ghostviewer.core.methods.joint.slant import join_pulses, take_in_shoulders
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.result import Verdict
from ghostviewer.core.pipeline.echoes import correlate
from ghostviewer.core.pipeline.findings import Gate, in_gate

_MOST_NOTES = 24
_PLAIN = 25.0
"""A single bin that stands out by the root of this times the threshold needs no matched filter to find it."""
_SEARCH_LENIENCE = 0.75
"""The search tries whole bins only, so it passes on what the exact test may still accept."""


class Rules(NamedTuple):
    sigma: float
    glare_error: Floats
    """(pixels,) relative standard error of the predicted glare."""
    glare_scale: float
    """Multiplies the predicted glare."""
    trials: float
    revival: int
    """Bins from an echo to its afterpulses; 0 if there are none."""
    window: Floats
    """1 for the bins of an echo's window, then 0, to a multiple of LANES."""
    reach: int
    gate: Gate


def judge(linear: Linear, glare: Floats, template: Template, rules: Rules, echoes: int) -> EchoTable:
    table = empty_table(len(linear.background), echoes)
    in_parallel(_judge, len(linear.background), linear, glare, template, rules, table)
    return table


@kernel
def _judge(
    first: int, end: int, linear: Linear, glare: Floats, template: Template, rules: Rules, table: EchoTable
) -> None:
    pages, lines = linear.pages, new_lines(linear.pages)
    notes = np.zeros(_MOST_NOTES * FIELDS, np.float32).reshape(_MOST_NOTES, FIELDS)
    clear_echoes(table, first, end)
    for pixel in range(first, end):
        count, entry, error = 0, pages.first_entry[pixel], rules.glare_error[pixel]
        while entry < pages.first_entry[pixel + 1]:
            stop = run_end(pages, entry, pixel)
            low, high = line_start(pages, entry), line_start(pages, stop - 1) + LANES
            load_run(lines, linear, glare, rules.glare_scale, error, pixel, entry, low, high)
            run_first = count
            count = _note_real(lines, low, high, template, rules, error, notes, count, table.verdict.shape[1])
            count = _note_ghosts(lines, low, high, template, rules, linear.background[pixel], notes, run_first, count)
            if rules.revival and linear.peak_counts[pixel] > 0.1 * rules.trials:
                count = _note_afterpulse(
                    lines, low, high, template, rules, linear.background[pixel], notes, run_first, count
                )
            for index in range(run_first, count):
                _measure(lines, rules, notes, index)
                if notes[index, VERDICT] <= Verdict.RECOVERED.value and not in_gate(
                    rules.gate, pixel, notes[index, TIME]
                ):
                    notes[index, VERDICT] = Verdict.GATED.value
            entry = stop
        note_surface(table, pixel, notes, count, rules.sigma * error)
        file_echoes(table, pixel, notes, count, rules.trials)


@helper
def _note(
    notes: Floats, index: int, verdict: int, time_bins: float, real: float, glare: float, sureness: float, sigma: float
) -> int:
    notes[index, VERDICT], notes[index, TIME], notes[index, SURENESS] = verdict, time_bins, sureness
    notes[index, FLUX], notes[index, GLARE], notes[index, SIGMA] = real + glare, glare, sigma
    notes[index, SOURCE] = real if verdict <= Verdict.RECOVERED.value else 0
    return min(index + 1, _MOST_NOTES - 1)


@helper
def _is_new(notes: Floats, first: int, end: int, time_bins: float, gap_bins: float) -> bool:
    for index in range(first, end):  # noqa: SIM110 - numba cannot compile all() of a generator
        if abs(notes[index, TIME] - time_bins) < gap_bins:
            return False
    return True


@helper
def _note_real(
    lines: Lines,
    low: int,
    high: int,
    template: Template,
    rules: Rules,
    error: float,
    notes: Floats,
    count: int,
    most: int,
) -> int:
    run_first = count
    for _ in range(most + 2):
        time_bins, amount = _search(lines, low, high, template, _SEARCH_LENIENCE * rules.sigma)
        if amount <= 0:
            break
        fitted_bins, fitted, sigma, sureness = fit_pulse(lines, template, time_bins, amount, error)
        if fitted > 0:
            time_bins, amount = fitted_bins, fitted
        if sureness >= rules.sigma and _is_new(notes, run_first, count, time_bins, 0.7 * template.width_bins):
            glare = max(amount_at(lines.glare, template, time_bins), 0.0)
            verdict = Verdict.RECOVERED.value if glare > amount else Verdict.REAL.value
            count = _note(notes, count, verdict, time_bins, amount, glare, sureness, sigma)
            _subtract(lines, low, high, template, time_bins, amount, 1.0)
        else:
            _subtract(lines, low, high, template, time_bins, amount, 0.0)
    count = join_pulses(lines, template, notes, run_first, count)
    for index in range(run_first, count):
        take_in_shoulders(lines, rules.window, rules.reach, notes, index)
    return count


@helper
def _search(lines: Lines, low: int, high: int, template: Template, sigma: float) -> tuple[float, float]:
    """Time and amount of the brightest pulse that stands out by `sigma`; the amount is 0 for none."""
    tops = splat(0.0)
    for at in range(low, high, LANES):
        slack, residual = load(lines.slack, at), load(lines.residual, at)
        doubt = load(lines.variance, at) + SHARED_BINS * slack * slack
        plain = where_positive(residual * residual - _PLAIN * sigma * sigma * doubt, residual)
        store(lines.weight, at, doubt)
        store(lines.plain, at, plain)
        tops = larger(tops, plain)
    if above(tops, 0.0):
        top, peak = highest(tops), low
        for at in range(low, high, LANES):
            lower = above(top, load(lines.plain, at))
            peak = peak if lower == 255 else at + lowest_bit(~lower)
        return peak - MARGIN_BINS + 0.5 + _vertex(lines.residual, peak) + template.peak_lead, top / template.peak

    best, best_at, ahead = 0.0, 0, splat(0.0)
    for at in range(high - LANES, low - LANES, -LANES):
        weight, residual = 1.0 / load(lines.weight, at), load(lines.residual, at)
        store(lines.weight, at, weight)
        store(lines.weighted, at, weight * residual)
        # No pulse that starts in this page can stand out by more than the bins under it do together.
        surprise = larger(residual, 0.0) * residual * weight
        store(lines.promise, at, surprise + ahead)
        ahead, tops = surprise, larger(tops, surprise + ahead)
    if total(tops) <= sigma * sigma:
        return 0.0, 0.0
    for at in range(low, high, LANES):
        if total(load(lines.promise, at)) > sigma * sigma:
            # Each lane tries a pulse whose first tap lies there.
            excess = correlate(lines.weighted, at, template.taps)
            margin = larger(excess, 0.0) * excess - sigma * sigma * correlate(lines.weight, at, template.square_taps)
            if above(margin, 0.0):
                amounts = where_positive(margin, correlate(lines.residual, at, template.taps))
                top = highest(amounts)
                if top > best:
                    best, best_at = top, at + lowest_bit(~above(top, amounts))
    if best <= 0:
        return 0.0, 0.0
    store(lines.promise, 0, correlate(lines.residual, best_at - 1, template.taps))
    time_bins = best_at - MARGIN_BINS + template.taps_lead + 0.5 + _vertex(lines.promise, 1)
    return time_bins, best / template.taps_energy


@helper
def _vertex(line: Floats, at: int) -> float:
    """How far after `at` the parabola through the three bins around it peaks."""
    before, peak, after = get(line, at - 1), get(line, at), get(line, at + 1)
    offset = (after - before) / max(peak + peak - before - after, np.float32(1e-6))
    return float(min(max(0.5 * offset, -0.6), 0.6))


@helper
def _subtract(
    lines: Lines, low: int, high: int, template: Template, time_bins: float, amount: float, share: float
) -> None:
    """Take `share` of a pulse out of the residual, and allow for what it may leave behind."""
    whole, row = locate(template, time_bins)
    low, high = pages_under(template, whole, low, high)
    for at in range(low, high, LANES):
        offset = at - (whole - template.lead)
        pulse = load(template.share, row + offset) * amount
        doubt = load(template.doubt, offset) * amount + (1 - share) * pulse
        store(lines.residual, at, load(lines.residual, at) - share * pulse)
        store(lines.variance, at, load(lines.variance, at) + load(lines.gain, at) * pulse + doubt * doubt)


@helper
def _note_ghosts(
    lines: Lines,
    low: int,
    high: int,
    template: Template,
    rules: Rules,
    background: float,
    notes: Floats,
    run_first: int,
    count: int,
) -> int:
    """Peaks of the predicted glare that the counts show, and that hold no real echo."""
    least = rules.sigma * math.sqrt(max(background, 0.5) / template.taps_energy)
    for at in range(low, high, LANES):
        beside = larger(load(lines.glare, at - 1), load(lines.glare, at + 1) * 0.99999)
        peaks = above(load(lines.glare, at), larger(beside, 0.6 * least * template.peak))
        while peaks:
            peak = at + lowest_bit(peaks)
            peaks &= peaks - 1
            time_bins = peak - MARGIN_BINS + 0.5 + _vertex(lines.glare, peak) + template.peak_lead
            if _is_new(notes, run_first, count, time_bins, 0.7 * template.width_bins + 0.5):
                glare, rest = (
                    amount_at(lines.glare, template, time_bins),
                    amount_at(lines.residual, template, time_bins),
                )
                if glare + rest > least:
                    slack = get(lines.slack, peak) / template.peak
                    variance = get(lines.variance, peak) / template.taps_energy + slack * slack
                    sureness = min(sureness_of(rest, variance), 0.99 * rules.sigma)
                    count = _note(notes, count, Verdict.GHOST.value, time_bins, rest, glare, sureness, 0.0)
    return count


@helper
def _note_afterpulse(
    lines: Lines,
    low: int,
    high: int,
    template: Template,
    rules: Rules,
    background: float,
    notes: Floats,
    run_first: int,
    count: int,
) -> int:
    """The hump that follows a bright echo once its SPADs wake, which no light of its own explains."""
    fullest = low
    for at in range(low, high):
        fullest = at if get(lines.counts, at) > get(lines.counts, fullest) else fullest
    start = fullest + rules.revival
    if get(lines.counts, fullest) < 0.1 * rules.trials or start + LANES > high:
        return count
    hump, time_bins = total(load(lines.counts, start)), start - MARGIN_BINS + 3.0
    before = total(smaller(load(lines.counts, start - LANES - 1), get(lines.counts, start - 2)))
    if hump - before > rules.sigma * math.sqrt(LANES * background + abs(hump) + 4) and _is_new(
        notes, run_first, count, time_bins, rules.reach + 1
    ):
        count = _note(notes, count, Verdict.AFTERPULSE.value, time_bins, hump, 0.0, 0.0, 0.0)
    return count


@helper
def _measure(lines: Lines, rules: Rules, notes: Floats, index: int) -> None:
    """The counts in an echo's window and their mean time, as the sensor saw them."""
    start = int(notes[index, TIME] + MARGIN_BINS) - rules.reach
    counts, moment = splat(0.0), splat(0.0)
    for offset in range(0, 2 * rules.reach + 1, LANES):
        inside = load(lines.counts, start + offset) * load(rules.window, offset)
        counts, moment = counts + inside, moment + inside * load(lines.ramp, offset)
    notes[index, COUNTS] = max(total(counts), 0.0)
    mean = min(max(total(moment) / max(total(counts), 1.0), 0.0), 2.0 * rules.reach)
    notes[index, MEASURED] = start - MARGIN_BINS + 0.5 + mean
