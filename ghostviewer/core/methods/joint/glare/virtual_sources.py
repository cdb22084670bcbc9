"""Points of light beyond the frame's edge, and the glare that each would cast into it."""

from typing import NamedTuple

import numpy as np

from ghostviewer.core.glare.operator import GlareOperator
from ghostviewer.core.glare.tables import halo_profiles
from ghostviewer.core.methods.joint.glare.sheets import SMALLEST_PX, Sheet
from ghostviewer.core.model.arrays import Floats, Integers, median

_DEPTHS_PX = np.array([1, 3, 6, 11, 19, 33, 60, 120])
"""Beyond the edge. Glare changes so slowly with depth that a source between two of these is a mix of both."""
_OWN_STRIP_FROM_PX = 30
"""Deeper ones light their own strip alone. What spills into the next depends on an outline that they cannot show."""
_FEWEST_ALONG, _MOST_ALONG = 14, 28
_FLASH_MARGIN_PX, _SCAN_MARGIN_PX = 12, 2
"""How far they go on past the ends of a sheet."""
_STEEPEST_POWER = 4.0


class VirtualSources(NamedTuple):
    rows: Integers
    cols: Integers
    kernel: Floats
    """The glare by offset from any of them."""
    scan: Floats
    """(read row, sources) how brightly each is lit."""

    def glare(self, rows: Integers, cols: Integers, sources: Integers | int) -> Floats:
        """At these pixels, from 1 at these sources. The three arrays are broadcast together."""
        down, across = (
            np.clip(offset + size // 2, 0, size - 1)
            for offset, size in zip(
                (rows - self.rows[sources], cols - self.cols[sources]), self.kernel.shape, strict=True
            )
        )
        return np.asarray(self.kernel.take(down * self.kernel.shape[1] + across) * self.scan[rows, sources])


def virtual_sources(sheet: Sheet, operator: GlareOperator, thinning: int) -> VirtualSources:
    """A grid beyond a sheet's edge. A scan lights each strip apart, so there only the depths are thinned."""
    shape, strips = operator.gsf.shape, len(operator.strips.bounds)
    margin = _FLASH_MARGIN_PX if strips == 1 else _SCAN_MARGIN_PX
    first, last = sheet.first - margin, sheet.last + margin
    count = np.clip((last - first) * strips // shape[0] + 2, _FEWEST_ALONG, _MOST_ALONG)
    along = np.unique(np.linspace(first, last, count // thinning if strips == 1 else count).round().astype(int))
    along, depth = (grid.ravel() for grid in np.meshgrid(along, _DEPTHS_PX[::thinning]))
    across = -depth if sheet.edge in ("left", "top") else shape[sheet.at_side] - 1 + depth
    rows, cols = (along, across) if sheet.at_side else (across, along)
    kernel = _kernel_at(operator, int(median(rows)), int(median(cols)))
    kernel = _widened(kernel) if sheet.at_side else np.ascontiguousarray(_widened(kernel.T).T)
    scan = operator.scan[:, np.clip(rows, 0, shape[0] - 1)]
    return VirtualSources(rows, cols, kernel, np.where(depth < _OWN_STRIP_FROM_PX, scan, np.floor(scan)))


def glare_from_beyond(operator: GlareOperator) -> Floats:
    """(rows, cols) about the glare that each pixel would get from a source of 1 in every place outside the frame."""
    rows, cols = operator.gsf.shape
    if min(rows, cols) < SMALLEST_PX:
        return np.zeros((rows, cols), np.float32)
    kernel = _kernel_at(operator, rows // 2, cols // 2)
    lit = np.interp(np.arange(len(kernel)) - len(kernel) // 2 + rows // 2, np.arange(rows), operator.scan[rows // 2])
    kernel = kernel * lit[:, None] * operator.gain

    def beyond(profile: Floats, size: int) -> Floats:
        farther = np.r_[profile[: len(profile) // 2 : -1].cumsum()[::-1], np.zeros(size)][:size]
        return np.asarray(farther + farther[::-1], np.float32)

    return beyond(kernel.sum(0), cols) + beyond(kernel.sum(1), rows)[:, None]


def _kernel_at(operator: GlareOperator, row: int, col: int) -> Floats:
    """The glare by offset, for a source at the pixel nearest to this place, over the rows that can be lit together."""
    gsf, (rows, cols) = operator.gsf, operator.gsf.shape
    reach = min(int((operator.strips.bounds[:, 3] - operator.strips.bounds[:, 2]).max()), rows - 1)
    weights = gsf.weights[:, np.clip(row, 0, rows - 1), np.clip(col, 0, cols - 1)]
    kernel = np.tensordot(weights, gsf.kernels[:, rows - 1 - reach : rows + reach], 1)
    if operator.halos.any():
        kernel += np.tensordot(
            operator.halos, halo_profiles(np.hypot(*np.ogrid[-reach : reach + 1, 1 - cols : cols])), 1
        )
    return np.asarray(np.maximum(kernel, 0))


def _widened(kernel: Floats) -> Floats:
    """With more columns, for the farthest sources. There it goes on falling by the power that it shows at its ends."""
    reach, more = kernel.shape[1] // 2, _DEPTHS_PX[-1]
    ends, halfway = (kernel[:, [reach - px, reach + px]].sum() + 1e-30 for px in (reach, reach // 2))
    power = np.clip(np.log2(halfway / ends), 0, _STEEPEST_POWER)
    falling = (reach / np.arange(reach + 1, reach + 1 + more, dtype=np.float32)) ** np.float32(power)
    return np.hstack([kernel[:, :1] * falling[::-1], kernel, kernel[:, -1:] * falling])
