"""MATLAB's .mat files. Version 7.3 is HDF5."""

from collections.abc import Iterator
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.io import loadmat, whosmat
from scipy.sparse import issparse

from ghostviewer.core.model.arrays import Array
from ghostviewer.io.inputs.formats import any_hdf5
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.stored import Contents, StoredArray, in_memory, read_once

_TYPES = {"double": "float64", "single": "float32", "logical": "bool", "cell": "object"} | {
    name: name for bits in (8, 16, 32, 64) for name in (f"int{bits}", f"uint{bits}")
}


def _load(path: Path, name: str) -> Any:
    with path.open("rb") as stream:
        return loadmat(stream, variable_names=[name])[name]


def _dense(values: Any) -> Array:
    return np.asarray(values.toarray() if issparse(values) else values)


def _load_dense(path: Path, name: str) -> Array:
    return _dense(_load(path, name))  # A logical array may be sparse.


def _fields(name: str, values: Any) -> Iterator[StoredArray]:
    """In an array of structs, a field has the array's axes and then its own, or is a cell array if its size varies."""
    if issparse(values):
        read_part = read_once(partial(_dense, values), prod(values.shape) * values.dtype.itemsize)
        yield StoredArray(name, values.shape, values.dtype, read_part, from_matlab=True)
    elif values.dtype.names and values.size == 1:
        for field in values.dtype.names:
            yield from _fields(f"{name}/{field}", values.flat[0][field])
    elif values.dtype.names and values.size:
        for field in values.dtype.names:
            yield from _fields(f"{name}/{field}", any_hdf5.gathered(values[field]))
    elif values.dtype.kind in "biufO":
        yield in_memory(name, values, from_matlab=True)


def read(path: Path, options: ImportOptions) -> Contents:
    if h5py.is_hdf5(path):
        return any_hdf5.read(path, options)
    with path.open("rb") as stream:
        variables = whosmat(stream)
    arrays: list[StoredArray] = []
    for name, shape, matlab_class in variables:
        if matlab_class in ("struct", "sparse"):
            arrays += _fields(name, _load(path, name))
        elif matlab_class in _TYPES:
            dtype = np.dtype(_TYPES[matlab_class])
            read_part = read_once(partial(_load_dense, path, name), prod(shape) * dtype.itemsize)
            arrays.append(StoredArray(name, tuple(map(int, shape)), dtype, read_part, from_matlab=True))
    return Contents("MATLAB v5", arrays=tuple(arrays))
