"""Between lists of echoes and the pages that the glare operator works on."""

import numpy as np

from ghostviewer.core.kernels.jit import kernel
from ghostviewer.core.kernels.lanes import LANES, load, splat, store, total
from ghostviewer.core.kernels.pages import Pages, add_run, empty_runs, empty_values, line_start, pages_of
from ghostviewer.core.kernels.template import MARGIN_BINS, Template, locate
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.model.arrays import Floats, Integers


def pages_around(
    present: Floats, time_bins: Floats, shape: tuple[int, int, int], *, before_bins: int, after_bins: int
) -> Pages:
    """Pages that cover each of the (pixels, echoes) echoes for which `present` is positive."""
    runs = empty_runs(len(present))
    _cover(present, time_bins, shape[2], before_bins, after_bins, runs)
    return pages_of(runs, *shape)


@kernel
def _cover(present: Floats, time_bins: Floats, bins: int, before: int, after: int, runs: Integers) -> None:
    for pixel in range(len(present)):
        runs[pixel, 0] = 0
        for slot in range(present.shape[1]):
            if present[pixel, slot] > 0:
                middle = int(time_bins[pixel, slot])
                add_run(runs, pixel, middle - before, middle + after + 1, bins)


def render_pulses(pages: Pages, template: Template, amount: Floats, time_bins: Floats) -> Floats:
    """(entries, LANES) sum of a pulse for each of the (pixels, echoes) echoes."""
    light = empty_values(pages)
    in_parallel(_render, len(amount), pages, template, amount, time_bins, light)
    return light


@kernel
def _render(
    first: int, end: int, pages: Pages, template: Template, amount: Floats, time: Floats, light: Floats
) -> None:
    for pixel in range(first, end):
        for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
            sums = splat(0.0)
            for slot in range(amount.shape[1]):
                if amount[pixel, slot] > 0:
                    whole, row = locate(template, time[pixel, slot])
                    offset = line_start(pages, entry) - (whole - template.lead)
                    if 0 < offset < template.share.shape[1] - LANES:
                        sums += load(template.share, row + offset) * amount[pixel, slot]
            store(light, entry * LANES, sums)


def window_sums(pages: Pages, values: Floats, present: Floats, time_bins: Floats, reach: int) -> Floats:
    """(pixels, echoes) sum of `values` over the bins within `reach` of each echo's own."""
    sums = np.zeros(present.shape, np.float32)
    window = np.pad(np.ones(2 * reach + 1, np.float32), LANES)
    in_parallel(_sum_windows, len(present), pages, values, present, time_bins, window, sums)
    return sums


@kernel
def _sum_windows(
    first: int, end: int, pages: Pages, values: Floats, present: Floats, time: Floats, window: Floats, sums: Floats
) -> None:
    for pixel in range(first, end):
        for slot in range(present.shape[1]):
            if present[pixel, slot] > 0:
                inside = splat(0.0)
                for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
                    offset = line_start(pages, entry) - MARGIN_BINS - int(time[pixel, slot]) + len(window) // 2
                    if 0 < offset < len(window) - LANES:
                        inside += load(values, entry * LANES) * load(window, offset)
                sums[pixel, slot] = max(total(inside), 0.0)
