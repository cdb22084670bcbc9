"""Echoes that use up the SPADs or clip: a pulse is fitted to their counts, and stands in where those say nothing.

With `armed` SPADs at the start of a window, and h_i = flux * pulse_i(time) + glare_i photons a trial,

    counts_i = min(armed * exp(-sum of h before i) * (1 - exp(-h_i)), limit)
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.kernels.lanes import (
    LANES,
    above,
    decayed,
    get,
    larger,
    last,
    load,
    lowest_bit,
    put,
    running_sum,
    smaller,
    splat,
    store,
    total,
    where_positive,
)
from ghostviewer.core.kernels.pages import run_end
from ghostviewer.core.kernels.template import CORE_BINS, MARGIN_BINS, ONSET_STEPS, Template, locate
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.methods.joint import budget
from ghostviewer.core.model.arrays import Array, Floats, Integers
from ghostviewer.core.model.pileup import own_bin_share
from ghostviewer.core.model.sensor import Timing
from ghostviewer.core.pipeline.light import Light
from ghostviewer.core.pipeline.light_search import SATURATING_SHARE

_MOST_FITS = 3
"""In one pixel."""
_LEAD_BINS = 5
"""Bins of the window before the one that clips, or in which most of the SPADs have fired."""
_MOST_FLUX, _FLUX_STEP = 1000.0, 1.6
"""The ladder of fluxes from whose best rung the fit starts."""
_LADDER_TOLERANCE = 0.15
"""The edge's error while the flux may be half a rung off."""
_FLUX_PRICE, _CLIPPED_FLUX_PRICE = 1.0, 2.5
"""Chi-square for each factor e of flux: where the edge sets only a lower bound, the least flux is taken."""
_OUTLIER_SIGMA = 4.0
"""A bin that is farther off holds another echo's light, and loses its say."""
_DEEPEST_BLOCKED = 4.0
"""Photons a trial behind which hardly a SPAD is left, whatever their exact number."""
_LEAST_SEEN_SHARE, _LACKING_WEIGHT = 0.3, 30.0
"""A bin that holds less than this share of the model cannot be an error of the pulse's shape. One that lacks as many
counts as would clip keeps that many times an outlier's say.
"""
_BLUR_DOUBT, _MOST_BLUR, _REFLECTOR_FLUX = 0.25, 1.4, 2.0
"""With its top cut off, a broad echo looks like a far brighter one, unless it may be blurred. From that flux on it is
a reflector's, which is flat and outshines its glare, so the doubt shrinks.
"""
_MOST_STEPS, _NUDGES, _SETTLED, _LAST_STEP = 8, 3, 0.02, 0.06
"""A step of Gauss-Newton leaves an error of about its square, so a short one need not be followed by another."""
_FOOT_SIGMA, _FOOT_DOUBT_BINS, _BEHIND_BINS = 3.0, 0.2, 4
"""A fainter foot only bounds a clipped echo's time, to so much. This many bins behind the top then give it."""
_CLIPPED_STARVED_SHARE = 0.5
"""Behind clipped bins the armed SPADs are known only from the fit."""
_SHORT_SIGMA = 3.0
"""Counts with independent Poisson noise may fall short of the trials by this many standard deviations."""
_PARALYSING_FLUX = 0.3
"""Photons a trial within one dead time that keep a paralysable SPAD from waking as its counts would say."""
_SURE_FLUX, _FAINT_TAIL = 8.0, 0.003
"""Beyond this flux the edge may give only a lower bound. The pulse then stands in until even a far brighter one would
have no more than that many photons a trial to come.
"""
_COUNTS, _USED, _GLARE, _FLOOR, _START_SHIFT, _END_SHIFT, _MODEL = (row * CORE_BINS for row in range(7))
"""The rows of a window. The shifts are those of each bin's two edges, where bins are uneven."""

FIT = np.dtype([("time_bins", "f4"), ("flux", "f4"), ("blur", "f4")])
"""The time counts from the window's start. The blur is the variance that slant and glare add, over the pulse's own."""


class _Blocking(NamedTuple):
    trials: float
    limit: float
    dead_bins: int
    blocking: float
    """1 if a SPAD fires at most once in a pulse, and 0 if its dead time is shorter."""
    own_bin: float
    first_photon: bool
    paralysable: bool
    edge_shifts: Floats
    """How late each bin starts, with CORE_BINS more on either side."""


