"""What `joint` makes of simulated scenes."""

from dataclasses import replace

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.core.analysis.prediction import predicted_histograms
from ghostviewer.core.model.capture import Label
from ghostviewer.simulation import OPTICS, Rig, named_scene, random_case, simulate, simulated_sensor, trace

RIG = Rig(simulated_sensor(72, 96, 160))


def corrected(capture, gsf, **settings):
    result = gv.Corrector(capture.sensor, gsf, settings=gv.Settings(**settings)).correct(capture.frame(0))
    return result, gv.score(result.range_m, capture.truth(0))


@pytest.fixture(scope="module")
def child():
    return simulate("child", RIG)


def test_the_ghosts_go_and_the_child_stays(child):
    (result, joint), (_, published) = (corrected(child, RIG.gsf, method=name) for name in ("joint", "published"))
    assert joint.false_points * 10 < published.false_points
    assert joint.weak_kept > 0.95 > published.weak_kept
    assert joint.dropped < 10
    assert joint.reflector_error_m < 0.005
    assert result.fit.warnings == ()
    assert result.fit.glare_gain == pytest.approx(1, abs=0.08)


def test_inferred_points_are_marked_and_without_inference_are_blinded(child):
    result, _ = corrected(child, RIG.gsf)
    inferred = result.status == gv.Status.INFERRED
    assert inferred.sum() > 20
    assert (result.echo_verdict == gv.Verdict.INFERRED).any(-1)[inferred].all()
    cautious, _ = corrected(child, RIG.gsf, infer_hidden=False)
    assert (cautious.status[inferred] == gv.Status.BLINDED).all()
    assert np.isnan(cautious.range_m[inferred]).all()


def test_the_balance_trades_ghosts_for_objects(child):
    weak = child.truth(0).label == Label.WEAK_OBJECT
    results = [corrected(child, RIG.gsf, balance=balance, infer_hidden=False)[0] for balance in (0, 0.5, 1)]
    seen, kept = ([np.isfinite(r.range_m[weak]).sum() for r in results], [r.echo_kept.sum() for r in results])
    assert seen[0] < seen[1] < seen[2]
    assert kept[0] < kept[1] < kept[2]


@pytest.mark.parametrize("optics", ["perfect", "typical"])
def test_a_scene_without_reflectors_comes_to_no_harm(optics):
    rig = replace(RIG, optics=OPTICS[optics])
    capture = simulate("plain", rig)
    (result, joint), (_, raw) = (corrected(capture, rig.gsf, method=name) for name in ("joint", "raw"))
    assert joint.false_points <= raw.false_points
    assert joint.dropped <= raw.dropped
    assert joint.rmse_m <= raw.rmse_m
    assert result.fit.warnings == ()


def test_both_surfaces_of_a_see_through_pixel_are_kept():
    result, _ = corrected(simulate("glass", RIG), RIG.gsf)
    returns = trace(named_scene("glass"), RIG)
    rays_m = np.nan_to_num(returns.range_m, posinf=0)
    flux, range_m = returns.flux.mean(2), rays_m.mean(2)
    double = (flux > 5e-4).all(-1) & (np.ptp(rays_m, axis=2) < 0.1).all(-1) & (np.ptp(range_m, axis=-1) > 1)
    kept_m = np.where(result.echo_kept, result.echo_range_m, np.inf)[double]
    assert double.sum() > 100
    assert (abs(kept_m[:, None] - range_m[double][..., None]).min(-1) < 0.1).mean() > 0.99


def test_open_sky_stays_empty():
    capture = simulate("street", RIG)
    result, _ = corrected(capture, RIG.gsf)
    sky = capture.truth(0).label == Label.NO_SURFACE
    assert (result.echo_verdict == gv.Verdict.GHOST).any(-1)[sky].sum() > 100
    assert np.isfinite(result.range_m[sky]).sum() <= 3


@pytest.mark.parametrize("optics", ["heavy", "delayed"])
def test_other_optics_are_corrected(optics):
    rig = replace(RIG, optics=OPTICS[optics])
    capture = simulate("roadworks", rig)
    assert corrected(capture, rig.gsf)[1].false_points * 30 < corrected(capture, rig.gsf, method="raw")[1].false_points


def test_a_dirty_lens_is_followed_and_reported():
    capture = simulate("child", replace(RIG, optics=OPTICS["dirty"]))
    (result, followed), (_, stubborn) = (corrected(capture, RIG.gsf, follow_drift=follow) for follow in (True, False))
    assert followed.false_points * 5 <= stubborn.false_points
    assert followed.weak_kept > 0.95
    assert "as strong as calibrated" in result.fit.warnings[0]


def test_a_wrong_header_is_followed_and_reported():
    true = replace(
        RIG.sensor, dead_time_s=12.5e-9, pulse=gv.Pulse(RIG.sensor.pulse.samples, RIG.sensor.pulse.step_s * 1.12)
    )
    result, found = corrected(simulate("stop_sign", replace(RIG, sensor=true), header=RIG.sensor), RIG.gsf)
    assert result.fit.pulse_stretch == pytest.approx(1.12, abs=0.03)
    assert result.timing.dead_time_s == pytest.approx(12.5e-9, abs=0.5e-9)
    assert len(result.fit.warnings) >= 2
    assert found.false_points <= 3


def test_a_beam_spill_that_the_header_omits_is_found():
    stated, omitted = (
        corrected(simulate("child", RIG, header=header), RIG.gsf)[0]
        for header in (None, replace(RIG.sensor, beam_spill=()))
    )
    assert omitted.echo_kept.sum() < 1.01 * stated.echo_kept.sum()


def test_a_list_of_echoes_is_corrected_but_a_full_one_proves_no_absence(child):
    def listed(echoes):
        frame = gv.measured_echoes(child.frame(0), RIG.sensor, settings=gv.Settings(echoes=echoes))
        return gv.Corrector(RIG.sensor, RIG.gsf).correct(frame)

    raw = corrected(child, None, method="raw")[1]
    assert gv.score(listed(4).range_m, child.truth(0)).false_points * 5 < raw.false_points
    brightest_only = listed(1).status
    assert not (brightest_only == gv.Status.INFERRED).any()
    assert (brightest_only == gv.Status.BLINDED).sum() > raw.false_points / 2


def test_the_predicted_histogram_matches_the_measured_one(child):
    result, _ = corrected(child, RIG.gsf)
    rows, cols = np.nonzero((result.status == gv.Status.GHOST_REMOVED) & (result.echo_glare.max(-1) > 0.02))
    for picks in (slice(0, 5), slice(None)):
        predicted = predicted_histograms(result, rows[picks], cols[picks]).detected
        measured = child.frame(0)[rows[picks], cols[picks]]
        assert np.median(abs(predicted - measured).sum(-1) / measured.sum(-1)) < 0.12


def test_the_gain_holds_on_random_scenes_and_sensors():
    totals = {"joint": 0, "published": 0}
    for case in map(random_case, range(500, 510)):
        for method in totals:
            found = corrected(case.capture, case.gsf, method=method)[1]
            totals[method] += found.false_points + found.dropped
    assert totals["joint"] * 10 < totals["published"]


@pytest.mark.parametrize("rows", [9, 12, 18])
def test_slanted_surfaces_on_a_coarse_sensor_do_not_pass_for_a_wide_pulse(rows):
    rig = Rig(simulated_sensor(rows, rows * 4 // 3, 120))
    assert corrected(simulate("child", rig), rig.gsf)[0].fit.pulse_stretch == 1
