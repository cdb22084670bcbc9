"""A frame's light, with the detector and the backdrop that it shows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ghostviewer.core.glare.operator import GlareOperator
from ghostviewer.core.kernels.pages import histograms_of
from ghostviewer.core.kernels.template import pulse_template
from ghostviewer.core.kernels.threads import meanwhile
from ghostviewer.core.methods.joint.glare.solver import Refit
from ghostviewer.core.methods.joint.light.linear import Inversion, Linear
from ghostviewer.core.methods.joint.light.listed import linear_from_moments
from ghostviewer.core.methods.joint.light.saturation import Saturation, saturation_in
from ghostviewer.core.methods.joint.survey.backdrop import SAMPLED_PIXELS, survey_backdrop
from ghostviewer.core.methods.joint.survey.detector import DetectorFit, Trail
from ghostviewer.core.methods.joint.survey.response import (
    echoes_in,
    fit_stretch,
    fit_trail,
    unsaturated_pixels,
)
from ghostviewer.core.methods.joint.survey.saturated import fit_saturated, unstated_limit
from ghostviewer.core.model.arrays import Array, Floats, Integers, Mask, median
from ghostviewer.core.model.beam import scan_weights
from ghostviewer.core.model.capture import EchoList
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.sensor import Provenance, Timing
from ghostviewer.core.pipeline.backdrop import Backdrop, flat_backdrop
from ghostviewer.core.pipeline.frame_job import FrameJob, Setup
from ghostviewer.core.pipeline.light import Light, gather_light
from ghostviewer.core.pipeline.light_search import LightSearch

_MEASURED_CHANGE, _OTHER_CHANGE = 0.03, 0.01
"""The least share by which a frame overrides trials that are marked as measured, and any others."""
_TAIL_FLUX, _TAIL_ECHOES = 5.0, 24
"""Photons a trial from which an echo's tail outshines its afterpulses, and how many such echoes are read."""
_LINEAR_FLUX = 0.6
"""Photons a trial up to which an echo leaves half of the SPADs armed."""
_FLOOR_AMBIENT, _DARKEST_FLOOR = 0.3, 0.125
"""Pooled over pixels, a background of fewer counts a bin than this is known, and lowers its floor as far as that share.
"""
_ABOVE_HAZE = 4.0
"""An echo shows the detector's response only if it is this many times brighter than the haze in its bin."""
_MOST_SCALED = 1.1
"""A pixel that stopped earlier than the usual one by this factor is too noisy for the survey."""


@dataclass(frozen=True, eq=False)
class FrameLight:
    linear: Linear
    detector: DetectorFit
    backdrop: Backdrop
    least_variance: float
    refit: Refit | None = None
    deepest_flux: float = 0.0
    """The usual flux of its saturated echoes, weighted by their light; 0 without any."""
    cut_short: Mask | None = None
    """(pixels,) where a sensor's list of echoes is full, so that a missing echo proves nothing."""


