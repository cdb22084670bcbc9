"""A picture of a frame that can be panned, zoomed and pointed at. It knows nothing of the app's state."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QGraphicsRectItem

from ghostviewer.app.widgets import painting, theme
from ghostviewer.app.widgets.maps.region_items import REACH_PX, RegionItems, corner_at, point_of, rectangle_of
from ghostviewer.core.analysis.regions import Corner, Region, polygon
from ghostviewer.core.model.arrays import Mask
from ghostviewer.display.picture import Picture
from ghostviewer.workflows.session.view_state import Pixel, Viewport

_ARROWS = {Qt.Key.Key_Up: (-1, 0), Qt.Key.Key_Down: (1, 0), Qt.Key.Key_Left: (0, -1), Qt.Key.Key_Right: (0, 1)}
_FEWEST_PIXELS_ACROSS = 4
_LEGEND_FROM_LINES = 9
"""On a map that is lower than this many lines of text, the legend would cover what it explains."""
_SHARP_FROM_ENLARGEMENT = 1.9  # Below it, unsmoothed pixels come in uneven sizes.
_DIMMED = 165

pg.setConfigOption("mouseRateLimit", 0)  # Qt thins out moves already, and a dropped one turns a drag into a click.


@dataclass(frozen=True, eq=False)
class Marks:
    selected: Pixel | None = None
    pins: tuple[Pixel, ...] = ()
    regions: tuple[Region, ...] = ()
    sources: tuple[Region, ...] = ()
    """Boxes round glare sources, each named with its label."""
    spotlight: Mask | None = None
    """(rows, cols) pixels that stay bright while the rest is dimmed."""


class _Box(pg.ViewBox):  # type: ignore[misc]
    """A rectangle that is dragged out is reported, and not zoomed to."""

    dragged_out = Signal(object)

    def showAxRect(self, rectangle: QRectF) -> None:
        self.dragged_out.emit(rectangle.normalized())


class MapView(pg.GraphicsView):  # type: ignore[misc]
    hovered = Signal(object)
    """A Pixel, or None."""
    clicked = Signal(object)
    pin_requested = Signal(object)
    region_drawn = Signal(object)
    region_edited = Signal(object)
    viewport_changed = Signal(object)

    keeps_aspect = True
    """Whether its layout should give it the picture's shape. It fills whatever room it has."""

    def __init__(self) -> None:
        super().__init__(background=None)
        self.picture: Picture | None = None
        self.message = ""
        self.marks = Marks()
        self.shown_part = Viewport()
        self.tool = ""
        """Empty if regions can be neither drawn nor edited here; else the app's tool."""
        self.wipe_share = 0.5
        self._shape = 1, 1
        self._wipe_titles = "", ""
        self._hover: Pixel | None = None
        self._pointer = QPointF()
        self._corners: list[Corner] = []

        self.box = _Box(invertY=True, enableMenu=False)
        self._regions = RegionItems(self.box, self.region_edited.emit)
        self.box.disableAutoRange()
        self.box.rbScaleBox.setPen(pg.mkPen("white"))
        self.box.rbScaleBox.setBrush(theme.translucent("white", 0.3))
        self.grid = pg.GraphicsLayout()
        self.grid.setContentsMargins(0, 0, 0, 0)
        self.grid.setSpacing(0)
        self.grid.addItem(self.box, 0, 1)
        self.setCentralItem(self.grid)
        self._image, self._left_image, self._veil = (pg.ImageItem(axisOrder="row-major") for _ in range(3))
        self._left = QGraphicsRectItem()
        self._left.setFlag(QGraphicsRectItem.GraphicsItemFlag.ItemClipsChildrenToShape)
        self._left.setPen(Qt.PenStyle.NoPen)
        self._left_image.setParentItem(self._left)
        grip = pg.mkPen("transparent", width=2 * REACH_PX)  # What shows is the divider that the cloud has too.
        self._divider = pg.InfiniteLine(movable=True, pen=grip, hoverPen=grip)
        for height, item in enumerate((self._image, self._left, self._veil, self._divider)):
            item.setZValue(height)
            self.box.addItem(item, ignoreBounds=True)
        self.show_picture(None)

        self.box.sigRangeChangedManually.connect(self._report_viewport)
        self.box.dragged_out.connect(self._report_rectangle)
        self._divider.sigDragged.connect(self._move_wipe)
        self.scene().sigMouseClicked.connect(self._click)
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.setMinimumSize(60, 45)
        self.viewport().setCursor(Qt.CursorShape.CrossCursor)
        self.setFont(theme.small_font())

    def show_picture(self, picture: Picture | None, message: str = "") -> None:
        """`message` stands in for a missing picture."""
        self.picture, self.message = picture, message
        self.grid.setVisible(picture is not None)
        self._left.hide()
        self._divider.hide()
        if picture:
            self._image.setImage(picture.colours, autoLevels=False)
        if picture and picture.values.shape != self._shape:
            rows, cols = self._shape = picture.values.shape
            most = max(max(rows, cols) / _FEWEST_PIXELS_ACROSS, 1)
            self.box.setLimits(xMin=0, xMax=cols, yMin=0, yMax=rows, minXRange=cols / most, minYRange=rows / most)
            self.show_viewport(self.shown_part)
            self._regions.show(self.marks.regions, self._shape)
        self.viewport().update()

    def show_wipe(self, left: Picture, right: Picture, titles: tuple[str, str]) -> None:
        self.show_picture(right)
        self._wipe_titles = titles
        self._left_image.setImage(left.colours, autoLevels=False)
        self._left.show()
        self._divider.show()
        self._place_wipe()

    def show_marks(self, marks: Marks) -> None:
        before, self.marks = self.marks, marks
        if marks.regions != before.regions:
            self._regions.show(self.marks.regions, self._shape)
        self._veil.setVisible(marks.spotlight is not None)
        if marks.spotlight is not None:
            veil = np.zeros((*marks.spotlight.shape, 4), np.uint8)
            veil[..., 3] = np.where(marks.spotlight, 0, _DIMMED)
            self._veil.setImage(veil, autoLevels=False)
        self.viewport().update()

    def show_hover(self, pixel: Pixel | None) -> None:
        for each in filter(None, (self._hover, pixel)):
            self.viewport().update(self._hover_box(each).toAlignedRect().adjusted(-3, -3, 3, 3))
        self._hover = pixel

    def show_viewport(self, part: Viewport) -> None:
        self.shown_part, (rows, cols) = part, self._shape
        reach = np.array([-0.5, 0.5]) / part.zoom
        self.box.setRange(xRange=cols * (part.centre_x + reach), yRange=rows * (part.centre_y + reach), padding=0)
        self._place_wipe()

    def use_tool(self, tool: str) -> None:
        if tool != self.tool:
            self.tool, self._corners = tool, []
            self.viewport().update()

    def frame_rect(self) -> QRectF:
        """Where the whole frame lies, in this widget's coordinates."""
        return self.box_of(Region(0, 0, self._shape[0] - 1, self._shape[1] - 1))

    def box_of(self, region: Region) -> QRectF:
        return QRectF(self.box.mapViewToScene(rectangle_of(region)).boundingRect())

    def position_of(self, pixel: Pixel) -> QPointF:
        return QPointF(self.box.mapViewToScene(point_of((pixel.row, pixel.col))))

    def pixel_at(self, position: QPointF) -> Pixel | None:
        if self.picture is None or not self._bounds().contains(position):
            return None
        return self._nearest_pixel(self.box.mapSceneToView(position))

    def paintEvent(self, event: QPaintEvent) -> None:
        enlargement = self.frame_rect().width() * self.devicePixelRatioF() / self._shape[1]
        self.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, enlargement < _SHARP_FROM_ENLARGEMENT)
        self._left.setBrush(QColor(theme.colours.value.canvas))
        super().paintEvent(event)

    def drawBackground(self, painter: QPainter, exposed: QRectF) -> None:
        painter.fillRect(exposed, QColor(theme.colours.value.panel))
        painter.fillRect(self._bounds() if self.picture else exposed, QColor(theme.colours.value.canvas))

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        """The marks and labels, which keep their size and look as they do in the cloud."""
        painter.setFont(self.font())
        if self.picture is None:
            return painting.draw_message(painter, QRectF(self.rect()), self.message)
        marks, bounds = self.marks, self._bounds()
        painter.setClipRect(bounds)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for source in marks.sources:
            painting.draw_box(painter, self.box_of(source), painting.SOURCE_COLOUR)
        tags: list[QRectF] = []
        for regions, colour in ((marks.sources, painting.SOURCE_COLOUR), (marks.regions, "white")):
            for region in regions:
                if region.name and (box := self.box_of(region)).intersects(bounds):
                    above = QPointF(box.center().x(), box.top())
                    tags.append(painting.draw_tag(painter, above, region.name, bounds, colour, tags))
        for pin, colour in zip(marks.pins, theme.PIN_COLOURS, strict=False):
            painting.draw_dot(painter, self.position_of(pin), colour)
        if self._corners:
            path = [self.box.mapViewToScene(point_of(corner)) for corner in self._corners]
            for pen in painting.haloed_pens("white", 1.2):
                painter.setPen(pen)
                painter.drawPolyline([*path, self._pointer])
            painting.draw_dot(painter, path[0], theme.colours.value.accent)
        if self._hover:
            painting.draw_box(painter, self._hover_box(self._hover), "white")
        if marks.selected:
            painting.draw_selection(painter, self.position_of(marks.selected))
        if bounds.height() > _LEGEND_FROM_LINES * self.fontMetrics().height():
            painting.draw_chips(
                painter, bounds.bottomLeft() + QPointF(3, -3), self.picture.scale.extras, bounds.right()
            )
        if self._left.isVisible():
            painting.draw_divider(painter, bounds.left() + self.wipe_share * bounds.width(), bounds, self._wipe_titles)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.RightButton:  # Its drag would stretch the pixels.
            return event.ignore()
        draws = self.tool == "region" or (self.tool and event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        self.box.setMouseMode(_Box.RectMode if draws else _Box.PanMode)
        self._pointer = event.position()
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()
        if not event.buttons():
            self.hovered.emit(self.pixel_at(self._pointer))
            self._regions.offer_handles(self._pointer if self.tool == "select" else None)
        if self._corners:
            self.viewport().update()
        super().mouseMoveEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.tool == "polygon":
            self._close_polygon()
        else:
            self.show_viewport(Viewport())
            self.viewport_changed.emit(self.shown_part)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._corners and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            return self._close_polygon()
        step = next((step for key, step in _ARROWS.items() if key == event.key()), None)
        if step is None or self.picture is None:
            return event.ignore()
        start = self.marks.selected or Pixel(self._shape[0] // 2, self._shape[1] // 2)
        self.clicked.emit(self._nearest_pixel(point_of((start.row + step[0], start.col + step[1]))))

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.hovered.emit(None)
        self._regions.offer_handles(None)

    def _click(self, event: Any) -> None:
        pixel = self.pixel_at(self._pointer)
        if pixel is None or event.isAccepted() or event.button() != Qt.MouseButton.LeftButton:
            return
        if self.tool != "polygon":
            pinning = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            return (self.pin_requested if pinning else self.clicked).emit(pixel)
        to_first = self.box.mapViewToScene(point_of(self._corners[0])) - self._pointer if self._corners else None
        if to_first is not None and to_first.manhattanLength() < REACH_PX:
            self._close_polygon()
        else:
            self._corners.append(corner_at(self.box.mapSceneToView(self._pointer)))

    def _close_polygon(self) -> None:
        if len(self._corners) > 2:
            corners, self._corners = self._corners, []
            self.region_drawn.emit(polygon(corners, *self._shape))

    def _report_rectangle(self, rectangle: QRectF) -> None:
        first, last = self._nearest_pixel(rectangle.topLeft()), self._nearest_pixel(rectangle.bottomRight())
        self.region_drawn.emit(Region(first.row, first.col, last.row, last.col))

    def _report_viewport(self) -> None:
        seen, (rows, cols) = self.box.viewRect(), self._shape
        zoom, centre = max(cols / seen.width(), 1), seen.center()
        self.shown_part = replace(self.shown_part, zoom=zoom, centre_x=centre.x() / cols, centre_y=centre.y() / rows)
        self._place_wipe()
        self.viewport_changed.emit(self.shown_part)

    def _move_wipe(self) -> None:
        self.wipe_share = float(np.interp(self._divider.value(), self.box.viewRange()[0], (0, 1)))
        self._place_wipe()

    def _place_wipe(self) -> None:
        edge = float(np.interp(self.wipe_share, (0, 1), self.box.viewRange()[0]))
        self._divider.setValue(edge)
        self._left.setRect(0, 0, edge, self._shape[0])
        self.viewport().update()

    def _bounds(self) -> QRectF:
        return QRectF(self.box.geometry())

    def _hover_box(self, pixel: Pixel) -> QRectF:
        box = self.box_of(Region(pixel.row, pixel.col, pixel.row, pixel.col))
        grow = max(3 - box.width() / 2, 0)
        return box.adjusted(-grow, -grow, grow, grow)

    def _nearest_pixel(self, point: QPointF) -> Pixel:
        rows, cols = self._shape
        return Pixel(min(max(int(point.y()), 0), rows - 1), min(max(int(point.x()), 0), cols - 1))
