"""The glare of a source that lies beyond the frame's edge."""

from dataclasses import dataclass
from typing import Literal

from ghostviewer.core.model.arrays import Floats

Edge = Literal["left", "right", "top", "bottom"]


@dataclass(frozen=True, eq=False)
class OutsideSource:
    edge: Edge
    row: float
    col: float
    """About where it is, in pixels that go on past the frame."""
    time_bins: float
    image: Floats
    """(rows, cols) its glare in each pixel."""
    profile: Floats
    """The share of that in each bin, to the end of the last page."""
    error: float
    """The relative standard error of `image`."""
