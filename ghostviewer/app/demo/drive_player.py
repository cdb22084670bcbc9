"""Playing the demo's drive, from its first frame, while the rest are still being worked out."""

import time
from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import QObject, Signal

from ghostviewer.app.session.jobs import Job, JobQueue
from ghostviewer.app.widgets.errors import describe
from ghostviewer.display.points import Cloud
from ghostviewer.workflows.presenting.drive import DriveFrame, telling_frame

_FRAME_S = 0.1
_HOLD_S = 3.0  # At the telling frame and at the end, so that the words can be read.


class DrivePlayer(QObject):
    changed = Signal()

    def __init__(self, first: DriveFrame, rest: Iterator[DriveFrame], count: int) -> None:
        super().__init__()
        self.frames, self.count = [first], count
        self.index, self.paused, self.problem = 0, False, ""
        self._shown_at = time.monotonic()
        self._telling = -1
        self._clouds: tuple[int, list[Cloud]] = -1, []
        self._queue = JobQueue("drive", self)

        def work(job: Job) -> None:
            for frame in rest:
                job.post(partial(self._add, frame))
                job.progress()

        self._queue.submit("Simulating the drive", work, self._finish, on_error=self._finish)

    @property
    def complete(self) -> bool:
        return self._queue.idle

    @property
    def frame(self) -> DriveFrame:
        return self.frames[self.index]

    @property
    def clouds(self) -> list[Cloud]:
        if self._clouds[0] != self.index:
            self._clouds = self.index, [sight.cloud() for sight in self.frame.sights]
        return self._clouds[1]

    def tick(self) -> None:
        """Go on to the next frame, if it is due and ready."""
        last, now = self.index == len(self.frames) - 1, time.monotonic()
        due_at = self._shown_at + (_HOLD_S if self.index == self._telling or (last and self.complete) else _FRAME_S)
        if not self.paused and now >= due_at and (self.complete or not last):
            self.go_to(0 if last else self.index + 1)
            if now - due_at < _FRAME_S:  # Late ticks must not add up.
                self._shown_at = due_at

    def go_to(self, index: int) -> None:
        self.index, self._shown_at = min(max(index, 0), len(self.frames) - 1), time.monotonic()
        self.changed.emit()

    def set_paused(self, paused: bool) -> None:
        self.paused = paused
        self.changed.emit()

    def close(self) -> None:
        self._queue.close()

    def _add(self, frame: DriveFrame) -> None:
        self.frames.append(frame)

    def _finish(self, error: Exception | None) -> None:
        self.problem, self._telling = describe(error) if error else "", telling_frame(self.frames)
        self.changed.emit()
