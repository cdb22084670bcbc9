"""The user's own work is neither lost in silence nor carried into another capture."""

import gc
import time
import weakref

import pytest
from PySide6.QtWidgets import QMessageBox

from ghostviewer.app.shell.liveness import Liveness
from ghostviewer.core.analysis.regions import Region
from ghostviewer.workflows.session.documents import Reference
from ghostviewer.workflows.session.view_state import Pixel
from tests.app.driving import settle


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
    window.state.add_region(Region(1, 1, 5, 5))
    window.state.reference.set(Reference("Raw", method="raw"))
    return window


def test_closing_waits_for_a_save_that_succeeds(worked, pick_file, tmp_path):
    pick_file("")
    assert not worked.close()
    answer(worked, "Save…")
    assert worked.isVisible()
    pick_file(tmp_path / "kept.gvw")
    assert not worked.close()
    answer(worked, "Save…")
    assert (worked.isVisible(), (tmp_path / "kept.gvw").exists()) == (False, True)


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
