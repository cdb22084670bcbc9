"""The maps and their regions."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from ghostviewer.core.analysis.counts import ghost_points
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.model.result import Verdict
from ghostviewer.display.layers import LAYERS
from ghostviewer.workflows.session.view_state import Pixel
from tests.app.driving import (
    SHIFT,
    choose,
    click,
    click_pixel,
    colour_at,
    double_click,
    drag,
    hover,
    menu_action,
    pick,
    press,
    scroll,
    settle,
    type_into,
)


def test_hovering_reads_out_every_map(window, ghost):
    maps, result, at = window.panel("maps"), window.state.result, (ghost.row, ghost.col)
    hover(maps.cells[3].view, maps.cells[3].view.position_of(ghost))
    settle(window)
    assert maps.place.text() == f"row {ghost.row}, column {ghost.col}"
    assert maps.cells[0].readout.text() == f"{result.measured_range_m[at]:.3f} m"
    assert maps.cells[1].readout.text() == f"{result.range_m[at]:.3f} m"
    assert float(maps.cells[2].readout.text()) == pytest.approx(LAYERS["glare"].values(result)[at], rel=0.01)


def test_a_pixel_is_painted_where_it_is_clicked_in_its_colour(window, ghost):
    view = window.panel("maps").cells[0].view
    assert colour_at(view, view.position_of(ghost)) == tuple(view.picture.colours[ghost.row, ghost.col, :3])
    click_pixel(window, ghost)
    QTest.keyClick(view, Qt.Key.Key_Left)
    settle(window)
    assert {cell.view.marks.selected for cell in window.panel("maps").cells} == {Pixel(ghost.row, ghost.col - 1)}
    press(window, "Esc")
    assert view.marks.selected is None


def test_pan_and_zoom_are_shared(window):
    first, *others = (cell.view for cell in window.panel("maps").cells)
    anchor, whole = first.position_of(Pixel(10, 20)), first.frame_rect()
    scroll(first, anchor, 5)
    assert first.pixel_at(anchor) == Pixel(10, 20)
    drag(first, anchor, anchor - QPointF(40, 0))
    settle(window)
    assert first.pixel_at(anchor - QPointF(40, 0)) == Pixel(10, 20)
    assert first.frame_rect().width() == pytest.approx(whole.width() * first.shown_part.zoom)
    assert first.shown_part.zoom > 3
    assert {view.shown_part for view in others} == {first.shown_part}
    assert others[0].pixel_at(anchor) == first.pixel_at(anchor)
    assert window.state.selected.value is None
    double_click(others[0])
    settle(window)
    assert first.frame_rect() == whole


def test_any_layer_for_any_echo(window, capture):
    cell, result = window.panel("maps").cells[2], window.state.result
    for layer in LAYERS.values():
        if layer.source(result) is None:
            assert not menu_action(cell.menu, layer.title).isEnabled()
            continue
        pick(cell.menu, layer.title)
        settle(window)
        np.testing.assert_array_equal(cell.view.picture.values, layer.values(result, None, capture.truth(0)))
        assert cell.bar.grab().width() > 20
    pick(cell.menu, "Intensity")
    pick(cell.menu, "Echo", "Echo 2")
    settle(window)
    assert cell.button.text().startswith("Intensity, echo 2 (counts)")
    second = np.where(result.echo_verdict[..., 1] > 0, result.echo_counts[..., 1], np.nan)
    np.testing.assert_array_equal(cell.view.picture.values, second)


def test_a_layer_that_the_method_lacks_is_disabled_and_not_zeros(window):
    window.state.change_settings(method="raw")
    settle(window)
    cell = window.panel("maps").cells[2]
    assert (cell.view.picture, cell.view.message) == (None, "The raw method gives no predicted glare.")
    assert not menu_action(cell.menu, "Glare share").isEnabled()
    assert menu_action(cell.menu, "Intensity").isEnabled()


def test_colours_and_levels(window):
    cell = window.panel("maps").cells[1]
    automatic = cell.bar.shown_scale.levels
    pick(cell.menu, "Colours", "Grey")
    cell.menu.aboutToShow.emit()
    low, high = cell.menu.actions()[-1].defaultWidget().findChildren(QLineEdit)
    type_into(low, "1")
    type_into(high, "9")
    settle(window)
    values, colours = cell.view.picture.values, cell.view.picture.colours
    assert colours[5, 5, 0] == colours[5, 5, 2] == pytest.approx((values[5, 5] - 1) / 8 * 255, abs=1)
    top = QPointF(4, cell.bar.height() / 4)
    hover(cell.bar, top)
    drag(cell.bar, top, top + QPointF(0, cell.bar.height() / 8))  # Half of its travel moves a quarter of the span.
    settle(window)
    assert cell.bar.shown_scale.levels == pytest.approx((1, 7), abs=0.2)
    double_click(cell.bar)
    settle(window)
    assert cell.bar.shown_scale.levels == automatic


def test_a_drawn_region_gives_statistics_and_can_be_ignored(window):
    view, result = window.panel("maps").cells[0].view, window.state.result
    drag(view, view.position_of(Pixel(20, 30)), view.position_of(Pixel(5, 10)), SHIFT)
    settle(window)
    assert view.marks.regions == (Region(5, 10, 20, 30, "R1"),)
    panel, inside = window.panel("regions"), result.range_m[5:21, 10:31]
    assert window.dock_area.docks["regions"].in_view
    name, points, echoes, count, *figures = panel.table.texts()[1]
    assert (name, int(count)) == ("R1", np.isfinite(inside).sum())
    assert int(points) == ghost_points(result)[5:21, 10:31].sum() > 0
    assert int(echoes) == (result.echo_verdict[5:21, 10:31] == Verdict.GHOST).sum()
    expected = [measure(inside) for measure in (np.nanmean, np.nanmedian, np.nanstd, np.nanmin, np.nanmax)]
    assert list(map(float, figures)) == pytest.approx(expected, rel=1e-3)

    click(panel.ignore)
    settle(window)
    assert panel.table.texts()[0][3] == f"{np.isfinite(result.range_m).sum() - int(count):,}"
    rows, cols = np.divmod(window.panel("cloud").view.cloud.pixels, 64)
    assert not ((rows >= 5) & (rows <= 20) & (cols >= 10) & (cols <= 30)).any()
    choose(panel.layer, "Status")
    settle(window)
    assert panel.table.texts()[1][3] == f"{(result.status[5:21, 10:31] == 0).sum():,}"
    click(panel.remove)
    settle(window)
    assert not view.marks.regions


def test_the_region_tool_draws_one_region_with_a_plain_drag(window):
    view = window.panel("maps").cells[0].view
    press(window, "R")
    drag(view, view.position_of(Pixel(40, 50)), QPointF(5000, 5000))
    assert window.state.regions.value == (Region(40, 50, 47, 63, "R1"),)
    assert window.state.tool.value == "select"


def test_a_polygon_is_drawn_corner_by_corner_and_counts_its_own_ghosts(window):
    view, other = (cell.view for cell in window.panel("maps").cells[:2])
    press(window, "Shift+R")
    for corner in (Pixel(10, 5), Pixel(10, 55), Pixel(40, 5), Pixel(10, 5)):
        click(view, view.position_of(corner))
    settle(window)
    (region,) = other.marks.regions
    assert (region.corners, window.state.selected.value) == (((10, 5), (10, 55), (40, 5)), None)
    ghosts = ghost_points(window.state.result)
    assert 0 < int(window.panel("regions").table.texts()[1][1]) == ghosts[region.mask(48, 64)].sum()
    assert ghosts[region.mask(48, 64)].sum() < ghosts[region.window].sum()

    hover(other, other.position_of(Pixel(40, 5)))
    drag(other, other.position_of(Pixel(40, 5)), other.position_of(Pixel(45, 30)))
    settle(window)
    (region,) = view.marks.regions
    assert (region.name, region.bottom) == ("R1", 45)
    assert region.corners[2] == pytest.approx((45, 30), abs=0.5)
    click_pixel(window, Pixel(20, 30))
    assert (window.state.selected.value.row, window.state.selected.value.col) == (20, 30)


def test_a_rectangle_is_resized_and_moved_by_its_handles(window):
    view = window.panel("maps").cells[0].view
    window.state.add_region(Region(10, 10, 19, 29))
    for handle, wanted in (("bottomRight", Region(10, 10, 29, 39, "R1")), ("topLeft", Region(5, 20, 24, 49, "R1"))):
        settle(window)
        start, end = (getattr(view.box_of(each), handle)() for each in (*window.state.regions.value, wanted))
        hover(view, start)
        drag(view, start, end)
        assert window.state.regions.value == (wanted,)


def test_a_click_explains_the_echo_that_its_map_shows(window, ghost):
    for cell, opening in zip(window.panel("maps").cells, ("Ghost", "Real"), strict=False):
        click(cell.view, cell.view.position_of(ghost))
        settle(window)
        assert window.panel("explanation").sentence.text().startswith(opening)
    assert "a ghost of" in window.panel("explanation").sentence.text()
