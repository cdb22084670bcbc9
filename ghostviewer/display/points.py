"""Coloured range maps as a cloud. The window, the tour, reports and videos all build theirs here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats, Integers, Mask
from ghostviewer.display.patches import corner_rays, lighting, normals_of, patches_of
from ghostviewer.display.picture import Scale

OPAQUE = 255
_CEILING_SHARE = 0.03  # Fewer points that face down are the undersides of things, and no ceiling.
_LEVEL = 0.9  # The upright part of a floor's or a ceiling's normal.
_FLOOR_LIGHT = 0.5


@dataclass(frozen=True, eq=False)
class RangeSheet:
    """At most one point a pixel."""

    range_m: Floats
    """(rows, cols), NaN where there is no point."""
    colours: Array
    """(rows, cols, 4) uint8. Only a surface is opaque."""
    slots: Integers | int = -1
    """Which echo of its pixel each point is; -1 for none."""


@dataclass(frozen=True)
class Box:
    """Upright in the sensor's frame."""

    low_m: tuple[float, float, float]
    high_m: tuple[float, float, float]

    @classmethod
    def around(cls, points_m: Floats, margin_m: float = 0.0) -> "Box":
        low, high = (points_m.min(0) - margin_m).tolist(), (points_m.max(0) + margin_m).tolist()
        return cls((low[0], low[1], low[2]), (high[0], high[1], high[2]))

    @property
    def corners_m(self) -> Floats:
        """(2, 2, 2, 3), indexed by the low or high side in x, y and z."""
        return np.stack(np.meshgrid(*zip(self.low_m, self.high_m, strict=True), indexing="ij"), -1)

    def holds(self, points_m: Floats) -> Mask:
        return np.asarray(((points_m >= self.low_m) & (points_m <= self.high_m)).all(-1))


@dataclass(frozen=True, eq=False)
class Cloud:
    points_m: Floats
    """(n, 3)"""
    patches_m: Floats
    """(n, 4, 3) the corners of the piece of surface that each point stands for."""
    normals: Floats
    """(n, 3)"""
    colours: Array
    """(n, 4) uint8"""
    pixels: Integers
    """(n,) row * cols + col; -1 for what no pixel measured, such as a corridor."""
    slots: Integers
    """(n,) which echo of its pixel each point is; -1 for none."""
    scale: Scale

    @cached_property
    def lit_colours(self) -> Array:
        """What is seen through is no surface, and so takes no shade. Nor does what no pixel measured."""
        light = np.where((self.colours[:, 3] == OPAQUE) & (self.pixels >= 0), lighting(self.normals), 1)
        colours = (self.colours * light[:, None]).astype(np.uint8)
        colours[:, 3] = self.colours[:, 3]
        return colours

    @cached_property
    def ceiling_m(self) -> float | None:
        """The y just under a ceiling, if there is one."""
        overhead_m = self.points_m[(self.normals[:, 1] > _LEVEL) & (self.points_m[:, 1] < 0), 1]
        is_ceiling = len(overhead_m) > _CEILING_SHARE * len(self.points_m)
        return 0.9 * float(np.percentile(overhead_m, 75)) if is_ceiling else None

    @cached_property
    def plan(self) -> "Cloud":
        """For looking down: with no ceiling to hide the rest, and the floor dimmed so that what stands on it shows."""
        colours = self.colours.copy()
        is_floor = (self.normals[:, 1] < -_LEVEL) & (self.pixels >= 0) & (colours[:, 3] == OPAQUE)
        colours[is_floor, :3] = colours[is_floor, :3] * _FLOOR_LIGHT
        cloud = replace(self, colours=colours)
        return cloud if self.ceiling_m is None else cloud.part(self.points_m[:, 1] > self.ceiling_m)

    def part(self, wanted: Mask) -> "Cloud":
        return self._made_of(each.compress(wanted, axis=0) for each in self._per_point)

    def with_patches(self, patches_m: Floats, colours: Array) -> "Cloud":
        """With (n, 4, 3) patches that no pixel measured, in one RGBA colour or one each."""
        patches_m, none = patches_m.astype(np.float32), np.full(len(patches_m), -1)
        colours = np.broadcast_to(colours, (len(patches_m), 4)).astype(np.uint8)
        added = patches_m.mean(1), patches_m, normals_of(patches_m), colours, none, none
        return self._made_of(map(np.concatenate, zip(self._per_point, added, strict=True)))

    @property
    def _per_point(self) -> tuple[Array, ...]:
        return self.points_m, self.patches_m, self.normals, self.colours, self.pixels, self.slots

    def _made_of(self, per_point: Iterable[Array]) -> "Cloud":
        points_m, patches_m, normals, colours, pixels, slots = per_point
        return Cloud(points_m, patches_m, normals, colours, pixels, slots, self.scale)


def cloud_of_sheets(sheets: Sequence[RangeSheet], rays: Floats, scale: Scale) -> Cloud:
    """One or more sheets, seen along (rows, cols, 3) rays."""
    corners, cols, parts = corner_rays(rays), rays.shape[1], []
    for sheet in sheets:
        pixels = np.flatnonzero(np.isfinite(sheet.range_m))
        top, end = (pixels[0] // cols, pixels[-1] // cols + 1) if pixels.size else (0, 1)
        parts.append(
            (
                rays.reshape(-1, 3).take(pixels, axis=0) * sheet.range_m.take(pixels).astype(np.float32)[:, None],
                patches_of(sheet.range_m[top:end], corners[top : end + 1], pixels - top * cols),
                sheet.colours.reshape(-1, 4).take(pixels, axis=0),
                pixels,
                np.broadcast_to(sheet.slots, sheet.range_m.shape).take(pixels),
            )
        )
    points_m, patches_m, colours, pixels, slots = map(np.concatenate, zip(*parts, strict=True))
    return Cloud(points_m, patches_m, normals_of(patches_m), colours, pixels, slots, scale)
