"""What an unfinished batch has done, kept in a hidden folder beside its output until it is complete."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numpy as np

from ghostviewer import __version__
from ghostviewer.core.model.arrays import Array
from ghostviewer.io.atomic import atomic_write, writing
from ghostviewer.io.outputs.records import Record
from ghostviewer.workflows.batch.sources import stamp


class StoredRecord(Mapping[str, Array]):
    """A frame's arrays on disk, each read when it is asked for."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with np.load(path) as archive:
            self._names = list(archive)

    def __getitem__(self, name: str) -> Array:
        with np.load(self._path) as archive:
            return np.asarray(archive[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Journal:
    """A line is written just before its file takes its name, and counts only while that very file is there."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._log = folder, folder / f"journal-{__version__}.jsonl"
        self._entries: dict[str, dict[str, Any]] = {}
        for line in self._log.read_bytes().splitlines() if self._log.is_file() else ():
            with suppress(ValueError):  # A kill can cut a line short.
                entry = json.loads(line)
                self._entries[entry["key"]] = entry

    @property
    def resumes(self) -> bool:
        return bool(self._entries)

    def figures(self, key: str, file: Path) -> dict[str, Any] | None:
        """The figures of work that an earlier run left in `file`; None if it has yet to be done."""
        entry = self._entries.get(key)
        return entry["figures"] if entry and file.is_file() and list(stamp(file)) == entry["stamp"] else None

    def note(self, key: str, figures: dict[str, Any], finished: Path) -> None:
        with writing(self._log):
            self._folder.mkdir(exist_ok=True)
            with self._log.open("a", encoding="ascii") as log:
                log.write("\n" + json.dumps({"key": key, "stamp": stamp(finished), "figures": figures}))

    def part(self, key: str) -> Path:
        """Where a frame waits for the others that share its output file."""
        return self._folder / f"{key}.npz"

    def keep(self, key: str, record: Record, figures: dict[str, Any]) -> None:
        with writing(self._folder):
            self._folder.mkdir(exist_ok=True)
        with atomic_write(self.part(key), overwrite=True) as temporary:
            # Compressing and inflating it again would take over half as long as the correction.
            np.savez(temporary, **cast(Any, record))
            self.note(key, figures, temporary)

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
