"""Which of a table's columns say where a line belongs, and which are its bins."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.inputs.text_table import TextTable

_PLACE_NAMES = {
    "frame": ("frame", "frames", "frm", "scan", "exposure", "f"),
    "row": ("row", "rows", "r", "y", "v", "i"),
    "col": ("col", "cols", "column", "c", "x", "u", "j"),
    "pixel": ("pixel", "pix", "px", "zone", "spad", "channel", "ch"),
}
"""The surest name of each comes first."""
_NUMBERING = "(id|idx|index|no|nr|num|number|pos)"
_OF_A_PIXEL = f"({'|'.join(_PLACE_NAMES['pixel'])})"
_LINE_NUMBER = re.compile(r"|index|id|unnamed: ?\d+")
_ECHO_NUMBER = re.compile(r"echo|return|peak|target|slot")
_NUMBER = r"(?:^-)?\d+(?:[.,]\d+)?(?:e[+-]?\d+)?"
_MOST_STEP_RATIO = 1.5
"""Times in a header are rounded, and a missing bin doubles the step."""


def place_columns(table: TextTable) -> dict[str, int]:
    """Those of frame, and of either row and col or pixel, under names such as frame_id, pixel_x, r and zone."""
    letters = {column: re.sub(r"[\W_]", "", name) for column, name in enumerate(table.header)}
    found: dict[str, int] = {}
    for place, names in _PLACE_NAMES.items():
        for name in names:
            spelt = re.compile(f"{_OF_A_PIXEL}?{name}{_OF_A_PIXEL}?{_NUMBERING}?")
            if columns := [at for at, text in letters.items() if spelt.fullmatch(text) and at not in table.notes]:
                found.setdefault(place, columns[0])
    has_both = "row" in found and "col" in found
    # A lone letter may as well be the name of a bin.
    places = ("frame", "row", "col") if has_both else ("frame", "pixel")
    return {place: at for place, at in found.items() if place in places and (has_both or len(letters[at]) > 1)}


def places_of_lines(table: TextTable, columns: dict[str, int]) -> Array:
    """(3, lines) frame, row and column of each line. Frames are numbered anew from 0.

    Pixels that are only numbered, or only listed in order, make one row.
    """
    names = ("frame", "row", "col" if "col" in columns else "pixel")
    values = np.array([table.values[:, columns[n]] if n in columns else np.zeros(len(table.values)) for n in names])
    values[0] = np.where(np.isfinite(values[0]), np.unique(values[0], return_inverse=True)[1], values[0])
    if (wrong := ~((values >= 0) & (values < 2**31) & (values == values.round()))).any():
        raise InputError(f"a frame, row or column is given as {values[wrong][0]:g}, not as a whole number from 0")
    if names[2] not in columns:
        values[2] = turns(values[:1])
    return values.astype(np.intp)


def turns(places: Array) -> Array:
    """For each line of (axes, lines) places, how many lines before it have the same place."""
    order = np.lexsort(places[::-1])
    starts = np.r_[True, np.diff(places[:, order]).any(0)]
    turn, lines = np.empty(len(order), np.intp), np.arange(len(order))
    turn[order] = lines - np.maximum.accumulate(lines * starts)
    return turn


def bin_columns(table: TextTable, places: dict[str, int]) -> list[int]:
    """Where most columns are numbered alike, as bin_0, bin_1, ..., those in that order; else all that say no place."""
    stems = [re.sub(_NUMBER, "#", name, count=1) for name in table.header]
    for stem, count in Counter(stems).most_common(1):
        if "#" in stem and count > len(stems) / 2:
            numbered = [column for column, other in enumerate(stems) if other == stem]
            number = {at: float(re.findall(_NUMBER, table.header[at].replace(",", "."))[0]) for at in numbered}
            columns = sorted(numbered, key=number.__getitem__)
            _require_no_gap([table.header[at] for at in columns], np.diff([number[at] for at in columns]))
            return columns
    others = [at for at, name in enumerate(table.header) if not _LINE_NUMBER.fullmatch(name)]
    every = others if table.header else range(table.values.shape[1])
    return table.between_notes([column for column in every if column not in places.values()])


def _require_no_gap(names: list[str], steps: Array) -> None:
    if steps.size and (odd := (steps <= 0) | (steps > _MOST_STEP_RATIO * steps.min())).any():
        at = int(np.argmin(steps) if steps.min() <= 0 else np.argmax(odd))
        raise InputError(f"its bins are not numbered evenly: {names[at + 1]!r} follows {names[at]!r}")


def require_no_other_index(table: TextTable, places: dict[str, int], used: Iterable[int], *, echoes: bool) -> None:
    """Refuse a column that seems to number frames or pixels under an unknown name: to ignore it would mix them up."""
    for column in sorted(set(range(len(table.header))) - {*places.values(), *used, *table.notes}):
        name, values = table.header[column], table.values[:, column].astype(float)
        if echoes:
            suspect = "frame" not in places and not _ECHO_NUMBER.search(name) and _parts_frames(table, places, values)
        else:
            suspect = not places.keys() & {"col", "pixel"} and _reorders_lines(table, places, values)
        if suspect:
            raise InputError(
                f"its column {name!r} seems to number frames or pixels; name it frame, row, col or pixel, or remove it"
            )


def _parts_frames(table: TextTable, places: dict[str, int], values: Array) -> bool:
    """Whether the values rise in runs, and pixels come again in later runs."""
    steps, pixels = np.diff(values), places_of_lines(table, places)[1:]
    in_runs = (steps >= 0).all() and (steps == 0).any()
    return bool(in_runs and (turns(pixels) > turns(np.vstack([values, pixels]))).any())


def _reorders_lines(table: TextTable, places: dict[str, int], values: Array) -> bool:
    """Whether the values are consecutive numbers, equally often each, by which the lines do not lie in order."""
    numbers, repeats = np.unique(values, return_counts=True)
    is_index = len(numbers) > 1 and (np.diff(numbers) == 1).all() and (repeats == repeats[0]).all()
    same_frame = np.diff(table.values[:, places["frame"]]) == 0 if "frame" in places else True
    return bool(is_index and ((np.diff(values) < 0) & same_frame).any())
