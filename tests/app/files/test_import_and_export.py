import shlex
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

import ghostviewer as gv
from ghostviewer.app.exporting import dialog as exporting
from ghostviewer.app.importing.dialog import ImportDialog
from ghostviewer.cli.main import main
from ghostviewer.workflows.session.documents import Document, OpenGsf
from ghostviewer.workflows.session.view_state import Pixel
from tests.app.driving import choose, click, hover, press, settle, take_error, type_into, wait_until
from tests.io.saving import DUMP_NAME, save_text


def dialog_of(window, kind=ImportDialog):
    wait_until(lambda: any(each.isVisible() for each in window.findChildren(kind)))
    return next(each for each in window.findChildren(kind) if each.isVisible())


def tried(dialog):
    wait_until(lambda: dialog.jobs.idle)
    return dialog


def enter(dialog, **texts):
    for name, text in texts.items():
        type_into((dialog.sensor_form.texts | dialog.layout_form.texts)[name], text)
        tried(dialog)


def test_an_ambiguous_file_is_previewed_chosen_and_remembered(empty_window, capture, tmp_path):
    window, cube = empty_window, capture.frame(0)
    for name in ("a", "b"):
        np.savez(tmp_path / name, dark=cube * 0, **{"<b>lit": cube.transpose(2, 0, 1)})
    window.open_path(tmp_path / "a.npz")
    dialog = tried(dialog_of(window))
    choose(dialog.layout_form.choices["variable"], "<b>lit (200 x 48 x 64 uint32)")
    view = tried(dialog).preview.map.view
    np.testing.assert_allclose(view.picture.values, cube.sum(-1))
    hover(view, view.position_of(Pixel(5, 9)))
    np.testing.assert_array_equal(dialog.preview.plot.curves[0].y, cube[5, 9])
    enter(dialog, axes="bins,cols,rows")
    assert "64 x 48 x 200" in dialog.summary.text()
    enter(dialog, axes="bins,rows")
    assert ("cannot be read as bins,rows" in dialog.verdict.text(), dialog.ok.isEnabled()) == (True, False)
    enter(dialog, axes="bins,rows,cols", bin_width_s="750")
    assert window.state.capture is None
    click(dialog.ok)
    settle(window)
    assert (window.state.capture.sensor.bin_width_s, window.state.result) == (750e-12, None)
    np.testing.assert_array_equal(window.state.shown.value.frame.data, cube)

    window.open_path(tmp_path / "b.npz")
    dialog = tried(dialog_of(window))
    assert (dialog.options.variable, dialog.sensor_form.texts["bin_width_s"].text()) == ("<b>lit", "750")
    assert "last file like this" in dialog.remarks.text()
    dialog.reject()
    assert window.state.capture.name == "a"


def test_a_headerless_file_asks_step_by_step(empty_window, capture, tmp_path):
    capture.frame(0).tofile(tmp_path / "a.bin")
    empty_window.open_path(tmp_path / "a.bin")
    dialog = tried(dialog_of(empty_window))
    assert "“Number type”" in dialog.verdict.text()
    enter(dialog, dtype="uint32")
    assert "“Frame size”" in dialog.verdict.text()
    enter(dialog, shape="48 x 64 x 200")
    choose(dialog.layout_form.choices["flip"], "Upside down")
    click(dialog.ok)
    wait_until(lambda: empty_window.state.capture)
    np.testing.assert_array_equal(empty_window.state.shown.value.frame.data, capture.frame(0)[::-1])


