"""The walk-through of docs/debugging.md, on a simulated dump of the ADS6311's real size."""

import re
import shlex
from pathlib import Path

import numpy as np
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import ghostviewer as gv
from ghostviewer.app.commands.table import COMMANDS
from ghostviewer.cli.main import main
from ghostviewer.core.analysis.metrics import false_points, score
from ghostviewer.core.model.capture import Label
from ghostviewer.simulation import Rig, simulate, simulated_sensor
from ghostviewer.workflows.session.view_state import Pixel
from tests.app.driving import click, click_pixel, curve, pick, press, settle
from tests.app.files.test_import_and_export import dialog_of, enter, tried
from tests.io.saving import DUMP_NAME, save_text

PAGE = Path(__file__).parents[2] / "docs/debugging.md"


def test_from_a_dump_to_the_cause_of_a_ghost(empty_window, pick_file, tmp_path):
    rig = Rig(simulated_sensor(192, 256, 672, time_zero_s=17.5 * 750e-12, rows_per_group=6))
    scene, dump = simulate("stop_sign", rig), tmp_path / DUMP_NAME.format(0)
    truth, window, state = scene.truth(0), empty_window, empty_window.state
    save_text(dump, scene.frame(0))
    gv.save_gsf(rig.gsf, tmp_path / "lens.gsf.h5")

    # 1. The dump opens, and its histograms show before anything is known of its timing.
    pick_file(dump)
    press(window, "Ctrl+O")
    dialog = tried(dialog_of(window))
    assert "ADS6311" in window.bars.subject.text()
    assert curve(window.panel("histogram").plot, "Measured").y.any()
    enter(dialog, bin_width_s="750")
    click(dialog.estimate)
    click(tried(dialog).ok)
    settle(window)
    assert window.notice_bar.notices[0].text.startswith("There is no GSF")

    # 2. With the GSF, the ghosts go.
    pick_file(tmp_path / "lens.gsf.h5")
    press(window, "Ctrl+G")
    said = " ".join(notice.text for notice in window.notice_bar.notices)
    assert "an assumed time zero" in said
    assert "spill past a row group is not known" in said
    before, after = (score(cell.view.picture.values, truth) for cell in window.panel("maps").cells[:2])
    assert before.false_points > 1000
    assert after.false_points < before.false_points / 10

    # 3. A false point is explained, and its source is the sign.
    wrong = np.argwhere(false_points(state.result.measured_range_m, truth) & (truth.label == Label.ORDINARY))
    ghost = Pixel(*wrong[len(wrong) // 3])
    click_pixel(window, ghost)
    explanation = window.panel("explanation")
    assert explanation.sentence.text().startswith("Ghost:")
    assert "Ghost" in [band.title for band in window.panel("histogram").plot.bands]
    click(explanation.sources.buttons[0])
    settle(window)
    assert truth.label[state.selected.value.row, state.selected.value.col] == Label.RETROREFLECTOR
    assert window.panel("maps").cells[0].view.marks.spotlight[ghost.row, ghost.col]

    # 4. The correction costs few real points.
    press(window, "Ctrl+4")
    pick(window.panel("compare").menu, "Another method", "Raw")
    settle(window)
    removed, lost = re.search(
        r"([\d,]+) false points removed, ([\d,]+) real", window.panel("compare").summary.text()
    ).groups()
    assert int(removed.replace(",", "")) > 10 * int(lost.replace(",", ""))

    # 5. A colleague gets the same result, from the workspace or from the command.
    range_m = state.result.range_m
    QTest.keyClicks(window.show_panel("notes").editor, "The sign.")
    pick_file(tmp_path / "bug.gvw")
    press(window, "Ctrl+S")
    press(window, "Ctrl+Shift+C")
    assert (
        main([*shlex.split(QApplication.clipboard().text().splitlines()[0])[1:], "-o", str(tmp_path / "again.npz")])
        == 0
    )
    with np.load(tmp_path / "again.npz") as again:
        np.testing.assert_array_equal(again["range_m"][0], range_m)
    window.run("gsf.close")
    window.open_path(tmp_path / "bug.gvw")
    settle(window)
    np.testing.assert_array_equal(state.result.range_m, range_m)


def test_the_pages_keys_exist():
    text = PAGE.read_text("utf-8")
    keys = set(re.findall(r"<kbd>(.*?)</kbd>", text))
    assert len(keys) > 10
    assert keys <= {command.key for command in COMMANDS.values()}
