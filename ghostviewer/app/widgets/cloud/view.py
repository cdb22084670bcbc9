"""A point cloud that can be orbited and pointed at. It knows nothing of the app's state."""

from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from ghostviewer.app.widgets import painting, theme
from ghostviewer.app.widgets.cloud.guides import Guide, draw_labels, draw_lines, edges_of
from ghostviewer.app.widgets.cloud.point_renderer import renderer
from ghostviewer.app.widgets.cloud.section import SectionHandles
from ghostviewer.app.widgets.pointer import Drag
from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.display.camera import Camera
from ghostviewer.display.drawing import Look, point_at
from ghostviewer.display.highlights import Tag
from ghostviewer.display.points import Box, Cloud

_PLAN_DOT_PX = 3  # From above, whatever stands upright is seen edge on.
_BOX_COLOUR = QColor("#aab8c8")  # It shows on both themes and on the cloud.
_DEGREES_PER_PX = 0.35
_TURNS_DEG = {Qt.Key.Key_Left: (5, 0), Qt.Key.Key_Right: (-5, 0), Qt.Key.Key_Up: (0, -5), Qt.Key.Key_Down: (0, 5)}


@dataclass(frozen=True, eq=False)
class CloudMarks:
    """Each position is a point in metres."""

    selected: Floats | None = None
    pins: tuple[tuple[Floats, str], ...] = ()
    """With their colours."""
    sources: tuple[tuple[Floats, str], ...] = ()
    """With their labels."""
    ruler: tuple[Floats, ...] = ()
    tags: tuple[Tag, ...] = ()
    boxes: tuple[Box, ...] = ()


