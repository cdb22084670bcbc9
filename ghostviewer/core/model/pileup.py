"""Dead time, forwards and backwards, in plain NumPy for single histograms and tables."""

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.sensor import Timing


def dead_weights(timing: Timing) -> Floats:
    """The share of a bin for which a SPAD that fired 1, 2, ... bins before is still dead."""
    lags = np.arange(1, int(min(timing.bins, timing.dead_bins + 1.5)) + 1)
    return np.asarray(np.clip(timing.dead_bins + 0.5 - lags, 0, 1))


def own_bin_share(timing: Timing) -> float:
    """How fully a detection blocks the rest of its own bin; below 1 only for a dead time under half a bin."""
    return float(np.clip(2 * timing.dead_bins, 1e-3, 1))


def detected_share(rate: Floats, timing: Timing) -> Floats:
    """Detections a trial in each bin, from (..., bins) photons a trial: q_i = armed_i * (1 - exp(-rate_i)).

    A free-running detector is taken to have seen the first bin's rate for ever before the histogram starts.
    """
    weights, blocking = dead_weights(timing)[::-1], own_bin_share(timing)
    by_bin = np.moveaxis(np.asarray(rate, float), -1, 0)
    chance = -np.expm1(-blocking * by_bin) / blocking
    if timing.first_photon:
        return np.asarray(np.moveaxis(chance * np.exp(by_bin - by_bin.cumsum(0)), 0, -1))
    earlier = by_bin[0] if timing.paralysable else chance[0] / (1 + chance[0] * weights.sum())
    causes = np.concatenate([np.broadcast_to(earlier, (len(weights), *earlier.shape)), by_bin])
    detected = np.empty_like(by_bin)
    for index in range(len(by_bin)):
        dead = np.tensordot(weights, causes[index : index + len(weights)], 1)
        detected[index] = chance[index] * (np.exp(-dead) if timing.paralysable else np.maximum(1 - dead, 0))
        if not timing.paralysable:
            causes[index + len(weights)] = detected[index]
    return np.moveaxis(detected, 0, -1)


def linear_rate(counts: Array, timing: Timing) -> tuple[Floats, Floats]:
    """Coates's inversion: (..., bins) photons a trial and their variance, which is infinite where no SPAD is left.

    rate_i = -ln(1 - counts_i / armed_i), where armed_i is the trials less the counts in the dead time before bin i.
    """
    weights, blocking = dead_weights(timing)[::-1], own_bin_share(timing)
    by_bin = np.moveaxis(np.asarray(counts, float), -1, 0) / timing.trials
    earlier = np.median(by_bin, 0) * (not timing.first_photon)
    causes = np.concatenate([np.broadcast_to(earlier, (len(weights), *earlier.shape)), by_bin])
    rate, variance = np.empty_like(by_bin), np.empty_like(by_bin)
    paralysable, least = timing.paralysable and not timing.first_photon, 0.5 / timing.trials
    for index, detected in enumerate(by_bin):
        dead = np.tensordot(weights, causes[index : index + len(weights)], 1)
        armed = np.maximum(np.exp(-dead) if paralysable else 1 - dead, least)
        left = np.maximum(armed - blocking * detected, least)
        rate[index] = np.log(armed / left) / blocking
        variance[index] = np.where(left > least, np.maximum(detected, least) / (timing.trials * armed * left), np.inf)
        if paralysable:
            causes[index + len(weights)] = rate[index]
    return np.moveaxis(rate, 0, -1), np.moveaxis(variance, 0, -1)


def background_rate(counts: Floats, timing: Timing) -> Floats:
    """Photons a trial and bin that give this steady background of counts a bin."""
    share = counts / timing.trials
    blocked = 0.0 if timing.first_photon else timing.dead_bins
    return np.asarray(share / np.maximum(1 - share * blocked, 0.05))
