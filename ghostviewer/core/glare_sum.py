"""The glare operator's inner loops: one page of one strip at a time, one level after another."""

from typing import NamedTuple

import numpy as np

from ghostviewer.core.arrays import Floats, Integers
from ghostviewer.core.glare_tables import BRIGHT, DIM, PAD, Level
from ghostviewer.core.jit import helper, kernel
from ghostviewer.core.lanes import LANES, Lanes, load, load_one, splat, store, total
from ghostviewer.core.pages import Pages, line_length, line_start, unpack, wipe


class Strips(NamedTuple):
    bounds: Integers
    """(strips, 4) first and end row that is read, then first and end row that is lit."""
    brightness: Floats
    """(strips, rows) how brightly each row is lit."""


class _Grid(NamedTuple):
    """Scratch for one level of one strip. Cells lie in rows of `width`; each holds one page."""

    width: int
    source: Floats
    glare: Floats
    occupied: Integers
    """Whether each cell holds a source."""
    wanted: Integers
    """Whether each block of LANES cells holds a target."""
    extent: Integers
    """First and end column of each row's sources."""


@kernel
def sum_glare(
    first_task: int,
    end_task: int,
    tasks: Integers,
    pages: Pages,
    levels: tuple[Level, ...],
    strips: Strips,
    light: Floats,
    gain: float,
    faintest: float,
    exact_above: float,
    glare: Floats,
) -> None:
    height = 0
    for strip in range(len(strips.bounds)):
        height = max(height, strips.bounds[strip, 3] - strips.bounds[strip, 2] + 2)
    width = (pages.cols // LANES + 2) * LANES
    cells = height * width
    grid = _Grid(
        width,
        np.zeros(cells * LANES, np.float32),
        np.zeros(cells * LANES, np.float32),
        np.zeros(cells, np.int32),
        np.zeros(cells // LANES, np.int32),
        np.zeros(2 * height, np.int32),
    )
    kinds = np.zeros(cells, np.int32)
    page_count = (len(pages.first_in_row) - 1) // pages.rows
    for task in tasks[first_task:end_task]:
        strip, first_row = task // page_count, task % page_count * pages.rows
        read, read_end, lit, lit_end = (
            strips.bounds[strip, 0],
            strips.bounds[strip, 1],
            strips.bounds[strip, 2],
            strips.bounds[strip, 3],
        )
        starts = pages.first_in_row[first_row:]
        present = 0
        for place in range(starts[lit], starts[lit_end]):
            amount = total(load(light, pages.by_page[place, 0] * LANES))
            kind = 0 if amount <= faintest else BRIGHT if amount > exact_above else DIM
            kinds[place - starts[lit]] = kind
            present |= kind
        for place in range(starts[read], starts[read_end]):
            store(glare, pages.by_page[place, 0] * LANES, 0.0)
        for level in levels:
            if not level.sources & present:
                continue
            grid_rows = ((lit_end - lit - 1) >> level.shift) + 2
            for row in range(lit, lit_end):
                brightness = gain * strips.brightness[strip, row]
                for place in range(starts[row], starts[row + 1]):
                    if kinds[place - starts[lit]] & level.sources:
                        source = load(light, pages.by_page[place, 0] * LANES) * brightness
                        _deposit(grid, level.shift, row - lit, pages.by_page[place, 1], source)
            for row in range(read, read_end):
                for place in range(starts[row], starts[row + 1]):
                    _want(grid, level.shift, row - lit, pages.by_page[place, 1])
            _convolve(grid, level, grid_rows, lit)
            for row in range(read, read_end):
                for place in range(starts[row], starts[row + 1]):
                    at = pages.by_page[place, 0] * LANES
                    store(glare, at, load(glare, at) + _sample(grid, level.shift, row - lit, pages.by_page[place, 1]))
            _clear(grid, grid_rows)


@helper
def _between(shift: int, position: int) -> tuple[int, float]:
    """The node before a pixel, and how far the pixel lies towards the next."""
    return position >> shift, np.float32(position & ((1 << shift) - 1)) * np.float32(1.0 / (1 << shift))  # type: ignore[return-value]


@helper
def _add(grid: _Grid, row: int, col: int, source: Lanes) -> None:
    cell = row * grid.width + col
    store(grid.source, cell * LANES, load(grid.source, cell * LANES) + source)
    if not grid.occupied[cell]:
        grid.occupied[cell] = 1
        grid.extent[2 * row] = min(grid.extent[2 * row], col) if grid.extent[2 * row + 1] else col
        grid.extent[2 * row + 1] = max(grid.extent[2 * row + 1], col + 1)


@helper
def _deposit(grid: _Grid, shift: int, row: int, col: int, source: Lanes) -> None:
    if shift == 0:
        _add(grid, row, col, source)
        return
    (top, down), (left, across) = _between(shift, row), _between(shift, col)
    lower = source * down
    upper = source - lower
    _add(grid, top, left, upper - upper * across)
    _add(grid, top, left + 1, upper * across)
    if down > 0:
        _add(grid, top + 1, left, lower - lower * across)
        _add(grid, top + 1, left + 1, lower * across)


@helper
def _want(grid: _Grid, shift: int, row: int, col: int) -> None:
    cell = (row >> shift) * grid.width + (col >> shift)
    grid.wanted[cell >> 3] = 1
    if shift:
        grid.wanted[(cell + 1) >> 3] = 1
        if row & ((1 << shift) - 1):
            grid.wanted[(cell + grid.width) >> 3] = grid.wanted[(cell + grid.width + 1) >> 3] = 1


@helper
def _sample(grid: _Grid, shift: int, row: int, col: int) -> Lanes:
    (top, down), (left, across) = _between(shift, row), _between(shift, col)
    at = (top * grid.width + left) * LANES
    upper = load(grid.glare, at)
    if shift == 0:
        return upper
    lower = load(grid.glare, at + grid.width * LANES)
    upper += (load(grid.glare, at + LANES) - upper) * across
    lower += (load(grid.glare, at + (grid.width + 1) * LANES) - lower) * across
    return upper + (lower - upper) * down


@helper
def _convolve(grid: _Grid, level: Level, grid_rows: int, first_pixel_row: int) -> None:
    """Sum the sources' glare in each wanted block of cells, which stays in registers meanwhile."""
    table, blocks = level.table, grid.width // LANES
    row_length = table.shape[3]
    tile_length = table.shape[2] * row_length
    for row in range(grid_rows):
        for block in range(blocks):
            if not grid.wanted[row * blocks + block]:
                continue
            grid.wanted[row * blocks + block] = 0
            left = block * LANES
            g0 = g1 = g2 = g3 = g4 = g5 = g6 = g7 = splat(0.0)
            for source_row in range(max(row - level.reach_rows, 0), min(row + level.reach_rows + 1, grid_rows)):
                tile_row = level.tile_of_row[first_pixel_row + (source_row << level.shift)]
                origin = tile_row * table.shape[1] * tile_length + (row - source_row + level.reach_rows) * row_length
                origin += left + level.reach_cols + PAD
                first = max(grid.extent[2 * source_row], left - level.reach_cols, 0)
                for col in range(first, min(grid.extent[2 * source_row + 1], left + LANES + level.reach_cols)):
                    cell = source_row * grid.width + col
                    if grid.occupied[np.uint64(cell)]:
                        source = load(grid.source, cell * LANES)
                        at = origin + level.tile_of_col[col] * tile_length - col
                        g0, g1 = g0 + source * load_one(table, at), g1 + source * load_one(table, at + 1)
                        g2, g3 = g2 + source * load_one(table, at + 2), g3 + source * load_one(table, at + 3)
                        g4, g5 = g4 + source * load_one(table, at + 4), g5 + source * load_one(table, at + 5)
                        g6, g7 = g6 + source * load_one(table, at + 6), g7 + source * load_one(table, at + 7)
            at = (row * grid.width + left) * LANES
            for sums in (g0, g1, g2, g3, g4, g5, g6, g7):
                store(grid.glare, at, sums)
                at += LANES


@helper
def _clear(grid: _Grid, grid_rows: int) -> None:
    for row in range(grid_rows):
        for cell in range(row * grid.width + grid.extent[2 * row], row * grid.width + grid.extent[2 * row + 1]):
            grid.occupied[cell] = 0
            store(grid.source, cell * LANES, 0.0)
        grid.extent[2 * row] = grid.extent[2 * row + 1] = 0


@kernel
def delay_light(pages: Pages, light: Floats, delay: Floats) -> Floats:
    """The light as it arrives when `delay[k]` of it comes k bins late."""
    delayed = np.empty_like(light)
    padded = np.zeros(line_length(pages) + len(delay), np.float32)
    line = padded[len(delay) :]
    for pixel in range(pages.rows * pages.cols):
        unpack(pages, light, pixel, line)
        for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
            sums = splat(0.0)
            for lag in range(len(delay)):
                sums += load(padded, len(delay) + line_start(pages, entry) - lag) * delay[lag]
            store(delayed, entry * LANES, sums)
        wipe(pages, pixel, line)
    return delayed
