"""Drives: the sensor moves down a road, past a sign with a child beside it, and closes up on a taped lorry."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import atan, cos, pi, sin

import numpy as np
from numpy.random import Generator

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.simulation import props
from ghostviewer.simulation.captures import FRAME_INTERVAL_S, simulate
from ghostviewer.simulation.detector import Detector
from ghostviewer.simulation.flaws import Flaws
from ghostviewer.simulation.optics import Optics
from ghostviewer.simulation.rig import Rig, simulated_sensor
from ghostviewer.simulation.scenes import Scene
from ghostviewer.simulation.shapes import Facet, Point, Rod, Shape

DRIVE_S = 6.0
DRIVE_FRAMES = round(DRIVE_S / FRAME_INTERVAL_S)
LIT_BEYOND = 0.2
"""How far a drive's laser lights beyond each edge, over the frame's longer side."""
_LORRY_SIZE_M = (2.4, 2.6, 7.0)
_TAPE_M = 0.1
_LORRY_FIRST_GAP_M = 19.0
_WEAVE_LENGTH_M = 25.0
_CHILD_TO_SIGN_M = 1.0
_CHILD_LEAVES_M = (10.0, 5.0)
"""The child steps back to the kerb while the sensor closes from the one distance to the other."""


@dataclass(frozen=True)
class Drive:
    """The world has x right, y up from the road and z along it. The sensor starts above its origin."""

    name: str = "drive"
    speed_m_s: float = 4.5
    weave_m: float = 0.1
    """How far the sensor swings to each side of the lane's middle."""
    eye_height_m: float = 1.1
    sunlight: float = 0.2
    sign_x_m: float = 2.7
    """Negative for the left side."""
    sign_z_m: float = 15.0
    sign_height_m: float = 0.95
    sign_radius_m: float = 0.5
    sign_gain: float = 600.0
    child_albedo: float = 0.1
    child_height_m: float = 1.25
    child_step_m: float = 1.1
    """How far out into the road the child stands at first."""
    lorry_gap_m: float = 7.0
    """The gap at which the sensor comes to follow it."""
    tape_gain: float = 250.0
    roadside: Mapping[str, props.Shapes] = field(default_factory=dict)
    """Whatever else stands still, by name."""

    def __post_init__(self) -> None:
        if not 0 <= self.sunlight <= 10:
            raise InputError(f"sunlight must be from 0 to 10, where 1 is full sun, not {self.sunlight:g}")

    def pose(self, time_s: float) -> Floats:
        """(4, 4) from the camera's axes to a world with those of a level camera on the road at the start."""
        z = self.speed_m_s * time_s
        phase = 2 * pi * z / _WEAVE_LENGTH_M
        x, yaw = self.weave_m * sin(phase), atan(self.weave_m * cos(phase) * 2 * pi / _WEAVE_LENGTH_M)
        rows = (cos(yaw), 0, sin(yaw), x), (0, 1, 0, -self.eye_height_m), (-sin(yaw), 0, cos(yaw), z), (0, 0, 0, 1)
        return np.array(rows)

    def parts(self, time_s: float) -> dict[str, props.Shapes]:
        """Everything by name, as a `Scene` holds it: with the sensor above the origin, facing along z."""
        travelled_m, side = self.speed_m_s * time_s, np.sign(self.sign_x_m)
        stepping = float(np.interp(self.sign_z_m - travelled_m, _CHILD_LEAVES_M[::-1], (0, 1)))
        child_x = self.sign_x_m - side * (_CHILD_TO_SIGN_M + self.child_step_m * stepping)
        looks = {"albedo": self.child_albedo, "height": self.child_height_m, "stride": 0.5 * sin(4 * pi * stepping)}
        # The gap closes ever more slowly, as when a driver settles in behind.
        gap_m = self.lorry_gap_m + (_LORRY_FIRST_GAP_M - self.lorry_gap_m) * (1 + cos(pi * time_s / DRIVE_S)) / 2
        world = {
            "road": props.ground(40, self.speed_m_s * DRIVE_S + 100, 0.25),
            "sign": props.sign(
                self.sign_x_m, self.sign_z_m, height=self.sign_height_m, radius=self.sign_radius_m, gain=self.sign_gain
            ),
            "child": props.child(child_x, self.sign_z_m, **looks),
            "lorry": props.lorry(0, travelled_m + gap_m, _LORRY_SIZE_M, 0.15, tape_m=_TAPE_M, gain=self.tape_gain),
            **self.roadside,
        }
        pose = self.pose(time_s)
        return {name: tuple(_seen_from(pose, shape) for shape in shapes) for name, shapes in world.items()}

    def scene(self, time_s: float) -> Scene:
        shapes = tuple(shape for part in self.parts(time_s).values() for shape in part)
        return Scene(self.name, shapes, self.sunlight, self.eye_height_m)


def drive_times_s(frames: int) -> Floats:
    return np.arange(frames) * (DRIVE_S / frames)


