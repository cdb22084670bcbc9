"""A cloud as a picture. Without OpenGL, all of it is drawn here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.display.camera import Camera
from ghostviewer.display.colours import rgb
from ghostviewer.display.points import OPAQUE, Cloud

_SIDE_PER_SHADOW_PX = 400
_PICK_REACH_PX = 8
_SURFACE_FIRST = 0.05  # A click goes through a veil to a surface that is within this depth behind it.


@dataclass(frozen=True)
class Look:
    dot_px: int = 1
    """Every point is at least this large, so that a small obstacle far away cannot vanish."""
    solid: bool = True
    """Whether each point is drawn as the whole patch that its pixel covers."""
    shaded: bool = True


class DrawBatch(NamedTuple):
    """What is drawn in one go. Either the points or the patches may be left out."""

    points_m: Floats
    patches_m: Floats
    colours: Array
    """(n,) packed RGBA"""


Fill = Callable[[tuple[DrawBatch, DrawBatch], Floats, int, int, int], tuple[Array, Array]]
"""From the opaque and the translucent batch, a camera's matrix, the dots' size, and a width and a height, to the two
canvases that `raster` describes."""


def fill_in_software(
    batches: tuple[DrawBatch, DrawBatch], matrix: Floats, dot_px: int, width: int, height: int
) -> tuple[Array, Array]:
    from ghostviewer.display import raster

    (surfaces, veil), depths = np.zeros((2, height, width), np.uint32), np.full((height, width), np.inf, np.float32)
    for batch, canvas in zip(batches, (surfaces, veil), strict=True):
        raster.fill(*batch, matrix, dot_px, canvas, depths)
    return surfaces, veil


def draw_cloud(
    cloud: Cloud, camera: Camera, width: int, height: int, look: Look | None = None, fill: Fill = fill_in_software
) -> Array:
    """(height, width, 4) uint8 RGBA, premultiplied, and transparent where there is nothing."""
    look = look or Look()
    canvases = fill(_batches(cloud, look), camera.matrix(width, height), look.dot_px, width, height)
    return _finished(*canvases, max(round(min(width, height) / _SIDE_PER_SHADOW_PX), 1) * look.shaded)


def point_at(cloud: Cloud, camera: Camera, width: int, height: int, look: Look, x: float, y: float) -> int | None:
    """The measured point that is drawn at a place in the picture, or else the closest one nearby."""
    across, down, depth = camera.project(cloud.points_m, width, height)
    apart = np.nan_to_num(np.hypot(across - x, down - y), nan=np.inf)
    apart[cloud.pixels < 0] = np.inf
    if camera.is_overhead and cloud.ceiling_m is not None:
        apart[cloud.points_m[:, 1] <= cloud.ceiling_m] = np.inf
    covers = apart <= look.dot_px / 2
    if look.solid:
        across, down, _ = (v.reshape(-1, 4) for v in camera.project(cloud.patches_m.reshape(-1, 3), width, height))
        turns = (across - x) * np.roll(down - y, 1, 1) - (down - y) * np.roll(across - x, 1, 1)
        covers |= (abs(np.sign(turns) @ np.ones(4, np.float32)) == 4) & np.isfinite(apart)
    if covers.any():
        return int(np.where(covers, depth + _SURFACE_FIRST * (cloud.colours[:, 3] < OPAQUE), np.inf).argmin())
    return int(apart.argmin()) if apart.min(initial=np.inf) <= _PICK_REACH_PX else None


def on_backdrop(picture: Array, colour: str) -> Array:
    """(height, width, 3) of a picture from `draw_cloud` over a plain colour."""
    behind = np.outer(np.arange(255, -1, -1) / 255, rgb(colour)).astype(np.uint8)
    return np.asarray(np.minimum(picture[..., :3], 255 - (under := behind.take(picture[..., 3], axis=0))) + under)


def compile_drawing() -> None:
    """So that the first picture need not wait for it. For any thread."""
    nothing = DrawBatch(np.zeros((0, 3), np.float32), np.zeros((0, 4, 3), np.float32), np.zeros(0, np.uint32))
    _finished(*fill_in_software((nothing, nothing), Camera().matrix(1, 1), 1, 1, 1), 0)


def _finished(surfaces: Array, veil: Array, shadow_px: int) -> Array:
    from ghostviewer.display import raster

    picture = np.empty_like(surfaces)
    raster.finish(surfaces, veil, shadow_px, picture)
    return picture.view(np.uint8).reshape(*picture.shape, 4)


@lru_cache(maxsize=3)  # As many as are ever on show at once.
def _batches(cloud: Cloud, look: Look) -> tuple[DrawBatch, DrawBatch]:
    colours = np.ascontiguousarray(cloud.lit_colours if look.shaded else cloud.colours).view(np.uint32).ravel()
    opaque = cloud.colours[:, 3] == OPAQUE

    def batch(wanted: Array, *, dots: bool) -> DrawBatch:
        points_m = cloud.points_m.compress(wanted & dots, axis=0)
        return DrawBatch(points_m, cloud.patches_m.compress(wanted & look.solid, axis=0), colours[wanted])

    # A translucent dot on its own patch would show twice as strongly.
    return batch(opaque, dots=True), batch(~opaque, dots=not look.solid)