class CloudView(QWidget):
    clicked = Signal(int)
    """The index of a point of `cloud`."""
    pin_requested = Signal(int)
    camera_changed = Signal(object)
    section_changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.cloud: Cloud | None = None
        self.message = ""
        self.title = ""
        self.camera = Camera()
        self.marks = CloudMarks()
        self.guides: tuple[Guide, ...] = ()
        self.look = Look()
        self.section: Box | None = None
        """Drawn with handles. Cutting the cloud to it is up to the owner."""
        self.shows_legend = True
        self.wipe_share = 0.5
        self._wipe: tuple[Cloud, tuple[str, str]] | None = None
        self._drawn: dict[Cloud, tuple[object, QImage]] = {}
        self._drag: Drag | None = None
        self._held_face = 0
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(100, 80)
        self.setFont(theme.small_font())

    def sizeHint(self) -> QSize:
        return QSize(480, 360)

    def show_cloud(self, cloud: Cloud | None, message: str = "") -> None:
        """`message` stands in for a missing cloud."""
        self.cloud, self.message, self._wipe = cloud, message, None
        self._drawn = {each: drawn for each, drawn in self._drawn.items() if each is cloud}
        self.update()

    def show_wipe(self, left: Cloud, right: Cloud, titles: tuple[str, str]) -> None:
        self.show_cloud(right)
        self._wipe = left, titles

    def show_camera(self, camera: Camera) -> None:
        self.camera = camera
        self.update()

    def show_marks(self, marks: CloudMarks) -> None:
        self.marks = marks
        self.update()

    def position_of(self, point_m: Floats) -> QPointF | None:
        x, y, _ = self.camera.project(point_m[None], self.width(), self.height())
        return QPointF(float(x[0]), float(y[0])) if np.isfinite(x[0]) else None

    def point_at(self, position: QPointF) -> int | None:
        """The index in `cloud` of the point that is drawn here, or else of the closest one nearby."""
        if self.cloud is None:
            return None
        return point_at(self.cloud, self.camera, self.width(), self.height(), self.look, position.x(), position.y())

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, bounds = theme.colours.value, QRectF(self.rect())
        with QPainter(self) as painter:
            painter.fillRect(bounds, QColor(colours.canvas))
            if self.cloud is None:
                return painting.draw_message(painter, bounds, self.message)
            view = self.camera, self.width(), self.height()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for guide in self.guides:
                draw_lines(painter, guide, *view, theme.translucent(colours.faint, 0.7))
            split = round(self.wipe_share * self.width()) if self._wipe else 0
            for cloud, left, right in ((self._wipe and self._wipe[0], 0, split), (self.cloud, split, self.width())):
                if cloud:
                    painter.setClipRect(QRectF(left, 0, right - left, self.height()))
                    painter.drawImage(bounds, self._image_of(cloud))
            painter.setClipping(False)
            legend_px = self.fontMetrics().height() * self.shows_legend
            for guide in self.guides:
                draw_labels(painter, guide, *view, QColor(colours.muted), legend_px)
            self._draw_marks(painter, bounds)
            if handles := self._handles:
                handles.draw(painter)
            if self.camera.is_overhead and self.cloud.ceiling_m is not None:
                painting.draw_tag(painter, bounds.topRight(), "Ceiling left out", bounds.adjusted(4, 4, -4, -4))
            if self._wipe:
                painting.draw_divider(painter, split, bounds, self._wipe[1])
            elif self.title:
                painting.draw_tag(painter, QPointF(), self.title, bounds.adjusted(4, 4, -4, -4))
            if self.shows_legend:
                self._draw_legend(painter, bounds, self.cloud)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (handles := self._handles) and (face := handles.face_at(event.position())) is not None:
            kind, self._held_face = "section", face
        elif self._wipe and abs(event.position().x() - self.wipe_share * self.width()) < 8:
            kind = "wipe"
        elif event.button() != Qt.MouseButton.LeftButton or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            kind = "pan"
        else:
            kind = "orbit"
        self._drag = Drag(kind, event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag is None or (step := self._drag.move_to(event.position())) is None:
            return
        if self._drag.kind == "orbit":
            self._move(self.camera.turned(-step.x() * _DEGREES_PER_PX, step.y() * _DEGREES_PER_PX))
        elif self._drag.kind == "pan":
            side = min(self.width(), self.height())
            self._move(self.camera.panned(step.x() / side, step.y() / side))
        elif self._drag.kind == "section":
            if handles := self._handles:
                self.section = handles.dragged(self._held_face, step)
                self.section_changed.emit(self.section)
        else:
            self.wipe_share = min(max(event.position().x() / self.width(), 0), 1)
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag = self._drag, None
        if drag and drag.kind == "orbit" and not drag.moved and (index := self.point_at(event.position())) is not None:
            pinning = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            (self.pin_requested if pinning else self.clicked).emit(index)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.cloud and (index := self.point_at(event.position())) is not None:
            self._move(self.camera.aimed_at(self.cloud.points_m[index]))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._move(self.camera.zoomed(1.15 ** (event.angleDelta().y() / 120)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        turn = next((turn for key, turn in _TURNS_DEG.items() if key == event.key()), None)
        if turn is None:
            return event.ignore()
        self._move(self.camera.turned(*turn))

    def _move(self, camera: Camera) -> None:
        self.show_camera(camera)
        self.camera_changed.emit(camera)

    @property
    def _handles(self) -> SectionHandles | None:
        return SectionHandles(self.section, self.camera, self.width(), self.height()) if self.section else None

    def _image_of(self, cloud: Cloud) -> QImage:
        ratio, overhead = self.devicePixelRatioF(), self.camera.is_overhead
        look = replace(self.look, dot_px=round(max(self.look.dot_px, _PLAN_DOT_PX * overhead) * ratio))
        view = self.camera, round(self.width() * ratio), round(self.height() * ratio), look
        if cloud not in self._drawn or self._drawn[cloud][0] != view:
            self._drawn[cloud] = view, image_of_drawing(renderer.draw(cloud.plan if overhead else cloud, *view))
        return self._drawn[cloud][1]

    def _draw_marks(self, painter: QPainter, bounds: QRectF) -> None:
        selected = None if self.marks.selected is None else self.position_of(self.marks.selected)
        for point_m, text in self.marks.sources:
            if text and selected is not None and (at := self.position_of(point_m)) is not None:
                _draw_line(painter, selected, at, painting.SOURCE_COLOUR)
        tags: list[QRectF] = []
        for point_m, text in self.marks.sources:
            if (at := self.position_of(point_m)) is not None and bounds.contains(at) and text:
                tags.append(painting.draw_tag(painter, at - QPointF(0, 16), text, bounds, painting.SOURCE_COLOUR, tags))
        for box in self.marks.boxes:
            draw_lines(painter, edges_of(box), self.camera, self.width(), self.height(), _BOX_COLOUR)
        for point_m, text, colour in self.marks.tags:
            if (at := self.position_of(point_m)) is not None and bounds.contains(at):
                tags.append(painting.draw_tag(painter, at, text, bounds, colour, tags))
        for point_m, colour in self.marks.pins:
            if (at := self.position_of(point_m)) is not None:
                painting.draw_dot(painter, at, colour)
        if selected is not None:
            painting.draw_selection(painter, selected)
        ends = [at for point_m in self.marks.ruler if (at := self.position_of(point_m)) is not None]
        if len(ends) == 2:
            _draw_line(painter, ends[0], ends[1], "white")
            painting.draw_tag(painter, (ends[0] + ends[1]) / 2, ruler_text(self.marks.ruler), bounds)
        for at in ends:
            painting.draw_dot(painter, at, theme.colours.value.accent, 3)

    def _draw_legend(self, painter: QPainter, bounds: QRectF, cloud: Cloud) -> None:
        scale, layer, line = cloud.scale, cloud.scale.layer, self.fontMetrics().height()
        chips = dict.fromkeys((*layer.categories, *scale.extras))
        title = f"{layer.title} ({layer.unit})" if layer.unit else layer.title
        title_width = self.fontMetrics().horizontalAdvance(title) + 8
        plate = QRectF(bounds.right() - title_width - 4, bounds.bottom() - line - 6, title_width, line + 2)
        painting.draw_chips(painter, bounds.bottomLeft() + QPointF(4, -4), chips, plate.left())
        wash = theme.translucent(theme.colours.value.canvas, 0.85)
        painter.fillRect(plate, wash)
        painter.setPen(QColor(theme.colours.value.muted))
        painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, title)
        if not layer.categories:
            height = min(8 * line, bounds.height() / 2)
            bar = QRectF(bounds.right() - 3.5 * line, plate.top() - height - 4, 3.5 * line - 4, height)
            painter.fillRect(bar.adjusted(-4, -4, 0, 4), wash)
            painting.draw_colour_bar(painter, bar, scale)


def image_of_drawing(picture: Array) -> QImage:
    """A copy of a picture from `draw_cloud`, in the form that draws fastest."""
    rows, cols = picture.shape[:2]
    image = QImage(picture.data, cols, rows, 4 * cols, QImage.Format.Format_RGBA8888_Premultiplied)
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


def ruler_text(ends_m: tuple[Floats, ...]) -> str:
    return f"{np.linalg.norm(ends_m[1] - ends_m[0]):.3f} m"


def _draw_line(painter: QPainter, start: QPointF, end: QPointF, colour: str) -> None:
    for pen in painting.haloed_pens(colour, 1):
        painter.setPen(pen)
        painter.drawLine(start, end)
