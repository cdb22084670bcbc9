import re
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QInputDialog

from ghostviewer.app.calibration import window as workspace
from ghostviewer.app.importing import memory
from ghostviewer.core.analysis.metrics import score
from ghostviewer.core.model.gsf import parametric_gsf
from ghostviewer.io.gsf_file import load_gsf, save_gsf
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.sensor_file import load_sensor, save_sensor
from ghostviewer.io.spots_file import save_spots
from ghostviewer.simulation import OPTICS, simulate, simulate_spots
from ghostviewer.workflows.samples import SAMPLE_CAPTURE
from ghostviewer.workflows.session.documents import Document, OpenGsf
from ghostviewer.workflows.session.view_state import Pixel
from tests.app.calibration.user import User
from tests.app.driving import choose, click_row, hover, settle, type_into, wait_until
from tests.calibration.checks import median_error, save_frames


def test_calibrating_from_a_folder_of_frames(user, rig, capture, pick_file, tmp_path):
    window, spots = user.window, simulate_spots(rig)
    spots.lit[9] += spots.lit[30] // 4
    user.main.state.open(Document(capture))
    settle(user.main)
    user.clicks(window.sensor_page.from_capture)
    assert window.sensor_page.form.texts["dead_time_s"].text() == "11"

    user.clicks(window.next)
    pick_file(save_frames(spots, tmp_path / "frames"))
    user.clicks(window.spots_page.add_folder)
    rows = window.spots_page.table.texts()
    assert rows[0][:4] + rows[0][5:] == [
        "spot_1_lit.npy",
        "Used",
        "3",
        "4",
        "1.0",
        "spot_1_dark_before.npy, spot_1_dark_after.npy",
    ]
    assert float(rows[0][4].replace(",", "")) == pytest.approx(spots.lit[0].max(), rel=1e-4)
    assert (rows[9][1], user.reads_step(2)) == ("Left out, doubled", "48 of 49 used")
    click_row(window.spots_page.table, 9)
    assert "a second peak at row 30, column 22" in window.spots_page.reason.text()

    user.clicks(window.next)
    assert not window.next.isEnabled()
    assert "Fit a GSF" in window.need.text()
    page = window.fit_page
    user.clicks(page.fit_spots)
    hover(page.field_map.view, page.field_map.view.position_of(Pixel(10, 50)))
    outscatter = float(page.sentence.text().split("outscatter ")[1].split("%")[0])
    assert page.sentence.text().startswith("Source at row 10, column 50")
    assert outscatter == pytest.approx(100 * rig.gsf.outscatter_ratio(10, 50), abs=0.3)
    assert page.glare_map.view.picture.values[10, 55] == pytest.approx(rig.gsf.spread_from(10, 50)[10, 55], rel=0.05)
    assert [(band.top, band.bottom) for band in page.glare_map.view.marks.regions] == [(6, 14)]
    assert [curve.title for curve in page.plots[0].curves] == ["The spot at 10, 50", "Fit 1"]

    user.clicks(window.next)
    page, truth = window.validate_page, capture.truth(0)
    before, after = (score(view.view.picture.values, truth).false_points for view in (page.before, page.after))
    assert after < before / 10
    assert f"{before:,} before, {after:,} after" in page.findings.text()
    assert len(page.table.texts()) == 48

    user.clicks(window.next)
    type_into(window.save_page.serial, "A17")
    pick_file(tmp_path / "unit.gsf.h5")
    user.clicks(window.save_page.save_gsf)
    pick_file(tmp_path / "unit.toml")
    user.clicks(window.save_page.save_sensor)
    user.clicks(window.save_page.use)
    gsf = load_gsf(tmp_path / "unit.gsf.h5")
    assert median_error(gsf, rig.gsf) < 0.01
    assert (gsf.serial, load_sensor(tmp_path / "unit.toml").serial) == ("A17", "A17")
    assert {"date", "orientation"} <= set(gsf.notes)
    assert 0.002 < np.median(gsf.uncertainty) < 0.03
    assert score(user.main.state.result.range_m, truth).false_points == after
    assert user.reads_step(5) == "Saved"
    assert window.close()


def test_edits_of_spots_and_pairs_can_be_undone(with_spots):
    user, page = with_spots, with_spots.window.spots_page
    untouched = page.table.texts()
    click_row(page.table, 4)
    user.ticks(page.used)
    assert page.table.texts()[4][1] == "Left out"
    aim = re.fullmatch(r"Aim next at row (\d+), column (\d+)\.", user.window.need.text()).groups()
    assert tuple(map(int, aim)) == pytest.approx((24, 32), abs=5)
    user.ticks(page.moving)
    user.clicks(page.frame_map.view, page.frame_map.view.position_of(Pixel(25, 32)))
    assert page.table.texts()[4][2:4] == ["25", "32"]
    choose(page.role, "Dark")
    settle(user.main)
    assert len(page.table.texts()) == 8
    for _ in range(3):
        user.presses("Ctrl+Z")
    assert page.table.texts() == untouched
    user.presses("Ctrl+Shift+Z")
    assert page.table.texts()[4][1] == "Left out"
    click_row(page.table, 0)
    choose(page.darks[1], "None")
    settle(user.main)
    assert page.table.texts()[0][6] == "spot_1_dark_before.npy"


