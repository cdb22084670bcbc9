"""Did it help?"""

from dataclasses import replace

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.cli.main import main
from ghostviewer.core.analysis.change import mean_and_noise, measures_of
from ghostviewer.simulation import OPTICS, Optics, Rig, simulate, simulated_sensor


def recording(glare=1.0, seed=0, laser=1.0, scene="stop_sign"):
    """With the GSF of the usual optics inside."""
    optics = Optics(core=0.1 * glare, disc=0.15 * glare, floor=0.2 * glare)
    return replace(simulate(scene, Rig(optics=optics, laser=laser), seed=seed), gsf=Rig().gsf)


def diff(before, after):
    return gv.diff_recordings(gv.Recording(before), gv.Recording(after))


@pytest.mark.parametrize(("glare", "verdict"), [(1, "same"), (1.5, "worse"), (0.6, "better")])
def test_single_frames(glare, verdict):
    assert diff(recording(), recording(glare, seed=1)).verdict == verdict
    unsaturated = diff(recording(laser=0.1), recording(glare, seed=1, laser=0.1)).measures[0]
    assert unsaturated.after / unsaturated.before == pytest.approx(glare, rel=0.1)


def test_glare_too_strong_to_be_taken_for_ghosts_is_still_worse():
    assert diff(recording(), recording(8)).measures[0].trend == "worse"


def test_glare_is_that_of_the_optics_and_not_of_the_laser_or_the_calibration():
    before = recording()
    brighter = diff(before, recording(seed=1, laser=1.6))
    assert brighter.measures[0].trend == "same"
    assert "times the light of" in brighter.cautions[0]
    rig = Rig(optics=OPTICS["dirty"])
    assert diff(before, replace(simulate("stop_sign", rig), gsf=rig.gsf)).measures[0].trend == "worse"


def test_without_a_gsf_only_glare_is_compared():
    change = diff(replace(recording(), gsf=None), replace(recording(1.5, seed=1), gsf=None))
    assert [measure.trend for measure in change.measures] == ["worse", "not measured", "not measured"]


def test_the_noise_of_a_sequence_is_its_scatter_and_not_its_drift():
    random = np.random.default_rng(0)
    levels = np.linspace(0.1, 0.3, 400)[:, None] + random.normal(0, 0.01, (400, 3))
    np.testing.assert_allclose(mean_and_noise(levels, 10**6), [[0.2] * 3, [0.01 / 20] * 3], rtol=0.12)


def test_a_change_must_pass_both_its_noise_and_the_tolerance():
    noise = [0.001, 0.02, 0.001, 0]
    before, after = np.array([[1, 0.2, 0.1, 1], noise]), np.array([[1.08, 0.3, 0.15, 1.08], noise])
    trends = [(each.trend, each.is_unsure) for each in measures_of(before, after)]
    assert trends == [("same", False), ("same", True), ("worse", False)]
    assert measures_of(before, after, 0.05)[0].trend == "worse"


@pytest.mark.parametrize(("glare", "light", "trend"), [(1.2, 1.0, "same"), (1.2, 1.2, "worse"), (1.5, 1.0, "worse")])
def test_a_small_change_of_glare_must_show_in_the_ghosts_light(glare, light, trend):
    before, after = (np.array([[level, 0, 0, ghosts], [0.001] * 4]) for level, ghosts in ((1, 1), (glare, light)))
    assert measures_of(before, after)[0].trend == trend


def test_the_command(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small = simulate("stop_sign", Rig(simulated_sensor(6, 8)))
    for name, capture in (("a.h5", recording()), ("b.h5", recording(1.5, seed=1)), ("small.h5", small)):
        gv.save_capture(capture, name)
    assert main(["diff", "a.h5", "b.h5", "-o", "out.csv"]) == 4
    assert "Worse in glare" in capsys.readouterr().out
    assert (tmp_path / "out.csv").read_text().splitlines()[1].endswith(",worse")
    assert main(["diff", "b.h5", "a.h5"]) == 0
    assert main(["diff", "a.h5", "small.h5"]) == 1
    assert "small.h5 has 6 x 8 pixels, but a.h5 has 48 x 64" in capsys.readouterr().err
