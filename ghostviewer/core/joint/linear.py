"""Counts to light: Coates's inversion on the lit pages, with its noise, less background and afterpulses."""

import math
from typing import NamedTuple

import numpy as np

from ghostviewer.core.arrays import Floats
from ghostviewer.core.jit import helper, in_parallel, kernel
from ghostviewer.core.joint.detector_fit import AFTERPULSE_BINS
from ghostviewer.core.joint.saturation import STARVED_SHARE, Armed, fill_starved
from ghostviewer.core.lanes import (
    LANES,
    Lanes,
    above,
    larger,
    last,
    load,
    load_one,
    running_sum,
    smaller,
    splat,
    store,
    total,
)
from ghostviewer.core.light import BRIGHT_SHARE, Light
from ghostviewer.core.pages import Pages, empty_values, line_length, line_start, wipe
from ghostviewer.core.pileup import background_rate, own_bin_share
from ghostviewer.core.sensor import Timing
from ghostviewer.core.template import Template

_AFTERPULSE_DOUBT = 0.3
_SERIES_UP_TO = 0.4


class Linear(NamedTuple):
    """Arrays are (entries, LANES), in the counts that a detector without dead time would give."""

    pages: Pages
    light: Floats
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
    afterpulse: Floats


def linearise(
    light: Light,
    timing: Timing,
    template: Template,
    *,
    afterpulse: Floats,
    least_variance: float,
    guessed: Floats | None = None,
) -> Linear:
    """Undo dead time. `guessed` marks, by 1, the counts that stand in for clipped ones."""
    pages, dead_bins = light.pages, min(max(timing.dead_bins, 0.5), timing.bins)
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
        afterpulse,
    )
    outputs = (empty_values(pages) for _ in range(3))
    linear = Linear(pages, *outputs, light.counts, light.background, light.peak_counts)
    ambient = (background_rate(light.background, timing) * timing.trials).astype(np.float32)
    guessed = np.zeros((0, LANES), np.float32) if guessed is None else guessed
    in_parallel(_invert, len(ambient), light, ambient, guessed, detector, template, linear)
    return linear


@kernel
def _invert(
    first: int,
    end: int,
    light: Light,
    ambient: Floats,
    guessed: Floats,
    detector: _Detector,
    template: Template,
    linear: Linear,
) -> None:
    pages, history = light.pages, detector.revival + AFTERPULSE_BINS + LANES
    # Loads may reach back a dead time before the line's start, into these zeros.
    excess = np.zeros(history + line_length(pages), np.float32)[history:]
    photons = np.zeros(history + line_length(pages), np.float32)[history:]
    armed = Armed(np.zeros(line_length(pages), np.float32), np.zeros(line_length(pages), np.float32))
    for pixel in range(first, end):
        entries = range(pages.first_entry[pixel], pages.first_entry[pixel + 1])
        steady = 0.0 if detector.first_photon else light.background[pixel]
        for entry in entries:
            store(excess, line_start(pages, entry), load(light.counts, entry * LANES) - steady)
        rested = max(detector.trials - steady * (detector.dead_bins - 0.5), 0.05 * detector.trials)
        dead, next_start, starved, doubt = splat(0.0), 0, False, splat(0.0)
        for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
            start, counts = line_start(pages, entry), load(light.counts, entry * LANES)
            revived = afterpulses = splat(0.0)
            if detector.first_photon:
                dead = splat(light.counts_before[entry])
            else:
                for between in range(next_start, min(start, next_start + history) * (next_start > 0), LANES):
                    dead -= total(_revived(excess, between, detector))
                revived, afterpulses = _revived(excess, start, detector), _afterpulses(excess, start, detector)
            change = load(excess, start) - revived
            dead_after = dead + running_sum(change)
            ready = larger(rested - (dead_after - change), 0.5)
            dead, next_start = last(dead_after), start + LANES
            doubt = detector.revival_doubt_bins * revived + 1e-6 * detector.trials
            store(armed.count, start, ready)
            store(armed.doubt, start, doubt)
            _store_light(linear, entry, counts, ready, doubt, afterpulses, ambient[pixel], detector)
            starved |= above(STARVED_SHARE * detector.trials, ready - detector.own_bin * counts) > 0
            if len(guessed):
                light_doubt = 0.1 * load(guessed, entry * LANES) * load(linear.light, entry * LANES)
                store(
                    linear.noise_floor,
                    entry * LANES,
                    load(linear.noise_floor, entry * LANES) + light_doubt * light_doubt,
                )
        if starved:
            fill_starved(linear, pixel, armed, template, detector.trials, detector.revival, detector.paralysable)
        if detector.paralysable and light.peak_counts[pixel] > BRIGHT_SHARE * detector.trials:
            _allow_for_paralysis(linear, pixel, excess, photons, rested, ambient[pixel], detector)
        wipe(pages, pixel, excess)


