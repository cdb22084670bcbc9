"""The loops that turn a cloud into pixels. Importing this loads numba, so `drawing` does it on first use.

A canvas is (height, width) uint32, with red in the lowest byte. In the canvas of surfaces, the highest byte holds
nearness: 0 where nothing is drawn. The veil is what lies in front of them and is seen through, premultiplied.
"""

from collections.abc import Callable
from typing import cast

import numpy as np

from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.display.camera import DEPTH_SPAN, NEARNESS_AT_TARGET

_wide = cast(Callable[[int], int], np.int64)  # A packed colour, with room to be scaled.
_RED_AND_BLUE, _RGB = 0x00FF00FF, 0x00FFFFFF
_STEP_NOISE = 2  # Rounding alone can bend a plane by this much nearness.
_SHADOW_PER_STEP, _DEEPEST_SHADOW = 7, 38  # Of 256, for each of four pairs of neighbours.


@helper
def _scaled(colour: int, of_256: int) -> int:
    """All four bytes at once."""
    low, high = (colour & _RED_AND_BLUE) * of_256 >> 8, (colour >> 8 & _RED_AND_BLUE) * of_256
    return low & _RED_AND_BLUE | high & _RED_AND_BLUE << 8


@helper
def _project(matrix: Floats, x: float, y: float, z: float, shape: tuple[int, ...]) -> tuple[float, float, float]:
    """x and y on the canvas, and depth, which is NaN outside the clipping planes."""
    weight = matrix[3, 0] * x + matrix[3, 1] * y + matrix[3, 2] * z + matrix[3, 3]
    depth = matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3]
    across = matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3]
    down = matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3]
    half = 0.5 / weight
    seen = 2 * DEPTH_SPAN * depth * half if abs(depth) < weight else np.nan
    return (across * half + 0.5) * shape[1], (down * half + 0.5) * shape[0], seen


@helper
def _first_pixel(edge: float, count: int) -> int:
    """The first whose centre lies at or past an edge."""
    return int(np.ceil(min(max(edge - 0.5, 0.0), count)))


@helper
def _span(canvas: Array, depths: Floats, y: int, start: int, stop: int, depth: float, step: float, colour: int) -> None:
    opacity = colour >> 24
    for x in range(start, stop):
        if depth < depths[y, x]:
            if opacity == 255:
                depths[y, x] = depth
                nearness = min(max(NEARNESS_AT_TARGET * (1 - depth) + 1.5, 1.0), 255.0)
                canvas[y, x] = colour & _RGB | int(nearness) << 24
            else:
                canvas[y, x] = _scaled(colour | 255 << 24, opacity + 1) + _scaled(_wide(canvas[y, x]), 255 - opacity)
        depth += step


@kernel
def fill(
    points_m: Floats, patches_m: Floats, colours: Array, matrix: Floats, dot_px: int, canvas: Array, depths: Floats
) -> None:
    """Draw (n, 3) points as dots and (m, 4, 3) patches, of packed colours. Only opaque ones change `depths`."""
    height, width = canvas.shape
    corners = np.empty((4, 3))
    for index in range(len(patches_m)):
        top, bottom, total = np.inf, -np.inf, 0.0
        for corner in range(4):
            at = patches_m[index, corner, 0], patches_m[index, corner, 1], patches_m[index, corner, 2]
            x, y, depth = _project(matrix, at[0], at[1], at[2], canvas.shape)
            corners[corner, 0], corners[corner, 1], corners[corner, 2] = x, y, depth
            top, bottom, total = min(top, y), max(bottom, y), total + depth
        if np.isnan(total):
            continue
        for row in range(_first_pixel(top, height), _first_pixel(bottom, height)):
            left, right, left_depth, right_depth = np.inf, -np.inf, 0.0, 0.0
            for corner in range(4):
                # From its upper end, so that two patches agree on the edge that they share.
                upper, lower = corner, (corner + 1) & 3
                if corners[upper, 1] > corners[lower, 1]:
                    upper, lower = lower, upper
                if corners[upper, 1] <= row + 0.5 < corners[lower, 1]:
                    along = (row + 0.5 - corners[upper, 1]) / (corners[lower, 1] - corners[upper, 1])
                    x = corners[upper, 0] + along * (corners[lower, 0] - corners[upper, 0])
                    depth = corners[upper, 2] + along * (corners[lower, 2] - corners[upper, 2])
                    if x < left:
                        left, left_depth = x, depth
                    if x > right:
                        right, right_depth = x, depth
            start, stop = _first_pixel(left, width), _first_pixel(right, width)
            if start < stop:
                step = (right_depth - left_depth) / (right - left)
                depth = left_depth + (start + 0.5 - left) * step
                _span(canvas, depths, row, start, stop, depth, step, _wide(colours[index]))
    for index in range(len(points_m)):
        x, y, depth = _project(matrix, points_m[index, 0], points_m[index, 1], points_m[index, 2], canvas.shape)
        if not np.isnan(depth):
            start, stop = _first_pixel(x - dot_px / 2, width), _first_pixel(x + dot_px / 2, width)
            for row in range(_first_pixel(y - dot_px / 2, height), _first_pixel(y + dot_px / 2, height)):
                _span(canvas, depths, row, start, stop, depth, 0.0, _wide(colours[index]))


@helper
def _shadow(here: int, one_side: int, other_side: int) -> int:
    """How far a pixel lies behind the line between two neighbours, which is nothing anywhere on a plane."""
    one, other = one_side >> 24, other_side >> 24
    bend = one + other - 2 * here if min(one, other) > 0 else 0
    return min(max(bend - _STEP_NOISE, 0) * _SHADOW_PER_STEP, _DEEPEST_SHADOW)


@kernel
def finish(surfaces: Array, veil: Array, shadow_px: int, picture: Array) -> None:
    """Shade what lies just behind an edge, and lay the veil over it. The picture is premultiplied RGBA."""
    height, width = surfaces.shape
    for y in range(height):
        for x in range(width):
            colour = _wide(surfaces[y, x])
            here, over = colour >> 24, _wide(veil[y, x])
            if here > 0:
                light = 256
                for reach in (shadow_px, 2 * shadow_px):
                    if reach <= x < width - reach:
                        light -= _shadow(here, _wide(surfaces[y, x - reach]), _wide(surfaces[y, x + reach]))
                    if reach <= y < height - reach:
                        light -= _shadow(here, _wide(surfaces[y - reach, x]), _wide(surfaces[y + reach, x]))
                colour = _scaled(colour, light) | 255 << 24
            if over > 0:
                colour = over + _scaled(colour, 256 - (over >> 24))
            picture[y, x] = colour
