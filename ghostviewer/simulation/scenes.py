"""Scenes, and the table of ready-made ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import sin

from ghostviewer.core.model.errors import InputError
from ghostviewer.simulation import props
from ghostviewer.simulation.shapes import Material, Shape

INDOOR_LIGHT = 0.002


@dataclass(frozen=True)
class Scene:
    name: str
    shapes: tuple[Shape, ...]
    sunlight: float = INDOOR_LIGHT
    """Ambient light; 1 is full sun."""
    eye_height_m: float = 1.1

    def covered(self) -> "Scene":
        """The same scene with matt paper over its retroreflectors."""
        shapes = tuple(replace(shape, material=replace(shape.material, retro_gain=0)) for shape in self.shapes)
        return replace(self, name=f"{self.name}_covered", shapes=shapes)


@dataclass(frozen=True)
class SceneRecipe:
    title: str
    summary: str
    build: Callable[[float, float], props.Shapes]
    """From the sign's distance in metres and the time in seconds."""
    sign_m: float
    sign_limits_m: tuple[float, float]
    sunlight: float = INDOOR_LIGHT


def _walker(x: float, z: float, time_s: float, albedo: float = 0.05) -> props.Shapes:
    """A child who walks to and fro about x."""
    return props.child(x + 0.25 * sin(1.5 * time_s), z, albedo=albedo, stride=0.5 * sin(7 * time_s + 1.5))


def _stop_sign(sign_m: float, time_s: float) -> props.Shapes:
    crate = props.box(-2.0, 5.5, (1.0, 0.8, 0.8), 0.4)
    return (*props.room(), *crate, *props.sign(0.3 + sin(time_s), sign_m, gain=200))


def _child(sign_m: float, time_s: float) -> props.Shapes:
    reflectors = *props.sign(-0.95, sign_m, height=0.9, radius=0.5, gain=320), *props.drum(1.35, 4.3, gain=500)
    return (*props.room(), *reflectors, *_walker(0.3, 4.1, time_s, 0.045))


def _roadworks(sign_m: float, time_s: float) -> props.Shapes:
    cones = *props.cone(-1.5, 3.2), *props.cone(-0.9, 4.6), *props.cone(2.0, 3.8)
    others = *props.drum(-2.6, 5.4), *props.worker(2.3, 6.0), *props.sign(-0.3, sign_m, sides=3, radius=0.55)
    return (*props.room(depth=9), *cones, *others, *_walker(0.9, 5.8, time_s, 0.08))


def _street(sign_m: float, time_s: float) -> props.Shapes:
    houses = *props.box(-7.5, 7, (5, 5, 8), 0.6), *props.box(8, 9, (5, 3.5, 6), 0.6)
    traffic = *props.car(-1.8, 7 + 0.8 * time_s, gain=900), *props.sign(2.3, sign_m, height=1.9, radius=0.45, gain=900)
    return (*props.ground(12, 15, 0.35), *houses, *traffic, *props.cone(2.2, 4.5), *_walker(0.3, 7, time_s, 0.16))


def _glass(sign_m: float, time_s: float) -> props.Shapes:
    see_through = *props.glass(-1.4, 3.5), *props.tree(2.6, 5.5, radius=0.8)
    return (*props.room(), *see_through, *props.sign(0.6 + 0.5 * sin(time_s), sign_m))


def _plain(sign_m: float, time_s: float) -> props.Shapes:
    board = props.panel(-1.0, sign_m, 0.6, 0.9, 0.9, Material(0.8))
    return (*props.room(), *board, *props.box(2, 5, (1.0, 0.8, 0.8), 0.4), *_walker(0.4, 4.1, time_s))


SCENES = {
    "child": SceneRecipe("Hidden child", "A child in dark clothes between a sign and a drum.", _child, 4.0, (2.5, 7.5)),
    "stop_sign": SceneRecipe("Stop sign", "One sign in a room.", _stop_sign, 4.5, (2.0, 7.5)),
    "roadworks": SceneRecipe("Roadworks", "Cones, a drum, a vest, a sign and a child.", _roadworks, 6.0, (3.0, 8.5)),
    "street": SceneRecipe("Sunlit street", "A car, a sign and a child under open sky.", _street, 7.0, (4.0, 14.0), 0.6),
    "glass": SceneRecipe("Glass and foliage", "A sign among surfaces that let light through.", _glass, 5.0, (2.5, 7.5)),
    "plain": SceneRecipe("No reflectors", "A room with nothing that glares.", _plain, 4.0, (2.0, 7.5)),
}


def named_scene(name: str, *, sign_m: float | None = None, sunlight: float | None = None, time_s: float = 0) -> Scene:
    """One of SCENES, with its own sign distance and sunlight unless others are given. Things move with `time_s`."""
    if name not in SCENES:
        raise InputError(f"there is no scene {name!r}; the scenes are {', '.join(SCENES)}")
    recipe = SCENES[name]
    near_m, far_m = recipe.sign_limits_m
    if sign_m is not None and not near_m <= sign_m <= far_m:
        raise InputError(f"the sign in {name!r} must stand from {near_m:g} to {far_m:g} m away, not {sign_m:g}")
    if sunlight is not None and not 0 <= sunlight <= 10:
        raise InputError(f"sunlight must be from 0 to 10, where 1 is full sun, not {sunlight:g}")
    shapes = recipe.build(sign_m or recipe.sign_m, time_s)
    return Scene(name, shapes, recipe.sunlight if sunlight is None else sunlight)
