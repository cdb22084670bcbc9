"""Each flaw against what its physics predicts."""

from dataclasses import replace

import numpy as np
import pytest

from ghostviewer.core.analysis.obstacles import score_obstacles
from ghostviewer.core.model.beam import scan_weights
from ghostviewer.core.model.capture import Label, pixel_trials_of
from ghostviewer.core.model.errors import InputError
from ghostviewer.simulation import (
    FLAW_KINDS,
    FLAWLESS,
    LAYOUTS,
    OPTICS,
    Flaws,
    Illumination,
    Optics,
    Rig,
    Scene,
    detections_of,
    flawed_case,
    light_of,
    named_scene,
    props,
    simulate,
    simulated_sensor,
)
from ghostviewer.simulation.flaws import parse_flaws
from ghostviewer.simulation.glare import glare_of
from ghostviewer.simulation.shapes import Ball, Material

ROWS, COLS, BINS = 12, 16, 120
FLASH = {"rows_per_group": 0, "beam_spill": ()}
SKY = Scene("sky", (), sunlight=1)
SIGN = named_scene("stop_sign")


def rig_with(sensor=(), optics=OPTICS["typical"], laser=1.0, **flaws):
    return Rig(simulated_sensor(ROWS, COLS, BINS, **dict(sensor)), optics, FLAWLESS, laser, Flaws(**flaws))


def wall(range_m, sunlight=0):
    return Scene("wall", props.panel(0, range_m, -20, 40, 40, Material(0.5)), sunlight)


def detections(scene, rig):
    return detections_of(light_of(scene, rig), rig)


def centroid(histograms):
    return histograms @ (np.arange(histograms.shape[-1]) + 0.5) / histograms.sum(-1)


def one_lit_pixel(rig, flux, row=4, col=8):
    direct = np.zeros((ROWS, COLS, rig.ticks.bins), np.float32)
    direct[row, col] = flux * rig.ticks.pulse.binned(rig.ticks.bins / 3, rig.ticks.bins, rig.ticks.bin_width_s)
    return Illumination(direct, 0 * direct, np.zeros((ROWS, COLS), np.float32))


@pytest.mark.parametrize(
    ("x", "y", "edge"), [(3.3, 0, (6, -1)), (-3.3, 0, (6, 0)), (0, 2.6, (0, 8)), (0, -2.6, (-1, 8))]
)
def test_a_source_outside_glares_most_on_its_own_edge(x, y, edge):
    scene = Scene("outside", (Ball((x, 1.1 + y, 4), 0.4, Material(0.5, 500)),))
    light = light_of(scene, rig_with(FLASH, outside=0.3))
    glare = light.glare.sum(-1)
    assert not light.direct.any()
    assert glare[edge] > 0.7 * glare.max() > 3 * glare[6, 8] > 0
    assert not light_of(scene, rig_with(FLASH)).glare.any()


