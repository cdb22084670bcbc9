"""The work in hand, its undo, and the jobs that run for it."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from ghostviewer.app.session.cell import UndoableCell
from ghostviewer.app.session.jobs import Job, JobQueue
from ghostviewer.app.session.state import AppState
from ghostviewer.calibration.work import Work
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.progress import Progress

Outcome = TypeVar("Outcome")


class Editing(QObject):
    failed = Signal(object, str)
    """An error, and what was being done."""

    def __init__(self, app: AppState, work: Work, parent: QObject | None) -> None:
        super().__init__(parent)
        self.app = app
        self.work = UndoableCell(work, self)
        self._jobs: set[Job] = set()

    def edit(self, doing: str, change: Callable[[Work], Work]) -> None:
        """Make one change that can be undone. One that is refused is reported, and changes nothing."""
        try:
            changed = change(self.work.value)
        except InputError as error:
            self.failed.emit(error, doing)
            return self.work.changed.emit()
        self.work.step_to(changed)

    def run(
        self,
        title: str,
        work: Callable[[Progress], Outcome],
        on_done: Callable[[Outcome], object],
        *,
        queue: JobQueue | None = None,
        key: str = "",
        on_error: Callable[[Exception], object] | None = None,
    ) -> None:
        """Run `work` beside the window, by default among the app's long jobs."""

        def ending(then: Callable[..., object]) -> Callable[..., None]:
            def end(*outcome: object) -> None:
                self._jobs.discard(job)
                then(*outcome)

            return end

        job = (queue or self.app.jobs).submit(
            title,
            lambda job: work(job.progress),
            ending(on_done),
            on_error=ending(on_error or (lambda error: self.failed.emit(error, title))),
            on_cancel=ending(lambda: None),
            key=key and f"calibration.{key}",
        )
        self._jobs.add(job)

    def cancel_jobs(self) -> None:
        for job in self._jobs:
            job.cancel()
