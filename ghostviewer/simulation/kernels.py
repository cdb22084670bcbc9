"""The simulator's hot loops. They share nothing with the correction, which they are used to judge."""

import math

import numpy as np

from ghostviewer.core.kernels.jit import kernel
from ghostviewer.core.model.arrays import Array, Floats

FREE_RUNNING, PARALYSABLE, FIRST_PHOTON = range(3)
_BRIGHT_RATE = 0.03
_BRIGHT_STEPS = 6


@kernel
def add_pulses(
    start: int, stop: int, cube: Floats, onset_bins: Floats, flux: Floats, arrived: Floats, samples_per_bin: float
) -> None:
    """Add to (pixels, bins) a pulse for each of (pixels, returns); `arrived` is its cumulative share."""
    last = len(arrived) - 1
    for pixel in range(start, stop):
        for which in range(flux.shape[1]):
            onset, before = onset_bins[pixel, which], 0.0
            if flux[pixel, which] <= 0:
                continue
            for index in range(math.floor(onset), cube.shape[1]):
                position = min((index + 1 - onset) * samples_per_bin, last)
                sample = min(int(position), last - 1)
                share = arrived[sample] + (position - sample) * (arrived[sample + 1] - arrived[sample])
                if index >= 0:
                    cube[pixel, index] += flux[pixel, which] * (share - before)
                before = share
                if position >= last:
                    break


@kernel
def _mean_survival(rate: float) -> float:
    """(1 - exp(-rate)) / rate"""
    if abs(rate) < 0.01:
        return 1 - rate * (1 / 2 - rate * (1 / 6 - rate / 24))
    return -math.expm1(-rate) / rate


@kernel
def _subdivided(rate: Floats, steps: int) -> Floats:
    """Split each bin's photons over `steps`, along the exponential that joins its neighbours."""
    fine = np.empty(len(rate) * steps)
    for index in range(len(rate)):
        growth = 1.0
        if steps > 1 and rate[index] > 1e-3:
            ratio = (rate[(index + 1) % len(rate)] + 1e-9) / (rate[index - 1] + 1e-9)
            growth = min(max(ratio, 1e-3), 1e3) ** (0.5 / steps)
        part, total = 1.0, 0.0
        for step in range(index * steps, (index + 1) * steps):
            fine[step] = part
            total += part
            part *= growth
        for step in range(index * steps, (index + 1) * steps):
            fine[step] *= rate[index] / total
    return fine


@kernel
def _first_photon(rate: Floats) -> Floats:
    fired, armed = np.empty(len(rate)), 1.0
    for step in range(len(rate)):
        fired[step] = armed * rate[step] * _mean_survival(rate[step])
        armed -= fired[step]
    return fired


@kernel
def _free_running(rate: Floats, dead: float, afterpulse_share: float, release: float) -> Floats:
    """Follow the armed SPADs round the period until it repeats itself.

    A share of those that re-arm hold a trapped charge, which fires them at `release` a step unless a photon does first.
    """
    whole, fraction = int(dead), dead - int(dead)
    fired = np.zeros(len(rate))
    clean, primed, settled = 1.0, 0.0, 0
    for period in range(50):
        for step in range(len(rate)):
            rearming = (1 - fraction) * fired[step - whole] + fraction * fired[step - whole - 1]
            light, trapped = rate[step], afterpulse_share * rearming
            survival = _mean_survival(light)
            from_clean = clean * light * survival + (rearming - trapped) * (1 - survival)
            clean += rearming - trapped - from_clean
            from_primed = 0.0
            if primed + trapped > 0:
                survival = _mean_survival(light + release)
                from_primed = primed * (light + release) * survival + trapped * (1 - survival)
                primed += trapped - from_primed
            now = from_clean + from_primed
            settled = settled + 1 if period and abs(now - fired[step]) <= 1e-6 * now + 1e-12 else 0
            fired[step] = now
            if settled > whole + 1 and step > whole:
                return fired
    return fired


