"""Text with one pixel a line, such as CSV and the ADS6311's dump, or with one echo a line."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ghostviewer.core.model.errors import InputError
from ghostviewer.io.checks import require_frame_fits, require_memory
from ghostviewer.io.errors import NotACapture
from ghostviewer.io.inputs import text_columns
from ghostviewer.io.inputs.echo_lists import echo_columns, is_echo_name
from ghostviewer.io.inputs.formats import ads6311
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.stored import Contents, StoredArray, in_memory
from ghostviewer.io.inputs.text_table import TextTable, read_table

_FEWEST_COLUMNS = 10
"""Of a table of histograms."""


def _axes(columns: dict[str, int]) -> str:
    return "frames,rows,cols,bins" if "row" in columns else "frames,rows*cols,bins"


def _placed_histograms(table: TextTable, columns: dict[str, int], bins: list[int]) -> StoredArray:
    places = text_columns.places_of_lines(table, columns)
    places -= places.min(1, keepdims=True)
    frames, rows, cols = map(int, places.max(1) + 1)
    shape, lines = (frames, rows, cols) if "row" in columns else (frames, cols), places.shape[1]
    if frames * rows * cols != lines or text_columns.turns(places).any():
        raise InputError(f"its {lines} lines do not give each of {' x '.join(map(str, shape))} pixels exactly once")
    cube = table.numbers(bins)[np.lexsort(places[::-1])].reshape(*shape, -1)
    return in_memory("histograms", cube, axes=_axes(columns))


def _placed_echoes(table: TextTable, columns: dict[str, int], names: tuple[str, ...]) -> tuple[StoredArray, ...]:
    """One (frames, rows, cols, echoes) array a column. They reach only as far as the last pixel with an echo."""
    used = [table.header.index(name) for name in names]
    if empty := [table.header[column] for column in used if column in table.notes]:
        raise InputError(f"its column {empty[0]!r} holds no numbers")
    text_columns.require_no_other_index(table, columns, used, echoes=True)
    places = text_columns.places_of_lines(table, columns)
    index = (*places, text_columns.turns(places))
    shape = [int(axis.max()) + 1 for axis in index]
    require_frame_fits(shape[1:])
    require_memory(12 * int(np.prod(shape)), "the list of echoes")
    arrays = []
    for name, column in zip(names, used, strict=True):
        values = np.zeros(shape, np.float32)
        values[index] = table.values[:, column]
        arrays.append(in_memory(name, values, axes=_axes(columns)))
    return tuple(arrays)


def read(path: Path, options: ImportOptions) -> Contents:
    if path.name.endswith(".blind.csv"):  # It may have no line of numbers.
        raise NotACapture("point table")
    table = read_table(path)
    if {"range", "verdict", "status", "best"} <= set(table.header):
        raise NotACapture("point table")
    columns = text_columns.place_columns(table)
    if columns.keys() - {"frame"} and (names := echo_columns(table.header)):
        return Contents("text, one echo a line", arrays=_placed_echoes(table, columns, names))
    # Two columns, of time and count, are a pulse.
    if 2 < len(table.header) < _FEWEST_COLUMNS and any(map(is_echo_name, table.header)):
        raise InputError("a list of echoes needs columns of numbers named row, col, count, time and, if known, width")
    bins = text_columns.bin_columns(table, columns)
    text_columns.require_no_other_index(table, columns, bins, echoes=False)
    if columns:
        return Contents("text, one pixel a line", arrays=(_placed_histograms(table, columns, bins),))
    values = table.numbers(bins)
    if not ads6311.is_dump(path, values.shape):
        return Contents("text, one pixel a line", arrays=(in_memory("table", values),))
    return replace(ads6311.described(path), arrays=(in_memory("table", values, axes="rows*cols,bins"),))
