"""Counts to light: Coates's inversion on the lit pages, with its noise, less the backdrop and what trails an echo.

    light_i = -trials * ln(1 - counts_i / armed_i) / width_i - ambient - haze_i - afterpulses_i - tail_i

where armed_i is the trials less the counts in the dead time before bin i.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.kernels.lanes import (
    LANES,
    Lanes,
    above,
    get,
    highest,
    larger,
    last,
    load,
    load_one,
    lowest_bit,
    one_earlier,
    put,
    running_sum,
    smaller,
    splat,
    store,
    total,
    where_positive,
)
from ghostviewer.core.kernels.memory import recycled
from ghostviewer.core.kernels.pages import Pages, empty_values
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.methods.joint import budget
from ghostviewer.core.methods.joint.light.saturation import Saturation
from ghostviewer.core.methods.joint.survey.detector import Trail
from ghostviewer.core.methods.joint.survey.haze import haze_alone
from ghostviewer.core.model.arrays import Floats, Integers
from ghostviewer.core.model.pileup import background_rate, dead_weights, own_bin_share
from ghostviewer.core.model.sensor import Timing
from ghostviewer.core.pipeline.backdrop import Backdrop
from ghostviewer.core.pipeline.light import Light
from ghostviewer.core.pipeline.light_search import LightSearch

_SERIES_UP_TO = 0.4
"""Beyond this argument four terms of the series of atanh are no longer exact to float32."""
_LEAST_RESTED_SHARE = 0.05
_MOST_DOUBT = 1e3
"""In trials. Its square must stay finite in float32."""
_AFTERPULSES, _UNSEEN_AFTERPULSES, _TAIL = (2 * LANES * row for row in range(3))
"""Where each decay lies in `_Spads.decays`."""
_NARROWNESS, _WIDTH, _HAZE, _HAZE_LIGHT, _HAZE_DEAD, _HAZE_DOUBT, _HAZE_DELAYED = (LANES * row for row in range(7))
_BY_PAGE = 7 * LANES
"""The backdrop in each page: 1 / width, width, the haze's counts, its light, the SPADs it keeps dead, its doubt, and
the light that it gains in a pixel whose clock is a bin late.
"""
_ARMED, _ARMED_DOUBT, _SPURIOUS, _SPURIOUS_DOUBT, _RATE, _DIMMING = (LANES * row for row in range(6))
_BY_ENTRY, _BATCH_PIXELS = 6 * LANES, 16
"""What the kernel's steps pass on for each entry. Spurious counts are afterpulses, and dimming is trials over armed."""


class Linear(NamedTuple):
    """Arrays are (entries, LANES), in the counts that a detector without dead time would give."""

    pages: Pages
    light: Floats
    brightness: Floats
    """(entries,) the sum of each."""
    noise_gain: Floats
    """A bin whose light should be m has the variance noise_gain * m + noise_floor."""
    noise_floor: Floats
    counts: Floats
    """As detected, with the background."""
    background: Floats
    """(pixels,) detected counts a bin."""
    noise_scale: Floats
    """(pixels,) the variance of one count."""


class _Counted(NamedTuple):
    light: Light
    whole_counts: Floats
    stand_in: Floats
    stand_in_shift: Integers
    """These three are those of `Saturation`; the rest are (pixels,)."""
    ambient: Floats
    haze_scale: Floats
    clock_bins: Floats
    fitted_flux: Floats


class _Spads(NamedTuple):
    """The numbers are float32, so that the kernel need not convert them for every page."""

    trials: Any
    resolution: Any
    """The SPADs to which float32 can count them."""
    dead_bins: Any
    """0 for a first-photon detector, whose SPADs never wake."""
    revival: int
    """A detection blocks the `revival - 1` bins after its own, and `lingering` of the next."""
    earliest_revival: int
    lingering: Any
    revival_doubt_bins: Any
    own_bin: Any
    least_variance: Any
    has_tail: bool
    decays: Floats
    backdrop: Floats


