"""Regions as pyqtgraph ROIs. Their insides take no clicks or drags, which are the map's."""

from collections.abc import Callable
from dataclasses import replace
from math import dist, inf

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QColor, QPolygonF
from PySide6.QtWidgets import QGraphicsPolygonItem

from ghostviewer.app.widgets import painting
from ghostviewer.core.analysis.regions import Corner, Region, polygon

REACH_PX = 8
_IGNORED = QColor(40, 42, 48, 190)


def point_of(corner: Corner) -> QPointF:
    """A map's coordinates count pixels from the frame's top left edge."""
    return QPointF(corner[1] + 0.5, corner[0] + 0.5)


def corner_at(point: QPointF) -> Corner:
    return round(point.y() - 0.5, 2), round(point.x() - 0.5, 2)


def rectangle_of(region: Region) -> QRectF:
    return QRectF(region.left, region.top, region.right - region.left + 1, region.bottom - region.top + 1)


class RegionItems:
    """The regions of one map. `on_edit` is told what one has become when its handle is let go."""

    def __init__(self, box: pg.ViewBox, on_edit: Callable[[Region], object]) -> None:
        self._box, self._on_edit = box, on_edit
        self._items: list[tuple[Region, pg.ROI]] = []
        self._in_reach: tuple[Region, pg.ROI] | None = None
        self._idle = QTimer(box, singleShot=True, interval=1)
        self._idle.timeout.connect(self._prepare_one)

    def show(self, regions: tuple[Region, ...], shape: tuple[int, int]) -> None:
        for _, item in self._items:
            self._box.removeItem(item)
            item.deleteLater()
        self._items, self._in_reach = [(each, _item_for(each, shape, self._on_edit)) for each in regions], None
        for _, item in self._items:
            self._box.addItem(item, ignoreBounds=True)
        self._idle.start()

    def _prepare_one(self) -> None:
        """Handles take time to make, so one region gets them in each turn of the event loop."""
        if bare := next((pair for pair in self._items if not pair[1].handles), None):
            _add_handles(*bare)
            self._idle.start()

    def offer_handles(self, pointer: QPointF | None) -> None:
        """Each handle in view slows every move, so only those of the nearest region under the pointer are shown."""
        nearest, least = None, inf
        if pointer is not None and self._items:
            reach = QPointF(REACH_PX, REACH_PX)
            around = self._box.mapSceneToView(QRectF(pointer - reach, pointer + reach)).boundingRect()
            at = corner_at(around.center())
            for region, item in self._items:
                corners = region.corners or ((region.top, region.left), (region.bottom, region.right))
                if (
                    rectangle_of(region).intersects(around)
                    and (apart := min(dist(at, each) for each in corners)) < least
                ):
                    nearest, least = (region, item), apart
        if nearest != self._in_reach:
            if nearest and not nearest[1].handles:
                _add_handles(*nearest)
            for pair in filter(None, (self._in_reach, nearest)):
                _show_handles(pair[1], pair is nearest)
            self._in_reach = nearest


def _add_handles(region: Region, roi: pg.ROI) -> None:
    with QSignalBlocker(roi):
        for corner in region.corners:
            roi.addFreeHandle(point_of(corner))
        if not region.corners:
            roi.addTranslateHandle((0, 0))
            roi.addScaleHandle((1, 1), (0, 0))
    _show_handles(roi, False)


def _show_handles(roi: pg.ROI, shown: bool) -> None:
    for handle in roi.getHandles():
        handle.setVisible(shown)


def _item_for(region: Region, shape: tuple[int, int], on_edit: Callable[[Region], object]) -> pg.ROI:
    style = {"pen": pg.mkPen(None), "handlePen": "white", "movable": False, "rotatable": False}
    if region.corners:  # A PolyLineROI would add 0.7 ms an edge to every move of the pointer.
        roi = pg.ROI((0, 0), **style)
    else:
        box, frame = rectangle_of(region), QRectF(0, 0, shape[1], shape[0])
        roi = pg.ROI(box.topLeft(), box.size(), maxBounds=frame, scaleSnap=True, translateSnap=True, **style)
    edges = QGraphicsPolygonItem(roi), QGraphicsPolygonItem(roi)
    line = Qt.PenStyle.DashLine if region.ignored else Qt.PenStyle.SolidLine
    for edge, pen in zip(edges, painting.haloed_pens("white", 1.2, line), strict=True):
        pen.setCosmetic(True)
        edge.setPen(pen)
    edges[0].setBrush(_IGNORED if region.ignored else Qt.BrushStyle.NoBrush)

    def outline() -> QPolygonF:
        if region.corners:
            return QPolygonF([handle.pos() for handle in roi.getHandles()] or list(map(point_of, region.corners)))
        return QPolygonF(roi.boundingRect())

    def edited() -> Region:
        corners = [corner_at(roi.mapToParent(point)) for point in outline().toList()]
        if region.corners:
            return polygon(corners, *shape)
        (top, left), (bottom, right) = min(corners), max(corners)
        return replace(polygon([(top + 0.5, left + 0.5), (bottom - 0.5, right - 0.5)], *shape), corners=())

    def follow() -> None:
        for edge in edges:
            edge.setPolygon(outline())

    follow()
    roi.sigRegionChanged.connect(follow)
    roi.sigRegionChangeFinished.connect(lambda: on_edit(replace(edited(), name=region.name, ignored=region.ignored)))
    return roi
