"""Explanations, held against what the simulator really did."""

from dataclasses import replace

import numpy as np
import pytest

from ghostviewer.core.analysis.counts import ghost_points
from ghostviewer.core.analysis.prediction import predicted_histograms
from ghostviewer.core.explain.fit import explain_fit
from ghostviewer.core.explain.pixel import explain_pixel, telling_pixel
from ghostviewer.core.explain.sources import find_sources, rank_sources, source_at
from ghostviewer.core.model import transforms
from ghostviewer.core.model.capture import Label
from ghostviewer.core.model.result import Status, Verdict
from ghostviewer.core.model.settings import Settings
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.simulation import Rig, Scene, props, simulate, simulated_sensor

RIG = Rig()


def corrected(scene, rig=RIG, **settings):
    return Corrector(rig.sensor, rig.gsf, settings=Settings(**settings)).correct(simulate(scene, rig).frame(0))


def sentences(result, where):
    return [explain_pixel(result, row, col).echo(slot).sentence for row, col, slot in np.argwhere(where)[::7]]


def share_saying(words, sentences):
    return np.mean([words in sentence for sentence in sentences])


@pytest.mark.parametrize("method", ["published", "joint"])
def test_source_shares_add_up_to_the_predicted_glare(method):
    result, checked = corrected("roadworks", method=method), 0
    for row, col in np.argwhere(result.echo_verdict.any(-1))[::23]:
        for echo in explain_pixel(result, row, col).echoes:
            glare = [share.glare for share in echo.sources]
            assert sum(glare) == pytest.approx(result.echo_glare[row, col, echo.slot], rel=1e-4, abs=1e-6)
            named = [share.glare for share in echo.sources if share.source]
            assert named == sorted(named, reverse=True)
            checked += len(named) > 1
    assert checked > 5


def test_each_ghost_is_blamed_on_the_sign_at_its_own_range():
    scene = Scene("two signs", (*props.room(), *props.sign(-0.6, 3), *props.sign(0.9, 5)))
    result, truth = corrected(scene), simulate(scene, RIG).truth(0)
    near, far = (effect for effect in sorted(rank_sources(result)[:2], key=lambda each: each.source.range_m))
    for effect, range_m in ((near, 3.07), (far, 5.08)):
        source = effect.source
        assert (source.kind, truth.label[source.row, source.col]) == ("reflector", Label.RETROREFLECTOR)
        assert source.range_m == pytest.approx(range_m, abs=0.15)
        assert source_at(result, source.row, source.col) is source
        assert np.median(result.echo_measured_range_m[effect.points]) == pytest.approx(range_m, abs=0.2)
        assert share_saying(f"from {source.name}", sentences(result, effect.points)) > 0.9
    assert near.point_count + far.point_count == pytest.approx(ghost_points(result).sum(), rel=0.03)
    assert ghost_points(result)[telling_pixel(result)]


def test_the_bands_of_a_drum_are_one_source():
    result = corrected(Scene("drum", (*props.room(), *props.drum(0, 4))), Rig(simulated_sensor(96, 128, 120)))
    assert [source.kind for source in find_sources(result)].count("reflector") == 1


def test_an_afterpulse_is_not_blamed_on_glare():
    result = corrected("stop_sign")
    told = sentences(result, result.echo_verdict == Verdict.AFTERPULSE)
    assert told
    assert share_saying("Not glare: this is an afterpulse or the tail of the return at", told) == 1


def test_the_sensors_own_stray_return_is_named_and_a_wall_is_not():
    frame, timing = simulate("plain", RIG).frame(0), RIG.sensor.timing
    stray = np.random.default_rng(0).poisson(
        2000 * timing.pulse.binned(12, timing.bins, timing.bin_width_s), frame.shape
    )
    result = Corrector(RIG.sensor, RIG.gsf, method="published").correct((frame + stray).astype(np.uint32))
    early = result.echo_range_m < 0.7
    assert share_saying("stray return", sentences(result, result.echo_kept & early)) > 0.95
    assert share_saying("stray return", sentences(result, result.echo_kept & ~early)) == 0


