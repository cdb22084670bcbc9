"""Each stage of the published method against its equation, and the stages against the whole."""

import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import stats

import ghostviewer as gv
from ghostviewer.core.model.pileup import detected_share, linear_rate
from ghostviewer.core.model.sensor import Timing
from ghostviewer.core.model.settings import PRESETS
from ghostviewer.core.pipeline.pileup_table import PileupTable
from ghostviewer.simulation import Optics, Rig, named_scene, simulate, simulated_sensor
from tests.core import literal


def test_echoes_have_the_literal_moments(plain_sensor, histograms):
    sensor, random = plain_sensor(bins=157), np.random.default_rng(1)
    near, far = (start + 0.3 + 0.4 * random.random((4, 5)) for start in (30, 110))
    cube = histograms(sensor, (0.03, near), (0.01, far), ambient=1e-4)
    found = gv.measured_echoes(cube, sensor, settings=gv.Settings(echoes=2, window_bins=11))
    for row, col in np.ndindex(4, 5):
        quiet = np.r_[cube[row, col, :16], cube[row, col, 64:96], cube[row, col, 136:]].mean()
        counts, mean, variance = np.transpose(
            literal.echoes(cube[row, col], sensor.timing, reach=5, count=2, background=quiet)
        )
        np.testing.assert_allclose(found.counts[row, col], counts, rtol=0.02)
        np.testing.assert_allclose(found.time_bins[row, col], mean, atol=0.1)
        np.testing.assert_allclose(found.width_bins[row, col] ** 2, variance, rtol=0.15)


def test_paralysable_dead_time_follows_the_papers_equation(plain_sensor):
    timing = plain_sensor(dead_time_s=20.5 * 500e-12, paralysable=True).timing
    rate = 4 * timing.pulse.binned(40.3, 160, 500e-12) + 0.5 * timing.pulse.binned(66, 160, 500e-12)
    np.testing.assert_allclose(detected_share(rate, timing), literal.detections(rate, 20), atol=1e-9)


@pytest.mark.parametrize("kind", [{}, {"paralysable": True}, {"dead_time_s": 1e-6}, {"dead_time_s": 0.0}])
def test_coates_inversion_undoes_dead_time(plain_sensor, kind):
    timing = plain_sensor(**kind).timing
    rate = 2 * timing.pulse.binned(40.3, 160, 500e-12) + 0.1 * timing.pulse.binned(70, 160, 500e-12)
    np.testing.assert_allclose(linear_rate(detected_share(rate, timing) * timing.trials, timing)[0], rate, atol=1e-6)


@pytest.mark.parametrize("dead_time_s", [10e-9, 1e-6])
@pytest.mark.parametrize(("flux", "tolerance"), [(0.01, 0.05), (0.5, 0.03), (4, 0.1), (15, 0.25)])
def test_the_tables_recover_flux_and_time(plain_sensor, histograms, dead_time_s, flux, tolerance):
    sensor, times = plain_sensor(dead_time_s=dead_time_s), 50 + np.linspace(0, 1, 20).reshape(4, 5)
    echoes = gv.measured_echoes(histograms(sensor, (flux, times)), sensor, settings=gv.Settings(echoes=1))
    found_flux, found_times = gv.pileup_corrected(echoes, sensor)
    assert np.median(found_flux[..., 0]) == pytest.approx(flux, rel=tolerance)
    assert np.median(abs(found_times[..., 0] - times)) < 0.15


def test_glare_is_the_literal_sum_over_echoes():
    sensor, random = simulated_sensor(9, 11, 80), np.random.default_rng(2)
    gsf, reach = Optics().gsf(9, 11), 5
    flux, times = random.uniform(0.1, 5, (9, 11, 2)), random.uniform(20, 28, (9, 11, 2)) + np.array([0, 30])
    found = gv.predicted_glare(flux, times, sensor, gsf, settings=gv.Settings(window_bins=2 * reach + 1))
    arriving = (flux[..., None] * sensor.pulse.binned(times, 80, sensor.bin_width_s)).sum(2)
    in_window = abs(np.arange(80) - times.astype(int)[..., None]) <= reach
    np.testing.assert_allclose(found, (literal.glare(arriving, gsf, sensor)[:, :, None] * in_window).sum(-1), rtol=0.01)


