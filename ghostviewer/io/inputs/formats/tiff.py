"""TIFF stacks."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.checks import require_memory
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.stored import Contents, Index, StoredArray
from ghostviewer.io.result_file import parse_about


@contextmanager
def _series(path: Path) -> Iterator[list[Any]]:
    """tifffile only logs that a stack is cut short, and gives the pages that are left."""
    faults: list[str] = []

    def note(record: logging.LogRecord) -> bool:
        faults.extend([record.getMessage()] * (record.levelno >= logging.ERROR))
        return False

    logger = logging.getLogger("tifffile")
    logger.addFilter(note)
    try:
        with tifffile.TiffFile(path, is_ome=False) as file:
            # Pages that were appended one at a time each claim to be a whole image.
            appended = len(file.series) > 1 and all(
                len(series.shape) == 2 and not series.name for series in file.series
            )
        # OME's description can name other files, and those are not followed.
        with tifffile.TiffFile(path, is_shaped=False if appended else None, _multifile=False) as file:
            yield list(file.series)
    finally:
        logger.removeFilter(note)
    if faults:
        raise InputError(f"it is damaged or cut short ({faults[0]})")


def _read(path: Path, number: int, index: Index) -> Array:
    with _series(path) as all_series:
        series = all_series[number]
        pages_per_step, uneven = divmod(len(series), series.shape[0])
        if index and index[0].start is not None and not uneven:
            pages = slice(index[0].start * pages_per_step, index[0].stop * pages_per_step)
            return np.asarray(series.asarray(key=pages)).reshape(-1, *series.shape[1:])
        require_memory(prod(series.shape) * series.dtype.itemsize, "the stack")
        return np.asarray(series.asarray())[index]


def _axes(series: Any) -> str:
    """The order that OME or ImageJ states. Beside other axes of pages, time counts frames; alone it is the bins."""
    if series.kind not in ("ome", "imagej"):
        return ""
    letters = [letter for letter, size in zip(series.axes, series.shape, strict=True) if size > 1]
    others = [letter for letter in letters if letter not in "YX"]
    # H is OME's axis of lifetime.
    bins = ["H"] if "H" in others else others if len(others) == 1 else [letter for letter in others if letter != "T"]
    if len(bins) != 1 or len(others) > 2 or bins == ["S"]:
        return ""
    return ",".join({"Y": "rows", "X": "cols", bins[0]: "bins"}.get(letter, "frames") for letter in letters)


def read(path: Path, options: ImportOptions) -> Contents:
    with _series(path) as all_series:
        for compression in {series.keyframe.compression for series in all_series}:
            if compression not in tifffile.TIFF.DECOMPRESSORS:
                raise InputError(
                    f"its compression, {getattr(compression, 'name', compression)}, needs: pip install imagecodecs"
                )
        arrays = tuple(
            StoredArray(
                series.name or f"series{number}",
                series.shape,
                series.dtype,
                partial(_read, path, number),
                _axes(series),
            )
            for number, series in enumerate(all_series)
        )
        first = all_series[0]
        is_result = first.keyframe.software.startswith("ghostviewer ")
        about = parse_about(first.parent.shaped_metadata[0]["about"]) if is_result else None
    return Contents("TIFF", arrays=arrays, about=about)
