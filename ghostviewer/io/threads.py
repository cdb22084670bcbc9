"""Decoding the parts of a file on several cores. NumPy and the compressors release the GIL."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Part = TypeVar("Part")
_MOST_THREADS = 4


def map_in_threads(function: Callable[..., Part], *columns: Sequence[Any]) -> list[Part]:
    if len(columns[0]) < 2:
        return list(map(function, *columns))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        return list(pool.map(function, *columns))
