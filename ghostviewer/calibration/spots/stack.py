"""Spots laid over one another, each centred on its source, and their mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ghostviewer.calibration.spots.cores import unblurred, wing_falloff
from ghostviewer.calibration.spots.finding import Spot
from ghostviewer.core.model.arrays import Array, Floats

_LEAST_SPOTS_FOR_GAINS = 16
_UNSTRADDLE_REACH_PX = 48
_UNSTRADDLE_STEPS = 12
_LEAST_UNSTRADDLE_SIGMA = 20
_SMOOTHING_WIDTHS_PX = (3, 5, 9, 17, 33)
_WINGS_VARY = 0.1
_WANTED_NOISE = 0.01


@dataclass(frozen=True, eq=False)
class CentredSpot:
    """A spot as if its direct light had all fallen on one pixel."""

    spot: Spot
    glare: Floats
    """(rows, cols) counts of glare; zero where they are not measured."""
    measured: Floats
    """(rows, cols) 1 where glare is measured, else 0."""
    direct: float
    """Counts that stay in the source's own pixel, or in its core."""
    continued: float = 0.0
    """The glare that is put into a wide core, over `direct`."""

    @property
    def window(self) -> tuple[slice, slice]:
        """Where its frame lies among the (2 * rows - 1, 2 * cols - 1) offsets from a source."""
        (rows, cols), spot = self.glare.shape, self.spot
        return slice(rows - 1 - spot.row, 2 * rows - 1 - spot.row), slice(cols - 1 - spot.col, 2 * cols - 1 - spot.col)

    def variance(self, kernel: Floats) -> Floats:
        """(rows, cols) noise variance of `glare` if this kernel is the truth."""
        noise = self.spot.dark_variance + self.spot.variance_per_count * self.direct * kernel[self.window]
        return np.asarray(noise * self.measured)