def test_confidence_is_the_binomial_surprise():
    counts, chance = np.array([3, 12, 520, 480, 90_000]), np.array([1e-5, 1e-5, 0.005, 0.005, 0.5])
    expected = -stats.binom.logpmf(counts, 100_000, chance) * (counts >= 100_000 * chance)
    np.testing.assert_allclose(gv.binomial_confidence(counts, chance, trials=100_000), expected, atol=1e-3)
    with pytest.raises(gv.InputError, match="chance must lie from 0 to 1"):
        gv.binomial_confidence(counts, chance * 3, trials=100_000)


def test_photographic_is_the_literal_subtraction(plain_sensor, histograms):
    sensor, gsf = plain_sensor(7, 7), gv.parametric_gsf(7, 7, outscatter=0.2)
    cube = histograms(sensor, (np.random.default_rng(0).uniform(0.02, 0.05, (7, 7)), 50.5), ambient=0)
    ratio = gsf.outscatter_ratio(3, 3)
    blur = literal.glare(cube, gsf, sensor) / gsf.spread_from(3, 3).sum()
    result = gv.Corrector(sensor, gsf, settings=gv.Settings(method="photographic", window_bins=21)).correct(cube)
    np.testing.assert_allclose(result.echo_counts[..., 0], ((1 + ratio) * cube - ratio * blur).sum(-1), rtol=0.005)


@pytest.mark.parametrize("attenuated", [False, True])
def test_photographic_needs_an_attenuated_laser_and_the_transient_methods_do_not(attenuated):
    rig = Rig(optics=Optics(core=0.03, disc=0.08, floor=0.1))
    if attenuated:
        # More pulses make up for the lost light, in a dark room.
        rig = replace(rig, laser=1e-4, sensor=replace(rig.sensor, trials=2_000_000_000))
    capture = simulate(named_scene("stop_sign", sunlight=0), rig)

    def false_points(method):
        result = gv.Corrector(rig.sensor, rig.gsf, method=method).correct(capture.frame(0))
        return gv.score(result.range_m, capture.truth(0)).false_points

    raw = false_points("raw")
    assert raw > 50
    assert false_points("published") < 0.1 * raw
    assert false_points("joint") < 0.1 * raw
    if attenuated:
        assert false_points("photographic") < 0.3 * raw
    else:
        assert false_points("photographic") > 0.7 * raw


def test_the_papers_preset_holds_the_papers_values():
    paper = PRESETS["paper"]
    assert (paper.echoes, paper.band_rows, paper.glare_growth, paper.background_floor) == (3, 17, 0.01, 53)
    rig = Rig()
    frame = simulate("stop_sign", rig).frame(0)
    wide, usual = (
        gv.Corrector(rig.sensor, rig.gsf, method="published", settings=s).correct(frame) for s in (paper, None)
    )
    assert wide.echo_glare.sum() > 1.3 * usual.echo_glare.sum()


def test_glare_is_expected_only_of_the_spads_that_an_earlier_echo_left_armed(plain_sensor):
    sensor, gsf = replace(plain_sensor(1, 2), dead_time_s=1e-6), gv.parametric_gsf(1, 2, outscatter=0.05)
    pulse_at = partial(sensor.pulse.binned, bins=sensor.bins, bin_width_s=sensor.bin_width_s)
    glare = gsf.spread_from(0, 0)[0, 1]
    # The surface is as bright as the glare on it, and an echo in front takes 78 % of the SPADs.
    rate = np.array([[pulse_at(50.5), 1.5 * pulse_at(20.5) + 2 * glare * pulse_at(50.5)]])
    cube = gv.detected_share(rate, sensor.timing) * sensor.trials
    result = gv.Corrector(sensor, gsf, method="published").correct(cube)
    assert result.echo_verdict[0, 1, :2].tolist() == [gv.Verdict.REAL, gv.Verdict.REAL]


def test_a_dead_time_of_thousands_of_bins_needs_no_more_memory_than_a_short_one():
    def peak_bytes(dead_time_s):
        timing = Timing(16_384, 8e-12, 0.0, dead_time_s, 10**6, gv.gaussian_pulse(32e-12))
        tracemalloc.start()
        try:
            PileupTable(timing)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak_bytes(75e-9) < 1.2 * peak_bytes(0.1e-9)
