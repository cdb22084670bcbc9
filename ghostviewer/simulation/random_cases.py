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
_WRONG_HEADER_SHARE = 1 / 3


@dataclass(frozen=True, eq=False)
class Case:
    capture: Capture
    gsf: Gsf
    """What a user would have: the true GSF, or one from before the lens got dirty."""
    scene: Scene
    rig: Rig
    """The instrument as it truly is."""
    wrong_header: bool

    @property
    def summary(self) -> str:
        sensor, timing = self.rig.sensor, self.rig.sensor.timing
        parts = (
            " x ".join(map(str, sensor.shape)),
            f"groups of {sensor.rows_per_group}" if sensor.rows_per_group else "flash",
            "first-photon" if timing.first_photon else "paralysable" if timing.paralysable else "free-running",
            "indoors" if self.scene.sunlight == INDOOR_LIGHT else "sunlit",
            "clipped" if sensor.count_limit else "",
            "wrong header" if self.wrong_header else "",
        )
        return ", ".join(filter(None, parts))


def random_case(seed: int, *, wrong_header: bool | None = None) -> Case:
    """The same seed gives the same case. About a third have a wrong header and a stale GSF, unless told."""
    random = np.random.default_rng(seed)
    drawn_wrong = random.random() < _WRONG_HEADER_SHARE
    wrong = drawn_wrong if wrong_header is None else wrong_header
    depth_m = random.uniform(7, 12)
    scene = _scene(random, f"random_{seed}", depth_m)
    header = _sensor(random, 1.3 * depth_m)
    detector = Detector(random.uniform(0, 0.015), random.uniform(2e-9, 8e-9), seed=seed)
    rig = calibrated = Rig(
        header, _optics(random, header), detector, laser=(depth_m / 8) ** 2 * _between(random, 0.6, 1.6)
    )
    if wrong:
        rig = replace(rig, sensor=_drifted(random, header), optics=replace(rig.optics, dirt=_dirt(random, header)))
    return Case(simulate(scene, rig, seed=seed, header=header), calibrated.gsf, scene, rig, wrong)


def _between(random: Generator, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return float(low * (high / low) ** random.random())


def _pick(random: Generator, options: tuple[Option, ...]) -> Option:
    return options[random.integers(len(options))]


def _scene(random: Generator, name: str, depth_m: float) -> Scene:
    outdoors = random.random() < 0.35
    if outdoors:
        house = props.box(random.uniform(-4, 4), depth_m, (random.uniform(5, 10), random.uniform(2, 4), 2), 0.6)
        shapes = [*props.ground(depth_m, depth_m, 0.35), *house]
    else:
        shapes = [
            *props.room(half_width=random.uniform(0.5, 0.7) * depth_m, depth=depth_m, albedo=random.uniform(0.3, 0.7))
        ]
    bearings = random.permutation(np.linspace(-0.48, 0.48, 5)) + random.uniform(-0.04, 0.04, 5)
    distances_m = random.uniform(0.35, 0.75, 5) * depth_m
    for index in range(random.integers(1, 4)):
        x, z = bearings[index] * distances_m[index], distances_m[index]
        gain = _between(random, 6, 70) * (8 * z / depth_m) ** 2 / 2.56
        if index == 0:
            size = {"height": random.uniform(0.8, 1.8), "radius": random.uniform(0.06, 0.11) * z}
            shapes += props.sign(x, z, sides=_pick(random, (3, 4, 8, 20)), gain=gain, **size)
        else:
            shapes += _pick(random, (props.cone, props.drum, props.worker, props.plate))(x, z, gain=gain)
    # Most children stand at the sign's range, where its glare hides them.
    child_m = distances_m[0] + random.uniform(-0.2, 0.3) if random.random() < 0.7 else distances_m[3]
    albedo = _between(random, 0.15, 0.35) * (child_m / depth_m) ** 2 * (2 if outdoors else 1)
    shapes += props.child(bearings[3] * child_m, child_m, albedo=albedo, height=random.uniform(1.0, 1.4))
    if random.random() < 0.25:
        shapes += _pick(random, _SEE_THROUGH)(bearings[4] * distances_m[4], distances_m[4])
    sunlight = _between(random, 0.1, 1) if outdoors else INDOOR_LIGHT
    return Scene(name, tuple(shapes), sunlight, random.uniform(0.9, 1.4))


def _sensor(random: Generator, reach_m: float) -> Sensor:
    bin_width_s, time_zero_s = _between(random, 250e-12, 1000e-12), random.uniform(4e-9, 12e-9)
    width_s = bin_width_s * _between(random, 1.5, 5)
    period_s = (time_zero_s + 2 * reach_m / LIGHT_SPEED_M_S + 8 * width_s) * random.uniform(1.1, 1.5)
    kind = _pick(random, ("free-running", "free-running", "paralysable", "first-photon"))
    trials = round(_between(random, 5e4, 5e5))
    rows_per_group = _pick(random, (0, 0, 1, 2, 3, 4, 6, 8))
    spill = random.uniform(0.1, 0.5)
    return simulated_sensor(
        *_pick(random, _SIZES),
        round(period_s / bin_width_s),
        bin_width_s=bin_width_s,
        time_zero_s=time_zero_s,
        dead_time_s=10 * period_s if kind == "first-photon" else max(random.uniform(6e-9, 25e-9), 2.5 * width_s),
        paralysable=kind == "paralysable",
        trials=trials,
        pulse=gaussian_pulse(width_s, tail_s=width_s * _pick(random, (0, 0.2, 0.4, 0.7))),
        count_limit=round(trials * random.uniform(0.2, 0.5)) if random.random() < 0.2 else None,
        rows_per_group=rows_per_group,
        beam_spill=tuple(spill**row for row in range(1, random.integers(1, 5))) if rows_per_group else (),
    )


def _glare_scale(sensor: Sensor) -> float:
    """A flash sensor gets glare from every row at once, and is of use only behind better optics."""
    return 1.0 if sensor.rows_per_group else 0.2


def _optics(random: Generator, sensor: Sensor) -> Optics:
    return Optics(
        core=_between(random, 0.03, 0.15),
        core_px=random.uniform(0.5, 1.2),
        disc=_between(random, 0.04, 0.3) * _glare_scale(sensor),
        disc_radius=random.uniform(0.05, 0.12),
        disc_drift=random.uniform(0, 0.5),
        floor=_between(random, 0.08, 0.7) * _glare_scale(sensor),
        floor_radius=random.uniform(0.2, 0.5),
        seed=int(random.integers(2**31)),
    )


def _dirt(random: Generator, sensor: Sensor) -> float:
    return random.uniform(0.1, 0.5) * _glare_scale(sensor)


def _drifted(random: Generator, header: Sensor) -> Sensor:
    """The sensor as it really is, with a dead time, pulse and spill that its header has wrong."""
    timing = header.timing
    return replace(
        header,
        dead_time_s=timing.dead_time_s * random.uniform(0.88, 1.12),
        pulse=Pulse(timing.pulse.samples, timing.pulse.step_s * random.uniform(0.9, 1.15)),
        beam_spill=tuple(share * random.uniform(0.7, 1.3) for share in header.beam_spill),
    )
