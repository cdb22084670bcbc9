"""The piece of surface that each pixel of a range map covers.

Dots of one size leave gaps that beat against the screen's pixels. Patches that share their corners leave none.
"""

import numpy as np

from ghostviewer.core.model.arrays import Floats, Integers

_CORNERS = ((0, 0), (0, 1), (1, 1), (1, 0))
"""Rows and columns from a pixel's top left, clockwise."""
_JOINED_PITCHES = 3.0  # Neighbours are one surface if their ranges differ by less than this many pixel widths,
_JOINED_SHARE = 0.06  # and by less than this share, which matters where pixels are wide.
_STEEPEST = 0.6  # The most that nearness may change across a patch, so that one at the horizon stays finite.
# Towards the light: left of the sensor and behind it, and low, so that what stands is brighter than the floor.
_LAMP = np.array([-0.45, -0.25, -0.86], np.float32)
_EDGE_ON_LIGHT, _DIRECT_LIGHT, _LEAST_LIGHT = 0.62, 0.46, 0.56


def corner_rays(rays: Floats) -> Floats:
    """(rows + 1, cols + 1, 3) directions of the corners between (rows, cols, 3) rays."""
    around = np.pad(rays, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")
    pairs = around[1:] + around[:-1]
    return np.asarray((pairs[:, 1:] + pairs[:, :-1]) / 4, np.float32)


def patches_of(range_m: Floats, corners: Floats, pixels: Integers) -> Floats:
    """(n, 4, 3) corners in metres for these flat indices into a (rows, cols) map, given its `corner_rays`.

    It works in nearness, 1 / range, which changes evenly across the picture of a plane.
    """
    rows, cols = range_m.shape
    nearness = 1 / np.maximum(range_m, np.float32(1e-3), dtype=np.float32)
    down, across = _slope(nearness), _slope(nearness.T).T
    pitch = float(np.linalg.norm(corners[rows // 2, cols // 2] - corners[rows // 2, cols // 2 + 1]))
    slack = min(_JOINED_PITCHES * pitch, _JOINED_SHARE) * nearness + (abs(down) + abs(across)) / 2
    # What each of the four pixels around a corner makes of it.
    votes = np.full((4, rows + 1, cols + 1), np.inf, np.float32)
    for vote, (row, col) in zip(votes, _CORNERS, strict=True):
        own = nearness + (row - 0.5) * down + (col - 0.5) * across
        np.copyto(vote[row : row + rows, col : col + cols], own, where=np.isfinite(own))
    top_left, slack = pixels + pixels // cols, slack.take(pixels)
    patches = np.empty((len(pixels), 4, 3), np.float32)
    for index, (row, col) in enumerate(_CORNERS):
        at = top_left + row * (cols + 1) + col
        around = votes.reshape(4, -1).take(at, axis=1)
        joined = abs(around - around[index]) < slack
        range_at = joined.sum(0, dtype=np.float32) / np.where(joined, around, 0).sum(0)
        np.multiply(corners.reshape(-1, 3).take(at, axis=0), range_at[:, None], out=patches[:, index])
    return patches


def normals_of(patches_m: Floats) -> Floats:
    """(n, 3) unit normals, on the sensor's side. A patch with no area has none: zeros."""
    normals = np.cross(patches_m[:, 3] - patches_m[:, 1], patches_m[:, 2] - patches_m[:, 0])
    return np.asarray(normals / np.sqrt(np.einsum("ij,ij->i", normals, normals) + np.float32(1e-30))[:, None])


def lighting(normals: Floats) -> Floats:
    """(n,) brightness up to 1, under one lamp that is fixed to the scene."""
    facing = np.einsum("ij,j->i", normals, _LAMP)
    return np.asarray(np.clip(_EDGE_ON_LIGHT + _DIRECT_LIGHT * facing, _LEAST_LIGHT, 1), np.float32)


def _slope(nearness: Floats) -> Floats:
    """The change from row to row, where two steps in a line agree on it. A lone step is an edge, and gives 0."""
    steps = np.full((len(nearness) + 3, nearness.shape[1]), np.nan, np.float32)
    steps[2:-2] = nearness[1:] - nearness[:-1]
    means = (steps[1:] + steps[:-1]) / 2
    agree = abs(steps[1:] - steps[:-1]) < abs(means) / 2
    slope = np.where(agree[1:-1], means[1:-1], np.where(agree[:-2], means[:-2], np.where(agree[2:], means[2:], 0)))
    return np.asarray(np.clip(slope, -_STEEPEST * nearness, _STEEPEST * nearness))
