"""The calibration window on a real bench: several spots at once, picking a return, a crash, and the verdict."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from ghostviewer.app.calibration import save_page
from ghostviewer.app.calibration import window as workspace
from ghostviewer.app.calibration.autosave import left_behind
from ghostviewer.app.calibration.design_dialog import DesignDialog
from ghostviewer.calibration.spots.pairing import frames_of
from ghostviewer.calibration.work import Work
from ghostviewer.core.model.capture import Label
from ghostviewer.io.calibration_file import save_work
from ghostviewer.io.gsf_file import save_gsf
from ghostviewer.simulation import simulate
from ghostviewer.workflows.session.documents import Document
from ghostviewer.workflows.session.view_state import Pixel
from tests.app.driving import click_row, settle, type_into


def test_several_spots_are_left_out_in_one_step(with_spots):
    user, page = with_spots, with_spots.window.spots_page
    click_row(page.table, 1)
    third = page.table.visualItemRect(page.table.item(3, 0)).center()
    QTest.mouseClick(page.table.viewport(), Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier, third)
    assert page.used.text() == "Use these 3 spots"
    user.ticks(page.used)
    assert [row[1] for row in page.table.texts()[:5]] == ["Used", "Left out", "Left out", "Left out", "Used"]
    assert len(page.table.selectionModel().selectedRows()) == 3
    user.presses("Ctrl+Z")
    assert user.reads_step(2) == "9 of 9 used"


def test_a_return_is_picked_on_the_image_and_the_histogram_and_used_at_once(user, rig):
    capture, state = simulate("stop_sign", rig), user.main.state
    truth, page = capture.truth(0), user.window.sensor_page
    sign = np.argwhere(truth.label == Label.RETROREFLECTOR)
    pixel = Pixel(int(np.median(sign[:, 0])), int(sign[:, 1].max()) + 3)
    state.open(Document(replace(capture, sensor=replace(rig.sensor, time_zero_s=0.0))))
    settle(user.main)
    user.clicks(page.from_capture)
    user.clicks(page.picker.image.view, page.picker.image.view.position_of(pixel))
    page.range_m.setValue(float(truth.range_m[pixel.row, pixel.col]))
    user.clicks(page.find_zero)
    assert "may be glare" in page.found["time_zero_s"].text()
    wall_bin = rig.sensor.timing.time_bins(truth.range_m[pixel.row, pixel.col])
    user.clicks(page.picker.histogram.viewport(), page.picker.histogram.position_of(wall_bin).toPoint())
    user.clicks(page.find_zero)
    assert state.capture.sensor.time_zero_s == pytest.approx(rig.sensor.time_zero_s, abs=0.15e-9)
    user.presses("Ctrl+Z")
    assert state.capture.sensor.time_zero_s == 0


def test_unsaved_work_outlives_a_crash(with_spots, tmp_path):
    user, autosave = with_spots, with_spots.window.state.autosave
    user.ticks(user.window.spots_page.used)
    assert autosave.timer.isActive()
    autosave.timer.timeout.emit()
    settle(user.main)
    (copy,) = left_behind()
    copy.rename(crashed := copy.with_name("2026-03-02 09.00.00 7.calibration.h5"))
    user.window.state.kept.set(user.window.state.work.value)
    user.window.close()

    window = workspace.calibrate(user.main.context)
    user.clicks(window.recover)
    assert (window.state.steps[1].summary, window.state.unsaved, crashed.exists()) == ("8 of 9 used", True, True)
    window.state.save_work(tmp_path / "a.calibration.h5")
    settle(user.main)
    assert (window.close(), left_behind()) == (True, [])


def test_a_saved_calibration_opens_like_any_file(empty_window, few_spots, tmp_path):
    save_work(Work().with_frames(frames_of(few_spots, "spots")), tmp_path / "monday.calibration.h5")
    empty_window.open_path(tmp_path / "monday.calibration.h5")
    settle(empty_window)
    window = empty_window.findChild(workspace.CalibrationWindow)
    assert len(window.spots_page.table.texts()) == 9
    assert window.close()


def test_the_last_step_gives_a_verdict_that_follows_the_work(with_spots, rig, pick_file, tmp_path, monkeypatch):
    user = with_spots
    user.clicks(user.goes_to(3).fit_spots)
    page = user.goes_to(6)
    pick_file(tmp_path / "limits.toml").write_text("max_outscatter = 0.35")
    user.clicks(page.choose_limits)
    assert (user.reads_step(6), page.checks.texts()[0][2:4]) == ("Pass", ["35.0%", "Pass"])
    type_into(page.operator, "Night shift")
    pick_file(tmp_path / "unit.html")
    user.clicks(page.save)
    assert all(words in (tmp_path / "unit.html").read_text("utf-8") for words in ("Night shift", "spot_9_lit.npy"))
    pick_file(tmp_path / "table.h")
    user.clicks(user.goes_to(5).save_table)
    assert user.window.save_page.table_note.text() in (tmp_path / "table.h").read_text()

    user.ticks(user.goes_to(2).used)
    assert [user.reads_step(step) for step in (4, 6)] == ["Out of date", "Fail"]
    monkeypatch.setattr(save_page, "confirm", lambda *_: False)
    pick_file(tmp_path / "stale.gsf.h5")
    user.clicks(user.goes_to(5).save_gsf)
    assert not (tmp_path / "stale.gsf.h5").exists()

    pick_file(tmp_path / "lot").mkdir()
    for gain in (1, 3):
        save_gsf(replace(rig.gsf, kernels=gain * rig.gsf.kernels), tmp_path / f"lot/{gain}.gsf.h5")
    user.clicks(user.goes_to(6).add_folder)
    assert [row[2] for row in page.lot_table.texts()] == ["PASS", "FAIL"]


def test_a_design_is_added_as_a_fit(user, pick_file, tmp_path):
    type_into(user.window.sensor_page.frame_size, "8 x 8 x 100")
    np.save(pick_file(tmp_path / "traced.npy"), np.kron([[0, 0, 0], [0, 9, 1], [0, 0, 0]], np.ones((2, 2))))
    user.clicks(user.goes_to(3).add_design)
    dialog = user.window.findChild(DesignDialog)
    dialog.oversampling.setValue(2)
    dialog.accept()
    settle(user.main)
    assert user.window.fit_page.history.texts()[0][1:3] == ["traced.npy: designed: from a ray-traced map", "10.0%"]
