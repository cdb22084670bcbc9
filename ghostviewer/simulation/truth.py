"""What is truly in each pixel, and which of it a sensor without glare would show."""

import numpy as np

from ghostviewer.core.analysis.metrics import WRONG_M, on_outline, span_around
from ghostviewer.core.model.arrays import Floats, Mask
from ghostviewer.core.model.capture import Label, Truth
from ghostviewer.core.model.sensor import LIGHT_SPEED_M_S
from ghostviewer.simulation.light import COVER_GLASS_M, haze_flux_per_m
from ghostviewer.simulation.readout import trials_until_full
from ghostviewer.simulation.rig import Rig
from ghostviewer.simulation.tracing import RayHits

_VISIBLE_SIGMA = 10
_WINDOW_WIDTHS = 2.5  # An echo is counted over this many pulse widths.
_LEAST_VARIANCE = 9  # Even in the dark, a handful of counts is no echo.


def truth_of(hits: RayHits, rig: Rig) -> Truth:
    """The range map leaves out pixels that hold several surfaces, dead ones, and surfaces too faint without glare."""
    every_m = hits.range_m.reshape(*hits.ambient_hz.shape, -1)
    span_m = span_around(every_m.min(-1), np.where(np.isfinite(every_m), every_m, -np.inf).max(-1))[rig.frame]
    hits = RayHits(**{name: values[rig.frame] for name, values in vars(hits).items()})
    alive = rig.detector.pixel_maps(*hits.ambient_hz.shape)[0] > 0

    range_m, flux, label = hits.range_m[..., 1], hits.flux[..., 1], hits.label[..., 1]
    total = flux.sum(-1, keepdims=True)
    with np.errstate(invalid="ignore"):
        mean_m = (range_m * flux).sum(-1, keepdims=True) / total
        single = np.ptp(range_m, axis=-1) <= WRONG_M
    if rig.flaws.soft_focus_px:
        single &= ~on_outline(span_m)
    scored = single & _would_show(mean_m, total, hits, rig)[..., 0]
    brightest = np.take_along_axis(label, flux.argmax(-1)[..., None], -1)[..., 0]
    empty = np.isinf(span_m[..., 0]) if rig.flaws.soft_focus_px else np.isinf(range_m).all(-1)
    labels = np.select([empty, scored], [Label.NO_SURFACE, brightest], Label.NOT_SCORED)
    labels[np.isfinite(hits.range_m[..., 0]).any(-1) | ~alive] = Label.NOT_SCORED
    has_range = (labels != Label.NOT_SCORED) & (labels != Label.NO_SURFACE)
    return Truth(
        np.where(has_range, mean_m[..., 0], np.nan).astype(np.float32),
        labels.astype(np.uint8),
        span_m.astype(np.float32),
        np.where(alive[..., None], _nearest_m(hits, rig), np.nan).astype(np.float32),
    )


def _nearest_m(hits: RayHits, rig: Rig) -> Floats:
    """(rows, cols, 2) ends of the nearest surface that would show. Hits that one pulse covers are one surface."""
    range_m, flux = (values.reshape(*hits.ambient_hz.shape, -1) for values in (hits.range_m, hits.flux))
    depth_m = max(WRONG_M, rig.sensor.timing.pulse.width_s * LIGHT_SPEED_M_S / 2)
    front_m, other_m = range_m[..., :, None], range_m[..., None, :]
    joined = (other_m >= front_m) & (other_m <= front_m + depth_m)
    shows = _would_show(range_m, (joined * flux[..., None, :]).sum(-1), hits, rig)
    ends_m = np.stack([range_m, np.where(joined, other_m, 0).max(-1)], -1)
    first = np.where(shows, range_m, np.inf).argmin(-1)[..., None, None]
    return np.where(shows.any(-1, keepdims=True), np.take_along_axis(ends_m, first, -2)[..., 0, :], np.nan)


def _would_show(range_m: Floats, flux: Floats, hits: RayHits, rig: Rig) -> Mask:
    """Whether each of (rows, cols, n) returns would stand clear of the background, were there no glare."""
    timing, flaws = rig.actual.timing, rig.flaws
    margin_bins = timing.pulse.width_s / timing.bin_width_s
    in_range = abs(timing.time_bins(range_m) - rig.live_bins / 2) < rig.live_bins / 2 - margin_bins
    range_m = np.where(in_range, range_m, 1.0)
    flight_s, pulse_s = 2 * range_m / LIGHT_SPEED_M_S, max(timing.pulse.width_s, timing.bin_width_s)

    steady_hz = (hits.ambient_hz + rig.detector.pixel_maps(*hits.ambient_hz.shape)[1])[..., None]
    blind_s = flight_s + timing.time_zero_s if timing.first_photon else timing.dead_time_s
    after_glass = (range_m - COVER_GLASS_M) * 2 / LIGHT_SPEED_M_S < timing.dead_time_s
    trials = np.full(steady_hz.shape, timing.trials)
    if flaws.early_stop_counts:
        strongest = np.maximum(hits.flux.sum((2, 3)), flaws.cover_glass)[..., None] / max(margin_bins, 1)
        trials = trials_until_full(-np.expm1(-strongest - steady_hz * timing.bin_width_s), rig)
    armed = trials * np.exp(-steady_hz * blind_s - flaws.cover_glass * after_glass)

    haze_hz = haze_flux_per_m(range_m, rig) * LIGHT_SPEED_M_S / 2
    glass_tail_hz = flaws.cover_glass * flaws.slow_tail * np.exp(-flight_s / flaws.tail_decay_s) / flaws.tail_decay_s
    noise = np.sqrt(armed * (steady_hz + haze_hz + glass_tail_hz) * _WINDOW_WIDTHS * pulse_s + _LEAST_VARIANCE)
    return np.asarray(in_range & (armed * flux * (1 - flaws.slow_tail) > _VISIBLE_SIGMA * noise))
