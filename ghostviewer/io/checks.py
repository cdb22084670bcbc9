"""What every reader asks of a frame: that it fits, and that it holds counts."""

from collections.abc import Sequence
from math import prod

import numpy as np
import psutil

from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.capture import EchoList
from ghostviewer.core.model.errors import InputError

MAX_FRAME_SHAPE = (1024, 1024, 2048)
MAX_COUNT = 2**32 - 1


def shape_text(shape: Sequence[int]) -> str:
    return " x ".join(map(str, shape)) or "one number"


def require_memory(size_bytes: int, what: str) -> None:
    free_bytes = psutil.virtual_memory().available
    if size_bytes > free_bytes:
        raise InputError(f"{what} needs {size_bytes / 1e9:.1f} GB of memory, and {free_bytes / 1e9:.1f} GB is free")


def require_frame_fits(shape: Sequence[int], item_bytes: int = 4) -> None:
    """Refuse a (rows, cols, bins) frame from its header alone. It is held as stored, and once more as counts."""
    what = f"a frame of {shape_text(shape)}"
    if min(shape) < 1:
        raise InputError(f"{what} is empty")
    if prod(shape) > prod(MAX_FRAME_SHAPE):
        raise InputError(f"{what} is past the limit of {shape_text(MAX_FRAME_SHAPE)} bins in all")
    require_memory(prod(shape) * (item_bytes + 4), what)


def require_numbers(dtype: np.dtype[np.generic], what: str) -> None:
    if dtype.kind not in "biuf":
        raise InputError(f"{what} holds {dtype.name} values, not real numbers")


def as_counts(values: Array) -> Array:
    """A (rows, cols, bins) frame as contiguous uint32. Counts stored as floats pass; anything else is refused."""
    require_numbers(values.dtype, "the frame")

    def refuse(wrong: Array, why: str) -> InputError:
        row, col, time_bin = np.unravel_index(np.argmax(wrong), values.shape)
        return InputError(f"row {row}, column {col}, bin {time_bin} holds {values[row, col, time_bin]:g}: {why}")

    if not np.can_cast(values.dtype, np.uint32):
        low, high = float(values.min()), float(values.max())
        if not np.isfinite([low, high]).all():
            raise refuse(~np.isfinite(values), "counts must be finite")
        if low < 0:
            raise refuse(values < 0, "counts cannot be negative, so export them without background subtraction")
        if high > MAX_COUNT:
            raise refuse(values == values.max(), f"the most that a bin can hold is {MAX_COUNT}")
    counts = np.ascontiguousarray(values, np.uint32)
    if values.dtype.kind == "f" and (fractional := counts != values).any():
        raise refuse(fractional, "counts are whole numbers; pile-up cannot be undone in normalised histograms")
    return counts


def as_echo_list(counts: Array, time_bins: Array, width_bins: Array) -> EchoList:
    """(rows, cols, echoes) arrays as a frame. A count of 0 or NaN is an empty slot, whatever its time."""
    present = ~np.isnan(counts) & (counts != 0)
    columns = {"count": counts, "time": time_bins, "width": width_bins}
    for name, values in columns.items():
        if (wrong := present & ~(np.isfinite(values) & (values >= 0))).any():
            row, col, slot = np.argwhere(wrong)[0]
            raise InputError(f"an echo at row {row}, column {col} has a {name} of {values[row, col, slot]:g}")
    return EchoList(*(np.where(present, values, 0).astype(np.float32) for values in columns.values()))
