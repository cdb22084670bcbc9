"""Text with one pixel a line, such as CSV and the ADS6311's dump, or with one echo a line."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.errors import NotACapture
from ghostviewer.io.inputs.checks import require_frame_fits, require_memory
from ghostviewer.io.inputs.echo_lists import echo_columns
from ghostviewer.io.inputs.formats import ads6311
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.stored import Contents, StoredArray, in_memory
from ghostviewer.io.inputs.text_table import Table, read_table

_POSITION_NAMES = {"frame": ("frame",), "row": ("row", "y"), "col": ("col", "column", "x")}
_FEWEST_COLUMNS = 10
_NUMBER = r"(?:^-)?\d+(?:[.,]\d+)?(?:e[+-]?\d+)?"
_LINE_NUMBER_NAMES = ("", "index", "pixel", "zone", "id")


def _position_columns(table: Table) -> dict[str, int]:
    found = {
        axis: table.header.index(name)
        for axis, names in _POSITION_NAMES.items()
        for name in reversed(names)
        if name in table.header
    }
    return found if "row" in found and "col" in found else {}


def _positions(table: Table, columns: dict[str, int]) -> Array:
    """(3, lines) frame, row and column of each line; frames are numbered anew from 0."""
    values = np.array(
        [table.values[:, columns[axis]] if axis in columns else 0 * table.values[:, 0] for axis in _POSITION_NAMES]
    )
    if (wrong := ~((values >= 0) & (values < 2**31) & (values == values.round()))).any():
        raise InputError(f"a frame, row or column is given as {values[wrong][0]:g}, not as a whole number from 0")
    values[0] = np.unique(values[0], return_inverse=True)[1]
    return values.astype(np.intp)


def _bin_columns(table: Table, positions: dict[str, int]) -> list[int]:
    """Where most columns are numbered alike, as bin_0, bin_1, ..., those in that order; else all that say no place."""
    stems = [re.sub(_NUMBER, "#", name, count=1) for name in table.header]
    for stem, count in Counter(stems).most_common(1):
        if "#" in stem and count > len(stems) / 2:
            numbered = [column for column, other in enumerate(stems) if other == stem]
            return sorted(numbered, key=lambda i: float(re.findall(_NUMBER, table.header[i].replace(",", "."))[0]))
    return [i for i, name in enumerate(table.header) if name not in _LINE_NUMBER_NAMES and i not in positions.values()]


def _placed_histograms(table: Table, columns: dict[str, int], bins: list[int]) -> StoredArray:
    positions = _positions(table, columns)
    positions -= positions.min(1, keepdims=True)
    frames, rows, cols = map(int, positions.max(1) + 1)
    lines = positions.shape[1]
    if frames * rows * cols != lines or np.unique(positions, axis=1).shape[1] != lines:
        raise InputError(f"its {lines} lines do not give each of {frames} x {rows} x {cols} pixels exactly once")
    cube = table.values[np.ix_(np.lexsort(positions[::-1]), np.array(bins))].reshape(frames, rows, cols, -1)
    return in_memory("histograms", cube, axes="frames,rows,cols,bins")


def _placed_echoes(table: Table, columns: dict[str, int]) -> tuple[StoredArray, ...]:
    """One (frames, rows, cols, echoes) array a column. They reach only as far as the last pixel with an echo."""
    positions = _positions(table, columns)
    order = np.lexsort(positions[::-1])
    _, first, run = np.unique(positions[:, order], axis=1, return_index=True, return_inverse=True)
    index = (*positions[:, order], np.arange(len(order)) - first[run.ravel()])
    shape = [int(axis.max()) + 1 for axis in index]
    require_frame_fits(shape[1:])
    require_memory(12 * int(np.prod(shape)), "the list of echoes")
    arrays = []
    for name in echo_columns(table.header) or ():
        values = np.zeros(shape, np.float32)
        values[index] = table.values[order, table.header.index(name)]
        arrays.append(in_memory(name, values, axes="frames,rows,cols,bins"))
    return tuple(arrays)


def read(path: Path, options: ImportOptions) -> Contents:
    # A table of blind zones may have no line of numbers.
    if path.name.endswith(".blind.csv") or {"range", "verdict", "status", "best"} <= set(
        (table := read_table(path)).header
    ):
        raise NotACapture("point table")
    columns = _position_columns(table)
    if columns and echo_columns(table.header):
        return Contents("text, one echo a line", arrays=_placed_echoes(table, columns))
    if any(re.match(r"(count|width|fwhm)\D*$", name) for name in table.header) and len(table.header) < _FEWEST_COLUMNS:
        raise InputError("a list of echoes needs columns of numbers named row, col, count, time and width")
    data = _bin_columns(table, columns)
    if columns:
        return Contents("text, one pixel a line", arrays=(_placed_histograms(table, columns, data),))
    values = table.values[:, data] if data != list(range(len(table.header))) else table.values
    contents = Contents("text, one pixel a line", arrays=(in_memory("table", values),))
    if not ads6311.is_dump(path, values.shape):
        return contents
    return replace(ads6311.described(path), arrays=(in_memory("table", values, axes="rows*cols,bins"),))
