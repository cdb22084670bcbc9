"""What a batch corrects: files, folders of them, or a capture that is open already."""

import hashlib
import json
import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.io.errors import PathLike, about
from ghostviewer.io.gsf_file import gsf_for, load_gsf
from ghostviewer.io.inputs.format_table import capture_files
from ghostviewer.io.inputs.formats.ads6311 import has_dump_name
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.readers import load_capture


def digest(*values: Any) -> str:
    """A short name for these values, which may hold arrays and dataclasses."""

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return value.shape, hashlib.sha256(value.tobytes()).hexdigest()
        if hasattr(value, "__dataclass_fields__"):
            return [getattr(value, name) for name in value.__dataclass_fields__]
        return repr(value)

    return hashlib.sha256(json.dumps(values, default=plain).encode()).hexdigest()[:24]


@lru_cache(maxsize=1)
def gsf_digest(gsf: Gsf) -> str:
    """Tells two GSFs apart. Most batches have one, and it is megabytes large."""
    return digest(gsf)


def stamp(path: Path) -> tuple[int, int]:
    """Changes whenever the file does."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@lru_cache(maxsize=1)
def _last_gsf(path: str, file_stamp: tuple[int, int]) -> Gsf:
    return load_gsf(path)


@dataclass(frozen=True, eq=False)
class OpenedSource:
    capture: Capture
    gsf: Gsf | None
    files: tuple[Path, ...] = ()
    key: str = field(default_factory=lambda: secrets.token_hex(12))
    """The same in a later run only if the frames are sure to be."""

    @property
    def label(self) -> str:
        return self.capture.name

    def open(self) -> "OpenedSource":
        return self


@dataclass(frozen=True)
class FileSource:
    """Small enough to send to another machine, which opens the file for itself."""

    path: Path
    options: ImportOptions
    gsf: str = ""
    label: str = ""
    found_in_folder: bool = False

    def open(self) -> OpenedSource:
        capture = load_capture(self.path, options=self.options)
        gsf, files = capture.gsf, capture.files
        with about(self.path):
            if Path(self.gsf).is_file():
                gsf, files = capture.carry_gsf(_last_gsf(self.gsf, stamp(Path(self.gsf)))), (*files, Path(self.gsf))
            elif self.gsf:
                gsf = capture.carry_gsf(gsf_for(self.gsf, capture.stored_sensor))
        return OpenedSource(
            capture, gsf, files, digest(self.options, self.gsf, [(file, stamp(file)) for file in files])
        )


Source = FileSource | OpenedSource


def find_sources(paths: Iterable[PathLike], options: ImportOptions, gsf: str = "") -> list[FileSource]:
    """A folder of ADS6311 dumps is one sequence, and so is any whose frames are summed. Others give each file."""
    options = options.with_paths(lambda name: str(Path(name).absolute()))
    gsf = str(Path(gsf).absolute()) if Path(gsf).is_file() else gsf
    named = {Path(name) for name in (gsf, *options.paths)}
    sources = []
    for path in map(Path, paths):
        files = []
        with suppress(OSError):  # Opening it will say what is wrong.
            files = capture_files(path)
        if not files or has_dump_name(files[0]) or options.sum_frames > 1:
            sources.append(FileSource(path.absolute(), options, gsf, str(path)))
        else:
            files = [file for file in files if file.absolute() not in named]
            sources += [FileSource(file.absolute(), options, gsf, str(file), found_in_folder=True) for file in files]
    return sources
