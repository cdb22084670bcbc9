"""The glare operator's inner loops, for one page of one strip at a time.

Sources are shared out to the middle grid's nodes and from there to the far grid's. Glare is summed on each grid,
and interpolated back the same way.
"""

from typing import NamedTuple

import numpy as np

from ghostviewer.core.glare.tables import FINE_RADIUS_PX, MIDDLE_SHIFT, PAD, Level, Levels
from ghostviewer.core.kernels.jit import helper, kernel, subroutine
from ghostviewer.core.kernels.lanes import LANES, Lanes, above, get, load, load_one, prefetch, splat, store, total
from ghostviewer.core.kernels.pages import Pages
from ghostviewer.core.model.arrays import Floats, Integers

_MIDDLE_PX = 1 << MIDDLE_SHIFT
_AHEAD_ENTRIES = 24
_DIM_MARGIN = FINE_RADIUS_PX + 1
"""Empty rows above and below the dim sources, so that their neighbours need no bounds check."""


class Strips(NamedTuple):
    bounds: Integers
    """(strips, 4) first and end row that is read, then first and end row that is lit."""
    brightness: Floats
    """(strips, rows) how brightly each row is lit."""


class Sources(NamedTuple):
    light: Floats
    """(entries, LANES)"""
    brightness: Floats
    """(entries,) each entry's sum."""
    gain: float
    faintest: float
    """An entry no brighter than this casts no glare."""
    exact_above: float
    veil: float
    """If not 0, the light in those faint entries is taken to be even, so that its glare is `veil` times itself."""


class _Grid(NamedTuple):
    """Rows of `width` cells, each of which holds one page."""

    width: int
    source: Floats
    glare: Floats
    extent: Integers
    """First and end column of each row's sources. All other cells of `source` are zero."""