def test_the_history_compares_fits_and_tells_when_one_is_stale(with_spots, rig, pick_file, tmp_path):
    user, page = with_spots, with_spots.goes_to(3)
    save_gsf(replace(rig.gsf, kernels=2 * rig.gsf.kernels), pick_file(tmp_path / "twice.gsf.h5"))
    user.clicks(page.add_gsf)
    user.clicks(page.fit_spots)
    assert [row[0] for row in page.history.texts()] == ["1", "2"]
    assert page.history.texts()[0][1].startswith("twice.gsf.h5: simulated")
    choose(page.other, "Fit 1 twice.gsf.h5")
    assert np.nanmedian(page.ratio_map.view.picture.values) == pytest.approx(0.5, abs=0.02)
    user.ticks(user.goes_to(2).used)
    assert user.reads_step(3) == "Out of date"
    click_row(user.goes_to(3).history, 0)
    assert user.reads_step(3) == f"Outscatter {page.history.texts()[0][2]}"

    save_gsf(parametric_gsf(8, 8), pick_file(tmp_path / "small.gsf.h5"))
    user.clicks(page.add_gsf)
    assert "small.gsf.h5: the GSF has 8 x 8 pixels" in user.dismisses_error()


def test_unsaved_work_is_asked_about_and_can_be_resumed(with_spots, answers, pick_file, tmp_path):
    user, page = with_spots, with_spots.window.spots_page
    user.ticks(page.used)
    listed = page.table.texts()
    answers += [False, False]
    assert not user.window.close()
    assert not user.main.close()
    pick_file(tmp_path / "monday.calibration.h5")
    user.presses("Ctrl+S")
    user.presses("Ctrl+N")
    assert page.table.texts() == []
    user.presses("Ctrl+O")
    assert page.table.texts() == listed
    assert user.window.close()
    assert user.main.context.close_guards == []


def test_a_watched_folder_fills_the_list(user, few_spots, pick_file, tmp_path):
    page, folder = user.goes_to(2), pick_file(tmp_path)
    user.clicks(page.watch)
    save_frames(few_spots, folder)
    (folder / "<b>broken.npy").write_bytes(b"\x93NUMPY")
    wait_until(lambda: len(page.table.texts()) == 9 and "<b>broken.npy" in page.remarks.text(), 30)
    user.clicks(page.watch)
    assert page.watch.text() == "Watch a folder…"


def test_a_bad_file_or_an_input_as_output_changes_nothing(user, few_spots, pick_file, tmp_path):
    page = user.goes_to(2)
    save_spots(few_spots, pick_file(tmp_path / "spots.h5"))
    user.clicks(page.add_files)
    pick_file(tmp_path / "bad.npy").write_text("no array")
    user.clicks(page.add_files)
    assert "bad.npy" in user.dismisses_error()
    assert len(page.table.texts()) == 9
    user.clicks(user.goes_to(3).fit_spots)
    pick_file(tmp_path / "spots.h5")
    user.clicks(user.goes_to(5).save_gsf)
    assert "an input is never replaced" in user.dismisses_error()


def test_estimating_an_undescribed_sensor(user, rig, capture, pick_file, tmp_path):
    page, state = user.window.sensor_page, user.main.state
    unknown = dict.fromkeys(("bin_width_s", "time_zero_s", "dead_time_s", "trials", "pulse"))
    state.open(Document(replace(capture, sensor=replace(rig.sensor, **unknown))))
    settle(user.main)
    user.clicks(page.from_capture)
    assert "bin width, time zero, dead time, trials, pulse" in user.window.need.text()
    user.clicks(page.estimate)
    assert "bin width" in user.dismisses_error()
    type_into(page.form.texts["bin_width_s"], "750")
    user.clicks(page.estimate)
    assert float(page.form.texts["dead_time_s"].text()) == pytest.approx(11, abs=0.4)
    assert int(page.form.texts["trials"].text()) == pytest.approx(200_000, rel=0.001)
    assert (page.form.marks["trials"].currentText(), "±" in page.found["trials"].text()) == ("estimated", True)

    state.selected.set(Pixel(44, 32))
    page.range_m.setValue(float(capture.truth(0).range_m[44, 32]))
    user.clicks(page.find_zero)
    assert float(page.form.texts["time_zero_s"].text()) == pytest.approx(6, abs=0.1)
    np.save(pick_file(tmp_path / "dark.npy"), np.random.default_rng(0).poisson(rig.detector.pixel_maps(48, 64)[1]))
    user.clicks(page.find_bad)
    assert user.window.state.work.value.sensor.bad_pixels.any()
    assert np.nanmedian(np.abs(state.result.range_m - capture.truth(0).range_m)) < 0.03


