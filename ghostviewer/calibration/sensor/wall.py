"""Time zero, the focal length and each pixel's clock, from a flat wall that fills the view.

range(pixel) = zero + distance / (normal . ray(pixel)). The nearest range gives the zero, the curvature gives the focal
length, and what is left over is the clocks.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, optimize

from ghostviewer.calibration.sensor.fit import Estimate, in_ns, not_found
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.lens import Lens
from ghostviewer.core.model.progress import Progress, unreported
from ghostviewer.core.model.result import take_echo
from ghostviewer.core.model.sensor import LIGHT_SPEED_M_S, Provenance
from ghostviewer.core.pipeline.corrector import Corrector

WALL_FIELDS = ("time_zero_s", "lens", "range_offset_m")
_MOST_FRAMES = 16
_LEAST_SEEN = 0.9
_MOST_STRAYS = 0.03
_MOST_TILT = 0.6
"""The tangent of about 30 degrees."""
_MOST_WARP_BINS = 0.5
_MOST_FOCAL_ERROR = 0.1
_NO_PILEUP_TRIALS = 10**9
_SMOOTHING_PX = 5


@dataclass(frozen=True, eq=False)
class _Plane:
    zero_m: float
    zoom: float
    """The focal length over that of the lens that the fit began with."""
    errors: Floats
    """Of those two."""
    tilt: float
    residual_m: Floats


def estimate_from_wall(capture: Capture, distance_m: float, *, progress: Progress = unreported) -> dict[str, Estimate]:
    """Time zero, the lens and the range offsets, from a capture of one flat wall.

    `distance_m` is the shortest from the sensor to the wall, which need not be faced squarely.
    A measured lens is relied on; its focal length is then estimated only for comparison.
    """
    sensor = capture.sensor
    if sensor.bin_width_s is None or sensor.pulse is None:
        raise InputError("a wall needs the bin width and the pulse; give or estimate them first")
    if not 0 < distance_m < np.inf:
        raise InputError(f"the wall's distance must be over 0 m, not {distance_m}")
    range_m, noise_m = _ranges(capture, progress)
    good = np.ones(range_m.shape, bool) if sensor.bad_pixels is None else ~sensor.bad_pixels
    seen, bin_m = np.isfinite(range_m), sensor.bin_width_s * LIGHT_SPEED_M_S / 2
    if seen.sum() < max(_LEAST_SEEN * good.sum(), 6):
        return dict.fromkeys(WALL_FIELDS, not_found(f"only {seen.sum()} of {good.sum()} pixels see a surface"))
    side = max(range_m.shape)
    lens = sensor.lens or Lens(side, side, (sensor.cols - 1) / 2, (sensor.rows - 1) / 2)
    rays = lens.rays(sensor.rows, sensor.cols).astype(float)
    free = _fitted(range_m, rays[..., :2] / rays[..., 2:], distance_m, bin_m, zooms=True)
    measured_lens = sensor.provenance_of("lens") is Provenance.MEASURED
    plane = _fitted(range_m, rays[..., :2] / rays[..., 2:], distance_m, bin_m, zooms=False) if measured_lens else free

    residual_m = np.nan_to_num(plane.residual_m)
    spread_m = 1.48 * float(np.median(np.abs(residual_m[seen])))
    stray = np.abs(residual_m) > max(5 * spread_m, bin_m)
    # Clocks differ from pixel to pixel, so what is left after smoothing is the scene's, or the lens's.
    smooth_m = ndimage.uniform_filter(residual_m * ~stray, _SMOOTHING_PX)
    warp_m = float(np.sqrt(max(np.mean(smooth_m**2) - (spread_m / _SMOOTHING_PX) ** 2, 0)))
    if stray.mean() > _MOST_STRAYS or warp_m > _MOST_WARP_BINS * bin_m or plane.tilt > _MOST_TILT:
        reason = f"the ranges are not those of one flat wall {distance_m:g} m ahead, seen through this lens"
        return dict.fromkeys(WALL_FIELDS, not_found(reason))

    zero_s, error_s = np.array([plane.zero_m, np.hypot(plane.errors[0], warp_m + 0.02 * bin_m)]) * 2 / LIGHT_SPEED_M_S
    before_m = 0 if sensor.range_offset_m is None else sensor.range_offset_m
    return {
        "time_zero_s": Estimate(float(zero_s), error_s, f"{in_ns(zero_s, error_s)}, from a wall at {distance_m:g} m"),
        "lens": _lens_estimate(lens, free, warp_m / max(float(np.nanstd(range_m - plane.residual_m)), 1e-9)),
        "range_offset_m": _clock_estimate(residual_m * ~stray, before_m, np.hypot(noise_m, 0.02 * bin_m)),
    }


def _ranges(capture: Capture, progress: Progress) -> tuple[Floats, float]:
    """Each pixel's range from a time zero of 0, with pile-up undone where that can be, and the noise of one."""
    sensor = replace(capture.sensor, time_zero_s=0.0, range_gate_m=None)
    if sensor.missing:
        sensor = replace(sensor, trials=_NO_PILEUP_TRIALS, dead_time_s=sensor.bin_width_s)
    corrector, pulse = Corrector(sensor, method="published"), sensor.timing.pulse
    frames = np.linspace(0, len(capture) - 1, min(len(capture), _MOST_FRAMES)).round().astype(int)
    sums_m, counts = np.zeros((2, sensor.rows, sensor.cols))
    for done, index in enumerate(frames):
        progress("Ranging the wall", done / len(frames))
        result = corrector.correct_frame(replace(capture, sensor=sensor), int(index))
        echo_counts = np.where(result.echo_kept, result.echo_counts, 0)
        strongest = echo_counts.argmax(-1)
        weight = take_echo(echo_counts, strongest)
        sums_m += weight * np.nan_to_num(take_echo(result.echo_range_m, strongest))
        counts += weight
    noise_m = pulse.width_s / 2 * LIGHT_SPEED_M_S / 2 / np.sqrt(max(np.median(counts), 1))
    return sums_m / np.where(counts > 0, counts, np.nan), float(noise_m)


