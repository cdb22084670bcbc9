"""A table of numbers in text, however it was saved: any usual separator, titles above it, blank lines within."""

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.checks import require_memory
from ghostviewer.io.inputs.whole_numbers import parse_whole_numbers
from ghostviewer.io.text import decoded

_SEPARATORS = ";\t|,"
_MOST_TITLE_LINES = 100
_MOST_NOTE_COLUMNS = 2
_FEWEST_NUMBERED_BINS = 8
_PARSED_BYTES_PER_BYTE = 6
_COULD_BE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"\s*-?[1-9]\d{0,2}([ '\u2019]\d{3})+([.,]\d+)?\s*")
_NO_BREAK_GAP = re.compile(r"(?<=\d)[\u00a0\u202f](?=\d{3}\b)")
_DECIMAL_COMMA = r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?"
_SPACED_DECIMAL_COMMAS = re.compile(rf"{_DECIMAL_COMMA}( +{_DECIMAL_COMMA})+")


@dataclass(frozen=True, eq=False)
class TextTable:
    header: tuple[str, ...]
    """The columns' names in lower case; none if the table has none."""
    values: Array
    """(lines, columns)"""
    notes: Mapping[int, str] = field(default_factory=dict)
    """The columns that hold no number at all, and so NaN, each with its first text."""

    def numbers(self, columns: list[int]) -> Array:
        """These columns, none of which may be left out in silence, since that would shift the others."""
        for column in filter(self.notes.__contains__, columns):
            name = f"{column + 1}, {self.header[column]!r}," if self.header else column + 1
            holds = f"holds {self.notes[column]!r} and no number" if self.notes[column] else "is empty"
            raise InputError(f"column {name} {holds}, so the bins after it would be shifted; fill or remove it")
        return self.values if columns == list(range(self.values.shape[1])) else self.values[:, columns]

    def between_notes(self, columns: list[int]) -> list[int]:
        """These columns, less those of notes at either side."""
        numeric = [at for at, column in enumerate(columns) if column not in self.notes]
        return columns[numeric[0] : numeric[-1] + 1] if numeric else []


def _separator(line: str) -> str:
    unquoted = re.sub(r'"[^"]*"', "", line).strip()
    if _SPACED_DECIMAL_COMMAS.fullmatch(unquoted):
        return " "
    return next((separator for separator in _SEPARATORS if separator in unquoted), " ")


def _fields(line: str, separator: str) -> list[str]:
    line = line.rstrip().rstrip(separator + " ")
    if not line.isascii():
        line = _NO_BREAK_GAP.sub("", line)
    if separator == " ":
        return line.replace('"', "").split()
    if '"' in line:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(separator) if line else []


def _number(text: str) -> float | None:
    try:
        return float((re.sub(r"[ '\u2019]", "", text) if _GROUPED.fullmatch(text) else text).replace(",", "."))
    except ValueError:
        return None


class _TextLine(NamedTuple):
    number: int
    position: int
    text: str

    def fields(self) -> list[str]:
        return _fields(self.text, _separator(self.text))

    def numbers(self) -> list[float]:
        return [number for number in map(_number, self.fields()) if number is not None]

    def is_comment(self) -> bool:
        return self.text.lstrip().startswith("# ") or (self.text.startswith("#") and len(self.numbers()) < 2)

    def counts_up(self) -> bool:
        """Whether it may be a header that gives each bin's number or time."""
        numbers = self.numbers()
        if len(numbers) < _FEWEST_NUMBERED_BINS or not np.isfinite(numbers).all():
            return False
        steps = np.diff(numbers)
        return bool(steps.min() > 0 and steps.max() < 1.1 * steps.min())


def _lines(data: bytes) -> Iterator[_TextLine]:
    stream = BytesIO(data)
    for number, line in enumerate(stream, 1):
        yield _TextLine(number, stream.tell() - len(line), line.decode())


