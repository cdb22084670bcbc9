"""The section box, with a handle on each face."""

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor, QPainter

from ghostviewer.app.widgets import painting, theme
from ghostviewer.app.widgets.cloud.guides import draw_lines, edges_of
from ghostviewer.display.camera import Camera
from ghostviewer.display.points import Box

_GRIP_PX = 9
_THINNEST_M = 0.01
_END_ON = 0.15  # A face that moves this little on screen, beside one that is seen edge on, has no handle.
_NUDGE = 1e-2  # Of the camera's distance.


class SectionHandles:
    """Faces 0 to 2 are the low sides in x, y and z, and 3 to 5 the high ones."""

    def __init__(self, box: Box, camera: Camera, width: int, height: int) -> None:
        self._box, self._view = box, (camera, width, height)
        self._sides_m = np.array([box.low_m, box.high_m])
        axes, nudge_m = np.tile(np.eye(3), (2, 1)), _NUDGE * camera.distance_m
        middles_m = np.where(axes, self._sides_m.repeat(3, axis=0), self._sides_m.mean(0))
        self.places = np.column_stack(camera.project(middles_m, width, height)[:2])
        nudged = np.column_stack(camera.project(middles_m + nudge_m * axes, width, height)[:2])
        self._px_per_m = (nudged - self.places) / nudge_m
        speeds = np.nan_to_num(np.hypot(*self._px_per_m.T))
        self._faces: list[int] = np.flatnonzero(speeds > _END_ON * speeds.max()).tolist()

    def face_at(self, position: QPointF) -> int | None:
        apart = np.hypot(*(self.places - (position.x(), position.y())).T)
        return min((face for face in self._faces if apart[face] < _GRIP_PX), key=apart.__getitem__, default=None)

    def dragged(self, face: int, step: QPointF) -> Box:
        """The box once a handle has followed the mouse as closely as its axis allows."""
        if face not in self._faces:
            return self._box
        (side, axis), along, sides_m = divmod(face, 3), self._px_per_m[face], self._sides_m.copy()
        moved_m = sides_m[side, axis] + along @ (step.x(), step.y()) / (along @ along)
        opposite_m = sides_m[1 - side, axis]
        sides_m[side, axis] = max(moved_m, opposite_m + _THINNEST_M) if side else min(moved_m, opposite_m - _THINNEST_M)
        return Box.around(sides_m)

    def draw(self, painter: QPainter) -> None:
        accent = theme.colours.value.accent
        draw_lines(painter, edges_of(self._box), *self._view, QColor(accent))
        for x, y in self.places[self._faces].tolist():
            painting.draw_dot(painter, QPointF(x, y), accent, 4.5)
