"""NumPy archives: every array of the result, with frames first."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO

import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.io.outputs.records import Record, raw_bytes, shared_names
from ghostviewer.io.result_file import About


@dataclass
class _Member:
    info: zipfile.ZipInfo
    header: bytes
    """That of a .npy file. The frames follow it."""
    start: int
    frame_bytes: int
    summed_frames: int = 0
    """How many of the first frames `info.CRC` covers."""


def _layout(record: Record) -> dict[str, tuple[object, ...]]:
    return {name: (array.dtype, array.shape) for name, array in record.items() if name != "source"}


class Archive:
    """A file of `count` frames that are all `like` this one, each of which can be written to its place at once.

    It is not compressed, since that would take longer than the correction. HDF5 results are.
    """

    def __init__(self, like: Record, count: int) -> None:
        self.count, self._layout, self._members, self._end = count, _layout(like), {}, 0
        for name in self._layout:
            array, header, info = like[name], BytesIO(), zipfile.ZipInfo(f"{name}.npy")
            facts = np.lib.format.header_data_from_array_1_0(np.asarray(array, order="C"))
            np.lib.format.write_array_header_1_0(header, facts | {"shape": (count, *array.shape)})
            info.file_size = info.compress_size = header.tell() + count * array.nbytes
            info.header_offset, info.CRC = self._end, zlib.crc32(header.getvalue())
            start = self._end + len(info.FileHeader(zip64=True)) + header.tell()
            self._members[name] = _Member(info, header.getvalue(), start, array.nbytes)
            self._end = start + count * array.nbytes

    def fits(self, record: Record) -> bool:
        return _layout(record) == self._layout

    def put(self, file: IO[bytes], index: int, record: Record) -> dict[str, int]:
        """Returns where each array starts."""
        starts = {name: member.start + index * member.frame_bytes for name, member in self._members.items()}
        for name, member in self._members.items():
            file.seek(starts[name])
            file.write(data := raw_bytes(record[name]))
            if member.summed_frames == index:
                member.info.CRC, member.summed_frames = zlib.crc32(data, member.info.CRC), index + 1
        return starts

    def finish(self, file: IO[bytes], sources: Sequence[Array], about: About) -> None:
        """Once every frame has been put."""
        for member in self._members.values():
            file.seek(member.start + member.summed_frames * member.frame_bytes)
            for _ in range(member.summed_frames, self.count):
                member.info.CRC = zlib.crc32(file.read(member.frame_bytes), member.info.CRC)
            file.seek(member.info.header_offset)
            file.write(member.info.FileHeader(zip64=True) + member.header)
        file.seek(self._end)
        with zipfile.ZipFile(file, "w") as archive:
            archive.filelist += [member.info for member in self._members.values()]
            for name, array in {"source": np.array(sources), "about": np.array(json.dumps(about))}.items():
                with archive.open(f"{name}.npy", "w") as stream:
                    np.lib.format.write_array(stream, array)


def write(path: Path, frames: Sequence[Record], about: About) -> None:
    archive = Archive({name: frames[0][name] for name in shared_names([list(frame) for frame in frames])}, len(frames))
    with path.open("w+b") as file:
        for index, frame in enumerate(frames):
            archive.put(file, index, frame)
        archive.finish(file, [frame["source"] for frame in frames], about)
