"""Opening files, and saying what is missing."""

import inspect
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QDialog, QDialogButtonBox, QLabel, QPushButton

from ghostviewer.app.commands.parametric_dialog import ParametricDialog
from ghostviewer.app.commands.table import COMMANDS
from ghostviewer.app.context import Context
from ghostviewer.app.panels.table import DEFAULT_PANELS, PANELS
from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.choosing import GSF_FILES, ask_save_file
from ghostviewer.app.widgets.errors import log_path, log_to_file
from ghostviewer.core.analysis.counts import ghost_points
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.model.capture import EchoList
from ghostviewer.core.model.gsf import parametric_gsf
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.display.layers import LAYERS
from ghostviewer.display.picture import MapChoice
from ghostviewer.io.capture_file import save_capture
from ghostviewer.io.gsf_file import save_gsf
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.simulation import simulate, simulated_sensor
from ghostviewer.workflows.session.documents import ComparisonReference, Document, OpenGsf
from ghostviewer.workflows.session.view_state import Pixel
from tests.app.driving import (
    LEFT,
    NO_KEYS,
    click,
    click_pixel,
    colour_at,
    curve,
    cut_labels,
    pick,
    press,
    settle,
    take_error,
    type_into,
)


def notices(window):
    return " ".join(each.text() for each in window.notice_bar.findChildren(QLabel) if each.isVisible())


