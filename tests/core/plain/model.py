"""`joint` in plain NumPy on dense cubes: one forward model, one likelihood and one error budget.

Light is in photons a trial until it is detected. From Coates's inversion on, it is in the counts that a detector
without dead time would give. The kernels are held against this.
"""

from typing import NamedTuple

import numpy as np

from ghostviewer.core.methods.joint import budget
from ghostviewer.core.model.result import TARGET_REFLECTIVITY, Verdict
from tests.core import literal

# The forward model.


def pulses(timing, flux, time_bins):
    """(..., bins) light of echoes whose centroids lie at these times."""
    return np.asarray(flux)[..., None] * timing.pulse.binned(time_bins, timing.bins, timing.bin_width_s)


def delayed(light, shares):
    """`shares[k]` of the light comes k bins late."""
    return np.apply_along_axis(np.convolve, -1, light, shares)[..., : light.shape[-1]]


def fading(share, decay_bins, bins):
    """An exponential trail that holds this share in all."""
    return share * -np.expm1(-1 / decay_bins) * np.exp(-np.arange(bins) / decay_bins)


def arriving(sensor, gsf, *surfaces):
    """(rows, cols, bins) direct light and glare of (flux, time) surfaces, as each pixel's own clock stamps them."""
    timing, image = sensor.timing, np.zeros(sensor.shape[:2])
    late_bins = image if sensor.range_offset_m is None else sensor.range_offset_m / timing.metres_per_bin
    direct, glare = np.zeros((2, *sensor.shape))
    for flux, time_bins in surfaces:
        direct += pulses(timing, flux + image, time_bins + late_bins)
        glare += pulses(timing, literal.glare((flux + image)[..., None], gsf, sensor)[..., 0], time_bins + late_bins)
    return direct, glare


def still_dead(timing):
    """Of the SPADs that fired 1, 2, ... bins ago, on average in the middle of that bin."""
    return np.clip(timing.dead_bins + 0.5 - np.arange(1, timing.bins + 1), 0, 1)


def armed_before(counts, index, timing, steady):
    """The SPADs that can fire in a bin. A free-running detector made `steady` counts a bin before the first."""
    dead = still_dead(timing)
    earlier = 0 if timing.first_photon else steady * dead[index:].sum()
    return timing.trials - counts[..., :index][..., ::-1] @ dead[:index] - earlier


def steady_counts(ambient, timing):
    fires = -np.expm1(-ambient)
    return timing.trials * fires / (1 + fires * still_dead(timing).sum())


def detected(light, timing, *, ambient=0.0, widths=1.0, afterpulses=None, random=None):
    """(..., bins) counts: each armed SPAD fires in a bin with the chance 1 - exp(-photons).

    They are the expected ones, unless `random` draws them. `afterpulses[k]` of the SPADs fire k bins after they wake.
    """
    fires, counts = -np.expm1(-(light + ambient) * widths), np.zeros(light.shape)
    steady = steady_counts(ambient, timing)
    spurious = np.zeros(timing.bins)
    if afterpulses is not None:
        spurious = delayed(-np.diff(np.r_[1, still_dead(timing)]), afterpulses)
    for index in range(timing.bins):
        armed = np.maximum(armed_before(counts, index, timing, steady), 0)
        counts[..., index] = (
            random.binomial(armed.astype(int), fires[..., index]) if random else armed * fires[..., index]
        )
        counts[..., index] += counts[..., :index][..., ::-1] @ spurious[:index]
    return np.minimum(counts, timing.count_limit or np.inf)


# The likelihood: each bin is binomial among the SPADs that are armed.


def coates(counts, timing, *, ambient=0.0):
    """The likeliest light in each bin, less the ambient light, and the SPADs that were armed there."""
    steady = steady_counts(ambient, timing)
    armed = np.stack([armed_before(counts, index, timing, steady) for index in range(timing.bins)], -1)
    return timing.trials * (-np.log1p(-counts / armed) - ambient), armed


def shot_variance(light, armed, timing, *, ambient=0.0):
    """Of `coates`, in a bin whose light is truly this."""
    return timing.trials**2 * np.expm1(light / timing.trials + ambient) / armed


