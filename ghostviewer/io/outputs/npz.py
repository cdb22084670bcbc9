"""NumPy archives: every array of the result, with frames first."""

import json
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ghostviewer.core.arrays import Array
from ghostviewer.io.records import About, Record, shared_names


def new_archive(path: Path) -> zipfile.ZipFile:
    return zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1)


def add_member(
    archive: zipfile.ZipFile, name: str, like: Array, parts: Iterable[Array], count: int | None = None
) -> None:
    """An array of the shape and type of `like`, or `count` of them stacked, written a part at a time."""
    shape = like.shape if count is None else (count, *like.shape)
    header = {"descr": np.lib.format.dtype_to_descr(like.dtype), "fortran_order": False, "shape": shape}
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        np.lib.format.write_array_header_1_0(member, header)
        for part in parts:
            member.write(part.tobytes())


def write(path: Path, frames: Sequence[Record], about: About) -> None:
    whole = {"source": np.array([frame["source"] for frame in frames]), "about": np.array(json.dumps(about))}
    with new_archive(path) as archive:
        for name in shared_names([list(frame) for frame in frames]):
            if name not in whole:
                add_member(archive, name, frames[0][name], (frame[name] for frame in frames), len(frames))
        for name, array in whole.items():
            add_member(archive, name, array, [array])
