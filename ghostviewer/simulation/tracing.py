"""Cast each pixel's rays into a scene: what comes back, and what is truly there."""

from dataclasses import dataclass, replace

import numpy as np

from ghostviewer.core.model.arrays import Floats, Integers
from ghostviewer.core.model.capture import Label, Truth
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.simulation.rig import Rig
from ghostviewer.simulation.scenes import Scene

_WHITE_FLUX_AT_1_M = 2.56
_FULL_SUN_HZ = 6e5
_SKY_ALBEDO = 0.6
_RAYS_A_SIDE = 2
_MIXED_M = 0.3
_VISIBLE_SIGMA = 10


@dataclass(frozen=True, eq=False)
class RayHits:
    """Each array is (rows, cols, rays, 2): first the see-through surface that a ray meets, then the opaque one."""

    range_m: Floats
    """Infinite where there is none."""
    flux: Floats
    """Photons a trial."""
    label: Integers
    ambient_hz: Floats
    """(rows, cols)"""


def trace(scene: Scene, rig: Rig) -> RayHits:
    rays = _world_rays(rig.sensor)
    eye = np.array([0, scene.eye_height_m, 0])
    range_m, cosine = np.full((2, rays.shape[1]), np.inf), np.zeros((2, rays.shape[1]))
    shape_hit = np.full(range_m.shape, -1)
    for index, shape in enumerate(scene.shapes):
        centre, radius_m = shape.bounds
        gap = (centre - eye) @ (centre - eye) - radius_m**2
        near = np.flatnonzero((centre - eye) @ rays > (np.sqrt(gap) if gap > 0 else -np.inf))
        with np.errstate(invalid="ignore", divide="ignore"):
            distance_m, incidence = shape.hit(eye, rays[:, near])
        layer = int(shape.material.opacity == 1)
        nearer = distance_m < range_m[layer, near]
        won = layer, near[nearer]
        range_m[won], cosine[won], shape_hit[won] = distance_m[nearer], incidence[nearer], index
    behind = range_m[0] > range_m[1]
    range_m[0, behind], shape_hit[0, behind] = np.inf, -1

    materials = [(m.albedo, m.retro_gain, m.opacity, m.label) for m in (shape.material for shape in scene.shapes)]
    albedo, retro_gain, opacity, label = np.array([*materials, (_SKY_ALBEDO, 0, 0, Label.NO_SURFACE)]).T[:, shape_hit]
    share = np.stack([opacity[0], 1 - opacity[0]]) / _RAYS_A_SIDE**2
    # Rough surfaces return some light even at a grazing angle; sheeting fades faster than they do.
    brightness = albedo * (0.25 + 0.75 * cosine) + retro_gain * cosine**2
    flux = rig.laser * _WHITE_FLUX_AT_1_M * share * brightness / range_m**2
    layout = rig.sensor.rows, rig.sensor.cols, -1, 2
    ambient_hz = scene.sunlight * _FULL_SUN_HZ * (share * albedo).T.reshape(layout).sum((2, 3))
    return RayHits(range_m.T.reshape(layout), flux.T.reshape(layout), label.T.reshape(layout).astype(int), ambient_hz)


def truth_of(returns: RayHits, rig: Rig) -> Truth:
    """Not scored are pixels that hold several surfaces, dead ones, and surfaces too faint to see without glare."""
    timing = rig.sensor.timing
    range_m, flux, label = returns.range_m[..., 1], returns.flux[..., 1], returns.label[..., 1]
    total = flux.sum(-1)
    with np.errstate(invalid="ignore"):
        mean_m = (range_m * flux).sum(-1) / total
        single = np.ptp(range_m, axis=-1) <= _MIXED_M
    gain, dark_hz = rig.detector.pixel_maps(*total.shape)
    background_hz = returns.ambient_hz + dark_hz
    blind_s = (2 * mean_m / 3e8 + timing.time_zero_s) if timing.first_photon else timing.dead_time_s
    armed = timing.trials * np.exp(-background_hz * blind_s)
    noise = np.sqrt(armed * background_hz * 2.5 * max(timing.pulse.width_s, timing.bin_width_s) + 9)
    margin_bins = timing.pulse.width_s / timing.bin_width_s
    in_range = abs(timing.time_bins(mean_m) - timing.bins / 2) < timing.bins / 2 - margin_bins
    scored = single & in_range & (armed * total > _VISIBLE_SIGMA * noise)
    brightest = np.take_along_axis(label, flux.argmax(-1)[..., None], -1)[..., 0]
    labels = np.select([np.isinf(range_m).all(-1), scored], [Label.NO_SURFACE, brightest], Label.NOT_SCORED)
    labels[np.isfinite(returns.range_m[..., 0]).any(-1) | (gain == 0)] = Label.NOT_SCORED
    has_range = (labels != Label.NOT_SCORED) & (labels != Label.NO_SURFACE)
    return Truth(np.where(has_range, mean_m, np.nan).astype(np.float32), labels.astype(np.uint8))


def _world_rays(sensor: Sensor) -> Floats:
    """(3, rows * cols * rays) unit vectors, spread evenly over each pixel."""
    lens, side = sensor.lens, _RAYS_A_SIDE
    if lens is None:
        raise InputError("the sensor's description lacks a lens (fx, fy, cx, cy), so it cannot be simulated")
    centre = {"cx": (lens.cx + 0.5) * side - 0.5, "cy": (lens.cy + 0.5) * side - 0.5}
    rays = replace(lens, fx=lens.fx * side, fy=lens.fy * side, **centre).rays(sensor.rows * side, sensor.cols * side)
    by_pixel = (rays * [1, -1, 1]).reshape(sensor.rows, side, sensor.cols, side, 3).transpose(4, 0, 2, 1, 3)
    return np.asarray((by_pixel / np.linalg.norm(by_pixel, axis=0)).reshape(3, -1))
