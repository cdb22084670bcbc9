"""Writing a file whole or not at all."""

import os
import platform
import re
import secrets
import shutil
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from ghostviewer.io.errors import FileError, PathLike, cause_of

_TEMPORARY = re.compile(r"\..*\.((?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-)?[0-9a-f]{8}\.part(\.\w+)?")
_ABANDONED_AFTER_S = 24 * 3600
"""For a file from another machine, whose processes cannot be seen."""


class OutputError(FileError):
    """A file cannot be written. Unlike a bad input, this stops a batch."""

    def __init__(self, path: PathLike, cause: str) -> None:
        super().__init__(cause)
        self.path = str(path)


class AlreadyThere(OutputError):
    """The file could be written, if replacing it were allowed."""


def require_extension(path: PathLike, *extensions: str) -> None:
    if Path(path).suffix.lower() not in extensions:
        raise OutputError(path, f"its name must end in {' or '.join(extensions)}")


def require_writable(path: PathLike, *, overwrite: bool = False, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse now, before any long work, what `atomic_write` would refuse."""
    target = Path(path)
    if not target.parent.is_dir():
        raise OutputError(path, f"the folder {target.parent} does not exist")
    if not target.exists():
        return
    if any(Path(source).exists() and target.samefile(source) for source in inputs):
        raise OutputError(path, "it is an input, and an input is never replaced")
    if not target.is_file():
        raise OutputError(path, "it is not a regular file")
    if not overwrite:
        raise AlreadyThere(path, "it exists already; choose another name, or allow it with --overwrite")


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Report a full disk, a lack of permission and the like as an OutputError."""
    try:
        yield
    except OSError as error:
        raise OutputError(path, f"cannot write it ({cause_of(error)})") from error


def _this_machine() -> str:
    return f"{zlib.crc32(platform.node().encode()):08x}"


def _temporary_name(path: Path) -> str:
    """It names its writer, so that a later one can tell whether it has been left behind."""
    return f".{path.stem[:40]}.{_this_machine()}-{os.getpid()}-{secrets.token_hex(4)}.part{path.suffix}"


def remove_leftovers(folder: Path) -> None:
    """Remove the temporary files that killed processes left here. Those that are still being written stay."""
    for file in folder.glob(".*.part*"):
        with suppress(OSError):
            if not (found := _TEMPORARY.fullmatch(file.name)):
                continue
            if found["machine"] == _this_machine():
                abandoned = not psutil.pid_exists(int(found["process"]))
            else:
                abandoned = time.time() - file.stat().st_mtime > _ABANDONED_AFTER_S
            if abandoned:
                file.unlink()


@contextmanager
def atomic_write(
    path: PathLike, *, overwrite: bool = False, inputs: Iterable[PathLike] = (), sweep: bool = True
) -> Iterator[Path]:
    """Give a hidden path with the same extension, which becomes `path` if the block ends without an error.

    With `sweep`, the folder's leftovers are removed first. Whoever writes many files there does that once instead.
    """
    with writing(path):
        require_writable(path, overwrite=overwrite, inputs=inputs)
        target = Path(path).resolve()
        if sweep:
            remove_leftovers(target.parent)
        temporary = target.with_name(_temporary_name(Path(path)))
        try:
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            require_writable(path, overwrite=overwrite)
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