def light_of(job: FrameJob, operator: GlareOperator | None, learnt: DetectorFit | None) -> Callable[[], FrameLight]:
    """Survey the frame, as a stage. Solving for glare changes the light, so the result makes a fresh one each time."""
    settings, (early_bins, late_bins) = job.settings, operator.margin_bins if operator else (0, 0)
    if isinstance(job.frame, EchoList):
        moments, table = job.moments(window_bins=0), job.setup.pileup_table()
        listed = moments, table, job.shape, settings.pileup, job.least_variance, early_bins + late_bins
        full = np.count_nonzero(job.frame.counts, axis=-1).ravel() >= min(job.frame.counts.shape[-1], settings.echoes)
        linear = job.stages.run("Undoing pile-up", 0.2, listed[3:], lambda: linear_from_moments(*listed))
        return lambda: FrameLight(
            linear, DetectorFit(job.timing), flat_backdrop(job.timing.bins), job.least_variance, cut_short=full
        )

    described = DetectorFit(job.timing)
    if learnt:
        described = replace(learnt, timing=replace(learnt.timing, time_zero_s=job.timing.time_zero_s))
    change = _MEASURED_CHANGE if job.setup.sensor.provenance_of("trials") == Provenance.MEASURED else _OTHER_CHANGE
    change = change if settings.follow_drift else np.inf
    backdrop, timing = job.stages.run(
        "Surveying the background", 0.0, (learnt, change), lambda: _backdrop(job, described.timing, change)
    )
    least_variance = job.least_variance * float(np.clip(backdrop.ambient / _FLOOR_AMBIENT, _DARKEST_FLOOR, 1))
    search: dict[str, Any] = {"least_variance": least_variance, "early_bins": early_bins, "late_bins": late_bins}

    def searched(timing: Timing) -> tuple[LightSearch, Callable[[], Light]]:
        found = job.searched(timing, backdrop=backdrop, **search)
        return found, meanwhile(lambda: gather_light(job.cube(), found, timing))

    def survey() -> tuple[LightSearch, Light, DetectorFit, Saturation]:
        found, gathering = searched(timing)
        detector = _with_bright_echoes(job, found, replace(described, timing=timing), change)
        if detector.timing != timing:
            found, gathering = searched(detector.timing)
        return found, *_with_response(job, found, gathering, backdrop, detector)

    key = *search.values(), settings.detection_sigma, settings.background, settings.pileup
    found, light, detector, saturation = job.stages.run("Finding light", 0.05, key, survey)

    def invert() -> FrameLight:
        trail = detector.trail if settings.pileup else Trail(afterpulse_doubt=0)
        timing = _undone(detector.timing, settings.pileup)
        inversion = Inversion(light, found, saturation, backdrop, timing, trail, least_variance, job.setup.clock_bins)
        flux = saturation.fits["flux"][:, 0]
        deepest = float(flux @ flux / flux.sum()) if flux.any() else 0.0
        return FrameLight(inversion.linear, detector, backdrop, least_variance, inversion.refit, deepest)

    return invert


def _undone(timing: Timing, pileup: bool) -> Timing:
    return timing if pileup else replace(timing, dead_time_s=0.0)


