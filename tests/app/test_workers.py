"""The preview worker and the job queue."""

import threading
import weakref
from dataclasses import replace

import numpy as np
import pytest

from ghostviewer.app.session.engine import Engine
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.workflows.session.documents import ComparisonReference, Document, OpenGsf
from ghostviewer.workflows.session.view_state import Pixel
from tests.app.driving import click, press, settle, take_error, wait_until


@pytest.fixture
def slow(monkeypatch):
    """Corrections report progress, and go no further, until this event is set."""
    go, run = threading.Event(), Engine.run

    def held(self, request, on_stage):
        while not go.wait(0.005):
            on_stage("waiting", 0.25)
        return run(self, request, on_stage)

    monkeypatch.setattr(Engine, "run", held)
    yield go
    go.set()


def test_a_stale_result_is_never_shown_as_current(window, capture, rig):
    state, current = window.state, []

    def check():
        if not state.stale.value:
            current.append(state.result.settings == state.settings.value)

    state.shown.changed.connect(check)
    state.stale.changed.connect(check)
    for sigma in np.linspace(2, 9, 40):
        state.change_settings(detection_sigma=float(sigma))
        assert state.stale.value
        wait_until(lambda: True)
    settle(window)
    assert current
    assert all(current)
    expected = Corrector(capture.sensor, rig.gsf, settings=state.settings.value).correct(capture.frame(0))
    np.testing.assert_array_equal(window.panel("maps").cells[1].view.picture.values, expected.range_m)


def test_a_slow_correction_shows_progress_and_can_be_cancelled(window, slow):
    state, activity, veil = window.state, window.status_bar.correcting, window.panel("maps").veil
    before = state.result
    state.change_settings(echoes=2)
    wait_until(lambda: activity.isVisible() and veil.isVisible())
    assert activity.text.text() == "Correcting: waiting"
    assert activity.bar.value() / activity.bar.maximum() == 0.25
    click(activity.cancel)
    settle(window)
    assert state.result is before
    assert veil.isVisible()
    assert window.status_bar.summary.text().startswith("Out of date")
    slow.set()
    press(window, "F5")
    assert state.result.echo_verdict.shape[-1] == 2
    assert not veil.isVisible()


def test_the_result_of_a_capture_that_was_replaced_is_dropped(window, capture, slow):
    state, seen = window.state, []
    state.change_settings(echoes=2)
    other = Document(capture)
    state.open(other)
    state.shown.changed.connect(lambda: seen.append(state.shown.value.document))
    slow.set()
    settle(window)
    assert seen == [other]


def test_no_panel_keeps_a_closed_captures_cube(empty_window, capture, rig):
    window, cubes = empty_window, []

    def read_frame(index):
        cube = capture.frame(0).copy()
        cubes.append(weakref.ref(cube))
        return cube

    window.state.open(Document(replace(capture, read_frame=read_frame)), OpenGsf(rig.gsf, "True GSF"))
    window.state.selected.set(Pixel(20, 30))
    window.state.reference.set(ComparisonReference("Raw", method="raw"))
    for name, dock in window.dock_area.docks.items():
        window.show_panel(name)
        settle(window)
        dock.close()
    window.state.open(Document(capture))
    settle(window)
    assert [cube() is None for cube in cubes] == [True]


def test_a_failed_correction_is_reported_and_the_next_one_works(window, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Engine, "run", lambda *_: (_ for _ in ()).throw(InputError("the disk went away")))
        window.state.change_settings(echoes=2)
        assert "the disk went away" in take_error(window)
    assert window.state.stale.value
    window.state.change_settings(echoes=3)
    settle(window)
    assert not window.state.stale.value


def test_a_slider_never_cancels_a_long_job_but_its_button_does(window):
    state, outcomes, go = window.state, [], threading.Event()

    def work(job):
        while not go.wait(0.005):
            job.progress("half way", 0.5)
        return threading.current_thread()

    state.jobs.submit("First", work, outcomes.append, on_cancel=lambda: outcomes.append("cancelled"))
    state.jobs.submit("Second", work, lambda thread: outcomes.append((thread.name, threading.current_thread().name)))
    state.change_settings(echoes=2)
    wait_until(lambda: not state.stale.value and window.status_bar.job.isVisible())
    assert window.status_bar.job.text.text() == "First: half way"
    assert not outcomes
    click(window.status_bar.job.cancel)
    wait_until(lambda: outcomes)
    go.set()
    settle(window)
    assert outcomes == ["cancelled", ("ghostviewer-jobs", "MainThread")]
