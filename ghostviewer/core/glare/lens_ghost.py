"""The glare of a lens ghost, which moves against its source and so has a sum of its own."""

import math

import numpy as np

from ghostviewer.core.glare.sums import Sources, Strips
from ghostviewer.core.kernels.jit import kernel
from ghostviewer.core.kernels.lanes import LANES, get, load, load_one, store
from ghostviewer.core.kernels.pages import Pages
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.model.arrays import Floats, Integers
from ghostviewer.core.model.gsf import LensGhost

_NEGLIGIBLE_SHARE = 0.05
"""A source is left out if all of its ghost is under this share of the faintest light that casts other glare."""


def add_lens_ghost(
    ghost: LensGhost, tasks: Integers, pages: Pages, strips: Strips, sources: Sources, glare: Floats
) -> None:
    """Add to the (entries, LANES) glare, for each task: one page of one strip."""
    places = (np.asarray(place, float) for place in ghost.place_of(np.arange(pages.rows), np.arange(pages.cols)))
    image = np.ascontiguousarray(ghost.image * sources.gain, np.float32)
    faintest = _NEGLIGIBLE_SHARE * sources.faintest / max(float(abs(image).sum()), 1e-30)
    in_parallel(_sum, len(tasks), tasks, pages, strips, sources, image, *places, faintest, glare, work=len(glare))


@kernel
def _sum(
    first: int,
    end: int,
    tasks: Integers,
    pages: Pages,
    strips: Strips,
    sources: Sources,
    image: Floats,
    ghost_row: Floats,
    ghost_col: Floats,
    faintest: float,
    glare: Floats,
) -> None:
    """Each source is shared among the four pixels around its ghost's place, and the image is drawn at each."""
    height, width = image.shape
    page_count = (len(pages.first_in_row) - 1) // pages.rows
    for task in tasks[first:end]:
        strip, starts = task // page_count, pages.first_in_row[task % page_count * pages.rows :]
        read, read_end, lit, lit_end = strips.bounds[strip]
        # Cell (i, j) of `placed` is the ghost whose image covers the cells from (i, j) on in `drawn`.
        rows, cols = read_end - read + height + 1, pages.cols + width + 1
        placed = np.zeros((rows, cols, LANES), np.float32)
        used = np.zeros((rows, cols), np.bool_)
        for row in range(lit, lit_end):
            down = ghost_row[row] - read + height // 2 + 1
            for place in range(starts[row], starts[row + 1] * (0 <= down < rows - 1)):
                entry, across = pages.by_page[place, 0], ghost_col[pages.by_page[place, 1]] + width // 2 + 1
                if get(sources.brightness, entry) > faintest and 0 <= across < cols - 1:
                    light = load(sources.light, entry * LANES) * strips.brightness[strip, row]
                    for i in range(math.floor(down), math.ceil(down) + 1):
                        for j in range(math.floor(across), math.ceil(across) + 1):
                            at, share = (i * cols + j) * LANES, (1 - abs(i - down)) * (1 - abs(j - across))
                            store(placed, at, load(placed, at) + light * share)
                            used[i, j] = True
        if not used.any():
            continue
        drawn = np.zeros((rows + height, cols + width, LANES), np.float32)
        for cell in np.flatnonzero(used):
            light = load(placed, int(cell) * LANES)
            for i in range(height):
                at = ((cell // cols + i) * (cols + width) + cell % cols) * LANES
                for j in range(width):
                    store(drawn, at + j * LANES, load(drawn, at + j * LANES) + light * load_one(image, i * width + j))
        for row in range(read, read_end):
            for place in range(starts[row], starts[row + 1]):
                at = pages.by_page[place, 0] * LANES
                cell = (row - read + height) * (cols + width) + pages.by_page[place, 1] + width
                store(glare, at, load(glare, at) + load(drawn, cell * LANES))
