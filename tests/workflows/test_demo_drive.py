"""What the demo says of its drive follows from the results, whatever they are."""

import re
from dataclasses import replace
from math import inf
from pathlib import Path

import numpy as np
import pytest

from ghostviewer.core.analysis.objects.ground import CAMERA_UP, Ground
from ghostviewer.core.model.capture import Label
from ghostviewer.core.model.result import Status, Verdict
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.simulation import drives
from ghostviewer.workflows.presenting import drive_cache, measured
from ghostviewer.workflows.presenting.drive import METHODS, drive_frames, sight_of, telling_frame

GROUND = Ground(CAMERA_UP, drives.Drive().eye_height_m, 0.01)


@pytest.fixture(scope="module")
def capture():
    return drives.simulate_drive(rig=drives.drive_rig(48, 64), frames=5)


@pytest.fixture(scope="module")
def judged(capture):
    """Judges a range map of the frame in which the child stands in the lane. By default, that is the truth."""
    truth, result = capture.truth(1), Corrector(capture.sensor, method="raw").correct_frame(capture, 1)
    child = truth.label == Label.WEAK_OBJECT
    child_m = float(np.median(truth.range_m[child]))

    def judge(range_m=truth.range_m, clear_m=None):
        found, ranges_m = np.isfinite(range_m), range_m[..., None]
        told = replace(
            result,
            status=np.where(found, Status.CLEAR, Status.NO_RETURN),
            best_echo=np.where(found, 0, -1),
            echo_verdict=np.where(found, Verdict.REAL, Verdict.NONE)[..., None],
            echo_counts=np.ones_like(ranges_m),
            echo_range_m=ranges_m,
            echo_measured_range_m=ranges_m,
            echo_dimmest_seen=None,
            clear_m=np.nan_to_num(range_m, nan=inf) if clear_m is None else np.full(found.shape, clear_m),
        )
        return sight_of(told, truth, GROUND, (child_m, child_m))

    return judge, truth.range_m, child, child_m


def test_the_truth_is_judged_right(judged):
    judge, _, _, child_m = judged
    sight = judge()
    assert (sight.outcome, sight.child_words) == ("right", "Child seen, 100 %")
    assert sight.lane.after_m == pytest.approx(child_m, abs=0.4)


def test_a_wall_in_front_is_a_phantom_and_one_around_the_child_buries_it(judged):
    judge, truth_m, _, child_m = judged
    assert re.fullmatch(r"Brakes for a phantom at [34]\.\d m", judge(np.fmin(truth_m, 4)).lane_words)
    buried = judge(np.fmin(truth_m, child_m))
    assert (buried.child_share, buried.child) == (1, "buried")


def test_an_erased_child_is_a_miss_and_is_called_flagged_only_if_it_is(judged):
    judge, truth_m, child, _ = judged
    erased = judge(np.where(child, np.nan, truth_m))
    assert (erased.outcome, erased.child) == ("missed", "lost")
    assert judge(np.where(child, np.nan, truth_m), clear_m=5.0).child == "flagged"


def test_the_uncorrected_sensor_brakes_for_a_phantom_and_alone_picks_the_picture(capture):
    frames = list(drive_frames(capture))
    assert [len(frame.sights) for frame in frames] == [len(METHODS)] * 5
    telling = telling_frame(frames)
    assert frames[telling].sights[0].outcome == "phantom"
    assert telling_frame([replace(frame, sights=frame.sights[:1]) for frame in frames]) == telling


def test_the_drive_is_simulated_once_and_a_damaged_or_stale_copy_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(drive_cache, "SIZE", (12, 16))
    (stale := tmp_path / "drive-old-0.h5").touch()
    first = drive_cache.demo_drive(tmp_path).frame(3)
    (kept,) = tmp_path.iterdir()
    assert kept != stale
    kept.write_bytes(kept.read_bytes()[:500])
    np.testing.assert_array_equal(drive_cache.demo_drive(tmp_path).frame(3), first)
    np.testing.assert_array_equal(drive_cache.demo_drive(kept / "no folder").frame(3), first)
    monkeypatch.setattr(drives, "simulate", None)
    again = drive_cache.demo_drive(tmp_path)
    np.testing.assert_array_equal(again.frame(3), first)
    assert again.truth(3).span_m is not None


def test_the_measured_figures_are_those_of_the_manual():
    page = (Path(__file__).parents[2] / "docs" / "figures.md").read_text("utf-8")
    section = page.split("## Accuracy on measured data")[1].split("\n## ")[0].replace("`", "")
    section = re.sub(r"(?<=\d),(?=\d{3})", "", section)
    assert measured.SENSOR in section
    assert re.search(rf"\b{measured.ZONES}\s+zones", section)
    for row in measured.ERRORS:
        assert f"| {row.method} | {row.ghosts_kept} | {row.surfaces_lost} |" in section
