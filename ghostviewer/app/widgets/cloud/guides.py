"""Lines that give a cloud its scale: the range grid, the sensor's frustum and boxes."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QLineF, QPointF
from PySide6.QtGui import QColor, QPainter, QPen

from ghostviewer.core.model.arrays import Floats
from ghostviewer.display.camera import Camera
from ghostviewer.display.points import Box
from ghostviewer.display.ticks import round_step

_PIECES = 24


@dataclass(frozen=True, eq=False)
class Guide:
    lines_m: Floats
    """(lines, points, 3)"""
    labels: tuple[tuple[str, Floats], ...] = ()


def range_grid(points_m: Floats, rays: Floats) -> Guide:
    """Arcs of equal range and lines of equal bearing, at the level of the lowest points."""
    sample = points_m[:: len(points_m) // 2000 + 1]
    farthest_m = max(float(np.percentile(np.linalg.norm(sample, axis=1), 99)), 0.01)
    floor_m, step_m = float(np.percentile(sample[:, 1], 99)), round_step(farthest_m / 6)
    ranges_m = step_m * np.arange(1, np.ceil(farthest_m / step_m) + 1)
    middle_row = rays[len(rays) // 2]
    reach = min(1.25 * float(abs(np.arctan2(middle_row[:, 0], middle_row[:, 2])).max()) + 0.1, np.pi / 2)

    def place(range_m: Floats, bearing: Floats) -> Floats:
        return np.stack(np.broadcast_arrays(range_m * np.sin(bearing), floor_m, range_m * np.cos(bearing)), -1)

    arcs = place(ranges_m[:, None], np.linspace(-reach, reach, _PIECES))
    spokes = place(np.linspace(0, ranges_m[-1], _PIECES), np.linspace(-reach, reach, 5)[:, None])
    labels = tuple((f"{range_m:g} m", arc[-1]) for range_m, arc in zip(ranges_m, arcs, strict=True))
    return Guide(np.concatenate([arcs, spokes]), labels)


def frustum(points_m: Floats, rays: Floats) -> Guide:
    corners = rays[[0, 0, -1, -1], [0, -1, -1, 0]]
    corners = corners / corners[:, 2:] * float(np.percentile(points_m[:: len(points_m) // 2000 + 1, 2], 99))
    starts, ends = np.r_[corners * 0, corners], np.r_[corners, np.roll(corners, 1, axis=0)]
    return Guide(np.linspace(starts, ends, _PIECES, axis=1), (("Sensor", np.zeros(3)),))


def edges_of(box: Box) -> Guide:
    ends = np.concatenate([np.moveaxis(box.corners_m, axis, 0).reshape(2, 4, 3) for axis in range(3)], axis=1)
    return Guide(np.linspace(ends[0], ends[1], _PIECES, axis=1))


def draw_lines(painter: QPainter, guide: Guide, camera: Camera, width: int, height: int, colour: QColor) -> None:
    x, y, _ = (each.reshape(-1, _PIECES) for each in camera.project(guide.lines_m.reshape(-1, 3), width, height))
    pieces = np.stack([x[:, :-1], y[:, :-1], x[:, 1:], y[:, 1:]], -1).reshape(-1, 4)
    painter.setPen(QPen(colour, 0))
    painter.drawLines([QLineF(*piece) for piece in pieces[np.isfinite(pieces).all(1)].tolist()])


def draw_labels(
    painter: QPainter, guide: Guide, camera: Camera, width: int, height: int, colour: QColor, legend_line_px: int = 0
) -> None:
    """Those that would be cut off, crowd each other or lie under the legend are left out."""
    painter.setPen(colour)
    last_x = last_y = -100.0
    across, down, _ = camera.project(np.array([point_m for _, point_m in guide.labels]), width, height)
    for (text, _), x, y in zip(guide.labels, across.tolist(), down.tolist(), strict=True):
        right, bottom = x + 4 + painter.fontMetrics().horizontalAdvance(text), y + 4
        under_bar = right > width - 4 * legend_line_px and bottom > height - 10 * legend_line_px
        clear = right < width and bottom < height - 1.6 * legend_line_px and not under_bar
        if clear and (abs(x - last_x) > 36 or abs(y - last_y) > 14):
            painter.drawText(QPointF(x + 4, bottom), text)
            last_x, last_y = x, y
