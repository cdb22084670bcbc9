"""The drive, three abreast, on the page of `slide_painter`."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from ghostviewer.app.demo import stage
from ghostviewer.app.demo.drive_player import DrivePlayer
from ghostviewer.app.demo.stage import AMBER, CARD, FAINT, MUTED, RULE, TEXT, draw_box, draw_text
from ghostviewer.app.widgets.painting import image_of
from ghostviewer.display.camera import Camera
from ghostviewer.display.cloud import BLINDED
from ghostviewer.display.layers import Category
from ghostviewer.display.overlays import CLEAR, UNKNOWN
from ghostviewer.workflows.presenting.drive import CHILD, METHODS, PHANTOM, Sight
from ghostviewer.workflows.presenting.story import BACKDROP, SURFACE

PANES = QRectF(60, 222, 1800, 716)
"""All that changes from frame to frame lies in it."""
_GAP, _PAD = 24, 20
_HEADING, _CLOUD_HEIGHT = 58, 410
_CLOSE_UP = (168, 112)
_LANE_COLOURS = {"right": CLEAR.colour, "phantom": PHANTOM.colour, "missed": BLINDED.colour}
_CHILD_COLOURS = {
    None: FAINT,
    "seen": CHILD.colour,
    "partly seen": AMBER,
    "flagged": AMBER,
    "buried": PHANTOM.colour,
    "lost": BLINDED.colour,
}
_RIGHT = Qt.AlignmentFlag.AlignRight


def pane_of(index: int) -> QRectF:
    width = (PANES.width() - _GAP * (len(METHODS) - 1)) / len(METHODS)
    return QRectF(PANES.left() + index * (width + _GAP), PANES.top(), width, PANES.height())


def strip_of(index: int) -> QRectF:
    """The pane's timeline."""
    pane = pane_of(index)
    return QRectF(pane.left() + _PAD, pane.bottom() - 34, pane.width() - 2 * _PAD, 14)


def frame_at(place: QPointF, count: int) -> int | None:
    for strip in map(strip_of, range(len(METHODS))):
        if strip.adjusted(-_PAD, -_PAD, _PAD, _PAD).contains(place):
            return int((place.x() - strip.left()) / strip.width() * count)
    return None


def drive_legend(player: DrivePlayer) -> tuple[Category, ...]:
    """Whatever any frame needs, so that it does not flicker."""
    marks = (mark for frame in player.frames for sight in frame.sights for mark in sight.legend)
    return tuple(dict.fromkeys((SURFACE, PHANTOM, CHILD, *marks, CLEAR, UNKNOWN)))


def paint_drive(painter: QPainter, player: DrivePlayer, camera: Camera) -> None:
    panes = [pane_of(index) for index in range(len(METHODS))]
    for pane, title in zip(panes, METHODS.values(), strict=True):
        draw_box(painter, pane, CARD, 16)
        draw_text(painter, QRectF(pane.left() + _PAD, pane.top(), pane.width(), _HEADING), title, 28, TEXT, bold=True)
    for index, (pane, sight, cloud) in enumerate(zip(panes, player.frame.sights, player.clouds, strict=True)):
        window = QRectF(pane.left() + 2, pane.top() + _HEADING, pane.width() - 4, _CLOUD_HEIGHT)
        painter.fillRect(window, QColor(BACKDROP))
        stage.draw_cloud(painter, cloud, camera, window)
        below = QRectF(pane.left() + _PAD, window.bottom() + _PAD, pane.width() - 2 * _PAD, _CLOSE_UP[1])
        _paint_verdicts(painter, sight, player.frame.child_window, below)
        _paint_timeline(painter, [frame.sights[index] for frame in player.frames], player, strip_of(index))
    state = "paused" if player.paused else "" if player.complete else "simulating as it goes"
    clock = "  ·  ".join(filter(None, (state, f"{player.frame.time_s:.1f} s")))
    heading = QRectF(panes[0].left(), PANES.top(), panes[0].width() - _PAD, _HEADING)
    draw_text(painter, heading, clock, 20, FAINT, align=_RIGHT)


def _paint_verdicts(painter: QPainter, sight: Sight, child_window: tuple[slice, slice] | None, area: QRectF) -> None:
    colour, lane = _LANE_COLOURS[sight.outcome], sight.lane
    banner = QRectF(area.left(), area.top() - 4, area.width(), 40)
    draw_text(painter, banner, sight.lane_words, 29, TEXT if sight.outcome == "right" else colour, bold=True)
    close_up = QRectF(area.right() - _CLOSE_UP[0], banner.bottom() + 10, *_CLOSE_UP)
    words = QRectF(area.left(), banner.bottom() + 6, close_up.left() - area.left() - 10, 36)
    draw_text(painter, words, sight.child_words, 23, _CHILD_COLOURS[sight.child])
    draw_text(painter, words.translated(0, 36), f"Lane known clear to {lane.clear_m:.1f} m", 23, MUTED)
    if child_window:
        painter.fillRect(close_up, QColor(BACKDROP))
        painter.drawImage(close_up, image_of(sight.view.colours[child_window]))


def _paint_timeline(painter: QPainter, sights: Sequence[Sight], player: DrivePlayer, strip: QRectF) -> None:
    step = strip.width() / player.count
    painter.fillRect(strip, QColor(RULE))
    for index, sight in enumerate(sights):
        colour = "#2c6e55" if sight.outcome == "right" else _LANE_COLOURS[sight.outcome]
        painter.fillRect(QRectF(strip.left() + index * step, strip.top(), step - 1.5, strip.height()), QColor(colour))
    cursor = QRectF(strip.left() + (player.index + 0.5) * step - 3, strip.top() - 5, 4, strip.height() + 10)
    draw_box(painter, cursor, TEXT, 2)
    phantoms, missed = (sum(sight.outcome == each for sight in sights) for each in ("phantom", "missed"))
    tally = f"Phantom in {phantoms} of {len(sights)} frames" + f", missed in {missed}" * bool(missed)
    draw_text(painter, QRectF(strip.left(), strip.top() - 40, strip.width() - _CLOSE_UP[0], 32), tally, 20, MUTED)
