"""Looking at a GSF: its profiles, a measured spot beside it, and its ratio to another."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ghostviewer.calibration.spots.finding import Spot, are_wide
from ghostviewer.calibration.spots.stack import centre_spots
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.beam import scan_weights
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.display.layers import Layer

RATIO_LAYER = Layer("ratio", "Ratio", "", "One GSF's glare over another's.", lambda _: None, None, "coolwarm", "log")


@dataclass(frozen=True, eq=False)
class SpotProfile:
    """The glare of a source of 1 at one pixel."""

    glare: Floats
    """(rows, cols); NaN at the source and where it is not measured."""
    row: int
    col: int

    def along_row(self) -> tuple[Floats, Floats]:
        """Columns from the source, and the glare there."""
        return np.arange(self.glare.shape[1], dtype=float) - self.col, self.glare[self.row]

    def along_column(self) -> tuple[Floats, Floats]:
        return np.arange(self.glare.shape[0], dtype=float) - self.row, self.glare[:, self.col]

    def by_distance(self) -> tuple[Floats, Floats]:
        """Whole pixels from the source, and the mean glare in each such ring."""
        ring, known = self.distance_px.round().astype(int), np.isfinite(self.glare)
        pixels, glare = np.bincount(ring[known]), np.bincount(ring[known], self.glare[known])
        return np.flatnonzero(pixels).astype(float), glare[pixels > 0] / pixels[pixels > 0]

    @property
    def distance_px(self) -> Floats:
        down, across = np.ogrid[: self.glare.shape[0], : self.glare.shape[1]]
        return np.asarray(np.hypot(down - self.row, across - self.col))


@dataclass(frozen=True)
class Ring:
    """The light that two GSFs put between two distances, over the light in the source's own pixel."""

    from_px: int
    to_px: int
    first: float
    second: float


def spread_of(gsf: Gsf, row: int, col: int) -> SpotProfile:
    if not (0 <= row < gsf.shape[0] and 0 <= col < gsf.shape[1]):
        raise InputError(f"row {row}, column {col} is outside the GSF's {gsf.shape[0]} x {gsf.shape[1]} pixels")
    glare = gsf.spread_from(row, col).astype(float)
    glare[row, col] = np.nan
    return SpotProfile(glare, row, col)


def measured_spread(spot: Spot) -> SpotProfile:
    (centred,) = centre_spots([spot], wide=are_wide([spot]))
    return SpotProfile(np.where(centred.measured > 0, centred.glare / centred.direct, np.nan), spot.row, spot.col)


def outscatter_map(gsf: Gsf) -> Floats:
    """(rows, cols) outscatter ratio of a source at each pixel."""
    rows, cols = gsf.shape
    glare = np.zeros(gsf.shape)
    for kernel, weight in zip(gsf.kernels, gsf.weights, strict=True):
        sums = np.pad(kernel.cumsum(0, dtype=float).cumsum(1), ((1, 0), (1, 0)))
        in_frame = sums[rows:, cols:] - sums[:rows, cols:] - sums[rows:, :cols] + sums[:rows, :cols]
        glare += weight * in_frame[::-1, ::-1]
    if ghost := gsf.lens_ghost:
        places = ghost.place_of(np.arange(rows), np.arange(cols))
        down, across = (
            np.clip(np.minimum(at := place[:, None] + np.arange(size) - size // 2, side - 1 - at) + 1, 0, 1)
            for place, size, side in zip(places, ghost.image.shape, gsf.shape, strict=True)
        )
        glare += down @ ghost.image @ across.T
    return glare / (1 + glare)


def rows_in_band(sensor: Sensor | None, gsf: Gsf, row: int) -> tuple[int, int] | None:
    """The first and last row that are read while this one is lit; None unless the sensor scans."""
    if sensor is None or not sensor.rows_per_group or sensor.rows != gsf.shape[0]:
        return None
    read = np.flatnonzero(scan_weights(sensor, beam_spill=gsf.beam_spill)[:, row])
    return int(read[0]), int(read[-1])


def glare_levels(spread: SpotProfile) -> tuple[float, float]:
    """The ends of a logarithmic scale that shows both the core and the wings."""
    glare = spread.glare[spread.glare > 0]
    high = float(glare.max()) if glare.size else 1.0
    return float(np.clip(np.quantile(glare, 0.02) if glare.size else 0, 1e-7 * high, high / 3)), high


def require_same_size(first: Gsf, second: Gsf) -> None:
    if first.shape != second.shape:
        sizes = (f"{rows} x {cols}" for rows, cols in (first.shape, second.shape))
        raise InputError("GSFs for {} and for {} pixels cannot be compared".format(*sizes))


def ratio_image(first: SpotProfile, second: SpotProfile) -> Floats:
    """The first glare over the second; NaN where the second is none."""
    return np.asarray(first.glare / np.where(second.glare > 0, second.glare, np.nan))


def ratio_levels(ratio: Floats) -> tuple[float, float]:
    """The ends of a colour scale that has 1 in its middle."""
    factors = np.abs(np.log(ratio[ratio > 0]))
    reach = float(np.exp(max(np.quantile(factors, 0.99) if factors.size else 0, 0.05)))
    return 1 / reach, reach


def rings(first: SpotProfile, second: SpotProfile) -> list[Ring]:
    """Rings that double in radius."""
    distance_px = first.distance_px
    edges = 2 ** np.arange(int(np.log2(max(distance_px.max(), 1))) + 2)
    return [
        Ring(int(near), int(far), *(float(np.nansum(each.glare[within])) for each in (first, second)))
        for near, far in pairwise(edges)
        if (within := (distance_px >= near) & (distance_px < far)).any()
    ]
