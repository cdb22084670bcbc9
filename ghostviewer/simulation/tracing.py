"""Cast each pixel's rays into a scene: what they hit, and what comes back."""

from dataclasses import dataclass, replace

import numpy as np

from ghostviewer.core.model.arrays import Floats, Integers
from ghostviewer.core.model.capture import Label
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.simulation.rig import Rig, lens_of
from ghostviewer.simulation.scenes import Scene

_FULL_SUN_HZ = 6e5
_SKY_ALBEDO = 0.6
_RAYS_A_SIDE = 2


@dataclass(frozen=True, eq=False)
class RayHits:
    """Each array is (rows, cols, rays, 2): first the see-through surface that a ray meets, then the opaque one.

    They cover `Rig.lit_field`, which is larger than the frame where the laser lights more than the sensor sees.
    """

    range_m: Floats
    """Infinite where there is none."""
    flux: Floats
    """Photons a trial."""
    label: Integers
    ambient_hz: Floats
    """(rows, cols)"""


def trace(scene: Scene, rig: Rig) -> RayHits:
    rays = _world_rays(rig.lit_field)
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
    flux = rig.white_flux * share * brightness / range_m**2
    if extinction := rig.flaws.haze_per_m:
        # Haze dims the laser both ways and daylight one way, and puts its own daylight in place of what it takes.
        passed = np.exp(-extinction * range_m)
        flux, albedo = flux * passed**2, _SKY_ALBEDO + (albedo - _SKY_ALBEDO) * passed
    layout = rig.lit_field.rows, rig.lit_field.cols, -1, 2
    ambient_hz = scene.sunlight * _FULL_SUN_HZ * (share * albedo).T.reshape(layout).sum((2, 3))
    return RayHits(range_m.T.reshape(layout), flux.T.reshape(layout), label.T.reshape(layout).astype(int), ambient_hz)


def _world_rays(sensor: Sensor) -> Floats:
    """(3, rows * cols * rays) unit vectors, spread evenly over each pixel."""
    lens, side = lens_of(sensor), _RAYS_A_SIDE
    centre = {"cx": (lens.cx + 0.5) * side - 0.5, "cy": (lens.cy + 0.5) * side - 0.5}
    rays = replace(lens, fx=lens.fx * side, fy=lens.fy * side, **centre).rays(sensor.rows * side, sensor.cols * side)
    by_pixel = (rays * [1, -1, 1]).reshape(sensor.rows, side, sensor.cols, side, 3).transpose(4, 0, 2, 1, 3)
    return np.asarray((by_pixel / np.linalg.norm(by_pixel, axis=0)).reshape(3, -1))
