"""The parameter panel: editing, presets, undo."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from ghostviewer.core.model.settings import METHOD_NAMES, PRESETS, SETTING_INFO, Settings
from tests.app.driving import choose, click, pick, press, scroll, settle, type_into


def test_each_method_offers_the_settings_that_affect_it(window):
    panel = window.panel("parameters")
    for name in METHOD_NAMES:
        choose(panel.editors["method"].choice, name.capitalize())
        settle(window)
        assert window.state.result.settings.method == name
        offered = {name for name, editor in panel.editors.items() if not editor.isHidden()}
        assert offered == {info.name for info in SETTING_INFO if name in info.methods}


def test_tooltips_give_limits_and_units(empty_window):
    assert (
        "From 0 to 10000 counts. Default: 4.0."
        in empty_window.panel("parameters").editors["background_floor"].toolTip()
    )


def test_a_typed_gate_changes_the_maps_and_the_cloud(window):
    panel = window.panel("parameters")
    assert np.nanmax(window.state.result.range_m) > 4
    click(panel.sections["Range gate"].heading)
    type_into(panel.editors["max_range_m"].box, "3.5")
    settle(window)
    assert np.nanmax(window.panel("maps").cells[1].view.picture.values) <= 3.5
    press(window, "Ctrl+Z")
    assert np.linalg.norm(window.panel("cloud").view.cloud.points_m, axis=1).max() > 4


def test_a_value_that_is_not_allowed_is_refused_with_its_reason(window):
    editors = window.panel("parameters").editors
    type_into(editors["max_range_m"].box, "3")
    type_into(editors["min_range_m"].box, "5")
    settle(window)
    assert "must be below" in window.status_bar.summary.text()
    assert editors["min_range_m"].box.value() == window.state.settings.value.min_range_m == 0


def test_a_drag_is_one_step_to_undo_and_redo(window):
    editors, start = window.panel("parameters").editors, window.state.settings.value
    for _ in range(5):
        QTest.keyClick(editors["detection_sigma"].slider, Qt.Key.Key_PageUp)
    dragged = window.state.settings.value.detection_sigma
    assert dragged > 10
    click(window.panel("parameters").sections["Pile-up"].heading)
    settle(window)
    QTest.keyClick(editors["pileup"].box, Qt.Key.Key_Space)
    settle(window)
    assert not window.state.result.settings.pileup
    press(window, "Ctrl+Z")
    assert editors["pileup"].box.isChecked()
    press(window, "Ctrl+Z")
    assert window.state.result.settings == start
    assert editors["detection_sigma"].box.value() == 5
    assert not window.bars.actions["undo"].isEnabled()
    press(window, "Ctrl+Shift+Z")
    assert editors["detection_sigma"].box.value() == dragged


def test_the_papers_preset_and_reset(window):
    panel = window.panel("parameters")
    pick(panel.preset_menu, "The paper's values")
    settle(window)
    assert window.state.result.settings == PRESETS["paper"]
    assert panel.editors["band_rows"].box.value() == 17
    assert panel.editors["glare_growth"].box.text() == "0.01"
    press(window, "Ctrl+R")
    assert window.state.result.settings == Settings()


def test_scrolling_past_a_slider_leaves_it_alone(window):
    slider = window.panel("parameters").editors["echoes"].slider
    scroll(slider, slider.rect().center(), 2)
    assert window.state.settings.value.echoes == 4
