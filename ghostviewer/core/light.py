"""The one pass over the cube: each pixel's background, and the pages that stand above it."""

from typing import NamedTuple

import numpy as np

from ghostviewer.core.arrays import Array, Floats, Integers
from ghostviewer.core.jit import helper, in_parallel, kernel
from ghostviewer.core.lanes import (
    LANES,
    above,
    highest,
    highest_bit,
    larger,
    load,
    lowest_bit,
    smaller,
    splat,
    store,
    total,
)
from ghostviewer.core.pages import Pages, add_run, empty_runs, empty_values, pages_of
from ghostviewer.core.sensor import Timing
from ghostviewer.core.template import pulse_template, strongest_start

_TAPS = 4
_STRETCHES = 8
"""The histogram is cut into this many stretches, of which at least three are taken to hold no signal."""
_LENIENCE = 0.7
"""The short filter here must pass whatever the full matched filter would find later."""
BRIGHT_SHARE = 0.02
"""A bin with this share of the trials leaves a mark a dead time later."""


class Light(NamedTuple):
    pages: Pages
    counts: Floats
    """(entries, LANES)"""
    counts_before: Floats
    """(entries,) all of a pixel's counts before the entry; first-photon detectors only."""
    background: Floats
    """(pixels,) counts a bin; for a first-photon detector, while every SPAD is still armed."""
    peak_counts: Floats
    """(pixels,) the fullest bin."""


class _Search(NamedTuple):
    taps: Floats
    sigma: float
    least_variance: float
    trials: float
    first_photon: bool
    tail_background: bool
    dead_bins: int
    late_bins: int


def find_light(
    cube: Array,
    timing: Timing,
    *,
    detection_sigma: float = 5.0,
    least_variance: float = 0.5,
    tail_background: bool = False,
    late_bins: int = 0,
) -> Light:
    """Scan a C-ordered (rows, cols, bins) cube of uint16 or uint32 counts.

    `least_variance` is the floor of the background's variance in one bin. `late_bins` are kept after each echo,
    for glare that arrives late.
    """
    rows, cols, bins = cube.shape
    taps = pulse_template(timing.pulse, timing.bin_width_s).taps
    taps = taps[strongest_start(taps, _TAPS) :][:_TAPS]
    search = _Search(
        taps / np.linalg.norm(taps),
        _LENIENCE * detection_sigma,
        float(least_variance),
        float(timing.trials),
        timing.first_photon,
        tail_background,
        0 if timing.first_photon else int(1.15 * timing.dead_bins) + 2,
        late_bins,
    )
    flat = cube.reshape(-1).view()
    flat.flags.writeable = False
    runs = empty_runs(rows * cols)
    background, peak_counts = np.empty((2, rows * cols), np.float32)
    in_parallel(_scan, rows, flat, cols, bins, search, runs, background, peak_counts)
    pages = pages_of(runs, rows, cols, bins)
    counts, counts_before = empty_values(pages), np.empty(len(pages.page) * timing.first_photon, np.float32)
    in_parallel(_gather, rows, flat, pages, background, counts, counts_before)
    return Light(pages, counts, counts_before, background, peak_counts)


