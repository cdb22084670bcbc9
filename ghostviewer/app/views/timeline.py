"""Play, step and loop through a sequence, with any figure for each frame, its tracks, and its worst frames."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import QSlider, QSpinBox, QStackedWidget

from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.inspector import Inspector
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.basic import Choice, Table, column, label, row, tool_button
from ghostviewer.app.widgets.icons import set_icon
from ghostviewer.app.widgets.plot import Band, Curve, Plot, Span
from ghostviewer.app.widgets.track_bars import TrackBars, colour_of
from ghostviewer.core.analysis.objects import Corridor, Track, by_importance
from ghostviewer.core.analysis.summary import QUANTITIES, Quantity
from ghostviewer.core.model.arrays import Floats

_USUAL_PERIOD_S = 0.1
_REPLOT_MS = 200
_MOST_RANKED, _MOST_BARS = 20, 150
_RANKING_TIP = "Click a frame to go there, with its cause selected."
_CAUSE_TIP = "The frame's largest phantom or, for blinded and doubtful pixels, its largest blind zone."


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
        titles = {name: each.title for name, each in QUANTITIES.items()}
        self.quantity = Choice(titles, "What is plotted, and what the frames are ranked by.")
        self.quantity.chosen.connect(self._choose_quantity)
        self.worst = tool_button(
            "Next worst", "Go to the worst frame, and then to each next (W).", self.go_to_next_worst
        )
        tip = "Show the selected pixel's or object's range in each frame, in place of the worst frames."
        self.history = tool_button("History", tip, self._want_survey, checkable=True)
        self.controls = [self.previous, self.play, self.next, self.loop, self.slider, self.number, self.total]
        self.controls += [self.quantity, self.worst, self.history]
        self.plot, self.history_plot = (Plot(zoomable=False, legend=named, least_x_step=1) for named in (False, True))
        for plot in (self.plot, self.history_plot):
            plot.clicked.connect(lambda frame: state.go_to_frame(round(frame)))
        self.bars = TrackBars(lambda frame: self.plot.position_of(frame).x())
        self.bars.clicked.connect(self._click_bar)
        self.ranking, self._beside = Table({}), QStackedWidget()
        self.ranking.setAutoScroll(False)  # In play it would run after the frame, and hide the worst.
        self.ranking.itemSelectionChanged.connect(self._visit_row)
        self._ranked: list[int] = []
        self._visited: int | None = None
        for widget in (self.ranking, self.history_plot):
            self._beside.addWidget(widget)
        along = column(self.plot, self.bars, spacing=0)
        layout = row(along, self._beside, margins=(0, 0, 4, 2))
        for parts, stretches in ((along, (5, 4)), (layout, (2, 1))):
            for index, stretch in enumerate(stretches):
                parts.setStretch(index, stretch)
        self.setLayout(layout)
        self.survey = inspector.survey
        self._replot_timer = QTimer(self, singleShot=True, interval=_REPLOT_MS)
        self._replot_timer.timeout.connect(self._draw_plots)
        self.survey.grew.connect(self._replot_later)
        self._clock = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._clock.timeout.connect(self._tick)
        state.stale.changed.connect(self._tick)
        state.document.changed.connect(self._pause)
        state.failed.connect(self._pause)
        self.follow(self._draw_controls, state.document, state.frame_index)
        self.follow(
            self._draw_plots, state.document, state.frame_index, state.selected, state.selected_track, state.ranked_by
        )
        self.follow_theme(self._draw_plots)

    @property
    def settled(self) -> bool:
        return super().settled and not self._replot_timer.isActive()

    @property
    def playing(self) -> bool:
        return self.state.playing.value

    def set_in_view(self, in_view: bool) -> None:
        super().set_in_view(in_view)
        self._want_survey()

    def toggle_playing(self) -> None:
        self.state.playing.set(not self.playing)
        set_icon(self.play, "pause" if self.playing else "play")
        self.play.setText("Pause" if self.playing else "Play")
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
        for button in (self.previous, self.play, self.next, self.loop, self.worst):
            button.setEnabled(last > 0)

    def go_to_next_worst(self) -> None:
        """The worst frame, or the one after that which was last gone to in this way."""
        ranked, now = self.inspector.follower.ranked_frames().tolist(), self.state.frame_index.value
        if not ranked:
            return self.state.said.emit(self._why_none())
        rank = (ranked.index(now) + 1) % len(ranked) if now == self._visited and now in ranked else 0
        self._visit(ranked[rank])
        self.ranking.scrollTo(self.ranking.model().index(rank, 0))
        so_far = ", of those seen so far" if self.survey.frames_left else ""
        cause = self.inspector.follower.cause(ranked[rank])
        why = f": {cause.line(ranked[rank])}" if cause else ""
        self.state.said.emit(f"Frame {ranked[rank]} is number {rank + 1} among the worst{so_far}{why}.")

    def _why_none(self) -> str:
        return "Looking for the worst frames…" if self.survey.frames_left else "No frame has any."

    def _visit(self, frame: int) -> None:
        self._visited = frame
        self.inspector.follower.go_to_cause(frame)

    def _visit_row(self) -> None:
        if rows := self.ranking.selectionModel().selectedRows():
            self._visit(self._ranked[rows[0].row()])

    def _click_bar(self, track: Track | None, frame: int) -> None:
        if track:
            self.inspector.follower.select(track, min(track.sightings, key=lambda seen: abs(seen - frame)))
        else:
            self.state.go_to_frame(frame)

    def _choose_quantity(self, name: str) -> None:
        self._visited = None
        self.state.ranked_by.set(name)
        if QUANTITIES[name].in_corridor and self.state.corridor.value is None:
            self.state.corridor.set(Corridor())

    def _want_survey(self) -> None:
        self.survey.want("timeline", self.in_view)
        self.survey.want("history", self.in_view and self.history.isChecked())
        self.redraw_soon(self._draw_plots)

    def _draw_plots(self) -> None:
        state, colours, name = self.state, theme.colours.value, self.state.ranked_by.value
        quantity, values, index = QUANTITIES[name], self.survey.values(name), state.frame_index.value
        self.quantity.show_value(name)
        self._beside.setCurrentWidget(self.history_plot if self.history.isChecked() else self.ranking)
        edges = np.arange(len(values) + 1) - 0.5
        span, now = (-0.5, max(float(edges[-1]), 0.5)), [Band(index, index, "", colours.accent)]
        finite = np.where(np.isfinite(values), values, np.nan)
        message = "Turn on the corridor (C) to see this." if quantity.in_corridor and not state.corridor.value else ""
        message = "This is not a sequence." if len(values) < 2 else message
        self.plot.set_axes("", "")
        curves = [] if message else [Curve(quantity.title, edges, finite, colours.glare)]
        most = float(np.nan_to_num(finite).max(initial=0)) or 1
        self.plot.show_curves(curves, now * bool(curves), x_span=span, y_span=(0, 1.1 * most), message=message)
        self.bars.show_tracks(by_importance(self.survey.tracks)[:_MOST_BARS], self.inspector.follower.track, index)
        if self.history.isChecked():
            self._draw_history(edges, now, span)
        else:
            self._draw_ranking(quantity, values)

    def _draw_ranking(self, quantity: Quantity, values: Floats) -> None:
        follower, now = self.inspector.follower, self.state.frame_index.value
        self._ranked = follower.ranked_frames()[:_MOST_RANKED].tolist()
        causes = ((follower.cause(frame), frame) for frame in self._ranked)
        rows = [
            [f"Frame {frame}", quantity.text(values[frame]), cause.name if cause else ""] for cause, frame in causes
        ]
        worst = "Worst so far" if self.survey.frames_left else "Worst"
        with QSignalBlocker(self.ranking):
            self.ranking.set_headings({worst: _RANKING_TIP, quantity.title: quantity.help, "Cause": _CAUSE_TIP})
            if rows != self.ranking.texts():
                self.ranking.fill(rows)
            if now in self._ranked:
                self.ranking.selectRow(self._ranked.index(now))
            else:
                self.ranking.clearSelection()

    def _draw_history(self, edges: Floats, now: list[Band], span: Span) -> None:
        colours, pixel, track = theme.colours.value, self.state.selected.value, self.inspector.follower.track
        self.history_plot.set_axes("", "")
        if track:
            range_m = np.full(len(edges) - 1, np.nan)
            range_m[list(track.sightings)] = [seen.range_m for seen in track.sightings.values()]
            curves = [Curve(f"Range (m) of the {track.name}", edges, range_m, colour_of(track.kind).name())]
        elif pixel:
            measured_m, corrected_m = self.survey.history_m(pixel)
            curves = [
                Curve(f"Measured range (m) at {pixel}", edges, measured_m, colours.faint),
                Curve("Corrected", edges, corrected_m, colours.accent),
            ]
        else:
            return self.history_plot.show_curves((), message="Click a pixel or a track to see its history.")
        self.history_plot.show_curves(curves, now, x_span=span)
