"""A GSF cut into levels of detail, so that glare can be summed in a time that grows with the light alone.

Far from its source glare is smooth, so it is summed on a coarse grid. Near a bright source it is summed pixel by
pixel. Near a dim one, only the closest pixels are, and a grid of middle spacing carries the rest. Each level
holds what the coarser ones leave over, for each tile of source positions.
"""

from typing import NamedTuple

import numpy as np

from ghostviewer.core.kernels.lanes import LANES
from ghostviewer.core.model.arrays import Floats, Integers
from ghostviewer.core.model.gsf import Gsf

PAD = LANES - 1
"""Zeros on each side of a table's rows, so that a block of LANES targets needs no bounds check."""
HALO_WIDTHS_PX = np.array([0.8, 2, 6, 16, 40, 100, 300], np.float32)
_TILES_ACROSS = 32
FINE_RADIUS_PX = 2
MIDDLE_SHIFT = 2
_NEAR_RADII_PX = (24, 32, 40, 48, 64)
_FAR_TOLERANCE = 0.03


class Level(NamedTuple):
    halos: Floats
    """Like one tile of `table`, for each of `halo_profiles`."""
    table: Floats
    """(tiles down, tiles across, 2 * reach_rows + 1, 2 * reach_cols + 1 + 2 * PAD) glare by offset, in cells."""
    tile_of_row: Integers
    tile_of_col: Integers
    """The tile of a source in each pixel row, and in each column of cells."""
    shift: int
    """A cell is 2 ** shift pixels wide."""
    reach_rows: int
    reach_cols: int


class Levels(NamedTuple):
    far: Level
    """For every source."""
    middle: Level
    fine: Level
    """These two are for dim sources."""
    near: Level
    """For bright sources."""


def halo_profiles(distance_px: Floats) -> Floats:
    """(halos, ...) soft haloes of several widths, each 1 at its centre. Dirt on a lens adds a mix of them."""
    widths_px = HALO_WIDTHS_PX.reshape(-1, *[1] * distance_px.ndim)
    spread = 1 + np.square(distance_px / widths_px, dtype=np.float32)
    return np.asarray((distance_px > 0) / (spread * np.sqrt(spread)), np.float32)


