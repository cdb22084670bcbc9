"""Writing a file whole or not at all."""

import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ghostviewer.io.errors import FileError, PathLike, cause_of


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


def _temporary_name(path: Path, token: str) -> str:
    return f".{path.stem[:40]}.{token}.part{path.suffix}"


def remove_leftovers(paths: Sequence[Path]) -> None:
    """Remove the temporary files that a killed process left while it wrote these."""
    names = {path.with_name(_temporary_name(path, "")) for path in paths}
    for folder in {path.parent for path in paths}:
        for file in folder.glob(".*.part.*"):
            if file.with_name(re.sub(r"[0-9a-f]{8}(?=\.part\.\w+$)", "", file.name)) in names:
                file.unlink(missing_ok=True)


@contextmanager
def atomic_write(path: PathLike, *, overwrite: bool = False, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Give a hidden path with the same extension, which becomes `path` if the block ends without an error."""
    with writing(path):
        require_writable(path, overwrite=overwrite, inputs=inputs)
        target = Path(path).resolve()
        temporary = target.with_name(_temporary_name(Path(path), secrets.token_hex(4)))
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
