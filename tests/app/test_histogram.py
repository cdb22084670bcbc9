"""The histogram, the pile-up view and the slices."""

import csv

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.model.result import Verdict
from ghostviewer.workflows.session.view_state import Pixel
from tests.app.driving import CTRL, choose, click, click_pixel, curve, hover, pick, press, scroll, settle


def test_the_pixel_under_the_cursor_shows_its_counts_glare_and_verdicts(window, capture, ghost):
    view, plot, result = window.panel("maps").cells[0].view, window.panel("histogram").plot, window.state.result
    click_pixel(window, Pixel(2, 2))
    hover(view, view.position_of(ghost))
    settle(window)
    counts, at = capture.frame(0)[ghost.row, ghost.col], (ghost.row, ghost.col)
    np.testing.assert_array_equal(curve(plot, "Measured").y, counts)
    glare, real = curve(plot, "Predicted glare"), curve(plot, "Real light")
    assert abs(int(glare.y.argmax()) - int(counts.argmax())) <= 2
    assert real.x[real.y.argmax()] == pytest.approx(result.range_m[at], abs=0.3)
    for title, range_m in (("Ghost", result.measured_range_m[at]), ("Real", result.range_m[at])):
        assert any(band.title == title and band.start < range_m < band.stop for band in plot.bands)
    view.hovered.emit(None)
    settle(window)
    np.testing.assert_array_equal(curve(plot, "Measured").y, capture.frame(0)[2, 2])


def test_axes_and_zoom(window, capture):
    panel, timing = window.panel("histogram"), capture.sensor.timing
    plot, edges = panel.plot, np.arange(201.0)
    for unit, expected in (("bins", edges), ("ns", edges * timing.bin_width_s * 1e9), ("m", timing.range_m(edges))):
        choose(panel.unit, unit)
        settle(window)
        np.testing.assert_allclose(curve(plot, "Measured").x, expected, atol=1e-9)
        assert plot.titles[0].endswith(f"({unit})")

    def heights():
        return np.diff([-plot.position_of(1, counts).y() for counts in (1, 10, 100)])

    assert heights()[1] == pytest.approx(heights()[0])
    click(panel.log)
    settle(window)
    assert heights()[1] == pytest.approx(10 * heights()[0])
    pick(panel.menu, "Show every bin")
    settle(window)
    assert plot.viewRange()[0] == pytest.approx(timing.range_m(np.array([0, 200])))
    scroll(plot.viewport(), plot.rect().center(), 3)
    zoomed = plot.viewRange()[0]
    assert np.ptp(zoomed) < 150 * timing.metres_per_bin
    click_pixel(window, Pixel(3, 3))
    assert plot.viewRange()[0] == zoomed


def test_pins_are_overlaid_and_sums_add_up(window, capture):
    panel, frame = window.panel("histogram"), capture.frame(0)
    click_pixel(window, Pixel(5, 6), CTRL)
    click_pixel(window, Pixel(0, 40))
    press(window, "P")
    np.testing.assert_array_equal(curve(panel.plot, "5, 6").y, frame[5, 6])
    np.testing.assert_array_equal(curve(panel.plot, "0, 40").y, frame[0, 40])
    assert panel.pin.isChecked()
    choose(panel.sum, "3 x 3")
    settle(window)
    np.testing.assert_array_equal(curve(panel.plot, "Measured").y, frame[0:2, 39:42].sum((0, 1)))
    window.state.add_region(Region(10, 10, 29, 39))
    settle(window)
    choose(panel.sum, "R1")
    press(window, "Shift+P")
    np.testing.assert_array_equal(curve(panel.plot, "Measured").y, frame[10:30, 10:40].sum((0, 1)))
    assert panel.subject.text() == "R1: 600 pixels"
    assert [each.title for each in panel.plot.curves] == ["Measured", "Real light, pile-up undone", "Predicted glare"]


def test_copy_and_save_as_csv(window, capture, ghost, pick_file, tmp_path):
    click_pixel(window, Pixel(5, 6), CTRL)
    click_pixel(window, ghost)
    press(window, "Ctrl+Shift+H")
    copied = list(csv.DictReader(QApplication.clipboard().text().splitlines()))
    assert [int(line["measured"]) for line in copied] == capture.frame(0)[ghost.row, ghost.col].tolist()
    assert [int(line["row_5_column_6"]) for line in copied] == capture.frame(0)[5, 6].tolist()
    assert float(copied[30]["range_m"]) == pytest.approx(capture.sensor.timing.range_m(30.5), abs=1e-4)
    pick_file(tmp_path / "out")
    pick(window.panel("histogram").menu, "Save as CSV…")
    settle(window)
    assert list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines())) == copied


def test_a_reflectors_echo_lies_on_the_pileup_curves(window, capture):
    result = window.state.result
    flux = np.where(result.echo_verdict == Verdict.REAL, result.echo_flux, 0)
    row, col, echo = np.unravel_index(abs(flux - 5).argmin(), flux.shape)
    press(window, "Ctrl+2")
    panel = window.panel("pileup")
    assert panel.sentence.text().startswith("Click a pixel")
    click_pixel(window, Pixel(row, col))
    assert f"Of {flux[row, col, echo]:.3g} photons a trial" in panel.sentence.text()
    measured, fitted = curve(panel.echo_plot, "Measured"), curve(panel.echo_plot, "Fitted")
    assert measured.y.max() == capture.frame(0)[row, col].max()
    assert abs(fitted.y - measured.y).sum() < 0.15 * measured.y.sum()
    for plot, tolerance in zip(panel.curve_plots, (0.05, 0.2, 0.35), strict=True):
        model, dot = curve(plot, "Model"), curve(plot, "This echo")
        assert dot.y[0] == pytest.approx(np.interp(dot.x[0], model.x, model.y), rel=tolerance)


def test_slices_show_the_ghost_as_measured_and_predicted_but_not_as_residual(window, capture, ghost):
    frame = capture.frame(0)
    click_pixel(window, ghost)
    press(window, "Ctrl+3")
    panel = window.panel("slices")
    assert panel.place.text() == f"row {ghost.row}"
    measured, glare, residual = (each.view.picture.values[:, ghost.col] for each in panel.line_maps)
    peak = measured.argmax()
    assert measured[peak] == frame[ghost.row, ghost.col].max()
    assert glare[peak] == pytest.approx(measured[peak], rel=0.35)
    assert abs(residual[peak]) < 0.25 * measured[peak]

    choose(panel.kind, "Along a column")
    settle(window)
    view = panel.line_maps[0].view
    assert view.picture.values.shape[1] == 48
    choose(panel.kind, "At one time")
    settle(window)
    time_bin = int(frame[ghost.row, ghost.col].argmax())
    measured, glare, residual = (each.view.picture.values[ghost.row, ghost.col] for each in panel.time_maps)
    assert measured == frame[ghost.row, ghost.col, time_bin]
    assert abs(residual) < 0.25 * glare
    QTest.keyClick(panel.slider, Qt.Key.Key_Right)
    settle(window)
    np.testing.assert_array_equal(panel.time_maps[0].view.picture.values, frame[..., time_bin + 1])
    assert panel.place.text().startswith(f"bin {time_bin + 1}, ")

    choose(panel.kind, "Along a column")
    settle(window)
    click(view, view.position_of(Pixel(3, 7)))
    assert window.state.selected.value == Pixel(7, ghost.col)
