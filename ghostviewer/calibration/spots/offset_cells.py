"""Grouping offsets from a source into cells, over each of which every spot is a multiple of the mean."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ghostviewer.calibration.spots.stack import CentredSpot
from ghostviewer.core.model.arrays import Array, Floats, Integers

_LEVELS = 5
_MOST_CELLS = 4000
_PIXEL_GAIN_SPREAD = 0.015


@dataclass(frozen=True, eq=False)
class Cells:
    label: Integers
    """(2 * rows - 1, 2 * cols - 1) the cell of each offset."""
    ratio: Floats
    """(cells, spots) each spot's glare over the mean kernel's."""
    precision: Floats
    """(cells, spots) inverse variance of `ratio`; zero where the spot's frame does not reach."""


def cells_of(spots: Sequence[CentredSpot], kernel: Floats) -> Cells:
    """A quadtree: four cells become one unless some spots tell them apart. Moving edges stay sharp, wings pool."""
    size = 2**_LEVELS
    padded = tuple(-(-side // size) * size for side in kernel.shape)
    misfit = [np.zeros((padded[0] >> level, padded[1] >> level)) for level in range(1, _LEVELS + 1)]
    freedom = [np.zeros_like(level) for level in misfit]
    pixels = [_pixel_ratios(spot, kernel) for spot in spots]
    for spot, (ratio, precision) in zip(spots, pixels, strict=True):
        # Only the blocks that the frame touches are worked on.
        first = [part.start // size * size for part in spot.window]
        margins = [(part.start % size, -part.stop % size) for part in spot.window]
        ratio, precision = np.pad(ratio - 1, margins), np.pad(precision, margins)
        for level in range(_LEVELS):
            pooled = _pool(precision)
            mean = _pool(ratio * precision) / np.maximum(pooled, 1e-20)
            at = tuple(
                slice(start >> level + 1, (start >> level + 1) + side)
                for start, side in zip(first, mean.shape, strict=True)
            )
            misfit[level][at] += _pool(ratio * ratio * precision) - mean * mean * pooled
            freedom[level][at] += np.maximum(_pool((precision > 0).astype(np.float32)) - 1, 0)
            ratio, precision = mean, pooled

    leniency = 1.0
    while (label := _labels(misfit, freedom, leniency)[: kernel.shape[0], : kernel.shape[1]]).max() >= _MOST_CELLS:
        leniency *= 1.5
        if leniency > 1e6:
            break
    cells = int(label.max()) + 1
    glare, expected, variance = np.zeros((3, len(spots), cells))
    for index, (spot, (ratio, precision)) in enumerate(zip(spots, pixels, strict=True)):
        cell, mean = label[spot.window].ravel(), (kernel[spot.window] * spot.measured).ravel()
        glare[index] = np.bincount(cell, mean * ratio.ravel(), cells)
        expected[index] = np.bincount(cell, mean, cells)
        variance[index] = np.bincount(cell, mean**2 / np.maximum(precision.ravel(), 1e-20), cells)
    seen = expected > 0
    ratio = np.where(seen, glare / np.where(seen, expected, 1), 1)
    return Cells(label, ratio.T, (expected**2 / np.where(seen, variance, 1)).T)


def _pixel_ratios(spot: CentredSpot, kernel: Floats) -> tuple[Floats, Floats]:
    expected = np.maximum(kernel[spot.window] * spot.direct, 1e-30)
    variance = spot.variance(kernel) / expected**2 + _PIXEL_GAIN_SPREAD**2
    return (spot.glare / expected).astype(np.float32), (spot.measured / variance).astype(np.float32)


def _pool(image: Array) -> Array:
    pairs = image[::2] + image[1::2]
    return np.asarray(pairs[:, ::2] + pairs[:, 1::2])


def _labels(misfit: Sequence[Floats], freedom: Sequence[Floats], leniency: float) -> Integers:
    whole: list[Array] = []
    for chi_square, degrees in zip(misfit, freedom, strict=True):
        alike = chi_square <= leniency * (1.2 * degrees + 4 * np.sqrt(2 * degrees)) + 1e-3
        whole.append(alike & (_pool(whole[-1].astype(np.uint8)) == 4) if whole else alike)
    label, count = np.full(whole[-1].shape, -1), 0
    for level in (*reversed(whole), None):
        new = (label < 0) if level is None else (label < 0) & level
        label[new] = count + np.arange(new.sum())
        count += int(new.sum())
        if level is not None:
            label = label.repeat(2, 0).repeat(2, 1)
    return label
