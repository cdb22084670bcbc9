"""Large arrays for one frame's work, taken from those that earlier frames have finished with.

Fresh memory costs a page fault for every 4 KB, which would be a fifth of a frame's time.
"""

import math
import sys
from threading import Lock

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats

_MOST_BYTES = 128 << 20
_ALIGNMENT = 64
_blocks: list[Array] = []
_lock = Lock()


def _references(index: int) -> int:
    return sys.getrefcount(_blocks[index])


_blocks.append(np.empty(0))
_UNUSED = _references(0)
"""Every view of a block refers to it, so one with no more references than this is free."""
_blocks.clear()


def recycled(*shape: int) -> Floats:
    """A float32 array of undefined content, aligned to a cache line."""
    size = 4 * math.prod(shape)
    with _lock:
        wanted = size + _ALIGNMENT
        free = (i for i in range(len(_blocks)) if wanted <= _blocks[i].size <= 2 * wanted and _references(i) == _UNUSED)
        index = next(free, None)
        block = np.empty(wanted + size // 8, np.uint8) if index is None else _blocks.pop(index)
        _blocks.append(block)
        while sum(kept.size for kept in _blocks) > _MOST_BYTES:
            del _blocks[0]
    start = -block.ctypes.data % _ALIGNMENT
    return block[start : start + size].view(np.float32).reshape(shape)


def release() -> None:
    """Give back the memory that no frame is using."""
    with _lock:
        _blocks.clear()
