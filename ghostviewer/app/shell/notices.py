"""The strip above the panels that says what is missing or amiss, and offers the way out."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from ghostviewer.app.commands.table import COMMANDS
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.basic import column, label, row, tool_button
from ghostviewer.core.model.sensor import Provenance
from ghostviewer.core.pipeline.method_table import METHODS
from ghostviewer.io.inputs.readers import LoadedCapture

_FIELD_TITLES = {
    "bin_width_s": "bin width",
    "time_zero_s": "time zero",
    "dead_time_s": "dead time",
    "trials": "trial count",
}


@dataclass(frozen=True)
class Notice:
    text: str
    commands: tuple[str, ...] = ()


def notices_for(state: AppState) -> list[Notice]:
    shown, gsf = state.shown.value, state.gsf.value
    if shown is None:
        return []
    capture, result = shown.document.capture, shown.result
    sensor, cautions = capture.sensor, capture.cautions if isinstance(capture, LoadedCapture) else ()
    notices = [Notice(" ".join(map(_sentence, cautions)), ("import",))] if cautions else []
    if sensor.missing:
        fields = ", ".join(_FIELD_TITLES.get(name, name) for name in sensor.missing)
        text = f"Only histograms can be shown until these are known: the sensor's {fields}."
        return [*notices, Notice(text, ("sensor.edit",))]
    if sensor.rate_per_count:
        notices.append(
            Notice("The histograms are rates, not counts, so pile-up could not be corrected.", ("sensor.edit",))
        )
    if gsf is None and METHODS[state.settings.value.method].needs_gsf:
        text = "There is no GSF, so ghosts cannot be found."
        text += "" if sensor.rate_per_count else " Ranges are corrected for pile-up only."
        notices.append(Notice(text, ("gsf.open", "gsf.parametric", "calibrate")))
    if shown.problem:
        notices.append(Notice(f"This frame cannot be corrected: {shown.problem}"))
    if gsf and (doubt := gsf.gsf.serial_doubt(sensor)):
        notices.append(Notice(_sentence(doubt), ("gsf.open",)))
    if assumed := [name for name in ("bin_width_s", "time_zero_s") if sensor.provenance_of(name) == Provenance.ASSUMED]:
        fields = " and ".join(_FIELD_TITLES[name] for name in assumed)
        notices.append(Notice(f"Every range may be off, because it rests on an assumed {fields}.", ("sensor.edit",)))
    scan_is_known = not sensor.rows_per_group or sensor.beam_spill or state.settings.value.band_rows
    if result and result.glare_model and gsf and gsf.gsf.beam_spill is None and not scan_is_known:
        text = "The beam's spill past a row group is not known, so ghosts may stay in the rows next to a reflector."
        notices.append(Notice(text, ("calibrate.scenes",)))
    if result and result.fit and result.fit.warnings:
        notices.append(Notice(" ".join(result.fit.warnings), ("fit.details", "calibrate")))
    return notices


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:].rstrip('.')}."


class NoticeBar(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self.notices: list[Notice] = []
        self._dismissed: set[tuple[str, ...]] = set()
        self._frames: list[QFrame] = []
        self._rows = column(margins=(5, 0, 5, 5), spacing=3)
        self.setLayout(self._rows)
        self.hide()
        state.shown.changed.connect(self._draw)
        state.document.changed.connect(self._forget)

    def _forget(self) -> None:
        self._dismissed.clear()
        self._draw()

    def _dismiss(self, notice: Notice) -> None:
        self._dismissed.add(notice.commands)  # Not its text, whose figures change from frame to frame.
        self._draw()

    def _draw(self) -> None:
        notices = [notice for notice in notices_for(self._state) if notice.commands not in self._dismissed]
        if notices == self.notices:
            return
        for frame in self._frames:
            frame.hide()
            frame.deleteLater()
        self.notices, self._frames = notices, [self._frame_for(notice) for notice in notices]
        for frame in self._frames:
            self._rows.addWidget(frame)
            frame.show()
        self.setVisible(bool(notices))

    def _frame_for(self, notice: Notice) -> QFrame:
        buttons = []
        for name in filter(COMMANDS.__contains__, notice.commands):
            buttons.append(QPushButton(COMMANDS[name].title.replace("&", "")))
            buttons[-1].clicked.connect(lambda _=False, name=name: self._state.command_requested.emit(name))
        close = tool_button("Dismiss", "Hide this for this capture.", partial(self._dismiss, notice), icon="close")
        line = row(label(notice.text, wrap=True), *buttons, close, margins=(10, 3, 3, 3))
        line.setStretch(0, 1)
        frame = QFrame()
        frame.setProperty("role", "notice")
        frame.setLayout(line)
        return frame
