"""The cloud and its two renderers."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from ghostviewer.app.widgets.cloud.point_renderer import renderer
from ghostviewer.app.widgets.cloud.view import ruler_text
from ghostviewer.core.analysis.counts import ghost_points
from ghostviewer.core.model.result import Status, Verdict
from ghostviewer.display.camera import camera_showing
from ghostviewer.display.colours import rgb
from ghostviewer.display.layers import STATUS_CATEGORIES, VERDICT_CATEGORIES
from ghostviewer.display.splat import splat
from ghostviewer.workflows.session.view_state import Pixel
from tests.app.driving import choose, click, colour_at, drag, pick, press, scroll, settle

GHOST_COLOUR = rgb(VERDICT_CATEGORIES[Verdict.GHOST].colour)


def painted(view, colour):
    """How many of the widget's pixels have this colour, the legend at its foot left out."""
    image = view.grab().toImage()
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)
    return int((pixels[:-30, :, 2::-1] == colour).all(-1).sum())


def ranges(view):
    return np.sort(np.linalg.norm(view.cloud.points_m, axis=1))


def test_before_and_after_with_ghosts_shown_highlighted_or_hidden(window):
    panel, result = window.panel("cloud"), window.state.result
    view, kept = panel.view, np.sort(result.range_m[np.isfinite(result.range_m)])
    pick(panel.menu, "Blinded zones")
    settle(window)
    assert len(view.cloud.points_m) == len(kept) + ghost_points(result).sum()
    assert painted(view, GHOST_COLOUR) > 200
    press(window, "G")
    assert panel.ghosts.currentText() == "Ghosts hidden"
    np.testing.assert_allclose(ranges(view), kept, rtol=1e-5)
    choose(panel.ghosts, "Ghosts shown")
    press(window, "B")
    assert panel.stage.currentText() == "Before"
    np.testing.assert_allclose(ranges(view), np.sort(result.measured_range_m[result.brightest_echo >= 0]), rtol=1e-5)
    assert painted(view, GHOST_COLOUR) == 0


def test_colour_echoes_verdicts_size_and_guides(window):
    panel, result = window.panel("cloud"), window.state.result
    view, real = panel.view, rgb(VERDICT_CATEGORIES[Verdict.REAL].colour)
    pick(panel.menu, "Blinded zones")
    pick(panel.menu, "Colour by", "Verdict")
    pick(panel.menu, "Echoes", "All echoes")
    settle(window)
    assert view.cloud.scale.layer.title == "Verdict"
    assert len(view.cloud.points_m) == (result.echo_kept | (result.echo_verdict == Verdict.GHOST)).sum()
    pick(panel.menu, "Echoes", "Echo 2")
    settle(window)
    assert set(view.cloud.slots) == {1}
    small = painted(view, real)
    pick(panel.menu, "Point size", "6")
    settle(window)
    assert painted(view, real) > 1.5 * small > 0
    pick(panel.menu, "Verdicts", "Real")
    settle(window)
    assert painted(view, real) == 0
    assert [text for guide in view.guides for text, _ in guide.labels][:2] in (["1 m", "2 m"], ["2 m", "4 m"])
    pick(panel.menu, "Range grid")
    pick(panel.menu, "Sensor frustum")
    settle(window)
    assert [text for guide in view.guides for text, _ in guide.labels] == ["Sensor"]


def test_blinded_pixels_never_look_like_free_space(window):
    shown = window.state.shown.value
    status, best = shown.result.status.copy(), shown.result.best_echo.copy()
    status[2:8, 2:8], best[2:8, 2:8] = Status.BLINDED, -1
    window.state.shown.set(replace(shown, result=replace(shown.result, status=status, best_echo=best)))
    settle(window)
    blinded, view = STATUS_CATEGORIES[Status.BLINDED], window.panel("maps").cells[1].view
    assert colour_at(view, view.position_of(Pixel(4, 4))) == rgb(blinded.colour)
    assert painted(window.panel("cloud").view, rgb(blinded.colour)) > 100
    assert (window.panel("cloud").view.cloud.slots < 0).sum() < 30  # An outline, and no surface of 36 points.
    assert blinded in view.picture.scale.extras
    assert blinded in window.panel("cloud").view.cloud.scale.extras


def test_named_views_orbit_pan_and_zoom(window):
    view = window.panel("cloud").view

    def moves(step_m):
        target = np.array(view.camera.target_m)
        step = view.position_of(target + step_m) - view.position_of(target)
        return np.sign(round(step.x())), np.sign(round(step.y()))

    right, down, away = np.eye(3)
    for key, expected in (
        ("1", [(1, 0), (0, 1), (0, 0)]),
        ("2", [(1, 0), (0, 0), (0, -1)]),
        ("3", [(0, 0), (0, 1), (1, 0)]),
    ):
        press(window, key)
        assert [moves(right), moves(down), moves(away)] == expected
    pick(window.panel("cloud").view_menu, "Front")
    settle(window)
    middle, start = QPointF(view.rect().center()), view.camera
    drag(view, middle, middle + QPointF(40, 0))
    assert moves(-away)[0] == 1  # The near side follows the hand.
    drag(view, middle, middle + QPointF(30, 20), button=Qt.MouseButton.RightButton)
    assert (view.position_of(np.array(start.target_m)) - middle - QPointF(30, 20)).manhattanLength() < 3
    scroll(view, middle, 2)
    assert window.state.camera.value.distance_m < start.distance_m
    assert window.state.selected.value is None


def test_the_ruler_measures_between_two_points(window):
    view = window.panel("cloud").view
    press(window, "M")
    ends = []
    for index in (300, 2000):
        at = view.position_of(view.cloud.points_m[index])
        ends.append(view.cloud.points_m[view.point_at(at)])
        click(view, at)
    expected = f"{np.sqrt(((ends[0] - ends[1]) ** 2).sum()):.3f} m"
    assert ruler_text(view.marks.ruler) == expected
    assert window.status_bar.summary.text() == f"Distance: {expected}"
    assert window.state.selected.value is None
    press(window, "Esc")
    assert not view.marks.ruler


@pytest.mark.parametrize("size_px", [1, 3])
def test_opengl_draws_what_numpy_draws(opengl, size_px):
    random = np.random.default_rng(0)
    points_m = random.normal((0, 0, 5), (1, 0.3, 1), (3000, 3)).astype(np.float32)
    colours = np.c_[random.integers(0, 256, (3000, 3)), np.full(3000, 255)].astype(np.uint8)
    camera = camera_showing(points_m)
    drawn = opengl.draw(points_m, colours, camera, 301, 200, size_px)
    expected = splat(points_m, colours, camera, 301, 200, size_px=size_px)
    assert opengl.uses_opengl
    assert (drawn == expected).all(-1)[expected[..., 3] > 0].mean() > 0.95


def test_the_window_draws_its_cloud_through_opengl(opengl, window, monkeypatch):
    monkeypatch.setattr("ghostviewer.app.widgets.cloud.point_renderer.splat", None)
    press(window, "1")
    assert painted(window.panel("cloud").view, GHOST_COLOUR) > 200


def test_without_opengl_the_cloud_is_still_drawn(window, monkeypatch):
    monkeypatch.setattr("PySide6.QtGui.QOpenGLContext.create", lambda _: False)
    renderer.make_surface()
    renderer.start_opengl()
    assert not renderer.uses_opengl
    renderer.stop_opengl()
    assert painted(window.panel("cloud").view, GHOST_COLOUR) > 200
