"""The glare's error on a sensor of a few wide zones.

How much of a zone's light leaks into another depends on where in the zone its source lies, and on what the laser
lights just outside. So the error follows the brightest source and not their sum, and it reaches a pulse width in time.
"""

import numpy as np

from ghostviewer.core.glare.operator import GlareOperator
from ghostviewer.core.kernels.lanes import LANES
from ghostviewer.core.kernels.pages import page_count
from ghostviewer.core.methods.joint import budget
from ghostviewer.core.methods.joint.light.linear import Linear
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.gsf import MOST_ZONES


def has_zones(operator: GlareOperator) -> bool:
    return 1 < operator.gsf.shape[0] * operator.gsf.shape[1] <= MOST_ZONES


def error_base(linear: Linear, glare: Floats, operator: GlareOperator, width_bins: float) -> Floats:
    """(entries, LANES) the light of which the glare's error is a share: the usual leak of the brightest other zone."""
    pages, zones = linear.pages, len(linear.background)
    zone, direct = np.arange(zones).repeat(np.diff(pages.first_entry)), np.zeros((zones, page_count(pages.bins), LANES))
    direct[zone, pages.page] = np.maximum(linear.light - glare, 0)
    second, first = np.sort(direct, 0)[-2:]
    brightest = np.where(direct < first, first, second).reshape(zones, -1)
    # The echo's own fit looks one bin further.
    for _ in range(round(budget.ZONE_TIME_WIDTHS * width_bins) - 1):
        padded = np.pad(brightest, ((0, 0), (1, 1)))
        brightest = np.maximum(np.maximum(padded[:, 2:], padded[:, :-2]), brightest)
    leak = operator.gain * float(
        np.mean([operator.gsf.spread_from(*place).sum() for place in np.ndindex(pages.rows, pages.cols)])
    )
    return np.asarray(brightest.reshape(direct.shape)[zone, pages.page] * leak / (zones - 1), np.float32)
