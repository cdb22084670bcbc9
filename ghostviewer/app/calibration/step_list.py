"""The column of steps, each with where it stands."""

from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.basic import plain_tip, swatch
from ghostviewer.calibration.steps import Step

_STYLE = """
QListWidget {{ background: transparent; border: 0; outline: 0; }}
QListWidget::item {{ border-radius: 5px; padding-left: 4px; color: {muted}; }}
QListWidget::item:hover {{ background: {control}; }}
QListWidget::item:selected {{ background: {panel}; color: {text}; }}
"""


class StepList(QListWidget):
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("Outscatter 100.0%") + 50)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.currentRowChanged.connect(self.chosen)

    def show_steps(self, steps: Sequence[Step], current: int) -> None:
        colours = theme.colours.value
        if (style := _STYLE.format_map(vars(colours))) != self.styleSheet():
            self.setStyleSheet(style)
        self.blockSignals(True)
        while self.count() < len(steps):
            QListWidgetItem(self).setSizeHint(QSize(0, 2 * self.fontMetrics().height() + 20))
        for index, step in enumerate(steps):
            item = self.item(index)
            item.setText(f"{index + 1}. {step.title}\n{step.summary}")
            item.setIcon(
                swatch(QColor(colours.warning if step.wrong else colours.faint if step.need else colours.good))
            )
            item.setToolTip(plain_tip(step.need))
        self.setCurrentRow(current)
        self.blockSignals(False)
