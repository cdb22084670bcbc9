"""Memory for frames. A thread that streams them can reuse it, and spare a page fault for every part of each."""

import threading
import weakref
from math import prod
from typing import Any

import numpy as np

from ghostviewer.core.model.arrays import Array

_thread = threading.local()


def reuse_in_this_thread() -> None:
    """Until the thread ends, the memory of a frame that nothing refers to any more is kept for the next."""
    _thread.spare = []


def empty_frame(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    spare: list[Array] | None = getattr(_thread, "spare", None)
    if spare is None:
        return np.empty(shape, dtype)
    size_bytes = prod(shape) * dtype.itemsize
    block = spare.pop() if spare else None
    if block is None or block.size != size_bytes:
        block = np.empty(size_bytes, np.uint8)
    # By way of a memoryview, so that every view of the frame refers to `values`, and not straight to the block.
    values = np.frombuffer(block.data, dtype)
    weakref.finalize(values, spare.append, block)
    return values.reshape(shape)
