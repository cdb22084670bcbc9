"""Play, step and loop through a sequence, with its ghosts per frame and one pixel's history."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import QSlider, QSpinBox

from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.inspector import Inspector
from ghostviewer.app.session.sequence import SequenceSurvey
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.basic import label, row, tool_button
from ghostviewer.app.widgets.icons import set_icon
from ghostviewer.app.widgets.plot import Band, Curve, Plot

_USUAL_PERIOD_S = 0.1
_REPLOT_MS = 100


class TimelinePanel(Panel):
    shows_result = False

    def __init__(self, state: AppState, inspector: Inspector) -> None:
        super().__init__(state, inspector)
        request = state.command_requested.emit
        self.previous = tool_button(
            "Previous", "The frame before (,).", lambda: request("frame.previous"), icon="previous"
        )
        self.play = tool_button("Play", "Play or pause (Space).", self.toggle_playing, icon="play")
        self.next = tool_button("Next", "The next frame (.).", lambda: request("frame.next"), icon="next")
        self.loop = tool_button("Loop", "Start again after the last frame.", icon="loop", checkable=True)
        self.slider, self.number, self.total = QSlider(Qt.Orientation.Horizontal), QSpinBox(), label(role="muted")
        self.number.setKeyboardTracking(False)
        for control in (self.slider, self.number):
            control.setAccessibleName("Frame")
            control.valueChanged.connect(state.go_to_frame)
        self.controls = [self.previous, self.play, self.next, self.loop, self.slider, self.number, self.total]
        self.ghost_plot, self.history_plot = Plot(zoomable=False), Plot(zoomable=False)
        for plot in (self.ghost_plot, self.history_plot):
            plot.clicked.connect(lambda frame: state.go_to_frame(round(frame)))
        self.setLayout(row(self.ghost_plot, self.history_plot, margins=(0, 0, 4, 2)))
        self.survey = SequenceSurvey(state, self)
        self._replot_timer = QTimer(self, singleShot=True, interval=_REPLOT_MS)
        self._replot_timer.timeout.connect(self._draw_plots)
        self.survey.grew.connect(self._replot_later)
        self.playing = False
        self._clock = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._clock.timeout.connect(self._tick)
        state.stale.changed.connect(self._tick)
        state.document.changed.connect(self._pause)
        state.failed.connect(self._pause)
        self.follow(self._draw_controls, state.document, state.frame_index)
        self.follow(self._draw_plots, state.document, state.frame_index, state.selected)
        self.follow_theme(self._draw_plots)

    @property
    def settled(self) -> bool:
        return super().settled and not self._replot_timer.isActive()

    def set_in_view(self, in_view: bool) -> None:
        super().set_in_view(in_view)
        self.survey.want(in_view and not self.playing)

    def toggle_playing(self) -> None:
        self.playing = not self.playing
        set_icon(self.play, "pause" if self.playing else "play")
        self.play.setText("Pause" if self.playing else "Play")
        self.survey.want(self.in_view and not self.playing)
        if self.playing and self.state.frame_index.value == self.slider.maximum():
            self._go(0)
        self._tick()

    def _pause(self) -> None:
        if self.playing:
            self.toggle_playing()

    def _tick(self) -> None:
        """Go on once the frame has been shown and its time is up."""
        if not self.playing or self._clock.isActive() or self.state.stale.value:
            return
        count, index = len(self.state.capture or ()), self.state.frame_index.value + 1
        if count > 1 and (index < count or self.loop.isChecked()):
            self._go(index % count)
        else:
            self._pause()

    def _go(self, index: int) -> None:
        times_s = self.state.capture.frame_times_s if self.state.capture else None
        period_s = _USUAL_PERIOD_S if times_s is None or len(times_s) < 2 else np.median(np.diff(times_s))
        self._clock.start(round(1000 * min(max(float(np.nan_to_num(period_s)), 1 / 60), 1)))
        self.state.go_to_frame(index)

    def _replot_later(self) -> None:
        if self.in_view and not self._replot_timer.isActive():
            self._replot_timer.start()

    def _draw_controls(self) -> None:
        last = max(len(self.state.capture or ()) - 1, 0)
        for control in (self.slider, self.number):
            with QSignalBlocker(control):
                control.setMaximum(last)
                control.setValue(self.state.frame_index.value)
        self.total.setText(f"of 0 to {last}")
        for button in (self.previous, self.play, self.next, self.loop):
            button.setEnabled(last > 0)

    def _draw_plots(self) -> None:
        colours, (points, ghosts), pixel = theme.colours.value, self.survey.ghosts(), self.state.selected.value
        if len(ghosts) < 2:
            self.ghost_plot.show_curves((), message="This is not a sequence.")
            return self.history_plot.show_curves(())
        edges, index = np.arange(len(ghosts) + 1) - 0.5, self.state.frame_index.value
        span, now = (-0.5, float(edges[-1])), [Band(index, index, "", colours.accent)]
        most = max(float(np.nan_to_num(ghosts).max()), 1)
        self.ghost_plot.set_axes("", "")
        curves = [
            Curve("Ghost echoes in each frame", edges, ghosts, colours.faint),
            Curve("Ghost points", edges, points, colours.glare),
        ]
        self.ghost_plot.show_curves(curves, now, x_span=span, y_span=(0, 1.1 * most))
        if pixel is None:
            return self.history_plot.show_curves((), message="Click a pixel to see its history.")
        measured_m, corrected_m = self.survey.history_m(pixel)
        self.history_plot.set_axes("", "")
        curves = [
            Curve(f"Measured range (m) at {pixel}", edges, measured_m, colours.faint),
            Curve("Corrected", edges, corrected_m, colours.accent),
        ]
        self.history_plot.show_curves(curves, now, x_span=span)
