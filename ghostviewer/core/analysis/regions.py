"""Rectangles and polygons of pixels that the user has drawn, and statistics over them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ghostviewer.core.model.arrays import Array, Mask

Corner = tuple[float, float]
"""A row and a column, with the centres of pixels at whole numbers."""


@dataclass(frozen=True)
class Region:
    """A rectangle with all four bounds included, or the part of it that lies within a polygon."""

    top: int
    left: int
    bottom: int
    right: int
    name: str = ""
    ignored: bool = False
    """Whether it is left out of metrics and of the cloud. Its light still casts glare."""
    corners: tuple[Corner, ...] = ()
    """Those of the polygon; none for a rectangle."""

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(max(self.top, 0), self.bottom + 1), slice(max(self.left, 0), self.right + 1)

    def mask(self, rows: int, cols: int) -> Mask:
        """(rows, cols) the pixels whose centres lie inside."""
        mask = np.zeros((rows, cols), bool)
        inside = mask[self.window]
        inside[...] = not self.corners
        row, col = np.arange(rows)[self.window[0], None], np.arange(cols)[self.window[1]]
        for (row_a, col_a), (row_b, col_b) in zip(self.corners, self.corners[1:] + self.corners[:1], strict=True):
            if row_a != row_b:  # A centre is inside if an odd number of edges pass to its right.
                edge_col = col_a + (row - row_a) * (col_b - col_a) / (row_b - row_a)
                inside ^= ((row_a > row) != (row_b > row)) & (col < edge_col)
        return mask


def polygon(corners: Sequence[Corner], rows: int, cols: int) -> Region:
    """The region within these corners, on a sensor of this size."""
    ends = np.rint([np.min(corners, axis=0), np.max(corners, axis=0)])
    (top, left), (bottom, right) = np.clip(ends, 0, (rows - 1, cols - 1)).astype(int).tolist()
    return Region(top, left, bottom, right, corners=tuple((float(row), float(col)) for row, col in corners))


@dataclass(frozen=True)
class Statistics:
    count: int
    mean: float
    median: float
    deviation: float
    least: float
    most: float


def ignored_pixels(regions: Iterable[Region], rows: int, cols: int) -> Mask:
    mask = np.zeros((rows, cols), bool)
    for region in regions:
        if region.ignored:
            mask |= region.mask(rows, cols)
    return mask


def statistics(values: Array) -> Statistics | None:
    """Of the finite values; None if there are none."""
    finite = values[np.isfinite(values)].astype(float)
    if not finite.size:
        return None
    return Statistics(finite.size, finite.mean(), float(np.median(finite)), finite.std(), finite.min(), finite.max())
