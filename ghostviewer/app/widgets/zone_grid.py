"""Every zone's histogram, laid out as the zones look at the scene."""

from dataclasses import dataclass

import numpy as np
from pyqtgraph import functions as plotting
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetricsF, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QSizePolicy, QWidget

from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.painting import draw_message
from ghostviewer.core.analysis.firmware import ZoneMatch, matches_of
from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.result import Result, Status, Verdict
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.display.layers import STATUS_CATEGORIES, VERDICT_CATEGORIES
from ghostviewer.workflows.session.view_state import Pixel

MOST_ZONES = 256
_GAP_PX, _MARK_PX = 3.0, 3.0
_UNMARKED = (Verdict.NONE, Verdict.NOISE, Verdict.GATED)
_DISPUTED = (ZoneMatch.GHOST, ZoneMatch.DIFFERS, ZoneMatch.FIRMWARE_ONLY)
_LEFT, _RIGHT = (Qt.AlignmentFlag.AlignTop | side for side in (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight))


@dataclass(frozen=True, eq=False)
class ZoneFrame:
    counts: Array
    sensor: Sensor
    result: Result | None
    firmware_m: Floats | None
    log: bool


def _heights(zones: ZoneFrame) -> Floats:
    """(rows, cols, bins) from 0 to 1. Each zone has its own scale, or ambient light would flatten every echo."""
    values = np.log1p(zones.counts, dtype=float) if zones.log else zones.counts.astype(float)
    # Zeros that pad a histogram are no part of its floor.
    floor = np.where(values > 0, values, values.max(-1, keepdims=True)).min(-1, keepdims=True)
    # Nor may the package's own return, which the range gate leaves out, set the top.
    gate_m, first = zones.sensor.range_gate_m, 0
    if gate_m and zones.result:
        first = int(np.clip(zones.result.timing.time_bins(np.array(gate_m[0])), 0, values.shape[-1] - 1))
    top = values[..., first:].max(-1, keepdims=True)
    return np.asarray(((values - floor) / np.maximum(top - floor, 1e-9)).clip(0, 1))


