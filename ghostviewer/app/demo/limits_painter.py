"""The last step: the figures from a real sensor, above what is still blind in the frame on show."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from ghostviewer.app.demo import stage
from ghostviewer.app.demo.stage import CARD, FAINT, MUTED, TEXT, draw_box, draw_text
from ghostviewer.display.cloud import BLINDED, GHOST
from ghostviewer.workflows.presenting import measured
from ghostviewer.workflows.presenting.tour import Slide

_PAD, _ROW, _NAMES, _FIGURE = 32, 46, 300, 110


def paint_measured(painter: QPainter, card: QRectF) -> None:
    """Both kinds of error, on one scale."""
    draw_box(painter, card, CARD, 18)
    inside = card.adjusted(_PAD, 16, -_PAD, -12)
    line = QRectF(inside.left(), inside.top(), inside.width(), _ROW)
    draw_text(painter, line, f"A real {measured.SENSOR}, {measured.ZONES:,} zones", 30, TEXT, bold=True)
    stage.draw_badge(painter, line, simulated=False)
    width = (inside.width() - _NAMES) / 2
    most = max(max(row.ghosts_kept, row.surfaces_lost) for row in measured.ERRORS)
    for column, (title, colour) in enumerate((("Ghosts kept", GHOST.colour), ("Real surfaces lost", BLINDED.colour))):
        cell = QRectF(inside.left() + _NAMES + column * width, line.bottom() + 8, width, _ROW)
        draw_text(painter, cell, title, 23, MUTED)
        for row in measured.ERRORS:
            cell.translate(0, _ROW)
            count = (row.ghosts_kept, row.surfaces_lost)[column]
            length = (width - _FIGURE) * count / most
            draw_box(painter, QRectF(cell.left(), cell.top() + 9, length, _ROW - 18), colour, min(4, length / 2))
            draw_text(painter, cell.adjusted(length + 10, 0, 0, 0), f"{count:,}", 27, TEXT, bold=True)
            if not column:
                draw_text(painter, QRectF(inside.left(), cell.top(), _NAMES, _ROW), row.method, 25, TEXT)
    for up, text in enumerate((measured.CREDIT, measured.CAVEAT), 1):
        draw_text(painter, QRectF(inside.left(), inside.bottom() - 27 * up, inside.width(), 27), text, 19, FAINT)


def paint_blind(painter: QPainter, area: QRectF, slide: Slide, *, simulated: bool) -> None:
    line, headlines = QRectF(area.left(), area.top(), area.width(), _ROW), slide.headlines
    draw_text(painter, line, slide.subject, 30, TEXT, bold=True)
    if simulated:
        stage.draw_badge(painter, line.adjusted(0, 0, -_PAD, 0), simulated=True)
    height = (area.height() - _ROW - 12) / len(headlines)
    for index, headline in enumerate(headlines):
        cell = QRectF(area.left(), line.bottom() + 12 + index * height, area.width(), height)
        top, bottom = cell.adjusted(0, 0, 0, -0.42 * height), cell.adjusted(0, 0.58 * height, 0, 0)
        draw_text(painter, top, f"{headline.value} {headline.title}", 29, TEXT, bold=True)
        draw_text(painter, bottom.translated(0, -0.12 * height), headline.detail, 21, MUTED)