@kernel
def _paralysable(rate: Floats, dead: float, afterpulse_share: float, release: float) -> Floats:
    """A photon counts if none came in the dead time before it. Afterpulses are added to first order."""
    whole, fraction = int(dead), dead - int(dead)
    fired = np.empty(len(rate))
    recent = rate[len(rate) - whole :].sum() + fraction * rate[-whole - 1]
    primed = 0.0
    # The first period only fills the traps whose afterpulses wrap round.
    for step in range(-len(rate), len(rate)):
        earlier = (step - whole) % len(rate)
        leaving = (1 - fraction) * rate[earlier] + fraction * rate[earlier - 1]
        armed = math.exp(-recent) * _mean_survival(rate[step] - leaving)
        recent += rate[step] - leaving
        trapped, survival = afterpulse_share * armed * leaving, _mean_survival(rate[step] + release)
        lost = primed * (rate[step] + release) * survival + trapped * (1 - survival)
        primed += trapped - lost
        fired[step] = armed * rate[step] + lost * release / (rate[step] + release)
    return fired


@kernel
def apply_dead_time(
    start: int, stop: int, cube: Floats, kind: int, dead_bins: float, afterpulse_share: float, afterpulse_bins: float
) -> None:
    """Turn (pixels, bins) photons a trial into detections a trial, in place."""
    for pixel in range(start, stop):
        bright = kind != FIRST_PHOTON and cube[pixel].max() > _BRIGHT_RATE
        steps = max(_BRIGHT_STEPS if bright else 1, math.ceil(1 / dead_bins))
        rate, release = _subdivided(cube[pixel], steps), 1 / (afterpulse_bins * steps)
        if kind == FIRST_PHOTON:
            fired = _first_photon(rate)
        elif kind == PARALYSABLE:
            fired = _paralysable(rate, dead_bins * steps, afterpulse_share, release)
        else:
            fired = _free_running(rate, dead_bins * steps, afterpulse_share, release)
        for index in range(cube.shape[1]):
            total = 0.0
            for step in range(index * steps, (index + 1) * steps):
                total += fired[step]
            cube[pixel, index] = total


@kernel
def _binomial(trials: float, chance: float) -> float:
    """By inversion for a small mean, else from the normal with Cornish-Fisher terms for skew and kurtosis."""
    rare = min(chance, 1 - chance)
    mean = trials * rare
    count = 0.0
    if mean > 20:
        normal, spread = np.random.standard_normal(), math.sqrt(mean * (1 - rare))  # noqa: NPY002
        shape = (1 - 2 * rare) * (normal**2 - 1) / 6 - (normal**3 + 2 * normal) / (72 * spread)
        count = min(max(np.rint(mean + spread * normal + shape), 0.0), trials)
    elif mean > 0:
        draw = np.random.random()  # noqa: NPY002
        if draw > 1 - mean:
            term, odds = math.exp(trials * math.log1p(-rare)), rare / (1 - rare)
            while draw > term > 0 and count < trials:
                draw -= term
                count += 1
                term *= odds * (trials - count + 1) / count
    return count if chance <= 0.5 else trials - count


@kernel
def draw_counts(
    start: int, stop: int, counts: Array, detected: Floats, trials: Array, blind_bins: int, seeds: Array
) -> None:
    """Draw (rows, cols, bins) counts. A SPAD that fired in the `blind_bins` before a bin cannot fire in it."""
    for row in range(start, stop):
        # numba keeps one generator a thread, so a seed for each row makes the draw repeatable.
        np.random.seed(seeds[row])  # noqa: NPY002
        for col in range(counts.shape[1]):
            free, free_share = float(trials[row, col]), 1.0
            for index in range(counts.shape[2]):
                share = float(detected[row, col, index])
                count = _binomial(free, min(share / max(free_share, 1e-12), 1.0))
                counts[row, col, index] = count
                free -= count
                free_share -= share
                if index >= blind_bins:
                    free += counts[row, col, index - blind_bins]
                    free_share += detected[row, col, index - blind_bins]
