"""How well the spots cover the field, and where to aim next."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ghostviewer.calibration.spots.finding import Spot
from ghostviewer.core.model.arrays import Floats

_WANTED_GRID = 7
_MARGIN = 0.05


@dataclass(frozen=True, eq=False)
class Coverage:
    distance_px: Floats
    """(rows, cols) distance to the nearest spot that is used."""
    widest_gap_px: float
    """The distance that counts as covered: a little over that of a 7 x 7 grid."""
    next_aim: tuple[int, int] | None
    """The farthest place from any spot; None once the field is covered."""

    @property
    def advice(self) -> str:
        if self.next_aim is None:
            return "The field is covered."
        return "Aim next at row {}, column {}.".format(*self.next_aim)


def coverage_of(spots: Sequence[Spot], shape: tuple[int, int]) -> Coverage:
    empty = np.ones(shape, bool)
    for spot in spots:
        empty[spot.row, spot.col] &= not spot.included
    widest_gap_px = 0.7 * float(np.hypot(*shape)) / _WANTED_GRID
    if empty.all():
        return Coverage(np.full(shape, float(np.hypot(*shape))), widest_gap_px, (shape[0] // 2, shape[1] // 2))
    distance_px = ndimage.distance_transform_edt(empty)
    # A spot on the very border shows only half of its glare.
    top, left = (round(_MARGIN * side) for side in shape)
    inner = distance_px[top : shape[0] - top, left : shape[1] - left]
    row, col = np.unravel_index(inner.argmax(), inner.shape)
    return Coverage(
        distance_px, widest_gap_px, None if inner.max() <= widest_gap_px else (top + int(row), left + int(col))
    )
