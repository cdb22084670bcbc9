"""NumPy's .npy and .npz. Arrays of Python objects are pickles, and are never loaded."""

import threading
import zipfile
from functools import partial
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.stored import Contents, Index, StoredArray, read_once
from ghostviewer.io.result_file import parse_about

_STREAM_FROM_BYTES = 2**27
_PICKLED = "it holds pickled Python objects, which are never loaded; save plain numeric arrays"


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    major, _ = np.lib.format.read_magic(stream)
    return (np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0)(stream)


def _read_npy(path: Path, index: Index) -> Array:
    return np.array(np.load(path, mmap_mode="r", allow_pickle=False)[index])


def _read_member(path: Path, member: str) -> Array:
    with zipfile.ZipFile(path) as archive, archive.open(member) as stream:
        return np.asarray(np.lib.format.read_array(stream, allow_pickle=False))


class _LongMember:
    """Reads along the first axis of a large member. The stream is kept, since it can only be inflated in order."""

    def __init__(self, path: Path, member: str) -> None:
        self._place = path, member
        with zipfile.ZipFile(path) as archive:
            self._stream = archive.open(member)
        self._shape, _, self._dtype = _header(self._stream)
        self._start, self._lock = self._stream.tell(), threading.Lock()
        self._whole = read_once(partial(_read_member, path, member), prod(self._shape) * self._dtype.itemsize)

    def __reduce__(self) -> tuple[type, tuple[Path, str]]:
        return _LongMember, self._place

    def read(self, index: Index) -> Array:
        if not index or index[0].start is None:
            return self._whole(index)
        part = np.empty((index[0].stop - index[0].start, *self._shape[1:]), self._dtype)
        with self._lock:
            self._stream.seek(self._start + index[0].start * part[0].nbytes)
            part.ravel()[:] = np.frombuffer(self._stream.read(part.nbytes), self._dtype)
        return part


def _members(path: Path) -> list[StoredArray]:
    arrays, pickled = [], False
    with zipfile.ZipFile(path) as archive:
        for member in filter(lambda name: name.endswith(".npy"), archive.namelist()):
            with archive.open(member) as stream:
                shape, by_columns, dtype = _header(stream)
            pickled |= dtype.hasobject
            size_bytes = prod(shape) * dtype.itemsize
            read = read_once(partial(_read_member, path, member), size_bytes)
            if size_bytes > _STREAM_FROM_BYTES and not by_columns:
                read = _LongMember(path, member).read
            if not dtype.hasobject:
                arrays.append(StoredArray(member.removesuffix(".npy"), shape, dtype, read))
    if pickled and not any(len(array.long_axes) > 1 for array in arrays):
        raise InputError(_PICKLED)
    return arrays


def read(path: Path, options: ImportOptions) -> Contents:
    if path.suffix.lower() == ".npz":
        arrays = tuple(_members(path))
        is_result = {"range_m", "echo_verdict", "about"} <= {array.name for array in arrays}
        about = parse_about(str(_read_member(path, "about.npy"))) if is_result else None
        return Contents("NumPy archive", arrays=arrays, about=about)
    with path.open("rb") as stream:
        shape, _, dtype = _header(stream)
    if dtype.hasobject:
        raise InputError(_PICKLED)
    return Contents("NumPy array", arrays=(StoredArray("array", shape, dtype, partial(_read_npy, path)),))
