"""The glare spread function: how much of one pixel's light lands on the others."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.sensor import Sensor

MOST_ZONES = 64
"""Up to this many pixels are wide zones, and each pair of them may have a leak of its own."""


@dataclass(frozen=True, eq=False)
class LensGhost:
    """Light that the lens refocuses opposite its centre. It moves against its source, so no kernel can hold it."""

    image: Floats
    """Odd-sized glare from a source of 1, centred on the ghost's place. Between pixels it is interpolated linearly."""
    centre_row: float
    centre_col: float
    magnification: float = 1.0
    """The ghost's distance from the centre over its source's."""

    def __post_init__(self) -> None:
        if self.image.ndim != 2 or not all(size % 2 for size in self.image.shape):
            raise InputError(
                f"a lens ghost's image must have an odd number of rows and columns, not {self.image.shape}"
            )
        if not np.isfinite([self.image.sum(), self.centre_row, self.centre_col, self.magnification]).all():
            raise InputError("a lens ghost must hold finite numbers only")

    def place_of(self, row: ArrayLike, col: ArrayLike) -> tuple[Floats, Floats]:
        """Where the ghost of a source lies, in fractional pixels."""
        return (
            self.centre_row - self.magnification * (np.asarray(row) - self.centre_row),
            self.centre_col - self.magnification * (np.asarray(col) - self.centre_col),
        )

    def spread_from(self, row: int, col: int, shape: tuple[int, int]) -> Floats:
        ghost_row, ghost_col = self.place_of(row, col)
        return self._sampled(np.arange(shape[0]) - ghost_row, np.arange(shape[1]) - ghost_col)

    def spread_onto(self, row: int, col: int, shape: tuple[int, int]) -> Floats:
        ghost_rows, ghost_cols = self.place_of(np.arange(shape[0]), np.arange(shape[1]))
        return self._sampled(row - ghost_rows, col - ghost_cols)

    def _sampled(self, down: Floats, across: Floats) -> Floats:
        by_row, by_col = (
            np.maximum(1 - abs(offsets[:, None] + size // 2 - np.arange(size)), 0)
            for offsets, size in zip((down, across), self.image.shape, strict=True)
        )
        return np.asarray(by_row @ self.image @ by_col.T, np.float32)


@dataclass(frozen=True, eq=False)
class Gsf:
    """a(u, u') = sum over k of weights[k, u'] * kernels[k, u - u'], for a source u' and another pixel u.

    a is relative to the light that stays in the source's own pixel, and knows nothing of the scan.
    """

    kernels: Floats
    """(components, 2 * rows - 1, 2 * cols - 1), centred on the source and zero there."""
    weights: Floats
    """(components, rows, cols) mix of the kernels for a source at each pixel; smooth over the field."""
    uncertainty: float | Floats = 0.05
    """Relative standard error of predicted glare: one number, or (rows, cols) by position."""
    beam_spill: tuple[float, ...] | None = None
    """A spill fitted together with this GSF, which replaces the sensor's."""
    delay_shares: Floats | None = None
    """The share of glare that arrives 0, 1, 2, ... times `delay_step_s` late. None means all at once."""
    delay_step_s: float = 0.0
    serial: str = ""
    notes: Mapping[str, str] = field(default_factory=dict)
    """Plain text about the calibration, such as its origin, date and orientation."""
    lens_ghost: LensGhost | None = None
    """A further term of a."""
    core_px: float = 0.0
    """Within this distance of a source the spots could not tell the lens's focus from their own width. There the
    kernels hold the wings alone, and a is relative to all of the core's light.
    """

    def __post_init__(self) -> None:
        if self.weights.ndim != 3 or not self.weights.size:
            raise InputError(f"a GSF's weights must be (components, rows, cols), not {self.weights.shape}")
        components, rows, cols = self.weights.shape
        if self.kernels.shape != (components, 2 * rows - 1, 2 * cols - 1):
            raise InputError(f"a GSF's kernels {self.kernels.shape} do not fit its weights {self.weights.shape}")
        if not (np.isfinite(self.kernels).all() and np.isfinite(self.weights).all()):
            raise InputError("a GSF must hold finite numbers only")
        if self.kernels[:, rows - 1, cols - 1].any():
            raise InputError("a GSF's kernels must be zero at their centre")
        uncertainty = np.asarray(self.uncertainty)
        if uncertainty.shape not in ((), (rows, cols)) or not (np.isfinite(uncertainty) & (uncertainty >= 0)).all():
            raise InputError("a GSF's uncertainty must be one number or one a pixel, finite and not negative")
        shares = self.delay_shares
        if shares is not None and not (self.delay_step_s > 0 and (shares >= 0).all() and np.isclose(shares.sum(), 1)):
            raise InputError("a GSF's delay profile needs a positive step and shares that add up to 1")

    @property
    def shape(self) -> tuple[int, int]:
        return self.weights.shape[1], self.weights.shape[2]

    def spread_from(self, row: int, col: int) -> Floats:
        """(rows, cols) glare that a source of 1 at this pixel casts."""
        rows, cols = self.shape
        window = self.kernels[:, rows - 1 - row : 2 * rows - 1 - row, cols - 1 - col : 2 * cols - 1 - col]
        ghost = self.lens_ghost.spread_from(row, col, self.shape) if self.lens_ghost else 0
        return np.asarray(np.einsum("k,kij->ij", self.weights[:, row, col], window) + ghost)

    def spread_onto(self, row: int, col: int) -> Floats:
        """(rows, cols) glare that this pixel receives from a source of 1 at each pixel."""
        rows, cols = self.shape
        window = self.kernels[:, row : row + rows, col : col + cols][:, ::-1, ::-1]
        ghost = self.lens_ghost.spread_onto(row, col, self.shape) if self.lens_ghost else 0
        return np.asarray(np.einsum("kij,kij->ij", self.weights, window) + ghost)

    def outscatter_ratio(self, row: int, col: int) -> float:
        """1 - peak / total, for a spot at this pixel."""
        return 1 - 1 / (1 + float(self.spread_from(row, col).sum()))

    def serial_doubt(self, sensor: Sensor) -> str:
        """Why this may be another unit's GSF; empty if nothing says so."""
        if self.serial and sensor.serial and self.serial != sensor.serial:
            return f"the GSF is for serial number {self.serial}, and the sensor's is {sensor.serial}"
        return ""

    def require_fit(self, sensor: Sensor) -> None:
        if self.shape != (sensor.rows, sensor.cols):
            raise InputError(
                f"the GSF is for {self.shape[0]} x {self.shape[1]} pixels, "
                f"but the sensor {sensor.name!r} has {sensor.rows} x {sensor.cols}"
            )


def parametric_gsf(rows: int, cols: int, *, outscatter: float = 0.1, core_px: float = 1.5, falloff: float = 2.5) -> Gsf:
    """The same Moffat profile, (1 + (distance / core_px)^2)^(-falloff / 2), at every pixel.

    `outscatter` is the share of a central spot's light that lands on other pixels. Being a guess, it is given
    a large uncertainty.
    """
    if not (0 <= outscatter < 1 and core_px > 0 and falloff >= 0):
        raise InputError(
            f"a parametric GSF needs an outscatter from 0 to below 1, a positive core and a falloff of 0 or more, "
            f"not {outscatter}, {core_px} and {falloff}"
        )
    down, across = np.ogrid[1 - rows : rows, 1 - cols : cols]
    kernel = (1 + (down**2 + across**2) / core_px**2) ** (-falloff / 2)
    kernel[rows - 1, cols - 1] = 0
    in_frame = kernel[(rows - 1) // 2 :, (cols - 1) // 2 :][:rows, :cols].sum()
    kernel *= outscatter / (1 - outscatter) / (in_frame or 1)
    notes = {"origin": f"parametric: outscatter {outscatter:g}, core {core_px:g} px, falloff {falloff:g}"}
    return Gsf(kernel[None].astype(np.float32), np.ones((1, rows, cols), np.float32), uncertainty=0.3, notes=notes)
