"""The drive with which the tour opens on the sample."""

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from ghostviewer.app.demo.drive_painter import pane_of, strip_of
from ghostviewer.app.demo.drive_player import DrivePlayer
from ghostviewer.app.demo.presentation import Presentation
from ghostviewer.simulation.drives import drive_rig, simulate_drive
from ghostviewer.workflows.presenting.drive import PHANTOM, drive_frames, telling_frame
from ghostviewer.workflows.presenting.story import Story
from ghostviewer.workflows.presenting.tour import Tour
from tests.app.demo.looking import pixels_of_colour
from tests.app.driving import click, wait_until


@pytest.fixture(scope="module")
def frames():
    return list(drive_frames(simulate_drive(rig=drive_rig(48, 64), frames=5)))


@pytest.fixture
def tour(window, frames):
    shown = window.state.shown.value
    story = Tour(Story(shown.result, shown.frame.truth), shown.frame.data, "name", True)
    tour = Presentation(story, player=DrivePlayer(frames[0], iter(frames[1:]), len(frames)))
    tour.show()
    wait_until(lambda: tour.player.complete)
    yield tour
    tour.close()


def test_it_plays_and_can_be_paused_scrubbed_and_stepped(tour, frames):
    player, on_page = tour.player, tour.page_transform.map
    wait_until(lambda: player.index > 0, 10)
    click(tour, on_page(pane_of(1).center()))
    assert player.paused
    strip, telling = strip_of(2), telling_frame(frames)
    click(tour, on_page(QPointF(strip.left() + (telling + 0.5) / 5 * strip.width(), strip.center().y())))
    assert player.index == telling
    assert pixels_of_colour(tour, PHANTOM.colour, pane_of(0)) > 2000
    QTest.keyClick(tour, Qt.Key.Key_Period)
    assert player.index == telling + 1


def test_it_ends_on_the_frame_in_which_joint_is_blindest(tour, frames):
    QTest.keyClick(tour, Qt.Key.Key_End)
    assert tour.slide.headlines[0].value == f"{max(frame.sights[2].blinded_pixels for frame in frames):,}"
    assert pixels_of_colour(tour, "#1b3150", pane_of(2).adjusted(0, -120, 0, -600)) > 1000  # "Measured data"


def test_a_failure_is_shown_and_what_was_ready_still_plays(tour, frames):
    def failing():
        yield frames[1]
        raise MemoryError

    other = Presentation(tour.tour, player=DrivePlayer(frames[0], failing(), 5))
    wait_until(lambda: other.player.complete and other.player.index == 1, 10)
    assert "memory" in other.hint.lower()
    other.close()
