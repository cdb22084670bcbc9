"""Drawing points without OpenGL."""

from itertools import product

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.display.camera import Camera


def splat(points_m: Floats, colours: Array, camera: Camera, width: int, height: int, *, size_px: int = 2) -> Array:
    """(height, width, 4) picture of (n, 3) points in (n, 4) uint8 colours; transparent where there is none."""
    x, y, depth = camera.project(points_m, width, height)
    inside = np.flatnonzero((x >= 0) & (x < width) & (y >= 0) & (y < height))
    farthest_first = inside[np.argsort(-depth[inside])]
    stride = width + size_px
    corners = y[farthest_first].astype(np.intp) * stride + x[farthest_first].astype(np.intp)
    square = np.array([down * stride + across for down, across in product(range(size_px), repeat=2)])
    packed = np.ascontiguousarray(colours).view(np.uint32)[farthest_first]
    canvas = np.zeros((height + size_px) * stride, np.uint32)
    canvas[(corners[:, None] + square).ravel()] = packed.repeat(len(square))
    margin = size_px // 2
    picture = canvas.view(np.uint8).reshape(-1, stride, 4)
    return np.ascontiguousarray(picture[margin : margin + height, margin : margin + width])
