"""Tracks as bars over the frames in which they are seen."""

from collections.abc import Callable, Sequence
from itertools import cycle, islice

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.basic import plain_tip
from ghostviewer.core.analysis.objects import Kind, Track

_LANES_IN_TURN = Kind.PHANTOM, Kind.SOURCE, Kind.PHANTOM, Kind.SOURCE, Kind.BLIND, Kind.OBSTACLE, Kind.OBSTACLE


def colour_of(kind: Kind) -> QColor:
    colours = theme.colours.value
    by_kind = {Kind.PHANTOM: colours.glare, Kind.SOURCE: colours.accent, Kind.BLIND: colours.warning}
    return QColor(by_kind.get(kind, colours.good))


class TrackBars(QWidget):
    """Each lane holds one kind. The tracks that come first get a place, as far as the height allows."""

    clicked = Signal(object, int)
    """The track, or None, and the frame."""

    def __init__(self, x_of: Callable[[float], float]) -> None:
        """`x_of` gives the place of a frame, so that the bars line up with a plot."""
        super().__init__()
        self._x_of, self._frame = x_of, 0
        self._tracks: Sequence[Track] = ()
        self._selected: Track | None = None
        self.setFont(theme.small_font())
        self.setAccessibleName("Tracks")
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def sizeHint(self) -> QSize:
        return QSize(400, 5 * self._lane_px)

    def show_tracks(self, tracks: Sequence[Track], selected: Track | None, frame: int) -> None:
        self._tracks, self._selected, self._frame = tracks, selected, frame
        self.update()

    def boxes(self) -> dict[Track, QRectF]:
        present = {track.kind for track in self._tracks}
        in_turn = [kind for kind in _LANES_IN_TURN if kind in present]
        kinds = sorted(islice(cycle(in_turn), self.height() // self._lane_px), key=_LANES_IN_TURN.index)
        lanes: list[list[Track]] = [[] for _ in kinds]
        boxes, start = {}, self._x_of(-0.5)
        frame_px = self._x_of(0.5) - start
        for track in self._tracks:
            first, last = track.first_frame, track.last_frame
            for number, (kind, lane) in enumerate(zip(kinds, lanes, strict=True)):
                if kind == track.kind and all(last < each.first_frame or each.last_frame < first for each in lane):
                    lane.append(track)
                    size = max((last - first + 1) * frame_px - 1, 2), self._lane_px - 2
                    boxes[track] = QRectF(start + first * frame_px, number * self._lane_px, *size)
                    break
        return boxes

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.colours.value
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for track, box in self.boxes().items():
                is_selected, colour = track is self._selected, colour_of(track.kind)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(colour if is_selected else theme.translucent(colour.name(), 0.25))
                painter.drawRoundedRect(box, 3, 3)
                inside = box.adjusted(4, 0, -2, 0)
                text = self.fontMetrics().elidedText(track.name, Qt.TextElideMode.ElideRight, int(inside.width()))
                painter.setPen(QColor(colours.panel if is_selected else colours.text))
                painter.drawText(inside, Qt.AlignmentFlag.AlignVCenter, text if len(text) > 3 else "")
            if self._tracks:
                painter.fillRect(QRectF(round(self._x_of(self._frame)), 0, 1, self.height()), QColor(colours.accent))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        start = self._x_of(0)
        if self._tracks and (frame_px := self._x_of(1) - start):
            self.clicked.emit(self._track_at(event.position()), round((event.position().x() - start) / frame_px))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            track = self._track_at(QPointF(event.pos()))
            QToolTip.showText(event.globalPos(), plain_tip(track.line() if track else ""), self)
            return True
        return super().event(event)

    @property
    def _lane_px(self) -> int:
        return self.fontMetrics().height() + 2

    def _track_at(self, position: QPointF) -> Track | None:
        return next((track for track, box in self.boxes().items() if box.contains(position)), None)
