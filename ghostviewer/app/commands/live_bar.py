"""The strip that a live source adds to the window: how it is doing, and its controls."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QToolBar, QWidget

from ghostviewer.app.commands.table import COMMANDS
from ghostviewer.app.context import Context
from ghostviewer.app.session.live import LiveSession
from ghostviewer.app.widgets.basic import Choice, ElidedLabel, label, plain_tip, row, set_role, tool_button
from ghostviewer.workflows.live.averaging import AVERAGES

_DRAW_EVERY_MS = 250
_BUTTONS = {
    "live.pause": ("Pause", "Hold the picture, and go back over the last seconds. A recording goes on."),
    "live.freeze": ("Freeze", "Keep this frame as the reference that Compare holds later ones against."),
    "live.record": ("Record…", "Save every frame from now on as a capture file."),
    "live.calibrate": ("Calibrate…", "Aim a flashlight, and take its spots with one key."),
    "live.stop": ("Stop", "Leave the source. Its last seconds stay open."),
}


class LiveBar(QToolBar):
    def __init__(self, context: Context) -> None:
        super().__init__("Live", context.window, movable=False)
        self._state = context.state
        self.toggleViewAction().setVisible(False)
        self.badge, self.figures, self.news = label(role="badge"), label(), ElidedLabel()
        self.figures.setToolTip(plain_tip("A frame is skipped when a newer one comes before it can be shown."))
        self.figures.setMinimumWidth(16 * self.fontMetrics().height())
        self.buttons = {
            name: tool_button(text, f"{tip} {COMMANDS[name].key}".strip(), partial(context.request, name))
            for name, (text, tip) in _BUTTONS.items()
        }
        titles = {frames: f"Average {frames} frames" if frames > 1 else "Single frames" for frames in AVERAGES}
        self.average = Choice(titles, "Add the newest frames up. It finds fainter echoes, and smears what moves.")
        self.average.chosen.connect(self._set_average)
        pause, *others = self.buttons.values()
        body = QWidget()
        body.setLayout(row(self.badge, pause, self.average, *others, self.figures, self.news, spacing=8))
        self.addWidget(body)
        self._timer = QTimer(self, interval=_DRAW_EVERY_MS)
        self._timer.timeout.connect(self.draw)
        context.window.addToolBarBreak()
        context.window.addToolBar(self)
        context.state.live.watch(self._follow)

    def _follow(self) -> None:
        self.setVisible(self._state.live.value is not None)
        self._timer.start() if self._state.live.value else self._timer.stop()
        self.draw()

    def _set_average(self, frames: int) -> None:
        if live := self._state.live.value:
            live.set_average(frames)

    def draw(self) -> None:
        live: LiveSession | None = self._state.live.value
        if live is None:
            return
        stream, recorder, news = live.stream, live.stream.recorder, live.news
        doing = "Paused" if live.paused else "Ended" if stream.ended else "Waiting" if live.waiting else "Live"
        self.badge.setText(doing)
        self.buttons["live.pause"].setText("Go live" if live.paused else "Pause")
        self.buttons["live.record"].setText("Stop recording" if recorder else "Record…")
        for name, button in self.buttons.items():
            needs = COMMANDS[name].needs
            button.setEnabled(needs is None or bool(needs(self._state)))
        self.average.show_value(live.average)
        figures = [f"{live.frames_a_second:.3g} frames/s", f"{live.skipped:,} of {stream.count:,} skipped"]
        figures += [f"{recorder.frame_count:,} recorded"] if recorder else []
        self.figures.setText("  ·  ".join(figures) if stream.count else "")
        set_role(self.figures, "warning" if recorder else "")
        self.news.setText(news)
        self.news.setToolTip(plain_tip(news))
