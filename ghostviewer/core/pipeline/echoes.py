"""Matched-filter echoes and their three moments: the first stage of the published method."""

from typing import NamedTuple

import numpy as np

from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.kernels.lanes import (
    LANES,
    Lanes,
    above,
    highest,
    larger,
    load,
    load_one,
    lowest_bit,
    splat,
    store,
)
from ghostviewer.core.kernels.memory import recycled
from ghostviewer.core.kernels.pages import Pages, line_length, line_start, wipe
from ghostviewer.core.kernels.template import MARGIN_BINS, Template, pulse_template
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.capture import EchoList
from ghostviewer.core.model.sensor import Timing
from ghostviewer.core.pipeline.light import Light


class Moments(NamedTuple):
    """Arrays are (pixels, echoes), nearest first; an empty slot has no counts. All exclude the background."""

    counts: Floats
    time_bins: Floats
    variance_bins2: Floats
    middle_bin: Floats
    """The middle of the window."""
    background: Floats
    """(pixels,) counts a bin."""
    reach: int
    """Bins on each side of the middle."""


def find_echoes(
    light: Light, timing: Timing, *, reach: int, echoes: int, detection_sigma: float, background_floor: float
) -> Moments:
    """The `echoes` highest peaks of each histogram's correlation with the pulse that stand above the background.

    A peak counts if its window holds more than b + detection_sigma * sqrt(max(b, background_floor)), where b is
    the background in a window.
    """
    pixels = len(light.background)
    values = recycled(4, pixels, echoes)
    values.fill(0)
    counts, time_bins, variance, middle_bin = values
    moments = Moments(counts, time_bins, variance, middle_bin, light.background, reach)
    template = pulse_template(timing.pulse, timing.bin_width_s)
    limits = float(timing.trials), float(detection_sigma), float(background_floor)
    in_parallel(_find, pixels, light, template, *limits, moments)
    return moments


def moments_of(listed: EchoList, *, reach: int, echoes: int, merged_bins: int = 1) -> Moments:
    """The strongest echoes of a sensor's own list."""
    counts, time_bins, width = (
        np.asarray(values, np.float32).reshape(-1, values.shape[-1])
        for values in (listed.counts, listed.time_bins, listed.width_bins)
    )
    counts = np.where((counts > 0) & np.isfinite(time_bins), counts, np.float32(0))
    slots = np.argsort(-counts, axis=1)[:, :echoes]
    slots = np.take_along_axis(
        slots, np.take_along_axis(np.where(counts > 0, time_bins, np.inf), slots, 1).argsort(), 1
    )
    counts, time_bins, width = (
        np.pad(np.nan_to_num(np.take_along_axis(values, slots, 1)), ((0, 0), (0, echoes - slots.shape[1])))
        for values in (counts, time_bins / merged_bins, width / merged_bins)
    )
    return Moments(counts, time_bins, width**2, time_bins, np.zeros(len(counts), np.float32), reach)


@helper
def correlate(line: Floats, start: int, taps: Floats) -> Lanes:
    """Lane i is the sum over k of taps[k] * line[start + i + k]."""
    even, odd = splat(0.0), splat(0.0)
    for tap in range(0, LANES, 2):
        even += load(line, start + tap) * load_one(taps, tap)
        odd += load(line, start + tap + 1) * load_one(taps, tap + 1)
    return even + odd


@helper
def unpack_excess(light: Light, pixel: int, trials: float, line: Floats) -> None:
    """Write a pixel's counts, less the background, into a scratch line."""
    for entry in range(light.pages.first_entry[pixel], light.pages.first_entry[pixel + 1]):
        background = light.background[pixel]
        if len(light.counts_before):
            background *= 1 - light.counts_before[entry] / trials
        store(line, line_start(light.pages, entry), load(light.counts, entry * LANES) - background)


@kernel
def _find(
    first: int, end: int, light: Light, template: Template, trials: float, sigma: float, floor: float, found: Moments
) -> None:
    pages, reach = light.pages, found.reach
    line, filtered = np.zeros(line_length(pages), np.float32), np.zeros(line_length(pages), np.float32)
    for pixel in range(first, end):
        unpack_excess(light, pixel, trials, line)
        for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
            start = line_start(pages, entry)
            store(filtered, start, correlate(line, start - template.taps_lead, template.taps))
        least = sigma * np.sqrt(max(light.background[pixel] * (2 * reach + 1), floor))
        for count in range(found.counts.shape[1]):
            middle = _highest_bin(pages, pixel, filtered)
            if middle < 0:
                break
            counts = moment = second_moment = 0.0
            for offset in range(-reach, reach + 1):
                excess = line[middle + offset]
                counts, moment, second_moment = (
                    counts + excess,
                    moment + excess * offset,
                    second_moment + excess * offset**2,
                )
            if counts <= least:
                break
            for index in range(middle - reach - 2, middle + reach + 3):
                filtered[index] = 0
            middle -= MARGIN_BINS
            slot, mean = count, min(max(moment / counts, -reach), reach)
            while slot > 0 and found.middle_bin[pixel, slot - 1] > middle:
                for values in (found.counts, found.time_bins, found.variance_bins2, found.middle_bin):
                    values[pixel, slot] = values[pixel, slot - 1]
                slot -= 1
            found.counts[pixel, slot], found.middle_bin[pixel, slot] = counts, middle
            found.time_bins[pixel, slot] = min(max(middle + 0.5 + mean, 0), pages.bins)
            found.variance_bins2[pixel, slot] = second_moment / counts - mean**2
        wipe(pages, pixel, line)


@helper
def _highest_bin(pages: Pages, pixel: int, filtered: Floats) -> int:
    """Where a pixel's line is highest; -1 if it is nowhere above zero."""
    entries, tops = range(pages.first_entry[pixel], pages.first_entry[pixel + 1]), splat(0.0)
    for entry in entries:
        tops = larger(tops, load(filtered, line_start(pages, entry)))
    top = highest(tops)
    for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1] * (top > 0)):
        below = above(top, load(filtered, line_start(pages, entry)))
        if below != 255:
            return line_start(pages, entry) + lowest_bit(~below)
    return -1
