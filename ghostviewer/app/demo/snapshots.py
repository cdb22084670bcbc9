"""A panel as a picture, for a file or the clipboard."""

from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QBuffer, QMimeData, QPoint, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication, QGraphicsView, QWidget

from ghostviewer.app import theme
from ghostviewer.app.views.painting import draw_tag


def picture_of_widget(widget: QWidget, size: QSize, *, simulated: bool) -> QImage:
    """Drawn afresh at this size: type and lines grow with it, and the layout takes its proportions."""
    scale = _enlargement(widget, size)
    image = QImage(size, QImage.Format.Format_RGB32)
    image.fill(QColor(theme.colours.value.panel))
    image.setDevicePixelRatio(scale)
    with _resized(widget, size / scale), QPainter(image) as painter:
        widget.render(painter, QPoint(), renderFlags=QWidget.RenderFlag.DrawChildren)
        if simulated:
            _stamp(painter, QRectF(widget.rect()))
    image.setDevicePixelRatio(1)
    return image


def svg_of_plot(plot: QGraphicsView, size: QSize, *, simulated: bool) -> bytes:
    buffer, drawing = QBuffer(), QSvgGenerator()
    drawing.setOutputDevice(buffer)
    drawing.setResolution(plot.logicalDpiX())
    drawing.setSize(size)
    drawing.setViewBox(QRect(QPoint(), size / _enlargement(plot, size)))
    drawing.setTitle("ghostviewer plot")
    with _resized(plot, drawing.viewBox().size()), QPainter(drawing) as painter:
        painter.save()
        plot.render(painter, QRectF(plot.rect()), plot.rect(), Qt.AspectRatioMode.IgnoreAspectRatio)
        painter.restore()
        if simulated:
            _stamp(painter, QRectF(plot.rect()))
    return bytes(buffer.data().data())


def png_of(image: QImage) -> bytes:
    buffer = QBuffer()
    image.save(buffer, "PNG")
    return bytes(buffer.data().data())


def copy_svg(svg: bytes) -> None:
    """As a drawing for programs that take one, and as text for the rest."""
    content = QMimeData()
    content.setData("image/svg+xml", svg)
    content.setText(svg.decode())
    QApplication.clipboard().setMimeData(content)


def _enlargement(widget: QWidget, size: QSize) -> float:
    """So that the widget keeps at least the room that it has on screen."""
    return min(size.width() / widget.width(), size.height() / widget.height())


@contextmanager
def _resized(widget: QWidget, size: QSize) -> Iterator[None]:
    before = widget.size()
    widget.resize(size)
    try:
        yield
    finally:
        widget.resize(before)


def _stamp(painter: QPainter, bounds: QRectF) -> None:
    painter.setFont(theme.small_font())
    draw_tag(painter, bounds.bottomRight(), "Simulated data", bounds.adjusted(2, 2, -2, -2), "#f0b84d")
