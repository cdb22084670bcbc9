"""Telling a click from a drag."""

from PySide6.QtCore import QPointF

_SLACK_PX = 4


class Drag:
    def __init__(self, kind: str, start: QPointF) -> None:
        self.kind, self.start, self.last = kind, start, start
        self.moved = False

    def move_to(self, position: QPointF) -> QPointF | None:
        """The step since the last one; None while this may still be a click."""
        self.moved |= (position - self.start).manhattanLength() > _SLACK_PX
        if not self.moved:
            return None
        step, self.last = position - self.last, position
        return step