@dataclass(frozen=True, eq=False)
class Saturation:
    """The pixels that may saturate or clip."""

    pixels: Integers
    fits: Array
    """(pixels, _MOST_FITS) of FIT, with a flux of 0 where there is none."""
    counts: Floats
    """(entries, LANES) the frame's, as they would be if they did not clip."""
    stand_in: Floats
    """For these pixels' entries only: the light to use in place of what the counts give, where it is above 0."""
    stand_in_shift: Integers
    """(all pixels,) where a pixel's bins lie in that, less where they lie in `counts`."""
    _light: Light
    _template: Template
    _spads: _Blocking

    def refitted(self, glare: Floats, scale: float) -> "Saturation":
        """With every pulse fitted again, beside `scale` times the (entries, LANES) glare."""
        counts = self.counts if self.counts is self._light.counts else self.counts.copy()
        again = replace(self, fits=self.fits.copy(), counts=counts, stand_in=np.zeros_like(self.stand_in))
        return again._fitted(glare, scale / self._spads.trials)

    def _fitted(self, glare: Floats, glare_scale: float) -> "Saturation":
        inputs = self.pixels, self._light, glare, glare_scale, self._template, self._spads
        outputs = self.fits, self.counts, self.stand_in, self.stand_in_shift
        in_parallel(_fit_pixels, len(self.pixels), *inputs, *outputs, work=8 * len(self.pixels))
        return self


def saturation_in(light: Light, timing: Timing, template: Template, widths: Floats) -> Saturation:
    limit, blocking = float(timing.count_limit or np.inf), timing.dead_bins > template.width_bins
    pixels = np.flatnonzero(light.peak_counts >= min(limit, SATURATING_SHARE * timing.trials if blocking else np.inf))
    spads = _Blocking(
        float(timing.trials),
        limit,
        int(min(timing.dead_bins, timing.bins)),
        float(blocking),
        own_bin_share(timing),
        timing.first_photon,
        timing.paralysable,
        np.pad(np.cumsum(widths - 1) - (widths - 1), CORE_BINS, "edge"),
    )
    counts = light.counts.copy() if (light.peak_counts[pixels] >= limit).any() else light.counts
    fits = np.zeros((len(pixels), _MOST_FITS), FIT)
    first_entry, shift = light.pages.first_entry, np.zeros(len(light.background), np.int32)
    entries = first_entry[pixels + 1] - first_entry[pixels]
    shift[pixels] = (entries.cumsum() - first_entry[pixels + 1]) * LANES
    stand_in = np.zeros(entries.sum() * LANES, np.float32)
    return Saturation(pixels, fits, counts, stand_in, shift, light, template, spads)._fitted(counts, 0.0)


