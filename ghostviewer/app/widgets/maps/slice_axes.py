"""Scales written along the edges of a slice: position across, range upwards."""

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from ghostviewer.app.widgets.basic import column
from ghostviewer.app.widgets.maps.map_view import MapView
from ghostviewer.app.widgets.painting import round_step
from ghostviewer.core.model.arrays import Floats


class SliceAxes(QWidget):
    def __init__(self, view: MapView) -> None:
        super().__init__()
        self._view = view
        self.across, self.unit, self.span = "", "", np.array([0.0, 1.0])
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        view.setLayout(column(self))

    def set_axes(self, across: str, unit: str, span: Floats) -> None:
        self.across, self.unit, self.span = across, unit, span

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._view.picture is None:
            return
        frame, metrics, (low, high) = self._view.frame_rect(), self.fontMetrics(), self.span
        with QPainter(self) as painter:
            on_light = self._view.picture.scale.layer.scale == "diverging"
            painter.setPen(QColor(0, 0, 0, 220) if on_light else QColor(255, 255, 255, 220))
            step = round_step((high - low) * 1.5 * metrics.height() / frame.height())
            for value in np.arange(np.ceil(low / step), high / step) * step + 0.0:
                y = frame.bottom() - (value - low) / (high - low) * frame.height()
                if metrics.height() / 2 < y < self.height() - 1.6 * metrics.height():
                    painter.drawLine(QPointF(0, y), QPointF(3, y))
                    painter.drawText(QPointF(5, y + metrics.ascent() / 2 - 1), f"{value:g} {self.unit}")
            count, taken = self._view.picture.values.shape[1], metrics.horizontalAdvance(self.across) + 8
            painter.drawText(QPointF(4, self.height() - 5), self.across)
            for index in range(0, count, max(int(round_step(count * 40 / frame.width())), 1)):
                x, width = frame.left() + (index + 0.5) / count * frame.width(), metrics.horizontalAdvance(str(index))
                if taken < x - width / 2 and x + width / 2 < self.width():
                    painter.drawLine(QPointF(x, self.height() - 3), QPointF(x, self.height()))
                    painter.drawText(QPointF(x - width / 2, self.height() - 5), str(index))
