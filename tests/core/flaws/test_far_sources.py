"""Sources far beyond the frame's edge, as cropping a capture leaves them. Their glare is a band that hardly fades."""

from dataclasses import replace

import numpy as np
import pytest

from ghostviewer.core.model.capture import Label
from ghostviewer.core.model.transforms import crop, crop_gsf
from ghostviewer.simulation import Rig, Scene, props, simulate, simulated_sensor
from tests.core.flaws.bench import RIG, assert_copes, corrected, flawed

WIDE = Rig(simulated_sensor(36, 96, 128))
LEFT_PART = (0, 36), (0, 48)


@pytest.mark.parametrize("x_m", [0.9, 1.8])
def test_the_band_of_a_far_sign_is_removed(x_m):
    whole = simulate(Scene("passing", (*props.room(), *props.sign(x_m, 3, height=1.1, gain=900))), WIDE)
    capture, gsf = crop(whole, *LEFT_PART), crop_gsf(WIDE.gsf, *LEFT_PART)
    assert not (capture.truth(0).label == Label.RETROREFLECTOR).any()
    (result, score), (_, unaware) = (corrected(capture, gsf, method=name) for name in ("joint", "published"))
    assert unaware.phantoms > 0.2 * score.pixels
    assert_copes(score)
    assert "beyond the right edge" in result.fit.findings["Outside the frame"]


def test_a_frame_with_no_reflector_in_it_does_not_blame_the_lens():
    rig = flawed(outside=0.3)
    result, _ = corrected(simulate(Scene("passing", (*props.room(), *props.sign(2.5, 3, gain=600))), rig), rig.gsf)
    assert result.glare_model.outside
    assert not result.fit.warnings


@pytest.mark.parametrize("trials", [1000, 4000, 200_000])
def test_floors_and_walls_are_not_taken_for_such_a_band(trials):
    rig = replace(RIG, sensor=replace(RIG.sensor, trials=trials))
    result, _ = corrected(simulate(Scene("empty", props.room()), rig), rig.gsf)
    assert not result.glare_model.outside


def test_a_fence_across_the_whole_view_is_kept():
    bars = [props.panel(x, 3, 0, 0.012, 2.5, props.Material(0.5)) for x in np.arange(-4, 4, 0.04)]
    capture = simulate(Scene("fence", (*props.room(), *sum(bars, ()))), RIG)
    result, score = corrected(capture, RIG.gsf)
    assert not result.glare_model.outside
    assert score.missed <= 0.02 * score.pixels


@pytest.mark.parametrize("stated_share", [0.3, 0.45])
def test_the_even_glare_of_a_dirty_lens_is_not_blamed_on_a_source_outside(stated_share):
    capture = simulate(Scene("sign", (*props.room(), *props.sign(0, 3, height=1.1, gain=900))), WIDE)
    result, score = corrected(capture, WIDE.gsf, glare_gain=stated_share)
    assert not result.glare_model.outside
    assert result.fit.glare_gain == pytest.approx(1 / stated_share, rel=0.15)
    assert_copes(score)