@pytest.mark.parametrize("scan", [FLASH, {"group_offset_rows": 1}])
def test_lighting_an_empty_margin_changes_nothing(scan):
    scene = Scene("inside", (Ball((0.5, 1.4, 4), 0.6, Material(0.5, 500)),))
    narrow, wide = (light_of(scene, rig_with(scan, outside=outside, lens_ghost=0.01)) for outside in (0, 0.25))
    np.testing.assert_allclose(wide.direct, narrow.direct, rtol=1e-4, atol=1e-6)
    np.testing.assert_allclose(wide.glare, narrow.glare, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("scan", [FLASH, {}])
def test_a_lens_ghost_is_the_literal_sum(scan):
    rig = rig_with(scan, lens_ghost=0.1, ghost_magnification=0.9)
    direct, weights = np.random.default_rng(0).random((ROWS, COLS, 2), np.float32) ** 8, scan_weights(rig.sensor)
    literal = sum(
        (weights[:, row, None] * rig.gsf.spread_from(row, col))[..., None] * direct[row, col]
        for row, col in np.ndindex(ROWS, COLS)
    )
    np.testing.assert_allclose(glare_of(direct, rig.gsf, weights, 1e-9), literal, rtol=1e-4)
    assert rig.gsf.lens_ghost.spread_from(3, 4, (ROWS, COLS)).sum() == pytest.approx(0.1, rel=1e-5)


def test_soft_focus_keeps_the_light_and_adds_its_variance():
    scene, across = Scene("ball", (Ball((0, 1.1, 4), 0.4, Material(0.5)),)), np.arange(COLS) - 7.5
    sharp, soft = (light_of(scene, rig_with(FLASH, soft_focus_px=px)).direct.sum((0, 2)) for px in (0, 0.8))
    assert soft.sum() == pytest.approx(sharp.sum(), rel=1e-4)
    # The source's pixel and the target's each add a twelfth.
    assert (soft - sharp) @ across**2 / sharp.sum() == pytest.approx(0.8**2 + 2 / 12, rel=0.01)


def test_haze_dims_a_wall_and_scatters_back_in_front_of_it_only():
    rigs = [rig_with(haze_per_m=extinction) for extinction in (0, 0.03)]
    (clear, hazy), timing = (light_of(wall(8), rig).direct[6, 8] for rig in rigs), rigs[0].sensor.timing
    range_m = timing.range_m(np.arange(BINS) + 0.5)
    assert hazy.max() / clear.max() == pytest.approx(np.exp(-2 * 0.03 * 8), rel=0.01)
    between = (range_m > 4) & (range_m < 6)
    lidar_equation = 2.56 * np.pi * 0.03 / 25 * np.exp(-0.06 * range_m) / range_m**2 * timing.metres_per_bin
    np.testing.assert_allclose(hazy[between], lidar_equation[between], rtol=0.02)
    assert hazy[range_m > 10.5].max() < 1e-9


def test_a_cover_glass_returns_light_at_the_sensor_in_every_pixel():
    rig = rig_with(cover_glass=0.1)
    direct = light_of(SKY, rig).direct
    np.testing.assert_allclose(direct.sum(-1), 0.1, rtol=1e-3)
    np.testing.assert_allclose(rig.sensor.timing.range_m(centroid(direct)), 0.02, atol=0.002)
    assert (simulate(SKY, rig).truth(0).label == Label.NO_SURFACE).all()


def test_a_slow_tail_moves_its_share_later_and_round_the_period():
    rigs = [rig_with(slow_tail=share, tail_decay_s=30e-9) for share in (0, 0.05)]
    prompt, tailed = (detections_of(one_lit_pixel(rig, 1e-4), rig)[4, 8] for rig in rigs)
    assert tailed.sum() == pytest.approx(prompt.sum(), rel=1e-4)
    decay_bins, since_bins = 40, (np.arange(BINS) + 0.5 - 40) % BINS
    tail = 0.05e-4 / decay_bins * np.exp(-since_bins / decay_bins) / -np.expm1(-BINS / decay_bins)
    away = (since_bins > 20) & (since_bins < 110)
    np.testing.assert_allclose(tailed[away], tail[away], rtol=0.01)


def test_crosstalk_follows_detections_among_the_rows_that_are_read_together():
    rig = rig_with(crosstalk=0.02)
    faint, bright = (detections_of(one_lit_pixel(rig, flux, row=3), rig)[..., :48] for flux in (0.01, 50))
    for detected in (faint, bright):
        shares = detected.sum(-1) / detected[3, 8].sum()
        assert [shares[3, 7], shares[3, 9], shares[4, 8]] == pytest.approx([0.02] * 3, rel=0.03)
        assert shares[2, 8] == 0
        assert centroid(detected[3, 9]) == pytest.approx(centroid(detected[3, 8]), abs=0.05)
    assert centroid(bright[3, 9]) < centroid(faint[3, 9]) - 2


@pytest.mark.parametrize("sensor", [FLASH, FLASH | {"dead_time_s": 1.0}])
def test_glare_and_direct_light_are_stamped_by_the_clock_of_the_pixel_that_gets_them(sensor):
    scene = Scene("source", (Ball((0.2, 1.3, 4), 0.3, Material(0.5, 100)),), sunlight=0)
    exact, off = (rig_with(sensor, laser=1e-3, clocks_bins=spread) for spread in (0, 1.2))
    late_bins = centroid(detections(scene, off)) - centroid(detections(scene, exact))
    np.testing.assert_allclose(late_bins * off.sensor.timing.metres_per_bin, off.header.range_offset_m, atol=0.001)
    assert late_bins.std() == pytest.approx(1.2, rel=0.25)
    np.testing.assert_allclose(detections(SKY, off), detections(SKY, exact), rtol=0.005)


def test_uneven_bins_show_in_steady_light_and_keep_time():
    rig = rig_with(uneven_bins=0.1)
    steady, widths = detections(SKY, rig), rig.actual.bin_widths
    np.testing.assert_allclose(steady, detections(SKY, rig_with()) * widths, rtol=1e-3)
    assert widths.std() == pytest.approx(0.1, rel=0.15)
    assert widths[:112].sum() == pytest.approx(112)


def test_the_other_dead_time_is_the_one_that_counts():
    swapped, paralysable = rig_with(other_dead_time=1), rig_with({"paralysable": True})
    assert np.array_equal(simulate(SIGN, swapped).frame(0), simulate(SIGN, paralysable).frame(0))
    assert not np.array_equal(simulate(SIGN, swapped).frame(0), simulate(SIGN, rig_with()).frame(0))


def test_a_header_tells_only_the_exposure_the_clocks_and_the_laser():
    strengths = {name: kind.typical for name, kind in FLAW_KINDS.items()}
    rig = rig_with(laser=0.5, **strengths | {"short_exposure_trials": 4000, "wrong_trials": 1.5})
    told = {name for name, value in vars(rig.header).items() if value is not getattr(rig.sensor, name)}
    assert told - {"timing"} == {"trials", "range_offset_m", "white_flux"}
    assert (rig.header.trials, rig.actual.trials, rig.header.white_flux) == (6000, 4000, 1.28)


def test_misdescribed_counts():
    plain = simulate(wall(3, sunlight=1), rig_with()).frame(0)
    flawed = simulate(wall(3, sunlight=1), rig_with(padded_bins=20, clipping_counts=999, wrong_trials=2)).frame(0)
    assert np.array_equal(flawed[..., :100], np.minimum(plain[..., :100], 999))
    assert plain.max() > 999
    assert plain[..., 100:].all()
    assert not flawed[..., 100:].any()


def test_bright_pixels_stop_early_and_say_when():
    full, stopped = (simulate(SIGN, rig_with(early_stop_counts=counts)).frame(0) for counts in (0, 2000))
    trials = pixel_trials_of(stopped)
    early = trials < 200_000
    assert pixel_trials_of(full) is None
    assert 0 < early.mean() < 1
    np.testing.assert_allclose(stopped.max(-1)[early], 2000, rtol=0.1)
    np.testing.assert_allclose(stopped.sum(-1) / trials, full.sum(-1) / 200_000, rtol=0.15)


def test_the_truth_holds_a_bar_thinner_than_a_pixel_unless_it_is_too_faint():
    def truth_with(albedo, **flaws):
        bar = props.panel(0.25, 4, -20, 0.1, 40, Material(albedo))
        return simulate(Scene("bar", (*wall(8).shapes, *bar)), rig_with(**flaws)).truth(0)

    truth = truth_with(0.3)
    assert (truth.label[:, 8] == Label.NOT_SCORED).all()
    np.testing.assert_allclose(truth.nearest_m[6, 7:10], [[8, 8], [4, 4], [8.07, 8.07]], atol=0.04)
    np.testing.assert_allclose(truth.span_m[6, 6:11, 0], [8, 4, 4, 4, 8.03], atol=0.04)
    only_wall = np.where(np.arange(COLS) == 8, truth.span_m[..., 1], truth.range_m)
    assert score_obstacles(only_wall, truth).silent == ROWS
    assert truth_with(1e-4).nearest_m[6, 8, 0] == pytest.approx(8, abs=0.04)
    for hiding in ({"padded_bins": 60}, {"haze_per_m": 0.4}, {"short_exposure_trials": 100}):
        assert np.isnan(truth_with(0.3, **hiding).nearest_m[6, 7]).all()


def test_flawed_cases_draw_every_flaw_and_layout_and_repeat():
    cases = [flawed_case(seed) for seed in range(60)]
    assert {name for case in cases for name in case.rig.flaws.strengths} == set(FLAW_KINDS)
    assert {case.layout for case in cases} == set(LAYOUTS)
    assert {len(case.rig.flaws.strengths) for case in cases} == {2, 3, 4}
    assert 15 < sum(case.capture.sensor.white_flux is None for case in cases) < 45
    small = [flawed_case(3, size=(ROWS, COLS)).capture.frame(0) for _ in range(2)]
    assert np.array_equal(*small)


def test_a_control_differs_in_its_flaws_alone():
    flawed, control = flawed_case(1, flaws={"crosstalk": 0.02}), flawed_case(1, flaws={})
    assert flawed.scene == control.scene
    assert replace(flawed.rig.flaws, crosstalk=0) == control.rig.flaws
    assert (flawed.rig.optics, flawed.rig.laser) == (control.rig.optics, control.rig.laser)


@pytest.mark.parametrize("seed", range(10))
def test_the_sign_outside_is_lit_and_not_seen(seed):
    with_sign, without = (flawed_case(seed, flaws=flaws, size=(ROWS, COLS)) for flaws in ({"outside": 0.25}, {}))
    assert np.array_equal(with_sign.capture.truth(0).label, without.capture.truth(0).label)
    alone = replace(with_sign.scene, shapes=with_sign.scene.shapes[-1:])
    assert light_of(alone, with_sign.rig).glare.sum(-1).max() > 0.005


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Flaws(crosstalk=0.5), "crosstalk must be from 0 to 0.1, not 0.5"),
        (lambda: Flaws(haze_per_m=np.nan), "not nan"),
        (lambda: Flaws(tail_decay_s=0), "tail_decay_s"),
        (lambda: rig_with(padded_bins=BINS), "leave none"),
        (lambda: rig_with({"dead_time_s": 1.0}, other_dead_time=1), "first-photon"),
        (lambda: Rig(simulated_sensor(400, 400, 400), Optics(), flaws=Flaws(outside=1)), "too large"),
        (lambda: parse_flaws(["c"]), "cover_glass, crosstalk, clocks_bins, clipping_counts"),
        (lambda: parse_flaws(["haze=thick"]), "haze_per_m must be a number"),
        (lambda: flawed_case(0, layout="moon"), "no layout 'moon'"),
    ],
)
def test_refusals_name_the_cause(make, message):
    with pytest.raises(InputError, match=message):
        make()
