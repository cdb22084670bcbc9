"""The lit pages of a frame, copied out of its cube."""

from typing import NamedTuple

import numpy as np

from ghostviewer.core.kernels.jit import kernel
from ghostviewer.core.kernels.lanes import (
    LANES,
    get,
    load,
    prefetch,
    put,
    splat,
    store,
    total,
)
from ghostviewer.core.kernels.pages import Pages, empty_values, pages_of
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.sensor import Timing
from ghostviewer.core.pipeline.light_search import LightSearch, flat_view


class Light(NamedTuple):
    pages: Pages
    counts: Floats
    """(entries, LANES)"""
    counts_before: Floats
    """(entries,) all of a pixel's counts before the entry; first-photon detectors only."""
    background: Floats
    peak_counts: Floats


def gather_light(cube: Array, found: LightSearch, timing: Timing) -> Light:
    """Copy the lit pages out of the cube."""
    pages = pages_of(found.runs, *cube.shape)
    counts, counts_before = empty_values(pages), np.empty(len(pages.page) * timing.first_photon, np.float32)
    in_parallel(
        _gather, len(found.background), flat_view(cube), pages, found.background, counts, counts_before, even=True
    )
    return Light(pages, counts, counts_before, found.background, found.peak_counts)


@kernel
def _gather(
    first: int, end: int, cube: Array, pages: Pages, background: Floats, counts: Floats, before: Floats
) -> None:
    bins = pages.bins
    for pixel in range(first, end):
        ahead = min(pixel + 6, end - 1)
        for entry in range(pages.first_entry[ahead], pages.first_entry[ahead + 1]):
            prefetch(cube, ahead * bins + get(pages.page, entry) * LANES + LANES // 2)
        summed, summed_bins = splat(0.0), 0
        for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
            start = get(pages.page, entry) * LANES
            if start + LANES <= bins:
                store(counts, entry * LANES, load(cube, pixel * bins + start))
            else:
                store(counts, entry * LANES, 0.0 if len(before) else background[pixel])
                for lane in range(bins - start):
                    put(counts, entry * LANES + lane, get(cube, pixel * bins + start + lane))
            if len(before):
                while summed_bins < start:
                    summed, summed_bins = summed + load(cube, pixel * bins + summed_bins), summed_bins + LANES
                before[entry] = total(summed)
