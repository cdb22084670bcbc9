"""The objects of a frame or of a whole drive, and the driving corridor."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, QTimer
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QWidget

from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.inspector import Inspector
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.basic import (
    STRETCH,
    Choice,
    ElidedLabel,
    Table,
    column,
    label,
    plain_tip,
    row,
    tool_button,
)
from ghostviewer.app.widgets.track_bars import colour_of
from ghostviewer.core.analysis.objects import Corridor, Track, by_importance, metres
from ghostviewer.core.analysis.objects.corridor import LONGEST_M

_COLUMNS = {
    "Object": "Click one to select it in every view. The selection then follows it from frame to frame.",
    "Pixels": "In this frame; in brackets, where it is largest.",
    "Range": "In this frame.",
}
_SIZES = {
    "width_m": ("W", "The corridor's width."),
    "height_m": ("H", "Its height above the ground."),
    "length_m": ("L", "Its length."),
    "offset_m": ("X", "How far its middle lies to the right of the sensor."),
}
_MOST_ROWS = 200
_REFILL_MS = 250


class ObjectsPanel(Panel):
    def __init__(self, state: AppState, inspector: Inspector) -> None:
        super().__init__(state, inspector)
        self.scope = Choice({False: "This frame", True: "All frames"}, "Which objects are listed.")
        self.scope.chosen.connect(lambda _: self._draw_table())
        self.status = ElidedLabel()
        save = tool_button(
            "Save", "Save every frame's objects as CSV.", lambda: state.command_requested.emit("objects.save")
        )
        self.controls = [self.scope, self.status, save]
        self.table = Table(_COLUMNS)
        self.table.itemSelectionChanged.connect(self._select)
        self.listed: list[Track] = []
        self.use_corridor = QCheckBox("Corridor")
        self.use_corridor.setToolTip(plain_tip("Find the nearest obstacle in a box ahead, and how far that is clear."))
        self.use_corridor.clicked.connect(lambda on: state.corridor.set(self._corridor if on else None))
        self._corridor, self.sizes = Corridor(), {name: self._size_box(name, *texts) for name, texts in _SIZES.items()}
        self.verdict = label(wrap=True)
        self._sizes_row = QWidget()
        self._sizes_row.setLayout(row(*self.sizes.values(), spacing=2))
        corridor = row(self.use_corridor, self._sizes_row, STRETCH)
        layout = column(self.table, corridor, self.verdict, margins=(10, 0, 10, 6), spacing=3)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self._refill_timer = QTimer(self, singleShot=True, interval=_REFILL_MS)
        self._refill_timer.timeout.connect(self._draw_table)
        inspector.survey.grew.connect(self._refill_later)
        self.follow(self._draw_table, state.shown, state.selected_track)
        self.follow(self._draw_corridor, state.corridor, state.corridor_check)
        self.follow_theme(self._draw_table)

    @property
    def settled(self) -> bool:
        return super().settled and not self._refill_timer.isActive()

    def set_in_view(self, in_view: bool) -> None:
        super().set_in_view(in_view)
        self.inspector.survey.want("objects", in_view)
        self.redraw_soon(self._draw_table)

    def _size_box(self, name: str, letter: str, tip: str) -> QDoubleSpinBox:
        box = QDoubleSpinBox(prefix=f"{letter} ", suffix=" m", singleStep=1 if name == "length_m" else 0.1)
        box.setRange(-LONGEST_M if name == "offset_m" else 0.01, LONGEST_M)
        box.setKeyboardTracking(False)
        box.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        box.setFixedWidth(self.fontMetrics().horizontalAdvance("W 100.00 m") + 8)
        box.setToolTip(plain_tip(tip))
        box.setAccessibleName(tip)
        box.valueChanged.connect(partial(self._resize, name))
        return box

    def _resize(self, name: str, size_m: float) -> None:
        self.state.corridor.set(replace(self._corridor, **{name: size_m}))

    def _refill_later(self) -> None:
        if self.in_view and not self._refill_timer.isActive():
            self._refill_timer.start()

    def _draw_table(self) -> None:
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
        self.listed = tracks[:_MOST_ROWS]
        with QSignalBlocker(self.table):
            self.table.fill(
                [_cells(each, frame, count > 1) for each in self.listed], [colour_of(each.kind) for each in self.listed]
            )
            if selected in self.listed:
                self.table.selectRow(self.listed.index(selected))
            else:
                self.table.clearSelection()

    def _select(self) -> None:
        if rows := self.table.selectionModel().selectedRows():
            self.inspector.follower.select(self.listed[rows[0].row()])

    def _draw_corridor(self) -> None:
        corridor, check = self.state.corridor.value, self.state.corridor_check.value
        self._corridor = corridor or self._corridor
        self.use_corridor.setChecked(corridor is not None)
        self._sizes_row.setVisible(corridor is not None)
        for name, box in self.sizes.items():
            with QSignalBlocker(box):
                box.setValue(getattr(self._corridor, name))
        self.verdict.setVisible(check is not None)
        self.verdict.setText(check.sentence if check else "")


def _cells(track: Track, frame: int, in_sequence: bool) -> list[str]:
    seen = track.sightings.get(frame)
    line = track.line(frame if seen else None, frames=in_sequence)
    sizes = (f"{seen.pixels:,}", metres(seen.range_m)) if seen else (f"({track.peak.pixels:,})", "")
    return [line[0].upper() + line[1:], *sizes]
