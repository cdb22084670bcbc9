"""A picture of a frame that can be panned, zoomed and pointed at. It knows nothing of the app's state."""

from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from ghostviewer.app.widgets import painting, theme
from ghostviewer.app.widgets.pointer import Drag
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.model.arrays import Mask
from ghostviewer.display.picture import Picture
from ghostviewer.workflows.session.view_state import Pixel, Viewport

_ARROWS = {Qt.Key.Key_Up: (-1, 0), Qt.Key.Key_Down: (1, 0), Qt.Key.Key_Left: (0, -1), Qt.Key.Key_Right: (0, 1)}
_FEWEST_PIXELS_ACROSS = 4


@dataclass(frozen=True, eq=False)
class Marks:
    selected: Pixel | None = None
    pins: tuple[Pixel, ...] = ()
    regions: tuple[Region, ...] = ()
    sources: tuple[Region, ...] = ()
    """Boxes round glare sources, each named with its label."""
    spotlight: Mask | None = None
    """(rows, cols) pixels that stay bright while the rest is dimmed."""


class MapView(QWidget):
    hovered = Signal(object)
    """A Pixel, or None."""
    clicked = Signal(object)
    pin_requested = Signal(object)
    region_drawn = Signal(object)
    viewport_changed = Signal(object)

    def __init__(self, *, square_pixels: bool = True) -> None:
        super().__init__()
        self.picture: Picture | None = None
        self.message = ""
        self.marks = Marks()
        self.viewport = Viewport()
        self.draws_regions = False
        """Whether a plain drag draws a region, as a drag with Shift always does."""
        self.wipe_share = 0.5
        self._square_pixels = square_pixels
        self._image = QImage()
        self._veil: QImage | None = None
        self._wipe: tuple[QImage, tuple[str, str]] | None = None
        self._hover: Pixel | None = None
        self._drag: Drag | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(60, 45)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setFont(theme.small_font())

    def sizeHint(self) -> QSize:
        return QSize(256, 192)

    def show_picture(self, picture: Picture | None, message: str = "") -> None:
        """`message` stands in for a missing picture."""
        self.picture, self.message, self._wipe = picture, message, None
        self._image = painting.image_of(picture.colours) if picture else QImage()
        self.update()

    def show_wipe(self, left: Picture, right: Picture, titles: tuple[str, str]) -> None:
        self.show_picture(right)
        self._wipe = painting.image_of(left.colours), titles

    def show_marks(self, marks: Marks) -> None:
        self.marks, self._veil = marks, None
        if marks.spotlight is not None:
            veil = np.zeros((*marks.spotlight.shape, 4), np.uint8)
            veil[..., 3] = np.where(marks.spotlight, 0, 165)
            self._veil = painting.image_of(veil)
        self.update()

    def show_hover(self, pixel: Pixel | None) -> None:
        for each in (self._hover, pixel):
            if each and self.picture:
                self.update(self._hover_box(each).toAlignedRect().adjusted(-3, -3, 3, 3))
        self._hover = pixel

    def show_viewport(self, viewport: Viewport) -> None:
        self.viewport = viewport
        self.update()

    def frame_rect(self) -> QRectF:
        """Where the whole frame lies, in this widget's coordinates."""
        rows, cols = max(self._image.height(), 1), max(self._image.width(), 1)
        fit = min(self.width() / cols, self.height() / rows)
        width, height = (cols * fit, rows * fit) if self._square_pixels else (self.width(), self.height())
        width, height = width * self.viewport.zoom, height * self.viewport.zoom
        left = _placed(self.width(), width, self.viewport.centre_x)
        return QRectF(left, _placed(self.height(), height, self.viewport.centre_y), width, height)

    def box_of(self, region: Region) -> QRectF:
        frame = self.frame_rect()
        across, down = frame.width() / self._image.width(), frame.height() / self._image.height()
        corner = frame.topLeft() + QPointF(region.left * across, region.top * down)
        size = QPointF((region.right - region.left + 1) * across, (region.bottom - region.top + 1) * down)
        return QRectF(corner, corner + size)

    def position_of(self, pixel: Pixel) -> QPointF:
        return self.box_of(Region(pixel.row, pixel.col, pixel.row, pixel.col)).center()

    def pixel_at(self, position: QPointF) -> Pixel | None:
        return self._nearest_pixel(position) if self.picture and self.frame_rect().contains(position) else None

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            bounds = QRectF(self.rect())
            if self.picture is None:
                painter.fillRect(bounds, QColor(theme.colours.value.canvas))
                painting.draw_message(painter, bounds, self.message)
                return
            frame = self.frame_rect()
            bounds &= frame
            enlargement = frame.width() * self.devicePixelRatioF() / self._image.width()
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, enlargement < 1.9)
            self._draw_image(painter, self._image, frame, bounds)
            if self._wipe:
                left_part = QRectF(bounds.topLeft(), QPointF(self._wipe_x(), bounds.bottom()))
                self._draw_image(painter, self._wipe[0], frame, left_part)
            if self._veil:
                painter.drawImage(frame, self._veil)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._draw_marks(painter, bounds)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.picture is None or event.button() == Qt.MouseButton.RightButton:
            return event.ignore()
        if self._wipe and abs(event.position().x() - self._wipe_x()) < 8:
            kind = "wipe"
        elif self.draws_regions or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            kind = "region"
        else:
            kind = "pan"
        self._drag = Drag(kind, event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag is None:
            self.hovered.emit(self.pixel_at(event.position()))
        elif step := self._drag.move_to(event.position()):
            frame = self.frame_rect()
            if self._drag.kind == "pan":
                self._look(self.viewport.zoom, frame.translated(step))
            elif self._drag.kind == "wipe":
                seen = frame & QRectF(self.rect())
                self.wipe_share = min(max((event.position().x() - seen.left()) / seen.width(), 0), 1)
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag = self._drag, None
        if drag and drag.moved and drag.kind == "region":
            self.region_drawn.emit(self._dragged_region(drag))
            self.update()
        elif drag and not drag.moved and (pixel := self.pixel_at(event.position())):
            pinning = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            (self.pin_requested if pinning else self.clicked).emit(pixel)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._change_viewport(Viewport())

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.picture:
            most = max(max(self.picture.values.shape) / _FEWEST_PIXELS_ACROSS, 1)
            zoom = min(max(self.viewport.zoom * 1.25 ** (event.angleDelta().y() / 120), 1), most)
            frame, growth, anchor = self.frame_rect(), zoom / self.viewport.zoom, event.position()
            self._look(zoom, QRectF(anchor + (frame.topLeft() - anchor) * growth, frame.size() * growth))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = next((step for key, step in _ARROWS.items() if key == event.key()), None)
        if step is None or self.picture is None:
            return event.ignore()
        rows, cols = self.picture.values.shape
        start = self.marks.selected or Pixel(rows // 2, cols // 2)
        self.clicked.emit(Pixel(min(max(start.row + step[0], 0), rows - 1), min(max(start.col + step[1], 0), cols - 1)))

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def _draw_image(self, painter: QPainter, image: QImage, frame: QRectF, part: QRectF) -> None:
        painter.setClipRect(part)
        painter.fillRect(part, QColor(theme.colours.value.canvas))
        painter.drawImage(frame, image)
        painter.setClipping(False)

    def _draw_marks(self, painter: QPainter, bounds: QRectF) -> None:
        assert self.picture
        drawing = (self._dragged_region(self._drag),) if self._drag and self._drag.kind == "region" else ()
        tags: list[QRectF] = []
        for regions, colour in ((self.marks.sources, painting.SOURCE_COLOUR), (self.marks.regions + drawing, "white")):
            for region in regions:
                box = self.box_of(region)
                if region.ignored:
                    painter.fillRect(box, QColor(40, 42, 48, 190))
                painting.draw_box(
                    painter, box, colour, Qt.PenStyle.DashLine if region.ignored else Qt.PenStyle.SolidLine
                )
                if region.name and box.intersects(bounds):
                    above = QPointF(box.center().x(), box.top())
                    tags.append(painting.draw_tag(painter, above, region.name, bounds, colour, tags))
        for pin, colour in zip(self.marks.pins, theme.PIN_COLOURS, strict=False):
            painting.draw_dot(painter, self.position_of(pin), colour)
        if self._hover:
            painting.draw_box(painter, self._hover_box(self._hover), "white")
        if self.marks.selected:
            painting.draw_selection(painter, self.position_of(self.marks.selected))
        painting.draw_chips(painter, bounds.bottomLeft() + QPointF(3, -3), self.picture.scale.extras, bounds.right())
        if self._wipe:
            painting.draw_divider(painter, self._wipe_x(), bounds, self._wipe[1])

    def _hover_box(self, pixel: Pixel) -> QRectF:
        box = self.box_of(Region(pixel.row, pixel.col, pixel.row, pixel.col))
        grow = max(3 - box.width() / 2, 0)
        return box.adjusted(-grow, -grow, grow, grow)

    def _wipe_x(self) -> float:
        seen = self.frame_rect() & QRectF(self.rect())
        return seen.left() + self.wipe_share * seen.width()

    def _nearest_pixel(self, position: QPointF) -> Pixel:
        frame, rows, cols = self.frame_rect(), self._image.height(), self._image.width()
        row = int((position.y() - frame.top()) / frame.height() * rows)
        col = int((position.x() - frame.left()) / frame.width() * cols)
        return Pixel(min(max(row, 0), rows - 1), min(max(col, 0), cols - 1))

    def _dragged_region(self, drag: Drag) -> Region:
        one, other = self._nearest_pixel(drag.start), self._nearest_pixel(drag.last)
        (top, bottom), (left, right) = sorted((one.row, other.row)), sorted((one.col, other.col))
        return Region(top, left, bottom, right)

    def _look(self, zoom: float, frame: QRectF) -> None:
        """Ask for the viewport that puts the whole frame at `frame`."""
        centre_x = _centre(self.width(), frame.width(), frame.left())
        centre_y = _centre(self.height(), frame.height(), frame.top())
        self._change_viewport(replace(self.viewport, zoom=zoom, centre_x=centre_x, centre_y=centre_y))

    def _change_viewport(self, viewport: Viewport) -> None:
        self.show_viewport(viewport)
        self.viewport_changed.emit(viewport)


def _placed(room: float, size: float, centre: float) -> float:
    """Where a picture starts: in the middle if it fits, and else with no gap at either end."""
    return (room - size) / 2 if size <= room else min(max(room / 2 - centre * size, room - size), 0)


def _centre(room: float, size: float, start: float) -> float:
    return (room / 2 - _placed(room, size, (room / 2 - start) / size)) / size
