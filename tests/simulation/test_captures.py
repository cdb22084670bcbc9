from dataclasses import replace

import numpy as np
import pytest

from ghostviewer.core.analysis.metrics import score
from ghostviewer.core.model.beam import scan_weights
from ghostviewer.core.model.capture import Label
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.lens import points_from_ranges
from ghostviewer.simulation import (
    FLAWLESS,
    OPTICS,
    SCENES,
    Detector,
    Optics,
    Rig,
    Scene,
    light_of,
    moving_scene,
    named_scene,
    props,
    random_case,
    simulate,
    simulate_spots,
    simulated_sensor,
    trace,
)
from ghostviewer.simulation.glare import glare_of
from ghostviewer.simulation.shapes import Ball, Material, Rod


def peak_range_m(capture):
    return capture.sensor.timing.range_m(capture.frame(0).argmax(-1) + 0.5)


@pytest.mark.parametrize("scan", [{"rows_per_group": 0}, {"rows_per_group": 3, "group_offset_rows": 1}])
def test_glare_is_the_literal_sum(scan):
    sensor, random = simulated_sensor(10, 13, 6, **scan), np.random.default_rng(0)
    gsf, weights = Optics(dirt=0.5).gsf(10, 13), scan_weights(sensor)
    direct = (random.random(sensor.shape) * (random.random(sensor.shape) < 0.2)).astype(np.float32)
    literal = sum(
        (weights[:, row, None] * gsf.spread_from(row, col))[..., None] * direct[row, col]
        for row, col in np.ndindex(10, 13)
    )
    np.testing.assert_allclose(glare_of(direct, gsf, weights, 1e-9), literal, atol=1e-7, rtol=1e-4)


def test_delayed_glare_comes_late_and_keeps_its_light():
    prompt, late = (
        light_of(named_scene("stop_sign"), Rig(optics=OPTICS[n])).glare.sum((0, 1)) for n in ("typical", "delayed")
    )
    gsf = Rig(optics=OPTICS["delayed"]).gsf
    lag_bins = np.average(np.arange(200), weights=late) - np.average(np.arange(200), weights=prompt)
    assert lag_bins * 750e-12 == pytest.approx(gsf.delay_shares @ np.arange(24) * gsf.delay_step_s, rel=0.01)
    assert late.sum() == pytest.approx(prompt.sum(), rel=1e-3)


def test_true_points_lie_on_the_shapes():
    grey, rig = Material(0.5), Rig(simulated_sensor(96, 128), detector=FLAWLESS)
    shapes = Ball((-1, 1, 4), 0.8, grey), Rod((1, 0, 4), (1, 2, 4), 0.8, 0.2, grey), *props.panel(0, 8, 3.5, 4, 1, grey)
    truth = simulate(Scene("shapes", shapes, eye_height_m=1), rig).truth(0)
    x, down, z = points_from_ranges(truth.range_m, rig.sensor.rays)[truth.label == Label.ORDINARY].T
    gaps = [np.hypot(np.hypot(x + 1, down), z - 4) - 0.8, np.hypot(x - 1, z - 4) - (0.5 + 0.3 * down), z - 8]
    assert np.abs(gaps).min(0).max() < 0.02
    assert np.bincount(np.abs(gaps).argmin(0)).min() > 300


def test_direct_light_is_centred_on_the_true_range():
    rig, scene = Rig(), named_scene("plain")
    truth = simulate(scene, rig).truth(0)
    direct = light_of(scene, rig).direct[np.isfinite(truth.range_m)]
    centroid_m = rig.sensor.timing.range_m(direct @ (np.arange(200) + 0.5) / direct.sum(-1))
    np.testing.assert_allclose(centroid_m, truth.range_m[np.isfinite(truth.range_m)], atol=0.002)


