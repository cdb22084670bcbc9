"""A themed pyqtgraph plot that is given its whole content at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen

from ghostviewer.app.widgets import painting, theme
from ghostviewer.app.widgets.axis import Axis
from ghostviewer.core.model.arrays import Floats
from ghostviewer.display.layers import Category

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
Span = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Curve:
    """With one more x than y it is drawn in steps, and x holds their edges."""

    title: str
    x: Floats
    y: Floats
    colour: str
    style: Literal["line", "dashed", "filled", "dots"] = "line"


@dataclass(frozen=True)
class Band:
    """A labelled stretch of the x axis; a line if it has no width."""

    start: float
    stop: float
    title: str
    colour: str
    emphasised: bool = False


class Plot(pg.PlotWidget):  # type: ignore[misc]
    clicked = Signal(float)
    """The x that was clicked, or dragged over in a plot that does not zoom."""

    def __init__(self, *, zoomable: bool = True, legend: bool = True, least_x_step: float = 0) -> None:
        super().__init__(
            axisItems={"left": Axis("left"), "bottom": Axis("bottom", least_step=least_x_step)}, enableMenu=False
        )
        self.curves: Sequence[Curve] = ()
        self.bands: Sequence[Band] = ()
        self.message = ""
        self.titles = "", ""
        self._log = False, False
        self._home: tuple[Span, Span] | None = None
        self._items: list[pg.PlotCurveItem] = []
        self._zoomable, self._legend = zoomable, legend
        self.setFont(theme.small_font())
        self.setMinimumSize(120, 60)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)  # The legend moves with the axes.
        self.plotItem.hideButtons()
        self.plotItem.setContentsMargins(0, self.fontMetrics().height() + 4 if legend else 4, 8, 0)
        self.plotItem.vb.setMouseEnabled(x=zoomable, y=False)
        self.plotItem.vb.disableAutoRange()
        self.plotItem.vb.sigRangeChangedManually.connect(self._draw_curves)
        theme.colours.changed.connect(self._apply_theme)
        self._apply_theme()

    def sizeHint(self) -> QSize:
        return QSize(400, 200)

    def set_axes(self, x_title: str, y_title: str, *, log_x: bool = False, log_y: bool = False) -> None:
        if ((x_title, y_title), (log_x, log_y)) != (self.titles, self._log):
            self.titles, self._log, self._home = (x_title, y_title), (log_x, log_y), None
            self._apply_theme()

    def show_curves(
        self,
        curves: Sequence[Curve],
        bands: Sequence[Band] = (),
        *,
        x_span: Span | None = None,
        y_span: Span | None = None,
        message: str = "",
    ) -> None:
        """A span that is not given follows the curves. The user's zoom lasts until the x span changes."""
        self.curves, self.bands, self.message = curves, bands, message
        x_span = x_span or _span_of([curve.x for curve in curves], self._log[0], 0)
        y_span = y_span or _span_of([curve.y for curve in curves], self._log[1], 0.08)
        if self._home is None or x_span != self._home[0]:
            self.setXRange(*self._scaled(np.array(x_span), 0), padding=0)
        if self._home is None or y_span != self._home[1]:
            self.setYRange(*self._scaled(np.array(y_span), 1), padding=0)
        self._home = x_span, y_span
        self._draw_curves()
        for side in ("left", "bottom"):
            self.getAxis(side).setOpacity(bool(curves))
        self.viewport().update()

    def position_of(self, x: float, y: float | None = None) -> QPointF:
        """Where a value is drawn; without y, half way up."""
        height = np.mean(self.plotItem.vb.viewRange()[1]) if y is None else self._scaled(np.array(y), 1)
        return QPointF(self.plotItem.vb.mapViewToScene(QPointF(float(self._scaled(np.array(x), 0)), float(height))))

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        area = self.plotItem.vb.sceneBoundingRect()
        painter.setFont(self.font())
        painting.draw_message(painter, self.sceneRect(), self.message)
        if self._legend:
            named = [Category(0, curve.title, curve.colour) for curve in self.curves if curve.title]
            spare = self.width() - sum(painting.chip_width(self.fontMetrics(), each.title) for each in named)
            painting.draw_chips(
                painter, QPointF(max(min(area.left(), spare), 0), 0), named, self.width(), downward=True
            )
        painter.setClipRect(area)
        self._draw_bands(painter, area)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for curve in self.curves:
            if curve.style == "dots":
                painter.setPen(QColor(theme.colours.value.panel))
                painter.setBrush(QColor(curve.colour))
                for x, y in zip(curve.x, curve.y, strict=True):
                    painter.drawEllipse(self.position_of(x, y), 4, 4)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        self._report(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        if event.buttons() and not self._zoomable:
            self._report(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._home:
            self.setXRange(*self._scaled(np.array(self._home[0]), 0), padding=0)
            self._draw_curves()

    def _report(self, event: QMouseEvent) -> None:
        x = self.plotItem.vb.mapSceneToView(event.position()).x()
        self.clicked.emit(10**x if self._log[0] else x)

    def _scaled(self, values: Floats, axis: int) -> Floats:
        return np.log10(np.maximum(values, 1e-30), dtype=float) if self._log[axis] else values.astype(float)

    def _draw_curves(self) -> None:
        lines = [curve for curve in self.curves if curve.style != "dots"]
        while len(self._items) < len(lines):
            self._items.append(pg.PlotCurveItem())
            self.plotItem.vb.addItem(self._items[-1], ignoreBounds=True)
        for number, item in enumerate(self._items):
            item.setVisible(number < len(lines))
            if number < len(lines):
                self._draw_curve(item, lines[number])

    def _draw_curve(self, item: pg.PlotCurveItem, curve: Curve) -> None:
        x_range, (low, high) = self.plotItem.vb.viewRange()
        x, y = self._scaled(curve.x, 0), self._scaled(curve.y, 1)
        if self._zoomable and len(x) > 2 and (x[1:] >= x[:-1]).all():  # What is out of view costs as much to draw.
            first, last = np.clip(np.searchsorted(x, x_range) + np.array([-2, 1]), (0, 1), (len(y) - 1, len(y)))
            x, y = x[first : last + len(x) - len(y)], y[first:last]
        below = low - 0.03 * (high - low)
        stepped, filled = len(curve.x) > len(curve.y), curve.style == "filled"
        width_px = round(self.devicePixelRatioF())
        pen = QPen(
            QColor(curve.colour), width_px, Qt.PenStyle.DashLine if curve.style == "dashed" else Qt.PenStyle.SolidLine
        )
        pen.setCosmetic(True)
        item.setData(
            x,
            np.maximum(y, below),
            pen=pen,
            stepMode="center" if stepped else None,
            antialias=width_px == 1 and not stepped,  # Wider smooth lines are very slow.
            connect="all" if np.isfinite(curve.y).all() else "finite",
            fillLevel=below if filled else None,
            brush=theme.translucent(curve.colour, 0.22) if filled else None,
        )

    def _draw_bands(self, painter: QPainter, area: QRectF) -> None:
        line, ends = self.fontMetrics().height(), [area.left()] * 3
        for band in self.bands:
            left, right = self.position_of(band.start).x(), self.position_of(band.stop).x()
            box = QRectF(left, area.top(), max(right - left, 1), area.height())
            opacity = 1 if band.start == band.stop else 0.2 if band.emphasised else 0.1
            painter.fillRect(box, theme.translucent(band.colour, opacity))
            if band.title and box.intersects(area):
                painter.fillRect(QRectF(left, area.top(), box.width(), 2), QColor(band.colour))
                width = self.fontMetrics().horizontalAdvance(band.title) + 4
                x = min(max(box.center().x() - width / 2, area.left()), area.right() - width)
                level = next((level for level, end in enumerate(ends) if end <= x), 0)
                ends[level] = x + width
                painter.setPen(QColor(theme.colours.value.text))
                painter.drawText(QRectF(x + 2, area.top() + 3 + level * line, width, line), _LEFT, band.title)

    def _apply_theme(self) -> None:
        self.setBackground(theme.colours.value.panel)
        for side, title, log in zip(("bottom", "left"), self.titles, self._log, strict=True):
            self.getAxis(side).describe(title, log=log)
        line = self.fontMetrics().height()
        self.getAxis("bottom").setHeight((2 if self.titles[0] else 1) * line + 4)
        self.getAxis("left").setWidth(
            self.fontMetrics().horizontalAdvance("0.001") + 8 + (line if self.titles[1] else 0)
        )


def _span_of(series: Sequence[Floats], log: bool, margin: float) -> Span:
    values = np.concatenate([np.zeros(0), *series])
    values = values[np.isfinite(values) & ((values > 0) | (not log))]
    if not values.size:
        return (1.0, 10.0) if log else (0.0, 1.0)
    low, high = float(values.min()), float(values.max())
    if log:
        return low / (1 + 5 * margin), max(high, 1.1 * low) * (1 + 5 * margin)
    room = margin * (high - low) if high > low else 0.05 * abs(high) or 0.5
    return low - room, high + room
