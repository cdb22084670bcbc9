"""Random cases with the flaws of real sensors, in scenes where an obstacle is easily lost."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.sensor import LIGHT_SPEED_M_S, Sensor
from ghostviewer.simulation import props
from ghostviewer.simulation.captures import simulate
from ghostviewer.simulation.flaws import FLAW_KINDS, Flaws
from ghostviewer.simulation.random_cases import (
    WRONG_HEADER_SHARE,
    Case,
    between,
    drifted,
    pick,
    random_rig,
    random_scene,
    reflector_gain,
    surroundings,
)
from ghostviewer.simulation.scenes import INDOOR_LIGHT, Scene
from ghostviewer.simulation.shapes import Facet, Material

# Flaws multiply a pixel's cost by up to ten, so the clean cases' largest size is left out.
_SIZES = ((32, 48), (40, 40), (48, 64), (45, 80), (60, 80), (64, 96))
_FLAWS_A_CASE = (2, 3, 4)
_CAP_THE_COUNTS = {"short_exposure_trials", "clipping_counts", "early_stop_counts"}
_WHITE_FLUX_KNOWN_SHARE = 0.5


def flawed_case(
    seed: int,
    *,
    flaws: Mapping[str, float] | None = None,
    layout: str | None = None,
    size: tuple[int, int] | None = None,
    wrong_header: bool | None = None,
) -> Case:
    """A few flaws at random strengths, unless `flaws` gives the strengths. Seeds go through LAYOUTS in turn.

    The scene and the instrument do not depend on the flaws, but for a sign beyond the edge that comes with `outside`,
    so `flaws={}` gives a case's control. A first-photon sensor has no other dead time, and goes without that flaw.
    """
    layout = layout or list(LAYOUTS)[seed % len(LAYOUTS)]
    if layout not in LAYOUTS:
        raise InputError(f"there is no layout {layout!r}; the layouts are {', '.join(LAYOUTS)}")
    for_rig, for_scene, for_flaws = np.random.default_rng([seed, 1]).spawn(3)
    drawn_wrong, knows_white_flux = for_rig.random(2) < (WRONG_HEADER_SHARE, _WHITE_FLUX_KNOWN_SHARE)
    depth_m = for_rig.uniform(7, 12)
    rig = random_rig(for_rig, depth_m, seed, sizes=(size,) if size else _SIZES)
    scene = replace(LAYOUTS[layout](for_scene, depth_m, rig.sensor), name=f"flawed_{seed}")
    shapes = _shapes_of_flaws(for_flaws, seed)
    strengths: Mapping[str, Any] = _strengths(for_flaws, rig.sensor) if flaws is None else flaws
    drawn = replace(shapes, **strengths)
    if rig.sensor.timing.first_photon:
        drawn = replace(drawn, other_dead_time=0)
    if drawn.outside:
        scene = replace(scene, shapes=scene.shapes + _sign_outside(for_scene, scene, depth_m, rig.sensor, drawn))
    rig = calibrated = replace(
        rig, sensor=replace(rig.sensor, bins=rig.sensor.bins + round(drawn.padded_bins)), flaws=drawn
    )
    wrong = bool(drawn_wrong) if wrong_header is None else wrong_header
    if wrong:
        rig = drifted(for_rig, rig)
    header = calibrated.header if knows_white_flux else replace(calibrated.header, white_flux=None)
    return Case(simulate(scene, rig, seed=seed, header=header), calibrated.gsf, scene, rig, wrong, layout)


def _shapes_of_flaws(random: Generator, seed: int) -> Flaws:
    return Flaws(
        ghost_radius_px=between(random, 1, 4),
        ghost_magnification=between(random, 0.8, 1.25),
        haze_overlap_m=between(random, 0.3, 2.5),
        tail_decay_s=between(random, 4e-9, 20e-9),
        seed=seed,
    )


def _strengths(random: Generator, sensor: Sensor) -> dict[str, float]:
    """Leaves out a flaw that would do nothing: a second cap on the counts, or a dead time that never ends."""
    count, strengths = pick(random, _FLAWS_A_CASE), dict[str, float]()
    for name in random.permutation(list(FLAW_KINDS)).tolist():
        capped_twice = name in _CAP_THE_COUNTS and _CAP_THE_COUNTS & strengths.keys()
        if (
            len(strengths) < count
            and not capped_twice
            and not (name == "other_dead_time" and sensor.timing.first_photon)
        ):
            strengths[name] = float(f"{between(random, *FLAW_KINDS[name].usual):.2g}")
    return strengths


def _pixel_m(sensor: Sensor, range_m: float) -> float:
    """The width that a pixel covers."""
    return range_m / sensor.lens.fx if sensor.lens else 0.0


def _sign(random: Generator, x: float, z: float, depth_m: float) -> props.Shapes:
    size = {"height": random.uniform(0.9, 1.8), "radius": random.uniform(0.06, 0.11) * z}
    return props.sign(x, z, sides=pick(random, (3, 4, 8, 20)), gain=reflector_gain(random, z, depth_m), **size)


def _sign_outside(random: Generator, scene: Scene, depth_m: float, sensor: Sensor, flaws: Flaws) -> props.Shapes:
    """A square sign beyond one edge. A scan lights little above or below the frame, so there it stands to one side."""
    margin_px, halves_px = flaws.outside * max(sensor.shape[:2]), np.array([sensor.cols, sensor.rows]) / 2
    half_px = random.uniform(0.25, 0.45) * margin_px
    place_px = random.uniform(-0.3, 0.6, 2) * halves_px
    axis, side = 0 if sensor.rows_per_group else random.integers(2), pick(random, (-1, 1))
    place_px[axis] = side * (halves_px[axis] + random.uniform(half_px, margin_px - half_px))
    eye, towards = np.array([0, scene.eye_height_m, 0]), np.r_[place_px * _pixel_m(sensor, 1), 1]
    length = np.linalg.norm(towards)
    with np.errstate(invalid="ignore", divide="ignore"):
        free_m = min(shape.hit(eye, (towards / length)[:, None])[0][0] for shape in scene.shapes) / length
    x, y, z = eye + towards * min(random.uniform(0.3, 0.7) * depth_m, 0.7 * free_m)
    # It returns as much as a sign straight ahead, though it is farther off and seen at a slant.
    sheeting = Material(0.5, reflector_gain(random, z, depth_m) * float(length) ** 4)
    half_m = half_px * _pixel_m(sensor, z)
    return props.panel(x, z, y - half_m, 2 * half_m, 2 * half_m, sheeting)


def _mixed(random: Generator, depth_m: float, sensor: Sensor) -> Scene:
    return random_scene(random, "", depth_m)


def _bars(random: Generator, depth_m: float, sensor: Sensor) -> Scene:
    """A railing at a sign's range, whose bars are no wider than a pixel."""
    shapes, outdoors = surroundings(random, depth_m)
    z, side = random.uniform(0.35, 0.7) * depth_m, pick(random, (-1, 1))
    width_m, pitch_m = np.array([random.uniform(0.5, 1), random.uniform(3, 6)]) * _pixel_m(sensor, z)
    paint = Material(between(random, 0.1, 0.5), weak=True)
    height_m, bars_m = random.uniform(1.2, 2), z + random.uniform(-0.1, 0.1)
    for x in np.arange(-0.1 * z, 0.55 * z, pitch_m):
        shapes += props.panel(side * x, bars_m, 0, width_m, height_m, paint)
    shapes += _sign(random, -side * random.uniform(0.2, 0.35) * z, z, depth_m)
    return Scene("", shapes, between(random, 0.1, 1) if outdoors else INDOOR_LIGHT, random.uniform(0.9, 1.4))


