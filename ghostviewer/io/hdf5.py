"""HDF5 that stays inside its own file, and the header that this program's formats share."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.checks import require_memory, require_numbers
from ghostviewer.io.errors import PathLike, reading, wrong_version

VERSION = 1
LENS_GHOST_VERSION = 2
"""Of a file whose GSF has a lens ghost, which a reader of version 1 would leave out without a word."""
COMPRESSED: dict[str, Any] = {"compression": "gzip", "compression_opts": 4, "shuffle": True}
_PREFIX = "ghostviewer-"
_MAX_SOFT_LINKS = 16


def attributes(node: Any) -> dict[str, Any]:
    """A node's attributes as plain Python values."""
    plain = {name: np.asarray(value).tolist() for name, value in node.attrs.items()}
    return {name: item.decode(errors="replace") if isinstance(item, bytes) else item for name, item in plain.items()}


def kind_of(file: Any) -> str:
    """Which of this program's formats the file is (capture, spots, gsf, ...), or "" for anyone else's."""
    name = file.attrs.get("format", "")
    text = name.decode(errors="replace") if isinstance(name, bytes) else str(name)
    return text.removeprefix(_PREFIX) if text.startswith(_PREFIX) else ""


@contextmanager
def open_hdf5(path: PathLike, kind: str = "") -> Iterator[Any]:
    """Open a file to read. One of this program's must be of a known version, and of `kind` if that is given."""
    with reading(path) as checked:
        checked.open("rb").close()  # A folder or a lack of permission is then reported as such.
        if not h5py.is_hdf5(checked):
            raise InputError("it is not an HDF5 file")
        with _opened(checked) as file:
            if kind and (found := kind_of(file)) != kind:
                raise InputError(f"it is {f'a {found} file, ' if found else ''}not a {kind} file")
            newest = LENS_GHOST_VERSION if kind_of(file) in ("gsf", "capture", "calibration") else VERSION
            if kind_of(file) and (version := attributes(file).get("version")) not in range(1, newest + 1):
                raise wrong_version(version, newest)
            yield file


def _opened(path: Path) -> Any:
    """A writer that allows readers (HDF5's SWMR) is joined. Any other leaves a lock, or a mark in the file."""
    try:
        return h5py.File(path, "r")
    except OSError as error:
        if not isinstance(error, BlockingIOError) and "already open for" not in str(error):
            raise
    try:
        return h5py.File(path, "r", swmr=True)
    except OSError:
        raise InputError(
            "another program has it open for writing; wait until it is closed, or if that program crashed, "
            "run HDF5's h5clear -s on it"
        ) from None


class _SparingFile(io.FileIO):
    """Keeps a failure to write from HDF5, which can crash the process once a write has failed."""

    failure: OSError | None = None

    @contextmanager
    def _sparing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = self.failure or error

    def write(self, data: Any) -> int:
        with self._sparing(), memoryview(data) as left:
            written = 0
            while written < len(left):
                written += super().write(left[written:])
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        with self._sparing():
            super().truncate(size)
        return size or 0


_being_written: ContextVar[_SparingFile | None] = ContextVar("being_written", default=None)


def require_written() -> None:
    """Raise the failure, such as a full disk, that the file now being created has met. A long job asks as it goes."""
    if (stream := _being_written.get()) and stream.failure:
        raise stream.failure


@contextmanager
def create_hdf5(path: PathLike, kind: str, *, simulated: bool = False) -> Iterator[Any]:
    with _SparingFile(path, "w+") as stream:
        outer = _being_written.set(stream)
        try:
            with h5py.File(stream, "w") as file:
                file.attrs.update(format=_PREFIX + kind, version=VERSION)
                if simulated:
                    file.attrs["origin"] = "simulated"
                yield file
        finally:
            _being_written.reset(outer)
            if stream.failure:
                raise stream.failure


def is_simulated(file: Any) -> bool:
    return attributes(file).get("origin") == "simulated"


def require_inside(node: Any) -> Any:
    if isinstance(node, h5py.Dataset) and (node.is_virtual or node.external):
        raise InputError(f"{node.name} keeps its data in another file, and such links are not followed")
    return node


def find(group: Any, name: str, links_left: int = _MAX_SOFT_LINKS) -> Any:
    """The dataset or group at `name`, or None. Each step is checked, since any of them may lead to another file."""
    node = group.file if name.startswith("/") else group
    for step in filter(None, name.split("/")):
        link = node.get(step, getlink=True) if isinstance(node, h5py.Group) else None
        if link is None:
            return None
        if isinstance(link, h5py.ExternalLink):
            raise InputError(f"{name} is a link to another file, and such links are not followed")
        if not links_left:
            raise InputError(f"{name} is a link that leads in a circle")
        node = find(node, link.path, links_left - 1) if isinstance(link, h5py.SoftLink) else node[step]
    return require_inside(node)


def dataset(group: Any, name: str) -> Any:
    node = find(group, name)
    if not isinstance(node, h5py.Dataset):
        raise InputError(f"it has no dataset {name!r}")
    require_numbers(node.dtype, name)
    for code, _, _, title in filters_of(node):
        if not h5py.h5z.filter_avail(code):
            raise InputError(
                f"{name} is compressed with a filter that is not installed, number {code} {title.decode()[:20]}".strip()
                + "; save it with gzip, or point HDF5_PLUGIN_PATH at that filter"
            )
    return node


def filters_of(stored: Any) -> list[tuple[int, int, tuple[int, ...], bytes]]:
    """Code, flags, options and name of each filter of a dataset."""
    properties = stored.id.get_create_plist()
    return [properties.get_filter(number) for number in range(properties.get_nfilters())]


def read_array(group: Any, name: str) -> Array:
    node = dataset(group, name)
    require_memory(node.nbytes, name)
    return np.asarray(node[()])


def read_optional(group: Any, name: str) -> Array | None:
    return None if find(group, name) is None else read_array(group, name)


def write_arrays(group: Any, **arrays: Array | None) -> None:
    """Store each array that is not None."""
    for name, array in arrays.items():
        if array is not None:
            group.create_dataset(name, data=array, **(COMPRESSED if np.size(array) > 1 else {}))
