"""The fits of pulses, in the light and in saturated counts, against a search over all fluxes and times."""

from dataclasses import replace

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.core.methods.joint import budget
from ghostviewer.core.model.result import take_echo
from tests.core.plain import model

AS_DESCRIBED = gv.Settings(follow_drift=False)
DEAD_TIMES_S = {"free-running": 10e-9, "first-photon": 1e-6}
TIMES = 30 + np.linspace(0, 1, 6, endpoint=False).reshape(2, 3)


def corrected(sensor, counts, gsf=None):
    return gv.Corrector(sensor, gsf, settings=AS_DESCRIBED).correct(np.rint(counts).astype(np.uint32))


def best_echoes(result):
    """Each pixel's own flux, time and its sigma."""
    timing, glare = result.timing, 0 if result.echo_glare is None else result.echo_glare
    flux, sigma_m = (
        take_echo(each, result.best_echo) for each in (result.echo_flux - glare, result.echo_range_sigma_m)
    )
    return flux, timing.time_bins(result.range_m), sigma_m / timing.metres_per_bin


@pytest.mark.parametrize("dead_time", DEAD_TIMES_S)
@pytest.mark.parametrize(("flux", "ambient"), [(0.002, 1e-4), (0.01, 2e-3), (0.05, 1e-4), (1.5, 1e-4)])
def test_a_pulse_is_fitted_by_weighted_least_squares(plain_sensor, dead_time, flux, ambient):
    sensor = plain_sensor(2, 3, dead_time_s=DEAD_TIMES_S[dead_time])
    timing = sensor.timing
    counts = model.detected(model.pulses(timing, flux, TIMES), timing, ambient=ambient, random=np.random.default_rng(1))
    found = best_echoes(corrected(sensor, counts))
    light, armed = model.coates(counts, timing, ambient=ambient)
    for pixel in np.ndindex(TIMES.shape):
        pixels_own, times = (light[pixel], armed[pixel], timing), TIMES[pixel] + np.linspace(-1, 1, 801)
        plain = model.fitted_pulse(*pixels_own, times, ambient=ambient)
        found_flux, time_bins, sigma_bins = (values[pixel] for values in found)
        shot_noise = np.sqrt((flux + 8 * ambient) * timing.trials)
        # Two fits of the same counts must agree better than either does with the truth.
        assert found_flux * timing.trials == pytest.approx(plain.amount, abs=0.5 * shot_noise, rel=0.005)
        assert time_bins == pytest.approx(plain.time_bins, abs=0.5 * plain.time_sigma_bins + 0.005)
        vaguest = model.fitted_pulse(*pixels_own, times, ambient=ambient, glare_error=budget.GLARE_LEAST)
        assert 0.9 * plain.time_sigma_bins < sigma_bins < 1.2 * vaguest.time_sigma_bins


def test_a_pulse_is_fitted_in_what_the_glare_leaves(plain_sensor):
    sensor, ambient = plain_sensor(12, 16, trials=1_000_000), 1e-5
    timing, gsf = sensor.timing, replace(gv.parametric_gsf(12, 16), uncertainty=0.02)
    source, dim = np.zeros((2, 12, 16))
    source[5:7, 4:6], dim[5, 9] = 2.0, 0.003
    direct, glare = model.arriving(sensor, gsf, (source, 40.0), (dim, 41.5))
    counts = model.detected(direct + glare, timing, ambient=ambient, random=np.random.default_rng(2))
    light, armed = model.coates(counts[5, 9], timing, ambient=ambient)
    known = {"ambient": ambient, "glare": glare[5, 9] * timing.trials, "glare_error": 0.02}
    plain = model.fitted_pulse(light, armed, timing, np.linspace(40, 43, 601), **known)
    flux, time_bins, _ = (values[5, 9] for values in best_echoes(corrected(sensor, counts, gsf)))
    assert glare[5, 9].sum() > dim[5, 9]
    assert flux * timing.trials == pytest.approx(plain.amount, rel=0.03)
    assert time_bins == pytest.approx(plain.time_bins, abs=plain.time_sigma_bins + 0.02)


@pytest.mark.parametrize("dead_time", DEAD_TIMES_S)
@pytest.mark.parametrize(
    ("flux", "limit"), [(6, None), (25, None), (100, None), (0.4, 4095), (3, 20_000), (20, 30_000)]
)
def test_a_saturated_or_clipped_pulse_is_fitted_in_its_counts(plain_sensor, dead_time, flux, limit):
    sensor = plain_sensor(2, 3, 48, dead_time_s=DEAD_TIMES_S[dead_time], count_limit=limit)
    timing = sensor.timing
    counts = np.rint(model.detected(model.pulses(timing, flux, TIMES - 6), timing))
    assert (counts.max(-1) == limit).all() if limit else (counts.sum(-1) > 0.99 * timing.trials).all()
    found_flux, time_bins, _ = best_echoes(corrected(sensor, counts))
    for pixel in np.ndindex(TIMES.shape):
        grid = flux * 1.03 ** np.arange(-10, 11), TIMES[pixel] - 6 + np.linspace(-0.3, 0.3, 21)
        plain_flux, plain_bins = model.saturated_pulse(counts[pixel], timing, *grid)
        doubt = min(budget.SATURATED_FLUX_PER_PHOTON * flux, budget.SATURATED_FLUX_MOST)
        assert found_flux[pixel] == pytest.approx(plain_flux, rel=max(doubt, budget.STAND_IN))
        # On a Gaussian's edge, a tenth more flux looks like a twentieth of a bin sooner.
        assert time_bins[pixel] == pytest.approx(plain_bins, abs=0.03 + doubt / 2)