def _lorry(random: Generator, depth_m: float, sensor: Sensor) -> Scene:
    """A dark vehicle framed in reflective tape, and a person beside it, against the sky."""
    z, side = random.uniform(0.55, 0.85) * depth_m, pick(random, (-1, 1))
    x, width_m = side * random.uniform(0, 0.15) * z, random.uniform(1.9, 2.5)
    dark = between(random, 0.06, 0.25) * (z / depth_m) ** 2
    tape = {"tape_m": random.uniform(0.5, 1.2) * _pixel_m(sensor, z), "gain": reflector_gain(random, z, depth_m)}
    lorry = props.lorry(x, z, (width_m, random.uniform(1.6, 2.6), 0.2 * depth_m), dark, **tape)
    beside = x - side * (width_m / 2 + random.uniform(0.5, 1))
    person = props.child(beside, z + random.uniform(-0.2, 0.3), albedo=dark * between(random, 1, 2), height=1.75)
    shapes = *props.ground(depth_m, depth_m, 0.35), *lorry, *person
    return Scene("", shapes, between(random, 0.03, 0.6), random.uniform(0.7, 1.2))


def _steps(random: Generator, depth_m: float, sensor: Sensor) -> Scene:
    """Boards one to three pulse widths behind each other. Their edges lean, so that many pixels hold two."""
    shapes, z = props.room(half_width=0.6 * depth_m, depth=depth_m), random.uniform(0.25, 0.35) * depth_m
    shapes += _sign(random, 0.42 * z, z + random.uniform(0, 0.5), depth_m)
    for left in (-0.6, -0.4, -0.2, 0):
        corners = (left * z, 0, z), ((left + 0.22) * z, 0, z), ((left + 0.3) * z, 2.2, z), (left * z, 2.2, z)
        shapes += (Facet(corners, Material(between(random, 0.15, 0.8))),)
        z += random.uniform(1, 3) * sensor.timing.pulse.width_s * LIGHT_SPEED_M_S / 2
    return Scene("", shapes)


def _wall(random: Generator, depth_m: float, sensor: Sensor) -> Scene:
    """One surface in every pixel, as haze and a cover glass are. Half of the time it bears a reflector."""
    z, turn = between(random, 0.6, 0.6 * depth_m), random.uniform(-0.15, 0.15)
    corners = tuple((x * z, 1.1 + y * z, z + turn * x * z) for x, y in ((-4, -4), (4, -4), (4, 4), (-4, 4)))
    shapes: props.Shapes = (Facet(corners, Material(between(random, 0.05, 0.8))),)
    if random.random() < 0.5:
        sheeting = Material(0.5, reflector_gain(random, z, depth_m))
        shapes += props.panel(random.uniform(-0.25, 0.25) * z, 0.93 * z, 1.1, 0.2 * z, 0.15 * z, sheeting)
    return Scene("", shapes, pick(random, (INDOOR_LIGHT, between(random, 0.1, 1))))


LAYOUTS: dict[str, Callable[[Generator, float, Sensor], Scene]] = {
    "mixed": _mixed,
    "bars": _bars,
    "lorry": _lorry,
    "steps": _steps,
    "wall": _wall,
}
