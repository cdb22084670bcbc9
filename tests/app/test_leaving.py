"""The user's own work is neither lost in silence nor carried into another capture."""

import gc
import time
import weakref
from dataclasses import replace

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMessageBox

from ghostviewer.app.calibration.window import WORK_SUFFIX, calibrate
from ghostviewer.app.shell.liveness import Liveness
from ghostviewer.core.analysis.regions import polygon
from ghostviewer.core.model.transforms import crop
from ghostviewer.io.capture_file import save_capture
from ghostviewer.workflows.session.documents import ComparisonReference
from ghostviewer.workflows.session.view_state import Pixel
from ghostviewer.workflows.session.workspace import load_workspace
from tests.app.driving import press, settle, wait_until


def answer(window, choice):
    """Press a button of the open question, and give the question."""
    settle(window)
    (box,) = [each for each in window.findChildren(QMessageBox) if each.isVisible()]
    question = box.text()
    next(each for each in box.buttons() if each.text().replace("&", "") == choice).click()
    settle(window)
    return question


@pytest.fixture
def worked(window):
    window.show_panel("notes").editor.setPlainText("The sign does it.")
    window.state.toggle_pin(Pixel(3, 4))
    window.state.add_region(polygon([(1, 1), (5.5, 1), (5, 7.25)], 48, 64))
    window.state.reference.set(ComparisonReference("Raw", method="raw"))
    return window


def test_notes_and_the_ruler_stay_with_their_capture(worked, saved):
    press(worked, "M")
    worked.state.ruler.set(((0, 0, 1), (0, 0, 2)))
    before, state = worked.state.document.value, worked.state
    worked.open_path(saved[0])
    assert "the notes and comparison of" in answer(worked, "Cancel")
    assert (state.document.value, state.notes.value) == (before, "The sign does it.")
    worked.open_path(saved[0])
    answer(worked, "Discard")
    assert (state.document.value.path, state.notes.value, state.tool.value) == (saved[0], "", "select")
    assert state.ruler.value == ()
    assert (len(state.pins.value), len(state.regions.value)) == (1, 1)


def test_save_writes_a_workspace_and_then_goes_on(worked, capture, pick_file, tmp_path):
    save_capture(crop(capture, (0, 12), (0, 16)), tmp_path / "small.h5")
    pick_file(tmp_path / "kept.gvw")
    worked.open_path(tmp_path / "small.h5")
    assert "the notes, pins, regions and comparison of" in answer(worked, "Save…")
    assert (worked.state.capture.sensor.rows, worked.state.pins.value) == (12, ())
    kept = load_workspace(tmp_path / "kept.gvw")
    assert (kept.view.notes, kept.view.pins, kept.reference.method) == ("The sign does it.", (Pixel(3, 4),), "raw")
    assert kept.view.regions[0].corners == ((1, 1), (5.5, 1), (5, 7.25))
    worked.open_path(tmp_path / "kept.gvw")
    settle(worked)
    assert worked.close(), "nothing has changed since it was saved"


def test_closing_waits_for_a_save_that_succeeds(worked, pick_file, tmp_path):
    pick_file("")
    assert not worked.close()
    answer(worked, "Save…")
    assert worked.isVisible()
    pick_file(tmp_path / "kept.gvw")
    assert not worked.close()
    answer(worked, "Save…")
    assert (worked.isVisible(), (tmp_path / "kept.gvw").exists()) == (False, True)


def test_a_calibration_is_saved_before_its_window_closes(window, pick_file, tmp_path):
    calibration = calibrate(window.context)
    calibration.state.edit("Describing", lambda work: work.with_sensor(replace(work.sensor, serial="A17")))
    settle(window)
    path = pick_file(tmp_path / f"a{WORK_SUFFIX}")
    QTimer.singleShot(0, lambda: calibration.findChild(QMessageBox).defaultButton().click())
    assert not calibration.close()
    wait_until(lambda: not window.context.close_guards, 20)
    assert path.exists()


@pytest.mark.parametrize("busy", [False, True])
def test_a_cycle_that_was_frozen_alive_is_freed_in_the_end(qapp, monkeypatch, busy):
    class Node:
        pass

    node = Node()
    node.itself, alive = node, weakref.ref(node)
    start, cpu_s = time.monotonic(), [0.0]
    monkeypatch.setattr(time, "process_time", lambda: cpu_s[0])
    liveness = Liveness(qapp)
    try:
        del node
        gc.collect()
        assert alive() is not None
        for second in range(1, 125 if busy else 6):
            cpu_s[0] += busy
            liveness.collect(start + second)
            assert alive() is not None or second > (100 if busy else 2), "that long pause comes only when it must"
        assert alive() is None
    finally:
        liveness.stop()
        liveness.deleteLater()
