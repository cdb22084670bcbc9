"""Bins that reached the sensor's count limit: their true counts, from a pulse fitted through dead time."""

import math

import numpy as np

from ghostviewer.core.arrays import Floats, Integers
from ghostviewer.core.jit import helper, in_parallel, kernel
from ghostviewer.core.lanes import (
    LANES,
    Lanes,
    get,
    larger,
    last,
    load,
    put,
    running_sum,
    smaller,
    splat,
    store,
    total,
)
from ghostviewer.core.light import Light
from ghostviewer.core.pages import run_end
from ghostviewer.core.sensor import Timing
from ghostviewer.core.template import CORE_BINS, MARGIN_BINS, Template, locate

_MOST_FLUX = 300.0
_BEFORE_BINS = 4
"""Bins of the fit before the first that clips."""


def unclipped(light: Light, timing: Timing, template: Template) -> tuple[Light, Floats | None]:
    """The light with fitted counts in its clipped bins, and (entries, LANES) 1 for each of those."""
    limit = timing.count_limit
    pixels = np.flatnonzero(light.peak_counts >= limit) if limit else ()
    if not limit or not len(pixels):
        return light, None
    counts, guessed = light.counts.copy(), np.zeros_like(light.counts)
    awake_bins = min(timing.dead_bins, CORE_BINS) if timing.dead_bins > template.width_bins else CORE_BINS
    sizes = float(limit), float(timing.trials), float(timing.dead_bins > template.width_bins), float(awake_bins)
    in_parallel(_unclip, len(pixels), pixels, light, template, *sizes, counts, guessed)
    peak_counts = light.peak_counts.copy()
    filled = np.flatnonzero(np.diff(light.pages.first_entry))
    peak_counts[filled] = np.maximum.reduceat(counts.ravel(), light.pages.first_entry[filled] * LANES)
    return light._replace(counts=counts, peak_counts=peak_counts), guessed


@helper
def _decay(exponent: Lanes) -> Lanes:
    """exp(-exponent), as the 64th power of a short series."""
    small = smaller(exponent, 30.0) * (1 / 64)
    value = 1.0 - small * (1.0 - small * (0.5 - small * (1 / 6)))
    for _ in range(6):
        value *= value
    return value


@helper
def _misfit(
    window: Floats, template: Template, time_bins: float, flux: float, limit: float, trials: float, blocking: float
) -> float:
    """Chi-square of the window's counts, which lie in its first row, against a pulse. Its second row says which
    bins to use, and its third receives the model.
    """
    whole, row = locate(template, time_bins)
    origin, misfit, arrived = MARGIN_BINS - (whole - template.lead), splat(0.0), splat(0.0)
    for at in range(-LANES * (max(origin, 0) // LANES), CORE_BINS, LANES):
        inside = 0 < origin + at < template.share.shape[1] - LANES
        rate = load(template.share, row + origin + at) * flux if inside else splat(0.0)
        after = arrived + running_sum(rate)
        arrived = last(after)
        if at >= 0:
            chance = smaller(rate, 0.1) * (1.0 - 0.5 * smaller(rate, 0.1))
            model = trials * _decay(blocking * (after - rate)) * larger(chance, 1.0 - _decay(rate) - 1e-4)
            store(window, 2 * CORE_BINS + at, model)
            counts, model = load(window, at), smaller(model, limit)
            spread = larger(counts, model)
            misfit += (
                load(window, CORE_BINS + at)
                * (counts - model)
                * (counts - model)
                / (spread * (1.0 + 0.002 * spread) + 10.0)
            )
    return total(misfit)


@kernel
def _unclip(
    first: int,
    end: int,
    pixels: Integers,
    light: Light,
    template: Template,
    limit: float,
    trials: float,
    blocking: float,
    awake_bins: float,
    counts: Floats,
    guessed: Floats,
) -> None:
    pages, window = light.pages, np.zeros(3 * CORE_BINS, np.float32)
    for pixel in pixels[first:end]:
        resume, background = 0, light.background[pixel]
        low, high = pages.first_entry[pixel] * LANES, pages.first_entry[pixel + 1] * LANES
        for clipped in range(low, high):
            if clipped < resume or get(light.counts, clipped) < limit:
                continue
            start, stop = clipped - _BEFORE_BINS, run_end(pages, clipped // LANES, pixel) * LANES
            armed = trials - (light.counts_before[max(start, low) // LANES] if len(light.counts_before) else 0.0)
            for index in range(CORE_BINS):
                used = low <= start + index < stop and index < _BEFORE_BINS + awake_bins - 2
                value = get(light.counts, start + index) if used else 0.0
                window[index], window[CORE_BINS + index] = limit if value >= limit else value - background, used
            best, best_time, best_flux = np.inf, 0.0, 0.0
            # For each flux the time is tied down by the rising edge, and it moves little from one flux to the next.
            flux, time_bins, factor = limit / (trials * template.peak) / 1.3, _BEFORE_BINS + 1.0, 1.5
            highest = _MOST_FLUX
            for _ in range(3):
                while flux < highest:
                    step, misfit = 0.25, _misfit(window, template, time_bins, flux, limit, armed, blocking)
                    for _ in range(24):
                        trial = _misfit(window, template, time_bins + step, flux, limit, armed, blocking)
                        if trial < misfit:
                            time_bins, misfit = time_bins + step, trial
                        elif abs(step) < 0.01:
                            break
                        else:
                            step *= -1.0 if step > 0 else -0.35
                    if misfit + 0.05 * math.log(flux) < best:
                        best, best_time, best_flux = misfit + 0.05 * math.log(flux), time_bins, flux
                    flux *= factor
                flux, highest, time_bins, factor = best_flux / factor**0.75, best_flux * factor, best_time, factor**0.25
            _misfit(window, template, best_time, best_flux, limit, armed, blocking)
            for index in range(_BEFORE_BINS, min(CORE_BINS, stop - start)):
                if get(light.counts, start + index) >= limit:
                    put(counts, start + index, max(window[2 * CORE_BINS + index], limit))
                    put(guessed, start + index, 1.0)
            resume = start + CORE_BINS
