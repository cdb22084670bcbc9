"""Scenes and instruments drawn at random, to show whether a method holds up on what it was not tuned on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.pulse import Pulse, gaussian_pulse
from ghostviewer.core.model.sensor import LIGHT_SPEED_M_S, Sensor
from ghostviewer.simulation import props
from ghostviewer.simulation.captures import simulate
from ghostviewer.simulation.detector import Detector
from ghostviewer.simulation.optics import Optics
from ghostviewer.simulation.rig import Rig, simulated_sensor
from ghostviewer.simulation.scenes import INDOOR_LIGHT, Scene

Option = TypeVar("Option")
_SIZES = ((32, 48), (40, 40), (48, 64), (45, 80), (60, 80), (64, 96), (96, 128))
_SEE_THROUGH: tuple[Callable[[float, float], props.Shapes], ...] = (props.glass, props.tree)
WRONG_HEADER_SHARE = 1 / 3


@dataclass(frozen=True, eq=False)
class Case:
    capture: Capture
    gsf: Gsf
    """What a user would have: the true GSF, or one from before the lens got dirty."""
    scene: Scene
    rig: Rig
    """The instrument as it truly is."""
    wrong_header: bool
    layout: str = ""

    @property
    def summary(self) -> str:
        sensor, timing = self.rig.sensor, self.rig.sensor.timing
        parts = (
            self.layout,
            " x ".join(map(str, sensor.shape)),
            f"groups of {sensor.rows_per_group}" if sensor.rows_per_group else "flash",
            "first-photon" if timing.first_photon else "paralysable" if timing.paralysable else "free-running",
            "indoors" if self.scene.sunlight == INDOOR_LIGHT else "sunlit",
            "clipped" if sensor.count_limit else "",
            "wrong header" if self.wrong_header else "",
            *(f"{name}={strength:g}" for name, strength in self.rig.flaws.strengths.items()),
        )
        return ", ".join(filter(None, parts))


def random_case(seed: int, *, wrong_header: bool | None = None) -> Case:
    """The same seed gives the same case. About a third have a wrong header and a stale GSF, unless told."""
    random = np.random.default_rng(seed)
    drawn_wrong = random.random() < WRONG_HEADER_SHARE
    wrong = drawn_wrong if wrong_header is None else wrong_header
    depth_m = random.uniform(7, 12)
    scene = random_scene(random, f"random_{seed}", depth_m)
    calibrated = random_rig(random, depth_m, seed)
    rig = drifted(random, calibrated) if wrong else calibrated
    return Case(simulate(scene, rig, seed=seed, header=calibrated.sensor), calibrated.gsf, scene, rig, wrong)


def random_rig(random: Generator, depth_m: float, seed: int, *, sizes: tuple[tuple[int, int], ...] = _SIZES) -> Rig:
    """An instrument whose reach and power suit a scene of this depth."""
    sensor = _sensor(random, 1.3 * depth_m, sizes)
    detector = Detector(random.uniform(0, 0.015), random.uniform(2e-9, 8e-9), seed=seed)
    return Rig(sensor, _optics(random, sensor), detector, laser=(depth_m / 8) ** 2 * between(random, 0.6, 1.6))


def between(random: Generator, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return float(low * (high / low) ** random.random())


def pick(random: Generator, options: tuple[Option, ...]) -> Option:
    return options[random.integers(len(options))]


def reflector_gain(random: Generator, range_m: float, depth_m: float) -> float:
    """One that returns 6 to 70 photons a trial from this range, under a laser that suits the depth."""
    return between(random, 6, 70) * (8 * range_m / depth_m) ** 2 / 2.56


def surroundings(random: Generator, depth_m: float) -> tuple[props.Shapes, bool]:
    """A house on open ground or a room, and whether it is outdoors."""
    if random.random() < 0.35:
        house = props.box(random.uniform(-4, 4), depth_m, (random.uniform(5, 10), random.uniform(2, 4), 2), 0.6)
        return (*props.ground(depth_m, depth_m, 0.35), *house), True
    half_width_m = random.uniform(0.5, 0.7) * depth_m
    return props.room(half_width=half_width_m, depth=depth_m, albedo=random.uniform(0.3, 0.7)), False


def random_scene(random: Generator, name: str, depth_m: float) -> Scene:
    shapes, outdoors = surroundings(random, depth_m)
    bearings = random.permutation(np.linspace(-0.48, 0.48, 5)) + random.uniform(-0.04, 0.04, 5)
    distances_m = random.uniform(0.35, 0.75, 5) * depth_m
    for index in range(random.integers(1, 4)):
        x, z = bearings[index] * distances_m[index], distances_m[index]
        gain = reflector_gain(random, z, depth_m)
        if index == 0:
            size = {"height": random.uniform(0.8, 1.8), "radius": random.uniform(0.06, 0.11) * z}
            shapes += props.sign(x, z, sides=pick(random, (3, 4, 8, 20)), gain=gain, **size)
        else:
            shapes += pick(random, (props.cone, props.drum, props.worker, props.plate))(x, z, gain=gain)
    # Most children stand at the sign's range, where its glare hides them.
    child_m = distances_m[0] + random.uniform(-0.2, 0.3) if random.random() < 0.7 else distances_m[3]
    albedo = between(random, 0.15, 0.35) * (child_m / depth_m) ** 2 * (2 if outdoors else 1)
    shapes += props.child(bearings[3] * child_m, child_m, albedo=albedo, height=random.uniform(1.0, 1.4))
    if random.random() < 0.25:
        shapes += pick(random, _SEE_THROUGH)(bearings[4] * distances_m[4], distances_m[4])
    sunlight = between(random, 0.1, 1) if outdoors else INDOOR_LIGHT
    return Scene(name, shapes, sunlight, random.uniform(0.9, 1.4))


def _sensor(random: Generator, reach_m: float, sizes: tuple[tuple[int, int], ...]) -> Sensor:
    bin_width_s, time_zero_s = between(random, 250e-12, 1000e-12), random.uniform(4e-9, 12e-9)
    width_s = bin_width_s * between(random, 1.5, 5)
    period_s = (time_zero_s + 2 * reach_m / LIGHT_SPEED_M_S + 8 * width_s) * random.uniform(1.1, 1.5)
    kind = pick(random, ("free-running", "free-running", "paralysable", "first-photon"))
    trials = round(between(random, 5e4, 5e5))
    rows_per_group = pick(random, (0, 0, 1, 2, 3, 4, 6, 8))
    spill = random.uniform(0.1, 0.5)
    return simulated_sensor(
        *pick(random, sizes),
        round(period_s / bin_width_s),
        bin_width_s=bin_width_s,
        time_zero_s=time_zero_s,
        dead_time_s=10 * period_s if kind == "first-photon" else max(random.uniform(6e-9, 25e-9), 2.5 * width_s),
        paralysable=kind == "paralysable",
        trials=trials,
        pulse=gaussian_pulse(width_s, tail_s=width_s * pick(random, (0, 0.2, 0.4, 0.7))),
        count_limit=round(trials * random.uniform(0.2, 0.5)) if random.random() < 0.2 else None,
        rows_per_group=rows_per_group,
        beam_spill=tuple(spill**row for row in range(1, random.integers(1, 5))) if rows_per_group else (),
    )


def _glare_scale(sensor: Sensor) -> float:
    """A flash sensor gets glare from every row at once, and is of use only behind better optics."""
    return 1.0 if sensor.rows_per_group else 0.2


def _optics(random: Generator, sensor: Sensor) -> Optics:
    return Optics(
        core=between(random, 0.03, 0.15),
        core_px=random.uniform(0.5, 1.2),
        disc=between(random, 0.04, 0.3) * _glare_scale(sensor),
        disc_radius=random.uniform(0.05, 0.12),
        disc_drift=random.uniform(0, 0.5),
        floor=between(random, 0.08, 0.7) * _glare_scale(sensor),
        floor_radius=random.uniform(0.2, 0.5),
        seed=int(random.integers(2**31)),
    )


def drifted(random: Generator, rig: Rig) -> Rig:
    """The rig some time after its calibration: with a dirty lens, and another dead time, pulse and spill."""
    header, timing = rig.sensor, rig.sensor.timing
    sensor = replace(
        header,
        dead_time_s=timing.dead_time_s * random.uniform(0.88, 1.12),
        pulse=Pulse(timing.pulse.samples, timing.pulse.step_s * random.uniform(0.9, 1.15)),
        beam_spill=tuple(share * random.uniform(0.7, 1.3) for share in header.beam_spill),
    )
    optics = replace(rig.optics, dirt=random.uniform(0.1, 0.5) * _glare_scale(header))
    return replace(rig, sensor=sensor, optics=optics)
