from dataclasses import replace

import h5py
import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.core.analysis.metrics import span_around
from ghostviewer.core.analysis.obstacles import score_obstacles
from ghostviewer.core.model.transforms import crop, flip
from ghostviewer.simulation import Rig, simulate, simulated_sensor

NAN, INF = np.nan, np.inf
# One row: a wall at 8 m, with a thin bar at 4 m before it in column 3, and then sky.
RANGE_M = np.array([[8, 8, 8, NAN, 8, 8, 8, NAN, NAN]])
LABEL = np.array([[1, 1, 1, 255, 1, 1, 1, 0, 0]])
NEAREST_M = np.array([[8, 8, 8, 4, 8, 8, 8, NAN, NAN]])
SPAN_M = span_around(np.nan_to_num(NEAREST_M, nan=INF), np.where(LABEL, 8, -INF))
TRUTH = gv.Truth(RANGE_M, LABEL, SPAN_M, np.stack([NEAREST_M] * 2, -1))
MAP_ONLY = gv.Truth(RANGE_M, LABEL)


@pytest.fixture(scope="module")
def capture():
    return simulate("child", Rig(simulated_sensor(12, 16, 120)))


def result_with(near=(), *, verdict=gv.Verdict.REAL, wall=range(7), clear=()):
    """The wall is the range wherever it is kept; `near` and `clear` map columns to metres."""
    echo_m, verdicts = np.full((1, 9, 2), NAN), np.zeros((1, 9, 2), int)
    echo_m[0, wall, 1], verdicts[0, wall, 1] = 8, gv.Verdict.REAL
    for col, range_m in dict(near).items():
        echo_m[0, col, 0], verdicts[0, col, 0] = range_m, verdict
    fields = dict.fromkeys(gv.Result.__dataclass_fields__)
    best = np.where(verdicts[..., 1], 1, -1)
    result = gv.Result(**fields | {"echo_range_m": echo_m, "echo_verdict": verdicts, "best_echo": best})
    clear_m = np.where(result.echo_kept, echo_m, INF).min(-1)
    clear_m[0, list(dict(clear))] = list(dict(clear).values())
    return replace(result, clear_m=clear_m)


@pytest.mark.parametrize(
    ("result", "phantoms", "missed", "silent", "doubted"),
    [
        (result_with({3: 4.2}), 0, 0, 0, 0),
        (result_with({4: 4}), 0, 0, 0, 0),  # An outline may be one pixel off,
        (result_with({5: 4}), 1, 1, 1, 1),  # but not two.
        (result_with(), 0, 1, 1, 0),
        (result_with({3: 4}, verdict=gv.Verdict.GHOST), 0, 1, 1, 0),
        (result_with(clear={3: 4}), 0, 1, 0, 0),
        (result_with(clear={0: 4, 3: 1, 8: 1}), 0, 1, 0, 2),
        (result_with({3: 4, 8: 4}), 1, 0, 0, 0),
        (result_with({3: 4}, wall=range(1, 7)), 0, 1, 1, 0),
    ],
)
def test_worked_examples(result, phantoms, missed, silent, doubted):
    found = score_obstacles(result, TRUTH)
    assert (found.phantoms, found.missed, found.silent, found.doubted) == (phantoms, missed, silent, doubted)
    assert (found.wrong, found.surfaces, found.pixels, found.by_echo) == (phantoms + missed, 7, 9, True)


def test_a_range_map_cannot_doubt_and_a_pixel_is_wrong_once():
    found = score_obstacles(np.array([[NAN, 5, 8, 8, 8, 8, 8, NAN, NAN]]), TRUTH)
    assert (found.phantoms, found.missed, found.wrong, found.silent) == (1, 3, 3, 2)


def test_inferred_echoes_are_judged_wherever_the_truth_can():
    result = result_with({0: 4, 1: 7.9, 3: 4}, verdict=gv.Verdict.INFERRED)
    assert score_obstacles(result, TRUTH).inferred_right_share == pytest.approx(2 / 3)
    assert score_obstacles(result, MAP_ONLY).inferred_right_share == 0.5
    assert score_obstacles(result_with(), TRUTH).inferred_right_share is None


def test_a_range_map_as_truth_judges_nothing_that_it_cannot_know():
    for near in ({}, {3: 4}, {4: 4}):
        found = score_obstacles(result_with(near), MAP_ONLY)
        assert (found.wrong, found.doubted, found.by_echo) == (0, 0, False)
    found = score_obstacles(result_with({6: 4}, wall=range(1, 7)), MAP_ONLY)
    assert (found.phantoms, found.missed, found.silent, found.doubted, found.surfaces) == (1, 1, 1, 1, 4)


def test_ignored_pixels_count_nowhere_and_frames_add_up():
    result, left = result_with({5: 4}), np.arange(9)[None] < 4
    parts = [score_obstacles(result, TRUTH, ignored=ignored) for ignored in (left, ~left)]
    assert [(part.phantoms, part.missed) for part in parts] == [(1, 0), (0, 1)]
    assert parts[0] + parts[1] == score_obstacles(result, TRUTH)


def test_truth_by_echo_survives_a_file_a_flip_and_a_crop(capture, tmp_path):
    gv.save_capture(capture, tmp_path / "a.h5")
    moved = crop(flip(gv.load_capture(tmp_path / "a.h5"), cols=True), (2, 9), (1, 12)).truth(0)
    assert set(moved.arrays) == {"range_m", "label", "span_m", "nearest_m"}
    for name, values in capture.truth(0).arrays.items():
        np.testing.assert_array_equal(moved.arrays[name], values[:, ::-1][2:9, 1:12])


@pytest.mark.parametrize(("shape", "cause"), [(None, "needs both"), ((1, 12, 16), "not 1 x 12 x 16 x 2")])
def test_a_file_with_half_of_it_is_refused(capture, tmp_path, shape, cause):
    gv.save_capture(capture, tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        del file["truth/span_m"]
        if shape:
            file["truth/span_m"] = np.zeros(shape)
    with pytest.raises(gv.InputError, match=cause):
        gv.load_capture(tmp_path / "a.h5")


def test_frames_with_and_without_it_cannot_share_a_file(capture, tmp_path):
    truths = capture.truth(0), replace(capture.truth(0), span_m=None, nearest_m=None)
    mixed = replace(capture, frame_count=2, read_frame=lambda _: capture.frame(0), read_truth=truths.__getitem__)
    with pytest.raises(gv.InputError, match="only one of them has truth/span_m"):
        gv.save_capture(mixed, tmp_path / "a.h5")
