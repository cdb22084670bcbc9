"""The hot loops of a fit to scenes: for each receiving pixel, the sources' light by where it lies.

Sources are sorted by window and row, and `row_start[window, row]` is the first of each row. `beam[read, lit]` is 0
for a row of the group that is read, n for the n-th row outside it, and -1 beyond the beam.
"""

import numpy as np

from ghostviewer.core.kernels.jit import kernel
from ghostviewer.core.model.arrays import Array, Floats, Integers


@kernel
def sum_by_distance(
    start: int,
    stop: int,
    sums: Floats,
    receivers: Integers,
    sources: Integers,
    row_start: Integers,
    beam: Integers,
    light: Floats,
    placing: Floats,
    bin_of_distance: Array,
    steps_per_px: float,
) -> None:
    """Add to (receivers, beam rows, distance bins). `placing` is each source's apparent row, column and scale."""
    last = len(bin_of_distance) - 1
    for index in range(start, stop):
        window, row, col = receivers[index]
        for lit in range(len(beam)):
            if beam[row, lit] < 0:
                continue
            line = sums[index, beam[row, lit]]
            for source in range(row_start[window, lit], row_start[window, lit + 1]):
                if lit != row or sources[source] != col:
                    down, across = row - placing[source, 0], col - placing[source, 1]
                    steps = np.sqrt(down * down + across * across) * placing[source, 2] * steps_per_px
                    line[bin_of_distance[min(int(steps + 0.5), last)]] += light[source]


@kernel
def sum_through_gsf(
    start: int,
    stop: int,
    sums: Floats,
    receivers: Integers,
    sources: Integers,
    row_start: Integers,
    beam: Integers,
    weighted_light: Floats,
    kernels: Floats,
    bin_of_offset: Array,
) -> None:
    """Add a GSF's glare to (receivers, beam rows, distance bins). The components are the last axis of both factors."""
    middle_row, middle_col = kernels.shape[0] // 2, kernels.shape[1] // 2
    for index in range(start, stop):
        window, row, col = receivers[index]
        for lit in range(len(beam)):
            if beam[row, lit] < 0:
                continue
            line, down = sums[index, beam[row, lit]], middle_row + row - lit
            for source in range(row_start[window, lit], row_start[window, lit + 1]):
                across, glare = middle_col + col - sources[source], np.float32(0)
                for component in range(kernels.shape[2]):
                    glare += weighted_light[source, component] * kernels[down, across, component]
                line[bin_of_offset[down, across]] += glare
