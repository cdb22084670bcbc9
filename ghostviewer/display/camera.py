"""An orbiting camera as plain state. Points are in the sensor's frame: x right, y down, z forward."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import cos, radians, sin, tan

import numpy as np

from ghostviewer.core.model.arrays import Floats

VIEW_ANGLES_DEG = {"oblique": (28.0, 20.0), "front": (0.0, 0.0), "top": (0.0, 90.0), "side": (90.0, 0.0)}
"""Azimuth and elevation of the named views."""

_FOCAL = 1 / tan(radians(35 / 2))
_NEAREST, _FARTHEST = 0.01, 200.0  # Clipping planes, in distances to the target.


@dataclass(frozen=True)
class Camera:
    """At azimuth and elevation 0 it looks the way the sensor does."""

    target_m: tuple[float, float, float] = (0.0, 0.0, 3.0)
    distance_m: float = 8.0
    azimuth_deg: float = VIEW_ANGLES_DEG["oblique"][0]
    elevation_deg: float = VIEW_ANGLES_DEG["oblique"][1]

    @cached_property
    def axes(self) -> Floats:
        """(3, 3) the picture's right, down and forward directions."""
        azimuth, elevation = radians(self.azimuth_deg), radians(self.elevation_deg)
        right = np.array([cos(azimuth), 0, sin(azimuth)])
        forward = np.array([-sin(azimuth) * cos(elevation), sin(elevation), cos(azimuth) * cos(elevation)])
        down = np.array([sin(azimuth) * sin(elevation), cos(elevation), -cos(azimuth) * sin(elevation)])
        return np.array([right, down, forward])

    @cached_property
    def _placement(self) -> Floats:
        """(3, 4) from homogeneous points to right, down and depth."""
        return np.column_stack([self.axes, np.array([0, 0, self.distance_m]) - self.axes @ self.target_m])

    def matrix(self, width: float, height: float) -> Floats:
        """(4, 4) from homogeneous points to OpenGL's clip space, but with y down. Its last row gives depth."""
        right, down, depth = self._placement
        near, far = _NEAREST * self.distance_m, _FARTHEST * self.distance_m
        clip_depth = (depth * (far + near) - np.array([0, 0, 0, 2 * far * near])) / (far - near)
        scale = _FOCAL * min(width, height)
        return np.array([right * scale / width, down * scale / height, clip_depth, depth], np.float32)

    def project(self, points_m: Floats, width: float, height: float) -> tuple[Floats, Floats, Floats]:
        """x and y in the picture, and depth, of (n, 3) points. All are NaN for a point behind the camera."""
        matrix = self.matrix(width, height)[[0, 1, 3]]
        x, y, depth = np.einsum("ij,nj->in", matrix[:, :3], points_m) + matrix[:, 3:]
        depth[depth < _NEAREST * self.distance_m] = np.nan
        return (x / depth + 1) * (width / 2), (y / depth + 1) * (height / 2), depth

    def turned(self, azimuth_deg: float, elevation_deg: float = 0.0) -> "Camera":
        elevation_deg = min(max(self.elevation_deg + elevation_deg, -90), 90)
        return replace(self, azimuth_deg=(self.azimuth_deg + azimuth_deg) % 360, elevation_deg=elevation_deg)

    def zoomed(self, factor: float) -> "Camera":
        return replace(self, distance_m=min(max(self.distance_m / factor, 1e-3), 1e5))

    def panned(self, right: float, down: float) -> "Camera":
        """Drag the scene by these shares of the picture's shorter side."""
        step = (right * self.axes[0] + down * self.axes[1]) * 2 * self.distance_m / _FOCAL
        return self.aimed_at(np.asarray(self.target_m) - step)

    def aimed_at(self, point_m: Floats) -> "Camera":
        x, y, z = map(float, point_m)
        return replace(self, target_m=(x, y, z))


def camera_showing(points_m: Floats, view: str = "oblique") -> Camera:
    """A camera at one of VIEW_ANGLES_DEG that frames (n, 3) points, but for a few outliers."""
    azimuth_deg, elevation_deg = VIEW_ANGLES_DEG[view]
    camera = Camera(azimuth_deg=azimuth_deg, elevation_deg=elevation_deg)
    if not len(points_m):
        return camera
    seen = points_m[:: len(points_m) // 4000 + 1] @ camera.axes.T
    centre = np.percentile(seen, (1, 99), axis=0).mean(0)
    seen -= centre
    needed_m = np.percentile(abs(seen[:, :2]).max(1) * _FOCAL - seen[:, 2], 98)
    return replace(camera, distance_m=max(1.05 * float(needed_m), 0.05)).aimed_at(centre @ camera.axes)
