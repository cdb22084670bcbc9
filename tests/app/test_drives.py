"""A drive in the window: its worst frames, its objects, the corridor, an earlier capture, and a case."""

import shlex
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from ghostviewer.app.commands.cases import FramesDialog
from ghostviewer.app.commands.workspaces import workspace_of
from ghostviewer.cli.main import main
from ghostviewer.core.analysis.counts import ghost_points
from ghostviewer.core.analysis.objects import Kind
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.model.result import Verdict
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.io.capture_file import save_capture
from ghostviewer.simulation import Optics, Rig, drive_rig, simulate, simulate_drive
from ghostviewer.workflows.session.documents import Document
from ghostviewer.workflows.session.view_state import Pixel
from tests.app.driving import choose, click, click_pixel, click_row, pick, press, settle, type_into
from tests.app.live.test_live_window import driver  # noqa: F401


@pytest.fixture(scope="module")
def drive():
    capture = simulate_drive(rig=drive_rig(36, 48), frames=10)
    frames = [capture.frame(index) for index in range(10)]
    return replace(capture, read_frame=frames.__getitem__, read_truth=None)


@pytest.fixture
def driving(empty_window, drive):
    empty_window.state.open(Document(drive))
    settle(empty_window)
    return empty_window


def selected_verdict(state):
    pixel = state.selected.value
    return state.result.echo_verdict[pixel.row, pixel.col, pixel.echo]


def test_one_click_finds_the_worst_frame_and_its_cause(driving, drive):
    state, timeline, corrector = driving.state, driving.panel("timeline"), Corrector(drive.sensor, drive.gsf)
    counts = [ghost_points(corrector.correct_frame(drive, index)).sum() for index in range(10)]
    ranked = np.argsort(np.negative(counts), kind="stable")
    click(timeline.worst)
    settle(driving)
    cause = driving.inspector.follower.track
    assert (state.shown.value.frame.index, cause.kind) == (ranked[0], Kind.PHANTOM)
    assert timeline.ranking.texts()[0] == [f"Frame {ranked[0]}", f"{max(counts):,}", cause.name]
    assert selected_verdict(state) == Verdict.GHOST
    assert state.selected_echoes.value.sum() == cause.sightings[ranked[0]].pixels > max(counts) / 2
    press(driving, "W")
    assert state.frame_index.value == ranked[1]
    click_row(timeline.ranking, 3)
    assert state.frame_index.value == ranked[3]


def test_the_selection_follows_an_object_until_a_pixel_is_clicked(driving):
    state, panel, timeline = driving.state, driving.show_panel("objects"), driving.panel("timeline")
    settle(driving)
    assert panel.lines.item(0).text().startswith("Phantom wall, ")
    at, sign = next(
        (at, each) for at, each in enumerate(panel.listed) if each.kind == Kind.SOURCE and each.peak.centre_m[0] > 2
    )
    click(panel.lines.viewport(), panel.lines.visualItemRect(panel.lines.item(at)).center())
    columns = []
    for frame in range(4):
        state.go_to_frame(frame)
        settle(driving)
        columns.append(driving.panel("histogram").plotted.pixel.col)
        assert state.selected_echoes.value.sum() == sign.sightings[frame].pixels
    assert columns == [sign.sightings[frame].col for frame in range(4)]
    assert columns[0] < columns[-1]
    click_pixel(driving, Pixel(33, 5))
    assert state.selected_track.value is state.selected_echoes.value is None
    track, box = next(iter(timeline.bars.boxes().items()))
    click(timeline.bars, box.center())
    assert driving.inspector.follower.track is track


def test_the_corridor_is_set_and_plotted(driving):
    state, timeline = driving.state, driving.panel("timeline")
    state.go_to_frame(3)
    press(driving, "C")
    panel, tracks = driving.panel("objects"), list(timeline.survey.tracks)
    assert "before correction: a phantom at " in panel.verdict.text()
    choose(timeline.quantity, "Phantom ahead (m)")
    settle(driving)
    assert timeline.plot.curves[0].y[3] == state.corridor_check.value.before_m == pytest.approx(15 - 4.5 * 1.8, abs=0.6)
    type_into(panel.sizes["length_m"], "4")
    settle(driving)
    assert "before correction: none" in panel.verdict.text()
    assert np.isnan(timeline.plot.curves[0].y[3])
    assert timeline.survey.tracks == tracks


def test_compare_with_an_earlier_capture_and_copy_the_proof(window, tmp_path, pick_file, monkeypatch):
    save_capture(
        simulate("roadworks", Rig(optics=Optics(core=0.05, disc=0.075, floor=0.1))), pick_file(tmp_path / "clean.h5")
    )
    panel = window.show_panel("compare")
    pick(panel.menu, "Another capture…")
    settle(window)
    assert panel.change.verdict.text().startswith("Worse in glare")
    assert panel.change.change.measures[0].after == pytest.approx(2 * panel.change.change.measures[0].before, rel=0.1)
    window.state.add_region(Region(20, 5, 28, 30))
    window.state.selected.set(Pixel(24, 20))
    press(window, "Ctrl+Shift+C")
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(QApplication.clipboard().text().splitlines()[1])[1:]) == 0
    page = (tmp_path / "report.html").read_text()
    assert all(part in page for part in ("Row 24, column 20", "Where R1 lies", *panel.change.table.texts()[0]))


def test_a_case_opens_as_it_was_left(driving, tmp_path, pick_file):
    state, path = driving.state, pick_file(tmp_path / "a.gvcase")
    state.change_settings(balance=0.3)
    settle(driving)
    press(driving, "W")
    press(driving, "C")
    press(driving, "M")
    state.ruler.set(((0.0, 0.0, 5.0), (1.0, 0.0, 5.0)))
    state.notes.set("Here.")
    left, range_m = workspace_of(driving.context), state.result.range_m
    driving.run("case.save")
    driving.findChild(FramesDialog).accept()
    settle(driving)
    state.open(Document(simulate("plain")))
    state.corridor.set(None)
    driving.open_path(path)
    settle(driving)
    assert replace(workspace_of(driving.context).view, layout="") == replace(left.view, layout="")
    assert left.view.selected_track
    assert len(driving.panel("cloud").ruler) == 2
    np.testing.assert_array_equal(state.result.range_m, range_m)


def test_the_corridor_and_the_objects_keep_up_with_a_live_source(driver):  # noqa: F811
    state, checks = driver.window.state, []
    press(driver.window, "C")
    state.corridor_check.changed.connect(lambda: checks.append(state.corridor_check.value))
    for range_m in (3.0, 4.0):
        driver.send(range_m)
    assert [round(check.after_m) for check in checks] == [3, 4]
    assert driver.window.panel("objects").lines.item(0).text().endswith("at 4.0 m")
