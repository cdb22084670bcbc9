"""Marks and legends that the maps, the cloud and the plots share."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QFontMetricsF, QImage, QPainter, QPen

from ghostviewer.app.widgets import theme
from ghostviewer.core.model.arrays import Array
from ghostviewer.display.layers import Category
from ghostviewer.display.picture import Scale
from ghostviewer.display.ticks import tick_text, ticks

SOURCE_COLOUR = "#35dcff"
_HALO = QColor(0, 0, 0, 170)
BAR_WIDTH = 8
_CENTRED = Qt.AlignmentFlag.AlignCenter
_WRAPPED = Qt.AlignmentFlag.AlignLeft | Qt.TextFlag.TextWordWrap
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


def image_of(colours: Array) -> QImage:
    """A copy of (rows, cols, 4) uint8 RGBA, in the form that draws fastest."""
    colours = np.ascontiguousarray(colours)
    rows, cols = colours.shape[:2]
    image = QImage(colours.data, cols, rows, 4 * cols, QImage.Format.Format_RGBA8888)
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


def haloed_pens(colour: str, width: float = 1.5, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> tuple[QPen, QPen]:
    """Drawn one over the other, they show on any background."""
    return QPen(_HALO, width + 2), QPen(QColor(colour), width, style)


def draw_selection(painter: QPainter, at: QPointF) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for pen in haloed_pens("white"):
        painter.setPen(pen)
        painter.drawEllipse(at, 5, 5)
        for step in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
            painter.drawLine(at + step * 5, at + step * 10)


def draw_dot(painter: QPainter, at: QPointF, colour: str, radius: float = 4) -> None:
    painter.setBrush(QColor(colour))
    for pen in haloed_pens("white", 1):
        painter.setPen(pen)
        painter.drawEllipse(at, radius, radius)


def draw_box(painter: QPainter, box: QRectF, colour: str) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for pen in haloed_pens(colour, 1.2):
        painter.setPen(pen)
        painter.drawRect(box)


def draw_tag(
    painter: QPainter, above: QPointF, text: str, bounds: QRectF, colour: str = "white", taken: Iterable[QRectF] = ()
) -> QRectF:
    """A small label above a point, moved as needed to stay in bounds and clear of `taken`."""
    metrics = QFontMetricsF(painter.font())
    tag = QRectF(0, 0, metrics.horizontalAdvance(text) + 8, metrics.height() + 2)
    tag.moveLeft(max(min(above.x() - tag.width() / 2, bounds.right() - tag.width()), bounds.left()))
    tag.moveTop(max(min(above.y() - 3, bounds.bottom()) - tag.height(), bounds.top()))
    for other in sorted(taken, key=QRectF.top):
        if tag.intersects(other):
            tag.moveTop(other.bottom() + 1)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(16, 18, 22, 215))
    painter.drawRoundedRect(tag, 3, 3)
    painter.setPen(QColor(colour))
    painter.drawText(tag, _CENTRED, text)
    return tag


def draw_message(painter: QPainter, bounds: QRectF, text: str) -> None:
    painter.setPen(QColor(theme.colours.value.muted))
    painter.drawText(bounds.adjusted(16, 8, -16, -8), _CENTRED | Qt.TextFlag.TextWordWrap, text)


def draw_divider(painter: QPainter, x: float, bounds: QRectF, titles: tuple[str, str]) -> None:
    """The handle of a wipe, with what lies to each side."""
    for pen in haloed_pens("white", 1):
        painter.setPen(pen)
        painter.drawLine(QPointF(x, bounds.top()), QPointF(x, bounds.bottom()))
    draw_dot(painter, QPointF(x, bounds.center().y()), theme.colours.value.accent, 6)
    for title, side in zip(titles, (bounds.left(), bounds.right()), strict=True):
        if title:
            draw_tag(painter, QPointF(side, bounds.top()), title, bounds.adjusted(4, 4, -4, -4))


def chip_width(metrics: QFontMetrics, title: str) -> int:
    return metrics.horizontalAdvance(title) + metrics.height() + 10


def draw_chips(
    painter: QPainter, corner: QPointF, categories: Iterable[Category], right: float, *, downward: bool = False
) -> None:
    """A legend of named colours, on plates so that it can lie over a picture. Lines go up or down from `corner`."""
    metrics, at, tallest = QFontMetricsF(painter.font()), QPointF(corner), 0.0
    line = metrics.height() + 2
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for category in categories:
        text = painter.boundingRect(QRectF(0, 0, right - corner.x() - line, 0), _WRAPPED, category.title)
        plate = QRectF(0, 0, text.width() + line + 5, text.height() + 2)
        if at.x() + plate.width() > right and at.x() > corner.x():
            at, tallest = QPointF(corner.x(), at.y() + (tallest + 2) * (1 if downward else -1)), 0.0
        plate.moveTo(at.x(), at.y() if downward else at.y() - plate.height())
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.translucent(theme.colours.value.panel, 0.9))
        painter.drawRoundedRect(plate, 3, 3)
        painter.setBrush(QColor(category.colour))
        painter.drawEllipse(plate.topLeft() + QPointF(line / 2 + 1, line / 2), line / 4, line / 4)
        painter.setPen(QColor(theme.colours.value.text))
        painter.drawText(plate.adjusted(line, 1, 0, 0), _WRAPPED, category.title)
        at, tallest = QPointF(plate.right() + 3, at.y()), max(tallest, plate.height())


def draw_colour_bar(painter: QPainter, bounds: QRectF, scale: Scale) -> None:
    """For the cloud, which is no pyqtgraph scene: an upright bar at the left of `bounds`, and its ticks."""
    shares = np.linspace(0, 1, 256)
    values = scale.value_at(shares)
    bar = QRectF(bounds.left(), bounds.top(), BAR_WIDTH, bounds.height())
    painter.drawImage(bar, image_of(scale.colours(values[::-1, None])))
    line = QFontMetricsF(painter.font()).height()
    painter.setPen(QColor(theme.colours.value.muted))
    for tick in ticks(*scale.levels, bar.height() / line / 2.2, log=scale.is_log):
        y = bar.bottom() - float(np.interp(tick, values, shares)) * bar.height()
        painter.drawLine(QPointF(bar.right(), y), QPointF(bar.right() + 2, y))
        top = min(max(y - line / 2, bar.top() - 2), bar.bottom() - line + 2)
        painter.drawText(QRectF(bar.right() + 4, top, bounds.width(), line), _LEFT, tick_text(tick))
