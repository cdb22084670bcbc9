"""Slow, literal versions of the equations that the fast stages implement."""

import numpy as np


def lit_share(sensor, read_row, lit_row):
    if not sensor.rows_per_group:
        return 1.0
    first = read_row // sensor.rows_per_group * sensor.rows_per_group
    outside = max(first - lit_row, lit_row - (first + sensor.rows_per_group - 1), 0)
    return (1.0, *sensor.beam_spill, *[0.0] * sensor.rows)[outside]


def glare(light, gsf, sensor):
    """g(u, t) = sum over u' of scan(u, u') * a(u, u') * x(u', t), one source at a time."""
    total = np.zeros(light.shape)
    for row, col in np.argwhere(light.any(-1)):
        lit = np.array([lit_share(sensor, read_row, row) for read_row in range(sensor.rows)])
        total += (gsf.spread_from(row, col) * lit[:, None])[..., None] * light[row, col]
    return total


def echoes(histogram, timing, *, reach, count, background):
    """(counts, mean, variance) at the highest peaks of the correlation with the pulse, nearest first."""
    pulse = timing.pulse.binned(reach + 0.5, 2 * reach + 1, timing.bin_width_s)
    excess = histogram - background
    filtered, found = np.correlate(excess, pulse, "same"), []
    for _ in range(count):
        peak = filtered.argmax()
        bins = np.arange(peak - reach, peak + reach + 1)
        mean = np.average(bins + 0.5, weights=excess[bins])
        found.append((excess[bins].sum(), mean, np.average((bins + 0.5 - mean) ** 2, weights=excess[bins])))
        filtered[max(peak - reach - 2, 0) : peak + reach + 3] = 0
    return sorted(found, key=lambda echo: echo[1])


def detections(rate, dead_bins):
    """The paper's q_i = (1 - exp(-l_i)) * exp(-sum of l over the dead time before i)."""
    return np.array([-np.expm1(-rate[i]) * np.exp(-rate[max(i - dead_bins, 0) : i].sum()) for i in range(len(rate))])