@kernel
def _fit_pixels(
    first: int,
    end: int,
    pixels: Integers,
    light: Light,
    glare: Floats,
    glare_scale: float,
    template: Template,
    spads: _Blocking,
    fits: Array,
    counts: Floats,
    stand_in: Floats,
    stand_in_shift: Integers,
) -> None:
    """Bins count along the entries here. The search keeps a dead time on each side of a bright echo in its run."""
    pages, window = light.pages, np.empty(7 * CORE_BINS, np.float32)
    bright = min(spads.limit - 0.5, SATURATING_SHARE * spads.trials)
    for index in range(first, end):
        pixel, fitted, resume = pixels[index], 0, 0
        background = 0.0 if spads.first_photon else light.background[pixel]
        # A first-photon detector's ambient counts fade with its SPADs, which shows how many an echo used.
        ambient = light.background[pixel] / spads.trials if spads.first_photon else 0.0
        run_start = run_stop = pages.first_entry[pixel] * LANES
        for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
            if entry * LANES == run_stop:
                run_start, run_stop = run_stop, run_end(pages, entry, pixel) * LANES
            hits = above(load(light.counts, entry * LANES), bright) & (
                255 << min(max(resume - entry * LANES, 0), LANES)
            )
            if not hits or fitted == _MOST_FITS:
                continue
            edge = entry * LANES + lowest_bit(hits)
            armed = spads.trials - background * spads.dead_bins
            if spads.first_photon:
                armed -= light.counts_before[run_start // LANES]
            for at in range(max(edge - spads.dead_bins, run_start), edge):
                armed -= spads.blocking * (get(counts, at) - background)
            edge, armed, clipped = _edge_from(light.counts, edge, run_stop, armed, background, spads)
            resume = max(edge, entry * LANES + LANES)
            if armed < 0:
                continue

            start, blocked_until = edge - _LEAD_BINS, edge + spads.dead_bins - 1 if spads.blocking else run_stop
            first_bin = CORE_BINS + start + (pages.page[entry] - entry) * LANES
            foot = min(budget.FOOT * spads.trials, budget.EDGE * spads.limit)
            for offset in range(CORE_BINS):
                # Behind the edge, the dead SPADs miss an unknown part of the background too.
                window[_FLOOR + offset] = 2 * background + 1 + (foot if offset <= _LEAD_BINS else background / 2) ** 2
                for row, shift in ((_START_SHIFT, offset), (_END_SHIFT, offset + 1)):
                    window[row + offset] = get(spads.edge_shifts, first_bin + shift) - get(
                        spads.edge_shifts, first_bin + _LEAD_BINS
                    )
                used = run_start <= start + offset < min(run_stop, blocked_until)
                value = get(light.counts, start + offset) if used else background
                window[_COUNTS + offset] = spads.limit if value >= spads.limit else value - background
                window[_USED + offset] = used
                window[_GLARE + offset] = max(get(glare, start + offset) * glare_scale, 0.0) + ambient if used else 0.0
                armed += spads.blocking * (value - background) * (offset < _LEAD_BINS)
            fit, armed = fits[index, fitted], max(armed, 1.0)
            _fit(window, template, spads, armed, clipped, fit)
            fitted += 1

            # The counts in the bins that follow make sense only beside the fitted ones.
            whole, row = locate(template, fit.time_bins)
            origin = start + whole - MARGIN_BINS - template.lead
            starved = spads.trials * (_CLIPPED_STARVED_SHARE if clipped else budget.STARVED_SHARE)
            starved += _SHORT_SIGMA * math.sqrt(spads.trials)
            awake, to_come, resume = edge + spads.dead_bins + 2, float(fit.flux), edge + 1
            for at in range(max(start, run_start), run_stop):
                inside = 0 <= at - origin < template.share.shape[1]
                place = row + (at - origin) * inside
                pulse = fit.flux * max(get(template.share, place) + fit.blur * get(template.bend, place), 0.0) * inside
                to_come -= pulse
                if spads.paralysable and to_come > _PARALYSING_FLUX:
                    awake = max(awake, at + spads.dead_bins + 2)
                if armed < starved and to_come * (fit.flux / _SURE_FLUX) ** 2 > _FAINT_TAIL and inside:
                    awake = max(awake, at + 1)
                at_limit = get(light.counts, at) >= spads.limit
                if at >= awake and not (at_limit and at == resume):
                    break
                if clipped and (at_limit or armed < starved) and at - start < CORE_BINS:
                    put(counts, at, window[_MODEL + at - start] + background)
                armed -= spads.blocking * (get(counts, at) - background) * (at < blocked_until)
                if at_limit or (armed < starved and at >= edge - 1):
                    fitted_light = spads.trials * (pulse + max(get(glare, at) * glare_scale, 0.0))
                    put(stand_in, at + stand_in_shift[pixel], fitted_light + 1e-3)
                    resume = at + 1


@helper
def _edge_from(
    counts: Floats, first: int, stop: int, armed: float, background: float, spads: _Blocking
) -> tuple[int, float, bool]:
    """From a bright bin on: the first that clips or leaves under half the SPADs, those armed before it, and whether
    any clips. The armed ones are negative if the echo neither clips nor starves.
    """
    edge, armed_at_edge, rested = -1, 0.0, armed
    for at in range(first, min(first + CORE_BINS - _LEAD_BINS, stop)):
        if edge < 0 and (get(counts, at) >= spads.limit or armed - get(counts, at) < 0.5 * rested):
            edge, armed_at_edge = at, max(armed, 0.0)
        armed -= spads.blocking * (get(counts, at) - background)
        if get(counts, at) >= spads.limit:
            return edge, armed_at_edge, True
    starved = armed < budget.STARVED_SHARE * spads.trials + _SHORT_SIGMA * math.sqrt(spads.trials) and edge >= 0
    return max(edge, first), armed_at_edge if starved else -1.0, False


@helper
def _fit(window: Floats, template: Template, spads: _Blocking, armed: float, clipped: bool, fit: Any) -> None:
    """Gauss-Newton, from the earlier fit or else from the best rung of a ladder of fluxes.

    On each rung the time follows from the photons that had arrived by the best measured edge of a bin.
    """
    boundary, photons, least_error, fired, clip_boundary, clip_photons = 0, 0.0, np.inf, 0.0, CORE_BINS, 0.0
    noise = math.sqrt(window[_FLOOR])
    for offset in range(LANES if fit.flux == 0 else 0):
        fired = min(fired + window[_COUNTS + offset], (1 - budget.FOOT) * armed)
        arrived = max(fired, 1.0) / armed if not spads.blocking else -math.log1p(-max(fired, 1.0) / (armed + 1))
        if window[_COUNTS + offset] >= spads.limit:
            clip_boundary, clip_photons = offset + 1, arrived
            break
        error = noise / (armed - fired * spads.blocking) / arrived
        if error < least_error:
            boundary, photons, least_error = offset + 1, arrived, error

    # Without a foot, the counts behind the clipped bins show better when the SPADs were used up.
    top_end, behind = clip_boundary, 0.0
    for offset in range(clip_boundary, CORE_BINS if spads.blocking and photons * armed < _FOOT_SIGMA * noise else 0):
        top_end += offset == top_end and window[_COUNTS + offset] >= spads.limit
        behind += max(window[_COUNTS + offset], 0.0) * (top_end <= offset < top_end + _BEHIND_BINS)

    time_bins, flux, blur, best = float(fit.time_bins), float(fit.flux), float(fit.blur), np.inf
    rung = (
        _MOST_FLUX
        if fit.flux
        else max(_FLUX_STEP * max(photons, clip_photons), 0.0 if clipped else -math.log(budget.STARVED_SHARE))
    )
    steps, nudge_bins, rung_blur = 0, 0.0, 0.0
    while steps < _MOST_STEPS:
        climbing = rung < _MOST_FLUX
        if climbing:
            guess_bins = boundary + _onset_bins(template, photons / rung)
            if behind > 0:
                by_top_end = -math.log(behind / armed + math.exp(-rung))
                guess_bins = max(guess_bins - _FOOT_DOUBT_BINS, top_end + _onset_bins(template, by_top_end / rung))
            if clipped:
                # At least so much had arrived by the end of the first bin that clips.
                guess_bins = min(guess_bins, clip_boundary + _onset_bins(template, clip_photons / rung))
            trial = guess_bins + nudge_bins, rung, rung_blur, _LADDER_TOLERANCE
        else:
            trial = time_bins, flux, blur, budget.EDGE
        misfit, flux_step, time_step, blur_step = _compare(window, template, spads, armed, clipped, climbing, *trial)
        if climbing:
            misfit += (_CLIPPED_FLUX_PRICE if clipped else _FLUX_PRICE) * math.log(rung)
            if misfit < best:
                best, time_bins, flux, blur = misfit, trial[0], rung, rung_blur
            if clipped and steps < _NUDGES and max(abs(time_step), abs(blur_step)) > _SETTLED:
                steps, nudge_bins = steps + 1, nudge_bins + min(max(time_step, -0.3), 0.3)
                rung_blur = min(max(rung_blur + blur_step, 0.0), _MOST_BLUR)
            else:
                steps, nudge_bins, rung_blur = 0, 0.0, 0.0
                rung = rung * _FLUX_STEP if clipped or rung < _FLUX_STEP**2 * flux else _MOST_FLUX
            continue
        shrink = 1 / max(1.0, 3 * abs(flux_step), 3 * abs(time_step))
        flux, steps = min(flux * (1 + shrink * flux_step), _MOST_FLUX), steps + 1
        time_bins = min(max(time_bins + shrink * time_step, -CORE_BINS), 2.0 * CORE_BINS)
        blur = min(max(blur + shrink * blur_step, 0.0), _MOST_BLUR)
        if max(abs(flux_step), abs(time_step)) < (_SETTLED if clipped else _LAST_STEP):
            break
    fit.time_bins, fit.flux, fit.blur = time_bins, flux, blur


@helper
def _onset_bins(template: Template, share: float) -> float:
    """How long before its centroid this share of the pulse has arrived."""
    return float(template.onset[int(min(max(-ONSET_STEPS * math.log(share + 1e-30), 0.0), len(template.onset) - 1.0))])


@helper
def _compare(
    window: Floats,
    template: Template,
    spads: _Blocking,
    armed: float,
    clipped: bool,
    flux_held: bool,
    time_bins: float,
    flux: float,
    blur: float,
    tolerance: float,
) -> tuple[float, float, float, float]:
    """Chi-square of a pulse against the window, and the best steps in its relative flux, its time and its blur."""
    whole, row = locate(template, time_bins)
    origin = MARGIN_BINS - (whole - template.lead)
    before = flux_before = time_before = blur_before = misfit = ff = ft = tt = fr = tr = fb = tb = bb = br = splat(0.0)
    for at in (0, LANES):
        offset = row + min(max(origin + at, 0), template.share.shape[1] - LANES)
        used, counts = load(window, _USED + at), load(window, _COUNTS + at)
        pulse, slope = load(template.share, offset) * used * flux, load(template.slope, offset) * used * flux
        bend = load(template.bend, offset) * used * flux
        pulse += bend * blur
        # The pulse's height at a bin's end is what a delay would take from all the bins up to there.
        delayed = time_before + running_sum(slope)
        pulse = larger(
            pulse + (delayed - slope) * load(window, _START_SHIFT + at) - delayed * load(window, _END_SHIFT + at), 0.0
        )
        rate = pulse + load(window, _GLARE + at)
        sums = before + running_sum(rate), flux_before + running_sum(pulse), delayed
        blocked = spads.blocking * (sums[0] - rate)
        ready, spared = armed * decayed(blocked), decayed(spads.own_bin * rate)
        # 1 - spared loses its digits for faint light, where the series is the larger.
        series = rate * larger(1.0 - 0.5 * spads.own_bin * rate, 0.0)
        model = ready * larger(series, (1.0 - spared - 1e-4) / spads.own_bin)
        store(window, _MODEL + at, model)
        by_flux = ready * spared * pulse - model * spads.blocking * (sums[1] - pulse)
        by_time = ready * spared * slope - model * spads.blocking * (sums[2] - slope)
        residual = counts - smaller(model, spads.limit)
        size = larger(counts, counts - residual)
        doubt, outlying = tolerance * (1.0 + blocked) * size, splat(_OUTLIER_SIGMA**2)
        if clipped:
            # Another echo may add counts, but only with SPADs that are left. Nothing takes counts away.
            doubt = tolerance * (larger(counts, size * _LEAST_SEEN_SHARE) + blocked * smaller(model, counts))
            doubt += where_positive(residual, ready * (budget.EDGE * spads.limit / armed))
            lacking = where_positive(0.0 - residual, size * (_LACKING_WEIGHT / spads.limit))
            outlying *= 1.0 + smaller(blocked, _DEEPEST_BLOCKED) + lacking
        weight = used / (size + load(window, _FLOOR + at) + doubt * doubt + residual * residual / outlying)
        misfit += weight * residual * residual
        weight = where_positive(spads.limit - smaller(model, counts), weight)
        ff, ft, tt = ff + weight * by_flux * by_flux, ft + weight * by_flux * by_time, tt + weight * by_time * by_time
        fr, tr = fr + weight * by_flux * residual, tr + weight * by_time * residual
        if clipped:
            bent = blur_before + running_sum(bend)
            by_blur, blur_before = ready * spared * bend - model * spads.blocking * (bent - bend), last(bent)
            fb, tb = fb + weight * by_blur * by_flux, tb + weight * by_blur * by_time
            bb, br = bb + weight * by_blur * by_blur, br + weight * by_blur * residual
        before, flux_before, time_before = last(sums[0]), last(sums[1]), last(sums[2])
    if flux_held and not clipped:
        return total(misfit), 0.0, 0.0, 0.0
    a, b, c, u, v = (
        total(ff) + 4.0 + 1e9 * flux_held,
        float(total(ft)),
        total(tt) + 4.0,
        float(total(fr)),
        float(total(tr)),
    )
    with_flux = with_time = alone = 0.0
    prior = ((1 + flux / _REFLECTOR_FLUX) / _BLUR_DOUBT) ** 2
    if clipped and (blur > 0 or total(br) > 0):
        # The blur's best step, given the other two, is put into their equations.
        stiffness = total(bb) + prior
        with_flux, with_time = total(fb) / stiffness, total(tb) / stiffness
        alone = (total(br) - blur * prior) / stiffness
        a, b, c = a - stiffness * with_flux**2, b - stiffness * with_flux * with_time, c - stiffness * with_time**2
        u, v = u - stiffness * with_flux * alone, v - stiffness * with_time * alone
    flux_step, time_step = (c * u - b * v) / (a * c - b * b), (a * v - b * u) / (a * c - b * b)
    blur_step = alone - with_flux * flux_step - with_time * time_step
    return total(misfit) + prior * blur**2, flux_step, time_step, blur_step
