"""What is laid into a cloud that no pixel measured."""

from dataclasses import replace

import numpy as np

from ghostviewer.core.analysis.objects.corridor import CorridorCheck
from ghostviewer.core.analysis.objects.ground import CAMERA_UP, find_ground
from ghostviewer.core.analysis.objects.tracks import metres
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.result import Result, Status
from ghostviewer.display.cloud import GHOST
from ghostviewer.display.colours import rgb
from ghostviewer.display.highlights import OBJECT_COLOUR, Tag
from ghostviewer.display.layers import Category
from ghostviewer.display.patches import corner_rays
from ghostviewer.display.points import OPAQUE, Cloud

CLEAR = Category(-1, "Known clear", "#3ddc84")
UNKNOWN = Category(-1, "Not known to be clear", "#9aa5b1")
_FAN_OPACITY, _CARPET_OPACITY = 70, 105
_CARPET_PIECES = 24  # A piece with a corner behind the camera is not drawn.
_LIFT, _BAR = 0.05, 0.022  # Of the corridor's height: the carpet above the ground's noise, and the width of a bar.


def with_clear_fan(cloud: Cloud, result: Result) -> Cloud:
    """With a fan on the ground, which reaches in each column as far as all between floor and ceiling is known clear."""
    rays, ground = result.sensor.rays, find_ground(result)
    up, floor_m = (ground.up, -ground.sensor_height_m * (1 - _LIFT)) if ground else (CAMERA_UP, 0.0)
    farthest_m = np.linalg.norm(cloud.points_m, axis=1).max(initial=0)
    clear_m, counted = np.fmin(result.clear_m, farthest_m), result.status != Status.BAD_PIXEL
    if ground:
        counted &= ground.lies_under(rays, clear_m[..., None])[..., 0]
    if cloud.ceiling_m is not None:
        counted &= clear_m * rays[..., 1] > cloud.ceiling_m
    level_m = clear_m * np.sqrt(1 - np.minimum((rays @ up) ** 2, 1))
    reach_m = np.minimum(np.where(counted, level_m, np.inf).min(0), level_m.max(0))[:, None]
    bearings = corner_rays(rays)[len(rays) // 2]
    bearings = bearings - np.outer(bearings @ up, up)
    bearings /= np.linalg.norm(bearings, axis=1, keepdims=True)
    left, right = bearings[:-1] * reach_m, bearings[1:] * reach_m
    return _with(cloud, np.stack([0 * left, left, right, 0 * left], 1) + floor_m * up, CLEAR, _FAN_OPACITY)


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
