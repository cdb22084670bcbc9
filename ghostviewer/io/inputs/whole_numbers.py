"""The fast way through a table that holds nothing but whole numbers.

It is plain NumPy, since loading a compiled kernel would take longer than reading a whole dump. On an indoor frame,
whose counts are mostly of one digit, it takes under half the time of `np.loadtxt`, and unlike that it uses every core.
"""

from functools import partial
from itertools import pairwise

import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.io.checks import MAX_COUNT
from ghostviewer.io.threads import map_in_threads

_ZERO, _NEWLINE, _RETURN, _SPACE = b"0\n\r "
_BLOCK_BYTES = 2**19
_MOST_DIGITS = 10


def _parse_block(lines: bytes, separator: int, columns: int) -> Array | None:
    text = np.frombuffer(b"\n" + lines + b"\n", np.uint8)
    digits = text - np.uint8(_ZERO)
    is_digit, is_separator, is_line_end = digits < 10, text == separator, (text == _NEWLINE) | (text == _RETURN)
    if not (is_digit | is_separator | is_line_end | (text == _SPACE)).all():
        return None
    is_last_digit = is_digit[:-1] > is_digit[1:]
    # Each number must be followed by a separator or the line's end, and each separator must follow a number.
    if separator != _SPACE and not np.array_equal(is_last_digit > is_line_end[1:], is_separator[1:]):
        return None
    last_digits = np.flatnonzero(is_last_digit)
    per_line = np.diff(np.searchsorted(last_digits, np.flatnonzero(is_line_end)))
    if ((per_line != columns) & (per_line != 0)).any():
        return None
    values = digits.take(last_digits)
    longer = np.flatnonzero(np.roll(is_digit, 1).take(last_digits))
    at = last_digits[longer]
    whole, going = values[longer].astype(np.int64), np.arange(len(longer))
    for place in range(1, _MOST_DIGITS):
        whole[going] += digits.take(at[going] - place).astype(np.int64) * 10**place
        going = going[is_digit.take(at[going] - place - 1)]
    if going.size or whole.max(initial=0) > MAX_COUNT:
        return None
    counts = values.astype(np.uint32)
    counts[longer] = whole
    return counts


def parse_whole_numbers(data: bytes, start: int, separator: str, columns: int) -> Array | None:
    """(lines, columns) uint32, or None for any table that the general parser must judge."""
    cuts = sorted(
        {start, len(data), *(data.find(b"\n", at) + 1 or start for at in range(start, len(data), _BLOCK_BYTES))}
    )
    parse = partial(_parse_block, separator=ord(separator), columns=columns)
    blocks = map_in_threads(lambda span: parse(data[span[0] : span[1]]), list(pairwise(cuts)))
    parsed = [block for block in blocks if block is not None]
    return np.concatenate(parsed).reshape(-1, columns) if len(parsed) == len(blocks) else None
