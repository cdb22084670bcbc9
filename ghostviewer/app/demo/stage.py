"""Drawing a story's views with QPainter, so that they need no OpenGL."""

from collections.abc import Iterable

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFont, QPainter

from ghostviewer.app.widgets.cloud.view import image_of_drawing
from ghostviewer.app.widgets.painting import image_of
from ghostviewer.display import drawing
from ghostviewer.display.camera import Camera
from ghostviewer.display.layers import Category
from ghostviewer.display.points import Cloud
from ghostviewer.workflows.presenting.story import StoryView, fitted_camera

TEXT, MUTED, FAINT, CARD, ACCENT, AMBER = "#f2f6fb", "#a9b6c8", "#66758c", "#141c2a", "#5aa2ff", "#f0b84d"
RULE = "#263246"
DEGREES_PER_PIXEL = 0.25
_MOST_PIXELS = 1_500_000  # A larger cloud is drawn at this size and stretched, to hold the frame rate.


def fitted(width: float, height: float, area: QRectF) -> QRectF:
    """The largest rectangle of these proportions in the middle of `area`."""
    rectangle = QRectF(QPointF(), QSizeF(width, height).scaled(area.size(), Qt.AspectRatioMode.KeepAspectRatio))
    rectangle.moveCenter(area.center())
    return rectangle


def map_rectangle(view: StoryView, area: QRectF) -> QRectF:
    return fitted(view.range_m.shape[1], view.range_m.shape[0], area)


def draw_map(painter: QPainter, view: StoryView, area: QRectF) -> None:
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
    painter.drawImage(map_rectangle(view, area), image_of(view.colours))


def draw_view(painter: QPainter, view: StoryView, camera: Camera, area: QRectF) -> None:
    """As a cloud, or as a map where it cannot be one."""
    if view.rays is None:
        draw_map(painter, view, area.adjusted(20, 20, -20, -20))
    else:
        draw_cloud(painter, view.cloud, camera, area)


def draw_cloud(painter: QPainter, cloud: Cloud, camera: Camera, area: QRectF) -> None:
    size = painter.deviceTransform().mapRect(area).size()
    size *= min(1, (_MOST_PIXELS / max(size.width() * size.height(), 1)) ** 0.5)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
    width, height = max(round(size.width()), 1), max(round(size.height()), 1)
    cloud = cloud.plan if camera.is_overhead else cloud
    picture = drawing.draw_cloud(cloud, fitted_camera(camera, width, height), width, height)
    painter.drawImage(area, image_of_drawing(picture))


def set_type(painter: QPainter, size_px: float, colour: str, *, bold: bool = False) -> None:
    font = QFont(painter.font())
    font.setPixelSize(round(size_px))
    font.setBold(bold)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    painter.setFont(font)
    painter.setPen(QColor(colour))


def draw_text(
    painter: QPainter,
    area: QRectF,
    text: str,
    size_px: float,
    colour: str,
    *,
    bold: bool = False,
    align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft,
) -> None:
    """One line, in smaller type if it would not fit."""
    set_type(painter, size_px, colour, bold=bold)
    if (width := painter.fontMetrics().horizontalAdvance(text)) > area.width():
        set_type(painter, max(size_px * area.width() // width, 1), colour, bold=bold)
    painter.drawText(area, align | Qt.AlignmentFlag.AlignVCenter, text)


def draw_badge(painter: QPainter, line: QRectF, *, simulated: bool) -> QRectF:
    """At the right of a line."""
    badge = QRectF(line.right() - 250, line.top(), 250, line.height())
    text, ink, plate = ("Simulated data", AMBER, "#3a3018") if simulated else ("Measured data", "#8fc1ff", "#1b3150")
    draw_box(painter, badge, plate, line.height() / 2)
    draw_text(painter, badge, text, 23, ink, bold=True, align=Qt.AlignmentFlag.AlignHCenter)
    return badge


def draw_box(painter: QPainter, area: QRectF, colour: str, radius: float) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colour))
    painter.drawRoundedRect(area, radius, radius)


def draw_legend(painter: QPainter, legend: Iterable[Category], area: QRectF, size_px: float) -> None:
    """One centred line, in smaller type if it would not fit."""
    set_type(painter, size_px, MUTED)
    widths = {category: painter.fontMetrics().horizontalAdvance(category.title) + 2.4 * size_px for category in legend}
    total = sum(widths.values())
    if total > area.width() and size_px > 6:
        draw_legend(painter, widths, area, size_px - 1)
        return
    x = area.center().x() - total / 2 + 0.6 * size_px
    for category, width in widths.items():
        dot = QRectF(x, area.center().y() - 0.35 * size_px, 0.7 * size_px, 0.7 * size_px)
        draw_box(painter, dot, category.colour, size_px)
        painter.setPen(QColor(MUTED))
        place = QRectF(x + 1.1 * size_px, area.top(), width, area.height())
        painter.drawText(place, Qt.AlignmentFlag.AlignVCenter, category.title)
        x += width