def test_a_dump_is_described_estimated_and_reproduced_as_a_command(empty_window, capture, pick_file, tmp_path):
    window, path = empty_window, tmp_path / DUMP_NAME.format(0)
    save_text(path, capture.frame(0))
    window.open_path(path)
    dialog = tried(dialog_of(window))
    enter(dialog, shape="48x64x200", bin_width_s="750")
    marks = dialog.sensor_form.marks
    assert [marks[name].value for name in ("bin_width_s", "time_zero_s", "trials")] == [
        "measured",
        "assumed",
        "unknown",
    ]
    enter(dialog, time_zero_s="6", rows_per_group="3")
    click(dialog.estimate)
    assert [tried(dialog).sensor_form.marks[name].value for name in ("pulse", "dead_time_s", "trials")] == [
        "estimated"
    ] * 3
    assert float(dialog.sensor_form.texts["trials"].text()) == pytest.approx(capture.sensor.trials, rel=0.1)
    pick_file(tmp_path / "unit.toml")
    click(dialog.save)
    click(dialog.ok)
    settle(window)
    assert gv.load_sensor(tmp_path / "unit.toml").trials == window.state.capture.sensor.trials
    assert np.nanmedian(abs(window.state.result.range_m - capture.truth(0).range_m)) < 0.1

    window.run("copy.command")
    settle(window)
    assert main([*shlex.split(QApplication.clipboard().text())[1:], "-o", str(tmp_path / "again.npz")]) == 0
    with np.load(tmp_path / "again.npz") as again:
        np.testing.assert_array_equal(again["range_m"][0], window.state.result.range_m)


@pytest.mark.parametrize("from_file", [False, True])
def test_the_window_follows_a_sensor_field_live_and_cancel_undoes_it(from_file, window, capture, rig, tmp_path):
    if from_file:
        gv.save_capture(replace(capture, gsf=rig.gsf), tmp_path / "a.h5")
        window.open_path(tmp_path / "a.h5")
        settle(window)
    before_m = window.state.result.range_m
    press(window, "Ctrl+D")
    dialog = tried(dialog_of(window))
    enter(dialog, time_zero_s="5")
    choose(dialog.sensor_form.marks["time_zero_s"], "assumed")
    tried(dialog)
    settle(window)
    assert np.nanmedian(window.state.result.range_m - before_m) == pytest.approx(0.1499, abs=1e-3)
    assert window.state.capture.sensor.provenance_of("time_zero_s") == "assumed"
    enter(dialog, trials="many")
    assert ("whole number" in dialog.verdict.text(), dialog.ok.isEnabled()) == (True, False)
    dialog.reject()
    settle(window)
    np.testing.assert_array_equal(window.state.result.range_m, before_m)


def test_export_writes_the_result_on_show(window, pick_file, tmp_path):
    press(window, "Ctrl+E")
    dialog = dialog_of(window, exporting.ExportDialog)
    choose(dialog.format, "CSV table (.csv)")
    assert dialog.frames.value == 0
    choose(dialog.echoes, "All that are kept")
    dialog.ghosts.click()
    pick_file(tmp_path / "a.csv").write_text("agreed to be replaced")
    click(dialog.go)
    settle(window)
    points, result = np.genfromtxt(tmp_path / "a.csv", delimiter=",", names=True), window.state.result
    assert (points["verdict"] == gv.Verdict.GHOST).sum() == (result.echo_verdict == gv.Verdict.GHOST).sum() > 0
    np.testing.assert_allclose(points["range"][points["best"] == 1], result.range_m[np.isfinite(result.range_m)], 1e-6)


def test_numbered_files_are_replaced_only_after_a_yes(window, capture, rig, pick_file, monkeypatch, tmp_path):
    twice = gv.Capture(capture.sensor, 2, lambda index: capture.frame(0))
    window.state.open(Document(twice), OpenGsf(rig.gsf, "True GSF"))
    pick_file(tmp_path / "a.ply")
    (tmp_path / "a_000001.ply").write_text("mine")
    for answer, start in ((False, b"mine"), (True, b"ply\n")):
        monkeypatch.setattr(exporting, "confirm", lambda *_, answer=answer: answer)
        settle(window)
        window.run("export")
        dialog = dialog_of(window, exporting.ExportDialog)
        choose(dialog.frames, "All 2 frames")
        click(dialog.go)
        settle(window)
        assert (tmp_path / "a_000001.ply").read_bytes()[:4] == start


def test_a_capture_is_saved_with_its_gsf_but_never_over_itself(window, rig, pick_file, tmp_path):
    path = pick_file(tmp_path / "a.h5")
    window.run("capture.save")
    settle(window)
    np.testing.assert_array_equal(gv.load_capture(path).gsf.kernels, rig.gsf.kernels)
    window.open_path(path)
    settle(window)
    window.run("capture.save")
    assert "input is never replaced" in take_error(window)


