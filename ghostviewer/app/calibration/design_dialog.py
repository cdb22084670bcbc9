"""What a file from an optics design holds, which its numbers cannot tell."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QDoubleSpinBox, QFormLayout, QWidget

from ghostviewer.app.widgets.basic import Choice
from ghostviewer.calibration.exchange import ScatterUnit

_CONTENTS = {
    None: "A ray-traced map of one point source",
    ScatterUnit.PER_STERADIAN: "Degrees, and scatter per steradian",
    ScatterUnit.PER_PIXEL: "Degrees, and the share in a pixel",
    ScatterUnit.DECIBELS: "Degrees, and the share in a pixel in dB",
}


class DesignDialog(QDialog):
    def __init__(self, parent: QWidget, answer: Callable[[float | None, str | None], object]) -> None:
        """`answer` is given a map's oversampling or a table's unit."""
        super().__init__(parent)
        self.setWindowTitle("Add a design")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.contents = Choice(_CONTENTS)
        self.oversampling = QDoubleSpinBox(minimum=1, maximum=1000, suffix=" samples along a pixel")
        self.contents.chosen.connect(lambda unit: self.oversampling.setEnabled(unit is None))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.accepted.connect(
            lambda: answer(None if self.contents.value else self.oversampling.value(), self.contents.value)
        )
        form = QFormLayout(self)
        form.addRow("The file holds", self.contents)
        form.addRow("The map has", self.oversampling)
        form.addRow(buttons)
