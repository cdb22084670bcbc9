"""How close to a sign a dark target can stand, at the sign's range, and still be seen.

Both dim alike with range, so only the sign's size in pixels changes. The sign is at the centre of the field, and the
target beside it in its middle row, where a scan keeps no glare away.
"""

from dataclasses import dataclass

import numpy as np

from ghostviewer.calibration.qualifying.limits import Sign
from ghostviewer.core.model.arrays import Floats, Mask
from ghostviewer.core.model.beam import scan_weights
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.sensor import Sensor

SIGMAS = 3
LEAST_ERROR = 0.03
"""Of glare that is predicted in a scene, where the sign's own light must be found through its pile-up."""
_SAMPLES = 64


@dataclass(frozen=True)
class Clearance:
    """Metres from the sign's edge to the middle of the target; infinite if it is seen nowhere in that row."""

    range_m: float
    raw_m: float
    """The target outshines the glare."""
    corrected_m: float
    """The target outshines SIGMAS errors of the predicted glare."""
    hidden_in_ghost: bool
    """Whether, even corrected, it is lost where the sign's lens ghost falls."""


def clearances(gsf: Gsf, focal_px: float, sign: Sign, sensor: Sensor | None = None) -> list[Clearance]:
    """The sensor gives the scan and, with its `white_flux` and trials, the photon noise. Without it, it is a flash."""
    (rows, cols), found = gsf.shape, []
    row, col = rows // 2, cols // 2
    kernel = np.tensordot(gsf.weights[:, row, col], gsf.kernels, 1)
    lit = scan_weights(sensor, beam_spill=gsf.beam_spill)[row] if sensor else np.ones(rows)
    error = max(float(np.median(gsf.uncertainty)), LEAST_ERROR)
    for range_m in sorted(sign.ranges_m):
        radius_px = focal_px * sign.diameter_m / 2 / range_m
        light = np.pi * sign.retroreflection * _disc(gsf.shape, radius_px) * lit[:, None]
        glare = np.zeros(cols)
        for source_row in np.flatnonzero(light.any(1)):
            glare += np.convolve(kernel[rows - 1 + row - source_row], light[source_row], "valid")
        noise: Floats | float = 0.0
        if sensor and sensor.white_flux and sensor.trials:
            noise = np.sqrt((glare + sign.target_reflectivity) * range_m**2 / (sensor.white_flux * sensor.trials))
        raw_m, corrected_m = (
            _gap_px(hiding > sign.target_reflectivity, radius_px, gsf.core_px) * range_m / focal_px
            for hiding in (glare + SIGMAS * noise, SIGMAS * np.hypot(error * glare, noise))
        )
        hidden = SIGMAS * error * _ghost_peak(gsf, light) > sign.target_reflectivity
        found.append(Clearance(range_m, raw_m, corrected_m, bool(hidden)))
    return found


def _disc(shape: tuple[int, int], radius_px: float) -> Floats:
    """(rows, cols) share of each pixel that a disc about the middle pixel covers."""
    rows, cols = shape
    strips = _SAMPLES * (int(min(radius_px, rows)) + 1)
    height = min(radius_px, rows)
    down = (np.arange(strips) + 0.5) / strips * 2 * height - height
    half_chord, edges = np.sqrt(radius_px**2 - down**2)[:, None], np.arange(cols + 1) - cols // 2 - 0.5
    row, covered = np.rint(down).astype(int) + rows // 2, np.zeros(shape)
    inside = (row >= 0) & (row < rows)
    np.add.at(covered, row[inside], np.diff(np.clip(edges, -half_chord, half_chord))[inside] * 2 * height / strips)
    return covered


def _gap_px(hidden: Mask, radius_px: float, core_px: float) -> float:
    """From the sign's edge to the first pixel beyond which all are clear, on the worse side."""
    away_px = np.abs(np.arange(len(hidden)) - len(hidden) // 2)
    # A pixel that holds part of the sign, or of its blur, does not show the target either.
    last = int(away_px[hidden | (away_px < radius_px + max(core_px, 0.5))].max())
    return last + 1 - radius_px if last < away_px[-1] else np.inf


def _ghost_peak(gsf: Gsf, light: Floats) -> float:
    if (ghost := gsf.lens_ghost) is None:
        return 0.0
    rows, cols = gsf.shape
    row, col = (round(float(at)) for at in ghost.place_of(rows // 2, cols // 2))
    return float((ghost.spread_onto(row, col, gsf.shape) * light).sum())
