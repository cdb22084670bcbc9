"""The legend beside a map. Dragging it adjusts the levels."""

from contextlib import suppress

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.basic import label, row, tool_button
from ghostviewer.app.widgets.maps.map_view import MapView
from ghostviewer.app.widgets.painting import draw_colour_bar
from ghostviewer.app.widgets.pointer import Drag
from ghostviewer.display.picture import Scale

_WRAPPED = Qt.AlignmentFlag.AlignLeft | Qt.TextFlag.TextWordWrap


class ColourBar(QWidget):
    levels_changed = Signal(object)
    """(low, high), or None for automatic levels."""

    def __init__(self, beside: MapView | None = None, *, adjustable: bool = False) -> None:
        """With `beside`, it is as tall as that map's picture."""
        super().__init__()
        self.scale: Scale | None = None
        self._beside = beside
        self._drag: Drag | None = None
        self.setFont(theme.small_font())
        self.show_scale(None)
        if adjustable:
            self.setCursor(Qt.CursorShape.SizeVerCursor)
            self.setToolTip("Drag either half to move that end of the scale. Double-click for automatic levels.")

    def show_scale(self, scale: Scale | None) -> None:
        self.scale = scale
        widest = "Ghost removed" if scale and scale.layer.categories else "0.001"
        self.setFixedWidth(self.fontMetrics().horizontalAdvance(widest) + 14)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.scale is None:
            return
        with QPainter(self) as painter:
            if not self.scale.layer.categories:
                return draw_colour_bar(painter, self._bounds(), self.scale)
            top, metrics = self._bounds().top(), self.fontMetrics()
            painter.setPen(QColor(theme.colours.value.muted))
            for category in self.scale.layer.categories:
                painter.setBrush(QColor(category.colour))
                painter.drawRect(QRectF(0, top + metrics.height() / 2 - 4, 8, 8))
                room = QRectF(QPointF(12, top), QPointF(self.width(), self.height()))
                painter.drawText(room, _WRAPPED, category.title)
                top += painter.boundingRect(room, _WRAPPED, category.title).height() + 2

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._drag = Drag("high" if event.position().y() < self._bounds().center().y() else "low", event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        step = self._drag.move_to(event.position()) if self._drag else None
        if step and self._drag and self.scale and not self.scale.layer.categories:
            shift = min(max(-step.y() / self._bounds().height(), -0.9), 0.9)
            low, high = self.scale.value_at(np.array([0, 1 + shift] if self._drag.kind == "high" else [shift, 1]))
            if 1e-6 * abs(high) < high - low < 1e12:
                self.levels_changed.emit((float(low), float(high)))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.levels_changed.emit(None)

    def _bounds(self) -> QRectF:
        bounds = QRectF(self.rect())
        if self._beside:
            frame = self._beside.frame_rect()
            bounds &= QRectF(0, frame.top(), self.width(), frame.height())
        return bounds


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