def _fitted(range_m: Floats, slopes: Floats, distance_m: float, bin_m: float, *, zooms: bool) -> _Plane:
    """`slopes` are (rows, cols, 2) x / z and y / z of each ray."""

    def misfit_m(values: Floats, at: object) -> Floats:
        zero_m, log_zoom, *tilt = values
        ray = slopes[at] / np.exp(log_zoom * zooms)  # type: ignore[call-overload]
        along = np.sqrt((1 + (ray**2).sum(-1)) * (1 + np.dot(tilt, tilt))) / np.maximum(1 + ray @ tilt, 0.05)
        return np.asarray(range_m[at] - zero_m - distance_m * along)  # type: ignore[call-overload]

    seen = np.isfinite(range_m)
    start = np.array([np.nanquantile(range_m, 0.1) - distance_m, 0, 0, 0])
    bounds = np.array([np.inf, 3, 2, 2])
    fit = optimize.least_squares(misfit_m, start, bounds=(-bounds, bounds), loss="soft_l1", f_scale=bin_m, args=(seen,))
    variance = (1.48 * np.median(np.abs(fit.fun))) ** 2 * len(fit.fun) / (len(fit.fun) - len(start))
    errors = np.sqrt(variance * np.linalg.inv(fit.jac.T @ fit.jac + 1e-12 * np.eye(4)).diagonal())
    return _Plane(fit.x[0], float(np.exp(fit.x[1])), errors[:2], float(np.hypot(*fit.x[2:])), misfit_m(fit.x, ...))


def _lens_estimate(lens: Lens, plane: _Plane, warp_share: float) -> Estimate:
    share = float(np.hypot(plane.errors[1], warp_share + 0.002))
    if share > _MOST_FOCAL_ERROR:
        return not_found("the wall's ranges curve too little to show the focal length; stand farther from it")
    found = replace(lens, fx=lens.fx * plane.zoom, fy=lens.fy * plane.zoom)
    return Estimate(found, share * found.fx, f"a focal length of {found.fx:.1f} ± {share * found.fx:.1f} px")


def _clock_estimate(residual_m: Floats, before_m: Floats | float, noise_m: float) -> Estimate:
    """Offsets that are mostly noise would make every range worse."""
    spread_m = float(residual_m.std())
    if spread_m < 2 * noise_m:
        return not_found(f"the pixels agree to {1e3 * spread_m:.1f} mm, which the wall's noise explains")
    offset_m = (before_m + residual_m * (1 - (noise_m / spread_m) ** 2)).astype(np.float32).round(4)
    return Estimate(offset_m, noise_m, f"{1e3 * offset_m.std():.1f} mm RMS, each ± {1e3 * noise_m:.1f} mm")
