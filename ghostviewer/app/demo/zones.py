"""A sensor of a few zones, drawn as a card for each with its echoes: one point a zone would hide its ghosts."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from ghostviewer.app.demo import stage
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.model.result import Result, Status, Verdict
from ghostviewer.display.cloud import DOUBTFUL, GHOST, INFERRED
from ghostviewer.display.layers import STATUS_CATEGORIES, Category
from ghostviewer.workflows.presenting.story import BACKDROP, RECOVERED, SURFACE

MOST_ZONES_A_SIDE = 8
_AFTER = {Verdict.REAL: SURFACE, Verdict.RECOVERED: RECOVERED, Verdict.INFERRED: INFERRED, Verdict.DOUBTFUL: DOUBTFUL}
_BEFORE = dict.fromkeys(_AFTER, SURFACE) | {Verdict.GHOST: GHOST, Verdict.DOUBTFUL: DOUBTFUL}
_TALLEST_LINE = 64.0


@dataclass(frozen=True)
class Tag:
    row: int
    col: int
    line: int
    """An echo keeps its line when others go, so that a fade takes the ghosts alone."""
    text: str
    category: Category


@dataclass(frozen=True)
class Zones:
    rows: int
    cols: int
    lines: int
    tags: tuple[Tag, ...]

    @property
    def legend(self) -> tuple[Category, ...]:
        return tuple(dict.fromkeys(tag.category for tag in self.tags))


def zones_of(result: Result, *, corrected: bool) -> Zones:
    """Each zone's echoes, nearest first."""
    listed = np.isin(result.echo_verdict, list(_BEFORE))
    blinded, lines = result.status == Status.BLINDED, listed.cumsum(-1) - 1
    categories, range_m = (_AFTER, result.echo_range_m) if corrected else (_BEFORE, result.echo_measured_range_m)
    tags = [
        Tag(row, col, int(lines[row, col, slot]), f"{range_m[row, col, slot]:.2f} m", category)
        for row, col, slot in np.argwhere(listed).tolist()
        if (category := categories.get(result.echo_verdict[row, col, slot]))
    ]
    if corrected:
        flag = STATUS_CATEGORIES[Status.BLINDED]
        tags += [Tag(row, col, int(listed[row, col].sum()), flag.title, flag) for row, col in np.argwhere(blinded)]
    rows, cols = result.status.shape
    return Zones(rows, cols, max(int((listed.sum(-1) + blinded).max()), 1), tuple(tags))


def draw_zones(painter: QPainter, zones: Zones, region: Region | None, area: QRectF) -> None:
    """As one opaque picture, so that a fade between two leaves what they share as it is."""
    size = painter.deviceTransform().mapRect(area).size()
    picture = QImage(size.toSize().expandedTo(QSize(1, 1)), QImage.Format.Format_RGB32)
    picture.fill(QColor(BACKDROP))
    with QPainter(picture) as drawing:
        drawing.setRenderHint(QPainter.RenderHint.Antialiasing)
        drawing.setFont(painter.font())
        drawing.setWindow(area.toRect())
        _draw_cards(drawing, zones, region, area)
    painter.drawImage(area, picture)


def _draw_cards(painter: QPainter, zones: Zones, region: Region | None, area: QRectF) -> None:
    """Echoes outside the region are dimmed."""
    width, height = area.width() / zones.cols, area.height() / zones.rows
    gap = 0.03 * min(width, height)

    def card(row: int, col: int) -> QRectF:
        return QRectF(area.left() + col * width, area.top() + row * height, width, height).adjusted(
            gap, gap, -gap, -gap
        )

    for row, col in np.ndindex(zones.rows, zones.cols):
        stage.draw_box(painter, card(row, col), stage.CARD, 2 * gap)
    line = min((height - 4 * gap) / zones.lines, _TALLEST_LINE)
    for tag in zones.tags:
        is_lit = region is None or (region.top <= tag.row <= region.bottom and region.left <= tag.col <= region.right)
        painter.setOpacity(1 if is_lit else 0.3)
        box = QRectF(0, 0, min(0.8 * width, 3.6 * line), 0.84 * line)
        box.moveCenter(card(tag.row, tag.col).center())
        box.translate(0, (tag.line - (zones.lines - 1) / 2) * line)
        stage.draw_box(painter, box, tag.category.colour, box.height() / 2)
        stage.set_type(painter, max(min(0.5 * line, box.width() / 5.5), 1), BACKDROP, bold=True)
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, tag.text)
