"""How a slide looks, on a page of 1920 x 1080 units that is scaled to the screen."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen
from PySide6.QtSvg import QSvgRenderer

from ghostviewer.app.demo import stage
from ghostviewer.app.demo.limits_painter import paint_blind, paint_measured
from ghostviewer.app.demo.stage import ACCENT, CARD, FAINT, MUTED, RULE, TEXT, draw_box, draw_text, set_type
from ghostviewer.app.demo.zones import Zones, draw_zones
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.model.lens import points_from_ranges
from ghostviewer.display.camera import Camera
from ghostviewer.display.cloud import GHOST
from ghostviewer.workflows.presenting.story import BACKDROP, RECOVERED, Headline, StoryView, fitted_camera
from ghostviewer.workflows.presenting.tour import STEPS, Slide

PAGE = QRectF(0, 0, 1920, 1080)
STAGE = QRectF(680, 110, 1180, 810)
INSET = QRectF(80, 680, 320, 240)
_MEASURED = QRectF(STAGE.left(), STAGE.top(), STAGE.width(), 340)
_BLIND_CLOUD = QRectF(STAGE.left(), 480, 540, 440)
_BLIND_FIGURES = QRectF(1240, 490, 620, 420)
_BELOW_TAGS = STAGE.adjusted(0, 60, 0, 0)
_WORDS = QRectF(80, 160, 550, 490)
_LEGEND = QRectF(STAGE.left(), 930, STAGE.width(), 50)
_WIDE_LEGEND = QRectF(60, 946, 1800, 44)
_FOOT = QRectF(80, 1000, 1780, 40)
_WRAP = Qt.TextFlag.TextWordWrap.value
_CENTRE = Qt.AlignmentFlag.AlignCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


@dataclass(frozen=True)
class Moment:
    """What changes while one slide is up."""

    camera: Camera
    progress: float
    """How far the fade has got, from 0 to 1."""
    region: Region | None
    photo: QImage | None
    zones: tuple[Zones, ...] = ()
    """In place of the slide's view and its earlier one, for a sensor of few pixels."""


def paint_frame(
    painter: QPainter, step: int, slide: Slide, name: str, simulated: bool, hint: str, moment: Moment
) -> None:
    """All but the stage and the small map."""
    if slide.stage == "drive":
        draw_text(painter, QRectF(60, 44, 1480, 76), slide.title, 54, TEXT, bold=True)
        set_type(painter, 26, MUTED)
        painter.drawText(QRectF(60, 128, 1800, 84), _WRAP, slide.text)
        stage.draw_legend(painter, slide.legend, _WIDE_LEGEND, 22)
    else:
        set_type(painter, 24, ACCENT, bold=True)
        painter.drawText(QPointF(_WORDS.left(), 134), f"{step + 1} / {len(STEPS)}")
        _paint_words(painter, slide)
        if moment.photo is None and slide.stage != "numbers":
            stage.draw_legend(painter, slide.legend, _LEGEND, 25)
    for index in range(len(STEPS)):
        dash = QRectF(_FOOT.left() + 46 * index, _FOOT.center().y() - 3, 38, 6)
        draw_box(painter, dash, ACCENT if index <= step else RULE, 3)
    set_type(painter, 20, FAINT)
    painter.drawText(_FOOT, _RIGHT, hint)
    heading = QRectF(STAGE.left(), 40, STAGE.width(), 46)
    if slide.stage == "limits":  # Each of its halves has a badge of its own.
        paint_measured(painter, _MEASURED)
        paint_blind(painter, _BLIND_FIGURES, slide, simulated=simulated)
    elif simulated:
        heading.setRight(stage.draw_badge(painter, heading, simulated=True).left() - 24)
    set_type(painter, 22, FAINT)
    painter.drawText(heading, _RIGHT, painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 800))


def paint_inset(painter: QPainter, slide: Slide, moment: Moment) -> None:
    draw_box(painter, INSET.adjusted(-4, -4, 4, 4), CARD, 6)
    stage.draw_map(painter, slide.view, INSET)
    if slide.stage == "fade" and slide.earlier:
        painter.setOpacity(1 - moment.progress)
        stage.draw_map(painter, slide.earlier, INSET)
        painter.setOpacity(1)
    _paint_marks(painter, slide, moment, stage.map_rectangle(slide.view, INSET))
    set_type(painter, 20, FAINT)
    painter.drawText(QPointF(INSET.left(), INSET.bottom() + 38), "As the sensor faces it")


def moving_part(slide: Slide) -> QRectF:
    """`paint_stage` draws nothing outside it, and `paint_frame` nothing inside."""
    return _BLIND_CLOUD if slide.stage == "limits" else STAGE


