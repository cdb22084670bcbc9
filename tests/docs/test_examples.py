"""Every command and Python example of every page runs as it is written, in order, in an empty folder.

A new page needs nothing here. A file of the user's that it names needs a row in props.py.
"""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ghostviewer as gv
from ghostviewer.app.demo.welcome import Welcome
from ghostviewer.app.shell import launch
from ghostviewer.cli.main import COMMANDS, command_parser, main
from ghostviewer.core.model.presets import SENSOR_PRESETS
from ghostviewer.simulation import Rig
from ghostviewer.workflows.presenting import drive_cache
from tests.app.conftest import no_leaks  # noqa: F401
from tests.app.demo.looking import shown_tour
from tests.app.driving import wait_until
from tests.calibration.checks import median_error
from tests.docs import props
from tests.docs.pages import PAGES, blocks

OTHER_PROGRAMS = ("python", "pip", "uv", "dask")
# These wait for something outside the test, and have tests of their own. Only their syntax is checked.
NEEDS_THE_OUTSIDE = re.compile(r"--scheduler|--watch|serial:")


def show_and_close(_, start, prepare=None):
    """The test's own event loop stands in for the program's."""
    window = launch.open_window(start)
    try:
        if prepare:
            prepare(window.context)
        # A live source never settles.
        wait_until(lambda: window.error_box or (window.state.result and (start.source or window.settled)))
        assert not window.error_box, window.error_box.text()
        assert prepare in (None, Welcome) or shown_tour(window).close()
    finally:
        window.closed.emit()
        window.shut_down()
        window.hide()
        window.deleteLater()


@pytest.fixture(autouse=True)
def small_and_unattended(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(SENSOR_PRESETS, "ads6311", props.SMALL_ADS6311.copy)
    monkeypatch.setattr(drive_cache, "SIZE", (48, 64))
    monkeypatch.setattr(drive_cache, "FRAMES", 2)
    monkeypatch.setattr(launch, "run_window", show_and_close)
    monkeypatch.setattr("ghostviewer.cli.window.start_qt", lambda headless: None)
    monkeypatch.setattr("ghostviewer.app.shell.live_window.start_qt", lambda headless: None)


def run_command(line, page):
    program, *words = shlex.split(line, comments=True) or ["python"]
    if program in OTHER_PROGRAMS:
        return
    assert program == "ghostviewer", line
    if NEEDS_THE_OUTSIDE.search(" ".join(words)):
        name, *arguments = words if words[0] in COMMANDS else ["window", *words]
        command_parser(name).parse_args(arguments)
        return
    props.provide([word for before, word in zip(["", *words], words, strict=False) if before != "-o"], page)
    assert main(words) == 0, line


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh", "python")])
def test_the_examples_run(page, capsys):
    names = dict(props.NAMES)
    for language, text in blocks(page, "sh", "python"):
        if language == "python":
            code = compile(text, page, "exec")
            if not NEEDS_THE_OUTSIDE.search(text):
                props.provide(text.split('"'), page)
                exec(code, names)
        else:
            for line in text.replace("\\\n", " ").splitlines():
                run_command(line, page)
    if check := OUTCOMES.get(page):
        check(names, capsys.readouterr().out)


def test_no_example_hides_in_a_block_that_is_not_run():
    unrun = [text for page in PAGES for _, text in blocks(page, "", "bash", "shell", "console", "py")]
    assert [text for text in unrun if re.search(r"^(\$ )?ghostviewer |^import ", text, re.MULTILINE)] == []
    assert all(blocks(page, "sh", "python") for page in OUTCOMES)


def after_the_readme(names, printed):
    assert Path("street.ply").stat().st_size > 100_000


def after_your_data(names, printed):
    np.testing.assert_array_equal(gv.load_capture("flat.h5").frame(0), props.cube())
    assert Path("clouds/1/000000.ply").is_file()


def after_the_reference(names, printed):
    assert np.isfinite(names["points_m"]).mean() > 0.5
    assert Path("frame0.ply").is_file()


def after_debugging(names, printed):
    assert printed.startswith("Ghost:")


def after_simulating(names, printed):
    assert gv.score(names["result"].range_m, names["capture"].truth(0)).delta1 > 0.9


def after_drives(names, printed):
    assert "Better in glare" in printed
    assert "It braked here." in Path("braking.html").read_text()
    assert re.search(r"phantom.*cast by source .*\n\d+ Nearest obstacle.*\nsame\n$", printed)


def after_calibrating(names, printed):
    rig, lab, sensor = Rig(), gv.load_gsf("lab.gsf.h5"), gv.load_sensor("sensor.toml")
    assert (lab.serial, lab.notes["origin"]) == ("A17", "fitted to 48 simulated spots")
    assert median_error(lab, rig.gsf) < 0.01
    assert len(gv.load_gsf("small.gsf.h5").kernels) == 6
    assert "49 simulated spots" in gv.load_gsf("small.gsf.h5").notes["origin"]
    assert gv.load_gsf("refined.gsf.h5").outscatter_ratio(24, 32) > 1.2 * lab.outscatter_ratio(24, 32)
    assert sensor.trials == pytest.approx(rig.sensor.trials, rel=0.001)
    assert sensor.time_zero_s == pytest.approx(rig.sensor.time_zero_s, abs=0.1e-9)
    assert sensor.dead_time_s == rig.sensor.dead_time_s
    before, after = re.search(r"simulated truth: ([\d,]+) before, ([\d,]+) after", printed).groups()
    assert int(after.replace(",", "")) < int(before.replace(",", "")) / 3
    with Image.open("ratio.png") as image:
        assert image.size == (64, 48)


OUTCOMES = {
    "README.md": after_the_readme,
    "your-data.md": after_your_data,
    "reference.md": after_the_reference,
    "debugging.md": after_debugging,
    "simulating.md": after_simulating,
    "drives.md": after_drives,
    "calibrating.md": after_calibrating,
}