@kernel
def _scan(
    first_row: int,
    end_row: int,
    cube: Array,
    cols: int,
    bins: int,
    search: _Search,
    runs: Integers,
    background: Floats,
    peak: Floats,
) -> None:
    line = np.zeros(bins + 2 * LANES, np.float32)
    armed_share = np.zeros(bins // LANES + 1, np.float32)
    for page in range(len(armed_share)):
        armed_share[page] = 1
    for row in range(first_row, end_row):
        for pixel in range(row * cols, (row + 1) * cols):
            fullest, emptiest = splat(0.0), splat(0.0)
            for start in range(0, bins - LANES + 1, LANES):
                counts = load(cube, pixel * bins + start)
                store(line, start, counts)
                fullest, emptiest = larger(fullest, counts), smaller(emptiest, counts)
            for index in range(bins - bins % LANES, bins):
                line[index] = cube[pixel * bins + index]
            counts = load(line, bins - bins % LANES)
            # A count of 2^31 or more loads as a negative one.
            peak[pixel] = 2.0**31 if above(0.0, emptiest) else highest(larger(fullest, counts))
            background[pixel] = _scan_pixel(line, armed_share, bins, search, runs, pixel)


@helper
def _scan_pixel(line: Floats, armed_share: Floats, bins: int, search: _Search, runs: Integers, pixel: int) -> float:
    """List the pixel's runs and return its background."""
    pages = max(bins // LANES, 1)
    if search.first_photon:
        armed = search.trials
        for page in range(len(armed_share)):
            armed_share[page] = max(armed, 1.0) / search.trials
            armed -= total(load(line, page * LANES))
    level = _rough_background(line, armed_share, pages, search)
    taps = search.taps
    tap_sum = taps[0] + taps[1] + taps[2] + taps[3]
    tap0, tap1, tap2, tap3 = splat(taps[0]), splat(taps[1]), splat(taps[2]), splat(taps[3])
    threshold = splat(level * tap_sum + search.sigma * np.sqrt(max(level, search.least_variance)) + 1)
    runs[pixel, 0] = 0
    for start in range(0, bins, LANES):
        if search.first_photon:
            expected = level * armed_share[start // LANES]
            threshold = splat(expected * tap_sum + search.sigma * np.sqrt(max(expected, search.least_variance)) + 1)
        counts = load(line, start)
        filtered = counts * tap0 + load(line, start + 1) * tap1 + load(line, start + 2) * tap2
        hits = above(filtered + load(line, start + 3) * tap3, threshold)
        if hits:
            first, stop = start + lowest_bit(hits) - 1, start + highest_bit(hits) + LANES + search.late_bins
            if above(counts, BRIGHT_SHARE * search.trials):
                first, stop = first - search.dead_bins, stop + max(search.dead_bins, LANES)
            add_run(runs, pixel, first, stop, bins)
    return level if search.tail_background else _quiet_background(line, armed_share, pages, search, runs, pixel, level)


@helper
def _sum_pages(line: Floats, armed_share: Floats, first: int, stop: int, search: _Search) -> tuple[float, float]:
    """Counts in these pages, and how many fully armed bins they amount to."""
    sums, other_sums = splat(0.0), splat(0.0)
    for page in range(first, stop - 1, 2):
        sums, other_sums = sums + load(line, page * LANES), other_sums + load(line, (page + 1) * LANES)
    if (stop - first) % 2:
        sums += load(line, (stop - 1) * LANES)
    exposure = float(stop - first)
    if search.first_photon:
        exposure = 0.0
        for page in range(first, stop):
            exposure += 0.5 * (armed_share[page] + armed_share[min(page + 1, len(armed_share) - 1)])
    return float(total(sums + other_sums)), exposure * LANES


@helper
def _rough_background(line: Floats, armed_share: Floats, pages: int, search: _Search) -> float:
    if search.tail_background:
        counts, exposure = _sum_pages(line, armed_share, pages - max(pages // 5, 1), pages, search)
        return counts / exposure
    lowest = second = third = np.inf
    length, stretches = max(pages // _STRETCHES, 1), 0
    for first in range(0, pages - length + 1, length):
        # Where hardly a SPAD is armed, no counts do not mean no light.
        if first == 0 or armed_share[first] > 0.02:
            counts, exposure = _sum_pages(line, armed_share, first, first + length, search)
            level = (counts + 0.5 * np.sqrt(counts)) / exposure
            lowest, second, third = min(lowest, level), min(second, max(lowest, level)), min(third, max(second, level))
            stretches += 1
    return third if stretches >= _STRETCHES else lowest


@helper
def _quiet_background(
    line: Floats, armed_share: Floats, pages: int, search: _Search, runs: Integers, pixel: int, rough: float
) -> float:
    counts, exposure, first = 0.0, 0.0, 0
    for run in range(runs[pixel, 0] + 1):
        stop = min(runs[pixel, 2 * run + 1], pages) if run < runs[pixel, 0] else pages
        if stop > first:
            more_counts, more_exposure = _sum_pages(line, armed_share, first, stop, search)
            counts, exposure = counts + more_counts, exposure + more_exposure
        if run < runs[pixel, 0]:
            first = runs[pixel, 2 * run + 2]
    return counts / exposure if exposure >= LANES / 2 else rough


@kernel
def _gather(
    first_row: int, end_row: int, cube: Array, pages: Pages, background: Floats, counts: Floats, before: Floats
) -> None:
    bins = pages.bins
    for row in range(first_row, end_row):
        for pixel in range(row * pages.cols, (row + 1) * pages.cols):
            summed, summed_bins = 0.0, 0
            for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
                start = pages.page[entry] * LANES
                if start + LANES <= bins:
                    store(counts, entry * LANES, load(cube, pixel * bins + start))
                else:
                    store(counts, entry * LANES, 0.0 if len(before) else background[pixel])
                    for lane in range(bins - start):
                        counts[entry, lane] = cube[pixel * bins + start + lane]
                if len(before):
                    while summed_bins < start:
                        summed += total(load(cube, pixel * bins + summed_bins))
                        summed_bins += LANES
                    before[entry] = summed