def flat_fielded(spots: Sequence[Spot]) -> list[Spot]:
    """Divide out each pixel's gain, as far as the spots' smooth wings show it above their noise."""
    if len(spots) < _LEAST_SPOTS_FOR_GAINS or min(spots[0].signal.shape) < 16:
        return list(spots)
    excess = np.zeros((*spots[0].signal.shape, len(spots)), np.float32)
    for index, spot in enumerate(spots):
        signal, valid = spot.signal * spot.valid, spot.valid.astype(np.float32)
        around = (25 * _box(signal, 5) - signal) / np.maximum(25 * _box(valid, 5) - valid, 1)
        excess[..., index] = valid * (signal - around) / np.where(around > 0, around, np.inf)
    low, usual, high = (
        np.sort(excess).take([len(spots) // 4, len(spots) // 2, -1 - len(spots) // 4], -1).transpose(2, 0, 1)
    )
    usual = usual - np.median(usual)
    noise = np.square(high - low).mean() / len(spots)
    gain = 1 + max(1 - noise / max(usual.var(), 1e-12), 0) * np.clip(usual, -0.3, 0.3)
    return [replace(spot, signal=spot.signal / gain) for spot in spots]


def centre_spots(spots: Sequence[Spot], *, wide: bool) -> list[CentredSpot]:
    centred, falloff = [], wing_falloff([spot.core for spot in spots]) if wide else 0.0
    for spot in spots:
        measured = spot.valid.astype(np.float32)
        measured[spot.row, spot.col] = 0
        if wide:
            sharp = unblurred(spot.signal, spot.valid, spot.row, spot.col, spot.core, falloff, spot.dark_variance)
            centred.append(CentredSpot(spot, sharp.glare * measured, measured, sharp.direct, sharp.continued))
        else:
            centred.append(CentredSpot(spot, spot.signal * measured, measured, spot.peak))
    return _unstraddled(centred) if not wide and any(any(spot.straddle) for spot in spots) else centred


def mean_kernel(spots: Sequence[CentredSpot]) -> Floats:
    """The spots' mean glare over their direct light, at every offset: denoised, and extended where none reaches.

    Each offset takes the narrowest box that quiets its noise, and no box whose mean its pixels contradict. Counts
    are averaged as they are, negative ones too, so faint wings gain no bias.
    """
    exposure = _summed(spots, [spot.measured * spot.direct for spot in spots])
    counts = _summed(spots, [spot.glare for spot in spots])
    seen = exposure > 0
    if not seen.any():
        return np.zeros_like(counts)
    kernel = counts / np.where(seen, exposure, np.inf)
    level = np.maximum(_box(counts, 5), 0) / np.maximum(_box(exposure, 5), exposure[seen].min() / 100)
    variance = _summed(spots, [spot.variance(level) for spot in spots])
    noise = np.sqrt(variance) / np.where(seen, exposure, np.inf)
    low, high = (np.where(seen, kernel + sign * 3.5 * noise, sign * np.inf) for sign in (-1, 1))
    known, growing = seen, ~seen | (noise > _WANTED_NOISE * level)
    for width in _SMOOTHING_WIDTHS_PX:
        reached = ndimage.maximum_filter(seen, width)
        box_exposure = np.where(reached, np.maximum(_box(exposure, width), 1e-30), np.inf)
        mean = _box(counts, width) / box_exposure
        noise = np.sqrt(np.maximum(_box(variance, width), 0)) / box_exposure / width
        growing &= (low <= mean) & (mean <= high)
        taken = growing & reached
        kernel, known = np.where(taken, mean, kernel), known | taken
        low = np.where(taken, np.maximum(low, mean - 3.5 * noise), low)
        high = np.where(taken, np.minimum(high, mean + 3.5 * noise), high)
        growing &= ~reached | (noise > _WANTED_NOISE * mean)
    nearest = ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)
    kernel = np.maximum(kernel[tuple(nearest)], 1e-6 * np.abs(kernel[seen]).mean())
    kernel[kernel.shape[0] // 2, kernel.shape[1] // 2] = 0
    return np.asarray(kernel)


def levelled(spots: Sequence[CentredSpot], kernel: Floats) -> tuple[list[CentredSpot], float]:
    """Take from each spot the level that an unsteady drift has left in it, as far as its faint half shows that.

    Also gives the error, over the direct light, of the level that they keep in common.
    """
    levels, doubts = np.zeros((2, len(spots)))
    # A lit frame's dark level lies anywhere between those of its two darks.
    variance = np.array([spot.spot.drift for spot in spots]) ** 2 / 12
    for index, spot in enumerate(spots):
        expected = kernel[spot.window] * spot.direct
        faint = (spot.measured > 0) & (expected <= np.median(expected[::2, ::2]))
        if faint.any():
            levels[index] = (spot.glare - expected)[faint].mean()
            doubts[index] = (_WINGS_VARY * expected[faint].mean()) ** 2 + spot.spot.dark_variance / faint.sum()
    levels *= variance / np.maximum(variance + doubts, 1e-300)
    error = np.sqrt(variance.sum()) / sum(spot.direct for spot in spots)
    return [
        replace(spot, glare=spot.glare - np.float32(level) * spot.measured)
        for spot, level in zip(spots, levels - levels.mean(), strict=True)
    ], float(error)


def _box(image: Array, width: int) -> Floats:
    return np.asarray(ndimage.uniform_filter(image, width, mode="constant"))


def _summed(spots: Sequence[CentredSpot], images: Sequence[Floats]) -> Floats:
    rows, cols = images[0].shape
    total = np.zeros((2 * rows - 1, 2 * cols - 1))
    for spot, image in zip(spots, images, strict=True):
        total[spot.window] += image
    return total


def _unstraddled(spots: Sequence[CentredSpot]) -> list[CentredSpot]:
    """Take from each spot what straddling adds to the mean response, and repeat as that mean sharpens."""
    rows, cols = spots[0].glare.shape
    reach = min(_UNSTRADDLE_REACH_PX, rows - 1), min(_UNSTRADDLE_REACH_PX, cols - 1)
    near = slice(rows - 1 - reach[0], rows + reach[0]), slice(cols - 1 - reach[1], cols + reach[1])
    signal = np.array([_summed([each], [each.spot.signal * each.spot.valid])[near] for each in spots])
    valid = np.array([_summed([each], [each.spot.valid.astype(float)])[near] for each in spots])
    shares = [_block_of_shares(*each.spot.straddle) for each in spots]
    core = (slice(None), slice(max(reach[0] - 1, 0), reach[0] + 2), slice(max(reach[1] - 1, 0), reach[1] + 2))
    # A spot that straddles evenly says little of the finest detail.
    trust = np.array([share.max() ** 4 for share in shares])[:, None, None] * valid
    response = np.zeros(signal.shape[1:])
    response[reach] = 1
    # Sharpening raises the noise, and faint wings are smooth, so they are left as they are.
    variance = sum(
        each.spot.dark_variance + each.spot.variance_per_count * np.abs(own)
        for each, own in zip(spots, signal, strict=True)
    )
    clear = _box((signal * valid).sum(0), 3) > _LEAST_UNSTRADDLE_SIGMA * np.sqrt(variance)
    for _ in range(_UNSTRADDLE_STEPS):
        straddled = np.array([ndimage.convolve(response, share, mode="nearest") for share in shares])
        direct = signal[core].sum((1, 2)) / (straddled * valid)[core].sum((1, 2))
        corrected = signal / direct[:, None, None] + (response - straddled) * valid * clear
        response = np.maximum((corrected * trust).sum(0), 0) / np.maximum(trust.sum(0), 1e-30)
        response[reach] = 1

    centred = []
    for each, counts, image, share in zip(spots, direct, corrected, shares, strict=True):
        glare, measured = _summed([each], [each.glare]), each.measured.copy()
        glare[near] = image * counts
        if share.max() < 1:
            # Next to the peak, glare is a small difference of large counts; the mean response stands in for it.
            glare[near][core[1:]] = response[core[1:]] * counts
        centred.append(CentredSpot(each.spot, (glare[each.window] * measured).astype(np.float32), measured, counts))
    return centred


def _block_of_shares(down: float, across: float) -> Floats:
    rows, cols = ([max(-share, 0), 1 - abs(share), max(share, 0)] for share in (down, across))
    return np.outer(rows, cols)
