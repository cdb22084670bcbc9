import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from ghostviewer.cli.main import main
from ghostviewer.core.analysis.metrics import score
from ghostviewer.core.analysis.obstacles import score_obstacles
from ghostviewer.core.explain.pixel import explain_pixel
from ghostviewer.core.model.settings import Settings
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.io.capture_file import save_capture
from ghostviewer.simulation import Rig, simulate

RIG = Rig()
CAPTURE = replace(simulate("child", RIG), gsf=RIG.gsf)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += f"{data}\n"


def report(tmp_path, *words, capture=CAPTURE):
    save_capture(capture, tmp_path / "in.h5")
    return main(["report", str(tmp_path / "in.h5"), "-o", str(tmp_path / "out.html"), *words])


def test_the_report_holds_everything_and_needs_nothing_else(tmp_path):
    assert report(tmp_path, "--pin", "26", "8", "--pin", "3", "3", "--balance", "0.4") == 0
    page = Page(tmp_path / "out.html")
    result = Corrector(CAPTURE.sensor, RIG.gsf, settings=Settings(balance=0.4)).correct_frame(CAPTURE, 0)
    assert page.tags.count("svg") == 2
    assert len(page.links) >= 10
    assert all(link.startswith("data:") for link in page.links)
    for expected in (
        "Simulated data",
        f"\n{score(result.measured_range_m, CAPTURE.truth(0)).false_points:,}\n",
        explain_pixel(result, 26, 8).echo().sentence,
        "Predicted glare",
        "0.4  (not the default)",
        "SHA-256",
    ):
        assert expected in page.text
    found = score_obstacles(result, CAPTURE.truth(0))
    cells = f"Corrected {found.phantoms:,} {found.missed:,} {found.silent:,} {found.doubted_share:.1%}"
    assert cells in " ".join(page.text.split())
    assert str(tmp_path) not in page.text


def test_text_from_the_file_stays_text(tmp_path):
    markup = "<script>alert(1)</script>"
    gsf, sensor = replace(RIG.gsf, notes={markup: markup}), replace(RIG.sensor, name=markup)
    assert report(tmp_path, capture=replace(CAPTURE, gsf=gsf, sensor=sensor)) == 0
    page = Page(tmp_path / "out.html")
    assert "script" not in page.tags
    assert page.text.count(markup) == 3


def test_it_says_what_is_missing(tmp_path):
    assert report(tmp_path, capture=replace(CAPTURE, gsf=None, read_truth=None, simulated=False)) == 0
    text = Page(tmp_path / "out.html").text
    assert "No GSF was given" in text
    assert "no truth" in text
    assert "Simulated data" not in text


@pytest.mark.parametrize(("words", "cause"), [("--pin 48 0", "row 48"), ("--frame 1", "no frame 1")])
def test_refusals_name_the_file_and_write_nothing(tmp_path, capsys, words, cause):
    assert report(tmp_path, *words.split()) == 1
    message = capsys.readouterr().err
    assert cause in message
    assert "in.h5" in message
    assert [path.name for path in tmp_path.iterdir()] == ["in.h5"]


def test_it_needs_no_qt(tmp_path):
    save_capture(CAPTURE, tmp_path / "in.h5")
    script = "import sys; sys.modules['PySide6'] = None; from ghostviewer.cli.main import main; sys.exit(main())"
    subprocess.run(
        [sys.executable, "-c", script, "report", tmp_path / "in.h5", "-o", tmp_path / "out.html"], check=True
    )
    assert "Glare report" in Page(tmp_path / "out.html").text


def test_a_measured_recording(tmp_path, shared):
    recording = shared / "real/tmf8820_block/tall_block.json"
    words = ["--gsf", "parametric:0.05", "--frame", "9", "-o", str(tmp_path / "out.html")]
    assert main(["report", str(recording), *words]) == 0
    text = Page(tmp_path / "out.html").text
    assert "frame 9 of 128" in text
    assert "Simulated data" not in text
