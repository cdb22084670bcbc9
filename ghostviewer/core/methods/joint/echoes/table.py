"""The table of each pixel's candidate echoes, and of the verdicts on them. Amounts are in counts without pile-up."""

import math
from typing import Any, NamedTuple

import numpy as np

from ghostviewer.core.kernels.jit import helper
from ghostviewer.core.kernels.lanes import get
from ghostviewer.core.kernels.memory import recycled
from ghostviewer.core.model.arrays import Array, Floats, Integers, Mask
from ghostviewer.core.pipeline.clearance import Reference, usual_counts

SLOTS = 8
PULSE, GLARE_PEAK, AFTERPULSE_HUMP = range(3)
"""How a candidate was found: in what the glare leaves, as a peak of the glare, or a dead time after a bright echo."""
PLAIN_SIGMA = 6.0
DARKEST_SURFACE = 0.1
"""Of the usual one."""
_HIDING_SHARE = 0.2
"""Of an echo's predicted glare: so much may be a surface's light instead."""
_LEAST_OPEN_SHARE = 0.02
_SKEW = 0.875

Echo = Any
"""One record of ECHO."""
ECHO = np.dtype(
    [
        ("time_bins", "f4"),  # Of the pulse's centroid, with the pixel's own clock taken out.
        ("own", "f4"),  # Its light less the predicted glare.
        ("glare", "f4"),
        ("noise", "f4"),  # The standard error of `own`, if there were no surface and the glare were exact.
        ("by_gain", "f4"),  # How much `own` would change if the glare in and beside its bins doubled,
        ("by_time", "f4"),  # and if that glare came a bin later.
        ("time_sigma_bins", "f4"),
        ("counts", "f4"),  # Detections in its window, less the background.
        ("measured_bins", "f4"),  # Their mean time.
        ("kind", "i4"),
    ],
    align=True,
)
JUDGED = np.dtype(
    [
        ("verdict", "i4"),
        ("confidence", "f4"),  # In sigma.
        ("own", "f4"),  # With the glare's measured gain, and crosstalk, allowed for.
        ("hides", "f4"),  # The dimmest surface that would have been kept here.
    ],
    align=True,
)


class EchoTable(NamedTuple):
    rows: int
    cols: int
    echoes: Array
    """(SLOTS, pixels) of ECHO, in no order."""
    filled: Integers
    """(pixels,) the slots that are filled."""
    brightest: Floats
    """(pixels,) the most `own` light of any echo, or 0."""
    brightest_bins: Floats
    most_counts: Floats
    """(pixels,) the most `counts` of any echo."""


def empty_table(rows: int, cols: int) -> EchoTable:
    pixels = rows * cols
    echoes, count = recycled(SLOTS, pixels, dtype=ECHO), np.zeros(pixels, np.int8)
    return EchoTable(rows, cols, echoes, count, *np.zeros((3, pixels), np.float32))


def echoes_of(table: EchoTable, pixels: Integers) -> tuple[Array, Integers]:
    """All the echoes of these pixels, and for each the index of its pixel among them."""
    index, slot = np.nonzero(np.arange(SLOTS) < table.filled[pixels, None])
    return table.echoes.take(slot * len(table.filled) + pixels[index]), index


def is_surface(echoes: Array, reference: Reference) -> Mask:
    """Which of these echoes plainly are one. Haze, a cover glass and faint glare are too dim for their range."""
    least = np.maximum(DARKEST_SURFACE * usual_counts(reference, echoes["time_bins"]), PLAIN_SIGMA * echoes["noise"])
    return np.asarray(echoes["own"] > np.maximum(echoes["by_gain"], least))


def any_of(counted: Mask, index: Integers, pixels: int) -> Mask:
    """(pixels,) whether any among `echoes_of` them is `counted`."""
    return np.bincount(index, counted, pixels) > 0


def any_other(counted: Mask, index: Integers) -> Mask:
    """For each of `echoes_of` some pixels, whether another echo of its pixel is `counted`."""
    return np.asarray(np.bincount(index, counted)[index] > counted)


def has_open_view(table: EchoTable, reference: Reference) -> bool:
    """Whether some pixels see nothing, as of the sky. In a room, every pixel has its surface somewhere."""
    pixels = np.arange(0, len(table.filled), len(table.filled) // 256 | 1)
    echoes, index = echoes_of(table, pixels)
    least = np.maximum(DARKEST_SURFACE * usual_counts(reference, echoes["time_bins"]), PLAIN_SIGMA * echoes["noise"])
    lit = echoes["own"] + _HIDING_SHARE * echoes["glare"] > least
    return bool(np.mean(~any_of(lit, index, len(pixels))) > _LEAST_OPEN_SHARE)


@helper
def slots_in(table: EchoTable, pixel: int) -> int:
    """The bound tells the compiler that a loop over them is too short to vectorise."""
    return min(int(get(table.filled, pixel)), SLOTS)


@helper
def slot_near(table: EchoTable, pixel: int, time_bins: float, within_bins: float) -> int:
    """The slot of a pixel's echo that is nearest to this time; -1 if none is that near."""
    nearest = -1
    for slot in range(slots_in(table, pixel)):
        apart_bins = abs(table.echoes[slot, pixel].time_bins - time_bins)
        if apart_bins < within_bins:
            nearest, within_bins = slot, apart_bins
    return nearest


@helper
def sureness_of(amount: float, variance: float) -> float:
    """How far an amount stands above zero, in sigma.

    A few counts scatter further than a Gaussian would. The second term makes this follow Poisson's likelihood
    ratio, for counts of the same mean and variance, to 4 % wherever a threshold can lie.
    """
    amount = max(amount, 0.0)
    fourth_power = np.float32(min(variance * (variance + _SKEW * amount), 1e37) + 1e-30)
    return float(np.float32(amount) / np.sqrt(np.sqrt(fourth_power)))


@helper
def least_amount(sigma: float, variance: float) -> float:
    """About the amount whose `sureness_of` is `sigma`."""
    return sigma * math.sqrt(variance) + _SKEW / 5 * sigma * sigma