def test_describing_a_sensor_by_hand(user):
    page = user.window.sensor_page
    type_into(page.frame_size, "4x6 x 100")
    type_into(page.form.texts["pulse"], "2")
    type_into(page.form.texts["beam_spill"], "0.3 0.1")
    type_into(page.form.texts["trials"], "many")
    assert "trials must be a whole number" in user.dismisses_error()
    sensor = user.window.state.work.value.sensor
    assert (sensor.shape, sensor.beam_spill, page.form.texts["trials"].text()) == ((4, 6, 100), (0.3, 0.1), "")
    assert sensor.pulse.width_s == pytest.approx(2e-9, rel=0.05)
    user.clicks(page.presets["tmf8820"])
    assert (page.frame_size.text(), user.reads_step(1)) == ("3 x 3 x 128", "TMF8820")


def test_refining_the_gsf_in_use_on_the_open_capture(empty_window, rig):
    dirty = replace(rig, optics=OPTICS["dirty"])
    empty_window.state.open(Document(simulate("roadworks", dirty)), OpenGsf(rig.gsf, "Clean"))
    empty_window.run("calibrate.scenes")
    settle(empty_window)
    window = empty_window.findChild(workspace.CalibrationWindow)
    clean, refined = window.fit_page.history.texts()
    assert (window.fit_page.ratio_map.title.text(), "Use the GSF now" in window.need.text()) == ("Ratio to fit 1", True)
    assert "refined on" in refined[1]
    assert float(clean[2][:-1]) + 5 < float(refined[2][:-1])
    assert float(refined[2][:-1]) == pytest.approx(100 * dirty.gsf.outscatter_ratio(24, 32), abs=3)


def test_the_sample_is_not_taken_for_the_users_sensor(empty_window, capture, rig):
    empty_window.state.open(Document(capture, SAMPLE_CAPTURE), OpenGsf(rig.gsf, "The sample's"))
    user = User(empty_window)
    assert [user.reads_step(step) for step in (1, 3)] == ["Not described", "Not fitted"]
    assert user.window.close()


def test_the_window_is_no_larger_than_the_main_one(empty_window):
    empty_window.resize(1300, 720)
    window = workspace.calibrate(empty_window.context)
    assert window.size() == empty_window.size()
    assert window.close()


def test_notes_beside_the_frames_are_named_and_passed_over(user, few_spots, pick_file, tmp_path):
    page = user.goes_to(2)
    (pick_file(save_frames(few_spots, tmp_path / "frames")) / "<b>notes.txt").write_text("940 nm, baffled")
    user.clicks(page.add_folder)
    assert (len(page.table.texts()), "<b>notes.txt" in page.remarks.text()) == (9, True)


def test_frames_that_hold_several_arrays_ask_which(user, few_spots, pick_file, tmp_path):
    for index, lit in enumerate(few_spots.lit):
        np.savez(tmp_path / f"diff_{index}", gain=np.ones_like(lit), counts=lit - few_spots.dark[index].mean(0))
    pick_file(tmp_path)
    user.clicks(user.goes_to(2).add_folder)
    question = user.window.findChild(QInputDialog)
    assert sorted(question.comboBoxItems()) == ["counts", "gain"]
    question.setTextValue("counts")
    question.accept()
    settle(user.main)
    assert user.reads_step(2) == "9 of 9 used"


def test_scenes_are_read_with_the_answers_given_on_import(user, rig, capture, pick_file, tmp_path):
    np.savez(path := pick_file(tmp_path / "scene.npz"), lit=capture.frame(0), dark=0 * capture.frame(0))
    save_sensor(rig.sensor, tmp_path / "unit.toml")
    memory.remember(ImportOptions(variable="lit", sensor=str(tmp_path / "unit.toml")), memory.file_key(path))
    user.clicks(user.goes_to(3).fit_files)
    assert user.reads_step(3).startswith("Outscatter")


def test_a_capture_without_timing_is_tried_and_corrected_as_described_here(user, rig, capture, pick_file, tmp_path):
    state = user.main.state
    state.open(Document(replace(capture, sensor=replace(rig.sensor, trials=None))))
    save_sensor(rig.sensor, pick_file(tmp_path / "unit.toml"))
    user.clicks(user.window.sensor_page.from_file)
    assert user.window.sensor_page.found["trials"].text() == "Measured"
    assert user.goes_to(2).coverage_map.view.picture is None
    save_gsf(rig.gsf, pick_file(tmp_path / "unit.gsf.h5"))
    user.clicks(user.goes_to(3).add_gsf)
    assert "ghost echoes removed" in user.goes_to(4).findings.text()
    user.clicks(user.goes_to(5).use)
    assert state.result.echo_glare is not None


def test_pointing_keeps_the_scales_and_follows_the_nearest_spot(with_spots):
    page = with_spots.goes_to(3)
    with_spots.clicks(page.fit_spots)
    scales, titles = [], []
    for pixel in (Pixel(5, 5), Pixel(40, 60)):
        hover(page.field_map.view, page.field_map.view.position_of(pixel))
        scales.append([page.glare_map.view.picture.scale.levels, *(plot.viewRange() for plot in page.plots)])
        titles.append(page.ratio_map.title.text())
    assert scales[0] == scales[1]
    corners = with_spots.window.state.survey.value.used[::8]
    assert titles == [f"Ratio to the spot at {spot.row}, {spot.col}" for spot in corners]
