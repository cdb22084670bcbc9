"""What commands say. Text from a file cannot steer the terminal."""

import sys
from collections.abc import Iterable, Sequence


def printable(text: str) -> str:
    """One line, with control characters spelt out."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def say(*lines: str) -> None:
    print("\n".join(map(printable, lines)), flush=True)


def say_table(rows: Iterable[Sequence[str]]) -> None:
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    say(*("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))


def complain(message: object) -> None:
    print(f"ghostviewer: {printable(str(message))}", file=sys.stderr)


def note(*remarks: str) -> None:
    """Say each remark once, and none that is empty."""
    for remark in filter(None, dict.fromkeys(remarks)):
        complain(f"note: {remark}")
