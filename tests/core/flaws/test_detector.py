"""Flaws of the detector, and files that misdescribe it."""

from dataclasses import replace

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.core.model.capture import Label, pixel_trials_of, with_pixel_trials
from ghostviewer.core.model.pulse import Pulse
from ghostviewer.core.model.sensor import Provenance
from ghostviewer.simulation import OPTICS, Scene, named_scene, props, simulate
from tests.core.flaws.bench import RIG, assert_copes, corrected, error_m, flawed, scene_with

SCENES = pytest.mark.parametrize("scene", ["stop_sign", "child"])
FIRST_PHOTON = replace(RIG.sensor, dead_time_s=1e-6)


def assert_ranged(result, truth):
    """A tenth of a bin, which is a few times the shot noise of the room's walls."""
    assert np.median(error_m(result, truth, Label.ORDINARY)) < 0.1 * RIG.sensor.timing.metres_per_bin


def glare_warnings(result):
    return [warning for warning in result.fit.warnings if "as strong" in warning or "other optics" in warning]


@SCENES
def test_a_slow_tail_is_no_surface(scene):
    result, score, truth, _ = scene_with(scene, slow_tail=0.04)
    assert_copes(score)
    assert_ranged(result, truth)
    assert "Slow tail" in result.fit.findings


@pytest.mark.parametrize(("scene", "share"), [("plain", 0.02), ("plain", 0.04)])
def test_a_slow_tail_is_measured(scene, share):
    finding = scene_with(scene, slow_tail=share)[0].fit.findings["Slow tail"]
    assert float(finding.partition("%")[0]) == pytest.approx(100 * share, rel=0.25)


@pytest.mark.parametrize("scene", ["stop_sign", "roadworks"])
def test_crosstalk_makes_no_phantoms(scene):
    result, score, truth, _ = scene_with(scene, crosstalk=0.02)
    assert_copes(score)
    assert_ranged(result, truth)


def test_crosstalk_beside_an_edge_gets_its_verdict_and_is_measured():
    boards = (part for x in (-1.6, 0, 1.6) for part in props.box(x, 3, (0.67, 2.4, 0.01), 0.8))
    # Short of saturation, crosstalk looks like the core of the glare, so these optics have none.
    rig = replace(flawed(crosstalk=0.02), optics=OPTICS["perfect"])
    result, score = corrected(simulate(Scene("boards", (*props.room(), *boards)), rig), rig.gsf)
    assert_copes(score)
    assert (result.echo_verdict == gv.Verdict.CROSSTALK).sum() > 50
    assert float(result.fit.findings["Crosstalk"].partition("%")[0]) == pytest.approx(2, rel=0.25)


@SCENES
def test_pixel_clocks_are_allowed_for(scene):
    result, score, truth, _ = scene_with(scene, clocks_bins=1.5)
    assert_copes(score)
    assert_ranged(result, truth)
    assert result.fit.warnings == ()


@pytest.mark.parametrize("sunlight", [0.3, 1])
def test_uneven_bins_are_measured_from_the_background(sunlight):
    result, score, _, rig = scene_with(named_scene("child", sunlight=sunlight), uneven_bins=0.15)
    assert_copes(score)
    assert result.fit.warnings == ()
    assert np.std(result.fit.sensor_fields["bin_widths"] - rig.actual.bin_widths) < 0.15 / 3


def test_stated_uneven_bins_are_allowed_for():
    rig = flawed(uneven_bins=0.15)
    capture = simulate("child", rig, header=rig.actual)
    result, score = corrected(capture, rig.gsf)
    assert_copes(score)
    assert_ranged(result, capture.truth(0))
    assert result.fit.warnings == ()


@SCENES
@pytest.mark.parametrize("described", [False, True], ids=["paralysable", "free-running"])
def test_a_dead_time_of_the_other_kind_is_found(scene, described):
    rig = replace(flawed(other_dead_time=1), sensor=replace(RIG.sensor, paralysable=described))
    result, score = corrected(simulate(scene, rig), rig.gsf)
    assert_copes(score)
    assert result.fit.sensor_fields["paralysable"] is not described
    assert any("paralysable" in warning for warning in result.fit.warnings)


@SCENES
def test_one_short_exposure_is_corrected(scene):
    result, score, _, _ = scene_with(scene, short_exposure_trials=3000)
    assert_copes(score)
    assert result.fit.warnings == ()


def test_padded_bins_are_not_background_and_not_clear():
    result, score, _, rig = scene_with(named_scene("street", sunlight=0.3), padded_bins=40)
    assert score.phantoms <= 0.002 * score.pixels
    assert f"from {rig.live_bins} on" in result.fit.findings["Padding"]
    assert result.clear_m.max() <= rig.sensor.timing.range_m(np.float32(rig.live_bins)) + 1e-3
    whole = scene_with(named_scene("street", sunlight=0.3))[0]
    assert np.median(result.background) == pytest.approx(np.median(whole.background), rel=0.03)


