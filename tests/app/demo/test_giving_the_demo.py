"""The walk-through of docs/demos.md, on the sample that comes with the package."""

import pytest
from numba.core import event
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from ghostviewer.app.demo.slide_painter import STAGE
from ghostviewer.app.shell import launch
from ghostviewer.cli.main import main
from ghostviewer.core.analysis.metrics import score
from ghostviewer.core.model.capture import Label
from ghostviewer.display.cloud import GHOST
from ghostviewer.workflows.presenting import drive_cache
from ghostviewer.workflows.presenting.story import RECOVERED
from ghostviewer.workflows.presenting.tour import STEPS
from tests.app.demo.looking import pixels_of_colour, shown_tour
from tests.app.driving import settle


@pytest.fixture
def launched(monkeypatch):
    """The windows that commands open. The test's own event loop stands in for the program's."""
    windows = []

    def run_window(_, start, prepare):
        windows.append(launch.open_window(start))
        prepare(windows[-1].context)

    monkeypatch.setattr(drive_cache, "SIZE", (48, 64))
    monkeypatch.setattr(drive_cache, "FRAMES", 2)
    monkeypatch.setattr(launch, "run_window", run_window)
    monkeypatch.setattr("ghostviewer.cli.window.start_qt", lambda headless: None)
    yield windows
    for window in windows:
        window.closed.emit()
        window.shut_down()
        window.deleteLater()


def test_giving_the_demo(launched, tmp_path, pick_file):
    assert main(["demo"]) == 0
    (window,) = launched
    tour, seen = shown_tour(window), {}
    with event.install_recorder("numba:compiler_lock") as compiled:
        for step in STEPS:
            tour.started_at -= 16
            colours = [pixels_of_colour(tour, category.colour, STAGE) for category in (GHOST, RECOVERED)]
            seen[step] = (tour.accessibleDescription(), *colours)
            QTest.keyClick(tour, Qt.Key.Key_Right)
    assert not compiled.buffer

    assert "drives past a sign" in seen["scene"][0]
    assert seen["reported"][1] > 10_000
    assert seen["reported"][2] == seen["reveal"][1] == 0
    assert seen["reveal"][2] > 1000
    assert "that is glare" in seen["pixel"][0]
    story = tour.tour.story
    before, after = (score(ranges, story.truth) for ranges in (story.result.measured_range_m, story.result.range_m))
    assert story.phantom[story.truth.label == Label.WEAK_OBJECT].mean() > 0.85
    assert before.false_points > 50 * after.false_points
    assert after.weak_kept > 0.9

    QTest.keyClick(tour, Qt.Key.Key_Escape)
    path = pick_file(tmp_path / "handout.html")
    window.run("share.report")
    settle(window)
    assert f"{before.false_points:,} without correction" in path.read_text()
