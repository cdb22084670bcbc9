"""What the steps' pages share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from PySide6.QtCore import QItemSelectionModel, Qt
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QPushButton, QWidget

from ghostviewer.app.calibration.state import CalibrationState
from ghostviewer.app.session.cell import Cell
from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.basic import Table, plain_tip

MARGINS = (14, 12, 14, 10)


class Page(QWidget):
    """It is drawn again after any change, but only while it is on show."""

    def __init__(self, state: CalibrationState) -> None:
        super().__init__()
        self.state = state
        self.setProperty("role", "panel")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.follow(state.work, state.survey, state.app.document, theme.colours)

    def follow(self, *cells: Cell[Any]) -> None:
        for cell in cells:
            cell.changed.connect(self.redraw)

    def redraw(self) -> None:
        if self.isVisible():
            self.draw()

    def draw(self) -> None:
        raise NotImplementedError

    def showEvent(self, event: QShowEvent) -> None:
        self.draw()


def button(text: str, tip: str, slot: Callable[[], object]) -> QPushButton:
    widget = QPushButton(text)
    widget.setToolTip(plain_tip(tip))
    widget.clicked.connect(lambda: slot())
    return widget


class ListTable(Table):
    """A table of words and numbers, whose selection is set without being reported back."""

    def __init__(self, headings: Mapping[str, str], *, numbers: Sequence[int] = ()) -> None:
        super().__init__(headings)
        self._worded = [index for index in range(len(headings)) if index not in numbers]
        for index in self._worded:
            if heading := self.horizontalHeaderItem(index):
                heading.setTextAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)

    def show_rows(
        self, rows: Sequence[Sequence[str]], selected: int, colours: Sequence[QColor] = (), also: Sequence[int] = ()
    ) -> None:
        self.blockSignals(True)
        self.fill(rows, colours)
        for at in range(len(rows)):
            for index in self._worded:
                if item := self.item(at, index):
                    item.setTextAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        flags = QItemSelectionModel.SelectionFlag
        self.setCurrentCell(selected, 0, flags.ClearAndSelect | flags.Rows)
        for at in also:
            self.selectionModel().select(self.model().index(at, 0), flags.Select | flags.Rows)
        self.blockSignals(False)
