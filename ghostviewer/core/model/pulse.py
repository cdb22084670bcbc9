"""The shape of a return without pile-up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.errors import InputError


@dataclass(frozen=True, eq=False)
class Pulse:
    """A pulse in any scale. Sample i covers the times from i to i + 1 steps."""

    samples: Floats
    step_s: float

    def __post_init__(self) -> None:
        samples = np.asarray(self.samples, np.float64)
        if samples.ndim != 1 or not np.isfinite(samples).all() or (samples < 0).any() or not samples.any():
            raise InputError("a pulse must be one row of finite samples, none negative and not all zero")
        if not 0 < self.step_s < np.inf:
            raise InputError(f"the pulse's step must be a positive time, not {self.step_s}")
        object.__setattr__(self, "samples", samples)

    @cached_property
    def edges_s(self) -> Floats:
        """Times of the samples' edges, measured from the centroid."""
        edges = np.arange(len(self.samples) + 1) * self.step_s
        return np.asarray(edges - np.average(edges[:-1] + self.step_s / 2, weights=self.samples))

    @cached_property
    def cumulative(self) -> Floats:
        """The share of the pulse that has arrived by each of `edges_s`."""
        return np.asarray(np.r_[0, self.samples.cumsum()] / self.samples.sum())

    @property
    def width_s(self) -> float:
        """Full width at half maximum, from the first crossing to the last."""
        above = np.flatnonzero(self.samples >= self.samples.max() / 2)
        return float(above[-1] - above[0] + 1) * self.step_s

    def share_before(self, time_s: ArrayLike) -> Floats:
        """The share of the pulse that has arrived `time_s` after its centroid."""
        return np.asarray(np.interp(np.asarray(time_s, float), self.edges_s, self.cumulative))

    def binned(self, centroid_bins: ArrayLike, bins: int, bin_width_s: float) -> Floats:
        """(..., bins) share of the pulse in each bin, for a centroid at each of `centroid_bins`."""
        edges = np.arange(bins + 1) - np.asarray(centroid_bins, float)[..., None]
        return np.diff(self.share_before(edges * bin_width_s))


def gaussian_pulse(width_s: float, *, tail_s: float = 0.0) -> Pulse:
    """A Gaussian of full width `width_s` at half maximum, smeared by an exponential decay of `tail_s`."""
    if not (0 < width_s < np.inf and 0 <= tail_s <= 100 * width_s):
        raise InputError(f"a pulse needs a positive width and a tail of at most 100 widths, not {width_s} and {tail_s}")
    steps_per_width = 24
    step_s = width_s / steps_per_width
    samples = 0.5 ** np.square(np.arange(-2 * steps_per_width, 2 * steps_per_width + 1) * 2 / steps_per_width)
    if tail_s:
        samples = np.convolve(samples, np.exp(-np.arange(0, 10 * tail_s, step_s) / tail_s))
    return Pulse(samples, step_s)
