"""Surfaces that are easily lost or misplaced, and warnings that must be true."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.core.model.capture import Label
from ghostviewer.core.model.settings import METHOD_NAMES
from ghostviewer.simulation import expected_detections, named_scene, simulate
from tests.core.flaws.bench import FLASH, RIG, corrected, error_m

SAMPLES = Path(__file__).parents[3] / "sample_captures"
TIMES = 50 + np.linspace(0, 1, 324).reshape(18, 18)


@pytest.mark.parametrize(
    ("fluxes", "tail_s"),
    [
        ((0.01, 0.01), 0),
        ((0.05, 0.015), 0),
        ((0.015, 0.05), 0),
        ((0.6, 0.6), 0),
        ((0.015, 0.05), 8e-10),
        ((0.6, 0.6), 8e-10),
    ],
    ids=str,
)
@pytest.mark.parametrize("double_rows", [4, 16])
def test_two_surfaces_one_and_a_half_widths_apart_are_both_kept(plain_sensor, histograms, fluxes, tail_s, double_rows):
    sensor = plain_sensor(16, 9, pulse=gv.gaussian_pulse(1.6e-9, tail_s=tail_s))
    width_bins, near = sensor.pulse.width_s / sensor.bin_width_s, np.tile(50 + np.arange(9) / 9, (16, 1))
    far, double = near + 1.5 * width_bins, np.indices(near.shape)[0] < double_rows
    result = gv.Corrector(sensor).correct(histograms(sensor, (fluxes[0], near), (fluxes[1] * double, far)))
    assert (result.echo_kept.sum(-1) == 1 + double).all()
    found = sensor.timing.time_bins(result.echo_range_m[double][result.echo_kept[double]]).reshape(-1, 2)
    assert abs(found - np.stack([near, far], -1)[double]).max() < 0.15 * width_bins


@pytest.mark.parametrize("fluxes", [(0.01, 0.01), (0.05, 0.015)])
def test_a_pane_and_a_wall_that_fill_the_view_are_not_taken_for_a_wide_pulse(plain_sensor, histograms, fluxes):
    sensor = plain_sensor(16, 9, pulse=gv.gaussian_pulse(1.6e-9, tail_s=8e-10))
    near = np.tile(50 + np.arange(9) / 9, (16, 1))
    far = near + 1.5 * sensor.pulse.width_s / sensor.bin_width_s
    result = gv.Corrector(sensor).correct(histograms(sensor, (fluxes[0], near), (fluxes[1], far)))
    assert "pulse" not in result.fit.sensor_fields
    found = sensor.timing.time_bins(np.where(result.echo_kept, result.echo_range_m, np.nan))
    both = [(abs(found - times[..., None]) < 0.6).any(-1) for times in (near, far)]
    assert np.all(both, 0).mean() > 0.98


@pytest.mark.parametrize("scene", ["stop_sign", "child"])
def test_a_flash_sensor_ranges_reflectors_through_their_own_glare(scene):
    capture = simulate(scene, FLASH)
    assert np.median(error_m(corrected(capture, FLASH.gsf)[0], capture.truth(0), Label.RETROREFLECTOR)) < 0.005


@pytest.mark.parametrize(("sign_m", "laser"), [(4.5, 1), (2.5, 1), (2.5, 4)])
def test_a_clean_lens_facing_a_deeply_saturated_sign_is_not_blamed(sign_m, laser):
    rig = replace(RIG, laser=laser)
    for seed in range(5):
        result, _ = corrected(simulate(named_scene("stop_sign", sign_m=sign_m), rig, seed=seed), rig.gsf)
        assert np.nanmax(result.echo_flux) > 15
        assert result.fit.warnings == ()


def blinding_wall(sensor):
    """At 300 photons a trial. With independent noise in each bin, a pixel can count more than its trials."""
    rate = 300 * sensor.pulse.binned(TIMES, sensor.bins, sensor.bin_width_s) + 1e-5
    counts = np.random.default_rng(0).poisson(abs(expected_detections(rate, sensor.timing)) * sensor.trials)
    assert (counts.sum(-1) > sensor.trials).mean() > 0.25
    return gv.Corrector(sensor).correct(counts.astype(np.uint32))


@pytest.mark.parametrize("dead_time_s", [10e-9, 1e-6])
@pytest.mark.parametrize("trials", [2000, 100_000])
def test_a_blinding_wall_is_never_no_return(plain_sensor, dead_time_s, trials):
    result = blinding_wall(plain_sensor(*TIMES.shape, dead_time_s=dead_time_s, trials=trials))
    assert np.isfinite(result.range_m).all()


@pytest.mark.parametrize(("dead_time_s", "trials"), [(10e-9, 2000), (1e-6, 2000), (10e-9, 100_000), (1e-6, 100_000)])
def test_a_blinding_wall_is_ranged_to_half_a_pulse(plain_sensor, dead_time_s, trials):
    sensor = plain_sensor(*TIMES.shape, dead_time_s=dead_time_s, trials=trials)
    error_bins = sensor.timing.time_bins(blinding_wall(sensor).range_m) - TIMES
    assert abs(error_bins).max() < sensor.pulse.width_s / sensor.bin_width_s / 2


@pytest.mark.parametrize("uncertainty", [0.02, 0.3])
@pytest.mark.parametrize("scene", ["child", "roadworks", "street", "glass"])
def test_an_echo_that_is_three_per_cent_glare_is_never_a_ghost(scene, uncertainty):
    result, _ = corrected(simulate(scene, RIG), replace(RIG.gsf, uncertainty=uncertainty))
    ghosts = result.echo_verdict == gv.Verdict.GHOST
    assert ghosts.sum() > 100
    assert (result.echo_glare[ghosts] > 0.03 * result.echo_flux[ghosts]).all()


def test_nineteen_in_twenty_inferred_points_are_right_in_the_street():
    capture = gv.load_capture(SAMPLES / "street.h5")
    _, score = corrected(capture, gv.load_gsf(SAMPLES / "sensor.gsf.h5"))
    assert score.inferred >= 20
    assert score.inferred_right >= 0.95 * score.inferred


@pytest.mark.parametrize("method", METHOD_NAMES)
@pytest.mark.parametrize("scene", ["child", "street"])
def test_every_method_says_how_far_each_ray_is_clear(scene, method):
    result, score = corrected(simulate(scene, RIG), RIG.gsf, method=method)
    assert (np.isfinite(result.clear_m) & (result.clear_m >= 0)).all()
    assert not (result.echo_kept & (result.echo_range_m < result.clear_m[..., None] - 1e-3)).any()
    assert (result.clear_m[result.status == gv.Status.BAD_PIXEL] == 0).all()
    assert score.silent <= 0.001 * score.pixels
