import time
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from ghostviewer.app.demo.presentation import Presentation
from ghostviewer.app.demo.slide_painter import INSET, STAGE
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.model.result import Verdict
from ghostviewer.display.cloud import GHOST
from ghostviewer.io.capture_file import save_capture
from ghostviewer.simulation import Rig, moving_scene, simulate, simulated_sensor
from ghostviewer.workflows.presenting.story import SURFACE
from ghostviewer.workflows.session.documents import Document, OpenGsf
from tests.app.demo.looking import pixels_of_colour, presented
from tests.app.driving import click, drag, press, settle, take_error, wait_until

KEY = Qt.Key


@pytest.fixture
def saved(empty_window, capture, rig, tmp_path):
    save_capture(replace(capture, gsf=rig.gsf), tmp_path / "a.h5")
    empty_window.open_path(tmp_path / "a.h5")
    settle(empty_window)
    return empty_window


def on_page(tour, x, y):
    return tour.page_transform.map(QPointF(x, y))


def on_inset(tour, row, col):
    return on_page(tour, INSET.left() + 5 * col + 2, INSET.top() + 5 * row + 2)


def test_f11_presents_and_the_keys_stay_in_the_tour(window):
    press(window, "F11")
    tour = window.findChild(Presentation)
    assert tour.isFullScreen()
    tour.activateWindow()
    wait_until(tour.isActiveWindow, 10)
    for key, step in ((KEY.Key_Left, 0), (KEY.Key_Space, 1), (KEY.Key_End, 6), (KEY.Key_Right, 6), (KEY.Key_Up, 5)):
        QTest.keyClick(tour, key)
        assert tour.step == step
    QTest.keyClick(tour, KEY.Key_B)
    assert "bookmarked" in tour.hint
    assert window.state.cloud_style.value.stage == "after"
    QTest.keyClick(tour, KEY.Key_Escape)
    assert not tour.isVisible()


def test_the_ghosts_fade(window):
    tour = presented(window)
    tour.go_to(4)
    tour.started_at = time.monotonic() + 100
    assert pixels_of_colour(tour, GHOST.colour, STAGE) > 3000
    tour.started_at = time.monotonic() - 100
    assert pixels_of_colour(tour, GHOST.colour, STAGE) == 0
    tour.close()


def test_only_simulated_data_is_labelled(window, capture, rig):
    heading, amber = STAGE.adjusted(0, -100, 0, -STAGE.height()), "#3a3018"
    tour = presented(window)
    assert pixels_of_colour(tour, amber, heading) > 1000
    window.state.open(Document(replace(capture, simulated=False, gsf=rig.gsf)))
    tour = presented(window)
    assert pixels_of_colour(tour, amber, heading) == 0
    tour.close()


def test_bookmarks_and_the_photo_outlast_the_tour(saved, tmp_path, pick_file):
    Image.fromarray(np.full((30, 40, 3), (10, 200, 30), np.uint8)).save(pick_file(tmp_path / "photo.png"))
    tour = presented(saved)
    QTest.keyClick(tour, KEY.Key_P)
    tour.go_to(2)
    click(tour, on_inset(tour, 20, 30))
    drag(tour, on_inset(tour, 30, 40), on_inset(tour, 10, 12))
    drag(tour, on_page(tour, 1200, 500), on_page(tour, 1300, 500))
    camera = tour.setup.camera
    QTest.keyClick(tour, KEY.Key_B)
    tour.close()

    tour = presented(saved)
    assert pixels_of_colour(tour, "#0ac81e", STAGE) > 100_000
    tour.go_to(2)
    assert (tour.slide.pixel, tour.setup.region, tour.setup.camera) == ((20, 30), Region(10, 12, 30, 40), camera)
    assert camera is not None
    QTest.keyClick(tour, KEY.Key_R)
    assert tour.setup.region is None
    QTest.keyClick(tour, KEY.Key_X)
    assert pixels_of_colour(tour, "#0ac81e", STAGE) == 0
    tour.close()


def test_what_was_bookmarked_for_the_wipe_goes_to_the_step_that_replaced_it(window, tmp_path):
    (store := tmp_path / "a.tour.json").write_text(
        '{"format": "ghostviewer-tour", "version": 1, "steps": {"wipe": {"camera": {"distance_m": 3.5}}}}'
    )
    first = presented(window)
    tour = Presentation(first.tour, store)
    QTest.keyClick(tour, KEY.Key_End)
    assert tour.setup.camera.distance_m == 3.5
    QTest.keyClick(tour, KEY.Key_R)
    assert tour.setup.camera is None
    tour.close()
    first.close()


def test_a_sequence_rests_during_the_tour(window):
    window.state.open(Document(simulate(moving_scene("child", 40))))
    wait_until(lambda: window.state.result and not window.state.stale.value)
    timeline = window.show_panel("timeline")
    timeline.toggle_playing()
    tour = presented(window)
    assert not timeline.playing
    wait_until(lambda: window.state.survey.idle)
    assert np.isnan(timeline.survey.values("ghost_points")).any()
    tour.close()
    assert not window.state.survey.idle


def test_bad_files_are_reported_and_left_alone(window, tmp_path):
    (store := tmp_path / "a.tour.json").write_text("{ cut short")
    first = presented(window)
    tour = Presentation(first.tour, store)
    assert "a.tour.json" in tour.hint
    QTest.keyClick(tour, KEY.Key_B)
    assert store.read_text() == "{ cut short"
    tour.attach_photo(store)
    assert "cannot be read" in tour.hint
    tour.close()
    first.close()


def test_a_capture_that_cannot_be_corrected_is_refused(window, capture):
    window.state.open(Document(replace(capture, sensor=replace(capture.sensor, trials=None))))
    window.run("present")
    assert "timing" in take_error(window)


def test_a_sensor_of_few_zones_shows_every_echo_and_fades_only_the_ghosts(empty_window):
    rig = Rig(simulated_sensor(8, 8, 200))
    empty_window.state.open(Document(simulate("child", rig)), OpenGsf(rig.gsf, "True GSF"))
    tour = presented(empty_window)
    result = empty_window.state.result
    tour.go_to(1)
    ghosts = [tag.text for tag in tour.moment.zones[0].tags if tag.category == GHOST]
    assert ghosts == [f"{each:.2f} m" for each in result.echo_measured_range_m[result.echo_verdict == Verdict.GHOST]]
    assert GHOST in tour.slide.legend
    assert pixels_of_colour(tour, GHOST.colour, STAGE) > 100 * len(ghosts) > 0
    tour.go_to(4)
    tour.started_at = time.monotonic() - 100
    assert pixels_of_colour(tour, GHOST.colour, STAGE) == 0
    assert pixels_of_colour(tour, SURFACE.colour, STAGE) > 100 * (result.echo_verdict == Verdict.REAL).sum()
    tour.close()
