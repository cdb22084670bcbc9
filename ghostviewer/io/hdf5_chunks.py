"""Whole frames through HDF5's standard gzip and shuffle filters, several times faster than HDF5 runs them."""

from itertools import product
from typing import Any

import deflate
import h5py
import numpy as np

from ghostviewer.core.arrays import Array

_FILTERS = [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]
_SPARSE_SHARE = 0.1
_LEVEL = 4


def _chunks(stored: Any) -> list[tuple[slice, ...]]:
    """The parts of one frame, or none unless each frame has its own shuffled, deflated chunks."""
    properties = stored.id.get_create_plist()
    filters = [properties.get_filter(number)[0] for number in range(properties.get_nfilters())]
    if filters != _FILTERS or stored.dtype not in ("<u2", "<u4") or stored.chunks[0] != 1:
        return []
    spans = (
        [slice(start, start + step) for start in range(0, size, step)]
        for size, step in zip(stored.shape[1:], stored.chunks[1:], strict=True)
    )
    return list(product(*spans))


def _unshuffle(planes: Array, values: Array) -> None:
    """`planes` holds the lowest byte of every value, then the next. Most counts have only the first."""
    values[:] = planes[0]
    for significance, plane in enumerate(planes[1:], 1):
        if (used := np.count_nonzero(plane) if plane.max() else 0) > _SPARSE_SHARE * len(plane):
            values |= plane.astype(values.dtype) << 8 * significance
        elif used:
            where = np.flatnonzero(plane != 0)
            values[where] |= plane[where].astype(values.dtype) << 8 * significance


def read_frame(stored: Any, index: int) -> Array:
    """stored[index]"""
    parts = _chunks(stored)
    corners = [(index, *(span.start for span in part)) for part in parts]
    infos = map(stored.id.get_chunk_info_by_coord, corners)
    if not parts or not all(info.size and not info.filter_mask for info in infos):
        return np.asarray(stored[index])
    frame, chunk = np.empty(stored.shape[1:], stored.dtype), np.empty(stored.chunks[1:], stored.dtype)
    for part, corner in zip(parts, corners, strict=True):
        inflated = deflate.zlib_decompress(stored.id.read_direct_chunk(corner)[1], chunk.nbytes)
        planes, target = np.frombuffer(inflated, np.uint8).reshape(chunk.itemsize, chunk.size), frame[part]
        if target.shape == chunk.shape and target.flags.c_contiguous:
            _unshuffle(planes, target.reshape(-1))
        else:
            _unshuffle(planes, chunk.reshape(-1))
            target[:] = chunk[tuple(map(slice, target.shape))]
    return frame


def write_frame(stored: Any, index: int, frame: Array) -> None:
    """stored[index] = frame"""
    if not (parts := _chunks(stored)):
        stored[index] = frame
    for part in parts:
        chunk = np.zeros(stored.chunks[1:], stored.dtype)
        chunk[tuple(map(slice, frame[part].shape))] = frame[part]
        planes = np.zeros((chunk.itemsize, chunk.size), np.uint8)
        for significance in range((int(chunk.max()).bit_length() + 7) // 8):
            planes[significance] = chunk.reshape(-1).view(np.uint8)[significance :: chunk.itemsize]
        stored.id.write_direct_chunk((index, *(span.start for span in part)), deflate.zlib_compress(planes, _LEVEL))
