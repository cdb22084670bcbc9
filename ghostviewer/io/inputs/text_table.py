"""A table of numbers in text, however it was saved: any usual separator, titles above it, blank lines within."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import numpy as np

from ghostviewer.core.arrays import Array
from ghostviewer.core.errors import InputError
from ghostviewer.io.checks import require_memory

_SEPARATORS = ";\t|,"
_MOST_TITLE_LINES = 100
_COMPILE_FROM_BYTES = 2**21
_PARSED_BYTES_PER_BYTE = 6
_COULD_BE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True, eq=False)
class Table:
    header: tuple[str, ...]
    """The columns' names in lower case; none if the table has none."""
    values: Array
    """(lines, columns)"""


def _separator(line: str) -> str:
    unquoted = re.sub(r'"[^"]*"', "", line).strip()
    return next((separator for separator in _SEPARATORS if separator in unquoted), " ")


def _fields(line: str, separator: str) -> list[str]:
    line = line.rstrip().rstrip(separator + " ")
    if separator == " ":
        return line.replace('"', "").split()
    if '"' in line:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(separator) if line else []


def _is_number(field: str) -> bool:
    try:
        float(field.replace(",", "."))
    except ValueError:
        return False
    return True


def _lines(data: bytes, start: int = 0) -> Iterator[tuple[int, int, str]]:
    """The number, position and text of each line that is not a comment, from the byte at `start`."""
    stream = BytesIO(data)
    stream.seek(start)
    for number, line in enumerate(stream, data.count(b"\n", 0, start) + 1):
        text = line.decode("utf-8-sig")
        if not text.lstrip().startswith("#") or not start:
            yield number, stream.tell() - len(line), text


def _find_start(data: bytes) -> tuple[int, str, list[str], int]:
    """Where the numbers start, their separator, the header above them, and how many a line holds."""
    above, list_start, lone_numbers = "", None, 0
    for number, position, line in _lines(data):
        separator = _separator(line)
        fields = _fields(line, separator)
        is_index = len(fields) >= 8 and [field for field in fields if field] == list(
            map(str, range(len(fields) - (not fields[0])))
        )
        numbers = sum(map(_is_number, fields))
        mostly_numbers = numbers == len(fields) or (numbers > 0.7 * len(fields) and _is_number(fields[0]))
        if fields and mostly_numbers and not (is_index and not above):
            header = _fields(above.lstrip("# "), separator)
            found = position, separator, header if len(header) == len(fields) else [], len(fields)
            if len(fields) > 1:
                return found
            # A lone number starts a list, unless a wider line follows, whose title it then is.
            list_start, lone_numbers = list_start or found, lone_numbers + 1
            if lone_numbers > 2:
                break
            continue
        above = line if fields else above
        if number > _MOST_TITLE_LINES:
            break
    if list_start is None:
        raise InputError("it holds no table of numbers")
    return list_start


def _require_plain_decimals(rows: list[tuple[int, list[str]]]) -> None:
    """Where a comma is not the separator, 1,000 and 1.000 can each mean one or a thousand."""
    marked = [(number, field.strip()) for number, fields in rows for field in fields if "," in field or "." in field]
    for mark in ",.":
        same = [(number, field) for number, field in marked if mark in field]
        if same and all(_COULD_BE_THOUSANDS.fullmatch(field) for _, field in same):
            raise InputError(
                f"line {same[0][0]}: in {same[0][1]!r} the {mark!r} may mark thousands or decimals; "
                f"save the numbers without thousands separators"
            )


def _parse(data: bytes, start: int, separator: str, columns: int) -> Array:
    rows, marked = [], []
    for number, _, line in _lines(data, start):
        if not (fields := _fields(line, separator)):
            continue
        if len(fields) != columns:
            raise InputError(f"line {number} has {len(fields)} values, and the first line of numbers has {columns}")
        if ("," in line and (separator != "," or '"' in line)) or ("." in line and separator == ";"):
            marked.append((number, fields))
            fields = [field.replace(",", ".") for field in fields]
        try:
            rows.append(np.array(fields, np.float64))
        except ValueError:
            column, field = next((i, field) for i, field in enumerate(fields, 1) if not _is_number(field))
            _require_plain_decimals(marked)
            raise InputError(f"line {number}, value {column}: {field.strip()[:40]!r} is not a number") from None
    _require_plain_decimals(marked)
    return np.array(rows)


def read_table(path: Path) -> Table:
    require_memory(path.stat().st_size * _PARSED_BYTES_PER_BYTE, "the table")
    data = path.read_bytes()
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    start, separator, header, columns = _find_start(data)
    values = None
    if len(data) >= _COMPILE_FROM_BYTES:
        from ghostviewer.io.inputs.whole_numbers import parse_whole_numbers

        values = parse_whole_numbers(data, start, separator, columns)
    names = tuple(name.strip().lower() for name in header)
    return Table(names, _parse(data, start, separator, columns) if values is None else values)
