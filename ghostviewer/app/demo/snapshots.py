"""A panel as a picture, for a file or the clipboard."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QBuffer, QMimeData, QPoint, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QImageWriter, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication, QGraphicsView, QWidget

from ghostviewer.app.widgets import theme

# Qt leaves an item's clip on whatever is drawn next, which hides axes and legends. Only curves and washes need one.
_NEEDLESS_CLIP = re.compile(rb' clip-path="[^"]*"(?=>(?:(?!<path|fill-opacity="0|</g>).)*</g>)', re.DOTALL)


def picture_of_widget(widget: QWidget, size: QSize, *, simulated: bool) -> QImage:
    """Drawn afresh at this size: type and lines grow with it, and the layout takes its proportions."""
    image, scale = QImage(size, QImage.Format.Format_RGB32), _enlargement(widget, size)
    image.setDevicePixelRatio(scale)
    image.fill(QColor(theme.colours.value.panel))
    with QPainter(image) as painter, _laid_out(widget, painter, size / scale, simulated):
        QWidget.render(widget, painter, QPoint(), renderFlags=QWidget.RenderFlag.DrawChildren)
    image.setDevicePixelRatio(1)
    return image


def svg_of_plot(plot: QGraphicsView, size: QSize, *, simulated: bool) -> bytes:
    buffer, page = QBuffer(), QRect(QPoint(), size / _enlargement(plot, size))
    drawing = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # The default, SVG Tiny, cannot clip the curves.
    drawing.setOutputDevice(buffer)
    drawing.setResolution(plot.logicalDpiX())
    drawing.setSize(size)
    drawing.setViewBox(page)
    drawing.setTitle("ghostviewer plot")
    with QPainter(drawing) as painter, _laid_out(plot, painter, page.size(), simulated):
        plot.render(painter, QRectF(plot.rect()), plot.rect(), Qt.AspectRatioMode.IgnoreAspectRatio)
    svg = _NEEDLESS_CLIP.sub(b"", bytes(buffer.data().data()))
    # Qt names a font that only this system may know, and a reader that lacks it falls back on a serif.
    return re.sub(rb'(font-family="[^"]*)', rb"\1, sans-serif", svg)


def png_of(image: QImage) -> bytes:
    buffer = QBuffer()
    QImageWriter(buffer, b"png").write(image)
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
def _laid_out(widget: QWidget, painter: QPainter, page: QSize, simulated: bool) -> Iterator[None]:
    """Resize the widget to the page for a moment. Simulated data is marked in a line of its own at the foot."""
    before, foot_px = widget.size(), widget.fontMetrics().height() + 4 if simulated else 0
    if simulated:
        foot = QRect(0, page.height() - foot_px, page.width(), foot_px)
        painter.fillRect(foot, QColor(theme.colours.value.panel))
        painter.setFont(theme.small_font())
        painter.setPen(QColor(theme.colours.value.warning))
        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        painter.drawText(foot.adjusted(0, 0, -6, 0), right, "Simulated data")
    painter.setClipRect(0, 0, page.width(), page.height() - foot_px)
    widget.resize(page - QSize(0, foot_px))
    try:
        yield
    finally:
        widget.resize(before)
