"""Comparing the result with another."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from ghostviewer.core.analysis.metrics import false_points, score
from ghostviewer.core.analysis.obstacles import score_obstacles
from ghostviewer.core.analysis.score_figures import RANGE_MAP_CAVEAT
from ghostviewer.core.model.capture import Truth
from ghostviewer.core.model.gsf import parametric_gsf
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.io.capture_file import save_capture
from ghostviewer.io.gsf_file import load_gsf, save_gsf
from ghostviewer.simulation import named_scene, simulate
from ghostviewer.workflows.session.documents import Document
from tests.app.driving import choose, colour_at, drag, pick, press, settle, take_error, type_into


@pytest.fixture
def panel(window):
    press(window, "Ctrl+4")
    return window.panel("compare")


def against(window, panel, *titles):
    pick(panel.menu, *titles)
    settle(window)


def test_two_methods_side_by_side_with_metrics_and_synced_clouds(window, panel, capture):
    against(window, panel, "Another method", "Raw")
    raw_m, ours_m = (
        Corrector(capture.sensor, method="raw").correct(capture.frame(0)).range_m,
        window.state.result.range_m,
    )
    np.testing.assert_array_equal(panel.other_map.view.picture.values, raw_m)
    assert panel.other_map.bar.shown_scale.levels == panel.map.bar.shown_scale.levels
    truth = capture.truth(0)
    removed = (false_points(raw_m, truth) & ~false_points(ours_m, truth)).sum()
    lost = ((abs(raw_m - truth.range_m) <= 0.3) & ~(abs(ours_m - truth.range_m) <= 0.3)).sum()
    assert removed > 100
    assert f"{removed:,} false points removed, {lost:,} real points lost" in panel.summary.text()
    for line, range_m in zip(panel.table.texts(), (raw_m, ours_m), strict=True):
        assert (line[2], line[4]) == (f"{score(range_m, truth).false_points:,}", f"{score(range_m, truth).rmse_m:.3f}")
    cloud = window.panel("cloud")
    before = cloud.view.camera
    drag(cloud.other_view, QPointF(50, 50), QPointF(90, 70))
    settle(window)
    assert cloud.other_view.isVisible()
    assert cloud.view.camera == cloud.other_view.camera != before
    against(window, panel, "Nothing")
    assert not cloud.other_view.isVisible()


def test_wipe_and_difference(window, panel, ghost):
    against(window, panel, "Another method", "Raw")
    theirs, ours, view = panel.other_map.view.picture, panel.map.view.picture, panel.map.view
    choose(panel.mode, "Wipe")
    settle(window)
    assert not window.panel("cloud").other_view.isVisible()
    frame, at = view.frame_rect(), view.position_of(ghost)
    drag(view, frame.center(), QPointF(frame.right(), 50))
    assert colour_at(view, at) == tuple(theirs.colours[ghost.row, ghost.col, :3])
    drag(view, QPointF(frame.right() - 1, 50), QPointF(frame.left(), 50))
    assert colour_at(view, at) == tuple(ours.colours[ghost.row, ghost.col, :3])
    choose(panel.mode, "Difference")
    settle(window)
    np.testing.assert_array_equal(view.picture.values, ours.values - theirs.values)


def test_kept_parameters_count_what_a_change_loses(window, panel):
    against(window, panel, "These parameters, kept as they are")
    assert "0 false points removed, 0 real points lost" in panel.summary.text()
    type_into(window.panel("parameters").editors["max_range_m"].box, "3")
    settle(window)
    assert panel.comparison.real_lost > 1000
    assert f"{panel.comparison.real_lost:,} real points lost" in panel.summary.text()


def test_two_gsfs(window, panel, capture, pick_file, tmp_path):
    save_gsf(parametric_gsf(48, 64, outscatter=0.001), pick_file(tmp_path / "feeble.gsf.h5"))
    against(window, panel, "Another GSF…")
    assert panel.other_map.title.text() == "feeble.gsf.h5 (m)"
    expected = Corrector(capture.sensor, load_gsf(tmp_path / "feeble.gsf.h5")).correct(capture.frame(0))
    np.testing.assert_array_equal(panel.other_map.view.picture.values, expected.range_m)
    assert panel.comparison.changed > 0


def test_a_covered_twin_stands_in_for_truth(window, panel, capture, rig, pick_file, tmp_path):
    against(window, panel, "Another method", "Raw")
    by_truth = panel.comparison
    window.state.open(Document(replace(capture, read_truth=None)))
    save_capture(simulate(named_scene("roadworks").covered(), rig), pick_file(tmp_path / "covered.h5"))
    against(window, panel, "A covered twin…")
    assert "Judged by the twin" in panel.summary.text()
    assert panel.comparison.ghosts_removed == pytest.approx(by_truth.ghosts_removed, rel=0.35)


def test_another_tools_range_map_without_truth(window, panel, capture, pick_file, tmp_path):
    result = window.state.result
    window.state.open(Document(replace(capture, read_truth=None)))
    np.save(pick_file(tmp_path / "wrong.npy"), np.ones((4, 5)))
    against(window, panel, "A range map…")
    assert "wrong.npy" in take_error(window)
    theirs_m = result.range_m.copy()
    fooled = np.argwhere(result.measured_range_m < result.range_m - 1)[:7].T
    theirs_m[*fooled] = result.measured_range_m[*fooled]
    theirs_m[0, :3] = 15  # Points that the result lacks, where it saw no ghost.
    np.save(pick_file(tmp_path / "theirs.npy"), theirs_m)
    against(window, panel, "A range map…")
    assert "7 false points removed, 3 real points lost" in panel.summary.text()
    assert "own verdicts" in panel.summary.text()


def test_both_sides_are_scored_by_echo_as_far_as_the_truth_allows(window, panel, capture):
    against(window, panel, "Another method", "Raw")
    truth = capture.truth(0)
    results = Corrector(capture.sensor, method="raw").correct_frame(capture, 0), window.state.result
    for line, result in zip(panel.obstacles.texts(), results, strict=True):
        found = score_obstacles(result, truth)
        assert line[1:4] == [f"{count:,}" for count in (found.phantoms, found.missed, found.silent)]
    assert RANGE_MAP_CAVEAT not in panel.summary.text()

    window.state.open(Document(replace(capture, read_truth=lambda _: Truth(truth.range_m, truth.label))))
    against(window, panel, "Another method", "Raw")
    assert RANGE_MAP_CAVEAT in panel.summary.text()
    assert panel.obstacles.isVisible()

    window.state.open(Document(replace(capture, read_truth=None)))
    against(window, panel, "Another method", "Raw")
    assert not panel.obstacles.isVisible()
