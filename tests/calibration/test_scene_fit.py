from dataclasses import replace

import numpy as np
import pytest

from ghostviewer.calibration.fitness import doubts_of, faults_of
from ghostviewer.calibration.scenes.fit import gsf_from_scenes
from ghostviewer.calibration.spots.fit import gsf_from_spots
from ghostviewer.core.model.beam import scan_weights
from ghostviewer.core.model.capture import Label
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import parametric_gsf
from ghostviewer.io.capture_file import save_capture
from ghostviewer.io.inputs.readers import load_capture
from ghostviewer.simulation import OPTICS, Optics, Rig, Scene, props, simulate, simulate_spots, simulated_sensor
from ghostviewer.simulation.glare import glare_of
from ghostviewer.workflows.calibrating.steps import fit_scenes
from tests.calibration.checks import far_error, round_ghost, smooth_gsf, with_gsf


def error_on_another_scene(gsf, rig):
    """Median relative error of the glare that the reflectors of the child scene cast."""
    sources = (simulate("child", rig).truth(0).label == Label.RETROREFLECTOR)[..., None].astype(np.float32)
    found, true = (
        glare_of(sources, replace(each, delay_shares=None), scan_weights(rig.sensor, beam_spill=each.beam_spill), 1e-9)
        for each in (gsf, rig.gsf)
    )
    cast = (true > 1e-3 * true.max()) & (sources == 0)
    return np.median(np.abs(found[cast] / true[cast] - 1))


@pytest.mark.parametrize(
    "rig",
    [
        Rig(),
        Rig(simulated_sensor(rows_per_group=0)),
        Rig(simulated_sensor(dead_time_s=1e-6), OPTICS["heavy"]),
    ],
    ids=["scanned", "flash", "first-photon and heavy"],
)
def test_two_scenes_predict_the_glare_of_a_third(rig):
    gsf = gsf_from_scenes([simulate(name, rig) for name in ("stop_sign", "roadworks")])
    assert error_on_another_scene(gsf, rig) < min(0.06, 2 * gsf.uncertainty)
    assert len(gsf.kernels) <= 12


def test_clipped_sources_give_a_gsf_that_admits_its_error():
    rig = Rig(simulated_sensor(count_limit=30_000))
    gsf = gsf_from_scenes([simulate("stop_sign", rig)])
    assert error_on_another_scene(gsf, rig) < 2 * gsf.uncertainty < 0.8


def test_refining_follows_dirt_and_a_changed_spill(rig):
    dirty = Rig(simulated_sensor(beam_spill=(0.5, 0.2)), OPTICS["dirty"])
    gsf = gsf_from_scenes([simulate("roadworks", dirty, header=rig.sensor)], rig.gsf)
    assert error_on_another_scene(rig.gsf, dirty) > 0.3
    assert error_on_another_scene(gsf, dirty) < 0.1
    assert (*gsf.beam_spill, 0)[:3] == pytest.approx((0.5, 0.2, 0), abs=0.04)


def test_refining_a_true_gsf_does_no_harm(rig):
    assert error_on_another_scene(gsf_from_scenes([simulate("stop_sign", rig)], rig.gsf), rig) < 0.03


@pytest.mark.parametrize("delay_s", [0, 1e-9])
def test_the_delay_profile(delay_s):
    rig = Rig(optics=Optics(delay_s=delay_s), laser=0.1)
    gsf = gsf_from_scenes([simulate("stop_sign", rig)], replace(rig.gsf, delay_shares=None), fit_delay=True)

    def mean_delay_s(gsf):
        shares = gsf.delay_shares
        return 0 if shares is None else gsf.delay_step_s * (np.arange(len(shares)) @ shares)

    assert mean_delay_s(gsf) == pytest.approx(mean_delay_s(rig.gsf), abs=0.15e-9)
    assert error_on_another_scene(gsf, rig) < 0.06


@pytest.mark.parametrize(
    ("scene", "rig"),
    [("plain", Rig(laser=0.05)), ("child", Rig(optics=OPTICS["perfect"])), ("child", Rig(laser=0))],
    ids=["dim, with no reflector", "no glare", "no light"],
)
def test_too_little_glare_is_said(scene, rig):
    with pytest.raises(InputError, match="too little glare"):
        gsf_from_scenes([simulate(scene, rig)])


def sign_at(x, height):
    return Scene("sign", (*props.room(), *props.sign(x, 4, height=height)))


def test_a_lens_ghost_is_found_in_scenes_and_not_where_there_is_none():
    plain = smooth_gsf(48, 64)
    true = replace(plain, lens_ghost=round_ghost(0.005, 2.0, (24.2, 30.8), 0.9))
    scenes = sign_at(1.3, 1.9), sign_at(-1.5, 1.4)
    rig = with_gsf(true, rows_per_group=0)
    gsf = gsf_from_scenes([simulate(scene, rig) for scene in scenes])
    ghost = gsf.lens_ghost
    assert ghost.place_of(14, 47) == pytest.approx(true.lens_ghost.place_of(14, 47), abs=0.5)
    assert (ghost.image.sum(), doubts_of(gsf)) == (pytest.approx(0.005, rel=0.2), [])
    assert gsf_from_scenes([simulate(scenes[0], rig)], true).lens_ghost is true.lens_ghost
    assert gsf_from_scenes([simulate("child", with_gsf(plain, rows_per_group=0))]).lens_ghost is None


def test_a_scene_settles_a_floor_that_was_the_rooms():
    rig = with_gsf(smooth_gsf(48, 64), rows_per_group=0)
    from_spots = gsf_from_spots(simulate_spots(rig, grid=(3, 4), room_bounce=0.2))
    settled = gsf_from_scenes([simulate("stop_sign", rig)], from_spots)
    assert (far_error(from_spots, rig.gsf) > 3, far_error(settled, rig.gsf) < 0.1) == (True, True)
    assert faults_of(from_spots)
    assert not faults_of(settled)


def test_captures_and_the_start_must_be_of_one_sensor(rig):
    capture = simulate("child", rig)
    with pytest.raises(InputError, match="differ in their size"):
        gsf_from_scenes([capture, simulate("plain", Rig(simulated_sensor(24, 32)))])
    with pytest.raises(InputError, match="the GSF is for 8 x 8 pixels"):
        gsf_from_scenes([capture], parametric_gsf(8, 8))
    with pytest.raises(InputError, match="serial numbers A, B"):
        gsf_from_scenes([replace(capture, sensor=replace(rig.sensor, serial=serial)) for serial in "AB"])


def test_a_fit_on_a_flipped_capture_describes_the_stored_one(rig, tmp_path):
    lopsided = replace(rig.gsf, weights=rig.gsf.weights * np.linspace(0.99, 1.01, 48, dtype=np.float32)[:, None])
    save_capture(simulate("stop_sign", rig), tmp_path / "a.h5")
    gsf = fit_scenes([load_capture(tmp_path / "a.h5", flip="rows")], lopsided).gsf
    np.testing.assert_allclose(gsf.weights[1:], lopsided.weights)
    assert "flipped" not in gsf.notes


def test_the_measured_tmf8820_leaks_about_one_per_cent(shared):
    gsf = gsf_from_scenes([load_capture(shared / "real/tmf8820_block/tall_block.json")])
    assert 0.007 < gsf.spread_from(0, 0)[2, 2] < 0.02
    assert gsf.uncertainty > 0.2
