"""Histograms kept only where there is light.

A page is LANES consecutive bins. An entry is one page of one pixel. Arrays of values are (entries, LANES) float32,
ordered by pixel and then by page, so a run of consecutive pages is contiguous.
"""

from typing import NamedTuple

import numpy as np

from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.kernels.lanes import LANES, get, load, put, store
from ghostviewer.core.kernels.memory import recycled
from ghostviewer.core.kernels.template import MARGIN_BINS
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.model.arrays import Array, Floats, Integers

MOST_RUNS = 8


class Pages(NamedTuple):
    rows: int
    cols: int
    bins: int
    first_entry: Integers
    """(pixels + 1,) where each pixel's entries begin."""
    page: Integers
    """(entries,)"""
    by_page: Integers
    """(entries, 2) each entry's number and column, sorted by page, row and column."""
    first_in_row: Integers
    """(pages * rows + 1,) where each row of each page begins in `by_page`."""


def page_count(bins: int) -> int:
    return -(-bins // LANES)


def page_sums(values: Floats) -> Floats:
    """Of (..., whole pages of bins) values."""
    return np.asarray(values.reshape(*values.shape[:-1], -1, LANES) @ np.ones(LANES, values.dtype))


def empty_values(pages: Pages) -> Floats:
    return recycled(len(pages.page), LANES)


def entries_of(pages: Pages, pixels: Integers) -> tuple[Integers, Integers]:
    """All the entries of these pixels, and for each the index of its pixel among them."""
    counts = pages.first_entry[pixels + 1] - pages.first_entry[pixels]
    index = np.repeat(np.arange(len(pixels)), counts)
    return np.arange(len(index)) + (pages.first_entry[pixels] - (counts.cumsum() - counts))[index], index


def histograms_of(pages: Pages, values: Floats, pixels: Integers, unlit: Array | float = 0.0) -> Floats:
    """(pixels, bins) values of these pixels, with `unlit` in the pages that are not kept."""
    entries, index = entries_of(pages, pixels)
    histograms = np.zeros((len(pixels), page_count(pages.bins) * LANES), np.float32)
    histograms[:, : pages.bins] = unlit
    histograms.reshape(len(pixels), page_count(pages.bins), LANES)[index, pages.page[entries]] = values[entries]
    return histograms[:, : pages.bins]


def empty_runs(pixels: int) -> Integers:
    """Room for each pixel's runs: their number, then the first page and the end page of each."""
    return recycled(pixels, 1 + MOST_RUNS).view(np.int16)


@helper
def add_run(runs: Integers, pixel: int, start_bin: int, stop_bin: int, bins: int) -> None:
    """Cover these bins. Calls for one pixel come roughly in order of time, after runs[pixel, 0] = 0."""
    start, stop = max(start_bin, 0) // LANES, (min(stop_bin, bins) + LANES - 1) // LANES
    if start >= stop:
        return
    count = int(runs[pixel, 0])
    while count > 0 and (start <= runs[pixel, 2 * count] or count == MOST_RUNS):
        start, stop = min(start, runs[pixel, 2 * count - 1]), max(stop, runs[pixel, 2 * count])
        count -= 1
    runs[pixel, 0], runs[pixel, 2 * count + 1], runs[pixel, 2 * count + 2] = count + 1, start, stop


def pages_of(runs: Integers, rows: int, cols: int, bins: int) -> Pages:
    first_entry = np.empty(rows * cols + 1, np.int32)
    first_in_row = np.zeros(page_count(bins) * rows + 1, np.int32)
    entries = _count_entries(runs, rows, cols, first_entry, first_in_row)
    page, by_page = recycled(entries).view(np.int32), recycled(entries, 2).view(np.int32)
    pages = Pages(rows, cols, bins, first_entry, page, by_page, first_in_row)
    in_parallel(_list_entries, rows, runs, pages, first_in_row.copy(), even=True, work=entries // 32)
    return pages


@kernel
def _count_entries(runs: Integers, rows: int, cols: int, first_entry: Integers, first_in_row: Integers) -> int:
    entries, pages = 0, len(first_in_row) // rows
    changes = np.zeros(pages + 2, np.int32)
    for row in range(rows):
        for pixel in range(row * cols, (row + 1) * cols):
            put(first_entry, pixel, entries)
            for run in range(runs[pixel, 0]):
                start, stop = runs[pixel, 2 * run + 1], runs[pixel, 2 * run + 2]
                put(changes, start, get(changes, start) + 1)
                put(changes, stop, get(changes, stop) - 1)
                entries += stop - start
        lit = 0
        for page in range((len(first_in_row) - 1) // rows):
            lit, changes[page] = lit + changes[page], 0
            first_in_row[page * rows + row + 1] = lit
    first_entry[rows * cols] = entries
    for index in range(1, len(first_in_row)):
        first_in_row[index] += first_in_row[index - 1]
    return entries


@kernel
def _list_entries(first_row: int, end_row: int, runs: Integers, pages: Pages, cursor: Integers) -> None:
    entry = pages.first_entry[first_row * pages.cols]
    for row in range(first_row, end_row):
        for col in range(pages.cols):
            pixel = row * pages.cols + col
            for run in range(runs[pixel, 0]):
                for page in range(runs[pixel, 2 * run + 1], runs[pixel, 2 * run + 2]):
                    place = get(cursor, page * pages.rows + row)
                    put(cursor, page * pages.rows + row, place + 1)
                    put(pages.page, entry, page)
                    put(pages.by_page, 2 * place, entry)
                    put(pages.by_page, 2 * place + 1, col)
                    entry += 1


@helper
def line_length(pages: Pages) -> int:
    """Size of a scratch line: one pixel's whole histogram, with bin 0 at MARGIN_BINS."""
    return (pages.bins + 2 * LANES & -LANES) + 2 * MARGIN_BINS


@helper
def line_start(pages: Pages, entry: int) -> int:
    """Where an entry lies in a scratch line."""
    return int(MARGIN_BINS + get(pages.page, entry) * LANES)


@helper
def run_end(pages: Pages, entry: int, pixel: int) -> int:
    """The entry after the last of the run that holds `entry`."""
    end = entry + 1
    while end < pages.first_entry[pixel + 1] and get(pages.page, end) == get(pages.page, end - 1) + 1:
        end += 1
    return end


@helper
def unpack(pages: Pages, values: Floats, pixel: int, line: Floats) -> None:
    for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
        store(line, line_start(pages, entry), load(values, entry * LANES))


@helper
def wipe(pages: Pages, pixel: int, line: Floats) -> None:
    """Undo `unpack`."""
    for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
        store(line, line_start(pages, entry), 0.0)
