"""Rectangles of pixels that the user has drawn, and statistics over them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ghostviewer.core.model.arrays import Array, Mask


@dataclass(frozen=True)
class Region:
    """All four bounds are included."""

    top: int
    left: int
    bottom: int
    right: int
    name: str = ""
    ignored: bool = False
    """Whether it is left out of metrics and of the cloud. Its light still casts glare."""

    @property
    def window(self) -> tuple[slice, slice]:
        return slice(max(self.top, 0), self.bottom + 1), slice(max(self.left, 0), self.right + 1)

    def contains(self, row: int, col: int) -> bool:
        return self.top <= row <= self.bottom and self.left <= col <= self.right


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
        mask[region.window] |= region.ignored
    return mask


def statistics(values: Array) -> Statistics | None:
    """Of the finite values; None if there are none."""
    finite = values[np.isfinite(values)].astype(float)
    if not finite.size:
        return None
    return Statistics(finite.size, finite.mean(), float(np.median(finite)), finite.std(), finite.min(), finite.max())
