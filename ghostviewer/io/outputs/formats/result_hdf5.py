"""HDF5 results: the same arrays as in a NumPy archive."""

import json
from collections.abc import Sequence
from pathlib import Path

from ghostviewer.io import hdf5, hdf5_chunks
from ghostviewer.io.outputs.records import Record, shared_names
from ghostviewer.io.result_file import About


def write(path: Path, frames: Sequence[Record], about: About) -> None:
    with hdf5.create_hdf5(path, "result", simulated="origin" in about) as file:
        file.attrs["about"] = json.dumps(about)
        file["source"] = [str(frame["source"]).encode(errors="replace").decode() for frame in frames]
        names = [name for name in shared_names([list(frame) for frame in frames]) if name != "source"]
        for name in names:
            like = frames[0][name]
            storage = {**hdf5.COMPRESSED, "compression_opts": 1, "chunks": (1, *like.shape)} if like.ndim else {}
            file.create_dataset(name, (len(frames), *like.shape), like.dtype, **storage)
        datasets = [file[name] for name in names]
        for index, frame in enumerate(frames):
            hdf5_chunks.write_frames(datasets, index, [frame[name] for name in names])
