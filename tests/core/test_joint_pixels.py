"""What `joint` makes of single pixels, without glare: pile-up, noise, afterpulses and clipping."""

from dataclasses import replace

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.core.model.result import take_echo
from ghostviewer.simulation import FLAWLESS

DETECTORS = {"free-running": {}, "paralysable": {"paralysable": True}, "first-photon": {"dead_time_s": 1e-6}}
TIMES = 50 + np.linspace(0, 1, 20).reshape(4, 5)


def flux_and_error_bins(sensor, cube, times=TIMES):
    result = gv.Corrector(sensor).correct(cube)
    return take_echo(result.echo_flux, result.best_echo), abs(sensor.timing.time_bins(result.range_m) - times)


@pytest.mark.parametrize("kind", DETECTORS)
@pytest.mark.parametrize(
    ("flux", "tolerance"), [(0.001, 0.1), (0.05, 0.02), (1, 0.02), (8, 0.03), (30, 0.1), (100, 0.2)]
)
def test_flux_and_range_hold_through_pile_up(plain_sensor, histograms, kind, flux, tolerance):
    sensor = plain_sensor(**DETECTORS[kind])
    found, error_bins = flux_and_error_bins(sensor, histograms(sensor, (flux, TIMES)))
    assert np.median(found) == pytest.approx(flux, rel=tolerance)
    assert np.median(error_bins) < 0.2
    assert error_bins.max() < 0.6


@pytest.mark.parametrize("kind", DETECTORS)
def test_flux_and_range_hold_in_strong_sunlight(plain_sensor, histograms, kind):
    sensor = plain_sensor(**DETECTORS[kind])
    cube = histograms(sensor, (0.2, TIMES), ambient=0.01)
    found, error_bins = flux_and_error_bins(sensor, cube)
    assert np.median(found) == pytest.approx(0.2, rel=0.06)
    assert error_bins.max() < 0.2
    assert gv.Corrector(sensor).correct(cube).echo_kept.sum() == 20


@pytest.mark.parametrize("kind", DETECTORS)
@pytest.mark.parametrize(("flux", "limit"), [(0.4, 4095), (3, 20_000), (20, 30_000)])
def test_flux_and_range_hold_when_bins_clip(plain_sensor, histograms, kind, flux, limit):
    sensor = plain_sensor(count_limit=limit, **DETECTORS[kind])
    cube = histograms(sensor, (flux, TIMES))
    assert (cube.max(-1) == limit).all()
    found, error_bins = flux_and_error_bins(sensor, cube)
    assert np.median(found) == pytest.approx(flux, rel=0.15)
    assert np.median(error_bins) < 0.15


@pytest.mark.parametrize("width_bins", [0.9, 14, 45])
def test_any_pulse_width_is_ranged(plain_sensor, histograms, width_bins):
    sensor = plain_sensor(bins=603, dead_time_s=1e-6, pulse=gv.gaussian_pulse(width_bins * 500e-12))
    found, error_bins = flux_and_error_bins(sensor, histograms(sensor, (0.5, TIMES + 200)), TIMES + 200)
    assert np.median(found) == pytest.approx(0.5, rel=0.03)
    assert error_bins.max() < 0.03 * width_bins + 0.02


def test_every_real_echo_is_kept_with_an_honest_uncertainty(plain_sensor, histograms):
    sensor, times = plain_sensor(20, 20), np.array([40.2, 49.6, 120.9])
    result = gv.Corrector(sensor).correct(histograms(sensor, *zip((0.004, 0.006, 0.002), times, strict=True)))
    assert (result.echo_kept.sum(-1) == 3).all()
    error_m = result.echo_range_m[..., :3] - sensor.timing.range_m(times)
    assert 0.8 < np.sqrt(np.mean((error_m / result.echo_range_sigma_m[..., :3]) ** 2)) < 1.3


@pytest.mark.parametrize("flux", [0.2, 20])
def test_afterpulses_are_not_kept(plain_sensor, histograms, flux):
    sensor = plain_sensor(12, 12)
    cube = histograms(sensor, (flux, 50.3), detector=replace(FLAWLESS, afterpulse_share=0.01))
    result = gv.Corrector(sensor).correct(cube)
    assert (result.echo_kept.sum(-1) == 1).all()
    if flux < 1:
        assert result.fit.afterpulse_share == pytest.approx(0.01, rel=0.2)
    else:
        assert (result.echo_verdict == gv.Verdict.AFTERPULSE).any(-1).all()


@pytest.mark.parametrize("kind", DETECTORS)
@pytest.mark.parametrize("ambient", [2e-6, 3e-5, 1e-3])
def test_noise_alone_is_hardly_ever_kept(plain_sensor, histograms, kind, ambient):
    sensor = plain_sensor(60, 60, **DETECTORS[kind])
    result = gv.Corrector(sensor).correct(histograms(sensor, ambient=ambient))
    assert result.echo_kept.sum() <= 2
    assert (result.status == gv.Status.NO_RETURN).mean() > 0.99


def test_a_wrong_trial_count_is_found_from_saturated_echoes(plain_sensor, histograms):
    sensor = plain_sensor(8, 8)
    result = gv.Corrector(replace(sensor, trials=115_000)).correct(histograms(sensor, (25, 50.4)))
    assert result.timing.trials == pytest.approx(100_000, rel=0.002)
    assert abs(sensor.timing.time_bins(result.range_m) - 50.4).max() < 0.2
    assert "115000" in result.fit.warnings[0]


@pytest.mark.parametrize("depth_bins", [3, 8, 16])
def test_a_slanted_surface_is_one_echo_at_its_mean_range(plain_sensor, histograms, depth_bins):
    sensor = plain_sensor()
    slices = [(0.1 / 32, TIMES + offset) for offset in np.linspace(-depth_bins / 2, depth_bins / 2, 32)]
    result = gv.Corrector(sensor, settings=gv.Settings(follow_drift=False)).correct(histograms(sensor, *slices))
    assert np.median(result.echo_kept.sum(-1)) == 1
    assert np.median(abs(sensor.timing.time_bins(result.range_m) - TIMES)) < 0.05 * depth_bins


@pytest.mark.parametrize("kind", DETECTORS)
def test_more_trials_than_float32_can_count_still_give_the_range(plain_sensor, histograms, kind):
    sensor = plain_sensor(trials=200_000_000, **DETECTORS[kind])
    found, error_bins = flux_and_error_bins(sensor, histograms(sensor, (40, TIMES)))
    assert np.median(found) == pytest.approx(40, rel=0.1)
    assert error_bins.max() < 0.2
