"""Scenes in, captures out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ghostviewer.core.kernels.threads import one_blas_thread
from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.beam import scan_weights
from ghostviewer.core.model.capture import Capture, Truth
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.simulation.detector import expected_detections, noisy_counts
from ghostviewer.simulation.glare import glare_of
from ghostviewer.simulation.rig import Rig
from ghostviewer.simulation.scenes import Scene, named_scene
from ghostviewer.simulation.tracing import RayHits, trace, truth_of

FRAME_INTERVAL_S = 0.1


@dataclass(frozen=True, eq=False)
class Illumination:
    """What falls on the detector, in photons a trial and bin."""

    direct: Floats
    """(rows, cols, bins) from the surfaces that each pixel looks at."""
    glare: Floats
    """(rows, cols, bins) from all other pixels."""
    ambient: Floats
    """(rows, cols)"""


def light_of(scene: Scene, rig: Rig) -> Illumination:
    return _light_from(trace(scene, rig), rig)


def _light_from(returns: RayHits, rig: Rig) -> Illumination:
    from ghostviewer.core.kernels.threads import in_parallel
    from ghostviewer.simulation.kernels import add_pulses

    sensor, timing = rig.sensor, rig.sensor.timing
    pixels = sensor.rows * sensor.cols
    range_m = returns.range_m + (0 if sensor.range_offset_m is None else sensor.range_offset_m[..., None, None])
    onset_bins = timing.time_bins(range_m) + timing.pulse.edges_s[0] / timing.bin_width_s
    direct = np.zeros(sensor.shape, np.float32)
    pulses = (np.ascontiguousarray(values).reshape(pixels, -1) for values in (onset_bins, returns.flux))
    samples_per_bin = timing.bin_width_s / timing.pulse.step_s
    in_parallel(add_pulses, pixels, direct.reshape(pixels, -1), *pulses, timing.pulse.cumulative, samples_per_bin)
    # The matrices are small, and a second BLAS thread would only spin against the window's.
    with one_blas_thread():
        glare = glare_of(direct, rig.gsf, scan_weights(sensor), timing.bin_width_s)
    return Illumination(direct, glare, (returns.ambient_hz * timing.bin_width_s).astype(np.float32))


def counts_of(light: Illumination, rig: Rig, random: np.random.Generator) -> Array:
    """(rows, cols, bins) counts that the rig's detector records of this light."""
    timing = rig.sensor.timing
    gain, dark_hz = rig.detector.pixel_maps(rig.sensor.rows, rig.sensor.cols)
    rate = light.direct + light.glare
    rate *= gain[..., None]
    rate += (light.ambient * gain + dark_hz * timing.bin_width_s)[..., None]
    return noisy_counts(expected_detections(rate, timing, rig.detector), timing, random)


def simulate(
    scene: str | Scene | Sequence[Scene], rig: Rig | None = None, *, seed: int = 0, header: Sensor | None = None
) -> Capture:
    """A capture with truth of a named scene, a scene, or one scene a frame. Frames are made when they are read.

    `header` is the description that the capture claims, where it should differ from the rig's true one.
    """
    scenes = [named_scene(scene)] if isinstance(scene, str) else [scene] if isinstance(scene, Scene) else list(scene)
    rig = rig or Rig()

    @lru_cache(1)
    def returns_of(index: int) -> RayHits:
        return trace(scenes[index], rig)

    @lru_cache(1)
    def read_frame(index: int) -> Array:
        counts = counts_of(_light_from(returns_of(index), rig), rig, np.random.default_rng([seed, index]))
        counts.flags.writeable = False
        return counts

    @lru_cache(1)
    def read_truth(index: int) -> Truth:
        return truth_of(returns_of(index), rig)

    return Capture(
        header or rig.sensor,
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