def _find_start(lines: list[_TextLine]) -> tuple[_TextLine, list[str]]:
    """The first line of numbers, and the header above it if there is one."""
    head = [line for line in lines if line.fields()]
    for at, line in enumerate(head):
        after, separator, width = head[at + 1 : at + 2], _separator(line.text), len(line.fields())
        if line.is_comment() or len(line.numbers()) <= width / 2:
            continue
        is_title = width == 1 and any(len(other.fields()) > 1 and not other.is_comment() for other in after)
        is_title |= separator == " " and len(line.numbers()) < 0.9 * width
        if not is_title and not (line.counts_up() and not all(other.counts_up() for other in after)):
            above = (_fields(other.text.lstrip("# "), separator) for other in head[:at])
            spare = 0 if separator == " " else _MOST_NOTE_COLUMNS
            return line, next((names for names in above if width <= len(names) <= width + spare), [])
    raise InputError("it holds no table of numbers")


def _one_column_of_decimal_commas(data: bytes, head: list[_TextLine]) -> _TextLine | None:
    """Its first line, if the table is one. Two columns would have a header, or a first column that rises."""
    first = next((line for line in head if re.fullmatch(_DECIMAL_COMMA, line.text.strip())), None)
    if first is None or any(len(_fields(line.text, ",")) == 2 for line in head[first.number - 2 : first.number - 1]):
        return None
    rest = data[first.position :].decode().split()
    if not any("," in word for word in rest) or not all(re.fullmatch(_DECIMAL_COMMA, word) for word in rest):
        return None
    wholes = [float(word.partition(",")[0]) for word in rest]
    return None if all("," in word for word in rest) and (np.diff(wholes) > 0).all() else first


def _require_plain_decimals(rows: list[tuple[int, list[str]]]) -> None:
    """Where a comma is not the separator, 1,000 and 1.000 can each mean one or a thousand."""
    marked = [(number, text.strip()) for number, fields in rows for text in fields if "," in text or "." in text]
    for mark in ",.":
        same = [(number, text) for number, text in marked if mark in text]
        if same and all(_COULD_BE_THOUSANDS.fullmatch(text) for _, text in same):
            raise InputError(
                f"line {same[0][0]}: in {same[0][1]!r} the {mark!r} may mark thousands or decimals; "
                f"save the numbers without thousands separators"
            )


def _parse(data: bytes, first: _TextLine, separator: str, header: tuple[str, ...]) -> TextTable:
    columns, rows, marked = len(header or _fields(first.text, separator)), [], []
    faults: dict[int, list[tuple[int, str]]] = {}
    for line in islice(_lines(data), first.number - 1, None):
        if not (fields := _fields(line.text, separator)) or line.is_comment():
            continue
        if len(fields) > columns or (len(fields) < columns and not header):
            raise InputError(f"line {line.number} has {len(fields)} values, and the table has {columns} columns")
        fields += [""] * (columns - len(fields))
        if ("," in line.text and (separator != "," or '"' in line.text)) or ("." in line.text and separator == ";"):
            marked.append((line.number, fields))
            fields = [text.replace(",", ".") for text in fields]
        try:
            rows.append(np.array(fields, np.float64))
        except ValueError:
            numbers = list(map(_number, fields))
            for column in (column for column, number in enumerate(numbers) if number is None):
                faults.setdefault(column, []).append((line.number, fields[column].strip()[:40]))
            rows.append(np.array(numbers, np.float64))
    _require_plain_decimals(marked)
    for column, found in faults.items():
        if len(found) < len(rows) or re.fullmatch(r"\d{1,3}(\.\d{3}){2,}", found[0][1]):
            raise InputError(f"line {found[0][0]}, value {column + 1}: {found[0][1]!r} is not a number")
    return TextTable(header, np.array(rows), {column: found[0][1] for column, found in faults.items()})


def read_table(path: Path) -> TextTable:
    require_memory(path.stat().st_size * _PARSED_BYTES_PER_BYTE, "the table")
    data = path.read_bytes()
    if not data.isascii():  # Decoding a dump would take half as long as parsing it.
        data = decoded(data).encode()
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    head = list(islice(_lines(data), _MOST_TITLE_LINES))
    if first := _one_column_of_decimal_commas(data, head):
        return _parse(data, first, " ", ())
    first, names = _find_start(head)
    separator, header = _separator(first.text), tuple(name.strip().lower() for name in names)
    counts = parse_whole_numbers(data, first.position, separator, len(header or first.fields()))
    return _parse(data, first, separator, header) if counts is None else TextTable(header, counts)