def revival_variance(counts, light, armed, timing):
    """What the doubt of when SPADs wake adds to that."""
    waking = delayed(counts, -np.diff(np.r_[1, still_dead(timing)]))
    doubt_bins = (budget.REVIVAL_BINS + budget.REVIVAL_SHARE * timing.dead_bins) * (not timing.first_photon)
    return (light * waking * doubt_bins / armed) ** 2


def saturated_pulse(counts, timing, fluxes, times_bins, *, glare=0.0):
    """The (flux, time) on a grid that best explains one histogram, in its counts, where `coates` has no SPADs left."""
    flux, time_bins = np.meshgrid(fluxes, times_bins)
    model = detected(pulses(timing, flux, time_bins) + glare, timing)
    size = np.maximum(counts, model)
    variance = size + 1 + (budget.EDGE * size) ** 2 + min(budget.FOOT * timing.trials, budget.EDGE * counts.max()) ** 2
    best = ((counts - model) ** 2 / variance).sum(-1).argmin()
    return flux.flat[best], time_bins.flat[best]


class Pulse(NamedTuple):
    amount: float
    time_bins: float
    time_sigma_bins: float


def fitted_pulse(light, armed, timing, times_bins, *, ambient=0.0, glare=0.0, glare_error=0.0):
    """Weighted least squares of a pulse in one pixel's light less its glare, by trying each of the times."""
    shapes, residual = pulses(timing, 1.0, times_bins), light - glare
    pulse = np.maximum(residual, 0)
    for _ in range(3):
        variance = shot_variance(pulse + glare, armed, timing, ambient=ambient)
        variance += ((budget.PULSE_BIN + glare_error) * pulse.max()) ** 2
        weight = 1 / (variance + budget.GLARE_SHARED_BINS * (glare_error * glare) ** 2)
        amounts = shapes @ (weight * residual) / (shapes**2 @ weight)
        misfit = (residual - amounts[:, None] * shapes) ** 2 @ weight
        best = misfit.argmin()
        pulse = amounts[best] * shapes[best]
    return Pulse(amounts[best], times_bins[best], np.ptp(times_bins[misfit <= misfit[best] + 1]) / 2)


# The error budget, and what is concluded from it.


def variance_without_surface(echo, rules, *, beside_counts=0.0, beside_light=0.0):
    """Of an echo's own light. The glare's errors need stand only `glare_sigma` tall, and its gain errs by a factor."""
    allowed = np.square(
        [
            np.expm1(rules.glare_sigma * rules.glare_error[0]) * echo["by_gain"],
            rules.glare_sigma * budget.GLARE_TIME_WIDTHS * rules.width_bins * echo["by_time"],
            rules.glare_sigma * budget.CROSSTALK * beside_counts + 0 * echo["own"],
            rules.glare_sigma * rules.focus_error * beside_light + 0 * echo["own"],
        ]
    )
    return echo["noise"] ** 2 + allowed.sum(0) / rules.sigma**2


def confidence(own, variance):
    """In sigma: the root of twice the log likelihood ratio, for Poisson counts whose mean is that variance."""
    own, variance = np.maximum(own, 0).astype(float), np.asarray(variance, float)
    return np.sqrt(np.maximum(2 * ((variance + own) * np.log1p(own / variance) - own), 0))


def verdict(own, glare, sureness, sigma, doubtful_share):
    """Of an echo under plain glare, with no neighbour to support it."""
    kept = np.where(glare > own, Verdict.RECOVERED, Verdict.REAL)
    return np.select([sureness >= sigma, sureness >= doubtful_share * sigma], [kept, Verdict.DOUBTFUL], Verdict.GHOST)


def surface_flux(sensor, reflectivity, range_m):
    return sensor.white_flux * reflectivity / range_m**2


def target_flux(sensor, range_m):
    """Of the reference target, which would have been kept anywhere short of `clear_m`."""
    return surface_flux(sensor, TARGET_REFLECTIVITY, range_m)
