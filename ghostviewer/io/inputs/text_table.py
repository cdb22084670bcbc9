"""A table of numbers in text, however it was saved: any usual separator, titles above it, blank lines within."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.inputs.checks import require_memory
from ghostviewer.io.inputs.whole_numbers import parse_whole_numbers

_SEPARATORS = ";\t|,"
_MOST_TITLE_LINES = 100
_MOST_NOTE_COLUMNS = 2
_FEWEST_NUMBERED_BINS = 8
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


class _Line(NamedTuple):
    number: int
    position: int
    text: str

    def fields(self) -> list[str]:
        return _fields(self.text, _separator(self.text))


def _lines(data: bytes) -> Iterator[_Line]:
    stream = BytesIO(data)
    for number, line in enumerate(stream, 1):
        yield _Line(number, stream.tell() - len(line), line.decode("utf-8-sig"))


def _numbers(line: _Line) -> list[float]:
    return [float(field.replace(",", ".")) for field in line.fields() if _is_number(field)]


def _counts_up(line: _Line) -> bool:
    """Whether it may be a header that gives each bin's number or time."""
    numbers = _numbers(line)
    if len(numbers) < _FEWEST_NUMBERED_BINS or not np.isfinite(numbers).all():
        return False
    steps = np.diff(numbers)
    return bool(steps.min() > 0 and steps.max() < 1.1 * steps.min())


def _find_start(data: bytes) -> tuple[_Line, list[str]]:
    """The first line of numbers, and the header above it if there is one."""
    head = [line for line in islice(_lines(data), _MOST_TITLE_LINES) if line.fields()]
    for at, line in enumerate(head):
        after, separator, width = head[at + 1 : at + 2], _separator(line.text), len(line.fields())
        if _is_comment(line) or len(_numbers(line)) <= width / 2:
            continue
        is_title = width == 1 and any(len(other.fields()) > 1 and not _is_comment(other) for other in after)
        is_title |= separator == " " and len(_numbers(line)) < 0.9 * width
        if not is_title and not (_counts_up(line) and not all(map(_counts_up, after))):
            above = (_fields(other.text.lstrip("# "), separator) for other in head[:at])
            spare = 0 if separator == " " else _MOST_NOTE_COLUMNS
            return line, next((names for names in above if width <= len(names) <= width + spare), [])
    raise InputError("it holds no table of numbers")


def _is_comment(line: _Line) -> bool:
    return line.text.lstrip().startswith("# ") or (line.text.startswith("#") and len(_numbers(line)) < 2)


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


def _parse(data: bytes, first: _Line, header: list[str]) -> Table:
    """A column without any number, such as one of notes, is left out."""
    separator, columns = _separator(first.text), len(header or first.fields())
    rows, marked = [], []
    faults: dict[int, list[tuple[int, str]]] = {}
    for line in islice(_lines(data), first.number - 1, None):
        if not (fields := _fields(line.text, separator)) or _is_comment(line):
            continue
        if len(fields) > columns or (len(fields) < columns and not header):
            raise InputError(f"line {line.number} has {len(fields)} values, and the table has {columns} columns")
        fields += [""] * (columns - len(fields))
        if ("," in line.text and (separator != "," or '"' in line.text)) or ("." in line.text and separator == ";"):
            marked.append((line.number, fields))
            fields = [field.replace(",", ".") for field in fields]
        try:
            rows.append(np.array(fields, np.float64))
        except ValueError:
            for column in (column for column, field in enumerate(fields) if not _is_number(field)):
                faults.setdefault(column, []).append((line.number, fields[column].strip()[:40]))
                fields[column] = "nan"
            rows.append(np.array(fields, np.float64))
    _require_plain_decimals(marked)
    for column, found in faults.items():
        if len(found) < len(rows):
            raise InputError(f"line {found[0][0]}, value {column + 1}: {found[0][1]!r} is not a number")
        if not found[0][1] and not header and 0 < column < columns - 1:
            raise InputError(f"column {column + 1} is empty, so the bins after it may be shifted; fill or remove it")
    names = tuple(name for column, name in enumerate(header) if column not in faults)
    return Table(names, np.delete(rows, list(faults), axis=1) if faults else np.array(rows))


def read_table(path: Path) -> Table:
    require_memory(path.stat().st_size * _PARSED_BYTES_PER_BYTE, "the table")
    data = path.read_bytes()
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    first, header = _find_start(data)
    header = [name.strip().lower() for name in header]
    values = parse_whole_numbers(data, first.position, _separator(first.text), len(header or first.fields()))
    return _parse(data, first, header) if values is None else Table(tuple(header), values)
