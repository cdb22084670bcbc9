"""Counts to light: Coates's inversion on the lit pages, with its noise, less background and afterpulses."""

import math
from typing import NamedTuple

import numpy as np

from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.kernels.lanes import (
    LANES,
    Lanes,
    above,
    get,
    highest_bit,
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
)
from ghostviewer.core.kernels.memory import recycled
from ghostviewer.core.kernels.pages import Pages, empty_values, line_length, line_start, wipe
from ghostviewer.core.kernels.template import Template
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.methods.joint.detector_fit import Afterpulses
from ghostviewer.core.methods.joint.saturation import STARVED_SHARE, Armed, fill_starved
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.pileup import background_rate, own_bin_share
from ghostviewer.core.model.sensor import Timing
from ghostviewer.core.pipeline.light import Light

_AFTERPULSE_DOUBT = 0.3
_SLOW_TRAP_S = 8e-9
"""The least decay time of the afterpulses that a fit may have missed."""
_RESOLUTION = 1e-6
"""The share of the trials to which float32 can count the armed SPADs."""
_SERIES_UP_TO = 0.4
_PARALYSING_SHARE = 0.02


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
    peak_counts: Floats


class _Detector(NamedTuple):
    trials: float
    dead_bins: float
    revival: int
    """A detection blocks the `revival - 1` bins after its own, and `lingering` of the next."""
    lingering: float
    revival_doubt_bins: float
    own_bin: float
    first_photon: bool
    paralysable: bool
    least_variance: float
    traps: Floats
    """The afterpulses and their doubt, each as two rows that `_released` needs."""


def linearise(
    light: Light, timing: Timing, template: Template, *, afterpulses: Afterpulses, least_variance: float
) -> Linear:
    pages, dead_bins = light.pages, min(max(timing.dead_bins, 0.5), timing.bins)
    slow_bins = max(2 * afterpulses.decay_bins, _SLOW_TRAP_S / timing.bin_width_s)
    traps = [
        *_trap(afterpulses.share, afterpulses.decay_bins),
        *_trap(afterpulses.share_doubt + 0.1 * afterpulses.share, slow_bins),
    ]
    detector = _Detector(
        float(timing.trials),
        float(dead_bins),
        int(dead_bins + 0.5),
        (dead_bins + 0.5) % 1,
        min(0.4 + 0.01 * dead_bins, dead_bins - 0.5),
        own_bin_share(timing),
        timing.first_photon,
        timing.paralysable and not timing.first_photon,
        float(least_variance),
        np.array(traps, np.float32),
    )
    linear = Linear(
        pages,
        empty_values(pages),
        recycled(len(pages.page)),
        empty_values(pages),
        empty_values(pages),
        light.counts,
        light.background,
        light.peak_counts,
    )
    ambient = (background_rate(light.background, timing) * timing.trials).astype(np.float32)
    in_parallel(_invert, len(ambient), light, ambient, detector, template, linear)
    return linear


def _trap(share: float, decay_bins: float) -> tuple[Floats, Floats]:
    fading = np.exp(-np.arange(1, LANES + 1) / decay_bins)
    return share * (1 - fading[0]) / fading, fading


@helper
def _released(traps: Floats, row: int, revived: Lanes, before: Lanes) -> Lanes:
    """Afterpulses in a page: a_t = fading * a_(t-1) + share * (1 - fading) * revived_t, unrolled."""
    return (last(before) + running_sum(revived * load(traps, row * LANES))) * load(traps, (row + 1) * LANES)


@kernel
def _invert(
    first: int, end: int, light: Light, ambient: Floats, detector: _Detector, template: Template, linear: Linear
) -> None:
    pages, history, length = light.pages, detector.revival + LANES, line_length(light.pages)
    # Loads may reach back a dead time before a line's start, into zeros.
    room = np.zeros(6 * (history + length), np.float32)
    excess, photons = room[history:], room[2 * history + length :]
    armed = Armed(room[3 * history + 2 * length :], room[4 * history + 3 * length :], room[6 * history + 5 * length :])
    spurious = room[5 * history + 4 * length :]
    for pixel in range(first, end):
        steady = 0.0 if detector.first_photon else light.background[pixel]
        for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
            store(excess, line_start(pages, entry), load(light.counts, entry * LANES) - steady)
        rested = max(detector.trials - steady * (detector.dead_bins - 0.5), 0.05 * detector.trials)
        dead = revived = afterpulses = unknown = splat(0.0)
        next_start, starved = length, 0
        for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
            start, counts = line_start(pages, entry), load(light.counts, entry * LANES)
            if detector.first_photon:
                dead = splat(light.counts_before[entry])
            else:
                for at in range(min(next_start, start), start + LANES, LANES):
                    revived = _revived(excess, at, detector)
                    afterpulses = _released(detector.traps, 0, revived, afterpulses)
                    unknown = _released(detector.traps, 2, revived, unknown)
                    if at < start:
                        dead -= last(running_sum(revived))
            change = load(excess, start) - revived
            dead_after = dead + running_sum(change)
            ready = larger(rested - (dead_after - change), 0.5 + _RESOLUTION * detector.trials)
            dead, next_start = last(dead_after), start + LANES
            doubt = detector.revival_doubt_bins * larger(revived, 0.0) + _RESOLUTION * detector.trials
            store(armed.ready, start, ready)
            store(armed.doubt, start, doubt)
            store(spurious, start, afterpulses)
            _store_light(
                linear, entry, counts, ready, doubt, larger(afterpulses, 0.0), unknown, ambient[pixel], detector
            )
            starved |= above(STARVED_SHARE * detector.trials, ready - detector.own_bin * counts)
        if starved:
            fill_starved(linear, pixel, armed, template, detector.trials, detector.revival, detector.paralysable)
        if detector.paralysable and light.peak_counts[pixel] > _PARALYSING_SHARE * detector.trials:
            _allow_for_paralysis(linear, pixel, spurious, photons, rested, ambient[pixel], detector)
        for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
            store(excess, line_start(pages, entry), 0.0)
            put(linear.brightness, entry, total(load(linear.light, entry * LANES)))


