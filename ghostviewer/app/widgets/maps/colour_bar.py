"""The legend beside a map. Its handles adjust the levels."""

from contextlib import suppress

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QLineEdit, QWidget

from ghostviewer.app.widgets import painting, theme
from ghostviewer.app.widgets.axis import Axis
from ghostviewer.app.widgets.basic import label, row, tool_button
from ghostviewer.display.colours import lookup_table
from ghostviewer.display.picture import Scale

_STEPS_OF_A_DRAG = 1000


class ColourBar(pg.GraphicsView):  # type: ignore[misc]
    levels_changed = Signal(object)
    """(low, high), or None for automatic levels."""

    def __init__(self, *, adjustable: bool = False) -> None:
        super().__init__()
        self.shown_scale: Scale | None = None
        self._dragging = False
        self.setFont(theme.small_font())
        self.item = item = pg.ColorBarItem(width=painting.BAR_WIDTH, interactive=adjustable, colorMapMenu=False)
        item.setAxisItems({"right": Axis("right")})
        item.axis = item.getAxis("right")
        item.axis.unlinkFromView()
        item.axis.setStyle(hideOverlappingLabels=False)
        for side in ("left", "top", "bottom"):
            item.hideAxis(side)
        half_line = self.fontMetrics().height() / 2
        item.layout.setContentsMargins(0, half_line, 0, half_line)  # For the ticks at its ends.
        self.setCentralItem(item)
        if adjustable:
            item.region.setOpacity(0)  # Until they are wanted, or they would be taken for ticks.
            item.sigLevelsChanged.connect(self._report)
            item.sigLevelsChangeFinished.connect(self._let_go)
            self.setToolTip("Drag a handle to move that end of the scale. Double-click for automatic levels.")
        theme.colours.changed.connect(self._draw)
        self._draw()

    def show_scale(self, scale: Scale | None) -> None:
        if scale != self.shown_scale:
            self.shown_scale = scale
            self._draw()

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        if self.shown_scale:
            painter.setFont(self.font())
            painting.draw_chips(painter, QPointF(), self.shown_scale.categories, self.width(), downward=True)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.item.region:
            self.item.region.setOpacity(1)
        super().mouseMoveEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        if self.item.region:
            self.item.region.setOpacity(0)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.levels_changed.emit(None)

    def _draw(self) -> None:
        scale, item, metrics = self.shown_scale, self.item, self.fontMetrics()
        named = bool(scale and scale.layer.categories)
        self.setBackground(theme.colours.value.panel)
        self.setFixedWidth(metrics.horizontalAdvance("Cover glass" if named else "0.001") + 21)
        item.setVisible(bool(scale) and not named)
        if scale and not named and not self._dragging:  # A drag goes by the levels at its start.
            low, high = np.log10(scale.levels) if scale.is_log else scale.levels
            item.axis.describe(log=scale.is_log)
            item.axis.setWidth(self.width() - painting.BAR_WIDTH)
            item.rounding = (high - low) / _STEPS_OF_A_DRAG
            item.setLevels((low, high))
            item.setColorMap(pg.ColorMap(None, lookup_table(scale.colour_map or scale.layer.colour_map)))
        self.viewport().update()

    def _report(self) -> None:
        self._dragging, levels = True, np.array(self.item.levels(), float)
        if self.shown_scale and self.shown_scale.is_log:
            levels = 10 ** levels.clip(-12, 12)
        if 1e-6 * abs(levels[1]) < levels[1] - levels[0] < 1e12:
            self.levels_changed.emit(tuple(levels.tolist()))

    def _let_go(self) -> None:
        self._dragging = False


class LevelsEditor(QWidget):
    """The two ends of a scale as numbers, for a menu."""

    edited = Signal(object)
    """(low, high), or None for automatic levels."""
    finished = Signal()

    def __init__(self, levels: tuple[float, float]) -> None:
        super().__init__()
        self._fields = low, high = [QLineEdit(f"{level:.4g}") for level in levels]
        for field in self._fields:
            field.setFixedWidth(field.fontMetrics().horizontalAdvance("0.0000000"))
            field.textEdited.connect(self._report)
        automatic = tool_button("Auto", "Follow the values in each frame.", lambda: self.edited.emit(None))
        automatic.clicked.connect(self.finished)
        self.setLayout(row(label("Levels"), low, label("to"), high, automatic, margins=(22, 4, 6, 4)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.finished.emit()  # Passed on, it would choose one of the menu's items.
        else:
            event.ignore()

    def _report(self) -> None:
        with suppress(ValueError):  # Half-typed numbers change nothing.
            low, high = (float(field.text().replace(",", ".")) for field in self._fields)
            if -1e12 < low < high < 1e12:
                self.edited.emit((low, high))
