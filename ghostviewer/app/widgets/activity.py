"""The progress of a queue of jobs."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from ghostviewer.app.session.jobs import JobQueue
from ghostviewer.app.widgets.basic import label, row, tool_button

_SHOW_AFTER_MS = 250
_STEPS = 1000


class Activity(QWidget):
    """A queue's progress, with a way to cancel. Work that is over in a moment never shows."""

    def __init__(self, queue: JobQueue, cancel: Callable[[], None]) -> None:
        super().__init__()
        self._queue = queue
        self.text, self.bar = label(role="muted"), QProgressBar(textVisible=False)
        self.bar.setFixedWidth(110)
        self.cancel = tool_button("Cancel", "Stop this.", cancel)
        self.cancel.setFixedHeight(self.fontMetrics().height() + 4)
        self.setLayout(row(self.text, self.bar, self.cancel))
        self.hide()
        self._timer = QTimer(self, singleShot=True, interval=_SHOW_AFTER_MS)
        self._timer.timeout.connect(self.show)
        queue.progress.changed.connect(self._draw)

    def _draw(self) -> None:
        progress = self._queue.progress.value
        if progress is None:
            self._timer.stop()
            return self.hide()
        self.text.setText(progress.text if len(progress.text) < 90 else progress.text[:88] + "…")
        self.bar.setMaximum(0 if progress.fraction is None else _STEPS)
        self.bar.setValue(round(_STEPS * (progress.fraction or 0)))
        if self.isHidden() and not self._timer.isActive():
            self._timer.start()
