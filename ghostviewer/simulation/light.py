"""From what the rays hit to the light on each pixel, in true time: pulses, haze, the cover glass, focus and glare."""

from dataclasses import dataclass

import numpy as np

from ghostviewer.core.kernels.threads import one_blas_thread
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.beam import scan_weights
from ghostviewer.core.model.sensor import Timing
from ghostviewer.simulation.glare import glare_of, softly_focused
from ghostviewer.simulation.rig import Rig
from ghostviewer.simulation.scenes import Scene
from ghostviewer.simulation.tracing import RayHits, trace

COVER_GLASS_M = 0.02
_LIDAR_RATIO_SR = 25  # Extinction over backscatter: about 20 in fog, and more in dry haze.


@dataclass(frozen=True, eq=False)
class Illumination:
    """What falls on the detector, in photons a trial and tick. A tick is a bin, or a part of one: see `Rig.ticks`."""

    direct: Floats
    """(rows, cols, ticks) from what each pixel looks at."""
    glare: Floats
    """(rows, cols, ticks) from all other pixels, and from beyond the frame."""
    ambient: Floats
    """(rows, cols)"""


def light_of(scene: Scene, rig: Rig) -> Illumination:
    return light_from(trace(scene, rig), rig)


def light_from(hits: RayHits, rig: Rig) -> Illumination:
    ticks, flaws = rig.ticks, rig.flaws
    direct = _pulses(hits.range_m, hits.flux, ticks)
    if flaws.cover_glass:
        direct += flaws.cover_glass * _pulses(np.full((1, 1), COVER_GLASS_M), np.ones((1, 1)), ticks)
    if flaws.haze_per_m:
        direct += _backscatter(hits.range_m[..., 1], rig)
    scan = np.zeros((len(direct), len(direct)), np.float32)
    scan[rig.frame[0]] = scan_weights(rig.lit_field)[rig.frame[0]]
    # The matrices are small, and a second BLAS thread would only spin against the window's.
    with one_blas_thread():
        glare = glare_of(direct, rig.lit_field_gsf, scan, ticks.bin_width_s)
        if flaws.soft_focus_px:
            direct = softly_focused(direct, flaws.soft_focus_px, scan)
    ambient = (hits.ambient_hz * ticks.bin_width_s).astype(np.float32)
    return Illumination(direct[rig.frame], glare[rig.frame], ambient[rig.frame])


def haze_flux_per_m(range_m: Floats, rig: Rig) -> Floats:
    """Photons a trial from a metre of air: the lidar equation, in which a white surface scatters 1 / pi a steradian."""
    extinction, range_m = rig.flaws.haze_per_m, np.maximum(range_m, 1e-6)
    overlap = -np.expm1(-np.square(range_m / rig.flaws.haze_overlap_m))
    albedo_per_m = np.pi * extinction / _LIDAR_RATIO_SR
    return np.asarray(rig.white_flux * albedo_per_m * overlap * np.exp(-2 * extinction * range_m) / range_m**2)


def _pulses(range_m: Floats, flux: Floats, ticks: Timing) -> Floats:
    """(rows, cols, ticks) from (rows, cols, ...) returns."""
    from ghostviewer.core.kernels.threads import in_parallel
    from ghostviewer.simulation.kernels import add_pulses

    onsets = ticks.time_bins(range_m) + ticks.pulse.edges_s[0] / ticks.bin_width_s
    cube = np.zeros((*flux.shape[:2], ticks.bins), np.float32)
    pixels = cube.size // ticks.bins
    returns = (np.ascontiguousarray(values).reshape(pixels, -1) for values in (onsets, flux))
    samples_per_tick = ticks.bin_width_s / ticks.pulse.step_s
    in_parallel(add_pulses, pixels, cube.reshape(pixels, -1), *returns, ticks.pulse.cumulative, samples_per_tick)
    return cube


def _backscatter(surface_m: Floats, rig: Rig) -> Floats:
    """(rows, cols, ticks) from the air in front of each of (rows, cols, rays) surfaces."""
    from scipy.signal import fftconvolve

    ticks = rig.ticks
    range_m = ticks.range_m(np.arange(ticks.bins) + 0.5)
    flux = haze_flux_per_m(range_m, rig) * ticks.metres_per_bin * (range_m > 0)
    ends, end_of_ray = np.unique(np.searchsorted(range_m, surface_m), return_inverse=True)
    reach = int(abs(ticks.pulse.edges_s).max() / ticks.bin_width_s) + 1
    pulse = ticks.pulse.binned(reach + 0.5, 2 * reach + 1, ticks.bin_width_s)
    by_end = fftconvolve(flux * (np.arange(ticks.bins) < ends[:, None]), pulse[None], "same", axes=1)
    by_end = (np.maximum(by_end, 0) / surface_m.shape[-1]).astype(np.float32)
    return np.asarray(sum(by_end[ray] for ray in np.moveaxis(end_of_ray.reshape(surface_m.shape), -1, 0)))
