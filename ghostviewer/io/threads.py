"""Decoding the parts of a file on several cores. NumPy and the compressors release the GIL."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ghostviewer.core.kernels.threads import in_parallel

Part = TypeVar("Part")


def map_in_threads(function: Callable[..., Part], *columns: Sequence[Any]) -> list[Part]:
    parts: dict[int, Part] = {}

    def map_block(start: int, stop: int) -> None:
        for at in range(start, stop):
            parts[at] = function(*(column[at] for column in columns))

    in_parallel(map_block, len(columns[0]), work=sys.maxsize)
    return [parts[at] for at in range(len(parts))]
