"""The preview worker: it always works towards the newest request."""

import time
from functools import partial

from PySide6.QtCore import QObject, Signal

from ghostviewer.app.session.cell import Cell
from ghostviewer.app.session.compiling import reporting_compilation
from ghostviewer.app.session.engine import Engine, Request
from ghostviewer.app.session.jobs import Job, JobQueue
from ghostviewer.app.session.shown import Shown
from ghostviewer.core.model.errors import Cancelled

# A correction this quick is finished although a newer one waits, or a dragged slider would never show anything.
_WORTH_FINISHING_S = 0.25


class Preview(QObject):
    failed = Signal(object, str)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.engine = Engine()
        self.queue = JobQueue("preview", self)
        self.shown: Cell[Shown | None] = Cell(None, self)
        self.stale = Cell(False, self)
        """Whether `shown` is anything but the answer to the newest request."""
        self._wanted: Request | None = None
        self._running: Request | None = None

    def request(self, request: Request) -> None:
        self._wanted = request
        self.stale.set(True)
        if self._running is None:
            self._start(request)

    def cancel(self) -> None:
        """Stop working. What is shown stays marked as stale."""
        self._wanted = None
        self.queue.cancel()

    def _start(self, request: Request) -> None:
        self._running = request
        self.queue.submit(
            "Correcting",
            partial(self._work, request),
            partial(self._finish, request),
            on_error=partial(self._fail, request),
            on_cancel=partial(self._finish, request, None),
        )

    def _work(self, request: Request, job: Job) -> Shown:
        started = time.monotonic()

        def on_stage(name: str, fraction: float) -> None:
            if request is not self._wanted and time.monotonic() - started > _WORTH_FINISHING_S:
                raise Cancelled
            job.progress(name, fraction)

        if request.document.capture.sensor.missing:
            return self.engine.run(request, on_stage)
        with reporting_compilation(job):
            return self.engine.run(request, on_stage)

    def _finish(self, request: Request, shown: Shown | None) -> None:
        wanted, self._running = self._wanted, None
        if wanted and wanted is not request:
            self._start(wanted)
        if shown and wanted and wanted.document is request.document:
            self.shown.set(shown)
            self.stale.set(self._wanted is not request)

    def _fail(self, request: Request, error: Exception) -> None:
        self._finish(request, None)
        if request is self._wanted:
            self.failed.emit(error, f"Correcting frame {request.frame_index} of {request.document.title}")
