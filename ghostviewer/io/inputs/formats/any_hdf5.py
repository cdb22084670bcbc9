"""HDF5: this program's captures, MATLAB v7.3, and anyone else's datasets."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.errors import InputError
from ghostviewer.io import hdf5
from ghostviewer.io.capture_file import load_capture_file
from ghostviewer.io.checks import require_memory, require_numbers
from ghostviewer.io.errors import NotACapture
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.stored import Contents, Index, StoredArray, in_memory, read_once
from ghostviewer.io.result_file import parse_about


def _read(path: Path, name: str, from_matlab: bool, index: Index) -> Array:
    with hdf5.open_hdf5(path) as file:
        stored = hdf5.dataset(file, name)
        return np.asarray(stored[index[::-1]]).T if from_matlab else np.asarray(stored[index])


def _read_cell(path: Path, name: str) -> Array:
    with hdf5.open_hdf5(path) as file:
        references = hdf5.find(file, name)[()].T
        cell = np.empty(references.shape, object)
        for position, reference in np.ndenumerate(references):
            # h5py's own Dataset would take several times as long for each of so many small arrays.
            element = h5py.h5r.dereference(reference, file.id)
            if not isinstance(element, h5py.h5d.DatasetID):
                raise InputError(f"an element of {name} is a struct or a sparse array, not plain numbers")
            if (storage := element.get_create_plist()).get_external_count() or storage.get_layout() == h5py.h5d.VIRTUAL:
                hdf5.require_inside(file[reference])
            require_numbers(element.dtype, f"an element of {name}")
            cell[position] = np.empty(0 if h5py.h5a.exists(element, b"MATLAB_empty") else element.shape, element.dtype)
            if cell[position].size:
                element.read(h5py.h5s.ALL, h5py.h5s.ALL, cell[position])
            cell[position] = cell[position].T
        return cell


def gathered(field: Array) -> Array:
    """One field of an array of structs, as one array if it is the same size of numbers in each; else as it is."""
    parts = [part.toarray() if hasattr(part, "toarray") else np.asarray(part) for part in field.flat]
    if any(part.shape != parts[0].shape or part.dtype.kind == "O" for part in parts):
        return field
    if len({part.dtype.names for part in parts}) > 1 or len({part.dtype.kind in "biuf" for part in parts}) > 1:
        return field
    return np.stack(parts).reshape([size for size in (*field.shape, *parts[0].shape) if size != 1] or [1])


def _read_sparse(path: Path, name: str, shape: tuple[int, int]) -> Array:
    """MATLAB keeps it by columns: the values, their rows, and where each column starts."""
    from scipy.sparse import csc_array

    with hdf5.open_hdf5(path) as file:
        if hdf5.find(file, f"{name}/data") is None:
            return np.zeros(shape)
        sparse = csc_array(tuple(hdf5.read_array(file, f"{name}/{part}") for part in ("data", "ir", "jc")), shape)
    sparse.check_format()
    return np.asarray(sparse.toarray())


def _arrays(path: Path, file: Any, skipped: list[InputError]) -> Iterator[StoredArray]:
    names: list[str] = []
    file.visit_links(lambda name: None if name.startswith("#") else names.append(name))
    for name in names:
        try:
            node = hdf5.find(file, name)
        except InputError as error:
            skipped.append(error)
            continue
        if isinstance(node, h5py.Group) and "MATLAB_sparse" in node.attrs:
            size = int(node.attrs["MATLAB_sparse"]), len(hdf5.dataset(node, "jc")) - 1
            read_part = read_once(partial(_read_sparse, path, name, size), 8 * size[0] * size[1])
            yield StoredArray(name, size, np.dtype(float), read_part, from_matlab=True)
        if node is None or "MATLAB_sparse" in node.parent.attrs:
            continue
        if not isinstance(node, h5py.Dataset) or node.shape is None or "MATLAB_empty" in node.attrs:
            continue
        # MATLAB stores its axes in reverse.
        from_matlab = "MATLAB_class" in node.attrs
        shape = node.shape[::-1] if from_matlab else node.shape
        if from_matlab and h5py.check_ref_dtype(node.dtype):
            yield StoredArray(name, shape, np.dtype(object), read_once(partial(_read_cell, path, name), node.nbytes))
        elif h5py.check_ref_dtype(node.dtype) and node.size and "MATLAB_class" in node.parent.attrs:
            # A field of an array of structs. One that holds further structs or cells is passed over.
            with suppress(InputError):
                require_memory(node.size * getattr(file[node[(0,) * node.ndim]], "nbytes", 0), name)
                yield in_memory(name, gathered(_read_cell(path, name)), from_matlab=True)
        elif node.dtype.kind in "biufc":
            yield StoredArray(name, shape, node.dtype, partial(_read, path, name, from_matlab), "", from_matlab)


def read(path: Path, options: ImportOptions) -> Contents:
    with hdf5.open_hdf5(path) as file:
        kind = hdf5.kind_of(file)
        if kind == "capture":
            return Contents("ghostviewer capture", load_capture_file(path))
        if kind not in ("", "result"):
            raise NotACapture(kind)
        skipped: list[InputError] = []
        arrays = tuple(_arrays(path, file, skipped))
        if skipped and not any(len(array.long_axes) > 1 for array in arrays):
            raise skipped[0]
        about = parse_about(file.attrs["about"]) if kind else None
        return Contents("MATLAB v7.3" if path.suffix.lower() == ".mat" else "HDF5", arrays=arrays, about=about)
