"""One clear message, naming the file, for whatever goes wrong while it is read."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ghostviewer.core.model.errors import Cancelled, InputError

PathLike = str | os.PathLike[str]


class FileError(InputError):
    """An InputError that knows its file, and names it first."""

    path = ""

    def __str__(self) -> str:
        return f"{self.path}: {super().__str__()}" if self.path else super().__str__()


class ChoiceNeeded(FileError):
    """The file can be read in several ways, or lacks a fact. `option` is the import option that settles it."""

    def __init__(self, message: str, option: str = "", choices: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.option = option
        self.choices = tuple(choices)


class NotACapture(FileError):
    """The file is sound, and of another of this program's kinds."""

    def __init__(self, kind: str) -> None:
        super().__init__(f"it is a {kind} file, not a capture")
        self.kind = kind


def file_error(path: PathLike, cause: str) -> FileError:
    error = FileError(cause)
    error.path = str(path)
    return error


def wrong_version(found: object, known: int) -> InputError:
    return InputError(f"its format's version is {found}, and this ghostviewer reads version {known}")


def cause_of(error: BaseException) -> str:
    """A library's error in one line."""
    if isinstance(error, BlockingIOError):
        return "another program has it locked"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    return " ".join(str(error).split()) or type(error).__name__


@contextmanager
def importing(purpose: str, extra: str = "") -> Iterator[None]:
    """Say which package is lacking. `extra` is the one of ghostviewer's extras that installs it."""
    try:
        yield
    except ImportError as error:
        remedy = f"pip install 'ghostviewer[{extra}]'" if extra else "install ghostviewer again"
        raise InputError(
            f"{purpose} needs a Python package that does not load ({cause_of(error)}); {remedy}"
        ) from error


@contextmanager
def about(path: PathLike) -> Iterator[None]:
    """Put the file's name before any InputError that does not name one."""
    try:
        yield
    except FileError as error:
        error.path = error.path or str(path)
        raise
    except InputError as error:
        raise file_error(path, str(error)) from None


@contextmanager
def reading(path: PathLike, part: str = "") -> Iterator[Path]:
    """Turn any failure into a FileError: decoders raise almost every kind of exception on a damaged file."""
    file = Path(path)
    with about(f"{path}{part}"):
        try:
            if not file.is_dir() and not file.stat().st_size:
                raise InputError("the file is empty")
            with importing("reading it"):
                yield file
        except (InputError, Cancelled):
            raise
        except MemoryError:
            raise InputError("it is too big for the free memory") from None
        except UnicodeError:
            raise InputError("it is not UTF-8 text; save it as UTF-8") from None
        except Exception as error:
            if isinstance(error, OSError) and error.errno:
                raise InputError(cause_of(error)) from error
            raise InputError(
                f"it is damaged or cut short, or not what its extension says ({cause_of(error)})"
            ) from error