def glare_levels(gsf: Gsf, *, reach_rows: int, growth_per_px: float = 0.0) -> Levels:
    """Tabulate a GSF for targets up to `reach_rows` from their source, times exp(growth_per_px * distance)."""
    rows, cols = gsf.shape
    far_shift = 3 if max(rows, cols) <= 320 else 4
    # The margin is for grid nodes that lie past the last pixel that a source can reach.
    half = (min(reach_rows, rows - 1) + (3 << far_shift), cols - 1 + (3 << far_shift))
    kernels = _resized(gsf.kernels.astype(np.float32, copy=False), half, "edge")
    if growth_per_px:
        kernels = kernels * np.exp(growth_per_px * _distance_px(half))

    mean_weights = gsf.weights.mean((1, 2))
    near_px = _near_radius_px(np.tensordot(mean_weights, kernels, 1), far_shift)
    kernels = np.concatenate([kernels, halo_profiles(_distance_px(half))])
    smooth = _flattened(kernels, near_px - (1 << far_shift))
    if max(rows, cols) <= _NEAR_RADII_PX[-1] // 2:
        near_px, smooth = max(rows, cols) + (2 << MIDDLE_SHIFT), 0 * smooth
    elif reach_rows <= 3 << (far_shift - 1) and reach_rows < rows - 1:
        smooth = _straightened(smooth, reach_rows)
    far, far_spread = _spline_fit(smooth, far_shift)
    near_half = (min(near_px, half[0]), min(near_px, half[1]))
    near = _resized(kernels, near_half) - _resized(far_spread, near_half)
    middle, middle_spread = _spline_fit(_flattened(near, FINE_RADIUS_PX + 1), MIDDLE_SHIFT)
    left_over = near - middle_spread
    fine = _resized(left_over, (FINE_RADIUS_PX, FINE_RADIUS_PX))
    # What the fine level cannot reach goes to its rim, so that an even surface casts the right amount of glare.
    lit = _resized(left_over, (min(max(reach_rows // 2, FINE_RADIUS_PX), 8, near_half[0]), 8))
    rim = np.pad(np.zeros((2 * FINE_RADIUS_PX - 1,) * 2), 1, constant_values=1 / (8 * FINE_RADIUS_PX))
    fine = fine + (lit.sum((1, 2)) - fine.sum((1, 2)))[:, None, None] * rim

    def level(table: Floats, shift: int) -> Level:
        return _level(gsf.weights, table, shift, min(reach_rows, rows - 1), whole=table is fine)

    return Levels(level(far, far_shift), level(middle, MIDDLE_SHIFT), level(fine, 0), level(near, 0))


def _level(weights: Floats, table: Floats, shift: int, reach_rows: int, *, whole: bool) -> Level:
    _, rows, cols = weights.shape
    spare = FINE_RADIUS_PX if whole else 2 if shift else 0
    reach = (
        min(table.shape[1] // 2, (reach_rows >> shift) + spare),
        min(table.shape[2] // 2, ((cols - 1) >> shift) + spare),
    )
    table = np.pad(_resized(table, reach), ((0, 0), (0, 0), (PAD, PAD))).astype(np.float32)
    tile_px = -(-max(rows, cols) // _TILES_ACROSS)
    tile_of_row, tile_of_col = (
        np.minimum(np.arange(0, size + (4 << shift), step), size - 1).astype(np.int32) // tile_px
        for size, step in ((rows, 1), (cols, 1 << shift))
    )
    for axis in (1, 2):
        starts = np.arange(0, weights.shape[axis], tile_px)
        sizes = np.diff(starts, append=weights.shape[axis])
        weights = np.add.reduceat(weights, starts, axis) / (sizes[:, None] if axis == 1 else sizes)
    mixed = np.tensordot(weights.astype(np.float32), table[: len(weights)], (0, 0))
    return Level(table[len(weights) :].copy(), np.ascontiguousarray(mixed), tile_of_row, tile_of_col, shift, *reach)


def _distance_px(half: tuple[int, int]) -> Floats:
    return np.asarray(np.hypot(*np.ogrid[-half[0] : half[0] + 1, -half[1] : half[1] + 1]), np.float32)


def _resized(kernels: Floats, half: tuple[int, int], mode: str = "constant") -> Floats:
    """Crop or pad the last two axes about their centre."""
    extra = [want - size // 2 for want, size in zip(half, kernels.shape[-2:], strict=True)]
    crop = [slice(max(-e, 0), size - max(-e, 0)) for e, size in zip(extra, kernels.shape[-2:], strict=True)]
    widths = [(0, 0)] * (kernels.ndim - 2) + [(max(e, 0),) * 2 for e in extra]
    return np.pad(kernels[..., crop[0], crop[1]], widths, "edge" if mode == "edge" else "constant")


def _flattened(kernels: Floats, radius_px: int) -> Floats:
    """The kernels with all inside `radius_px` replaced by a smooth cap, which a coarse grid can carry."""
    centre = np.array(kernels.shape[-2:]) // 2
    down, across = np.indices(kernels.shape[-2:]) - centre[:, None, None]
    distance = np.hypot(down, across)
    inside = distance < radius_px
    angle, depth = np.arctan2(down[inside], across[inside]), (1 - (distance[inside] / radius_px) ** 2)
    rim_row = np.clip(np.rint(centre[0] + radius_px * np.sin(angle)), 0, 2 * centre[0]).astype(int)
    rim_col = np.clip(np.rint(centre[1] + radius_px * np.cos(angle)), 0, 2 * centre[1]).astype(int)
    rim = kernels[..., rim_row, rim_col]
    flat = kernels.copy()
    flat[..., inside] = rim * (1 - depth) + rim.mean(-1, keepdims=True) * 1.5 * depth
    return flat


def _straightened(kernels: Floats, reach_rows: int) -> Floats:
    """The kernels as a straight line down each column. A thin strip meets the grid at only a few heights, so
    curvature would not average out there, while a line is interpolated exactly.
    """
    down = np.arange(kernels.shape[-2], dtype=np.float32) - kernels.shape[-2] // 2
    weights = np.maximum(1 - abs(down) / max(0.7 * reach_rows, 1.5), 0)
    level, slope = weights / weights.sum(), weights * down / (weights @ down**2)
    return np.asarray((level + down[:, None] * slope) @ kernels, np.float32)


def _spline_fit(kernels: Floats, shift: int) -> tuple[Floats, Floats]:
    """The table that best gives these kernels on a grid, and the kernels that it does give.

    Sharing a source between grid nodes and interpolating at the target, both linearly, amounts on average to a
    cubic B-spline between the table's elements.
    """
    step = 1 << shift
    tent = 1 - abs(np.arange(1 - step, step)) / step
    spline = np.convolve(tent, tent) / step
    bases, fits = [], []
    for size in kernels.shape[-2:]:
        # Nodes past the ends let the spline follow the kernel right up to them; a little stiffness holds those still.
        last = size // 2 // step + 2
        offsets = np.arange(size)[:, None] - size // 2 - np.arange(-last, last + 1) * step
        basis = np.interp(offsets, np.arange(len(spline)) - len(spline) // 2, spline, 0, 0)
        bending = np.diff(np.eye(2 * last + 1), 2, 0)
        bases.append(basis.astype(np.float32))
        fits.append(np.linalg.solve(basis.T @ basis + 1e-3 * step * bending.T @ bending, basis.T).astype(np.float32))
    table = fits[0] @ kernels @ fits[1].T
    return table[..., 2:-2, 2:-2], bases[0] @ table @ bases[1].T


def _near_radius_px(kernel: Floats, far_shift: int) -> int:
    """The least radius beyond which the coarse grid carries the kernel well: past any sharp-edged halo."""
    half = (min(kernel.shape[0] // 2, 96), min(kernel.shape[1] // 2, 96))
    kernel, distance = _resized(kernel, half), _distance_px(half)
    for radius_px in _NEAR_RADII_PX:
        error = kernel - _spline_fit(_flattened(kernel, radius_px - (1 << far_shift)), far_shift)[1]
        ring = (distance > radius_px) & (distance < radius_px + 24)
        if abs(error[ring]).sum() <= _FAR_TOLERANCE * abs(kernel[ring]).sum():
            break
    return radius_px
