"""Sequences."""

from dataclasses import replace

import numpy as np
import pytest

from ghostviewer.app.session import sequence
from ghostviewer.core.analysis.counts import ghost_points
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.pipeline.corrector import KEY_FRAME_STEP, Corrector
from ghostviewer.simulation import moving_scene, simulate
from ghostviewer.workflows.session.documents import Document, OpenGsf
from tests.app.driving import click, click_pixel, curve, press, settle, take_error, type_into, wait_until


@pytest.fixture(scope="module")
def moving(rig):
    capture = simulate(moving_scene("child", 4), rig)
    frames = [capture.frame(index) for index in range(4)]
    return replace(capture, read_frame=frames.__getitem__, read_truth=None, frame_times_s=np.arange(4) / 50)


@pytest.fixture
def timeline(empty_window, moving, rig):
    empty_window.state.open(Document(moving), OpenGsf(rig.gsf, "True GSF"))
    settle(empty_window)
    return empty_window.panel("timeline")


@pytest.mark.parametrize("room_bytes", [1e9, 0])
def test_ghosts_per_frame_and_a_pixels_history(empty_window, request, moving, rig, monkeypatch, room_bytes):
    monkeypatch.setattr(sequence, "_MOST_KEPT_BYTES", room_bytes)
    timeline, ghost = request.getfixturevalue("timeline"), sequence.Pixel(20, 30)
    corrector = Corrector(moving.sensor, rig.gsf, settings=empty_window.state.settings.value)
    results = [corrector.correct_frame(moving, index) for index in range(4)]
    click(timeline.history)
    click_pixel(empty_window, ghost)
    assert curve(timeline.plot, "Ghost points").y.tolist() == [ghost_points(each).sum() for each in results]
    assert curve(timeline.history_plot, "Corrected").y.tolist() == [each.range_m[20, 30] for each in results]
    assert curve(timeline.history_plot, "Measured").y.tolist() == [each.measured_range_m[20, 30] for each in results]
    empty_window.state.change_settings(method="raw")
    settle(empty_window)
    assert not curve(timeline.plot, "Ghost points").y.any()


def test_step_and_seek(empty_window, timeline, moving):
    state = empty_window.state
    click(timeline.next)
    press(empty_window, ".")
    assert state.shown.value.frame.data is moving.frame(2)
    assert timeline.number.value() == 2
    press(empty_window, ",")
    assert timeline.slider.value() == 1
    click(timeline.plot.viewport(), timeline.plot.position_of(3))
    press(empty_window, ".")
    assert state.shown.value.frame.index == 3
    type_into(timeline.number, "0")
    settle(empty_window)
    assert state.shown.value.frame.index == 0


def test_play_shows_every_frame_then_stops_or_loops(empty_window, timeline):
    state, seen = empty_window.state, []
    state.shown.changed.connect(lambda: seen.append(state.shown.value.frame.index))
    press(empty_window, "Space")
    wait_until(lambda: not timeline.playing)
    assert seen == [1, 2, 3]
    click(timeline.loop)
    click(timeline.play)
    wait_until(lambda: len(seen) >= 9)
    click(timeline.play)
    assert seen[3:9] == [0, 1, 2, 3, 0, 1]
    assert not timeline.playing


def test_frames_load_on_demand_and_a_bad_one_is_named(empty_window, moving):
    read = []

    def read_frame(index):
        read.append(index)
        if index == 700:
            raise InputError("long.h5, frame 700: it is damaged")
        return moving.frame(index % 4)

    state = empty_window.state
    state.open(Document(replace(moving, frame_count=1000, read_frame=read_frame, frame_times_s=None)))
    empty_window.dock_area.docks["timeline"].close()
    state.go_to_frame(500)
    settle(empty_window)
    assert read == [0, 500, 500 - 500 % KEY_FRAME_STEP]
    state.go_to_frame(700)
    assert "frame 700: it is damaged" in take_error(empty_window)
    assert state.stale.value
