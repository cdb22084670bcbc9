"""A folder into which a sensor's own software is writing frames, as a live source."""

import os
import time
from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

from ghostviewer.core.model.errors import InputError
from ghostviewer.io.checks import shape_text
from ghostviewer.io.errors import ChoiceNeeded, cause_of, file_error
from ghostviewer.io.inputs.format_table import CAPTURE_EXTENSIONS, natural_order
from ghostviewer.io.inputs.formats.ads6311 import OFFSET_FILE
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.readers import LoadedCapture, load_capture
from ghostviewer.io.inputs.vendors.clues import same_mode
from ghostviewer.io.live.source import Arrival, Events, Source

_POLL_S = 0.005
_IDLE_PER_SCAN = 4
"""A large folder is listed less often, so that listing takes a fifth of a core at most."""
_SETTLE_S = 0.5
"""A file that may look whole before it is, is believed once it has been left alone this long."""
_PATIENCE_S = 2.0
_WATCHED_FILES = 8
"""The newest files are watched for change: software may write the same few again and again."""
_TEXT = (".txt", ".csv", ".tsv", ".log")


@dataclass
class _Watched:
    stamp: tuple[int, int] = (-1, -1)
    """Size and time of change."""
    since_s: float = 0.0
    handled: bool = False
    error: InputError | None = None
    frames_given: int = 0


def frame_names(folder: Path) -> list[str]:
    return [name for name in os.listdir(folder) if name.lower().endswith(CAPTURE_EXTENSIONS) and name[0] != "."]  # noqa: PTH208


class FolderSource(Source):
    """Gives the files that are there, in the order of their names, and then each new one once it is whole."""

    def __init__(self, folder: Path, options: ImportOptions | None = None) -> None:
        super().__init__(folder.resolve().name, options)
        if not folder.is_dir():
            raise file_error(folder, "there is no such folder")
        self.folder = folder.absolute()
        self.ignored = {OFFSET_FILE, *(Path(path).name.lower() for path in self.options.paths)}
        """Names in lower case."""
        self._known: set[str] = set()
        self._watched: dict[str, _Watched] = {}
        self._described: LoadedCapture | None = None

    def events(self, stop: Event) -> Events:
        yield f"watching {self.folder} for frames"
        lost = False
        while not stop.is_set():
            started_s = time.thread_time()
            try:
                self._scan()
            except OSError as error:
                if not lost:
                    yield f"{self.folder} cannot be read ({cause_of(error)}); waiting for it"
                lost = not stop.wait(_SETTLE_S)
                continue
            lost, scan_s = False, time.thread_time() - started_s
            if not (yield from self._deliver(stop)):
                stop.wait(max(_POLL_S, _IDLE_PER_SCAN * scan_s))

    def _scan(self) -> None:
        names = set(frame_names(self.folder))
        for name in sorted(names - self._known, key=lambda name: natural_order(Path(name))):
            if name.lower() not in self.ignored:
                self._watched[name] = _Watched()
        self._known = names
        done = [name for name, file in self._watched.items() if file.handled]
        for name in {*done[:-_WATCHED_FILES], *self._watched.keys() - names}:
            del self._watched[name]

    def _look_at(self, name: str) -> bool:
        """Whether the file has changed since it was last looked at."""
        file = self._watched[name]
        try:
            found = (self.folder / name).stat()
        except OSError:
            file.handled = True
            return True
        changed = (stamp := (found.st_size, found.st_mtime_ns)) != file.stamp
        if changed:
            self._watched[name] = _Watched(stamp, time.monotonic(), frames_given=file.frames_given)
        return changed

    def _deliver(self, stop: Event) -> Generator[Arrival | str, None, bool]:
        """Returns whether a file was read."""
        for name in [name for name, file in self._watched.items() if file.handled]:
            self._look_at(name)
        waiting, progress = [name for name, file in self._watched.items() if not file.handled], False
        newest_only = self.newest_only
        # The newest may be half written, and then the one before it is wanted.
        for name in waiting[:-4:-1] if newest_only else waiting:
            given = yield from self._read(
                name, followed=name != waiting[-1], older=waiting.index(name) if newest_only else 0
            )
            progress |= given
            if given and newest_only:
                for older in waiting[: waiting.index(name)]:
                    del self._watched[older]
                break
            if stop.is_set() or newest_only != self.newest_only or not (newest_only or self._watched[name].handled):
                break
        return progress

    def _read(self, name: str, *, followed: bool, older: int) -> Generator[Arrival | str, None, bool]:
        self._look_at(name)
        file, path = self._watched[name], self.folder / name
        still_s = time.monotonic() - file.since_s
        if file.error and still_s > _PATIENCE_S:
            if self._described is None and isinstance(file.error, ChoiceNeeded):
                raise file.error
            file.handled = True
            yield f"{file.error}; it is left out unless it changes"
        if file.handled or file.error or not (followed or still_s > _SETTLE_S or self._shows_its_end(path)):
            return False
        try:
            capture = load_capture(path, options=self.options)
            if self._described and capture.sensor.shape != (shape := self._described.sensor.shape):
                raise file_error(path, f"it is {shape_text(capture.sensor.shape)}, and the others {shape_text(shape)}")
            # A file that has grown goes on where it ended. Any other change makes it new.
            first = file.frames_given if len(capture) > file.frames_given else 0
            for index in range(len(capture) - 1 if self.newest_only else first, len(capture)):
                times_s = capture.frame_times_s if len(capture) > 1 else None
                late_s = 0.0 if times_s is None else float(times_s[index] - times_s[-1])
                arrival = Arrival.of(capture, index, file.stamp[1] / 1e9 + late_s)
                if self._look_at(name):
                    return False
                passed_over = older + index - first if self.newest_only and self._described else 0
                if self._described is None or not same_mode(self._described.sensor, capture.sensor):
                    self._described = capture
                file.frames_given = index + 1
                yield replace(arrival, described=self._described, passed_over=passed_over, arrived_s=file.since_s)
        except InputError as error:
            file.error = error
            return False
        file.handled = True
        return True

    def _shows_its_end(self, path: Path) -> bool:
        """Whether the file, if cut short, would fail to give a frame like the others."""
        if self._described is None:
            return False
        if path.suffix.lower() not in _TEXT:
            return True
        try:
            with path.open("rb") as file:
                file.seek(-1, os.SEEK_END)
                return file.read(1).isspace()
        except OSError:
            return False
