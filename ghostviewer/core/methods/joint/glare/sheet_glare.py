"""The glare of sources beyond the frame's edge, on the frame's own pages."""

import numpy as np

from ghostviewer.core.glare.operator import GlareOperator
from ghostviewer.core.glare.outside import OutsideSource
from ghostviewer.core.kernels.jit import kernel
from ghostviewer.core.kernels.lanes import LANES, load, splat, store
from ghostviewer.core.kernels.pages import Pages, empty_values
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.model.arrays import Floats, Integers

_OVERLAP_WIDTHS = 1.2


def glare_of(sources: list[OutsideSource], pages: Pages, operator: GlareOperator) -> Floats | None:
    """(entries, LANES)"""
    if not sources:
        return None
    images, profiles = (
        np.array([getattr(each, name).ravel() for each in sources], np.float32) for name in ("image", "profile")
    )
    glare = empty_values(pages)
    in_parallel(_render, images.shape[1], pages, images, profiles, glare, even=True)
    return operator.on_own_clocks(pages, glare)


def glare_at(sources: list[OutsideSource], pixels: Integers, time_bins: Floats, width_bins: float) -> Floats:
    """About how much of it lies under the echoes at these pixels and times."""
    glare = np.zeros(len(pixels), np.float32)
    for source in sources:
        glare += source.image.take(pixels) * (abs(time_bins - source.time_bins) < _OVERLAP_WIDTHS * width_bins)
    return glare


@kernel
def _render(first: int, end: int, pages: Pages, images: Floats, profiles: Floats, glare: Floats) -> None:
    for pixel in range(first, end):
        for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
            sums = splat(0.0)
            for source in range(len(images)):
                sums += load(profiles, source * profiles.shape[1] + pages.page[entry] * LANES) * images[source, pixel]
            store(glare, entry * LANES, sums)
