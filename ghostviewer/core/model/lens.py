"""Where each pixel looks, and points from ranges."""

from dataclasses import astuple, dataclass

import numpy as np

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.errors import InputError

_TANGENTIAL_STEPS = 8
_WIDEST_ANGLE_RAD = np.radians(89)


@dataclass(frozen=True)
class Lens:
    """OpenCV's camera model: x right, y down, z forward, pixel centres at integers."""

    fx: float
    fy: float
    cx: float
    cy: float
    k1: float = 0.0
    k2: float = 0.0
    p1: float = 0.0
    p2: float = 0.0
    k3: float = 0.0

    def __post_init__(self) -> None:
        if not np.isfinite(astuple(self)).all() or self.fx <= 0 or self.fy <= 0:
            raise InputError(f"a lens needs finite values and positive focal lengths, not {self}")

    def rays(self, rows: int, cols: int) -> Floats:
        """(rows, cols, 3) unit vector along which each pixel looks."""
        row, col = np.mgrid[:rows, :cols]
        seen_x, seen_y = (col - self.cx) / self.fx, (row - self.cy) / self.fy
        # Inverting the radial part by table holds in the corners of a wide lens, where iterating it diverges.
        radius = np.tan(np.linspace(0, _WIDEST_ANGLE_RAD, 8192))
        seen_radius = radius * (1 + radius**2 * (self.k1 + radius**2 * (self.k2 + radius**2 * self.k3)))
        rising = np.logical_and.accumulate(np.diff(seen_radius, prepend=-1) > 0)
        x, y = np.zeros((2, rows, cols))
        for _ in range(_TANGENTIAL_STEPS if self.p1 or self.p2 else 1):
            r2 = x * x + y * y
            x, y = (
                seen_x - 2 * self.p1 * x * y - self.p2 * (r2 + 2 * x * x),
                seen_y - self.p1 * (r2 + 2 * y * y) - 2 * self.p2 * x * y,
            )
            seen = np.maximum(np.hypot(x, y), 1e-12)
            scale = np.interp(seen, seen_radius[rising], radius[rising]) / seen
            x, y = x * scale, y * scale
        rays = np.stack([x, y, np.ones_like(x)], -1)
        return np.asarray(rays / np.linalg.norm(rays, axis=-1, keepdims=True), np.float32)


def points_from_ranges(range_m: Floats, rays: Floats) -> Floats:
    """(rows, cols[, echoes], 3) points in metres from (rows, cols[, echoes]) ranges. NaN stays NaN."""
    return range_m[..., None] * (rays if range_m.ndim == 2 else rays[:, :, None])