@helper
def _revived(line: Floats, start: int, detector: _Detector) -> Lanes:
    """The SPADs that wake between each bin and the next."""
    newer = load(line, start - detector.revival + 1)
    return newer + (load(line, start - detector.revival) - newer) * detector.lingering


@helper
def _store_light(
    linear: Linear,
    entry: int,
    counts: Lanes,
    ready: Lanes,
    doubt: Lanes,
    afterpulses: Lanes,
    unknown: Lanes,
    ambient: float,
    detector: _Detector,
) -> None:
    """light = -trials * ln(1 - counts / ready), by the series of 2 * atanh where that converges fast."""
    at, trials = entry * LANES, detector.trials
    fired = smaller(detector.own_bin * counts, ready - (0.25 + _RESOLUTION / 2 * trials))
    ratio = fired / (2.0 * ready - fired)
    square = ratio * ratio
    rate = ratio * (2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))
    steep = above(ratio, _SERIES_UP_TO)
    if steep:
        store(linear.light, at, rate)
        store(linear.noise_gain, at, ready / (ready - fired))
        for lane in range(lowest_bit(steep), highest_bit(steep) + 1):
            put(linear.light, at + lane, math.log(get(linear.noise_gain, at + lane)))
        rate = load(linear.light, at)
    light, dimming = rate * (trials / detector.own_bin), trials / ready
    gain = dimming * (1.0 + 0.5 * rate)
    unsure = light * gain * doubt * (1 / trials) + dimming * (_AFTERPULSE_DOUBT * afterpulses + larger(unknown, 0.0))
    steady = larger(ambient, detector.least_variance * dimming) + afterpulses * dimming
    store(linear.light, at, light - ambient - afterpulses * dimming)
    store(linear.noise_gain, at, gain)
    store(linear.noise_floor, at, smaller(gain * steady + unsure * unsure, (1e3 * trials) ** 2))


@helper
def _allow_for_paralysis(
    linear: Linear, pixel: int, afterpulses: Floats, photons: Floats, rested: float, ambient: float, detector: _Detector
) -> None:
    """Photons that a dead SPAD ignores keep it dead, so after a dead time fewer are armed than the counts say."""
    pages, blocking, next_at, woken = linear.pages, 0.0, 0, False
    for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
        start = line_start(pages, entry)
        if start != next_at:
            blocking, woken = 0.0, False
            for lag in range(1, detector.revival + 1):
                blocking += photons[start - lag] * (detector.lingering if lag == detector.revival else 1.0)
        next_at = start + LANES
        for lane in range(LANES):
            at, index = start + lane, entry * LANES + lane
            newer, older = photons[at - detector.revival + 1], photons[at - detector.revival]
            waking = newer + (older - newer) * detector.lingering
            woken = (woken or waking > 1e-3) and blocking > 0.02
            if woken:
                dimming = min(detector.trials / (rested * math.exp(-blocking)), detector.trials)
                # Afterpulses come when the SPADs really wake, which is later than the counts alone suggest.
                spurious = (max(afterpulses[at], 0.0) + math.sqrt(get(linear.noise_floor, index))) * min(dimming, 3.0)
                light = -detector.trials * math.log(
                    max(1 - get(linear.counts, index) * dimming / detector.trials, 0.02)
                )
                unsure = light * (0.15 * blocking + 2 * detector.revival_doubt_bins * waking) + spurious * dimming
                noise = dimming * max(ambient, detector.least_variance * dimming) + unsure**2
                if dimming < 1 / STARVED_SHARE and unsure < 0.5 * light:
                    put(linear.light, index, light - ambient - max(afterpulses[at], 0.0))
                put(linear.noise_gain, index, min(dimming, 1 / STARVED_SHARE))
                put(
                    linear.noise_floor,
                    index,
                    max(min(noise, (0.1 * detector.trials) ** 2), get(linear.noise_floor, index)),
                )
            photons[at] = max(get(linear.light, index), 0.0) / detector.trials
            blocking += photons[at] - waking
    wipe(pages, pixel, photons)
