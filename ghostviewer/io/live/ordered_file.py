"""A file for HDF5 to grow in, which is whole at whatever moment its program is killed.

HDF5 adds data to a file and then, in no useful order, changes what points to it. Here additions are written at
once, and changes are held back, to be made in an order in which every step leaves a sound file.
"""

import io
import os
from pathlib import Path
from typing import Any

_SUPERBLOCK, _TREE_NODE, _NODE_LEVEL = b"\x89HDF", b"TREE", 5
_HEADER_REACH_BYTES = 2**16
"""Changes this near each other are made in one write. The datasets' sizes are, so that they always agree."""


class OrderedFile(io.RawIOBase):
    def __init__(self, path: Path) -> None:
        self._file = path.open("r+b", buffering=0)
        self._position = 0
        self._held: list[tuple[int, bytes]] = []

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = (
            self._file.seek(offset + self._position) if whence == os.SEEK_CUR else self._file.seek(offset, whence)
        )
        return self._position

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._read(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def write(self, buffer: Any) -> int:
        data = bytes(buffer)
        if self._read(self._position, len(data)).strip(b"\0"):
            self._held.append((self._position, data))
        else:
            self._put(self._position, data)
        self._position += len(data)
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        """It never shrinks: until the next commit, the superblock claims the old size."""
        end = self._file.seek(0, os.SEEK_END)
        return self._file.truncate(size) if size and size > end else end

    def commit(self, *, to_disk: bool = False) -> None:
        """Make the changes: the file's size, then the indexes from their roots down, then all that counts frames."""
        if to_disk:
            os.fsync(self._file.fileno())
        held = [(at, self._read(at, len(data))) for at, data in self._held]
        superblock = [change for change in held if change[1].startswith(_SUPERBLOCK)]
        nodes = [change for change in held if change[1].startswith(_TREE_NODE)]
        rest = sorted(set(held) - {*superblock, *nodes})
        headers = [(at, at + len(data)) for at, data in rest if at < _HEADER_REACH_BYTES]
        for at, data in (*superblock, *sorted(nodes, key=lambda node: -node[1][_NODE_LEVEL]), *rest[len(headers) :]):
            self._put(at, data)
        if headers:
            self._put(headers[0][0], self._read(headers[0][0], max(end for _, end in headers) - headers[0][0]))
        self._held.clear()

    def close(self) -> None:
        """What is not committed is dropped."""
        self._file.close()
        super().close()

    def _read(self, start: int, size: int) -> bytes:
        self._file.seek(start)
        data = bytearray(self._file.read(size))
        for at, change in self._held:
            first, end = max(at, start), min(at + len(change), start + size)
            if first < end:
                data.extend(bytes(max(end - start - len(data), 0)))
                data[first - start : end - start] = change[first - at : end - at]
        return bytes(data)

    def _put(self, start: int, data: bytes) -> None:
        self._file.seek(start)
        rest = memoryview(data)
        while rest:
            rest = rest[self._file.write(rest) :]