def test_a_near_object_whose_glare_fills_the_frame_is_no_stray_return():
    frame, timing = simulate("plain", RIG).frame(0), RIG.sensor.timing
    light = np.full((48, 64, 1), 2000)
    light[20:28, 20:28] = 30_000
    near = np.random.default_rng(0).poisson(light * timing.pulse.binned(12, timing.bins, timing.bin_width_s))
    result = Corrector(RIG.sensor, method="raw").correct((frame + near).astype(np.uint32))
    assert result.range_m[24, 24] < 0.7
    assert "stray return" not in explain_pixel(result, 24, 24).account()


def test_glare_from_a_sign_outside_the_frame_is_removed_or_else_suspected():
    capture = simulate(Scene("sign", (*props.room(), *props.sign(-0.6, 3))), RIG)
    on_sign = np.argwhere(capture.truth(0).label == Label.RETROREFLECTOR)
    rows, cols = (0, 48), (on_sign[:, 1].max() + 3, 64)
    cropped = transforms.crop(capture, rows, cols)
    gsf = transforms.crop_gsf(RIG.gsf, rows, cols)
    joint, result = (
        Corrector(cropped.sensor, gsf, method=name).correct(cropped.frame(0)) for name in ("joint", "published")
    )
    in_front = [
        (abs(each.echo_range_m - 3.07) < 0.2) & (cropped.truth(0).range_m > 4)[..., None] for each in (joint, result)
    ]
    assert not (joint.echo_kept & in_front[0]).any()
    assert share_saying("outside the frame, beyond its left edge", sentences(joint, in_front[0])) > 0.9
    unexplained = result.echo_kept & in_front[1]
    assert unexplained.sum() > 50
    assert (
        share_saying("towards the left edge, so it may be glare from a source outside", sentences(result, unexplained))
        > 0.7
    )


def test_glass_is_an_echo_that_glare_does_not_explain():
    result = corrected("glass")
    in_front = (result.echo_verdict[..., :1] == Verdict.REAL) & (result.echo_verdict[..., 1:2] == Verdict.REAL)
    told = sentences(result, in_front)
    assert share_saying("edge, foliage or glass", told) > 0.8
    assert share_saying("outside the frame", told) < 0.1


def test_a_gated_echo_and_a_blinded_pixel_say_so():
    result = corrected("stop_sign", max_range_m=2)
    assert share_saying("outside the range gate", sentences(result, result.echo_verdict == Verdict.GATED)) == 1
    blinded = replace(result, status=np.full_like(result.status, Status.BLINDED))
    assert "not free space" in explain_pixel(blinded, 3, 3).summary


@pytest.mark.parametrize("method", ["published", "joint"])
def test_the_fit_tells_how_far_the_gsf_is_off(method):
    right, wrong = (explain_fit(corrected("stop_sign", method=method, glare_gain=gain)) for gain in (1, 2))
    assert right.grade in ("good", "fair")
    assert wrong.grade == "poor"
    assert explain_fit(corrected("stop_sign", method="raw")).grade == "unknown"


@pytest.mark.parametrize("method", ["published", "joint"])
def test_a_masked_reflector_is_still_the_source_of_its_ghosts(method):
    capture = simulate("stop_sign", RIG)
    masked = replace(RIG.sensor, bad_pixels=capture.truth(0).label == Label.RETROREFLECTOR)
    result = Corrector(masked, RIG.gsf, method=method).correct(capture.frame(0))
    pixel = telling_pixel(result)
    assert "from the masked reflector" in explain_pixel(result, *pixel).account()
    assert abs(predicted_histograms(result, *pixel).glare.argmax() - capture.frame(0)[pixel].argmax()) <= 1
