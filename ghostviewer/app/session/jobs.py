"""Work that runs beside the window, one job after another."""

import atexit
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from ghostviewer.app.session.cell import Cell
from ghostviewer.core.model.errors import Cancelled

Outcome = TypeVar("Outcome")
_REPORT_EVERY_S = 0.1


@dataclass(frozen=True)
class Underway:
    text: str
    fraction: float | None = None


@dataclass(eq=False)
class Job:
    """Handed to the work, so that it can report and be stopped."""

    title: str
    key: str
    _queue: "JobQueue"
    cancelled: bool = False
    _reported_at: float = field(default_factory=time.monotonic)

    def cancel(self) -> None:
        self.cancelled = True

    def progress(self, text: str = "", fraction: float | None = None) -> None:
        """A `Progress`, which may be told less. Raises Cancelled once the job has been cancelled."""
        if self.cancelled:
            raise Cancelled
        if time.monotonic() - self._reported_at > _REPORT_EVERY_S:
            self._reported_at = time.monotonic()
            progress = Underway(f"{self.title}: {text}" if text else self.title, fraction)
            self.post(partial(self._queue.progress.set, progress))

    def post(self, call: Callable[[], object]) -> None:
        """Have the window's thread make this call, unless the job is cancelled first."""
        self._queue.post(lambda: None if self.cancelled else call())


class JobQueue(QObject):
    """Runs jobs on a thread of its own. Every callback runs on the window's thread."""

    failed = Signal(object, str)
    """The error and the title of a job that was given no `on_error`."""
    _posted = Signal(object)

    def __init__(self, name: str, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.progress: Cell[Underway | None] = Cell(None, self)
        self._jobs: list[Job] = []
        self._waiting: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name=f"ghostviewer-{name}", daemon=True)
        self._closed = False
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    @property
    def idle(self) -> bool:
        return not self._jobs

    def submit(
        self,
        title: str,
        work: Callable[[Job], Outcome],
        on_done: Callable[[Outcome], object] | None = None,
        *,
        on_error: Callable[[Exception], object] | None = None,
        on_cancel: Callable[[], object] | None = None,
        key: str = "",
    ) -> Job:
        """Queue `work`, which must touch no widget. A job with a `key` cancels earlier ones with that key."""
        if key:
            self.cancel(key)
        job = Job(title, key, self)
        if self._closed:
            return job

        def finish(outcome: Any, error: Exception | None) -> None:
            self._jobs.remove(job)
            self.progress.set(Underway(self._jobs[0].title) if self._jobs else None)
            if job.cancelled or isinstance(error, Cancelled):
                if on_cancel:
                    on_cancel()
            elif error is None:
                if on_done:
                    on_done(outcome)
            elif on_error:
                on_error(error)
            else:
                self.failed.emit(error, title)

        def run() -> None:
            try:
                self.post(partial(finish, None if job.cancelled else work(job), None))
            except Exception as error:
                self.post(partial(finish, None, error))

        self._jobs.append(job)
        if len(self._jobs) == 1:
            self.progress.set(Underway(title))
        self._waiting.put(run)
        if self._thread.ident is None:
            self._thread.start()
        return job

    def cancel(self, key: str | None = None) -> None:
        """Cancel the jobs with this key, or all."""
        for job in self._jobs:
            if key in (None, job.key):
                job.cancel()

    def cancel_current(self) -> None:
        for job in self._jobs[:1]:
            job.cancel()

    def post(self, call: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # The window may have gone while the job ran.
            self._posted.emit(call)

    def close(self, wait_s: float = 2.0) -> None:
        """Cancel everything and end the thread. No callback runs after this."""
        self._closed = True
        self.cancel()
        self._waiting.put(None)
        if self._thread.is_alive():
            self._thread.join(wait_s)
        if self._thread.is_alive():
            atexit.register(self._thread.join)  # Stopped at exit while it holds h5py's lock, it would hang the process.

    def _call(self, call: Callable[[], object]) -> None:
        if not self._closed:
            call()

    def _serve(self) -> None:
        while run := self._waiting.get():
            run()
            del run  # It holds the job's inputs, which may be large.
