"""What unfinished batches have done, kept in hidden folders beside their output until it is complete."""

import json
import secrets
import shutil
from collections.abc import Sequence, Set
from contextlib import suppress
from pathlib import Path
from typing import Any

from ghostviewer import __version__
from ghostviewer.io.atomic import writing
from ghostviewer.io.outputs.formats.npz import Archive
from ghostviewer.io.outputs.records import Record
from ghostviewer.workflows.batch.sources import digest, stamp
from ghostviewer.workflows.batch.spool import Spool, StoredRecord

_LOG = "journal.jsonl"


class Journal:
    """Each run writes in a folder of its own, and reads those of all runs with the same name of output.

    A line is written just before its files take their names, and counts only while those very files are there.
    """

    def __init__(self, folder: Path, title: str, output_name: str) -> None:
        prefix = f".{title}.{digest(output_name)[:6]}."
        self._beside, self._own = folder, folder / f"{prefix}{secrets.token_hex(4)}.unfinished"
        self._entries: dict[str, dict[str, Any]] = {}
        self._spools: dict[Path, Spool] = {}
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
        if "spool" in entry:
            return Path(self._beside, entry["spool"]).is_file()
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
        stamps = {str(file.relative_to(self._beside)): stamp(each) for file, each in zip(files, done, strict=True)}
        self._log(key, output, files=stamps, figures=figures)

    def _log(self, key: str, output: Path, **more: Any) -> None:
        entry = {
            "key": key,
            "version": __version__,
            "output": str(output.relative_to(self._beside)),
            "files": {},
        } | more
        with writing(self._own):
            self._own.mkdir(exist_ok=True)
            with (self._own / _LOG).open("a", encoding="ascii") as log:
                log.write("\n" + json.dumps(entry))
        self._entries[key] = entry

    def keep(self, key: str, record: Record, figures: dict[str, Any], output: Path, index: int, count: int) -> None:
        """Let a frame wait for the others of the `count` that share its output file."""
        with writing(output):
            if output not in self._spools:
                self._log("", output)  # Even if this frame is cut short, the folder says whose it is.
                archive = Archive(record, count) if output.suffix.lower() == ".npz" else None
                self._spools[output] = Spool(self._own / f"{key}.frames", archive)
            spool = self._spools[output]
            if spool.archive and not spool.archive.fits(record):
                spool = self._spools[output] = Spool(self._own / f"{key}.frames", None)
            places = spool.put(index, record)
        self._log(key, output, figures=figures, spool=str(spool.path.relative_to(self._beside)), places=places)

    def kept(self, key: str) -> Record:
        return StoredRecord(self._beside / self._entries[key]["spool"], self._entries[key]["places"])

    def whole_archive(self, output: Path) -> Spool | None:
        """The spool that holds every frame of this output just as its file will, if there is one."""
        spool = self._spools.get(output)
        return spool if spool and spool.is_whole_archive else None

    def forget(self, key: str) -> None:
        """Only once the frame's output is written, since its spool goes with it."""
        if spool := self._entries.pop(key, {}).get("spool"):
            (self._beside / spool).unlink(missing_ok=True)

    def discard(self, finished: Set[Path] = frozenset()) -> None:
        """Remove this run's folder, and those of the runs that worked on none but these outputs."""
        for run, outputs in self._outputs.items():
            if outputs <= finished:
                shutil.rmtree(run, ignore_errors=True)


def _stamp_if_there(file: Path) -> list[int] | None:
    return list(stamp(file)) if file.is_file() else None
