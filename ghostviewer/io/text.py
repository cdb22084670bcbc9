"""The text of a file that a person may have saved."""

from math import inf
from pathlib import Path

from ghostviewer.core.model.errors import InputError

_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
"""Those that Excel and Notepad write in the West. Numbers are the same in other code pages."""


def read_text(path: Path) -> str:
    return decoded(path.read_bytes())


def decoded(data: bytes) -> str:
    from charset_normalizer import from_bytes

    # No threshold, and the first that fits and not the likeliest: a table of numbers looks unlike any language.
    fitting = from_bytes(data, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False)
    if not fitting:
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252")
    return str(min(fitting, key=lambda match: _ENCODINGS.index(match.encoding)))
