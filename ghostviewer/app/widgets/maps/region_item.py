"""A region as a pyqtgraph ROI. Its inside takes no clicks or drags, which are the map's."""

from collections.abc import Callable
from dataclasses import replace

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPolygonF
from PySide6.QtWidgets import QGraphicsPolygonItem

from ghostviewer.app.widgets import painting
from ghostviewer.core.analysis.regions import Corner, Region, polygon

_IGNORED = QColor(40, 42, 48, 190)


def point_of(corner: Corner) -> QPointF:
    """A map's coordinates count pixels from the frame's top left edge."""
    return QPointF(corner[1] + 0.5, corner[0] + 0.5)


def corner_at(point: QPointF) -> Corner:
    return round(point.y() - 0.5, 2), round(point.x() - 0.5, 2)


def rectangle_of(region: Region) -> QRectF:
    return QRectF(region.left, region.top, region.right - region.left + 1, region.bottom - region.top + 1)


def region_item(region: Region, shape: tuple[int, int], on_edit: Callable[[Region], object] | None) -> pg.ROI:
    """With `on_edit` it has handles, and reports what it has become when one is let go."""
    style = {"pen": pg.mkPen(None), "handlePen": "white", "movable": False, "rotatable": False}
    if region.corners:  # A PolyLineROI would add 0.7 ms an edge to every move of the pointer.
        roi = pg.ROI((0, 0), **style)
        for corner in region.corners:
            roi.addFreeHandle(point_of(corner)).setVisible(on_edit is not None)
    else:
        box, frame = rectangle_of(region), QRectF(0, 0, shape[1], shape[0])
        roi = pg.ROI(box.topLeft(), box.size(), maxBounds=frame, scaleSnap=True, translateSnap=True, **style)
        if on_edit:
            roi.addTranslateHandle((0, 0))
            roi.addScaleHandle((1, 1), (0, 0))
    edges = QGraphicsPolygonItem(roi), QGraphicsPolygonItem(roi)
    line = Qt.PenStyle.DashLine if region.ignored else Qt.PenStyle.SolidLine
    for edge, pen in zip(edges, painting.haloed_pens("white", 1.2, line), strict=True):
        pen.setCosmetic(True)
        edge.setPen(pen)
    edges[0].setBrush(_IGNORED if region.ignored else Qt.BrushStyle.NoBrush)

    def outline() -> QPolygonF:
        if region.corners:
            return QPolygonF([handle.pos() for handle in roi.getHandles()])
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
    if on_edit:
        roi.sigRegionChangeFinished.connect(
            lambda: on_edit(replace(edited(), name=region.name, ignored=region.ignored))
        )
    return roi