@helper
def _revived(line: Floats, start: int, detector: _Detector) -> Lanes:
    """The SPADs that wake between each bin and the next."""
    newer = load(line, start - detector.revival + 1)
    return newer + (load(line, start - detector.revival) - newer) * detector.lingering


@helper
def _afterpulses(line: Floats, start: int, detector: _Detector) -> Lanes:
    even, odd = splat(0.0), splat(0.0)
    for lag in range(0, AFTERPULSE_BINS, 2):
        even += load(line, start - detector.revival - lag) * load_one(detector.afterpulse, lag)
        odd += load(line, start - detector.revival - lag - 1) * load_one(detector.afterpulse, lag + 1)
    return larger(even + odd, 0.0)


@helper
def _store_light(
    linear: Linear,
    entry: int,
    counts: Lanes,
    ready: Lanes,
    doubt: Lanes,
    afterpulses: Lanes,
    ambient: float,
    detector: _Detector,
) -> None:
    """light = -trials * ln(1 - counts / ready), by the series of 2 * atanh where that converges fast."""
    at, trials = entry * LANES, detector.trials
    fired = smaller(detector.own_bin * counts, ready - 0.25)
    ratio = fired / (2.0 * ready - fired)
    square = ratio * ratio
    store(linear.light, at, ratio * (2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7)))))
    if above(ratio, _SERIES_UP_TO):
        store(linear.noise_gain, at, ready / (ready - fired))
        for lane in range(LANES):
            if linear.noise_gain[entry, lane] > 2:
                linear.light[entry, lane] = math.log(linear.noise_gain[entry, lane])
    light = load(linear.light, at) * (trials / detector.own_bin)
    dimming = trials / ready
    gain = dimming * (1.0 + ratio / (1.0 - ratio) / (1.0 + 3.0 * square))
    afterpulses *= dimming
    unsure = light * gain * doubt * (1 / trials) + _AFTERPULSE_DOUBT * afterpulses
    store(linear.light, at, light - ambient - afterpulses)
    store(linear.noise_gain, at, gain)
    store(
        linear.noise_floor,
        at,
        gain * (larger(ambient, detector.least_variance * dimming) + afterpulses) + unsure * unsure,
    )


@helper
def _allow_for_paralysis(
    linear: Linear, pixel: int, excess: Floats, photons: Floats, rested: float, ambient: float, detector: _Detector
) -> None:
    """Photons that a dead SPAD ignores keep it dead, so fewer are armed than the counts alone say."""
    pages, blocking, next_at = linear.pages, 0.0, 0
    for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
        start = line_start(pages, entry)
        if start != next_at:
            blocking = 0.0
            for lag in range(1, detector.revival + 1):
                blocking += photons[start - lag] * (detector.lingering if lag == detector.revival else 1.0)
        afterpulses, next_at = _afterpulses(excess, start, detector), start + LANES
        store(photons, start, afterpulses)
        waking = _revived(excess, start, detector)
        woken = above(waking, 1e-3 * detector.trials) or above(afterpulses, 1.0)
        for lane in range(LANES):
            at, ready = start + lane, rested * math.exp(-max(blocking, 0.0))
            dimming = min(detector.trials / ready, detector.trials)
            if (woken or blocking > 0.05) and photons[at - detector.revival] > 1e-3:
                counts = max(linear.counts[entry, lane] - photons[at], 0.0)
                light = -detector.trials * math.log(max(1 - counts / ready, 0.02)) - ambient
                unsure = (abs(light) + ambient) * (
                    0.1 * blocking + detector.revival_doubt_bins * photons[at - detector.revival]
                )
                noise = dimming * (max(ambient, detector.least_variance * dimming) + dimming * photons[at]) + unsure**2
                if dimming < 1 / STARVED_SHARE:
                    linear.light[entry, lane] = light
                linear.noise_gain[entry, lane] = min(dimming, 1 / STARVED_SHARE)
                linear.noise_floor[entry, lane] = min(noise, detector.trials**2)
            photons[at] = max(linear.light[entry, lane], 0.0) / detector.trials
            newer, older = photons[at - detector.revival + 1], photons[at - detector.revival]
            blocking += photons[at] - newer - (older - newer) * detector.lingering
    wipe(pages, pixel, photons)
