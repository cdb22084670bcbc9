"""The sensor's fields, each with how it is known."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QLineEdit, QWidget

from ghostviewer.app.widgets.basic import Choice, label, plain_tip, set_role
from ghostviewer.core.model.sensor import TIMING_FIELDS, Provenance
from ghostviewer.io.description import LENS_FIELDS, SENSOR_FIELDS, Description, provenance_key

_SECONDS = {"ps": 1e-12, "ns": 1e-9}
_IN_THOUSANDS = re.compile(r"\d{1,3}([, ]\d{3})+")


@dataclass(frozen=True)
class _FormLine:
    fields: tuple[str, ...]
    unit: str = ""
    title: str = ""
    help: str = ""

    @property
    def key(self) -> str:
        return provenance_key(self.fields[0])

    def text(self, description: Description) -> str:
        values = {"pulse_width_s": description["pulse"].width_s} if "pulse" in description else {}
        found = [value for name in self.fields if (value := (values | description).get(name)) is not None]
        if found and isinstance(found[0], str | bool):
            return found[0] if isinstance(found[0], str) else "yes" if found[0] else "no"
        if self.key == "lens" and not any(found[4:]):
            found = found[:4]
        numbers = np.hstack([(), *found]) / _SECONDS.get(self.unit, 1)
        return ", ".join(f"{number:.0f}" if abs(number) >= 1e6 else f"{number:.6g}" for number in numbers)

    def texts_by_field(self, text: str) -> dict[str, str]:
        if SENSOR_FIELDS[self.fields[0]].kind is int and _IN_THOUSANDS.fullmatch(text):
            text = re.sub(r"\D", "", text)
        # In a pulse's "2,5" the comma is a decimal one, as in the other times.
        parted = text.replace(", " if self.key == "pulse" else ",", " ")
        words = parted.split() if len(self.fields) > 1 else [text]
        words = [word + self.unit if self.unit in _SECONDS and re.search(r"[\d.]$", word) else word for word in words]
        words += ["0"] * (len(self.fields) - len(words)) * (self.key == "lens" and len(words) >= 4)
        # A word too many stays with the last field, which then refuses it.
        words[len(self.fields) - 1 :] = filter(None, [" ".join(words[len(self.fields) - 1 :])])
        return dict(zip(self.fields, words, strict=False))


_LINES = (
    _FormLine(("bin_width_s",), "ps"),
    _FormLine(("time_zero_s",), "ns"),
    _FormLine(("dead_time_s",), "ns"),
    _FormLine(("trials",)),
    _FormLine(
        ("pulse_width_s", "pulse_tail_s"), "ns", help="Full width at half maximum, and optionally a tail's decay."
    ),
    _FormLine(("paralysable",)),
    _FormLine(("count_limit",)),
    _FormLine(("bin_widths",)),
    _FormLine(("white_flux",)),
    _FormLine(("rows_per_group",)),
    _FormLine(("beam_spill",)),
    _FormLine(("range_gate_m",), "m"),
    _FormLine(LENS_FIELDS, "px", "Lens", "OpenCV's fx, fy, cx, cy, and optionally k1, k2, p1, p2, k3."),
    _FormLine(("name",)),
    _FormLine(("serial",)),
)


class SensorForm(QWidget):
    edited = Signal(str, object)
    """An attribute of the sensor, and the texts of its fields; none if it was cleared."""
    marked = Signal(str, str)

    def __init__(self) -> None:
        super().__init__()
        self.texts = {line.key: QLineEdit() for line in _LINES}
        self.marks = {
            line.key: Choice({mark: mark.value for mark in Provenance}, "How it is known.") for line in _LINES[:-2]
        }
        self._titles = {line.key: label(line.title or SENSOR_FIELDS[line.fields[0]].title) for line in _LINES}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(3)
        grid.setColumnStretch(1, 1)
        for at, line in enumerate(_LINES):
            text = self.texts[line.key]
            text.setToolTip(plain_tip(line.help or SENSOR_FIELDS[line.fields[0]].help))
            text.setPlaceholderText(
                {"lens": "fx, fy, cx, cy", "range_gate_m": "near, far"}.get(
                    line.key, "needed" * (line.key in TIMING_FIELDS)
                )
            )
            text.editingFinished.connect(partial(self._typed, line))
            for column, widget in enumerate([self._titles[line.key], text, label(line.unit, "muted")]):
                grid.addWidget(widget, at, column)
            if mark := self.marks.get(line.key):
                mark.chosen.connect(partial(self.marked.emit, line.key))
                grid.addWidget(mark, at, 3)

    def show_description(self, description: Description) -> None:
        for line in _LINES:
            editor, text = self.texts[line.key], line.text(description)
            if not editor.isModified():
                editor.setText(text)
                editor.setCursorPosition(0)
            if mark := self.marks.get(line.key):
                how = description.get("provenance", {}).get(line.key, Provenance.MEASURED)
                mark.show_value(how if text else Provenance.UNKNOWN)
                mark.setEnabled(bool(text))
            set_role(self._titles[line.key], "warning" if line.key in TIMING_FIELDS and not text else "")

    def _typed(self, line: _FormLine) -> None:
        editor = self.texts[line.key]
        if editor.isModified():
            editor.setModified(False)
            self.edited.emit(line.key, line.texts_by_field(editor.text().strip()))