def drop(window, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    enter = QDragEnterEvent(QPointF(400, 300), Qt.DropAction.CopyAction, data, LEFT, NO_KEYS)
    QApplication.sendEvent(window, enter)
    assert enter.isAccepted()
    QApplication.sendEvent(window, QDropEvent(QPointF(400, 300), Qt.DropAction.CopyAction, data, LEFT, NO_KEYS))
    settle(window)


def test_default_layout_shows_the_correction(window, capture, rig):
    expected = Corrector(capture.sensor, rig.gsf, settings=window.state.settings.value).correct(capture.frame(0))
    assert {name for name, dock in window.dock_area.docks.items() if dock.isVisible()} == set(DEFAULT_PANELS)
    cells = window.panel("maps").cells
    for cell, name in zip(cells, ("measured_range", "range", "glare", "confidence"), strict=True):
        assert cell.button.text().startswith(f"{LAYERS[name].title} ({LAYERS[name].unit})")
        np.testing.assert_array_equal(cell.view.picture.values, LAYERS[name].values(expected))
    assert cells[0].bar.shown_scale.levels == cells[1].bar.shown_scale.levels
    assert f"{ghost_points(expected).sum():,} ghost points removed" in window.status_bar.summary.text()
    assert window.bars.simulated.isVisible()
    assert "simulated" in window.windowTitle()


def test_measured_data_is_not_called_simulated(window, capture):
    window.state.open(Document(replace(capture, simulated=False)))
    assert not window.bars.simulated.isVisible()
    assert "simulated" not in window.windowTitle()


def test_open_from_the_menu_then_from_recent_files(empty_window, saved, pick_file, capture):
    window = empty_window
    pick_file(saved[0])
    press(window, "Ctrl+O")
    pick_file(saved[1])
    press(window, "Ctrl+G")
    assert window.panel("parameters").gsf_name.text() == "true.gsf.h5"
    assert ghost_points(window.state.result).any()
    window.state.open(Document(capture))
    pick(window.bars.recent_menu, str(saved[0]))
    settle(window)
    assert window.windowTitle().startswith("roadworks.h5")
    assert window.state.gsf.value.path == saved[1]


def test_a_capture_and_its_gsf_can_be_dropped_together(empty_window, saved):
    drop(empty_window, saved[1], saved[0])
    assert empty_window.state.document.value.path == saved[0]
    assert ghost_points(empty_window.state.result).any()


def test_a_bad_file_leaves_what_was_open(window, saved, tmp_path):
    before = window.state.shown.value
    cut = tmp_path / "<b>cut.h5"
    cut.write_bytes(saved[0].read_bytes()[:5000])
    drop(window, cut)
    assert window.error_box.textFormat() == Qt.TextFormat.PlainText
    assert "<b>cut.h5: it is damaged or cut short" in take_error(window)
    save_gsf(parametric_gsf(5, 6), tmp_path / "small.gsf.h5")
    drop(window, tmp_path / "small.gsf.h5")
    assert "small.gsf.h5: the GSF is for 5 x 6 pixels" in take_error(window)
    assert window.state.shown.value is before
    assert window.state.gsf.value.title == "True GSF"
    assert not window.state.stale.value


def test_a_captures_own_gsf_does_not_pass_to_the_next(empty_window, capture, rig):
    empty_window.state.open(Document(replace(capture, gsf=rig.gsf)))
    assert empty_window.state.gsf.value.gsf is rig.gsf
    empty_window.state.open(Document(capture))
    assert empty_window.state.gsf.value is None


def test_without_a_gsf_ranges_show_and_a_parametric_one_is_offered(empty_window, capture):
    window = empty_window
    window.state.open(Document(capture))
    settle(window)
    assert "There is no GSF" in notices(window)
    measured, corrected, glare, _ = (cell.view for cell in window.panel("maps").cells)
    assert np.nanmax(corrected.picture.values - measured.picture.values) > 0.1  # Pile-up is undone.
    assert (glare.picture, glare.message) == (None, "Predicted glare needs a GSF.")
    assert curve(window.panel("histogram").plot, "Measured").y.any()

    click(next(each for each in window.notice_bar.findChildren(QPushButton) if each.text() == "Parametric GSF…"))
    settle(window)
    dialog = window.findChild(ParametricDialog)
    type_into(dialog.editors["outscatter"].box, "20", Qt.Key.Key_Tab)
    settle(window)
    assert window.state.gsf.value.gsf.outscatter_ratio(24, 32) == pytest.approx(0.2, abs=0.01)
    assert glare.picture is not None
    assert "There is no GSF" not in notices(window)
    click(dialog.buttons.button(QDialogButtonBox.StandardButton.Cancel))
    assert window.state.gsf.value is None


def test_histograms_show_when_nothing_is_known_of_the_sensor(empty_window, capture):
    window = empty_window
    window.state.open(Document(replace(capture, sensor=Sensor(*capture.sensor.shape))))
    settle(window)
    assert "bin width, time zero, dead time, trial count, pulse" in notices(window)
    click_pixel(window, Pixel(20, 30))
    plot = window.panel("histogram").plot
    np.testing.assert_array_equal(curve(plot, "Measured").y, capture.frame(0)[20, 30])
    assert plot.titles[0] == "Time (bins)"
    for name in PANELS:
        window.show_panel(name)
        settle(window)
    window.state.set_sensor(capture.sensor)
    settle(window)
    assert np.isfinite(window.state.result.range_m).any()
    assert "bin width" not in notices(window)


def test_without_a_lens_only_the_cloud_is_missing(window, capture):
    window.state.set_sensor(replace(capture.sensor, lens=None))
    settle(window)
    assert "lacks a lens" in window.panel("cloud").view.message
    assert window.panel("maps").cells[1].view.picture is not None


def test_drift_is_reported(window, rig):
    assert window.panel("parameters").fit.text() == "● Good"
    assert not notices(window)
    dirty = replace(rig, optics=replace(rig.optics, dirt=2))
    window.state.open(Document(simulate("roadworks", dirty)), OpenGsf(rig.gsf, "Stale"))
    settle(window)
    assert window.state.result.fit.warnings
    assert window.state.result.fit.warnings[0] in notices(window)
    assert window.panel("parameters").fit.text() in ("● Fair", "● Poor")


def test_a_fault_points_to_the_log_that_holds_its_traceback(window):
    import logging

    handler = log_to_file()
    window.state.jobs.submit("Dividing", lambda job: 1 / 0)
    text = take_error(window)
    logging.getLogger("ghostviewer").removeHandler(handler)
    handler.close()
    assert "Dividing failed" in text
    assert str(log_path()) in text
    assert "Traceback" in log_path().read_text()


def test_every_panel_is_one_click_away_and_fits_a_small_screen(window, ghost):
    click_pixel(window, ghost)
    for name, button in window.bars.panel_buttons.items():
        click(button)
        settle(window)
        dock = window.dock_area.docks[name]
        assert dock.in_view
        assert button.isChecked()
        assert window.dock_area.rect().contains(dock.geometry())
    assert (window.width(), window.height()) == (1366, 768)
    assert window.minimumSizeHint().width() <= 1200
    assert window.minimumSizeHint().height() <= 700
    window.run("layout.reset")
    assert {name for name, dock in window.dock_area.docks.items() if dock.isVisible()} == set(DEFAULT_PANELS)


def test_a_floated_cloud_is_still_drawn(window):
    view = window.panel("cloud").view
    window.dock_area.docks["cloud"].setFloating(True)
    settle(window)
    assert colour_at(view, view.rect().center()) != colour_at(view, QPoint(1, 1))
    window.run("layout.reset")


def test_the_theme_changes_every_kind_of_view(window):
    views = window.panel("histogram").plot, window.panel("cloud").view, window.panel("parameters")
    window.run("theme.dark")
    settle(window)
    assert all(max(colour_at(view, QPoint(1, 1))) < 60 for view in views)
    window.run("theme.light")
    settle(window)
    assert all(min(colour_at(view, QPoint(1, 1))) > 200 for view in views)


def test_the_theme_follows_the_system(empty_window, monkeypatch):
    hints = QApplication.styleHints()
    empty_window.run("theme.system")
    monkeypatch.setattr(type(hints), "colorScheme", lambda _: Qt.ColorScheme.Dark)
    hints.colorSchemeChanged.emit(Qt.ColorScheme.Dark)
    assert theme.colours.value is theme.DARK


def test_every_command_resolves_to_a_function_that_takes_the_context_and_its_arguments():
    for command in COMMANDS.values():
        signature = inspect.signature(command.resolve())
        signature.bind("context", *command.arguments)
        assert next(iter(signature.parameters.values())).annotation is Context, command.name


def test_the_help_sheet_lists_every_key_and_no_key_is_taken_twice(empty_window):
    keyed = [command for command in COMMANDS.values() if command.key]
    assert len({command.key for command in keyed}) == len(keyed)
    press(empty_window, "F1")
    sheet = next(each for each in empty_window.findChildren(QDialog) if each.windowTitle() == "Keys and mouse")
    texts = {each.text() for each in sheet.findChildren(QLabel)}
    assert {command.title.replace("&", "").rstrip("…") for command in keyed} <= texts
    assert sheet.height() < 700
    sheet.close()


def test_a_list_of_echoes_shows_in_every_panel(window, capture, ghost):
    result, timing = window.state.result, capture.sensor.timing
    times = np.nan_to_num(timing.time_bins(result.echo_measured_range_m))
    echoes = EchoList(np.array(result.echo_counts), times, np.full_like(times, 1.8))
    window.state.open(Document(replace(capture, read_frame=lambda _: echoes)))
    settle(window)
    click_pixel(window, ghost)
    assert window.panel("explanation").sentence.text().startswith("Ghost:")
    assert [each.title for each in window.panel("histogram").plot.curves][-1] == "Predicted glare"
    for name in PANELS:
        window.show_panel(name)
        settle(window)
    assert window.panel("slices").line_maps[0].view.message == "A list of echoes has no cube."
    window.state.change_settings(method="photographic")
    settle(window)
    assert "needs histograms" in notices(window)


@pytest.mark.parametrize("shape", [(1, 1, 64), (1, 9, 64), (48, 64, 200)])
def test_a_frame_without_any_light_shows_in_every_panel(empty_window, capture, shape):
    window, sensor = empty_window, simulated_sensor(*shape)
    dark = replace(capture, sensor=sensor, read_frame=lambda _: np.zeros(shape, np.uint32), read_truth=None)
    window.state.open(Document(dark), OpenGsf(parametric_gsf(*shape[:2]), "Guess"))
    window.state.reference.set(ComparisonReference("Raw", method="raw"))
    settle(window)
    window.show_panel("maps")  # A small sensor opens on its zones.
    settle(window)
    click_pixel(window, Pixel(0, 0))
    assert window.panel("explanation").sentence.text() == "No surface returned enough light."
    for name in PANELS:
        window.show_panel(name)
        settle(window)
        window.grab()
    assert window.status_bar.summary.text().startswith("0 points")


@pytest.mark.parametrize(
    ("typed", "saved_as"), [("lab", "lab.gsf.h5"), ("run 1.5", "run 1.5.gsf.h5"), ("a.H5", "a.H5")]
)
def test_a_typed_name_gets_the_ending_that_finds_it_again(empty_window, pick_file, tmp_path, typed, saved_as):
    pick_file(tmp_path / typed)
    assert ask_save_file(empty_window, "Save", "unit 2.1.gsf.h5", GSF_FILES) == tmp_path / saved_as


def test_what_was_left_out_in_reading_and_a_foreign_gsf_are_told(empty_window, capture, rig, tmp_path):
    three = replace(capture, sensor=replace(capture.sensor, serial="A1"), frame_count=3, read_truth=None)
    save_capture(replace(three, read_frame=lambda _: capture.frame(0)), tmp_path / "three.h5")
    empty_window.open_path(tmp_path / "three.h5", ImportOptions(sum_frames=2))
    settle(empty_window)
    empty_window.state.set_gsf(replace(rig.gsf, serial="B2"), "Borrowed")
    settle(empty_window)
    assert "The last 1 of its 3 frames make no whole sum" in notices(empty_window)
    assert "serial number B2" in notices(empty_window)


def test_no_label_is_cut_at_1366_by_768(window, ghost):
    click_pixel(window, ghost)
    window.state.add_region(Region(5, 5, 30, 30, ignored=True))
    for layer in LAYERS:
        window.state.maps.set(tuple(MapChoice(layer, echo) for echo in (None, "best", "brightest", 1)))
        settle(window)
        assert cut_labels(window) == [], layer
    for name in PANELS:
        window.show_panel(name)
        settle(window)
        assert cut_labels(window) == [], name
    assert (window.width(), window.height()) == (1366, 768)
