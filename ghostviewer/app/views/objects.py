"""The objects of a frame or of a whole drive, and the driving corridor."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, QSize, Qt, QTimer
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QFormLayout, QListWidget, QWidget

from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.inspector import Inspector
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.basic import (
    STRETCH,
    Choice,
    column,
    label,
    plain_tip,
    swatch,
    tool_button,
)
from ghostviewer.app.widgets.track_bars import colour_of
from ghostviewer.core.analysis.objects import Corridor, Kind, Track, by_importance, metres
from ghostviewer.core.analysis.objects.corridor import LONGEST_M

_SIZES = {
    "width_m": ("Width", "The corridor's width."),
    "height_m": ("Height", "Its height above the ground."),
    "length_m": ("Length", "Its length."),
    "offset_m": ("Offset", "How far its middle lies to the right of the sensor."),
}
_MOST_ROWS = 200
_REFILL_MS = 250


class ObjectsPanel(Panel):
    def __init__(self, state: AppState, inspector: Inspector) -> None:
        super().__init__(state, inspector)
        save = partial(state.command_requested.emit, "objects.save")
        self.controls = [STRETCH, tool_button("Save", "Save every frame's objects as CSV.", save)]
        self.scope = Choice({False: "In this frame", True: "In all frames"}, "Which objects are listed.")
        self.scope.chosen.connect(lambda _: self._draw_list())
        self.status, self.verdict = label(role="muted", wrap=True), label(wrap=True)
        self.lines = QListWidget()
        self.lines.setWordWrap(True)
        self.lines.setSpacing(2)
        self.lines.setIconSize(QSize(14, 14))
        self.lines.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.lines.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.lines.setFrameShape(QListWidget.Shape.NoFrame)
        self.lines.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.lines.setAccessibleName("Objects")
        self.lines.itemSelectionChanged.connect(self._select)
        self.listed: list[Track] = []
        self._corridor = Corridor()
        self.use_corridor = QCheckBox("Driving corridor")
        self.use_corridor.setToolTip(
            plain_tip("Find the nearest obstacle in a box ahead, and how far it is clear (C).")
        )
        self.use_corridor.clicked.connect(lambda on: state.corridor.set(self._corridor if on else None))
        self.sizes = {name: self._size_box(name, tip) for name, (_, tip) in _SIZES.items()}
        self._form = QWidget()
        form = QFormLayout(self._form, verticalSpacing=2)
        form.setContentsMargins(0, 0, 0, 0)
        for name, box in self.sizes.items():
            form.addRow(_SIZES[name][0], box)
        parts = self.scope, self.status, self.lines, self.use_corridor, self._form, self.verdict
        self.setLayout(column(*parts, margins=(10, 0, 8, 8)))
        self._refill_timer = QTimer(self, singleShot=True, interval=_REFILL_MS)
        self._refill_timer.timeout.connect(self._draw_list)
        inspector.survey.grew.connect(self._refill_later)
        self.follow(self._draw_list, state.shown, state.selected_track)
        self.follow(self._draw_corridor, state.corridor, state.corridor_check)
        self.follow_theme(self._draw_list)

    @property
    def settled(self) -> bool:
        return super().settled and not self._refill_timer.isActive()

    def set_in_view(self, in_view: bool) -> None:
        super().set_in_view(in_view)
        self.inspector.survey.want("objects", in_view)
        self.redraw_soon(self._draw_list)

    def _size_box(self, name: str, tip: str) -> QDoubleSpinBox:
        box = QDoubleSpinBox(suffix=" m", singleStep=1 if name == "length_m" else 0.1)
        box.setRange(-LONGEST_M if name == "offset_m" else 0.01, LONGEST_M)
        box.setKeyboardTracking(False)
        box.setToolTip(plain_tip(tip))
        box.valueChanged.connect(partial(self._resize, name))
        return box

    def _resize(self, name: str, size_m: float) -> None:
        self.state.corridor.set(replace(self._corridor, **{name: size_m}))

    def _refill_later(self) -> None:
        if self.in_view and not self._refill_timer.isActive():
            self._refill_timer.start()

    def _draw_list(self) -> None:
        shown, survey, selected = self.state.shown.value, self.inspector.survey, self.inspector.follower.track
        frame, count = shown.frame.index if shown else 0, len(self.state.capture or ())
        whole = count > 1 and self.scope.value
        tracks = by_importance(
            (each for each in survey.tracks if whole or frame in each.sightings), None if whole else frame
        )
        self.scope.setVisible(count > 1)
        if shown is None or shown.result is None:
            self.status.setText(self.waiting_message())
        elif shown.result.sensor.lens is None:
            self.status.setText("These need the sensor's lens (Ctrl+D).")
        elif survey.tracked_frames < count:
            self.status.setText(f"Following: frame {survey.tracked_frames} of {count}…")
        else:
            self.status.setText(f"The first {_MOST_ROWS} of {len(tracks):,}" if len(tracks) > _MOST_ROWS else "")
        self.status.setVisible(bool(self.status.text()))
        self.listed, icons = tracks[:_MOST_ROWS], {kind: swatch(colour_of(kind)) for kind in Kind}
        colours, palette = theme.colours.value, QPalette()
        palette.setColor(QPalette.ColorRole.Highlight, colours.accent_wash)
        palette.setColor(QPalette.ColorRole.HighlightedText, colours.text)
        self.lines.setPalette(palette)
        with QSignalBlocker(self.lines):
            for number in range(self.lines.count(), len(self.listed), -1):
                self.lines.takeItem(number - 1)
            self.lines.addItems([""] * (len(self.listed) - self.lines.count()))
            for number, track in enumerate(self.listed):
                item = self.lines.item(number)
                at = frame if frame in track.sightings else track.peak_frame
                line, seen = track.line(at, frames=count > 1), track.sightings[at]
                where = f", at {metres(seen.range_m)}" if at == frame and track.kind != Kind.PHANTOM else ""
                item.setText(line[0].upper() + line[1:] + where)
                tip = f"{seen.pixels:,} pixels at {metres(seen.range_m)} in frame {at}."
                item.setToolTip(f"{tip} Click to select it in every view, and to follow it.")
                item.setIcon(icons[track.kind])
                item.setSelected(track is selected)

    def _select(self) -> None:
        if chosen := self.lines.selectedIndexes():
            self.inspector.follower.select(self.listed[chosen[0].row()])

    def _draw_corridor(self) -> None:
        corridor, check = self.state.corridor.value, self.state.corridor_check.value
        self._corridor = corridor or self._corridor
        self.use_corridor.setChecked(corridor is not None)
        self._form.setVisible(corridor is not None)
        for name, box in self.sizes.items():
            with QSignalBlocker(box):
                box.setValue(getattr(self._corridor, name))
        self.verdict.setVisible(check is not None)
        self.verdict.setText(check.sentence if check else "")
