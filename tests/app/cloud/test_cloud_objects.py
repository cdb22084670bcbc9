"""The corridor and the selected object in the cloud."""

import numpy as np
import pytest

from ghostviewer.core.analysis.objects import Corridor
from ghostviewer.display.overlays import CLEAR, UNKNOWN
from tests.app.driving import settle, wait_until


def test_the_corridor_lies_on_the_ground_up_to_its_obstacle(window):
    state, view = window.state, window.panel("cloud").view
    state.corridor.set(Corridor(width_m=0.5))
    wait_until(lambda: state.corridor_check.value is not None, 30)
    settle(window)
    check, added = state.corridor_check.value, view.cloud.part(view.cloud.pixels < 0)
    carpet_m = added.patches_m[added.colours[:, 3] < 255].reshape(-1, 3) @ check.axes.T
    assert carpet_m.max(0) == pytest.approx((0.25, check.floor_m + 0.1, check.after_m), abs=0.01)
    assert {CLEAR, UNKNOWN} & set(view.cloud.scale.extras)
    assert any(words.startswith("Obstacle at") for _, words, _ in view.marks.tags)
    state.corridor.set(None)
    settle(window)
    assert (view.cloud.pixels >= 0).all()
    assert not view.marks.tags


def test_a_selected_phantom_comes_out_of_the_trace_in_a_box(window):
    state, view, survey = window.state, window.panel("cloud").view, window.inspector.survey
    window.show_panel("objects")
    wait_until(lambda: survey.tracks, 30)
    track = next(track for track in survey.tracks if track.kind == "phantom")
    window.inspector.follower.select(track)
    wait_until(lambda: state.selected_echoes.value is not None, 30)
    settle(window)
    cloud, (box,) = view.cloud, view.marks.boxes
    mine = state.selected_echoes.value.reshape(48 * 64, -1)[cloud.pixels, cloud.slots] & (cloud.slots >= 0)
    assert mine.sum() > 10
    assert box.holds(cloud.points_m[mine]).all()
    assert np.all(cloud.colours[mine, 3] >= 200)
    assert track.name in [words for _, words, _ in view.marks.tags]