class Inversion:
    """Undoes a frame's pile-up, and does so again for its saturated pixels once their glare is known."""

    def __init__(
        self,
        light: Light,
        found: LightSearch,
        saturation: Saturation,
        backdrop: Backdrop,
        timing: Timing,
        trail: Trail,
        least_variance: float,
        clock_bins: Floats,
    ) -> None:
        pages, self.saturation = light.pages, saturation
        self.linear = Linear(
            pages,
            empty_values(pages),
            recycled(len(pages.page)),
            empty_values(pages),
            empty_values(pages),
            light.counts,
            light.background,
            found.noise_scale,
        )
        ambient = (background_rate(light.background, timing) * timing.trials).astype(np.float32, copy=False)
        fitted_flux = np.zeros(len(ambient), np.float32)
        fitted_flux[saturation.pixels] = saturation.fits["flux"].max(1)
        self._saturated = saturation.pixels[fitted_flux[saturation.pixels] > 0]
        clock_spread_bins = float(clock_bins.std()) if backdrop.haze_pages else 0.0
        self._spads = _spads(timing, trail, backdrop, least_variance, clock_spread_bins)
        self._frame = _Counted(
            light,
            saturation.counts,
            saturation.stand_in,
            saturation.stand_in_shift,
            ambient,
            found.haze_scale,
            clock_bins,
            fitted_flux,
        )
        in_parallel(_invert, len(ambient), self._saturated[:0], self._frame, self._spads, self.linear)

    def refit(self, glare: Floats, scale: float) -> None:
        """Glare piles up on a reflector too, and may come earlier than its own light."""
        if len(self._saturated):
            self.saturation = self.saturation.refitted(glare, scale)
            frame = self._frame._replace(whole_counts=self.saturation.counts, stand_in=self.saturation.stand_in)
            in_parallel(_invert, len(self._saturated), self._saturated, frame, self._spads, self.linear, even=True)


def _spads(timing: Timing, trail: Trail, backdrop: Backdrop, least_variance: float, clock_spread_bins: float) -> _Spads:
    dead_bins = min(max(timing.dead_bins, 0.5), timing.bins)
    unseen_bins = max(2 * trail.afterpulse_decay_bins, budget.UNSEEN_TRAP_S / timing.bin_width_s)
    # The tail is found from the light that includes it, in which it seems to die sooner.
    tail_bins = trail.tail_decay_bins / (1 + trail.tail_share)
    decays = (
        _decay(trail.afterpulse_share, trail.afterpulse_decay_bins),
        _decay(trail.afterpulse_doubt + budget.UNSEEN_TRAP_SHARE * trail.afterpulse_share, unseen_bins),
        _decay(trail.tail_share / (1 + trail.tail_share), tail_bins),
    )
    by_bin = 1 / backdrop.widths, backdrop.widths, *_haze_rows(backdrop, timing, trail, clock_spread_bins)
    return _Spads(
        np.float32(timing.trials),
        np.float32(budget.FLOAT_RESOLUTION * timing.trials),
        np.float32(0 if timing.first_photon else dead_bins),
        0 if timing.first_photon else int(dead_bins + 0.5),
        int(dead_bins * (1 - budget.EARLY_REVIVAL_SHARE)),
        np.float32((dead_bins + 0.5) % 1),
        np.float32(min(budget.REVIVAL_BINS + budget.REVIVAL_SHARE * dead_bins, dead_bins - 0.5)),
        np.float32(own_bin_share(timing)),
        np.float32(least_variance),
        trail.tail_share > 0,
        np.array(decays, np.float32).ravel(),
        np.hstack([values.reshape(-1, LANES) for values in by_bin], dtype=np.float32).ravel(),
    )


def _haze_rows(backdrop: Backdrop, timing: Timing, trail: Trail, clock_spread_bins: float) -> tuple[Floats, ...]:
    """Those from _HAZE on."""
    haze, bins = haze_alone(backdrop, trail), np.arange(len(backdrop.haze))
    if not backdrop.haze_pages:
        return (haze,) * 5
    haze_dead, screen_dead = (
        np.convolve(counts, np.r_[0.5, dead_weights(timing)])[bins] for counts in (haze, backdrop.screen)
    )
    fired = haze_dead + screen_dead + backdrop.ambient * (bins if timing.first_photon else timing.dead_bins)
    to_light = 1 / backdrop.widths / np.maximum(1 - fired / timing.trials, _LEAST_RESTED_SHARE)
    light, doubt = haze * to_light, backdrop.haze_doubt * to_light
    delayed = -np.gradient(light)
    # Where the haze bends, its slope alone does not say what another clock makes of it.
    for shift in (-2 * clock_spread_bins, 2 * clock_spread_bins):
        doubt = np.maximum(doubt, (np.interp(bins - shift, bins, light) - light - shift * delayed) / 2)
    return haze, light, haze_dead - haze / 2, doubt, delayed


def _decay(share: float, decay_bins: float) -> tuple[Floats, Floats]:
    fading = np.exp(-np.arange(1, LANES + 1) / decay_bins)
    return share * (1 - fading[0]) / fading, fading


@helper
def _trailing(decays: Floats, at: int, cause: Lanes, before: Lanes) -> Lanes:
    """One page of a_i = fading * a_(i-1) + share * (1 - fading) * cause_i, unrolled."""
    return (last(before) + running_sum(cause * load(decays, at))) * load(decays, at + LANES)


