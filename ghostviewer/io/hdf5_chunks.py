"""Whole frames through HDF5's standard gzip and shuffle filters, several times faster than HDF5 runs them."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from math import gcd, prod
from typing import Any

import deflate
import h5py
import numpy as np

from ghostviewer.core.kernels.memory import recycled
from ghostviewer.core.model.arrays import Array
from ghostviewer.io.hdf5 import filters_of, require_written
from ghostviewer.io.threads import map_in_threads

_FILTERS = [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]
_SPARSE_SHARE = 0.1
_SMALLEST_CHUNK = 2**15


def _chunks(stored: Any) -> list[tuple[slice, ...]]:
    """The parts of one frame, or none unless each frame has its own shuffled, deflated chunks."""
    filters = [code for code, *_ in filters_of(stored)]
    if filters != _FILTERS or stored.dtype not in ("u1", "i1", "?", "<u2", "<u4", "<f4") or stored.chunks[0] != 1:
        return []
    if prod(stored.chunks) < _SMALLEST_CHUNK:  # Small chunks are quicker left to HDF5.
        return []
    spans = (
        [slice(start, start + step) for start in range(0, size, step)]
        for size, step in zip(stored.shape[1:], stored.chunks[1:], strict=True)
    )
    return list(product(*spans))


def _unshuffle(planes: Array, values: Array) -> None:
    """`planes` holds the lowest byte of every value, then the next. Most counts have only the first."""
    values = values.view(f"<u{values.itemsize}")
    values[:] = planes[0]
    run = gcd(len(values), 8)  # Bytes are searched a machine word at a time.
    for significance, plane in enumerate(planes[1:], 1):
        if not (words := plane.view(f"u{run}")).max():
            continue
        used = np.flatnonzero(words != 0)
        if len(used) * run > _SPARSE_SHARE * len(plane):
            values.view(np.uint8)[significance :: values.itemsize] = plane
        else:
            runs = values.reshape(-1, run)
            runs[used] = (
                runs.take(used, 0) | plane.reshape(-1, run).take(used, 0).astype(values.dtype) << 8 * significance
            )


def read_frame(stored: Any, index: int) -> Array:
    """stored[index]"""
    parts = _chunks(stored)
    corners = [(index, *(span.start for span in part)) for part in parts]
    infos = map(stored.id.get_chunk_info_by_coord, corners)
    if not parts or not all(info.size and not info.filter_mask for info in infos):
        return np.asarray(stored[index])
    frame, chunk_shape = recycled(*stored.shape[1:], dtype=stored.dtype), stored.chunks[1:]

    def inflate(part: tuple[slice, ...], corner: tuple[int, ...]) -> None:
        target = frame[part]
        in_place = target.shape == chunk_shape and target.flags.c_contiguous
        chunk = target if in_place else np.empty(chunk_shape, frame.dtype)
        inflated = deflate.zlib_decompress(stored.id.read_direct_chunk(corner)[1], chunk.nbytes)
        _unshuffle(np.frombuffer(inflated, np.uint8).reshape(chunk.itemsize, chunk.size), chunk.reshape(-1))
        if not in_place:
            target[:] = chunk[tuple(map(slice, target.shape))]

    map_in_threads(inflate, parts, corners)
    return frame


def write_frame(stored: Any, index: int, frame: Array) -> None:
    """stored[index] = frame"""
    write_frames([stored], index, [frame])


def write_frames(datasets: Sequence[Any], index: int, frames: Sequence[Array]) -> None:
    """The same for several datasets, whose chunks are compressed side by side."""
    require_written()
    pieces = []
    for stored, frame in zip(datasets, frames, strict=True):
        if not (parts := _chunks(stored)):
            stored[index] = frame
            continue
        how = stored.chunks[1:], stored.dtype, stored.compression_opts
        pieces += [(stored, part, partial(_deflated, frame[part], *how)) for part in parts]
    for (stored, part, _), deflated in zip(pieces, map_in_threads(lambda piece: piece[2](), pieces), strict=True):
        stored.id.write_direct_chunk((index, *(span.start for span in part)), deflated)


def _deflated(values: Array, chunk_shape: tuple[int, ...], dtype: np.dtype[Any], level: int) -> Any:
    chunk = np.zeros(chunk_shape, dtype)
    chunk[tuple(map(slice, values.shape))] = values
    planes = np.zeros((chunk.itemsize, chunk.size), np.uint8)
    for significance in range((int(chunk.view(f"<u{chunk.itemsize}").max()).bit_length() + 7) // 8):
        planes[significance] = chunk.reshape(-1).view(np.uint8)[significance :: chunk.itemsize]
    return deflate.zlib_compress(planes, level)
