"""The cloud and its two renderers."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from ghostviewer.app.widgets.cloud.point_renderer import renderer
from ghostviewer.app.widgets.cloud.section import SectionHandles
from ghostviewer.app.widgets.cloud.view import ruler_text
from ghostviewer.core.analysis.counts import counts_of, ghost_points
from ghostviewer.core.analysis.regions import polygon
from ghostviewer.core.model.result import Status, Verdict
from ghostviewer.display.camera import camera_showing
from ghostviewer.display.cloud import cloud_of
from ghostviewer.display.colours import rgb
from ghostviewer.display.drawing import Look, draw_cloud
from ghostviewer.display.layers import STATUS_CATEGORIES, VERDICT_CATEGORIES
from ghostviewer.simulation import simulate
from ghostviewer.workflows.session.documents import Document
from ghostviewer.workflows.session.view_state import Pixel
from tests.app.driving import choose, click, colour_at, drag, pick, press, scroll, settle

GHOST_COLOUR = rgb(VERDICT_CATEGORIES[Verdict.GHOST].colour)


def painted(view, colour):
    """How many of the widget's pixels have this colour in any shade, the legend at its foot left out."""
    image = view.grab().toImage()
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)
    pixels = pixels[:-30, :, 2::-1].astype(float)
    shade = pixels.max(-1, keepdims=True) / max(colour)
    return int(((abs(pixels - shade * colour) < 3).all(-1) & (shade[..., 0] > 0.3)).sum())


def ranges(view):
    return np.sort(np.linalg.norm(view.cloud.points_m[view.cloud.colours[:, 3] == 255], axis=1))


def test_before_and_after_with_ghosts_shown_highlighted_or_hidden(window):
    panel, result = window.panel("cloud"), window.state.result
    view, kept = panel.view, np.sort(result.range_m[np.isfinite(result.range_m)])
    pick(panel.menu, "Blinded zones")
    settle(window)
    doubtful = (result.echo_verdict == Verdict.DOUBTFUL).any(-1).sum()
    assert len(view.cloud.points_m) == len(kept) + ghost_points(result).sum() + doubtful
    assert painted(view, GHOST_COLOUR) == 0
    press(window, "B")
    assert painted(view, GHOST_COLOUR) > 2000
    press(window, "B")
    press(window, "G")
    assert panel.ghosts.currentText() == "Ghosts hidden"
    assert len(view.cloud.points_m) == len(kept) + doubtful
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
    pick(panel.menu, "Solid surfaces")
    pick(panel.menu, "Colour by", "Verdict")
    pick(panel.menu, "Echoes", "All echoes")
    settle(window)
    assert view.cloud.scale.layer.title == "Verdict"
    hidden = Verdict.NONE, *window.state.cloud_style.value.hidden_verdicts
    assert len(view.cloud.points_m) == np.isin(result.echo_verdict, hidden, invert=True).sum()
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
    cloud = window.panel("cloud").view.cloud
    assert (cloud.colours[cloud.slots < 0, 3] == 255).sum() < 30  # An outline, and no surface of 36 points.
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


def test_a_handle_of_the_section_box_cuts_the_cloud(window):
    panel = window.panel("cloud")
    view, whole = panel.view, len(panel.view.cloud.points_m)
    press(window, "2")
    click(panel.section_button)
    settle(window)
    box, camera = window.state.cloud_style.value.section, view.camera
    far_face, target_m = SectionHandles(box, camera, view.width(), view.height()).places[5], np.array([0, 0, 5.0])
    drag(view, QPointF(*far_face), QPointF(far_face[0], view.position_of(target_m).y()))
    settle(window)
    cut = window.state.cloud_style.value.section
    assert cut.high_m == pytest.approx((*box.high_m[:2], 5), abs=0.01)
    assert (cut.low_m, view.camera) == (box.low_m, camera)
    assert 4.8 < view.cloud.points_m[:, 2].max() <= cut.high_m[2]
    click(panel.section_button)
    settle(window)
    assert len(view.cloud.points_m) == whole


def test_a_region_is_outlined_with_its_ghost_points(window):
    view, result = window.panel("cloud").view, window.state.result
    region = polygon([(10, 5), (40, 5), (40, 50)], 48, 64)
    window.state.add_region(region)
    settle(window)
    count = counts_of(result, region.mask(48, 64)).ghost_points
    assert [words for _, words, _ in view.marks.tags] == [f"R1: {count} ghost points"]
    outlined = view.cloud.pixels[(view.cloud.colours[:, :3] == 255).all(1)]
    assert count > 0
    assert len(outlined) > 80
    assert region.mask(48, 64).take(outlined).all()


def test_the_camera_and_the_section_are_fitted_to_a_new_capture(window, rig):
    view = window.panel("cloud").view
    click(window.panel("cloud").section_button)
    indoors_m = view.camera.distance_m
    window.state.open(Document(replace(simulate("street", rig), gsf=rig.gsf)))
    settle(window)
    assert view.section is None
    assert view.camera == camera_showing(view.cloud.points_m)
    assert view.camera.distance_m > 1.2 * indoors_m


@pytest.mark.parametrize("look", [Look(), Look(3, solid=False, shaded=False)])
def test_opengl_draws_what_our_own_loops_draw(opengl, window, look):
    cloud = cloud_of(window.state.result)
    for view in ("oblique", "top"):
        camera = camera_showing(cloud.points_m, view)
        drawn, expected = opengl.draw(cloud, camera, 301, 200, look), draw_cloud(cloud, camera, 301, 200, look)
        assert opengl.uses_opengl
        assert (abs(drawn.astype(int) - expected) < 12).all(-1)[expected[..., 3] > 0].mean() > 0.95


def test_the_window_draws_its_cloud_through_opengl(opengl, window, monkeypatch):
    monkeypatch.setattr("ghostviewer.app.widgets.cloud.point_renderer.fill_in_software", None)
    press(window, "B")
    assert painted(window.panel("cloud").view, GHOST_COLOUR) > 200


def test_without_opengl_the_cloud_is_still_drawn(window, monkeypatch):
    monkeypatch.setattr("PySide6.QtGui.QOpenGLContext.create", lambda _: False)
    renderer.make_surface()
    renderer.start_opengl(even_in_software=True)
    assert not renderer.uses_opengl
    renderer.stop_opengl()
    press(window, "B")
    assert painted(window.panel("cloud").view, GHOST_COLOUR) > 200