@kernel
def _invert(first: int, end: int, chosen: Integers, frame: _Counted, spads: _Spads, linear: Linear) -> None:
    """Of the `chosen` pixels, or of all if none is.

    Each step is done for a batch before the next: the processor overlaps short steps, and waits on long ones.
    """
    pages = linear.pages
    history = (spads.revival // LANES + 1) * LANES
    # For each pixel of a batch: a dead time of zeros, then its counts above its backdrop.
    length = history + (pages.bins // LANES + 1) * LANES
    excess = np.zeros(_BATCH_PIXELS * length, np.float32)
    state = np.zeros(_BATCH_PIXELS * (pages.bins // LANES + 1) * _BY_ENTRY, np.float32)
    for batch in range(first, end, _BATCH_PIXELS):
        for step in range(4):
            at, origin = 0, history
            for index in range(batch, min(batch + _BATCH_PIXELS, end)):
                pixel = get(chosen, index) if len(chosen) else index
                entries = get(pages.first_entry, pixel), get(pages.first_entry, pixel + 1)
                if step == 0:
                    _lay_out(pixel, entries, frame, spads, excess, origin)
                elif step == 1:
                    _count_armed(pixel, entries, frame, spads, excess, origin, state, at)
                elif step == 2:
                    _coates(entries, frame, spads, state, at)
                else:
                    _to_light(pixel, entries, frame, spads, state, at, linear)
                at, origin = at + (entries[1] - entries[0]) * _BY_ENTRY, origin + length


@helper
def _lay_out(pixel: int, entries: tuple[int, int], frame: _Counted, spads: _Spads, excess: Floats, origin: int) -> None:
    steady, hazy = splat(get(frame.light.background, pixel)), splat(get(frame.haze_scale, pixel))
    for entry in range(entries[0], entries[1]):
        page = get(frame.light.pages.page, entry)
        backdrop = steady * load(spads.backdrop, page * _BY_PAGE + _WIDTH)
        backdrop += hazy * load(spads.backdrop, page * _BY_PAGE + _HAZE)
        store(excess, origin + page * LANES, load(frame.whole_counts, entry * LANES) - backdrop)


@helper
def _count_armed(
    pixel: int,
    entries: tuple[int, int],
    frame: _Counted,
    spads: _Spads,
    excess: Floats,
    origin: int,
    state: Floats,
    at: int,
) -> None:
    """Note the armed SPADs and the afterpulses. The pixel's part of `excess` is left zero."""
    light = frame.light
    steady, hazy = splat(get(light.background, pixel)), splat(get(frame.haze_scale, pixel))
    rested = larger(
        spads.trials - steady * larger(spads.dead_bins - 0.5, 0.0), splat(_LEAST_RESTED_SHARE) * spads.trials
    )
    dead = revived = afterpulses = unseen = change = splat(0.0)
    next_page, unsure = light.pages.bins, splat(get(frame.fitted_flux, pixel)) * budget.TRAIL_PER_PHOTON + 1.0
    for entry in range(entries[0], entries[1]):
        page = get(light.pages.page, entry)
        if spads.revival:
            for passed in range(min(next_page, page), page + 1):
                if next_page + spads.revival // LANES < passed < page:
                    # Every SPAD has woken by now, so the afterpulses only fade.
                    afterpulses *= load_one(spads.decays, _AFTERPULSES + 2 * LANES - 1)
                    unseen *= load_one(spads.decays, _UNSEEN_AFTERPULSES + 2 * LANES - 1)
                    continue
                newer = load(excess, origin + passed * LANES - spads.revival + 1)
                before = revived
                revived = newer + (load(excess, origin + passed * LANES - spads.revival) - newer) * spads.lingering
                # A SPAD that wakes in one bin is armed from the next.
                afterpulses = _trailing(spads.decays, _AFTERPULSES, one_earlier(before, revived), afterpulses)
                early = load(excess, origin + passed * LANES - spads.earliest_revival)
                unseen = _trailing(spads.decays, _UNSEEN_AFTERPULSES, early, unseen)
                change = load(excess, origin + passed * LANES) - revived
                dead = last(dead) + running_sum(change)
            armed = rested - (dead - change) - hazy * load(spads.backdrop, page * _BY_PAGE + _HAZE_DEAD)
        else:
            counts = load(frame.whole_counts, entry * LANES)
            armed = rested - (running_sum(counts) + get(light.counts_before, entry) + dead - counts)
            dead += last(running_sum(counts - load(light.counts, entry * LANES)))
        store(state, at + _ARMED, larger(armed, spads.resolution + 0.5))
        store(state, at + _ARMED_DOUBT, larger(revived, 0.0) * spads.revival_doubt_bins + spads.resolution)
        store(state, at + _SPURIOUS, larger(afterpulses, 0.0))
        store(state, at + _SPURIOUS_DOUBT, budget.AFTERPULSES * larger(afterpulses, 0.0) + larger(unseen, 0.0) * unsure)
        next_page, at = page + 1, at + _BY_ENTRY
    for entry in range(entries[0], entries[1]):
        store(excess, origin + get(light.pages.page, entry) * LANES, 0.0)


@helper
def _to_light(
    pixel: int, entries: tuple[int, int], frame: _Counted, spads: _Spads, state: Floats, at: int, linear: Linear
) -> None:
    trials, ambient, hazy = spads.trials, get(frame.ambient, pixel), splat(get(frame.haze_scale, pixel))
    fitted_flux, noise_scale = get(frame.fitted_flux, pixel), get(linear.noise_scale, pixel)
    tail, next_page, unsure = splat(0.0), linear.pages.bins, splat(fitted_flux) * budget.TRAIL_PER_PHOTON + 1.0
    for entry in range(entries[0], entries[1]):
        page, rate, dimming = get(linear.pages.page, entry), load(state, at + _RATE), load(state, at + _DIMMING)
        narrowness = load(spads.backdrop, page * _BY_PAGE + _NARROWNESS)
        photons, gain = rate * (trials / spads.own_bin) * narrowness, dimming * (1.0 + 0.5 * rate) * narrowness
        haze = load(spads.backdrop, page * _BY_PAGE + _HAZE_LIGHT)
        haze += load(spads.backdrop, page * _BY_PAGE + _HAZE_DELAYED) * get(frame.clock_bins, pixel)
        unwanted = hazy * larger(haze, 0.0) + load(state, at + _SPURIOUS) * dimming
        doubt = photons * gain * load(state, at + _ARMED_DOUBT) / trials + load(state, at + _SPURIOUS_DOUBT) * dimming
        doubt += load(spads.backdrop, page * _BY_PAGE + _HAZE_DOUBT)
        value, gain = photons - ambient - unwanted, gain * noise_scale
        floor = gain * (larger(ambient, dimming * spads.least_variance) + unwanted) + doubt * doubt
        if fitted_flux:
            fitted = load(frame.stand_in, entry * LANES + get(frame.stand_in_shift, pixel))
            value, gain, floor = _stood_in(fitted, value, gain, floor, dimming, trials)
        if spads.has_tail:
            for _ in range(next_page, page):
                tail = last(tail) * load(spads.decays, _TAIL + LANES)
            tail = _trailing(spads.decays, _TAIL, value, tail)
            value -= tail
            floor += larger(tail, 0.0) * (gain + tail * unsure * unsure * budget.SLOW_TAIL**2)
        store(linear.light, entry * LANES, value)
        store(linear.noise_gain, entry * LANES, gain)
        store(linear.noise_floor, entry * LANES, smaller(floor, splat(_MOST_DOUBT**2) * trials * trials))
        put(linear.brightness, entry, total(value))
        next_page, at = page + 1, at + _BY_ENTRY


@helper
def _coates(entries: tuple[int, int], frame: _Counted, spads: _Spads, state: Floats, at: int) -> None:
    """Note the rate -ln(1 - fired / armed), as 2 * atanh by its series where that converges fast."""
    for entry in range(entries[0], entries[1]):
        armed = load(state, at + _ARMED)
        fired = smaller(
            load(frame.whole_counts, entry * LANES) * spads.own_bin, armed - (splat(spads.resolution) * 0.5 + 0.25)
        )
        ratio = fired / (2.0 * armed - fired)
        square = ratio * ratio
        rate = ratio * (2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))
        store(state, at + _RATE, rate)
        store(state, at + _DIMMING, spads.trials / armed)
        steep = above(ratio, _SERIES_UP_TO)
        if steep:
            store(state, at + _RATE, rate + where_positive(ratio - _SERIES_UP_TO, armed / (armed - fired) - rate))
        while steep:
            lane, steep = at + _RATE + lowest_bit(steep), steep & (steep - 1)
            put(state, lane, math.log(get(state, lane)))
        at += _BY_ENTRY


@helper
def _stood_in(
    fitted: Lanes, value: Lanes, gain: Lanes, floor: Lanes, dimming: Lanes, trials: float
) -> tuple[Lanes, Lanes, Lanes]:
    """A page's light, noise gain and noise floor, with the fitted pulse in the bins where it is above 0."""
    flux_doubt = fitted * min(budget.SATURATED_FLUX_PER_PHOTON * total(fitted) / trials, budget.SATURATED_FLUX_MOST)
    shape_doubt = budget.STAND_IN * larger(highest(fitted), trials - trials / dimming)
    vague = flux_doubt * flux_doubt + shape_doubt * shape_doubt
    measured = splat(1.0) - where_positive(fitted, splat(1.0))
    return (
        fitted + where_positive(measured, value),
        where_positive(fitted, splat(1 / budget.STARVED_SHARE)) + where_positive(measured, gain),
        where_positive(fitted, vague) + where_positive(measured, floor),
    )