@pytest.mark.parametrize("name", [name for name in SCENES if name not in ("plain", "street")])
def test_reflectors_make_ghosts_and_covering_them_does_not(name):
    scene = named_scene(name)
    bare, covered = simulate(scene), simulate(scene.covered())
    assert score(peak_range_m(bare), bare.truth(0)).false_points > 100
    assert score(peak_range_m(covered), covered.truth(0)).false_points < 10


def test_pileup_pulls_reflectors_near_unless_the_laser_is_attenuated():
    def walk_m(laser):
        capture = simulate("stop_sign", Rig(laser=laser))
        truth = capture.truth(0)
        return np.median((peak_range_m(capture) - truth.range_m)[truth.label == Label.RETROREFLECTOR])

    assert walk_m(1) < -0.25 < -0.15 < walk_m(1e-3)


def test_sky_edges_and_faint_surfaces_are_labelled():
    label = simulate("street").truth(0).label
    assert set(np.unique(label)) == set(Label)
    assert label[0, 32] == Label.NO_SURFACE
    assert not (simulate("street", Rig(laser=1e-3)).truth(0).label == Label.ORDINARY).any()


def test_glass_gives_two_returns():
    rig, scene = Rig(), named_scene("glass")
    near_m, far_m = trace(scene, rig).range_m[22, 12, 0]
    direct, timing = light_of(scene, rig).direct[22, 12], rig.sensor.timing
    assert far_m - near_m > 3
    assert min(direct[int(timing.time_bins(range_m))] for range_m in (near_m, far_m)) > 1e-3


def test_flawed_pixels_and_clipping():
    rig = Rig(simulated_sensor(count_limit=4095), detector=Detector(hot_share=0.05, dead_share=0.05))
    counts = simulate("child", rig).frame(0)
    assert counts.max() == 4095
    assert (counts.sum(-1) == 0).mean() == pytest.approx(0.05, abs=0.015)
    assert (counts[..., -20:].mean(-1) > 50).mean() == pytest.approx(0.05, abs=0.015)


def test_a_seed_fixes_the_noise_and_things_move():
    first, again, other = (simulate("child", seed=seed).frame(0) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    sequence = simulate(moving_scene("child", 8))
    columns = [np.nonzero(sequence.truth(index).label == Label.WEAK_OBJECT)[1].mean() for index in (0, 7)]
    assert columns[1] - columns[0] > 1.5


def test_spots_show_the_true_gsf():
    rig = Rig(detector=replace(FLAWLESS, dark_rate_hz=500))
    spots = simulate_spots(rig, grid=(2, 2), peak_counts=1e9)
    spot = spots.lit[0] - spots.dark[0].mean(0)
    expected = rig.gsf.spread_from(12, 16)
    expected[12, 16] = 1
    np.testing.assert_allclose(spot / spot.max(), expected, rtol=0.1)
    assert simulate_spots(rig, count_limit=65535).lit.max() == 65535


def test_random_cases_vary_and_repeat():
    cases = [random_case(seed) for seed in range(30)]
    summaries = " ".join(case.summary for case in cases)
    assert all(kind in summaries for kind in ("flash", "groups", "first-photon", "paralysable", "sunlit", "clipped"))
    assert 5 <= sum(case.wrong_header for case in cases) <= 15
    for case in cases:
        assert (case.capture.sensor.dead_time_s != case.rig.sensor.dead_time_s) == case.wrong_header
        assert (case.capture.truth(0).label == Label.RETROREFLECTOR).any()
    assert np.array_equal(cases[5].capture.frame(0), random_case(5).capture.frame(0))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: named_scene("moon"), "no scene 'moon'"),
        (lambda: named_scene("child", sign_m=40), "not 40"),
        (lambda: Rig(simulated_sensor(1000, 1000, 1000)), "too large"),
        (lambda: Optics(dirt=-1), "dirt"),
    ],
)
def test_refusals_name_the_cause(make, message):
    with pytest.raises(InputError, match=message):
        make()
