"""What lies between the scene and the detector: haze, a cover glass, a lens ghost, and sources outside the frame."""

from dataclasses import replace

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.core.explain.pixel import explain_pixel
from ghostviewer.core.model.capture import Label
from ghostviewer.simulation import Scene, named_scene, props, simulate, simulated_sensor
from ghostviewer.simulation.shapes import Material
from tests.core.flaws.bench import FLASH, MOST_WRONG, RIG, assert_copes, corrected, flawed, scene_with

SCREENS = [
    ("haze_per_m", 0.005, gv.Verdict.HAZE, "Haze"),
    ("haze_per_m", 0.012, gv.Verdict.HAZE, "Haze"),
    ("haze_per_m", 0.04, gv.Verdict.HAZE, "Haze"),
    ("cover_glass", 0.005, gv.Verdict.COVER_GLASS, "Cover glass"),
    ("cover_glass", 0.04, gv.Verdict.COVER_GLASS, "Cover glass"),
    ("cover_glass", 0.3, gv.Verdict.COVER_GLASS, "Cover glass"),
]


@pytest.mark.parametrize(("scene", "sunlight"), [("child", 0.002), ("stop_sign", 0.3)])
@pytest.mark.parametrize(("flaw", "strength", "verdict", "title"), SCREENS)
def test_haze_and_a_cover_glass_get_their_verdict_and_are_never_a_range(
    flaw, strength, verdict, title, scene, sunlight
):
    result, score, truth, _ = scene_with(named_scene(scene, sunlight=sunlight), **{flaw: strength})
    assert not (result.range_m < truth.span_m[..., 0].min() - 0.3).any()
    assert (result.echo_verdict == verdict).any(-1).mean() > 0.9
    assert title in result.fit.findings
    assert "Uneven bins" not in result.fit.findings
    assert_copes(score)


def solid(range_m, *, width_m=20.0, albedo=0.05):
    board = props.panel(0, range_m, 1.1 - width_m / 2, width_m, width_m, Material(albedo))
    return Scene("solid", (*props.room(), *board))


@pytest.mark.parametrize("cover", [0.3, 20], ids=["part", "whole view"])
@pytest.mark.parametrize(
    ("range_m", "flaws"),
    [
        (0.03, {}),
        (0.03, {"cover_glass": 0.04}),
        (0.06, {"cover_glass": 0.04}),
        (0.6, {}),
        (0.6, {"haze_per_m": 0.012}),
        (1.2, {"haze_per_m": 0.012}),
    ],
    ids=str,
)
def test_something_solid_at_that_range_is_kept(range_m, flaws, cover):
    result, score, truth, _ = scene_with(solid(range_m, width_m=cover * range_m), **flaws)
    near = truth.range_m < 2 * range_m
    assert near.sum() > 60
    assert (abs(result.range_m - truth.range_m)[near] < 0.3).all()
    assert (result.clear_m[near] < truth.range_m[near] + 0.3).all()
    assert score.silent == 0


@pytest.mark.parametrize(("edge", "kind"), [("left", "scanned"), ("right", "scanned")])
def test_a_source_outside_the_frame_is_removed_and_explained(edge, kind):
    sign = props.sign(2.5 if edge == "right" else -2.5, 3, gain=600)
    rig = replace(flawed(outside=0.3), sensor=(FLASH if kind == "flash" else RIG).sensor)
    capture = simulate(Scene("passing", (*props.room(), *sign)), rig)
    (result, score), blind = (corrected(capture, rig.gsf, method=name) for name in ("joint", "published"))
    assert not (capture.truth(0).label == Label.RETROREFLECTOR).any()
    assert blind[1].phantoms > 5 * MOST_WRONG * score.pixels
    assert_copes(score)
    assert f"beyond the {edge} edge" in result.fit.findings["Outside the frame"]
    ghosts = (result.echo_verdict == gv.Verdict.GHOST) & (abs(result.echo_range_m - np.hypot(2.5, 3)) < 0.3)
    # Lower down, the floor lies at that range and casts ghosts of its own.
    told = [explain_pixel(result, row, col).echo(slot).sentence for row, col, slot in np.argwhere(ghosts[:24])[::20]]
    assert np.mean([f"beyond its {edge} edge" in sentence for sentence in told]) > 0.9


@pytest.mark.parametrize("magnification", [0.85, 1.2])
def test_a_lens_ghost_that_the_gsf_holds_is_removed(magnification):
    rig = flawed(lens_ghost=0.01, ghost_magnification=magnification)
    capture = simulate(Scene("sign", (*props.room(), *props.sign(1.3, 4, height=1.1))), rig)
    place = rig.gsf.lens_ghost.place_of(*np.argwhere(capture.truth(0).label == Label.RETROREFLECTOR).mean(0))
    row, col = np.rint(place).astype(int)
    around = np.s_[row - 2 : row + 3, col - 3 : col + 4]
    (result, score), (unaware, _) = (corrected(capture, gsf) for gsf in (rig.gsf, replace(rig.gsf, lens_ghost=None)))
    assert (abs(unaware.range_m - capture.truth(0).range_m)[around] > 1).sum() > 10
    assert not (abs(result.range_m - capture.truth(0).range_m)[around] > 0.3).any()
    assert result.echo_verdict[row, col, 0] == gv.Verdict.GHOST
    assert_copes(score)


@pytest.mark.parametrize("scene", ["stop_sign", "child", solid(0.1)], ids=["stop_sign", "child", "near wall"])
@pytest.mark.parametrize("rig", [RIG, FLASH], ids=["scanned", "flash"])
def test_a_clean_sensor_in_clear_air_is_told_of_no_flaw(scene, rig):
    fit = corrected(simulate(scene, rig), rig.gsf)[0].fit
    assert (fit.warnings, dict(fit.findings), dict(fit.sensor_fields)) == ((), {}, {})


@pytest.mark.parametrize("haze_per_m", [0.02, 0.06])
def test_in_haze_a_ray_is_clear_only_as_far_as_the_dimmed_target_would_show(haze_per_m):
    def sky_clear_m(**flaws):
        rig = replace(flawed(**flaws), sensor=simulated_sensor(36, 48, 600), laser=0.3)
        capture = simulate(Scene("open", props.ground(10, 10, 0.35), 1.0), rig)
        return np.median(corrected(capture, rig.gsf)[0].clear_m[:8])

    clear_m, hazy_m = sky_clear_m(), sky_clear_m(haze_per_m=haze_per_m)
    # Equal returns: the range falls by the root of the two-way loss. It may err on the safe side.
    assert 0.8 * clear_m < hazy_m * np.exp(haze_per_m * hazy_m) < 1.02 * clear_m
