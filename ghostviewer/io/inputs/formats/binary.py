"""Headerless binary: numbers of one type, one after another."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.checks import require_numbers
from ghostviewer.io.errors import ChoiceNeeded
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.stored import Contents, Index, StoredArray

COMMON_TYPES = ("uint16", "uint32", "uint8", "int16", "int32", "float32", "float64", ">u2", ">u4")


def _read(path: Path, dtype: np.dtype[Any], header_bytes: int, length: int, index: Index) -> Array:
    start, stop, _ = (index[0] if index else slice(None)).indices(length)
    return np.fromfile(path, dtype, stop - start, offset=header_bytes + start * dtype.itemsize)


def read(path: Path, options: ImportOptions) -> Contents:
    size_bytes = path.stat().st_size - options.header_bytes
    if not options.dtype:
        message = f"a headerless file does not say what its {size_bytes} bytes are; give --dtype"
        raise ChoiceNeeded(f"{message} ({', '.join(COMMON_TYPES)})", "dtype", COMMON_TYPES)
    try:
        dtype = np.dtype(options.dtype)
    except (TypeError, ValueError, SyntaxError):
        raise InputError(f"{options.dtype!r} is not a type of number, such as {', '.join(COMMON_TYPES)}") from None
    require_numbers(dtype, "--dtype")
    length, left_over = divmod(size_bytes, dtype.itemsize)
    if left_over or length < 1:
        raise InputError(f"its {max(size_bytes, 0)} bytes of data are not a whole number of {dtype.name} values")
    array = StoredArray("headerless", (length,), dtype, partial(_read, path, dtype, options.header_bytes, length))
    return Contents("headerless binary", arrays=(array,))
