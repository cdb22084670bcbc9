"""How well the spots cover the field, and where to aim next."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ghostviewer.calibration.spot_finding import Spot
from ghostviewer.core.arrays import Floats

_WANTED_GRID = 7
_MARGIN = 0.05


@dataclass(frozen=True, eq=False)
class Coverage:
    distance_px: Floats
    """(rows, cols) distance to the nearest spot that is used."""
    next_aim: tuple[int, int] | None
    """The middle of the widest gap; None once no gap is wider than those of a 7 x 7 grid."""

    @property
    def advice(self) -> str:
        if self.next_aim is None:
            return "The field is covered."
        return "Aim next at row {}, column {}.".format(*self.next_aim)


def coverage_of(spots: Sequence[Spot], shape: tuple[int, int]) -> Coverage:
    empty = np.ones(shape, bool)
    for spot in spots:
        empty[spot.row, spot.col] &= not spot.included
    if empty.all():
        return Coverage(np.full(shape, float(np.hypot(*shape))), (shape[0] // 2, shape[1] // 2))
    distance_px = ndimage.distance_transform_edt(empty)
    # A spot on the very border shows only half of its glare.
    top, left = (round(_MARGIN * side) for side in shape)
    inner = distance_px[top : shape[0] - top, left : shape[1] - left]
    row, col = np.unravel_index(inner.argmax(), inner.shape)
    covered = inner.max() <= 0.7 * np.hypot(*shape) / _WANTED_GRID
    return Coverage(distance_px, None if covered else (top + int(row), left + int(col)))