class ZoneGrid(QWidget):
    hovered = Signal(object)
    clicked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.zones: ZoneFrame | None = None
        self._message = ""
        self._selected: Pixel | None = None
        self.setMouseTracking(True)
        self.setMinimumSize(160, 120)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setFont(theme.small_font())

    def show_zones(self, zones: ZoneFrame | None, message: str = "") -> None:
        self.zones, self._message = zones, message
        self.update()

    def show_selected(self, pixel: Pixel | None) -> None:
        if pixel != self._selected:
            self._selected = pixel
            self.update()

    def cell(self, row: int, col: int) -> QRectF:
        assert self.zones
        rows, cols = self.zones.counts.shape[:2]
        width, height = self.width() / cols, (self.height() - self.fontMetrics().height() - _GAP_PX) / rows
        return QRectF(col * width, row * height, width - _GAP_PX, height - _GAP_PX)

    def texts(self, row: int, col: int) -> tuple[str, str]:
        """Our ranges, or the chosen one in a narrow cell, or why there is none; and the firmware's."""
        assert self.zones
        result, firmware_m, ours = self.zones.result, self.zones.firmware_m, ""
        if result and np.isfinite(result.range_m[row, col]):
            ours = ", ".join(f"{each:.2f}" for each in result.echo_range_m[row, col][result.echo_kept[row, col]])
            if self.fontMetrics().horizontalAdvance(f"{ours}   0.00") > self.cell(row, col).width():
                ours = f"{result.range_m[row, col]:.2f}"
        elif result and result.status[row, col] != Status.NO_RETURN:
            ours = STATUS_CATEGORIES[result.status[row, col]].title.split()[0]
        return ours, f"{firmware_m[row, col]:.2f}" if firmware_m is not None and firmware_m[row, col] > 0 else ""

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.hovered.emit(self._zone_at(event.position()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if zone := self._zone_at(event.position()):
            self.clicked.emit(zone)

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if (zones := self.zones) is None:
                return draw_message(painter, QRectF(self.rect()), self._message)
            disputed = np.zeros(zones.counts.shape[:2], bool)
            if zones.result and zones.firmware_m is not None:
                disputed = np.isin(matches_of(zones.result, zones.firmware_m)[0], _DISPUTED)
            heights = _heights(zones)
            for row, col in np.ndindex(disputed.shape):
                self._paint_zone(painter, zones, (row, col), heights[row, col], bool(disputed[row, col]))
            self._paint_key(painter, zones)
            if self._selected:
                painter.setPen(QPen(QColor(theme.colours.value.accent), 2))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(self.cell(self._selected.row, self._selected.col).adjusted(1, 1, -1, -1))

    def _zone_at(self, position: QPointF) -> Pixel | None:
        if self.zones is None:
            return None
        first, (rows, cols) = self.cell(0, 0), self.zones.counts.shape[:2]
        row, col = position.y() // (first.height() + _GAP_PX), position.x() // (first.width() + _GAP_PX)
        return Pixel(int(row), int(col)) if 0 <= row < rows and 0 <= col < cols else None

    def _paint_zone(
        self, painter: QPainter, zones: ZoneFrame, at: tuple[int, int], heights: Floats, disputed: bool
    ) -> None:
        colours, cell, result = theme.colours.value, self.cell(*at), zones.result
        painter.fillRect(cell, QColor(colours.warning_wash if disputed else colours.canvas))
        metrics = QFontMetricsF(self.font())
        worded = cell.height() > 2 * metrics.height()
        plot = cell.adjusted(_MARK_PX, _MARK_PX + worded * metrics.height(), -_MARK_PX, -2)
        bin_px, bad = plot.width() / len(heights), result and result.status[at] == Status.BAD_PIXEL
        x, y = plot.left() + (np.arange(len(heights)) + 0.5) * bin_px, plot.bottom() - heights * plot.height()

        def place(range_m: float) -> float:
            assert result
            offset_m = 0 if zones.sensor.range_offset_m is None else zones.sensor.range_offset_m[at]
            return plot.left() + bin_px * float(
                np.clip(result.timing.time_bins(np.array(range_m + offset_m)), 0, len(heights))
            )

        if result and zones.firmware_m is not None and zones.firmware_m[at] > 0:
            painter.setPen(QPen(QColor(colours.accent), 1, Qt.PenStyle.DashLine))
            painter.drawLine(
                QLineF(place(zones.firmware_m[at]), plot.top(), place(zones.firmware_m[at]), plot.bottom())
            )
        painter.setPen(QColor(colours.border if bad else colours.muted))
        painter.drawPolyline(_polygon(x, y))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for slot, verdict in enumerate(result.echo_verdict[at] if result else ()):
            if result and verdict not in _UNMARKED:
                across = place(result.echo_measured_range_m[*at, slot])
                _paint_mark(painter, QPointF(across, y[abs(x - across) <= 2 * bin_px].min()), verdict)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        line, room = cell.adjusted(_MARK_PX, 1, -_MARK_PX, 0), cell.width() - 2 * _MARK_PX
        for text, side, colour in zip(self.texts(*at), (_LEFT, _RIGHT), (colours.text, colours.accent), strict=True):
            if (room := room - metrics.horizontalAdvance(text)) >= 0:
                painter.setPen(QColor(colour))
                painter.drawText(line, side, text)

    def _paint_key(self, painter: QPainter, zones: ZoneFrame) -> None:
        colours, metrics, result = theme.colours.value, QFontMetricsF(self.font()), zones.result
        if result is None:
            return
        at = QPointF(0, self.height() - metrics.descent() - 1)
        entries: list[tuple[str, str, int]] = [("Our range (m)", colours.text, 0)]
        entries += [("┆ The firmware's (shaded: not ours)", colours.accent, 0)] * (zones.firmware_m is not None)
        verdicts = np.setdiff1d(result.echo_verdict, _UNMARKED)
        entries += [(VERDICT_CATEGORIES[verdict].title, colours.muted, verdict) for verdict in verdicts]
        near_m, far_m = result.timing.range_m(np.array([0.0, result.timing.bins]))
        entries.append((f"Each plot spans {near_m:.1f} to {far_m:.1f} m", colours.muted, 0))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for text, colour, verdict in entries:
            if verdict:
                _paint_mark(painter, at + QPointF(_MARK_PX, -metrics.xHeight() / 2 - 1), verdict)
                at += QPointF(3 * _MARK_PX + 1, 0)
            if at.x() + metrics.horizontalAdvance(text) <= self.width():
                painter.setPen(QColor(colour))
                painter.drawText(at, text)
            at += QPointF(metrics.horizontalAdvance(text) + metrics.height(), 0)


def _paint_mark(painter: QPainter, at: QPointF, verdict: int) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(VERDICT_CATEGORIES[verdict].colour))
    painter.drawEllipse(at, _MARK_PX + 0.5, _MARK_PX + 0.5)


def _polygon(x: Floats, y: Floats) -> QPolygonF:
    polygon: QPolygonF = plotting.create_qpolygonf(len(x))
    plotting.ndarray_from_qpolygonf(polygon)[:] = np.c_[x, y]
    return polygon