@kernel
def _new_grid(rows: int, cols: int) -> _Grid:
    width = (cols // LANES + 2) * LANES
    source, glare = np.zeros(rows * width * LANES, np.float32), np.zeros(rows * width * LANES, np.float32)
    return _Grid(width, source, glare, np.zeros(2 * rows, np.int32))


@kernel
def sum_glare(
    first: int, end: int, tasks: Integers, pages: Pages, levels: Levels, strips: Strips, sources: Sources, glare: Floats
) -> None:
    height = 0
    for strip in range(len(strips.bounds)):
        height = max(height, strips.bounds[strip, 3] - strips.bounds[strip, 2])
    dim, bright = _new_grid(height + 2 * _DIM_MARGIN, pages.cols), _new_grid(height, pages.cols)
    middle_size = (height >> MIDDLE_SHIFT) + 4, (pages.cols >> MIDDLE_SHIFT) + 2
    middle, middle_bright, far = _new_grid(*middle_size), _new_grid(*middle_size), _new_grid(*middle_size)
    page_count = (len(pages.first_in_row) - 1) // pages.rows
    for index in range(first, end):
        strip, page = tasks[index] // page_count, tasks[index] % page_count
        starts = pages.first_in_row[page * pages.rows :]
        _sum_page(pages, starts, levels, strips, strip, sources, dim, bright, middle, middle_bright, far, glare)


@helper
def _sum_page(
    pages: Pages,
    starts: Integers,
    levels: Levels,
    strips: Strips,
    strip: int,
    sources: Sources,
    dim: _Grid,
    bright: _Grid,
    middle: _Grid,
    middle_bright: _Grid,
    far: _Grid,
    glare: Floats,
) -> None:
    bounds, listed = strips.bounds, pages.by_page
    read, read_end, lit, lit_end = bounds[strip, 0], bounds[strip, 1], bounds[strip, 2], bounds[strip, 3]
    for place in range(starts[lit], starts[lit_end]):
        if get(sources.brightness, get(listed, 2 * place)) > sources.faintest:
            break
    else:
        for place in range(starts[read], starts[read_end]):
            at = get(listed, 2 * place) * LANES
            _ask_ahead(pages, place, sources, glare)
            store(glare, at, load(sources.light, at) * sources.veil)
        return

    for row in range(lit, lit_end):
        gain = splat(sources.gain * strips.brightness[strip, row])
        dim_first = bright_first = pages.cols
        dim_end = bright_end = 0
        for place in range(starts[row], starts[row + 1]):
            entry, col = get(listed, 2 * place), get(listed, 2 * place + 1)
            _ask_ahead(pages, place, sources, glare)
            if get(sources.brightness, entry) > sources.exact_above:
                store(
                    bright.source, ((row - lit) * bright.width + col) * LANES, load(sources.light, entry * LANES) * gain
                )
                bright_first, bright_end = min(bright_first, col), col + 1
            elif get(sources.brightness, entry) > sources.faintest:
                cell = (row - lit + _DIM_MARGIN) * dim.width + col
                store(dim.source, cell * LANES, load(sources.light, entry * LANES) * gain)
                dim_first, dim_end = min(dim_first, col), col + 1
        _extend(dim, row - lit + _DIM_MARGIN, dim_first, dim_end)
        _extend(bright, row - lit, bright_first, bright_end)
    rows, far_shift = lit_end - lit, levels.far.shift - MIDDLE_SHIFT
    middle_rows = ((rows - 1) >> MIDDLE_SHIFT) + 2
    far_rows = ((middle_rows - 1) >> far_shift) + 2
    _coarsen(dim, _DIM_MARGIN, rows, MIDDLE_SHIFT, middle)
    _coarsen(bright, 0, rows, MIDDLE_SHIFT, middle_bright)
    _coarsen(middle, 0, middle_rows, far_shift, far)
    _coarsen(middle_bright, 0, middle_rows, far_shift, far)

    # Each row of the middle grid gets glare over the columns that the pixels on either side of it need.
    first_node, end_node = (read - lit) >> MIDDLE_SHIFT, ((read_end - lit + _MIDDLE_PX - 2) >> MIDDLE_SHIFT) + 1
    left, right = _columns(pages, starts, read, read_end)
    for node in range(first_node >> far_shift, ((end_node + (1 << far_shift) - 2) >> far_shift) + 1):
        _convolve(far, levels.far, far_rows, lit, node, left >> levels.far.shift, (right >> levels.far.shift) + 3)
    for node in range(first_node, end_node):
        row = lit + (node << MIDDLE_SHIFT)
        left, right = _columns(pages, starts, max(row - _MIDDLE_PX + 1, read), min(row + _MIDDLE_PX, read_end))
        left, right = left >> MIDDLE_SHIFT, (right >> MIDDLE_SHIFT) + 2
        _convolve(middle, levels.middle, middle_rows, lit, node, left, right)
        for col in range(left, right):
            at = (node * middle.width + col) * LANES
            store(middle.glare, at, load(middle.glare, at) + _between_nodes(far, far_shift, node, col))

    bright_left, bright_right = pages.cols + levels.near.reach_cols, -levels.near.reach_cols
    for row in range(rows):
        if bright.extent[2 * row + 1]:
            bright_left, bright_right = (
                min(bright_left, bright.extent[2 * row]),
                max(bright_right, bright.extent[2 * row + 1]),
            )
    for row in range(read, read_end):
        left, right = _columns(pages, starts, row, row + 1)
        left, right = (
            max(left, bright_left - levels.near.reach_cols),
            min(right + 1, bright_right + levels.near.reach_cols),
        )
        _convolve(bright, levels.near, rows, lit, row - lit, left, right)
        dim_left, dim_right = pages.cols + FINE_RADIUS_PX, -FINE_RADIUS_PX
        for near_row in range(row - lit + 1, row - lit + 2 * _DIM_MARGIN):
            if dim.extent[2 * near_row + 1]:
                dim_left, dim_right = (
                    min(dim_left, dim.extent[2 * near_row]),
                    max(dim_right, dim.extent[2 * near_row + 1]),
                )
        for place in range(starts[row], starts[row + 1]):
            entry, col = get(listed, 2 * place), get(listed, 2 * place + 1)
            sums = _between_nodes(middle, MIDDLE_SHIFT, row - lit, col)
            if sources.veil and 0 < get(sources.brightness, entry) <= sources.faintest:
                store(glare, entry * LANES, sums + load(sources.light, entry * LANES) * sources.veil)
                continue
            if left <= col < right:
                sums += load(bright.glare, ((row - lit) * bright.width + col) * LANES)
            if dim_left - FINE_RADIUS_PX <= col < dim_right + FINE_RADIUS_PX:
                sums += _from_neighbours(dim, levels.fine, row, row - lit, col)
            store(glare, entry * LANES, sums)
    for grid in (dim, bright, middle, middle_bright, far):
        _clear(grid)


@helper
def _ask_ahead(pages: Pages, place: int, sources: Sources, glare: Floats) -> None:
    """A page's entries lie far apart, so the processor cannot guess the next ones."""
    entry = get(pages.by_page, 2 * min(place + _AHEAD_ENTRIES, len(pages.page) - 1))
    prefetch(sources.light, entry * LANES)
    prefetch(glare, entry * LANES)


@helper
def _columns(pages: Pages, starts: Integers, first_row: int, end_row: int) -> tuple[int, int]:
    """The first and the last column with an entry in these rows."""
    left, right = pages.cols + 4 * LANES, -1
    for row in range(first_row, end_row):
        if starts[row + 1] > starts[row]:
            left, right = min(left, pages.by_page[starts[row], 1]), max(right, pages.by_page[starts[row + 1] - 1, 1])
    return left, right


@helper
def _extend(grid: _Grid, row: int, first: int, end: int) -> None:
    if first < end:
        grid.extent[2 * row] = min(grid.extent[2 * row], first) if grid.extent[2 * row + 1] else first
        grid.extent[2 * row + 1] = max(grid.extent[2 * row + 1], end)


@subroutine
def _coarsen(grid: _Grid, first_row: int, rows: int, shift: int, coarse: _Grid) -> None:
    """Share each source among the four coarse nodes around it, by nearness."""
    step = 1 << shift
    stride = splat(1 / step)
    for row in range(rows):
        first, end = (
            grid.extent[2 * (first_row + row)] >> shift,
            (grid.extent[2 * (first_row + row) + 1] + step - 1) >> shift,
        )
        if first >= end:
            continue
        top, down, carried = row >> shift, stride * (row & (step - 1)), splat(0.0)
        _extend(coarse, top, first, end + 1)
        _extend(coarse, top + 1, first, (end + 1) * (row & (step - 1) > 0))
        for node in range(first, end + 1):
            # Summed from the far side, the running total's own sum weights each cell by its distance.
            whole = moment = splat(0.0)
            at = ((first_row + row) * grid.width + (node << shift)) * LANES
            for cell in range(step - 1, -1, -1):
                moment += whole
                whole += load(grid.source, at + cell * LANES) if node < end else splat(0.0)
            share, carried = whole - moment * stride + carried, moment * stride
            at = (top * coarse.width + node) * LANES
            store(coarse.source, at, load(coarse.source, at) + share - share * down)
            at += coarse.width * LANES
            store(coarse.source, at, load(coarse.source, at) + share * down)


@helper
def _between_nodes(grid: _Grid, shift: int, row: int, col: int) -> Lanes:
    inside, stride = (1 << shift) - 1, splat(1 / (1 << shift))
    at, across = ((row >> shift) * grid.width + (col >> shift)) * LANES, stride * (col & inside)
    upper, lower = load(grid.glare, at), load(grid.glare, at + grid.width * LANES)
    upper += (load(grid.glare, at + LANES) - upper) * across
    lower += (load(grid.glare, at + (grid.width + 1) * LANES) - lower) * across
    return upper + (lower - upper) * (stride * (row & inside))


@helper
def _from_neighbours(grid: _Grid, level: Level, pixel_row: int, row: int, col: int) -> Lanes:
    """Glare from the closest sources. Columns past a row's ends are the zeros that pad the rows."""
    side, table = 2 * FINE_RADIUS_PX + 1, level.table
    tile = get(level.tile_of_row, pixel_row) * table.shape[1] + get(level.tile_of_col, col)
    last, sums = (tile + 1) * side * (side + 2 * PAD) - PAD - 1, splat(0.0)
    for down in range(side):
        at, line = ((row + down + 1) * grid.width + col - FINE_RADIUS_PX) * LANES, splat(0.0)
        for across in range(side):
            line += load(grid.source, at + across * LANES) * load_one(table, last - down * (side + 2 * PAD) - across)
        sums += line
    return sums


@subroutine
def _convolve(
    grid: _Grid, level: Level, rows: int, first_pixel_row: int, row: int, first_col: int, end_col: int
) -> None:
    """Sum the sources' glare in one row, a block of LANES cells at a time, which stays in registers meanwhile."""
    table = level.table
    row_length = table.shape[3]
    tile_length = table.shape[2] * row_length
    for left in range(first_col, end_col, LANES):
        g0 = g1 = g2 = g3 = g4 = g5 = g6 = g7 = splat(0.0)
        for source_row in range(max(row - level.reach_rows, 0), min(row + level.reach_rows + 1, rows)):
            tile_row = get(level.tile_of_row, first_pixel_row + (source_row << level.shift))
            origin = tile_row * table.shape[1] * tile_length + (row - source_row + level.reach_rows) * row_length
            origin += left + level.reach_cols + PAD
            first = max(get(grid.extent, 2 * source_row), left - level.reach_cols)
            for col in range(first, min(get(grid.extent, 2 * source_row + 1), left + LANES + level.reach_cols)):
                cell = (source_row * grid.width + col) * LANES
                source = load(grid.source, cell)
                if above(source, 0.0):
                    at = origin + get(level.tile_of_col, col) * tile_length - col
                    g0, g1 = g0 + source * load_one(table, at), g1 + source * load_one(table, at + 1)
                    g2, g3 = g2 + source * load_one(table, at + 2), g3 + source * load_one(table, at + 3)
                    g4, g5 = g4 + source * load_one(table, at + 4), g5 + source * load_one(table, at + 5)
                    g6, g7 = g6 + source * load_one(table, at + 6), g7 + source * load_one(table, at + 7)
        at = (row * grid.width + left) * LANES
        for sums in (g0, g1, g2, g3, g4, g5, g6, g7):
            store(grid.glare, at, sums)
            at += LANES


@subroutine
def _clear(grid: _Grid) -> None:
    for row in range(len(grid.extent) // 2):
        for cell in range(row * grid.width + grid.extent[2 * row], row * grid.width + grid.extent[2 * row + 1]):
            store(grid.source, cell * LANES, 0.0)
        grid.extent[2 * row] = grid.extent[2 * row + 1] = 0


@kernel
def entry_sums(values: Floats) -> Floats:
    sums = np.zeros(len(values), np.float32)
    for entry in range(len(values)):
        sums[entry] = total(load(values, entry * LANES))
    return sums
