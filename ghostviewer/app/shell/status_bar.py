"""The status bar: what the result amounts to, and what is under way."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QStatusBar

from ghostviewer.app.session.shown import Shown
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.activity import Activity
from ghostviewer.app.widgets.basic import ElidedLabel
from ghostviewer.core.analysis.counts import MEANINGS, counts_of
from ghostviewer.core.explain.pixel import counted

_REMARK_MS = 6000


class StatusBar(QStatusBar):
    def __init__(self, state: AppState) -> None:
        super().__init__(sizeGripEnabled=False)
        self._state, self._remark = state, ""
        self.summary = ElidedLabel()
        self.summary.setMinimumHeight(self.fontMetrics().height() + 4)
        meanings = (f"{name.replace('_', ' ').capitalize()}: {text}" for name, text in MEANINGS.items())
        self.setToolTip("\n".join(meanings))
        self.setContentsMargins(8, 0, 6, 0)
        self.addWidget(self.summary, 1)
        self.correcting = Activity(state.preview.queue, state.preview.cancel)
        self.loading = Activity(state.loading, state.loading.cancel_current)
        self.job = Activity(state.jobs, state.jobs.cancel_current)
        for activity in (self.correcting, self.loading, self.job):
            self.addPermanentWidget(activity)
        self._remark_timer = QTimer(self, singleShot=True, interval=_REMARK_MS)
        self._remark_timer.timeout.connect(self._end_remark)
        state.said.connect(self._say)
        state.settings.changed.connect(self._end_remark)
        for cell in (state.shown, state.stale, state.preview.queue.progress):
            cell.changed.connect(self._draw)

    def _say(self, remark: str) -> None:
        self._remark = remark
        self._remark_timer.start()
        self._draw()

    def _end_remark(self) -> None:
        self._remark = ""
        self._draw()

    def _draw(self) -> None:
        state, shown = self._state, self._state.shown.value
        if state.stale.value and not (self._remark and state.preview.queue.idle):
            stopped = state.preview.queue.idle
            self.summary.setText("Out of date. Press F5 to correct again." if stopped else "Updating…")
        else:
            self.summary.setText(self._remark or (summary_of(shown) if shown else ""))


def summary_of(shown: Shown) -> str:
    result = shown.result
    if result is None:
        return "Not corrected."
    counts = counts_of(result)
    parts = [counted(counts.points, "point")]
    if result.echo_glare is not None:
        parts += [counted(counts.ghost_points, "ghost point") + " removed", counted(counts.ghost_echoes, "ghost echo")]
    for name in ("recovered", "inferred", "doubtful", "blinded", "not_known_clear"):
        if count := getattr(counts, name):
            parts.append(f"{count:,} {name.replace('_', ' ')}")
    took = f"{shown.elapsed_s * 1000:.0f} ms" if shown.elapsed_s < 1 else f"{shown.elapsed_s:.1f} s"
    return "  ·  ".join([*parts, f"updated in {took}"])
