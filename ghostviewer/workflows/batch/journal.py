"""What unfinished batches have done, kept in hidden folders beside their output until it is complete."""

import json
import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ghostviewer import __version__
from ghostviewer.core.model.arrays import Array
from ghostviewer.io.atomic import atomic_write, writing
from ghostviewer.io.outputs.records import Record
from ghostviewer.workflows.batch.sources import digest, stamp

_LOG = "journal.jsonl"


class StoredRecord(Mapping[str, Array]):
    """A frame's arrays on disk, each read when it is asked for.

    They lie one after another as .npy files would, the names first. A zip's checksums would cost more than the writing.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._places = path, {}
        with path.open("rb") as file:
            for name in np.load(file).tolist():
                np.lib.format.read_magic(file)
                shape, _, dtype = np.lib.format.read_array_header_1_0(file)
                self._places[name] = file.tell(), shape, dtype
                file.seek(prod(shape) * dtype.itemsize, 1)

    @staticmethod
    def save(record: Record, path: Path) -> None:
        with path.open("wb") as file:
            for array in (np.array(list(record)), *record.values()):
                np.lib.format.write_array(file, np.asarray(array, order="C"), (1, 0), allow_pickle=False)

    def __getitem__(self, name: str) -> Array:
        offset, shape, dtype = self._places[name]
        return np.fromfile(self._path, dtype, prod(shape), offset=offset).reshape(shape)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


class Journal:
    """Each run writes in a folder of its own, and reads those of all runs with the same name of output.

    A line is written just before its files take their names, and counts only while those very files are there.
    """

    def __init__(self, folder: Path, title: str, output_name: str) -> None:
        prefix = f".{title}.{digest(output_name)[:6]}."
        self._beside, self._own = folder, folder / f"{prefix}{secrets.token_hex(4)}.unfinished"
        self._entries: dict[str, dict[str, Any]] = {}
        self._stamps: dict[Path, list[list[int]]] = {}
        self._outputs: dict[Path, set[Path]] = {self._own: set()}
        for run in folder.glob(".*.unfinished"):
            if run.name.startswith(prefix):
                self._read(run)

    def _read(self, run: Path) -> None:
        with suppress(OSError):  # That run may have just finished.
            for line in (run / _LOG).read_bytes().splitlines():
                with suppress(ValueError):  # A kill can cut a line short.
                    entry = json.loads(line)
                    self._outputs.setdefault(run, set()).add(self._beside / entry["output"])
                    for name, file_stamp in entry["files"].items():
                        self._stamps.setdefault(self._beside / name, []).append(file_stamp)
                    if entry["version"] == __version__ and self._stands(entry):
                        self._entries[entry["key"]] = entry

    def _stands(self, entry: dict[str, Any]) -> bool:
        return all(_stamp_if_there(self._beside / name) == found for name, found in entry["files"].items())

    def figures(self, key: str) -> dict[str, Any] | None:
        """The figures of work that an earlier run left; None if it has yet to be done."""
        return self._entries[key]["figures"] if key in self._entries else None

    def wrote(self, file: Path) -> bool:
        """Whether it is as an unfinished run left it, with whatever settings."""
        return file in self._stamps and _stamp_if_there(file) in self._stamps[file]

    @property
    def outputs(self) -> list[Path]:
        """Those that unfinished runs wrote."""
        return [output for outputs in self._outputs.values() for output in outputs if self.wrote(output)]

    def note(
        self, key: str, figures: dict[str, Any], output: Path, files: Sequence[Path], done: Sequence[Path]
    ) -> None:
        """`done` are about to take the names `files`."""
        names = [str(file.relative_to(self._beside)) for file in (output, *files)]
        stamps = dict(zip(names[1:], map(stamp, done), strict=True))
        entry = {"key": key, "version": __version__, "output": names[0], "files": stamps, "figures": figures}
        with writing(self._own):
            self._own.mkdir(exist_ok=True)
            with (self._own / _LOG).open("a", encoding="ascii") as log:
                log.write("\n" + json.dumps(entry))
        self._entries[key] = entry

    def keep(self, key: str, record: Record, figures: dict[str, Any], output: Path) -> None:
        """Let a frame wait for the others that share its output file."""
        if not self._own.exists():
            self.note("", {}, output, [], [])  # Even if this frame is cut short, the folder says whose it is.
        part = self._own / f"{key}.arrays"
        with atomic_write(part, overwrite=True, sweep=False) as temporary:
            StoredRecord.save(record, temporary)
            self.note(key, figures, output, [part], [temporary])

    def kept(self, key: str) -> Record:
        return StoredRecord(self._beside / next(iter(self._entries[key]["files"])))

    def forget(self, key: str) -> None:
        for name in self._entries.pop(key, {}).get("files", ()):
            (self._beside / name).unlink(missing_ok=True)

    def discard(self, finished: Set[Path] = frozenset()) -> None:
        """Remove this run's folder, and those of the runs that worked on none but these outputs."""
        for run, outputs in self._outputs.items():
            if outputs <= finished:
                shutil.rmtree(run, ignore_errors=True)


def _stamp_if_there(file: Path) -> list[int] | None:
    return list(stamp(file)) if file.is_file() else None
