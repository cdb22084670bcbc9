"""Finding each pixel's candidate echoes: the pulses that the glare leaves, brightest first, and the glare's peaks.

Nothing is decided here, so the search is lenient. Each step is done for a batch of runs before the next, which
lets the processor overlap them.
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
    splat,
    store,
    total,
    where_positive,
)
from ghostviewer.core.kernels.pages import MOST_RUNS, run_end
from ghostviewer.core.kernels.template import Template
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.methods.joint import budget
from ghostviewer.core.methods.joint.echoes.lines import (
    GUARD_BINS,
    RUN,
    SUMS,
    UNSEEN,
    Lines,
    Run,
    RunBatch,
    fit_pulses,
    lay_out,
    subtract,
)
from ghostviewer.core.methods.joint.echoes.slant import join_pulses, take_in_shoulders
from ghostviewer.core.methods.joint.echoes.table import (
    AFTERPULSE_HUMP,
    ECHO,
    GLARE_PEAK,
    PLAIN_SIGMA,
    PULSE,
    SLOTS,
    Echo,
    EchoTable,
    empty_table,
    sureness_of,
)
from ghostviewer.core.methods.joint.light.linear import Linear
from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.pipeline.echoes import correlate

_BATCH_BINS = 768
"""The lines of a batch stay in the processor's first cache."""
_MOST_PULSES, _MOST_IN_RUN = 7, 12
_PLAIN = 5.0
"""A single bin that stands out by this many times the threshold needs no matched filter to find it."""
_SAME_WIDTHS = 0.7
"""Peaks that are closer than this many pulse widths are one echo."""
_OVERLAP_WIDTHS = 2.2
"""Pulses that are closer than this pull on each other's fit."""
_REFITS = 2
_HUMP_SHARE, _HUMP_LAG_BINS = 0.2, 3
"""An echo with this share of the trials leaves a hump of afterpulses, which peaks this long after the revival."""


class Search(NamedTuple):
    sigma: float
    """How far a candidate must stand out."""
    glare_error: float
    """The share of the glare that counts as one sigma of that."""
    least_variance: float
    trials: float
    revival: int
    """Bins from an echo to its afterpulses; 0 if there are none."""
    reach: int
    window: Floats
    """(2, bins) 1 for the 2 * reach + 1 bins of an echo's window, and their numbers; then zeros."""
    glass_bins: float
    """An earlier echo may be the sensor's own window, and is not noted as its pixel's brightest."""
    clock_bins: Floats
    """(pixels,) how late each pixel's clock runs."""