def _backdrop(job: FrameJob, timing: Timing, least_change: float) -> tuple[Backdrop, Timing]:
    histograms, scale = job.cube().reshape(-1, timing.bins), job.noise_scale
    pixels = np.arange(0, len(histograms), len(histograms) // SAMPLED_PIXELS | 1)
    if scale is None:
        return survey_backdrop(
            histograms[pixels], job.setup.clock_bins[pixels], timing, job.setup.bin_widths, least_change
        )
    # Of pixels that stopped early, the longest exposed are taken, as counts whose noise is at most Poisson's.
    noisiest = float(median(scale[pixels]))
    pixels, trials = pixels[scale[pixels] <= _MOST_SCALED * noisiest], round(timing.trials / noisiest)
    sample = histograms[pixels] / np.float32(noisiest)
    backdrop = survey_backdrop(
        sample, job.setup.clock_bins[pixels], replace(timing, trials=trials), job.setup.bin_widths, np.inf
    )[0]
    names = "haze", "haze_doubt", "screen", "ambient"
    return backdrop._replace(**{name: getattr(backdrop, name) * noisiest for name in names}), timing


def _with_bright_echoes(job: FrameJob, found: LightSearch, detector: DetectorFit, least_change: float) -> DetectorFit:
    """What `detector` has already seen in an earlier frame is not measured again, here or in `_with_response`."""
    timing, histograms = detector.timing, job.cube().reshape(-1, detector.timing.bins)
    fullest = float(found.peak_counts.max())
    if fullest < (timing.count_limit or np.inf) and job.noise_scale is None:
        timing = replace(timing, count_limit=unstated_limit(histograms, found.peak_counts) or timing.count_limit)
    looking = job.settings.follow_drift and not detector.saturation_seen
    fitted = fit_saturated(histograms, found, timing, least_change) if looking else None
    timing = fitted or timing
    if job.settings.pileup and timing.dead_bins >= 1 and fullest > 1.02 * timing.trials + 4 * np.sqrt(timing.trials):
        raise InputError(
            f"a bin holds {fullest:.0f} counts, more than the sensor's {job.timing.trials} trials can give; "
            "trials are laser pulses times SPADs a pixel, over all summed exposures"
        )
    return replace(detector, timing=timing, saturation_seen=detector.saturation_seen or fitted is not None)


def _with_response(
    job: FrameJob, found: LightSearch, gathering: Callable[[], Light], backdrop: Backdrop, detector: DetectorFit
) -> tuple[Light, DetectorFit, Saturation]:
    cube, timing, stretch, trail = job.cube(), detector.timing, detector.stretch, detector.trail
    histograms = cube.reshape(-1, timing.bins)
    pixels = np.zeros(0, int) if detector.response_seen else unsaturated_pixels(found, timing)
    if backdrop.haze_pages:
        pixels = pixels[found.peak_counts[pixels] > _ABOVE_HAZE * backdrop.haze[histograms[pixels].argmax(1)]]
    dim = echoes_in(histograms[pixels], pixels, found, backdrop, timing) if len(pixels) else None
    if dim and job.settings.follow_drift:
        stretch = fit_stretch(dim, cube, found, timing, float(backdrop.widths.std()), _calibrated_veil(job.setup))
    light = gathering()
    template = pulse_template(timing.pulse, timing.bin_width_s, stretch)
    saturation = saturation_in(light, _undone(timing, job.settings.pileup), template, backdrop.widths)
    if not (dim or detector.response_seen) and len(pixels := _barely_clipped(saturation)):
        whole = histograms_of(light.pages, saturation.counts, pixels, histograms[pixels])
        dim = echoes_in(whole, pixels, found, backdrop, timing)
    if dim:
        pixels, flux = _deeply_saturated(saturation, found.peak_counts, timing)
        deep = echoes_in(histograms[pixels], pixels, found, backdrop, timing) if len(pixels) else None
        trail, late_bins = fit_trail(dim, deep, flux * timing.trials, timing, stretch)
        if late_bins and job.settings.follow_drift and not (detector.saturation_seen or timing.paralysable):
            detector = replace(
                detector, timing=replace(timing, dead_time_s=timing.dead_time_s + late_bins * timing.bin_width_s)
            )
    return (
        light,
        replace(detector, stretch=stretch, trail=trail, response_seen=detector.response_seen or bool(dim)),
        saturation,
    )


def _calibrated_veil(setup: Setup) -> float:
    """Glare over direct light in the middle of an even frame, whatever the settings. Without a GSF it may be 1."""
    gsf, row, col = setup.gsf, setup.sensor.rows // 2, setup.sensor.cols // 2
    if gsf is None:
        return 1.0
    return setup.table("veil", None, lambda: float(scan_weights(setup.sensor)[row] @ gsf.spread_onto(row, col).sum(1)))


def _barely_clipped(saturation: Saturation) -> Integers:
    """Where every pixel clips, as at a cover glass, the fitted pulses of these stand in for whole echoes."""
    flux = saturation.fits["flux"].max(1)
    dim = np.flatnonzero((flux > 0) & (flux < _LINEAR_FLUX))
    return saturation.pixels[dim[:: len(dim) // _TAIL_ECHOES // 4 + 1] if len(dim) >= _TAIL_ECHOES else dim[:0]]


def _deeply_saturated(saturation: Saturation, peak_counts: Array, timing: Timing) -> tuple[Integers, Floats]:
    flux, unclipped = saturation.fits["flux"][:, 0], peak_counts[saturation.pixels] < (timing.count_limit or np.inf)
    deep = np.flatnonzero((flux > _TAIL_FLUX) & unclipped)
    deep = deep[:: len(deep) // _TAIL_ECHOES + 1]
    return saturation.pixels[deep], flux[deep].astype(float)
