"""A GSF with a leak of its own for each pair of zones, for sensors that have few.

Such zones differ in their filters and in the optics before them, so no kernel that moves with its source fits them.
At the peaks of many frames, a dim zone holds the others' leaks alone, with a log-normal error, or a surface besides.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.pileup import linear_rate
from ghostviewer.core.model.transforms import histograms_of

_MOST_FRAMES, _MOST_PEAKS = 256, 4000
_PEAK_SIGMA = 100.0
"""A peak that stands out less has leaks that are lost in noise."""
_DIM_SHARE = 0.15
_PAIR_SPREAD, _VICTIM_SPREAD = 0.15, 0.1
"""Priors on the logarithm of a leak, about the GSF that all pairs share: each pair's own, and its victim's."""
_INDEPENDENT_SHARE = 0.5
"""Frames of one scene share their errors."""
_SURFACE_LOGS = 2.0
"""Over how many factors of e a surface's light is spread above the leak."""
_ROUNDS, _FIRST_ERROR = 20, 0.4


def with_own_pairs(gsf: Gsf, captures: Sequence[Capture]) -> Gsf:
    rows, cols = gsf.shape
    zones, places = rows * cols, list(np.ndindex(rows, cols))
    shared = np.stack([gsf.spread_from(*place).ravel() for place in places], 1).astype(float)
    light, variance = (np.vstack(parts) for parts in zip(*map(_peaks, captures), strict=True))
    light, variance = (values[:: len(light) // _MOST_PEAKS + 1] for values in (light, variance))
    peak, victim = np.nonzero((light < _DIM_SHARE * light.max(1, keepdims=True)) & (light > 4 * np.sqrt(variance)))
    noise = variance[peak, victim] / light[peak, victim] ** 2

    prior = np.linalg.inv(_PAIR_SPREAD**2 * np.eye(zones) + _VICTIM_SPREAD**2)
    logs, error = np.zeros((zones, zones)), _FIRST_ERROR
    for _ in range(_ROUNDS):
        leaks = shared * np.exp(logs)
        parts = leaks[victim] * np.maximum(np.linalg.solve(np.eye(zones) + leaks, light.T).T, 0)[peak]
        glare = parts.sum(1) + 1e-30
        excess, spread = np.log(light[peak, victim] / glare), np.sqrt(error**2 + noise)
        alone = 0.375 * (1 + (excess / spread) ** 2 / 4) ** -2.5 / spread
        chance = alone / (alone + np.clip(excess / (2 * spread), 0.001, 1) / _SURFACE_LOGS)
        weight = chance * 5 / (4 + (excess / spread) ** 2) / spread**2
        error *= float(np.sqrt((weight @ excess**2 + 1) / (chance.sum() + 1)))
        for zone in range(zones):
            own = victim == zone
            slopes = parts[own] / glare[own, None]
            weighted = slopes.T * weight[own] * _INDEPENDENT_SHARE
            logs[zone] += np.linalg.solve(weighted @ slopes + prior, weighted @ excess[own] - prior @ logs[zone])

    kernels = np.zeros((zones, 2 * rows - 1, 2 * cols - 1), np.float32)
    for kernel, leaks, (row, col) in zip(kernels, (shared * np.exp(logs)).T, places, strict=True):
        kernel[rows - 1 - row : 2 * rows - 1 - row, cols - 1 - col : 2 * cols - 1 - col] = leaks.reshape(rows, cols)
    kernels[:, rows - 1, cols - 1] = 0
    return replace(
        gsf, kernels=kernels, weights=np.eye(zones, dtype=np.float32).reshape(zones, rows, cols), lens_ghost=None
    )


def _peaks(capture: Capture) -> tuple[Floats, Floats]:
    """(peaks, zones) light and its variance, in the bins at which a frame's brightest zone peaks."""
    indices = range(0, len(capture), len(capture) // _MOST_FRAMES + 1)
    frames = np.array([histograms_of(capture.frame(index), "a fit to scenes") for index in indices])
    light, variance = linear_rate(frames.reshape(len(frames), -1, capture.sensor.bins), capture.sensor.timing)
    light, variance = (
        np.moveaxis(values, 1, 2) for values in (light - np.percentile(light, 25, -1, keepdims=True), variance)
    )
    top = light.max(2)
    peaked = (top >= np.roll(top, 1, 1)) & (top > 0.7 * np.roll(top, -1, 1)) & np.isfinite(variance).all(2)
    peaked &= top > _PEAK_SIGMA * np.sqrt(np.median(variance, 2))
    return light[peaked], variance[peaked]
