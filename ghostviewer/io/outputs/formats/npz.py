"""NumPy archives: every array of the result, with frames first."""

import json
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.io.outputs.records import About, Record, shared_names


def _add(archive: zipfile.ZipFile, name: str, like: Array, shape: tuple[int, ...], parts: Iterable[Array]) -> None:
    header = {"descr": np.lib.format.dtype_to_descr(like.dtype), "fortran_order": False, "shape": shape}
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        np.lib.format.write_array_header_1_0(member, header)
        for part in parts:
            member.write(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)


def write(path: Path, frames: Sequence[Record], about: About) -> None:
    whole = {"source": np.array([frame["source"] for frame in frames]), "about": np.array(json.dumps(about))}
    # Compressing would take longer than the correction. HDF5 results are compressed.
    with zipfile.ZipFile(path, "w") as archive:
        for name in shared_names([list(frame) for frame in frames]):
            if name not in whole:
                like = frames[0][name]
                _add(archive, name, like, (len(frames), *like.shape), (frame[name] for frame in frames))
        for name, array in whole.items():
            _add(archive, name, array, array.shape, [array])