@SCENES
@pytest.mark.parametrize("limit", [4095, 12_000])
def test_clipping_that_the_file_does_not_state_is_found(scene, limit):
    result, _, _, _ = scene_with(scene, clipping_counts=limit)
    assert result.fit.sensor_fields["count_limit"] == limit
    assert any(f"clip at {limit}" in warning for warning in result.fit.warnings)


@pytest.mark.parametrize(
    ("scene", "limit"), [("stop_sign", 4095), ("stop_sign", 12_000), ("child", 4095), ("child", 12_000)]
)
def test_clipped_counts_are_corrected_and_the_lens_is_not_blamed(scene, limit):
    result, score, _, _ = scene_with(scene, clipping_counts=limit)
    assert_copes(score)
    assert glare_warnings(result) == []


def test_a_clipped_echo_that_rises_within_one_bin_keeps_its_flux():
    times = np.arange(0.5, 160) / 8
    abrupt = Pulse(times**2 * np.exp(-times / 0.9), RIG.sensor.bin_width_s / 8)
    rig = replace(RIG, sensor=replace(RIG.sensor, pulse=abrupt))
    capture = simulate(Scene("sign", (*props.room(), *props.sign(0, 3, height=1.1, radius=0.8, gain=30))), rig)
    sign, corrector = capture.truth(0).label == Label.RETROREFLECTOR, gv.Corrector(capture.sensor, rig.gsf)
    whole, clipped = (
        corrector.correct(np.minimum(capture.frame(0), limit)).echo_flux.max(-1)[sign] for limit in (10**9, 4095)
    )
    assert np.median(whole) > 8
    assert clipped == pytest.approx(whole, rel=0.15)


@pytest.mark.parametrize("factor", [0.5, 4])
def test_wrong_trials_are_found_from_saturated_echoes(factor):
    result, score, _, rig = scene_with("child", wrong_trials=factor)
    assert_copes(score)
    assert result.fit.sensor_fields["trials"] == pytest.approx(rig.actual.trials, rel=0.01)
    assert any(str(rig.header.trials) in warning for warning in result.fit.warnings)


@pytest.mark.parametrize("factor", [0.5, 4])
def test_wrong_trials_do_not_turn_ambient_light_into_surfaces(factor):
    rig = replace(flawed(wrong_trials=factor), sensor=FIRST_PHOTON)
    result, score = corrected(simulate(named_scene("plain", sunlight=10), rig), rig.gsf)
    assert score.phantoms <= 2
    assert_copes(score)
    assert result.timing.trials == pytest.approx(rig.actual.trials, rel=0.1)


@pytest.mark.parametrize(
    ("provenance", "factor", "overridden"),
    [(Provenance.MEASURED, 1.02, False), (Provenance.ASSUMED, 1.02, True), (Provenance.MEASURED, 1.2, True)],
)
def test_a_measured_field_is_overridden_only_on_clear_evidence_and_the_user_is_told(provenance, factor, overridden):
    rig = flawed(wrong_trials=factor)
    result, _ = corrected(
        simulate("child", rig, header=replace(rig.header, provenance={"trials": provenance})), rig.gsf
    )
    assert result.timing.trials == pytest.approx((rig.actual if overridden else rig.header).trials, rel=0.002)
    assert any("trials" in warning for warning in result.fit.warnings) == overridden


@pytest.mark.parametrize("scene", ["stop_sign", "child", "roadworks", "street", "plain"])
def test_a_true_description_is_never_overridden(scene):
    for seed in range(4):
        assert dict(corrected(simulate(scene, RIG, seed=seed), RIG.gsf)[0].fit.sensor_fields) == {}


@SCENES
def test_pixels_that_stop_early_are_weighed_by_their_own_trials(scene):
    result, score, truth, rig = scene_with(scene, early_stop_counts=2000)
    assert_copes(score)
    assert result.fit.warnings == ()
    trials, whole = pixel_trials_of(simulate(scene, rig).frame(0)), scene_with(scene)[0]
    stopped = (trials < rig.sensor.trials / 2) & (truth.label == Label.ORDINARY)
    assert stopped.sum() > 20
    assert np.median(result.echo_flux.max(-1)[stopped] / whole.echo_flux.max(-1)[stopped]) == pytest.approx(1, abs=0.03)


def test_few_trials_do_not_turn_a_pixels_noise_into_surfaces(plain_sensor):
    sensor, random = plain_sensor(30, 30), np.random.default_rng(0)
    trials = random.choice([1000, 10_000, sensor.trials], (30, 30))
    counts = random.poisson(2e-3 * trials[..., None], sensor.shape).astype(np.uint32)
    assert gv.Corrector(sensor).correct(with_pixel_trials(counts, trials)).echo_kept.sum() <= 1
