"""Marks and legends that the maps, the cloud and the plots share."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QImage, QPainter, QPen

from ghostviewer.app.widgets import theme
from ghostviewer.core.model.arrays import Array
from ghostviewer.display.layers import Category
from ghostviewer.display.picture import Scale, short_number

SOURCE_COLOUR = "#35dcff"
_HALO = QColor(0, 0, 0, 170)
_BAR_WIDTH = 8
_CENTRED = Qt.AlignmentFlag.AlignCenter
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


def draw_box(painter: QPainter, box: QRectF, colour: str, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for pen in haloed_pens(colour, 1.2, style):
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


def draw_chips(painter: QPainter, bottom_left: QPointF, categories: Iterable[Category], right: float) -> None:
    """A legend of named colours, on plates so that it can lie over a picture."""
    metrics, at = QFontMetricsF(painter.font()), QPointF(bottom_left)
    height = metrics.height() + 2
    for category in categories:
        width = metrics.horizontalAdvance(category.title) + height + 5
        if at.x() + width > right and at.x() > bottom_left.x():
            at = QPointF(bottom_left.x(), at.y() - height - 2)
        plate = QRectF(at.x(), at.y() - height, width, height)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.translucent(theme.colours.value.panel, 0.9))
        painter.drawRoundedRect(plate, 3, 3)
        painter.setBrush(QColor(category.colour))
        painter.drawEllipse(QPointF(plate.left() + height / 2 + 1, plate.center().y()), height / 4, height / 4)
        painter.setPen(QColor(theme.colours.value.text))
        painter.drawText(plate.adjusted(height, 0, 0, 0), _LEFT, category.title)
        at.setX(plate.right() + 3)


def draw_colour_bar(painter: QPainter, bounds: QRectF, scale: Scale) -> None:
    """An upright bar at the left of `bounds`, with its ticks beside it."""
    shares = np.linspace(0, 1, 256)
    values = scale.value_at(shares)
    bar = QRectF(bounds.left(), bounds.top(), _BAR_WIDTH, bounds.height())
    painter.drawImage(bar, image_of(scale.colours(values[::-1, None])))
    line = QFontMetricsF(painter.font()).height()
    painter.setPen(QColor(theme.colours.value.muted))
    for tick in ticks(scale, max(int(bar.height() / line / 2.2), 2)):
        y = bar.bottom() - float(np.interp(tick, values, shares)) * bar.height()
        painter.drawLine(QPointF(bar.right(), y), QPointF(bar.right() + 2, y))
        top = min(max(y - line / 2, bar.top() - 2), bar.bottom() - line + 2)
        painter.drawText(QRectF(bar.right() + 4, top, bounds.width(), line), _LEFT, tick_text(tick))


def ticks(scale: Scale, most: int) -> list[float]:
    low, high = scale.levels
    if scale.layer.scale == "log" and low > 0:
        powers = np.arange(np.ceil(np.log10(low)), np.floor(np.log10(high)) + 1)
        if len(powers) > 1:
            return [float(10**power) for power in powers[:: -(-len(powers) // most)]]
    step = round_step((high - low) / most)
    if np.floor(high / step) <= np.ceil(low / step):  # One tick gives no scale.
        step = round_step(step / 2.5)
    return [float(number * step) for number in range(int(np.ceil(low / step)), int(np.floor(high / step)) + 1)]


def round_step(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least this."""
    power = 10.0 ** np.floor(np.log10(max(least, 1e-30)))
    return next(float(power * digit) for digit in (1, 2, 5, 10) if power * digit >= least * 0.999)


def tick_text(value: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return short_number(value / size) + suffix
    return f"{value:.0e}".replace("e-0", "e-") if 0 < abs(value) < 1e-3 else short_number(value)