def paint_stage(painter: QPainter, slide: Slide, moment: Moment) -> None:
    if moment.photo is not None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(stage.fitted(moment.photo.width(), moment.photo.height(), STAGE), moment.photo)
    elif slide.stage == "histogram":
        drawing = QSvgRenderer(slide.svg.encode())
        drawing.render(painter, stage.fitted(drawing.viewBoxF().width(), drawing.viewBoxF().height(), STAGE))
    elif slide.stage == "numbers":
        _paint_headlines(painter, slide.headlines)
    elif slide.stage == "limits":
        stage.draw_view(painter, slide.view, moment.camera, _BLIND_CLOUD)
    elif slide.stage == "map":
        stage.draw_map(painter, slide.view, STAGE)
        _paint_marks(painter, slide, moment, stage.map_rectangle(slide.view, STAGE))
    else:
        _paint_clouds(painter, slide, moment)


def _paint_words(painter: QPainter, slide: Slide) -> None:
    set_type(painter, 54, TEXT, bold=True)
    painter.drawText(_WORDS, _WRAP, slide.title)
    rest = _WORDS.adjusted(0, painter.boundingRect(_WORDS, _WRAP, slide.title).height() + 26, 0, 0)
    for size_px in range(31, 15, -1):
        set_type(painter, size_px, MUTED)
        if painter.boundingRect(rest, _WRAP, slide.text).height() <= rest.height():
            break
    painter.drawText(rest, _WRAP, slide.text)


def _paint_clouds(painter: QPainter, slide: Slide, moment: Moment) -> None:
    def draw(view: StoryView, index: int) -> None:
        if moment.zones:
            draw_zones(painter, moment.zones[index], moment.region, _BELOW_TAGS)
        else:
            stage.draw_view(painter, view, moment.camera, STAGE)

    if slide.earlier is None or moment.progress > 0:
        draw(slide.view, 0)
    if slide.earlier and moment.progress < 1:
        painter.setOpacity(1 - moment.progress)
        if not moment.zones:
            painter.fillRect(STAGE, QColor(BACKDROP))
        draw(slide.earlier, 1)
        painter.setOpacity(1)
    if moment.zones:
        set_type(painter, 25, MUTED)
        caption = QRectF(STAGE.topLeft(), _BELOW_TAGS.topRight())
        painter.drawText(caption, _CENTRE, "Each card is one pixel, with the distances of its echoes")
    if slide.pixel and slide.view.rays is not None:
        row, col = slide.pixel
        at = np.s_[row : row + 1, col : col + 1]
        point_m = points_from_ranges(slide.view.range_m[at], slide.view.rays[at])[0]
        x, y, _ = fitted_camera(moment.camera, *(size := (STAGE.width(), STAGE.height()))).project(point_m, *size)
        if STAGE.contains(place := STAGE.topLeft() + QPointF(x[0], y[0])) and np.isfinite(x[0]):
            _paint_ring(painter, place, 16)


def _paint_marks(painter: QPainter, slide: Slide, moment: Moment, area: QRectF) -> None:
    pitch = area.width() / slide.view.range_m.shape[1]
    if region := moment.region:
        box = QRectF(region.left, region.top, region.right + 1 - region.left, region.bottom + 1 - region.top)
        painter.setPen(QPen(QColor(TEXT), 2))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(QRectF(area.topLeft() + box.topLeft() * pitch, box.size() * pitch) & area)
    if slide.pixel:
        _paint_ring(painter, area.topLeft() + QPointF(slide.pixel[1] + 0.5, slide.pixel[0] + 0.5) * pitch, 10)


def _paint_ring(painter: QPainter, centre: QPointF, radius: float) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for colour, width in ((BACKDROP, 7), (TEXT, 3)):
        painter.setPen(QPen(QColor(colour), width))
        painter.drawEllipse(centre, radius, radius)


def _paint_headlines(painter: QPainter, headlines: tuple[Headline, ...]) -> None:
    gap = 26
    height = (STAGE.height() - gap * (len(headlines) - 1)) / len(headlines)
    for index, headline in enumerate(headlines):
        card = QRectF(STAGE.left(), STAGE.top() + index * (height + gap), STAGE.width(), height)
        draw_box(painter, card, CARD, 18)
        figure = QRectF(card.left(), card.top(), 640, height)
        set_type(painter, 80, RECOVERED.colour if index < len(headlines) - 1 else TEXT, bold=True)
        painter.drawText(figure, _RIGHT, headline.value)
        figure.setRight(figure.right() - painter.fontMetrics().horizontalAdvance(headline.value))
        if headline.before:
            set_type(painter, 42, MUTED if headline.before == headline.value else GHOST.colour)
            painter.drawText(figure, _RIGHT, f"{headline.before} → ")
        set_type(painter, 34, TEXT, bold=True)
        painter.drawText(QPointF(card.left() + 680, card.center().y() - 6), headline.title)
        draw_text(painter, QRectF(card.left() + 680, card.center().y() + 8, 480, 32), headline.detail, 23, MUTED)