def window_of(reach: int) -> Floats:
    bins = np.arange((2 * reach // LANES + 1) * LANES)
    return np.array([bins <= 2 * reach, bins * (bins <= 2 * reach)], np.float32)


def fit_echoes(linear: Linear, glare: Floats, error_base: Floats, template: Template, search: Search) -> EchoTable:
    """The glare's error is a share of `error_base`, which is the glare itself except on a sensor of a few zones."""
    table = empty_table(linear.pages.rows, linear.pages.cols)
    in_parallel(_fit_echoes, len(table.filled), linear, glare, error_base, template, search, table)
    return table


@kernel
def _fit_echoes(
    first: int,
    end: int,
    linear: Linear,
    glare: Floats,
    error_base: Floats,
    template: Template,
    search: Search,
    table: EchoTable,
) -> None:
    pages, margin = linear.pages, 2 * GUARD_BINS + search.window.shape[1]
    room = np.zeros((8, 2 * margin + _BATCH_BINS + pages.bins + MOST_RUNS * (GUARD_BINS + LANES)), np.float32)
    lines = Lines(room[0], room[1], room[2], room[3], room[4], room[5], room[6], room[7])
    for at in range(0, margin, LANES):
        store(lines.variance, at, UNSEEN)
    most_runs = _BATCH_BINS // (GUARD_BINS + LANES) + MOST_RUNS + 1
    runs, found = np.empty(most_runs, RUN), np.empty((most_runs, _MOST_IN_RUN), ECHO)
    searching, wanted = np.zeros(most_runs, np.int32), np.zeros((found.size, 2), np.int32)
    batch = RunBatch(runs, found, wanted, np.zeros(found.size * SUMS, np.float32))
    pixel = first
    while pixel < end:
        count, at = 0, margin
        while pixel < end and at < margin + _BATCH_BINS:
            entry = get(pages.first_entry, pixel)
            while entry < get(pages.first_entry, pixel + 1):
                run, stop = runs[count], run_end(pages, entry, pixel)
                run.pixel, run.low, run.high, run.echoes = pixel, at, at + (stop - entry) * LANES, 0
                run.origin, searching[count] = at - get(pages.page, entry) * LANES, count
                run.most_glare = lay_out(lines, linear, glare, error_base, entry, run)
                count, at, entry = count + 1, run.high + GUARD_BINS, stop
            pixel += 1

        left = count
        for _ in range(_MOST_PULSES):
            still = 0
            for index in range(left):
                searching[still] = searching[index]
                still += _find_brightest(lines, template, search, runs[searching[index]])
            if not still:
                break
            left = still
            for index in range(left):
                run = runs[searching[index]]
                new, wanted[index, 0], wanted[index, 1] = (
                    found[searching[index], run.echoes],
                    searching[index],
                    run.echoes,
                )
                new.time_bins, new.own, new.kind = run.time_bins, run.amount, PULSE
            fit_pulses(lines, template, batch, left, search.glare_error, True)
            for index in range(left):
                _add_pulse(lines, template, search, batch, searching[index])

        peaks = 0
        for index in range(count):
            run, background = runs[index], get(linear.background, runs[index].pixel)
            if run.echoes > 1:
                join_pulses(lines, template, run, found[index], background)
            for slot in range(run.echoes):
                take_in_shoulders(lines, run, search.window, search.reach, search.glare_error, found[index, slot])
            run.noise = math.sqrt(max(background, search.least_variance) / template.taps_energy)
        for index in range(count):
            pulses = runs[index].echoes
            _add_glare_peaks(lines, template, search, runs[index], found[index])
            for slot in range(pulses, runs[index].echoes):
                wanted[peaks, 0], wanted[peaks, 1], peaks = index, slot, peaks + 1
        fit_pulses(lines, template, batch, peaks, search.glare_error, False)
        for index in range(count):
            _count_windows(lines, search, runs[index], found[index])
        for index in range(count):
            for slot in range(runs[index].echoes):
                _file(table, runs[index].pixel, found[index, slot], search)


@helper
def _find_brightest(lines: Lines, template: Template, search: Search, run: Run) -> bool:
    """Note in the run the time and amount of the brightest pulse that stands out, if there is one."""
    least, shared = splat(search.sigma**2), splat(budget.GLARE_SHARED_BINS * search.glare_error**2)
    tops = places = before = surprises = splat(0.0)
    for at in range(run.low, run.high, LANES):
        residual, nearby = load(lines.residual, at), load(lines.nearby, at)
        weight = 1.0 / (load(lines.variance, at) + shared * nearby * nearby)
        store(lines.weight, at, weight)
        store(lines.weighted, at, weight * residual)
        surprise = larger(residual, 0.0) * residual * weight
        plain = where_positive(surprise - _PLAIN**2 * least, residual)
        places += where_positive(plain - tops, at - places)
        tops, surprises, before = larger(tops, plain), larger(surprises, surprise + before), surprise
    if above(tops, 0.0):
        top = highest(tops)
        lane = lowest_bit(~above(top, tops))
        peak = int(highest(where_positive(tops - top * 0.9999999, places))) + lane
        run.time_bins = peak - run.origin + 0.5 + _vertex(lines.residual, peak) + template.peak_lead
        run.amount = top / template.peak
        return True
    # No pulse can stand out by more than the bins under it do together.
    if total(surprises) <= search.sigma**2:
        return False

    store(lines.weight, run.high, 0.0)
    store(lines.weighted, run.high, 0.0)
    best, best_at = 0.0, 0
    for at in range(run.low, run.high, LANES):
        # Each lane tries a pulse whose first tap lies there.
        excess = correlate(lines.weighted, at, template.taps)
        margin = larger(excess, 0.0) * excess - least * correlate(lines.weight, at, template.square_taps)
        if above(margin, 0.0):
            amounts = where_positive(margin, correlate(lines.residual, at, template.taps))
            if highest(amounts) > best:
                best, best_at = highest(amounts), at + lowest_bit(~above(highest(amounts), amounts))
    if best <= 0:
        return False
    store(lines.weighted, 0, correlate(lines.residual, best_at - 1, template.taps))
    run.time_bins = best_at - run.origin + template.taps_lead + 0.5 + _vertex(lines.weighted, 1)
    run.amount = best / template.taps_energy
    return True


@helper
def _vertex(line: Floats, at: int) -> float:
    """How far after `at` the parabola through the three bins around it peaks."""
    before, peak, after = get(line, at - 1), get(line, at), get(line, at + 1)
    offset = (after - before) / max(peak + peak - before - after, np.float32(1e-6))
    return float(min(max(0.5 * offset, -0.6), 0.6))


@helper
def _nearest(found: Array, count: int, time_bins: float) -> tuple[int, float]:
    """Which of the first `count` echoes is nearest to this time, and how near."""
    nearest, apart_bins = 0, np.inf
    for index in range(count):
        if abs(found[index].time_bins - time_bins) < apart_bins:
            nearest, apart_bins = index, abs(found[index].time_bins - time_bins)
    return nearest, apart_bins


@helper
def _add_pulse(lines: Lines, template: Template, search: Search, batch: RunBatch, index: int) -> None:
    """Keep the pulse that was just fitted, if it stands out, and take it out of the residual."""
    run, found = batch.runs[index], batch.found[index]
    new, share = found[run.echoes], 1.0
    other, apart_bins = _nearest(found, run.echoes, new.time_bins)
    variance = new.noise**2 + (search.glare_error * new.by_gain) ** 2
    # However ill known the glare is, light that outshines it must get a verdict.
    stands_out = new.own > max(new.by_gain, PLAIN_SIGMA * new.noise) or sureness_of(new.own, variance) > search.sigma
    if stands_out and apart_bins > _SAME_WIDTHS * template.width_bins:
        run.echoes += 1
    else:
        # It stays in the residual, and is doubted so much that it is not found again.
        new.time_bins, new.own, share = run.time_bins, run.amount, 0.0
    subtract(lines, template, run, new, share, 1.0)

    # Pulses that overlap pull on each other, so each is fitted again without the other.
    for step in range(2 * _REFITS if share and apart_bins < _OVERLAP_WIDTHS * template.width_bins else 0):
        echo, refit = new if step % 2 else found[other], found[_MOST_IN_RUN - 1]
        subtract(lines, template, run, echo, -1.0, 0.0)
        refit.time_bins, refit.own = echo.time_bins, echo.own
        batch.wanted[0, 0], batch.wanted[0, 1] = index, _MOST_IN_RUN - 1
        fit_pulses(lines, template, batch, 1, search.glare_error, True)
        if refit.own > 0:
            echo.time_bins, echo.own = refit.time_bins, refit.own
        subtract(lines, template, run, echo, 1.0, 0.0)


@helper
def _add_glare_peaks(lines: Lines, template: Template, search: Search, run: Run, found: Array) -> None:
    least = search.sigma * run.noise * template.peak
    for at in range(run.low, run.high if run.most_glare > least else 0, LANES):
        beside = larger(load(lines.glare, at - 1), load(lines.glare, at + 1) * 0.99999)
        peaks = above(load(lines.glare, at), larger(beside, least))
        while peaks and run.echoes < _MOST_IN_RUN - 1:
            peak, echo = at + lowest_bit(peaks), found[run.echoes]
            peaks &= peaks - 1
            echo.time_bins = peak - run.origin + 0.5 + _vertex(lines.glare, peak) + template.peak_lead
            echo.own, echo.kind = get(lines.glare, peak) / template.peak, GLARE_PEAK
            echo.time_sigma_bins = template.width_bins / 4
            run.echoes += _nearest(found, run.echoes, echo.time_bins)[1] > _SAME_WIDTHS * template.width_bins + 0.5


@helper
def _count_windows(lines: Lines, search: Search, run: Run, found: Array) -> None:
    """Note each echo's detections, and add the hump of afterpulses that follows a bright one."""
    index = 0
    while index < run.echoes:
        echo, counts, moment = found[index], splat(0.0), splat(0.0)
        start = min(max(int(echo.time_bins + LANES) - LANES + run.origin, run.low), run.high) - search.reach
        for offset in range(0, search.window.shape[1], LANES):
            counts += load(lines.counts, start + offset) * load(search.window, offset)
            moment += load(lines.counts, start + offset) * load(search.window, search.window.shape[1] + offset)
        echo.counts = max(total(counts), 0.0)
        mean_bins = min(max(total(moment) / max(echo.counts, 1.0), 0.0), 2.0 * search.reach)
        echo.measured_bins, index = start - run.origin + 0.5 + mean_bins, index + 1
        if search.revival and echo.counts > _HUMP_SHARE * search.trials and run.echoes < _MOST_IN_RUN:
            hump_bins = echo.measured_bins + search.revival + _HUMP_LAG_BINS
            if hump_bins + run.origin < run.high and _nearest(found, run.echoes, hump_bins)[1] > search.reach + 1:
                hump, run.echoes = found[run.echoes], run.echoes + 1
                hump.time_bins, hump.kind, hump.noise = hump_bins, AFTERPULSE_HUMP, run.noise
                hump.own = hump.glare = hump.by_gain = hump.by_time = hump.time_sigma_bins = 0.0


@helper
def _file(table: EchoTable, pixel: int, echo: Echo, search: Search) -> None:
    """Put an echo in the table. Where a pixel's slots are full it replaces the one that stands out least."""
    slot, clock_bins = int(table.filled[pixel]), search.clock_bins[pixel]
    if slot == SLOTS:
        least = max(echo.own, 0.0) / echo.noise + echo.glare * 1e-9
        for other in range(SLOTS):
            filed = table.echoes[other, pixel]
            if max(filed.own, 0.0) / filed.noise + filed.glare * 1e-9 < least:
                slot, least = other, max(filed.own, 0.0) / filed.noise + filed.glare * 1e-9
        if slot == SLOTS:
            return
    else:
        table.filled[pixel] += 1
    table.echoes[slot, pixel] = echo
    filed = table.echoes[slot, pixel]
    filed.time_bins, filed.measured_bins = echo.time_bins - clock_bins, echo.measured_bins - clock_bins
    table.most_counts[pixel] = max(table.most_counts[pixel], echo.counts)
    if echo.own > table.brightest[pixel] and echo.kind == PULSE and filed.time_bins > search.glass_bins:
        table.brightest[pixel], table.brightest_bins[pixel] = echo.own, filed.time_bins
