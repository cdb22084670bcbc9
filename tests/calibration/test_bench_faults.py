"""What goes wrong in all spots alike is undone, or said, and such a GSF is not written unasked."""

from dataclasses import replace

import numpy as np
import pytest

from ghostviewer.calibration.fitness import doubts_of, faults_of
from ghostviewer.calibration.spots.cubes import image_of_cube
from ghostviewer.calibration.spots.finding import Flag
from ghostviewer.calibration.spots.fit import gsf_from_spots
from ghostviewer.calibration.spots.pairing import frames_of
from ghostviewer.calibration.steps import steps_of
from ghostviewer.calibration.work import Fit, Work, fit_survey
from ghostviewer.io.gsf_file import load_gsf
from ghostviewer.io.spots_file import save_spots
from ghostviewer.simulation import Detector, simulate_spots
from tests.calibration.benches import first_photon_cube, first_photon_sensor, random_bench
from tests.calibration.checks import far_error, save_frames, smooth_gsf, with_gsf

TRUE = smooth_gsf(32, 40, outscatter=0.065)
RIG = with_gsf(TRUE)
TIMING = "--set bin_width_s=1ns --set dead_time_s=1us --set trials=1e7"


def session(rig=RIG, **flaws):
    return simulate_spots(rig, grid=(3, 4), **flaws)


def test_piled_up_cubes_are_undone_with_their_timing_and_flagged_without(calibrate, tmp_path):
    spots = session(peak_counts=1.5e7)
    cubes = replace(spots, lit=spots.lit - spots.dark[:, 0].clip(0, spots.lit), dark=None)
    for index, lit in enumerate(cubes.lit):
        np.save(f"diff_{index}.npy", np.random.default_rng(index).poisson(first_photon_cube(lit, 10**7)))
    status, text = calibrate(". --axes rows,cols,bins -o a.gsf.h5")
    assert (status, "piled up" in text, "dead_time_s" in text) == (1, True, True)
    assert calibrate(f". --axes rows,cols,bins {TIMING} -o a.gsf.h5")[0] == 0
    assert load_gsf("a.gsf.h5").outscatter_ratio(16, 20) == pytest.approx(0.065, rel=0.03)


def test_a_cube_that_uses_up_its_trials_or_clips_is_flagged():
    cube, sensor = first_photon_cube(np.array([[3e4, 10.0]]), 1000), first_photon_sensor((1, 2), 1000)
    assert list(image_of_cube(cube, sensor)[1]) == [Flag.PILED_UP]
    assert list(image_of_cube(cube / 2, replace(sensor, count_limit=400))[1]) == [Flag.SATURATED]


def test_pile_up_in_summed_frames_shows_where_the_spots_differ_in_brightness():
    spots = session(peak_counts=1.5e7)
    assert not faults_of(gsf_from_spots(spots))
    gsf = gsf_from_spots(replace(spots, lit=first_photon_cube(spots.lit, 10**7).sum(-1)))
    assert "pile up" in doubts_of(gsf)[0]
    assert faults_of(gsf)
    assert 0.7 < far_error(gsf, TRUE) < 2 * np.median(gsf.uncertainty)


def test_the_rooms_light_is_said_and_blocked_darks_take_it_out(calibrate, tmp_path):
    save_frames(session(room_bounce=0.1), tmp_path / "frames")
    status, text = calibrate("frames -o a.gsf.h5")
    assert (status, len(text.splitlines()), "direct path blocked" in text) == (1, 1, True)
    assert not (tmp_path / "a.gsf.h5").exists()
    assert calibrate("frames -o a.gsf.h5 --force")[0] == 0
    assert 2 < far_error(forced := load_gsf("a.gsf.h5"), TRUE) < 2 * np.median(forced.uncertainty)

    blocked = session(room_bounce=0.1, blocked_darks=True)
    save_frames(blocked, tmp_path / "frames", darks=["spot_{}_blocked.npy"])
    assert calibrate("frames -o b.gsf.h5")[0] == 0
    assert far_error(load_gsf("b.gsf.h5"), TRUE) < 0.05


def test_a_floor_that_is_the_lenss_own_is_kept_once_the_darks_are_known_to_be_blocked(calibrate):
    save_spots(session(room_bounce=0.1), "spots.h5")
    assert calibrate("spots.h5 --blocked-darks -o a.gsf.h5")[0] == 0
    gsf = load_gsf("a.gsf.h5")
    assert (doubts_of(gsf), gsf.outscatter_ratio(16, 20)) == ([], pytest.approx(0.145, abs=0.005))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (with_gsf(smooth_gsf(32, 40, outscatter=0.08)), "their glare differs by"),
        (with_gsf(TRUE), ""),
        (None, "no hot pixel in common"),
    ],
)
def test_several_units_are_not_averaged_and_two_days_of_one_are(calibrate, tmp_path, other, cause):
    (tmp_path / "lot").mkdir()
    for seed, name in enumerate("AB"):
        rig = other if other and seed else with_gsf(TRUE)
        vars(rig)["detector"] = Detector(hot_share=0.004, seed=seed * (other is None))
        save_frames(session(rig, seed=seed), tmp_path / "lot" / name)
    status, text = calibrate("lot -o a.gsf.h5")
    assert (status, cause in text) == (bool(cause), True)


def test_units_are_told_apart_by_their_serial_numbers():
    frames = [replace(frame, serial="AB"[index // 18]) for index, frame in enumerate(frames_of(session(), "spots"))]
    assert "serial numbers A, B" in Work().with_frames(frames).survey().mixture


def test_a_step_is_green_only_while_its_result_is_fit_to_use():
    def green(work):
        return [step.title for step in steps_of(work, work.survey(), saved=True)[2:] if not step.need]

    work = Work().with_frames(frames_of(session(), "spots"))
    work = work.with_fit(fit_survey(work.survey()))
    assert green(work) == ["Fit", "Validate", "Save"]
    assert green(work.with_spot_changed("spots #3", included=False)) == []
    assert green(work.with_fit(Fit(replace(TRUE, uncertainty=0.72)))) == []
    doubtful = Work().with_frames(frames_of(session(room_bounce=0.025), "spots"))
    assert green(doubtful.with_fit(fit_survey(doubtful.survey()))) == ["Fit", "Save"]


@pytest.mark.parametrize("seed", [101, 107, 122])
def test_the_stated_error_covers_the_true_one_on_a_random_bench(seed):
    true, stated = random_bench(seed)
    assert true < 2 * stated < 0.3
