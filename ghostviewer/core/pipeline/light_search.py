"""The one pass over the cube: each pixel's background, and the pages that stand above it."""

from typing import NamedTuple

import numpy as np

from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.kernels.lanes import (
    LANES,
    Lanes,
    above,
    get,
    highest,
    highest_bit,
    larger,
    load,
    load_one,
    lowest_bit,
    prefetch,
    put,
    root,
    smaller,
    splat,
    store,
    total,
)
from ghostviewer.core.kernels.memory import recycled
from ghostviewer.core.kernels.pages import add_run, empty_runs
from ghostviewer.core.kernels.template import Template, pulse_template, strongest_start, window_reach
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.model.arrays import Array, Floats, Integers
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.sensor import Timing
from ghostviewer.core.pipeline.backdrop import Backdrop, flat_backdrop
from ghostviewer.core.pipeline.frames import MOST_COUNTS

_TAPS = 4
_GLANCE = 4
"""Pages that are checked for light at one go."""
_PREFETCH_BINS = 1024
_STRETCHES = 8
"""The histogram is cut into this many stretches, of which at least three are taken to hold no signal."""
_LENIENCE = 0.7
"""The short filter here must pass whatever the full matched filter would find later."""
_USUAL_AFTERPULSES = 0.006
SATURATING_SHARE = 0.12
"""Around a peak with this share of the trials, a whole dead time of counts is needed to know the SPADs left."""


class LightSearch(NamedTuple):
    runs: Integers
    """Each pixel's lit pages, as `pages_of` takes them."""
    background: Floats
    """(pixels,) counts a bin; for a first-photon detector, while every SPAD is still armed."""
    peak_counts: Floats
    """(pixels,) the fullest bin."""
    haze_scale: Floats
    """(pixels,) each pixel's haze over the backdrop's."""
    noise_scale: Floats
    """(pixels,) the variance of a count: above 1 where a pixel's counts were scaled up to the frame's trials."""


class _Search(NamedTuple):
    taps: Floats
    tap_sum: float
    sigma: float
    least_variance: float
    trials: float
    first_photon: bool
    tail_background: bool
    dead_bins: int
    early_bins: int
    late_bins: int
    after_bins: int
    """Bins from the filter's peak that an echo's own measurement needs."""
    trail: Floats
    """(2, bins) the tail and the usual afterpulses of an echo in the filter, by bins after its peak of 1."""
    limit: float
    first_quiet: int
    end_quiet: int
    haze_pages: int
    haze_counts: Floats
    """(pixels,) the haze and the cover glass that each pixel's clock puts in those pages; empty without haze."""
    haze_spread: float
    backdrop: Floats
    """(3, bins) or empty: the haze in the filter, the allowance for its noise, and 1 over the bins' width there."""


class _Line(NamedTuple):
    """Scratch for one pixel."""

    filtered: Floats
    sums: Floats
    """Page p holds the sum of all the pages before it."""
    exposure: Floats
    """How many fully armed bins the pages before each one amount to."""
    pages: int


def search_cube(
    cube: Array,
    timing: Timing,
    *,
    detection_sigma: float = 5.0,
    least_variance: float = 0.5,
    tail_background: bool = False,
    early_bins: int = 0,
    late_bins: int = 0,
    reach: int | None = None,
    backdrop: Backdrop | None = None,
    noise_scale: Floats | None = None,
    clock_bins: Floats | None = None,
) -> LightSearch:
    """Search a C-ordered (rows, cols, bins) cube of uint16 or uint32 counts.

    `least_variance` is the floor of the background's variance in one bin. `early_bins` and `late_bins` are kept
    around each echo, for glare that is shifted in time, and so is a window of `reach` bins on each side of it.
    """
    rows, cols, bins = cube.shape
    template = pulse_template(timing.pulse, timing.bin_width_s)
    taps = template.taps
    taps = taps[strongest_start(taps, _TAPS) :][:_TAPS]
    backdrop = backdrop or flat_backdrop(bins)
    search = _Search(
        taps / np.linalg.norm(taps),
        float(taps.sum() / np.linalg.norm(taps)),
        _LENIENCE * detection_sigma,
        float(least_variance),
        float(timing.trials),
        timing.first_photon,
        tail_background,
        0 if timing.first_photon else int(1.15 * timing.dead_bins) + 2,
        early_bins,
        late_bins,
        int(_TAPS / 2 + template.peak_lead + (window_reach(timing) if reach is None else reach) + 1),
        _trail(template, taps, timing),
        float(timing.count_limit or np.inf),
        backdrop.first_quiet_page,
        backdrop.end_quiet_page,
        backdrop.haze_pages,
        _near_counts(backdrop, np.zeros(rows * cols) if clock_bins is None else clock_bins),
        backdrop.haze_spread,
        _filtered_backdrop(backdrop, taps / np.linalg.norm(taps), _LENIENCE * detection_sigma, least_variance),
    )
    background, peak_counts = recycled(2, rows * cols)
    haze_scale, ones = np.ones((2, rows * cols), np.float32)
    found = LightSearch(
        empty_runs(rows * cols), background, peak_counts, haze_scale, ones if noise_scale is None else noise_scale
    )
    in_parallel(_search_pixels, rows * cols, flat_view(cube), bins, search, found)
    if peak_counts.max() > MOST_COUNTS:
        raise InputError(f"counts must lie from 0 to {MOST_COUNTS}, but this frame's reach {cube.max()}")
    return found


