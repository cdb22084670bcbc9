"""Dead time, forwards and backwards, in plain NumPy for single histograms and tables."""

from collections.abc import Iterator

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


def _dead_span(timing: Timing) -> tuple[int, float]:
    """The bins that a detection blocks in full, and its share of the next."""
    weights = dead_weights(timing)
    return int((weights == 1).sum()), float(weights[weights < 1].sum())


def _in_dead_time(causes: Floats, earlier: Floats, timing: Timing) -> Iterator[Floats]:
    """For each bin in turn, the (bins, ...) causes before it, summed with `dead_weights`; `earlier` before bin 0.

    The sum runs, so its cost does not grow with the dead time. A bin's cause may be filled in after its turn.
    """
    whole, last_weight = _dead_span(timing)
    total = earlier * whole
    for index in range(len(causes)):
        yield total + last_weight * (causes[index - whole - 1] if index > whole else earlier)
        total = total + causes[index] - (causes[index - whole] if index >= whole else earlier)


def detected_share(rate: Floats, timing: Timing) -> Floats:
    """Detections a trial in each bin, from (..., bins) photons a trial: q_i = armed_i * (1 - exp(-rate_i)).

    A free-running detector is taken to have seen the first bin's rate for ever before the histogram starts.
    """
    blocking, by_bin = own_bin_share(timing), np.ascontiguousarray(np.moveaxis(rate, -1, 0), float)
    detected = -np.expm1(-blocking * by_bin) / blocking
    if timing.first_photon:
        detected *= np.exp(by_bin - by_bin.cumsum(0))
    elif timing.paralysable:
        for index, photons in enumerate(_in_dead_time(by_bin, by_bin[0], timing)):
            detected[index] *= np.exp(-photons)
    else:
        earlier = detected[0] / (1 + detected[0] * dead_weights(timing).sum())
        for index, dead in enumerate(_in_dead_time(detected, earlier, timing)):
            detected[index] *= np.maximum(1 - dead, 0)
    return np.asarray(np.moveaxis(detected, 0, -1))


def armed_share(detected: Floats, timing: Timing, *, background: Floats) -> Floats:
    """The share of SPADs that can fire in each bin, from (..., bins) detections a trial. It is never quite 0.

    A free-running detector is taken to have made `background` (...) detections a trial in every bin before the first.
    """
    by_bin, earlier = np.ascontiguousarray(np.moveaxis(detected, -1, 0)), background * (not timing.first_photon)
    armed, least = np.empty_like(by_bin), _least_share(timing)
    if timing.paralysable and not timing.first_photon:
        rate = np.empty_like(by_bin)
        for index, photons in enumerate(_in_dead_time(rate, earlier, timing)):
            armed[index] = np.maximum(np.exp(-photons), least)
            rate[index] = np.log(armed[index] / _left(armed[index], by_bin[index], timing)) / own_bin_share(timing)
    else:
        whole, last_weight = _dead_span(timing)
        padded = np.concatenate([np.broadcast_to(earlier, (whole + 1, *by_bin.shape[1:])), by_bin])
        fired, bins = padded.cumsum(0, float), len(by_bin)
        armed[:] = np.maximum(1 - (fired[whole:-1] - fired[:bins] + last_weight * padded[:bins]), least)
    return np.moveaxis(armed, 0, -1)


def _least_share(timing: Timing) -> float:
    """Half a trial, which stands for none where a logarithm is taken."""
    return 0.5 / timing.trials


def _left(armed: Floats, detected: Floats, timing: Timing) -> Floats:
    return np.maximum(armed - own_bin_share(timing) * detected, _least_share(timing))


def linear_rate(counts: Array, timing: Timing) -> tuple[Floats, Floats]:
    """Coates's inversion: (..., bins) photons a trial and their variance, which is infinite where no SPAD is left.

    rate_i = -ln(1 - counts_i / armed_i), where armed_i is the trials less the counts in the dead time before bin i.
    """
    detected, least = np.asarray(counts, float) / timing.trials, _least_share(timing)
    armed = armed_share(detected, timing, background=np.median(detected, -1))
    left = _left(armed, detected, timing)
    variance = np.where(left > least, np.maximum(detected, least) / (timing.trials * armed * left), np.inf)
    return np.log(armed / left) / own_bin_share(timing), variance


def background_rate(counts: Floats, timing: Timing) -> Floats:
    """Photons a trial and bin that give this steady background of counts a bin."""
    share = counts / timing.trials
    blocked = 0.0 if timing.first_photon else timing.dead_bins
    return np.asarray(share / np.maximum(1 - share * blocked, 0.05))
