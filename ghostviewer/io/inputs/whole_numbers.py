"""The fast way through a large table that holds nothing but whole numbers."""

from codecs import BOM_UTF8

import numpy as np

from ghostviewer.core.arrays import Array
from ghostviewer.core.jit import kernel

_ZERO, _NEWLINE, _RETURN, _SPACE = b"0\n\r "
_MOST = 2**32 - 1


@kernel
def _parse(text: Array, separator: int, columns: int, values: Array) -> int:
    """How many values were found, or -1 at the first thing that is not a count in a full line."""
    found = line_start = value = 0
    in_number = separated = False
    for position in range(len(text) + 1):
        byte = text[position] if position < len(text) else _NEWLINE
        if _ZERO <= byte < _ZERO + 10:
            value = value * 10 + byte - _ZERO
            if value > _MOST or (not in_number and found > line_start and not separated):
                return -1
            in_number = True
            continue
        if in_number:
            if found == len(values):
                return -1
            values[found] = value
            found, value, in_number, separated = found + 1, 0, False, False
        if byte == separator:
            if separator != _SPACE and (separated or found == line_start):
                return -1
            separated = True
        elif byte == _NEWLINE:
            if found - line_start not in (0, columns):
                return -1
            line_start, separated = found, False
        elif byte not in (_SPACE, _RETURN):
            return -1
    return found


def parse_whole_numbers(data: bytes, start: int, separator: str, columns: int) -> Array | None:
    """(lines, columns) uint32, or None for any table that the general parser must judge."""
    start += len(BOM_UTF8) * data.startswith(BOM_UTF8, start)
    values = np.empty(min((data.count(b"\n") + 1) * columns, len(data) // 2 + 1), np.uint32)
    found = _parse(np.frombuffer(data, np.uint8, offset=start), ord(separator), columns, values)
    return values[:found].reshape(-1, columns) if found > 0 else None
