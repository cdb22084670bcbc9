"""Cuts through a frame's cube: measured, predicted as glare, and what is left."""

from dataclasses import dataclass

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.result import Result

_COUNTS_AT_ONCE = 1_000_000
_MOST_NOISE_GAIN = 20.0
"""How much undoing pile-up may enlarge a bin's noise before that bin counts as unknown."""


@dataclass(frozen=True, eq=False)
class Slice:
    """Counts a bin. The glare and the residual are as they would be without pile-up."""

    measured: Floats
    glare: Floats | None = None
    residual: Floats | None = None
    """Measured less glare and background; NaN where too few SPADs were still armed to tell."""


def line_slice(cube: Array, result: Result | None, *, row: int | None = None, col: int | None = None) -> Slice:
    """(pixels along the row or the column, bins)"""
    rows = np.arange(cube.shape[0]) if row is None else np.full(cube.shape[1], row)
    cols = np.arange(cube.shape[1]) if col is None else np.full(cube.shape[0], col)
    measured = cube[rows, cols].astype(np.float32)
    glare = result.glare_model.histograms(rows, cols) * result.timing.trials if result and result.glare_model else None
    if result is None or glare is None:
        return Slice(measured)
    return Slice(measured, glare, _linear_counts(measured, result) - glare - result.background[rows, cols, None])


def time_slice(cube: Array, result: Result | None, time_bin: int) -> Slice:
    """(rows, cols) in one bin."""
    measured = cube[:, :, time_bin].astype(np.float32)
    if result is None or result.glare_model is None:
        return Slice(measured)
    glare = result.glare_model.time_slice(time_bin) * result.timing.trials
    # Only the dead time before this bin bears on it, or a few of them where a photon restarts it.
    reach = min(result.timing.dead_bins * (3 if result.timing.paralysable else 1), time_bin)
    history = cube[:, :, max(time_bin - int(reach) - 2, 0) : time_bin + 1]
    blocks = np.array_split(history, min(history.size // _COUNTS_AT_ONCE + 1, len(history)))
    linear = np.concatenate([_linear_counts(block, result)[..., -1] for block in blocks])
    return Slice(measured, glare, linear - glare - result.background)


def _linear_counts(counts: Array, result: Result) -> Floats:
    from ghostviewer.core.model.pileup import linear_rate

    rate, variance = linear_rate(counts, result.timing)
    return np.where(
        variance * result.timing.trials**2 < _MOST_NOISE_GAIN**2 * (counts + 1), rate * result.timing.trials, np.nan
    ).astype(np.float32)
