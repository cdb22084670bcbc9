"""Names for the kinds of array that pass between stages, and their scatter."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

_SIGMA_PER_MEDIAN = 1.4826  # Of a Gaussian, over the median of its absolute value.


def robust_sigma(deviations: Floats) -> float:
    """The standard deviation of values about 0, which outliers do not move."""
    return _SIGMA_PER_MEDIAN * float(np.median(abs(deviations)))
