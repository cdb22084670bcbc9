"""Bins that reached the sensor's count limit: their true counts, from a pulse fitted through dead time."""

import math

import numpy as np

from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.kernels.lanes import (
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
    total,
)
from ghostviewer.core.kernels.pages import run_end
from ghostviewer.core.kernels.template import CORE_BINS, MARGIN_BINS, Template, locate
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.model.arrays import Floats, Integers
from ghostviewer.core.model.sensor import Timing
from ghostviewer.core.pipeline.light import Light

_MOST_FLUX = 300.0
_BEFORE_BINS = 6
"""Bins of the fit before the first that clips."""


def unclipped(light: Light, timing: Timing, template: Template) -> Light:
    """The light with fitted counts in its clipped bins."""
    limit = timing.count_limit or np.inf
    pixels = np.flatnonzero(light.peak_counts >= limit)
    if not len(pixels):
        return light
    whole = Light(
        light.pages, light.counts.copy(), light.counts_before.copy(), light.background, light.peak_counts.copy()
    )
    dead_bins = int(min(timing.dead_bins, timing.bins)) if timing.dead_bins > template.width_bins else 0
    in_parallel(
        _unclip,
        len(pixels),
        pixels,
        light,
        template,
        float(limit),
        float(timing.trials),
        dead_bins,
        whole,
        work=10 * len(pixels),
    )
    return whole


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
    bins to use.
    """
    whole, row = locate(template, time_bins)
    # Another echo's light may lie under the foot of the edge.
    foot = min(0.002 * trials, 0.02 * limit) ** 2 + 10
    origin, misfit, arrived = MARGIN_BINS - (whole - template.lead), splat(0.0), splat(0.0)
    for at in range(-LANES * (max(origin, 0) // LANES), CORE_BINS, LANES):
        inside = 0 < origin + at < template.share.shape[1] - LANES
        rate = load(template.share, row + origin + at) * flux if inside else splat(0.0)
        after = arrived + running_sum(rate)
        arrived = last(after)
        if at >= 0:
            chance = smaller(rate, 0.1) * (1.0 - 0.5 * smaller(rate, 0.1))
            model = trials * _decay(blocking * (after - rate)) * larger(chance, 1.0 - _decay(rate) - 1e-4)
            counts, model = load(window, at), smaller(model, limit)
            spread = larger(counts, model)
            misfit += (
                load(window, CORE_BINS + at)
                * (counts - model)
                * (counts - model)
                / (spread * (1.0 + 0.002 * spread) + foot)
            )
    return total(misfit)


@helper
def _fit(window: Floats, template: Template, limit: float, armed: float, blocking: float) -> tuple[float, float]:
    """Time and flux. For each flux the rising edge ties the time down, and it moves little from one to the next."""
    best, best_time, best_flux = np.inf, 0.0, 0.0
    flux, highest, factor = limit / (armed * template.peak) / 1.3, _MOST_FLUX, 1.5
    time_bins = _BEFORE_BINS + 1.0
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
    return best_time, best_flux


@kernel
def _unclip(
    first: int,
    end: int,
    pixels: Integers,
    light: Light,
    template: Template,
    limit: float,
    trials: float,
    dead_bins: int,
    whole: Light,
) -> None:
    pages, window = light.pages, np.zeros(2 * CORE_BINS, np.float32)
    blocking = 1.0 if dead_bins else 0.0
    for pixel in pixels[first:end]:
        resume, background = 0, light.background[pixel]
        low, high = pages.first_entry[pixel] * LANES, pages.first_entry[pixel + 1] * LANES
        for clipped in range(low, high):
            if clipped < resume or get(light.counts, clipped) < limit:
                continue
            start, stop = clipped - _BEFORE_BINS, run_end(pages, clipped // LANES, pixel) * LANES
            stop = min(stop, start + CORE_BINS, clipped + dead_bins - 2 if dead_bins else stop)
            earliest = max(clipped - dead_bins, low)
            armed = trials
            if len(light.counts_before):
                earliest = clipped // LANES * LANES
                armed -= whole.counts_before[clipped // LANES]
            for index in range(earliest, clipped):
                armed -= get(whole.counts, index)
            rested = armed
            for index in range(CORE_BINS):
                used = low <= start + index < stop
                value = get(light.counts, start + index) if used else 0.0
                window[index], window[CORE_BINS + index] = limit if value >= limit else value - background, used
                rested += blocking * value * (index < _BEFORE_BINS)
            time_bins, flux = _fit(window, template, limit, max(rested, limit), blocking)

            # Once most SPADs have fired, the counts that follow only make sense beside the fitted ones.
            located, row = locate(template, time_bins)
            for index in range(clipped, stop):
                offset = MARGIN_BINS + index - start - (located - template.lead)
                share = get(template.share, row + offset) if 0 <= offset < template.share.shape[1] else 0.0
                rate = flux * share + background / trials
                if get(light.counts, index) >= limit or armed < 0.5 * rested:
                    put(whole.counts, index, max(armed, 0.0) * (-math.expm1(-rate) if dead_bins else rate))
                    whole.peak_counts[pixel] = max(whole.peak_counts[pixel], get(whole.counts, index))
                    for later in range(index // LANES + 1, high // LANES * (len(whole.counts_before) > 0)):
                        whole.counts_before[later] += get(whole.counts, index) - get(light.counts, index)
                armed -= blocking * get(whole.counts, index)
            resume = stop
