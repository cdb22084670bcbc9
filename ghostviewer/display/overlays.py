"""What is laid into a cloud that no pixel measured."""

from dataclasses import replace

import numpy as np

from ghostviewer.core.analysis.objects.corridor import CorridorCheck
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.result import Result
from ghostviewer.core.analysis.objects.tracks import metres
from ghostviewer.display.cloud import GHOST
from ghostviewer.display.highlights import OBJECT_COLOUR, Tag
from ghostviewer.display.colours import rgb
from ghostviewer.display.layers import Category
from ghostviewer.display.patches import corner_rays
from ghostviewer.display.points import OPAQUE, Cloud

CLEAR = Category(-1, "Known clear", "#3ddc84")
UNKNOWN = Category(-1, "Not known to be clear", "#9aa5b1")
_FAN_OPACITY, _CARPET_OPACITY = 70, 105
_CARPET_PIECES = 24  # A piece with a corner behind the camera is not drawn.
_LIFT, _BAR = 0.05, 0.022  # Of the corridor's height: the carpet above the ground's noise, and the width of a bar.


def with_clear_fan(cloud: Cloud, result: Result) -> Cloud:
    """With a fan at the sensor's height, which reaches as far as each column's level ray is known to be clear."""
    rays, columns = result.sensor.rays, np.arange(result.sensor.cols)
    level = abs(rays[..., 1]).argmin(0)
    farthest_m = np.linalg.norm(cloud.points_m, axis=1).max(initial=0)
    clear_m = np.minimum(np.nan_to_num(result.clear_m[level, columns]), farthest_m)[:, None]
    corners = corner_rays(rays)
    sides = [(corners[level, columns + side] + corners[level + 1, columns + side]) / 2 * clear_m for side in (0, 1)]
    return _with(cloud, np.stack([0 * sides[0], *sides, 0 * sides[0]], 1), CLEAR, _FAN_OPACITY)


def with_corridor(cloud: Cloud, check: CorridorCheck) -> Cloud:
    """With the corridor's floor up to its first obstacle: green as far as it is known to be clear, and then grey."""
    end_m = min(check.after_m, check.corridor.length_m)
    known_m = end_m if check.clear_end == "obstacle" else check.clear_m
    for category, start_m, stop_m in ((CLEAR, 0.0, known_m), (UNKNOWN, known_m, end_m)):
        if start_m < stop_m:
            frames = np.array([check.corners_m(each) for each in np.linspace(start_m, stop_m, _CARPET_PIECES + 1)])
            across = frames[:, :2] + _LIFT * (frames[:, :1:-1] - frames[:, :2])
            cloud = _with(cloud, np.concatenate([across[:-1], across[1:, ::-1]], 1), category, _CARPET_OPACITY)
    return cloud


def with_obstacles(cloud: Cloud, check: CorridorCheck) -> tuple[Cloud, tuple[Tag, ...]]:
    """With a gate at the corridor's first obstacle, and another where an uncorrected sensor would have stopped."""
    gates = [(check.after_m, "Obstacle", OBJECT_COLOUR)]
    if check.before_is_phantom:
        gates.append((check.before_m, "Uncorrected: phantom", GHOST.colour))
    tags = []
    for ahead_m, words, colour in gates:
        if np.isfinite(ahead_m):
            cloud = with_gate(cloud, check, ahead_m, colour)
            tags.append((check.corners_m(ahead_m)[2:].mean(0), f"{words} at {metres(ahead_m)}", colour))
    return cloud, tuple(tags)


def with_gate(cloud: Cloud, check: CorridorCheck, ahead_m: float, colour: str) -> Cloud:
    """With a frame across the corridor, and a line on its floor for the view from above."""
    bar_m = _BAR * check.corridor.height_m
    outer = check.corners_m(ahead_m - 2 * bar_m)
    outer[:2] += _LIFT * (outer[:1:-1] - outer[:2])
    inner = outer + bar_m * np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) @ check.axes[:2]
    bars = np.stack([outer, np.roll(outer, -1, 0), np.roll(inner, -1, 0), inner], 1)
    line = np.concatenate([inner[:2], inner[1::-1] - 3 * bar_m * check.axes[2]])
    return cloud.with_patches(np.concatenate([bars, line[None]]), np.array([*rgb(colour), OPAQUE]))


def _with(cloud: Cloud, patches_m: Floats, category: Category, opacity: int) -> Cloud:
    cloud = cloud.with_patches(patches_m, np.array([*rgb(category.colour), opacity]))
    return replace(cloud, scale=cloud.scale.with_extras(dict.fromkeys((*cloud.scale.extras, category))))
