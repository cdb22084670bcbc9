"""The file in which frames wait for the others that share their output."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.io.outputs.formats.npz import Archive
from ghostviewer.io.outputs.records import Record, raw_bytes
from ghostviewer.io.result_file import About

Places = dict[str, Any]
"""For each array its start, shape and type, and for "source" the text itself. Fit for JSON."""


class Spool:
    """With an `archive`, the frames are laid out as its .npz file, so that they need not be written a second time."""

    def __init__(self, path: Path, archive: Archive | None) -> None:
        self.path, self.archive, self.count = path, archive, 0
        path.touch()

    def put(self, index: int, record: Record) -> Places:
        with self.path.open("r+b") as file:
            if self.archive:
                starts = self.archive.put(file, index, record)
            else:
                starts = {}
                for name, array in record.items():
                    starts[name] = file.seek(0, os.SEEK_END)
                    file.write(raw_bytes(array))
            file.flush()
            os.fsync(file.fileno())  # Before the journal vouches for it.
        self.count += 1
        places = {name: (start, record[name].shape, record[name].dtype.descr) for name, start in starts.items()}
        return places | {"source": str(record["source"])}

    @property
    def is_whole_archive(self) -> bool:
        return self.archive is not None and self.archive.count == self.count

    def become(self, path: Path, frames: Sequence[Record], about: About) -> None:
        assert self.archive
        with self.path.open("r+b") as file:
            self.archive.finish(file, [frame["source"] for frame in frames], about)
        shutil.move(self.path, path)


class StoredRecord(Mapping[str, Array]):
    """A frame's arrays in a spool, each read when it is asked for."""

    def __init__(self, path: Path, places: Places) -> None:
        self._path, self._places = path, places

    def __getitem__(self, name: str) -> Array:
        if name == "source":
            return np.array(self._places[name])
        start, shape, fields = self._places[name]
        dtype = np.dtype(list(map(tuple, fields)) if fields[0][0] else fields[0][1])
        return np.fromfile(self._path, dtype, prod(shape), offset=start).reshape(shape)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)
