"""The GSFs that scenes can tell apart: a sum of parts, each with an amount that is never negative.

Scenes show far less than spots do, so the parts are those of a round lens: halos about the source, and discs whose
centre drifts with the source's place in the field. To refine a GSF, its own rings take the place of the discs.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import interpolate

from ghostviewer.calibration.scenes.light import Pixels
from ghostviewer.calibration.scenes.sums import sum_by_distance, sum_through_gsf
from ghostviewer.calibration.spots.fit import MOST_COMPONENTS, rounded
from ghostviewer.core.glare.tables import halo_profiles
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.model.arrays import Floats, Integers
from ghostviewer.core.model.beam import scan_weights
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.sensor import Sensor

_STEPS_PER_PX = 8
_SMALLEST_SIDE_FOR_DISCS_PX = 24
_NARROWER_HALOS = 4
_FIELD_NODES = 11
_RECEIVERS_AT_ONCE = 2000


@dataclass(frozen=True)
class Field:
    """How glare changes over the field. The last two are per squared distance from the centre, 1 in a corner."""

    drift_rows: float = 0.0
    """How far the discs' centre lies from the source, over the source's distance from the field's centre."""
    drift_cols: float = 0.0
    shrink: float = 0.0
    """Of the discs."""
    brightening: float = 0.0


@dataclass(frozen=True, eq=False)
class SourcePixels:
    """The direct light of some pixels."""

    pixels: Pixels
    light: Floats
    windows: int


