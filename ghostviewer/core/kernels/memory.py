"""Large arrays, taken from those that earlier frames have finished with.

Fresh memory costs a page fault for every 4 KB, which would be a fifth of a frame's time.
"""

import math
import weakref
from collections import deque

import numpy as np
from numpy.typing import DTypeLike

from ghostviewer.core.model.arrays import Array

_MOST_SPARE_BYTES = 128 << 20
"""Room for the work on a 192 x 256 x 672 frame. The largest spare block, which may be a frame's own, comes on top."""
_CACHE_LINE_BYTES = 64
_SMALLEST_BYTES = 1 << 16
"""The allocator reuses smaller blocks itself."""
_HEADROOM = 1.125
"""The next frame may hold a little more light."""
# A finaliser can run on any thread at any moment, so there is no lock: each operation on a deque is atomic.
_spare: deque[Array] = deque()


def recycled(*shape: int, dtype: DTypeLike = np.float32) -> Array:
    """An array of undefined content. Its memory is reused once nothing refers to it or to a view of it."""
    size_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    if size_bytes < _SMALLEST_BYTES:
        return np.empty(shape, dtype)
    block = _spare_block(size_bytes + _CACHE_LINE_BYTES)
    start = -block.ctypes.data % _CACHE_LINE_BYTES
    # By way of a memoryview, so that every view refers to `values`, and not straight to the block.
    values = np.frombuffer(block.data[start : start + size_bytes], dtype)
    weakref.finalize(values, _give_back, block).atexit = False
    return values.reshape(shape)


def release() -> None:
    """Free the memory that no array is using."""
    _spare.clear()


def _spare_block(size_bytes: int) -> Array:
    """The one that was used last, which may still be in the processor's cache."""
    for _ in range(len(_spare)):
        try:
            block = _spare.pop()
        except IndexError:
            break
        if size_bytes <= block.size <= 2 * size_bytes:
            return block
        _spare.appendleft(block)
    return np.empty(int(size_bytes * _HEADROOM), np.uint8)


def _give_back(block: Array) -> None:
    try:
        while sum(sorted(spare.size for spare in _spare.copy())[:-1]) > _MOST_SPARE_BYTES:
            _spare.popleft()
    except IndexError:
        pass
    _spare.append(block)