def flat_view(cube: Array) -> Array:
    """Always read-only, so that one compiled kernel serves frames of either kind."""
    flat = cube.reshape(-1).view()
    flat.flags.writeable = False
    return flat


def _near_counts(backdrop: Backdrop, clock_bins: Floats) -> Floats:
    arrived = np.r_[0, (backdrop.haze + backdrop.screen).cumsum()] + 1e-3
    ends = backdrop.haze_pages * LANES - clock_bins[: len(clock_bins) * (backdrop.haze_pages > 0)]
    return np.asarray(np.interp(ends, np.arange(len(arrived)), arrived), np.float32)


def _filtered_backdrop(backdrop: Backdrop, taps: Floats, sigma: float, least_variance: float) -> Floats:
    if not (backdrop.uneven or backdrop.haze_pages):
        return np.zeros((3, 0), np.float32)
    haze, widths = (
        np.correlate(np.pad(values, (0, _TAPS - 1), "edge"), taps, "valid")
        for values in (backdrop.haze, backdrop.widths)
    )
    ambient = max(backdrop.ambient, least_variance)
    allowance = sigma * (np.sqrt(ambient + haze / taps.sum()) - np.sqrt(ambient))
    return np.array([haze, allowance, taps.sum() / widths], np.float32)


def _trail(template: Template, taps: Floats, timing: Timing) -> Floats:
    filtered = np.correlate(template.share[len(template.share) // 2], taps, "valid")
    tail = filtered[filtered.argmax() :] / filtered.max()
    revival = 0 if timing.first_photon else int(timing.dead_bins)
    trail = np.zeros((2, max(len(tail), revival + 2 * LANES) + LANES), np.float32)
    trail[0, : len(tail)] = np.where(tail < 0.25, tail, 0)
    trail[1, max(revival - 3, LANES) : revival + 2 * LANES] = _USUAL_AFTERPULSES * (revival > 0)
    return trail


@kernel
def _search_pixels(first: int, end: int, cube: Array, bins: int, search: _Search, found: LightSearch) -> None:
    """Each pixel is read while the arithmetic for the background of the one before is still under way."""
    pages, runs = bins // LANES, found.runs
    room = np.zeros((7, (pages + 2 * _GLANCE) * LANES), np.float32)
    line, ahead, last_bins = _Line(room[0], room[1], room[2], pages), _Line(room[3], room[4], room[5], pages), room[6]
    for page in range(pages + 2):
        line.exposure[page] = ahead.exposure[page] = page * LANES
    for pixel in range(first - 1, end):
        end_quiet = _end_quiet(line, search, found.peak_counts[max(pixel, first)] * (pixel >= first))
        level = _rough_background(line, search, end_quiet)
        threshold = _threshold(search, level, found.noise_scale[max(pixel, first)])
        if pixel + 1 < end:
            found.peak_counts[pixel + 1] = _read(cube, (pixel + 1) * bins, bins, search, ahead, last_bins)
        if pixel >= first:
            if search.backdrop.size:
                found.haze_scale[pixel] = _level_out(line, search, pixel, level)
            _list_runs(line, bins, search, level, threshold, found.noise_scale[pixel], runs, pixel)
            quiet = level if search.tail_background else _quiet_background(line, search, end_quiet, runs, pixel, level)
            found.background[pixel] = quiet
        line, ahead = ahead, line


@helper
def _level_out(line: _Line, search: _Search, pixel: int, level: float) -> float:
    """Take the backdrop's shape out of the filtered line, and return the pixel's share of haze."""
    scale, bins = 1.0, search.backdrop.shape[1]
    if search.haze_pages:
        counts, exposure = _counts_in(line, 0, search.haze_pages)
        expected = search.haze_counts[pixel]
        spread = search.haze_spread * expected
        excess = (counts - level * exposure - expected) * spread**2 / (spread**2 + counts + 1)
        # More than this is a surface in the haze.
        scale += min(max(excess, -3 * spread), 3 * spread) / expected
    for at in range(0, bins, LANES):
        haze = load(search.backdrop, at) * scale + load(search.backdrop, bins + at)
        store(line.filtered, at, (load(line.filtered, at) - haze) * load(search.backdrop, 2 * bins + at))
    return scale


@helper
def _read(cube: Array, origin: int, bins: int, search: _Search, line: _Line, last_bins: Floats) -> float:
    """Fill a line from the histogram that starts at `origin`, and return its fullest bin's counts."""
    taps = load_one(search.taps, 0), load_one(search.taps, 1), load_one(search.taps, 2), load_one(search.taps, 3)
    # The filter would run on into the next pixel, so the last page goes through a padded copy.
    end = (line.pages - 1) * LANES
    store(last_bins, 0, load(cube, origin + end))
    for index in range(LANES, bins - end):
        put(last_bins, index, get(cube, origin + end + index))
    sums = fullest = emptiest = splat(0.0)
    for start in range(0, end, LANES):
        prefetch(cube, origin + start + _PREFETCH_BINS)
        counts = load(cube, origin + start)
        sums, fullest, emptiest = sums + counts, larger(fullest, counts), smaller(emptiest, counts)
        store(line.filtered, start, _filter(cube, origin + start, taps))
        store(line.sums, start + LANES, sums)
    counts = load(last_bins, 0)
    store(line.filtered, end, _filter(last_bins, 0, taps))
    store(line.filtered, end + LANES, _filter(last_bins, LANES, taps))
    store(line.sums, end + LANES, sums + counts)
    if search.first_photon:
        for page in range(line.pages + 1):
            fired = 0.5 * total(load(line.sums, page * LANES) + load(line.sums, min(page + 1, line.pages) * LANES))
            put(line.exposure, page + 1, get(line.exposure, page) + LANES * max(1 - fired / search.trials, 1e-4))
    # A count of 2^31 or more loads as a negative one.
    if above(0.0, smaller(emptiest, counts)):
        return np.inf
    return float(highest(larger(larger(fullest, counts), load(last_bins, LANES))))


@helper
def _filter(counts: Array, at: int, taps: tuple[Lanes, Lanes, Lanes, Lanes]) -> Lanes:
    early = load(counts, at) * taps[0] + load(counts, at + 1) * taps[1]
    return early + load(counts, at + 2) * taps[2] + load(counts, at + 3) * taps[3]


@helper
def _threshold(search: _Search, background: float, noise_scale: float) -> Lanes:
    noise = np.sqrt(noise_scale * max(background, noise_scale * search.least_variance))
    return splat(background * search.tap_sum + search.sigma * noise + noise_scale)


@helper
def _list_runs(
    line: _Line,
    bins: int,
    search: _Search,
    level: float,
    threshold: Lanes,
    noise_scale: float,
    runs: Integers,
    pixel: int,
) -> None:
    runs[pixel, 0], top, top_at = 0, 0.0, 0
    for group in range(0, bins, _GLANCE * LANES):
        if search.first_photon:
            page = min(group // LANES + _GLANCE, line.pages)
            armed = (get(line.exposure, page) - get(line.exposure, page - 1)) / LANES
            threshold = _threshold(search, level * armed, noise_scale)
        tops = load(line.filtered, group)
        for offset in range(LANES, _GLANCE * LANES, LANES):
            tops = larger(tops, load(line.filtered, group + offset))
        if not above(tops, threshold):
            continue
        lit = 0
        for offset in range(0, _GLANCE * LANES, LANES):
            lit |= (above(load(line.filtered, group + offset), threshold) > 0) << offset
        while lit:
            start = group + lowest_bit(lit)
            lit &= lit - 1
            filtered = load(line.filtered, start)
            if above(filtered, SATURATING_SHARE * search.trials):
                first, stop = start - search.dead_bins, start + LANES + max(search.dead_bins, LANES)
                add_run(runs, pixel, first, stop + _TAPS + search.late_bins, bins)
                top = 0.0
                continue
            # The pages after an echo are left out if they hold its tail and its afterpulses and nothing more.
            lag = min(start - top_at, search.trail.shape[1] - LANES)
            tail = load(search.trail, lag) * top
            afterpulses = smaller(load(search.trail, search.trail.shape[1] + lag) * top, 4.0 * threshold)
            beyond = filtered - (threshold + tail + afterpulses)
            hits = above(larger(beyond, 0.0) * beyond, search.sigma**2 * tail)
            if hits:
                stop, here = start + highest_bit(hits) + _TAPS, highest(filtered)
                if here > top or lag > 2 * LANES:
                    top, top_at = here, start + lowest_bit(~above(here, filtered))
                stop = max(stop, top_at + search.after_bins) + search.late_bins
                add_run(runs, pixel, start + lowest_bit(hits) - search.early_bins, stop, bins)


@helper
def _counts_in(line: _Line, first: int, stop: int) -> tuple[float, float]:
    """Counts in these pages, and how many fully armed bins they amount to."""
    counts = total(load(line.sums, stop * LANES) - load(line.sums, first * LANES))
    return counts, get(line.exposure, stop) - get(line.exposure, first)


@helper
def _end_quiet(line: _Line, search: _Search, peak_counts: float) -> int:
    """Behind a clipped bin a first-photon detector has fewer SPADs left than its counts say."""
    for page in range(search.first_quiet + 1, search.end_quiet * (search.first_photon and peak_counts >= search.limit)):
        if above(load(line.sums, (page + 1) * LANES) - load(line.sums, page * LANES), 0.999 * search.limit):
            return max(page - 1, search.first_quiet + 1)
    return search.end_quiet


@helper
def _rough_background(line: _Line, search: _Search, end_quiet: int) -> float:
    pages = end_quiet - search.first_quiet
    if search.tail_background:
        counts, exposure = _counts_in(line, end_quiet - max(pages // 5, 1), end_quiet)
        return float(counts / exposure)
    earliest = lowest = second = third = splat(np.inf)
    length, stretches = max(pages // _STRETCHES, 1), 0
    for stretch in range(min(pages, _STRETCHES)):
        first = search.first_quiet + max((stretch + 1) * pages // _STRETCHES - length, stretch)
        counts, exposure = _counts_in(line, first, first + length)
        # Where hardly a SPAD is armed, no counts do not mean no light.
        if search.first_photon and stretch and exposure < 0.02 * LANES * length:
            break
        level = splat(counts) * (LANES * length / exposure) if search.first_photon else splat(counts)
        earliest = earliest if stretch else level
        third = smaller(third, larger(second, level))
        lowest, second, stretches = smaller(lowest, level), smaller(second, larger(lowest, level)), stretches + 1
    # A low rank among noisy values lies about half a standard deviation under their mean.
    usual = third if stretches == _STRETCHES else lowest
    # A long tail can raise every stretch but the first.
    usual = smaller(usual, 1.1 * earliest + 4.0 * root(earliest + 1.0))
    return highest((usual + 0.5 * root(usual)) * (1 / (LANES * length)))


@helper
def _quiet_background(line: _Line, search: _Search, end_quiet: int, runs: Integers, pixel: int, rough: float) -> float:
    counts, exposure, first = 0.0, 0.0, search.first_quiet
    for run in range(runs[pixel, 0] + 1):
        stop = min(runs[pixel, 2 * run + 1], end_quiet) if run < runs[pixel, 0] else end_quiet
        if stop > first:
            more_counts, more_exposure = _counts_in(line, first, stop)
            counts, exposure = counts + more_counts, exposure + more_exposure
        if run < runs[pixel, 0]:
            first = max(runs[pixel, 2 * run + 2], first)
    return counts / exposure if exposure >= LANES / 2 else rough
