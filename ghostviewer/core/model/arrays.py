"""Names for the kinds of array that pass between stages, and their scatter."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

_SIGMA_PER_MEDIAN = 1.4826  # Of a Gaussian, over the median of its absolute value.


def percentile(values: Array, percent: ArrayLike, axis: int = -1) -> Any:
    """As NumPy's, for values without NaN. On a frame's small samples that one's checks cost ten times the sort."""
    ordered = np.sort(values, axis)
    rank = np.asarray(percent) / 100 * (ordered.shape[axis] - 1)
    low, high = (ordered.take(np.asarray(end, np.intp), axis) for end in (rank, np.ceil(rank)))
    return low + (high - low) * (rank % 1).astype(np.result_type(ordered, np.float32))


def median(values: Array, axis: int = -1) -> Any:
    return percentile(values, 50, axis)


def robust_sigma(deviations: Floats) -> float:
    """The standard deviation of values about 0, which outliers do not move."""
    return _SIGMA_PER_MEDIAN * float(median(abs(deviations).ravel()))