@pytest.fixture
def dump_dialog(empty_window, capture, tmp_path):
    save_text(path := tmp_path / DUMP_NAME.format(0), capture.frame(0))
    empty_window.open_path(path)
    dialog = tried(dialog_of(empty_window))
    enter(dialog, shape="48x64x200")
    yield dialog
    dialog.reject()


def test_the_dialog_says_what_to_do_next_and_what_is_only_assumed(dump_dialog):
    dialog = dump_dialog
    assert "Type the bin width, then press" in dialog.verdict.text()
    enter(dialog, bin_width_s="750", dead_time_s="11", trials="200000", pulse="2")
    assert dialog.verdict.text().startswith(f"Ready to correct, out to {(200 - 17.5) * 0.75 * 0.1499:.1f} m.")
    assert ("assumed time zero" in dialog.verdict.text(), "no beam spill" in dialog.verdict.text()) == (True, True)
    enter(dialog, time_zero_s="6", beam_spill="0.3, 0.1")
    assert (dialog.verdict.text(), dialog.verdict.property("role")) == ("Ready to correct, out to 21.6 m.", "good")


def test_a_field_typed_during_an_estimate_does_not_lose_it(dump_dialog):
    enter(dump_dialog, bin_width_s="750")
    click(dump_dialog.estimate)
    enter(dump_dialog, time_zero_s="6")
    form = dump_dialog.sensor_form
    assert (form.texts["time_zero_s"].text(), form.marks["trials"].value) == ("6", "estimated")


def test_thousands_may_be_grouped_and_a_decimal_comma_is_read(dump_dialog):
    enter(dump_dialog, bin_width_s="750", trials="200,000", pulse="2, 0.5")
    assert dump_dialog.attempt.document.capture.sensor.trials == 200_000
    enter(dump_dialog, pulse="2,5")
    assert dump_dialog.attempt.document.capture.sensor.pulse.width_s == pytest.approx(2.5e-9, rel=0.05)
    enter(dump_dialog, dead_time_s="11,500")
    assert ("11,500" in dump_dialog.verdict.text(), dump_dialog.ok.isEnabled()) == (True, False)


def test_a_time_axis_that_is_only_likeliest_is_said_to_be(empty_window, capture, tmp_path):
    np.save(tmp_path / "square.npy", capture.frame(0)[:, :48])
    empty_window.open_path(tmp_path / "square.npy")
    dialog = tried(dialog_of(empty_window))
    assert "The longest axis is taken as time" in dialog.cautions.text()
    enter(dialog, axes="rows,cols,bins")
    assert dialog.cautions.text() == ""
    dialog.reject()


def test_export_warns_that_ghosts_stay_without_a_gsf(window):
    for warned in (False, True):
        window.run("export")
        dialog = dialog_of(window, exporting.ExportDialog)
        assert ("ghosts are not removed" in dialog.note.text()) == warned
        dialog.reject()
        window.state.gsf.set(None)
        settle(window)


def test_bins_are_kept_and_reversed_in_the_dialog(empty_window, capture, tmp_path):
    cube = capture.frame(0)
    np.save(tmp_path / "a.npy", np.dstack([cube[..., ::-1], np.full((*cube.shape[:2], 2), -1)]))
    empty_window.open_path(tmp_path / "a.npy")
    dialog = tried(dialog_of(empty_window))
    assert "cannot be negative" in dialog.verdict.text()
    enter(dialog, keep_bins="0 : 200", white_flux="2,5")
    choose(dialog.layout_form.choices["flip"], "Time reversed")
    assert tried(dialog).options.arguments()[-4:] == ["--keep-bins", "0:200", "--flip", "bins"]
    assert (dialog.attempt.document.capture.sensor.white_flux, dialog.minimumSizeHint().height() < 720) == (2.5, True)
    np.testing.assert_array_equal(dialog.attempt.frame, cube)
    dialog.reject()