@dataclass(frozen=True, eq=False)
class SceneModel:
    sensor: Sensor
    start: Gsf | None = None

    @cached_property
    def spill_rows(self) -> int:
        """How many rows beyond a group may be lit."""
        group = self.sensor.rows_per_group
        return max(len(self.given_spill), min(group // 2 + 2, 6)) if 0 < group < self.sensor.rows else 0

    @property
    def given_spill(self) -> tuple[float, ...]:
        return self.sensor.beam_spill if self.start is None or self.start.beam_spill is None else self.start.beam_spill

    @cached_property
    def beam(self) -> Integers:
        """(read row, lit row) 0 within the group, n for the n-th row outside it, and -1 beyond the beam."""
        brightness = scan_weights(self.sensor, beam_spill=[0.5**row for row in range(1, self.spill_rows + 1)])
        return np.where(brightness > 0, -np.log2(np.maximum(brightness, 1e-30)).round(), -1).astype(np.int8)

    @cached_property
    def halos(self) -> Floats:
        """(distance bins, halos) those with which a correction refines a GSF; from nothing, also narrower ones."""
        scales = (1,) if self.start else (1, _NARROWER_HALOS)
        return np.concatenate([halo_profiles(scale * self._distances_px) for scale in scales], dtype=float).T

    @cached_property
    def discs(self) -> Floats:
        """(distance bins, discs)"""
        side = max(self.sensor.shape[:2])
        if self.start or side < _SMALLEST_SIDE_FOR_DISCS_PX:
            return np.zeros((len(self._distances_px), 0))
        radii = np.geomspace(2.5, side / 4, int(np.log(side / 10) / 0.05) + 1)
        return np.asarray(0.5 - 0.5 * np.tanh((self._distances_px[:, None] - radii) / (0.3 + 0.025 * radii)))

    @cached_property
    def rings(self) -> Floats:
        """(distance bins, rings) overlapping shares of the GSF that is refined; they add up to 1."""
        if self.start is None:
            return np.zeros((len(self._distances_px), 0))
        knots = np.linspace(0, np.log(self._diagonal_px), int(np.log2(self._diagonal_px) / 1.5) + 1)
        at = np.log(np.maximum(self._distances_px, 1))
        return np.array([np.interp(at, knots, unit) for unit in np.eye(len(knots))]).T

    def glare_by_part(self, receivers: Pixels, sources: SourcePixels, field: Field) -> Floats:
        """(receivers, beam rows, parts) glare that each part gives from the group and each row outside it.

        The parts are the rings, then the halos, then the discs.
        """
        at = np.column_stack([receivers.window, receivers.row, receivers.col])
        pixels = sources.pixels.take(sources.light > 0)
        light = sources.light[sources.light > 0] * self._brightness(pixels.row, pixels.col, field)
        rows = self.sensor.rows + 1
        row_start = np.searchsorted(pixels.window * rows + pixels.row, np.arange(sources.windows * rows))
        shared = pixels.col, row_start.reshape(-1, rows), self.beam
        by_distance = self._bin_of_distance, float(_STEPS_PER_PX)
        placings = (np.column_stack(self._placing(pixels.row, pixels.col, each)) for each in (Field(), field))
        passes: list[tuple[Callable[..., None], tuple[Any, ...], Floats]] = [
            (sum_by_distance, (light, placing, *by_distance), profiles)
            for placing, profiles in zip(placings, (self.halos, self.discs), strict=True)
            if profiles.size
        ]
        if self.start:
            weighted = np.ascontiguousarray((self.start.weights[:, pixels.row, pixels.col] * light).T, np.float32)
            passes.insert(0, (sum_through_gsf, (weighted, self._start_kernels, self._bin_of_offset), self.rings))

        def glare_at(some: Integers) -> Floats:
            parts = []
            for add_up, arguments, profiles in passes:
                sums = np.zeros((len(some), self.spill_rows + 1, len(self._distances_px)), np.float32)
                in_parallel(add_up, len(some), sums, some, *shared, *arguments, work=sums.size)
                by_part = sums.reshape(-1, sums.shape[-1]) @ profiles.astype(np.float32)
                parts.append(by_part.reshape(*sums.shape[:2], profiles.shape[1]))
            return np.concatenate(parts, -1)

        return np.concatenate([glare_at(some) for some in np.array_split(at, 1 + len(at) // _RECEIVERS_AT_ONCE)])

    def gsf(self, amounts: Floats, field: Field) -> Gsf:
        rings, halos, discs = np.split(amounts, np.cumsum([self.rings.shape[1], self.halos.shape[1]]))
        shape = self.sensor.shape[:2]
        kernels = (self.halos @ halos)[self._bin_of_offset][None]
        weights: Floats = np.ones((1, *shape))
        if self.start:
            refined = self.start.kernels * (self.rings @ rings)[self._bin_of_offset]
            if (self.start.weights[0] == 1).all():
                kernels, weights = np.concatenate([kernels + refined[:1], refined[1:]]), self.start.weights
            else:
                kernels, weights = np.concatenate([kernels, refined]), np.concatenate([weights, self.start.weights])
        elif discs.any():
            disc_kernels, weights = self._drifting(self.discs @ discs, field)
            kernels = np.concatenate([kernels + disc_kernels[:1], disc_kernels[1:]])
        kernels[:, shape[0] - 1, shape[1] - 1] = 0
        weights = weights * self._brightness(np.arange(shape[0])[:, None], np.arange(shape[1]), field)
        blank = self.start or Gsf(kernels, weights)
        return replace(blank, kernels=rounded(kernels), weights=weights.astype(np.float32))

    def _drifting(self, profile: Floats, field: Field) -> tuple[Floats, Floats]:
        """The leading components of the discs over a grid of places, the first being their mean."""
        rows, cols = self.sensor.shape[:2]
        nodes = [np.linspace(0, side - 1, min(_FIELD_NODES, side)) for side in (rows, cols)]
        row, col = (place.ravel() for place in np.meshgrid(*nodes, indexing="ij"))
        centre_row, centre_col, scale = self._placing(row, col, field)
        shifts = np.array([centre_row - row, centre_col - col])
        reach_px = self._distances_px[profile > 1e-4 * profile.max()][-1] / scale.min() + np.abs(shifts).max()
        down, across = np.nonzero(self._offset_px <= reach_px + 1)
        distance = np.hypot(down + 1 - rows - shifts[0, :, None], across + 1 - cols - shifts[1, :, None])
        samples = np.interp(distance * scale[:, None], self._distances_px, profile)
        changes = samples - samples.mean(0)
        # Where the sensor scans, only the rows that the beam reaches count.
        lit = np.abs(down + 1 - rows) <= np.abs(np.subtract(*np.nonzero(self.beam >= 0))).max()
        power, modes = np.linalg.eigh(changes[:, lit] @ changes[:, lit].T)
        modes = modes[:, power > 1e-7 * np.square(samples[:, lit]).sum()][:, ::-1][:, : MOST_COMPONENTS - 1]
        kernels = np.zeros((1 + modes.shape[1], *self._offset_px.shape))
        kernels[:, down, across] = np.vstack([samples.mean(0), modes.T @ changes / np.sqrt(len(row))])
        weights = np.vstack([np.ones(len(row)), modes.T * np.sqrt(len(row))]).reshape(-1, *map(len, nodes))
        for axis, (places, side) in enumerate(zip(nodes, (rows, cols), strict=True), 1):
            spline = interpolate.make_interp_spline(places, weights, min(3, len(places) - 1), axis=axis)
            weights = spline(np.arange(side))
        return kernels, weights

    def _from_centre(self, row: Floats | Integers, col: Floats | Integers) -> tuple[Floats, Floats, Floats]:
        """Rows and columns from the field's centre, and the squared distance, which is 1 in a corner."""
        down, across = row - (self.sensor.rows - 1) / 2, col - (self.sensor.cols - 1) / 2
        return down, across, (down**2 + across**2) / (self._diagonal_px / 2) ** 2

    def _placing(self, row: Floats | Integers, col: Floats | Integers, field: Field) -> tuple[Floats, Floats, Floats]:
        """The centre of each source's discs, and the factor on distances from it."""
        down, across, squared = self._from_centre(row, col)
        return row + field.drift_rows * down, col + field.drift_cols * across, np.exp(field.shrink * squared)

    def _brightness(self, row: Integers, col: Integers, field: Field) -> Floats:
        return np.asarray(np.exp(field.brightening * self._from_centre(row, col)[2]))

    @property
    def _diagonal_px(self) -> float:
        return float(np.hypot(self.sensor.rows, self.sensor.cols))

    @cached_property
    def _distances_px(self) -> Floats:
        """The middle of each distance bin: fine near the source, and 1.5 % apart far from it."""
        steps = np.geomspace(1, 1.3 * self._diagonal_px * _STEPS_PER_PX, int(np.log(10 * self._diagonal_px) / 0.015))
        return np.asarray(np.unique(np.r_[0, steps.round()]) / _STEPS_PER_PX)

    @cached_property
    def _bin_of_distance(self) -> Integers:
        edges = (self._distances_px[1:] + self._distances_px[:-1]) / 2 * _STEPS_PER_PX
        return np.searchsorted(edges, np.arange(edges[-1] + 2)).astype(np.int16)

    @cached_property
    def _offset_px(self) -> Floats:
        down, across = np.ogrid[1 - self.sensor.rows : self.sensor.rows, 1 - self.sensor.cols : self.sensor.cols]
        return np.asarray(np.hypot(down, across))

    @cached_property
    def _bin_of_offset(self) -> Integers:
        return np.asarray(self._bin_of_distance[(self._offset_px * _STEPS_PER_PX + 0.5).astype(int)])

    @cached_property
    def _start_kernels(self) -> Floats:
        assert self.start
        return np.ascontiguousarray(self.start.kernels.transpose(1, 2, 0), np.float32)
