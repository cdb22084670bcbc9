"""A GSF cut down to a table for firmware, and a GSF from an optics design."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy import ndimage

from ghostviewer.calibration.fitness import remark
from ghostviewer.calibration.qualifying.measures import profiles_of
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.sensor import Sensor

DEFAULT_RADIUS_PX = 16
_DESIGN_ERROR = 0.3
"""A design knows nothing of dust, coatings as they are made, or the detector's own reflections."""


class TableForm(StrEnum):
    RADIAL = "radial"
    KERNEL = "kernel"


class ScatterUnit(StrEnum):
    PER_STERADIAN = "per-sr"
    """Of the direct light, as a BSDF is."""
    PER_PIXEL = "per-pixel"
    DECIBELS = "db"
    """10 log10 of the share in a pixel."""


@dataclass(frozen=True, eq=False)
class FirmwareTable:
    """One table for the whole field, over the direct light, without the scan."""

    form: TableForm
    values: Floats
    """By the distance in pixels, rounded; or by the rows and columns from the source, which is in the middle."""
    radius_px: int
    left_out: float
    """The share of the glare that falls beyond the table."""
    error: float
    """The glare that the table gets wrong, over all of it: what is left out, and how it changes over the field."""

    @property
    def summary(self) -> str:
        return (
            f"Out to {self.radius_px} px, the table leaves out {self.left_out:.1%} of the glare. "
            f"Its whole error against the GSF is {self.error:.1%}."
        )


def firmware_table(gsf: Gsf, form: TableForm | str = TableForm.RADIAL, radius_px: int | None = None) -> FirmwareTable:
    """A GSF cut down for firmware, with the error of that.

    By default a radial table reaches across the frame, and a kernel DEFAULT_RADIUS_PX.
    """
    (rows, cols), radial = gsf.shape, TableForm(form) is TableForm.RADIAL
    distance = np.hypot(*np.ogrid[1 - rows : rows, 1 - cols : cols]).round().astype(int)
    most_px = max(int(distance.max()) if radial else max(rows, cols) - 1, 1)
    if radius_px is None:
        radius_px = most_px if radial else min(DEFAULT_RADIUS_PX, most_px)
    if not 1 <= radius_px <= most_px:
        raise InputError(f"the table's radius must be from 1 to {most_px} px, not {radius_px}")
    mean = np.tensordot(gsf.weights.mean((1, 2)), gsf.kernels, 1)
    if radial:
        pixels = np.bincount(distance.ravel(), minlength=radius_px + 1)
        values = (np.bincount(distance.ravel(), mean.ravel(), radius_px + 1) / np.maximum(pixels, 1))[: radius_px + 1]
        covered = distance <= radius_px
        kernel = values[np.minimum(distance, radius_px)] * covered
    else:
        covered = np.maximum(*map(abs, np.ogrid[1 - rows : rows, 1 - cols : cols])) <= radius_px
        kernel, reach = mean * covered, (min(radius_px, rows - 1), min(radius_px, cols - 1))
        values = mean[covered].reshape(2 * reach[0] + 1, 2 * reach[1] + 1)
    total, left_out, error = 1e-30, 0.0, 0.0
    for profile in profiles_of(gsf):
        frame = np.s_[
            rows - 1 - profile.row : 2 * rows - 1 - profile.row, cols - 1 - profile.col : 2 * cols - 1 - profile.col
        ]
        glare = np.nan_to_num(profile.glare)
        total, left_out = total + glare.sum(), left_out + glare[~covered[frame]].sum()
        error += np.abs(glare - kernel[frame]).sum()
    return FirmwareTable(TableForm(form), values, radius_px, float(left_out / total), float(error / total))


