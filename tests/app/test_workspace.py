"""Workspaces, and "copy as command"."""

import json
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from ghostviewer.app.commands.workspaces import workspace_of
from ghostviewer.cli.main import main
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.workflows.session.documents import Document, OpenGsf, read_document, read_gsf
from ghostviewer.workflows.session.view_state import Pixel
from ghostviewer.workflows.session.workspace import Workspace, load_workspace, save_workspace
from tests.app.driving import CTRL, click_pixel, drag, pick, press, settle, take_error


def test_a_colleague_opens_it_from_another_folder(empty_window, saved, capture, pick_file, tmp_path):
    window, state, mine = empty_window, empty_window.state, tmp_path / "mine"
    (mine / "data").mkdir(parents=True)
    for path in saved:
        window.open_path(type(path)(shutil.copy(path, mine / "data")))
    settle(window)
    state.change_settings(echoes=3, glare_gain=1.1)
    click_pixel(window, Pixel(4, 5), CTRL)
    click_pixel(window, Pixel(20, 30))
    state.add_region(Region(1, 2, 3, 4, ignored=True))
    pick(window.panel("maps").cells[3].menu, "Status")
    drag(window.panel("cloud").view, QPointF(50, 50), QPointF(90, 80))
    pick(window.show_panel("compare").menu, "These parameters, kept as they are")
    QTest.keyClicks(window.show_panel("notes").editor, "<b>The sign</b>, probably. ")
    settle(window)
    view, range_m = replace(workspace_of(window.context).view, layout=""), state.result.range_m
    pick_file(mine / "bug.gvw")
    press(window, "Ctrl+S")

    state.open(Document(capture))
    for name in ("gsf.close", "reset", "layout.reset", "unpin"):
        window.run(name)
    state.notes.set("")
    theirs = mine.rename(tmp_path / "theirs")
    window.open_path(theirs / "bug.gvw")
    settle(window)
    assert state.document.value.path == theirs / "data/roadworks.h5"
    np.testing.assert_array_equal(window.panel("compare").map.view.picture.values, range_m)
    assert replace(workspace_of(window.context).view, layout="") == view
    assert window.panel("cloud").view.camera == view.camera
    assert window.panel("notes").editor.toPlainText() == "<b>The sign</b>, probably. "
    assert window.dock_area.docks["compare"].in_view
    assert window.panel("compare").comparison.changed == 0

    (theirs / "data/true.gsf.h5").unlink()
    window.open_path(theirs / "bug.gvw")
    assert "bug.gvw: it needs data/true.gsf.h5, which is missing" in take_error(window)
    assert state.gsf.value is not None


def test_what_has_no_file_is_saved_beside_the_workspace(window, pick_file, tmp_path):
    range_m = window.state.result.range_m
    pick_file(tmp_path / "sandbox")
    press(window, "Ctrl+S")
    assert sorted(each.name for each in tmp_path.iterdir()) == [
        "sandbox-1.capture.h5",
        "sandbox-1.gsf.h5",
        "sandbox.gvw",
    ]
    window.open_path(tmp_path / "sandbox.gvw")
    settle(window)
    assert window.state.document.value.path == tmp_path / "sandbox-1.capture.h5"
    np.testing.assert_array_equal(window.state.result.range_m, range_m)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "version 2"),
        ({"format": "other"}, "not a ghostviewer workspace"),
        ({"frame": 3}, "frame 3"),
        ({"settings": {"echoes": 99}}, "settings.echoes"),
        ({"view": {"pins": [{"row": 500, "col": 0}]}}, "row 500, column 0 is outside"),
        ({"view": {"cloud_style": {"layer": "mood"}}}, "cloud_style"),
    ],
)
def test_a_damaged_workspace_is_refused_with_its_cause(saved, tmp_path, change, cause):
    from ghostviewer.core.model.settings import Settings

    path = tmp_path / "a.gvw"
    save_workspace(Workspace(read_document(saved[0]), None, Settings()), path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=f"a.gvw: .*{cause}"):
        load_workspace(path)


@pytest.mark.parametrize("case", ["files", "flipped", "parametric", "edited sensor", "in memory"])
def test_the_copied_command_reproduces_the_result_exactly(empty_window, saved, rig, tmp_path, monkeypatch, case):
    state = empty_window.state
    document = read_document(saved[0], ImportOptions(flip="rows" if case == "flipped" else None))
    gsf = read_gsf("parametric:0.2,2,2.2" if case == "parametric" else saved[1], document.capture)
    if case == "in memory":
        document, gsf = Document(document.capture), OpenGsf(rig.gsf, "Just fitted")
    state.open(document, gsf)
    if case == "edited sensor":
        state.set_sensor(replace(document.capture.sensor, time_zero_s=1e-9 / 3))
    state.change_settings(detection_sigma=13 / 3, echoes=3, follow_drift=False, glare_growth=-0.001)
    settle(empty_window)
    press(empty_window, "Ctrl+Shift+C")
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(QApplication.clipboard().text())[1:]) == 0
    with np.load(tmp_path / "corrected.npz") as written:
        np.testing.assert_array_equal(written["range_m"][0], state.result.range_m)
        np.testing.assert_array_equal(written["echo_confidence"][0], state.result.echo_confidence)
