"""A copy of unsaved work that outlives a crash. It never touches a file of the user's."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from ghostviewer.app.session.folders import app_folder
from ghostviewer.app.session.jobs import JobQueue
from ghostviewer.calibration.work import Work
from ghostviewer.io.calibration_file import save_work
from ghostviewer.io.gsf_file import WORK_SUFFIX

_PAUSE_MS = 5000


def left_behind() -> list[Path]:
    """The copies of sessions that did not end in order, newest first."""
    return sorted((app_folder("data") / "autosave").glob(f"[!.]*{WORK_SUFFIX}"), reverse=True)


class Autosave(QObject):
    failed = Signal(str)

    def __init__(self, queue: JobQueue, parent: QObject) -> None:
        super().__init__(parent)
        self.path = app_folder("data") / "autosave" / f"{time.strftime('%Y-%m-%d %H.%M.%S')} {os.getpid()}{WORK_SUFFIX}"
        self.timer = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self.timer.timeout.connect(self._start_writing)
        self._work: Work | None = None
        self._queue, self._writing, self._finished = queue, threading.Lock(), False

    def keep(self, work: Work | None) -> None:
        """None says that nothing is unsaved."""
        self._work = work
        if not self.timer.isActive():
            self.timer.start()

    def adopt(self, path: Path) -> None:
        """Go on in the copy that has been recovered."""
        self._remove()
        self.path = path

    def finish(self) -> None:
        self._finished = True
        self._remove()

    def _remove(self) -> None:
        with self._writing, suppress(OSError):
            self.path.unlink()

    def _start_writing(self) -> None:
        work = self._work

        def write(_: object) -> None:
            with self._writing:
                if work and not self._finished:
                    self.path.parent.mkdir(parents=True, exist_ok=True)
                    save_work(work, self.path, overwrite=True)

        def failed(error: Exception) -> None:
            if not self._finished:
                self.failed.emit(f"The work cannot be autosaved: {error}")

        self._queue.submit(
            "Autosaving", write if work else lambda _: self._remove(), on_error=failed, key="calibration.autosave"
        )
