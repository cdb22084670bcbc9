import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from ghostviewer.app.demo import sandbox as sandbox_window
from ghostviewer.app.demo.sandbox import Sandbox
from ghostviewer.core.model.capture import Label
from ghostviewer.io.inputs.readers import load_capture
from tests.app.driving import choose, click, settle, wait_until


@pytest.fixture
def sandbox(empty_window, monkeypatch):
    monkeypatch.setattr(sandbox_window, "FULL_SIZE", (48, 64, 200))
    empty_window.run("sandbox")
    sandbox = empty_window.findChild(Sandbox)
    wait_until(lambda: sandbox.settled)
    yield sandbox
    for each in empty_window.findChildren(Sandbox):
        each.close()


def figures(sandbox):
    wait_until(lambda: sandbox.settled)
    return [int(text.replace(",", "")) for text in sandbox.views.figures]


def sign_m(truth):
    return truth.range_m[truth.label == Label.RETROREFLECTOR].min()


def test_each_knob_changes_what_is_shown(sandbox):
    choose(sandbox.scene, "Stop sign")
    before, after = figures(sandbox)
    assert before > 20 * max(after, 10)
    dark = sandbox.views.story.result.background.mean()
    for knob in (sandbox.dirt, sandbox.sun):
        QTest.keyClick(knob.slider, Qt.Key.Key_End)
    assert figures(sandbox)[0] > 1.1 * before
    assert sandbox.views.story.result.background.mean() > dark + 10
    for value in range(300, 701, 50):
        sandbox.sign.slider.setValue(value)
    figures(sandbox)
    assert sign_m(sandbox.views.story.truth) == pytest.approx(7, abs=0.05)
    choose(sandbox.method, "Raw")
    assert len(set(figures(sandbox))) == 1


def test_it_saves_and_opens_what_the_knobs_say(sandbox, empty_window, tmp_path, pick_file):
    choose(sandbox.scene, "Stop sign")
    sandbox.sign.slider.setValue(300)
    pick_file(tmp_path / "mine.h5")
    click(sandbox.save_button)
    settle(empty_window)
    assert sandbox.status.text() == f"Saved {tmp_path / 'mine.h5'}"
    saved = load_capture(tmp_path / "mine.h5")
    assert saved.simulated
    assert saved.gsf is not None
    assert sign_m(saved.truth(0)) == pytest.approx(3, abs=0.05)
    click(sandbox.open_button)
    settle(empty_window)
    assert (empty_window.state.shown.value.frame.data == saved.frame(0)).all()
