"""What every pixel of a frame holds besides its echoes."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ghostviewer.core.kernels.lanes import LANES
from ghostviewer.core.kernels.pages import page_count
from ghostviewer.core.model.arrays import Floats

_MOST_TAIL = 0.1


class Backdrop(NamedTuple):
    """A pixel without echoes counts widths * ambient + scale * haze, with an ambient and a scale of its own.

    Arrays run over the bins, to the end of the last page. The haze is as the usual pixel's clock stamps it.
    """

    widths: Floats
    """Of each bin, over the nominal width."""
    haze: Floats
    """Counts."""
    haze_doubt: Floats
    """Its standard error in one pixel, in counts."""
    screen: Floats
    """The counts of a cover glass, as measured with the haze. They stay in the light, since they get a verdict."""
    first_quiet_page: int
    end_quiet_page: int
    """The pages in which the ambient light is measured: those without padding or much haze."""
    end_bin: int
    """The first bin of the padding, if there is any."""
    haze_pages: int = 0
    """The leading pages in which a pixel's scale is measured; 0 without haze."""
    haze_spread: float = 0.0
    """The standard deviation of that scale."""
    ambient: float = 0.0
    """Counts a bin in a usual pixel."""
    uneven: bool = False

    @property
    def hazy(self) -> bool:
        """What little follows a cover glass is taken out like haze, but is more likely that glass's own tail."""
        return bool(self.haze.sum() > _MOST_TAIL * self.screen.sum())


@lru_cache(maxsize=8)
def flat_backdrop(bins: int) -> Backdrop:
    size = page_count(bins) * LANES
    nothing = np.zeros(size, np.float32)
    return Backdrop(nothing + 1, nothing, nothing, nothing, 0, bins // LANES, bins)