def gsf_from_map(irradiance: Floats, rows: int, cols: int, *, oversampling: float = 1.0) -> Gsf:
    """A GSF from the ray-traced image of one point source, in any linear scale, with `oversampling` samples to a pixel.

    The direct light is what falls in one pixel centred on the source. The same kernel serves the whole field.
    """
    if irradiance.ndim != 2 or not (np.isfinite(irradiance).all() and irradiance.min() >= 0 and irradiance.any()):
        raise InputError("a ray-traced map must be one image of linear values, none negative and not all zero")
    if not 1 <= oversampling <= max(irradiance.shape) / 3:
        raise InputError(f"the oversampling must be 1 or more and leave 3 pixels of the map, not {oversampling:g}")
    light, side = irradiance.astype(float), int(np.ceil(oversampling))
    peak = np.unravel_index(ndimage.uniform_filter(light, side, mode="constant").argmax(), light.shape)
    near = tuple(slice(max(int(at) - side, 0), int(at) + side + 1) for at in peak)
    centroid = ndimage.center_of_mass(np.where(light[near] > light[near].max() / 2, light[near], 0))
    centre = np.array(peak) if oversampling == 1 else np.add([part.start for part in near], centroid)
    # (pixels, samples) the share of each sample that lies in each pixel.
    down, across = (
        np.diff(
            np.clip((at + 0.5 + (np.arange(2 * size) - size + 0.5) * oversampling)[:, None] - np.arange(samples), 0, 1),
            axis=0,
        )
        for at, size, samples in zip(centre, (rows, cols), light.shape, strict=True)
    )
    kernel = down @ light @ across.T
    reach_px = np.maximum(centre, np.subtract(light.shape, 1) - centre).max() / oversampling
    return _designed(kernel / kernel[rows - 1, cols - 1], reach_px, "a ray-traced map")


def gsf_from_scatter(degrees: Floats, scatter: Floats, sensor: Sensor, unit: ScatterUnit | str) -> Gsf:
    """A GSF from scatter against the angle from the source, taken as a power law between the table's lines."""
    unit = ScatterUnit(unit)
    if sensor.lens is None:
        raise InputError("a table against angle needs the sensor's focal length (fx, fy)")
    lens, (rows, cols, _) = sensor.lens, sensor.shape
    light = 10 ** (np.minimum(scatter, 300) / 10) if unit is ScatterUnit.DECIBELS else scatter
    if not (
        np.isfinite([degrees, light]).all() and (np.diff(degrees) > 0).all() and degrees[0] >= 0 and degrees[-1] <= 180
    ):
        raise InputError("the table's angles must rise from 0 to at most 180 degrees, and all its numbers be finite")
    if (light < 0).any() or np.count_nonzero(degrees) < 2:
        raise InputError("the table needs two angles over 0, and no negative scatter unless it is in dB")
    down, across = np.ogrid[1 - rows : rows, 1 - cols : cols]
    angle = np.degrees(np.arctan(np.hypot(down / lens.fy, across / lens.fx)))
    known = np.log(degrees[degrees > 0]), np.log(np.maximum(light[degrees > 0], 1e-30))
    kernel = np.exp(np.interp(np.log(np.maximum(angle, 1e-9)), *known, right=-np.inf))
    if unit is ScatterUnit.PER_STERADIAN:
        kernel *= np.cos(np.radians(angle)) ** 3 / (lens.fx * lens.fy)
    if (kernel[angle > 0] >= 1).any():
        raise InputError(f"read as {unit}, the table gives a pixel more glare than the direct light; check its unit")
    return _designed(kernel, lens.fx * np.tan(np.radians(min(degrees[-1], 89))), "a table of scatter against angle")


def _designed(kernel: Floats, reach_px: float, origin: str) -> Gsf:
    rows, cols = (side // 2 + 1 for side in kernel.shape)
    kernel[rows - 1, cols - 1] = 0
    notes = {"origin": f"designed: from {origin}"}
    if reach_px < (max(rows, cols) - 1) / 2:
        notes |= remark(
            "reach", f"the design reaches only {reach_px:.0f} px from the source, and gives no glare beyond"
        )
    return Gsf(kernel[None].astype(np.float32), np.ones((1, rows, cols), np.float32), _DESIGN_ERROR, notes=notes)
