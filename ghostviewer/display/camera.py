"""An orbiting camera as plain state. Points are in the sensor's frame: x right, y down, z forward."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import cos, radians, sin, tan

import numpy as np

from ghostviewer.core.model.arrays import Floats

VIEW_ANGLES_DEG = {"oblique": (28.0, 20.0), "front": (0.0, 0.0), "top": (0.0, 90.0), "side": (90.0, 0.0)}
"""Azimuth and elevation of the named views."""

DEPTH_SPAN = 100.0
"""Depth is 0 at the target, 1 at infinity and -1 halfway to the camera. Nothing is drawn beyond this, either way."""
NEARNESS_AT_TARGET = 100.0
"""A picture keeps this times (1 - depth) in one byte, from which its edges are shaded."""

_FOCAL = 1 / tan(radians(35 / 2))
_FLATTENS_FROM_DEG = 60.0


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

    @property
    def is_overhead(self) -> bool:
        return self.elevation_deg > _FLATTENS_FROM_DEG

    def matrix(self, width: float, height: float) -> Floats:
        """(4, 4) from homogeneous points to OpenGL's clip space, but with y down.

        Perspective fades as the camera rises, so that the view from the top is a plan, true to scale.
        """
        right, down, ahead = np.column_stack([self.axes, -self.axes @ self.target_m]) / self.distance_m
        perspective = min((90 - abs(self.elevation_deg)) / (90 - _FLATTENS_FROM_DEG), 1)
        scale, weight = _FOCAL * min(width, height), perspective * ahead + [0, 0, 0, 1]
        return np.array([right * scale / width, down * scale / height, ahead / DEPTH_SPAN, weight], np.float32)

    def project(self, points_m: Floats, width: float, height: float) -> tuple[Floats, Floats, Floats]:
        """x and y in the picture, and depth, of (n, 3) points. All are NaN for a point behind the camera."""
        matrix = self.matrix(width, height)
        x, y, depth, weight = np.einsum("ij,nj->in", matrix[:, :3], points_m) + matrix[:, 3:]
        weight[abs(depth) >= weight] = np.nan
        return (x / weight + 1) * (width / 2), (y / weight + 1) * (height / 2), DEPTH_SPAN * depth / weight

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
    needed_m = np.percentile(abs(seen[:, :2]).max(1) * _FOCAL - seen[:, 2] * (not camera.is_overhead), 98)
    return replace(camera, distance_m=max(1.05 * float(needed_m), 0.05)).aimed_at(centre @ camera.axes)
