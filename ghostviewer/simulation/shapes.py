"""Surfaces that a ray can hit. The world has x right, y up from the ground and z forward, in metres."""

from dataclasses import dataclass

import numpy as np

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.capture import Label

Point = tuple[float, float, float]


@dataclass(frozen=True)
class Material:
    albedo: float
    retro_gain: float = 0.0
    """Its return over that of a white matt surface; 0 for anything but a retroreflector."""
    opacity: float = 1.0
    """Below 1, the rest of the light goes on to what lies behind."""
    weak: bool = False

    @property
    def label(self) -> Label:
        return Label.RETROREFLECTOR if self.retro_gain else Label.WEAK_OBJECT if self.weak else Label.ORDINARY


@dataclass(frozen=True)
class Facet:
    """A flat convex polygon, with its corners in order."""

    corners: tuple[Point, ...]
    material: Material

    def hit(self, eye: Floats, rays: Floats) -> tuple[Floats, Floats]:
        """Distance along each of (3, n) unit rays, infinite for a miss, and the cosine of incidence."""
        corners = np.array(self.corners) - eye
        normal = _unit(np.cross(corners[1] - corners[0], corners[2] - corners[0]))
        slope = normal @ rays
        distance = (normal @ corners[0]) / slope
        sides = np.cross(corners, np.roll(corners, -1, 0)) @ rays
        inside = (sides >= 0).all(0) | (sides <= 0).all(0)
        return np.where(inside & (distance > 0), distance, np.inf), abs(slope)

    @property
    def bounds(self) -> tuple[Floats, float]:
        """Centre and radius of a sphere that holds it."""
        centre = np.mean(self.corners, 0)
        return centre, float(np.linalg.norm(self.corners - centre, axis=1).max())


@dataclass(frozen=True)
class Rod:
    """A cylinder or a cut cone, open at both ends."""

    start: Point
    end: Point
    start_radius_m: float
    end_radius_m: float
    material: Material

    def hit(self, eye: Floats, rays: Floats) -> tuple[Floats, Floats]:
        span, offset = np.subtract(self.end, self.start), eye - self.start
        length, axis = np.linalg.norm(span), _unit(span)
        taper = (self.end_radius_m - self.start_radius_m) / length
        eye_along, ray_along = offset @ axis, axis @ rays
        eye_across, eye_radius = offset - eye_along * axis, self.start_radius_m + taper * eye_along
        square = 1 - (1 + taper**2) * ray_along**2
        half_linear = eye_across @ rays - eye_radius * taper * ray_along
        root = np.sqrt(half_linear**2 - square * (eye_across @ eye_across - eye_radius**2))
        distances = (np.stack([-root, root]) - half_linear) / square
        along = eye_along + distances * ray_along
        distance = np.where((distances > 0) & (along >= 0) & (along <= length), distances, np.inf).min(0)
        radius = eye_radius + taper * distance * ray_along
        return distance, root / (radius * np.hypot(1, taper))

    @property
    def bounds(self) -> tuple[Floats, float]:
        half = np.subtract(self.end, self.start) / 2
        return half + self.start, float(np.linalg.norm(half)) + max(self.start_radius_m, self.end_radius_m)


@dataclass(frozen=True)
class Ball:
    centre: Point
    radius_m: float
    material: Material

    def hit(self, eye: Floats, rays: Floats) -> tuple[Floats, Floats]:
        offset = np.asarray(self.centre) - eye
        nearest = offset @ rays
        half_chord = np.sqrt(nearest**2 - offset @ offset + self.radius_m**2)
        return np.where(nearest > half_chord, nearest - half_chord, np.inf), half_chord / self.radius_m

    @property
    def bounds(self) -> tuple[Floats, float]:
        return np.array(self.centre), self.radius_m


Shape = Facet | Rod | Ball


def _unit(vector: Floats) -> Floats:
    return np.asarray(vector / np.linalg.norm(vector))