def simulate_drive(
    drive: Drive | None = None, rig: Rig | None = None, *, frames: int = DRIVE_FRAMES, seed: int = 0
) -> Capture:
    """A capture with truth, times, poses and the true GSF. More frames cover the same drive more finely.

    Frames are made when they are read.
    """
    if frames < 1:
        raise InputError(f"a drive needs at least one frame, not {frames}")
    drive, rig, times_s = drive or named_drive(), rig or drive_rig(), drive_times_s(frames)
    if (reach_m := float(rig.sensor.timing.range_m(np.array(rig.live_bins)))) < drive.lorry_gap_m:
        raise InputError(
            f"this sensor's bins reach {reach_m:.1f} m, but the drive's lorry stays {drive.lorry_gap_m:g} m ahead"
        )
    seeds = np.random.default_rng(seed).integers(2**62, size=frames)

    @lru_cache(1)
    def still(index: int) -> Capture:
        return simulate(drive.scene(times_s[index]), rig, seed=int(seeds[index]))

    return Capture(
        rig.header,
        frames,
        lambda index: still(index).frame(0),
        lambda index: still(index).read_truth(0),  # type: ignore[misc]
        name=drive.name,
        simulated=True,
        frame_times_s=times_s,
        gsf=rig.gsf,
        poses=np.array([drive.pose(time_s) for time_s in times_s]),
    )


def drive_rig(rows: int = 96, cols: int = 128, bins: int = 200) -> Rig:
    """Its laser lights beyond the frame, so a sign goes on glaring after it has left the view."""
    return Rig(simulated_sensor(rows, cols, bins), flaws=Flaws(outside=LIT_BEYOND))


def named_drive() -> Drive:
    houses = (*props.box(-9.5, 8, (6, 4.5, 9), 0.6), *props.box(-9, 23, (6, 3.5, 10), 0.5))
    return Drive(roadside={"houses": (*houses, *props.box(9.5, 19, (6, 4, 11), 0.6)), "cone": props.cone(-2.6, 21)})


def random_drive(seed: int) -> tuple[Drive, Rig]:
    """A drive, and an instrument to record it. Half have a second reflector across the road, at the sign's range."""
    random = np.random.default_rng(seed)
    side, sign_z_m, speed_m_s = random.choice((-1, 1)), random.uniform(11, 16), random.uniform(3.5, 5.5)
    roadside = {"houses": _houses(random, speed_m_s * DRIVE_S)}
    across_m = -side * random.uniform(2.2, 3.2), sign_z_m + random.uniform(-0.2, 0.2)
    if random.random() < 0.5:
        roadside["drum"] = props.drum(*across_m, gain=random.uniform(200, 600))
    roadside["car"] = props.car(-side * random.uniform(3.2, 4), sign_z_m + random.uniform(4, 10))
    drive = Drive(
        f"drive_{seed}",
        speed_m_s,
        weave_m=random.uniform(0, 0.3),
        eye_height_m=random.uniform(0.9, 1.4),
        sunlight=random.uniform(0.02, 0.5),
        sign_x_m=float(side * random.uniform(2.6, 3.2)),
        sign_z_m=sign_z_m,
        sign_height_m=random.uniform(0.8, 1.4),
        sign_radius_m=random.uniform(0.35, 0.55),
        sign_gain=random.uniform(200, 900),
        child_albedo=random.uniform(0.06, 0.2),
        child_height_m=random.uniform(1.0, 1.4),
        child_step_m=random.uniform(0, 1.6),
        lorry_gap_m=random.uniform(5, 10),
        tape_gain=random.uniform(100, 400),
        roadside=roadside,
    )
    optics = Optics(core=random.uniform(0.05, 0.15), disc=random.uniform(0.08, 0.25), floor=random.uniform(0.1, 0.4))
    rig = drive_rig(*((48, 64), (60, 80), (64, 96))[random.integers(3)])
    return drive, replace(rig, optics=optics, detector=Detector(seed=seed), laser=random.uniform(0.8, 1.6))


def _houses(random: Generator, length_m: float) -> props.Shapes:
    shapes: list[Shape] = []
    for side in (-1, 1):
        for z in np.arange(random.uniform(2, 14), length_m + 10, 16):
            size = 6.0, random.uniform(3, 6), random.uniform(6, 12)
            shapes += props.box(side * random.uniform(8.5, 11), float(z), size, random.uniform(0.3, 0.7))
    return tuple(shapes)


def _seen_from(pose: Floats, shape: Shape) -> Shape:
    (forward, _, sideways, eye_x), eye_z = pose[0].tolist(), float(pose[2, 3])

    def moved(point: Point) -> Point:
        x, z = point[0] - eye_x, point[2] - eye_z
        return forward * x - sideways * z, point[1], sideways * x + forward * z

    if isinstance(shape, Facet):
        return replace(shape, corners=tuple(map(moved, shape.corners)))
    if isinstance(shape, Rod):
        return replace(shape, start=moved(shape.start), end=moved(shape.end))
    return replace(shape, centre=moved(shape.centre))
