"""The things that scenes are made of. Each stands on the ground at x to the right and z ahead, in metres."""

from itertools import pairwise
from math import cos, pi, sin

from ghostviewer.simulation.shapes import Ball, Facet, Material, Point, Rod, Shape

Shapes = tuple[Shape, ...]
_METAL = Material(0.25)
_PLASTIC = Material(0.45)


def panel(x: float, z: float, bottom: float, width: float, height: float, material: Material) -> Shapes:
    """An upright rectangle that faces the sensor."""
    left, right, top = x - width / 2, x + width / 2, bottom + height
    return (Facet(((left, bottom, z), (right, bottom, z), (right, top, z), (left, top, z)), material),)


def ground(half_width: float, depth: float, albedo: float, *, height: float = 0.0) -> Shapes:
    corners = ((-half_width, 0.0), (half_width, 0.0), (half_width, depth), (-half_width, depth))
    return (Facet(tuple((x, height, z) for x, z in corners), Material(albedo)),)


def side_wall(x: float, near: float, far: float, height: float, albedo: float) -> Shapes:
    return (Facet(((x, 0, near), (x, 0, far), (x, height, far), (x, height, near)), Material(albedo)),)


def room(*, half_width: float = 4.5, depth: float = 8.0, height: float = 3.4, albedo: float = 0.5) -> Shapes:
    return (
        *ground(half_width, depth, 0.6 * albedo),
        *ground(half_width, depth, albedo, height=height),
        *side_wall(-half_width, 0, depth, height, albedo),
        *side_wall(half_width, 0, depth, height, albedo),
        *panel(0, depth, 0, 2 * half_width, height, Material(albedo)),
    )


def box(x: float, z: float, size: Point, albedo: float, *, bottom: float = 0.0) -> Shapes:
    """A box of (width, height, depth), with its front at z."""
    width, height, depth = size
    left, right, top, back = x - width / 2, x + width / 2, bottom + height, z + depth
    material = Material(albedo)
    sides = (((side, bottom, z), (side, bottom, back), (side, top, back), (side, top, z)) for side in (left, right))
    lid = ((left, top, z), (right, top, z), (right, top, back), (left, top, back))
    return (*panel(x, z, bottom, width, height, material), *(Facet(face, material) for face in (*sides, lid)))


def sign(x: float, z: float, *, height: float = 1.3, radius: float = 0.4, sides: int = 8, gain: float = 300) -> Shapes:
    """A retroreflective regular polygon on a post; eight sides make a stop sign."""
    angles = (pi * (2 * corner + 1) / sides for corner in range(sides))
    face = tuple((x + radius * sin(angle), height - radius * cos(angle), z) for angle in angles)
    return Facet(face, Material(0.5, gain)), Rod((x, 0, z + 0.05), (x, height, z + 0.05), 0.03, 0.03, _METAL)


def plate(x: float, z: float, *, height: float = 0.5, gain: float = 400) -> Shapes:
    """A number plate."""
    return panel(x, z, height, 0.52, 0.13, Material(0.7, gain))


def car(x: float, z: float, *, gain: float = 400) -> Shapes:
    """Seen from behind, with its number plate."""
    wheels = (Ball((x + side, 0.3, z + 0.6), 0.3, Material(0.1)) for side in (-0.62, 0.62))
    body = box(x, z, (1.75, 0.65, 4.0), 0.3, bottom=0.3)
    return (*body, *box(x, z + 0.5, (1.45, 0.5, 2.2), 0.15, bottom=0.95), *wheels, *plate(x, z - 0.02, gain=gain))


def lorry(x: float, z: float, size: Point, albedo: float, *, tape_m: float = 0.05, gain: float = 300) -> Shapes:
    """Seen from behind: a box of (width, height, depth) on wheels, with retroreflective tape round its back."""
    (width, height, _), floor, tape, front = size, 0.7, Material(0.5, gain), z - 0.01
    shapes = box(x, z, size, albedo, bottom=floor)
    for side, level in ((-1, floor), (1, floor + height - tape_m)):
        shapes += panel(x + side * (width - tape_m) / 2, front, floor, tape_m, height, tape)
        shapes += panel(x, front, level, width, tape_m, tape)
        shapes += (Ball((x + side * (width / 2 - 0.4), 0.4, z + 0.7), 0.4, Material(0.08)),)
    return shapes


def cone(x: float, z: float, *, gain: float = 200) -> Shapes:
    return _banded(x, z, (0, 0.25, 0.37, 0.45, 0.6, 0.72), 0.17, 0.03, gain)


def drum(x: float, z: float, *, gain: float = 200) -> Shapes:
    lid = tuple((x + 0.24 * cos(corner * pi / 6), 0.95, z + 0.24 * sin(corner * pi / 6)) for corner in range(12))
    return (*_banded(x, z, (0, 0.25, 0.42, 0.6, 0.77, 0.95), 0.29, 0.24, gain), Facet(lid, _PLASTIC))


def child(x: float, z: float, *, albedo: float = 0.05, height: float = 1.2, stride: float = 0.5) -> Shapes:
    """A figure in dark clothes. `stride`, from -1 to 1, swings its limbs."""
    return _figure(x, z, height, Material(albedo, weak=True), stride)


def worker(x: float, z: float, *, gain: float = 150) -> Shapes:
    """An adult in a vest with two retroreflective bands."""
    bands = (Rod((x, low, z), (x, low + 0.09, z), 0.225, 0.225, Material(0.6, gain)) for low in (0.98, 1.18))
    return (*_figure(x, z, 1.78, Material(0.3), 0.2), *bands)


def glass(x: float, z: float, *, width: float = 1.6, height: float = 2.2) -> Shapes:
    """A dusty pane: it returns some light, and lets most through."""
    return panel(x, z, 0, width, height, Material(0.6, opacity=0.15))


def tree(x: float, z: float, *, radius: float = 1.0) -> Shapes:
    """A trunk under a crown of foliage that lets half of the light through."""
    crown = Ball((x, 1.6 + radius, z), radius, Material(0.5, opacity=0.5))
    return Rod((x, 0, z), (x, 1.7, z), 0.13, 0.1, _METAL), crown


def _banded(x: float, z: float, levels: tuple[float, ...], base_m: float, top_m: float, gain: float) -> Shapes:
    """A tapered column, with every second band retroreflective."""
    rings = [((x, level, z), base_m + (top_m - base_m) * level / levels[-1]) for level in levels]
    return tuple(
        Rod(low, high, low_m, high_m, Material(0.7, gain) if band % 2 else _PLASTIC)
        for band, ((low, low_m), (high, high_m)) in enumerate(pairwise(rings))
    )


def _figure(x: float, z: float, height: float, material: Material, stride: float) -> Shapes:
    def at(across: float, up: float) -> Point:
        return x + across * height, up * height, z

    def limb(start: Point, end: Point, start_radius: float, end_radius: float) -> Shapes:
        rod = Rod(start, end, start_radius * height, end_radius * height, material)
        return rod, Ball(start, start_radius * height, material)

    swing = 0.08 * stride
    parts = [Ball(at(0, 0.9), 0.1 * height, material), *limb(at(0, 0.69), at(0, 0.42), 0.12, 0.115)]
    for side in (-1, 1):
        parts += limb(at(0.058 * side, 0.43), at((0.08 + swing) * side, 0), 0.06, 0.045)
        parts += limb(at(0.11 * side, 0.73), at((0.22 + swing) * side, 0.44), 0.048, 0.036)
    return tuple(parts)
