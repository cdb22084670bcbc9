"""The ground, as one plane."""

from dataclasses import dataclass

import numpy as np

from ghostviewer.core.analysis.objects.grouping import FEW_ZONES, pixel_pitch_rad
from ghostviewer.core.model.arrays import Floats, Mask
from ghostviewer.core.model.result import Result

CAMERA_UP = np.array([0.0, -1.0, 0.0])
_STEEPEST_RAD = np.radians(30)
_SAMPLE, _GUESSES = 600, 120
_KERB = 0.12
"""Of the sensor's height: what rises less is ground. It is a kerb to a car, and a rug to a small robot."""
_ON_PLANE = 0.04  # Of the sensor's height, while the plane is sought.
_BELOW_WEIGHT = 4  # Nothing lies under the ground, so a point there counts against a plane as several on it do for it.
_LEAST_SHARE = 0.08  # Of the points.
_LEAST_DEPTH = 0.15  # Of the sensor's height: the spread of the plane's points across their longest line.


@dataclass(frozen=True, eq=False)
class Ground:
    up: Floats
    """Its unit normal, in the camera's axes."""
    sensor_height_m: float
    blur: float
    """How much the height that counts as ground grows for each metre of range, since pixels widen."""

    @property
    def kerb_m(self) -> float:
        return _KERB * self.sensor_height_m

    def lies_under(self, rays: Floats, range_m: Floats) -> Mask:
        """Whether the points at (rows, cols, slots) ranges along (rows, cols, 3) rays stand out above it."""
        climb = (rays @ self.up.astype(np.float32) - np.float32(self.blur))[..., None]
        return np.asarray(range_m * climb > self.kerb_m - self.sensor_height_m)


def find_ground(result: Result) -> Ground | None:
    """The plane below the sensor, at most 30 degrees from level, that most points lie on and few under; if any does."""
    sensor = result.sensor
    pixels = np.flatnonzero(np.isfinite(result.range_m))
    if sensor.rows * sensor.cols <= FEW_ZONES // 16 or len(pixels) < 3:
        return None
    random = np.random.default_rng(0)
    pixels = random.choice(pixels, min(_SAMPLE, len(pixels)), replace=False)
    points = (sensor.rays.reshape(-1, 3)[pixels] * result.range_m.take(pixels)[:, None]).astype(float)
    # The lower a point is, the likelier it is to be ground.
    lowest_first = np.argsort(points @ CAMERA_UP)
    corners = points[lowest_first[(random.random((3, _GUESSES)) ** 2 * len(points) / 2).astype(int)]]
    ups = np.cross(corners[1] - corners[0], corners[2] - corners[0])
    ups *= (np.sign(ups @ CAMERA_UP) / np.maximum(np.linalg.norm(ups, axis=1), 1e-12))[:, None]
    heights_m = -(ups * corners[0]).sum(1)
    level = (ups @ CAMERA_UP >= np.cos(_STEEPEST_RAD)) & (heights_m > 0)
    if not level.any():
        return None
    rise = points @ ups[level].T / heights_m[level] + 1
    on_plane = abs(rise) <= _ON_PLANE
    support = on_plane.sum(0) - _BELOW_WEIGHT * (rise < -_KERB).sum(0)
    if support.max() < max(_LEAST_SHARE * len(points), 3):
        return None
    flat = points[on_plane[:, support.argmax()]]
    spreads, axes = np.linalg.eigh(np.cov(flat.T))
    up = axes[:, 0] * np.sign(axes[:, 0] @ CAMERA_UP)
    height_m = float(-flat.mean(0) @ up)
    if height_m <= 0 or up @ CAMERA_UP < np.cos(_STEEPEST_RAD) or spreads[1] < (_LEAST_DEPTH * height_m) ** 2:
        return None
    return Ground(up, height_m, pixel_pitch_rad(sensor) / 2)
