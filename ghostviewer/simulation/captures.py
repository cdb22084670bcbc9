"""Scenes in, captures out."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.capture import Capture, Truth
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.simulation.light import light_from
from ghostviewer.simulation.readout import counts_of
from ghostviewer.simulation.rig import Rig
from ghostviewer.simulation.scenes import Scene, named_scene
from ghostviewer.simulation.tracing import RayHits, trace
from ghostviewer.simulation.truth import truth_of

FRAME_INTERVAL_S = 0.1


def simulate(
    scene: str | Scene | Sequence[Scene], rig: Rig | None = None, *, seed: int = 0, header: Sensor | None = None
) -> Capture:
    """A capture with truth of a named scene, a scene, or one scene a frame. Frames are made when they are read.

    `header` is the description that the capture claims, where it should differ from the rig's own.
    """
    scenes = [named_scene(scene)] if isinstance(scene, str) else [scene] if isinstance(scene, Scene) else list(scene)
    rig = rig or Rig()

    @lru_cache(1)
    def returns_of(index: int) -> RayHits:
        return trace(scenes[index], rig)

    @lru_cache(1)
    def read_frame(index: int) -> Array:
        counts = counts_of(light_from(returns_of(index), rig), rig, np.random.default_rng([seed, index]))
        counts.flags.writeable = False
        return counts

    @lru_cache(1)
    def read_truth(index: int) -> Truth:
        return truth_of(returns_of(index), rig)

    return Capture(
        header or rig.header,
        len(scenes),
        read_frame,
        read_truth,
        name=scenes[0].name,
        simulated=True,
        frame_times_s=np.arange(len(scenes)) * FRAME_INTERVAL_S if len(scenes) > 1 else None,
    )


def moving_scene(name: str, frames: int, *, sign_m: float | None = None, sunlight: float | None = None) -> list[Scene]:
    """A named scene at each of `frames` moments, for `simulate`."""
    times_s = (frame * FRAME_INTERVAL_S for frame in range(frames))
    return [named_scene(name, sign_m=sign_m, sunlight=sunlight, time_s=time_s) for time_s in times_s]
