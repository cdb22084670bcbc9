"""A case in one file, and the report and the command that carry the same proof."""

import gc
import json
import re
import tempfile
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.cli.main import command_parser, main
from ghostviewer.cli.scene_arguments import workspace_from
from ghostviewer.core.analysis.regions import Region, polygon
from ghostviewer.core.model.transforms import select_frames
from ghostviewer.workflows.session.command_line import commands_for
from ghostviewer.workflows.session.comparing import compared_side
from ghostviewer.workflows.session.documents import (
    ComparisonReference,
    read_document,
    read_earlier,
    read_gsf,
    read_range_reference,
)
from ghostviewer.workflows.session.view_state import Pixel, View
from ghostviewer.workflows.session.workspace import Workspace

VIEW = View(
    selected=Pixel(24, 20),
    pins=(Pixel(3, 4),),
    regions=(
        Region(20, 5, 28, 30, "The <wall>"),
        replace(polygon([(1, 1), (9.5, 2), (4, 12.25)], 48, 64), name="R2", ignored=True),
    ),
    notes="It braked here.",
    ruler=((0.0, 0.5, 3.0), (1.0, 0.5, 4.0)),
    corridor=gv.Corridor(1.8, offset_m=-0.25),
)


@pytest.fixture(scope="module")
def private(tmp_path_factory, drive):
    folder = tmp_path_factory.mktemp("secret project")
    notes = {
        "origin": f"fitted to {folder / 'spots.h5'}",
        "windows": r"from C:\Users\secret name\a.h5",
        "ratio": "3 / 4",
    }
    gv.save_gsf(replace(drive.gsf, notes=notes), folder / "unit.gsf.h5")
    gv.save_capture(replace(select_frames(drive, range(4)), gsf=None), folder / "drive.h5")
    gv.save_capture(select_frames(drive, range(1, 3)), folder / "before.h5")
    np.save(folder / "theirs.npy", [drive.truth(index).range_m for index in range(4)])
    return folder


def workspace_with(folder, kind):
    document = read_document(folder / "drive.h5", gv.ImportOptions().changed(flip="cols"))
    gsf = read_gsf(folder / "unit.gsf.h5", document.capture)
    references = {
        "method": lambda: ComparisonReference("Published", method="published"),
        "kept": lambda: ComparisonReference(
            "Kept parameters", settings=gv.Settings(balance=0.1, pileup=False), gsf=gsf
        ),
        "ranges": lambda: read_range_reference(folder / "theirs.npy", document),
        "earlier": lambda: read_earlier(folder / "before.h5", document),
    }
    return Workspace(document, gsf, gv.Settings(echoes=3), 2, references[kind](), VIEW)


def shown(workspace):
    capture = workspace.document.capture
    corrector = gv.Corrector(capture.sensor, workspace.gsf.gsf, settings=workspace.settings)
    result = corrector.correct_frame(capture, workspace.frame)
    return result.range_m, compared_side(workspace.reference, result, capture, workspace.frame, workspace.gsf).range_m


@pytest.mark.parametrize("kind", ["method", "kept", "ranges", "earlier"])
def test_a_case_and_its_command_give_what_was_left(private, tmp_path, kind):
    left = workspace_with(private, kind)
    gv.save_case(left, tmp_path / "a.gvcase", frames=range(1, 3))
    assert b"secret" not in (tmp_path / "a.gvcase").read_bytes()
    assert str(tmp_path).encode() not in (tmp_path / "a.gvcase").read_bytes()
    assert [path.name for path in tmp_path.iterdir()] == ["a.gvcase"]
    case = gv.load_case(tmp_path / "a.gvcase")
    assert (case.document.title, case.gsf.title, case.frame) == ("drive.h5 (frames 0 to 2)", "unit.gsf.h5", 2)
    assert (case.view, case.reference.title) == (VIEW, left.reference.title)
    assert dict(case.gsf.gsf.notes) == {"origin": "fitted to spots.h5", "windows": "from a.h5", "ratio": "3 / 4"}
    np.testing.assert_array_equal(shown(case), shown(left))
    for workspace in (left, case):
        _, report = commands_for(workspace, tmp_path / "copied")
        assert "ghostviewer-case" not in " ".join(report)
        again = workspace_from(command_parser("report").parse_args(report[2:]))
        assert replace(again.view, notes=VIEW.notes, ruler=VIEW.ruler) == VIEW
        np.testing.assert_array_equal(shown(again), shown(left))


def test_the_report_of_a_case_holds_the_proof(private, tmp_path, capsys):
    case, page = tmp_path / "a.gvcase", tmp_path / "a.html"
    words = [str(private / "drive.h5"), "--gsf", str(private / "unit.gsf.h5"), "--frame", "2", "--frames", "2"]
    marks = ["--pixel", "24", "20", "--region", "<i>=20,5,28,30", "--corridor", "2", "--notes", "Look."]
    assert main(["case", *words, *marks, f"--compare=earlier:{private / 'before.h5'}", "-o", str(case)]) == 0
    assert main(["report", str(case), "-o", str(page)]) == 0
    text = re.sub(r"data:[^\"]*", "", page.read_text())
    for part in ("Row 24, column 20", "&lt;i&gt;", "Compared with before.h5", "Blind area", "a phantom at", "Look."):
        assert part in text
    assert "secret" not in text
    assert main(["info", str(case)]) == 0
    assert "drive.h5 (frames 0 and 2)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda parts, about: parts.update({"capture.h5": parts["capture.h5"][:-1] + b"x"}),
            "capture.h5 has been changed",
        ),
        (lambda parts, about: parts.pop("chosen.gsf.h5"), "chosen.gsf.h5 is unknown or missing"),
        (lambda parts, about: about["sha256"].update({"../x": ""}), "../x is unknown"),
        (lambda parts, about: about.update(version=2), "version is 2"),
    ],
)
def test_a_changed_case_is_refused_and_nothing_stays(private, tmp_path, monkeypatch, change, message):
    gv.save_case(workspace_with(private, "method"), tmp_path / "a.gvcase", frames=range(2, 3))
    with zipfile.ZipFile(tmp_path / "a.gvcase") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    about = json.loads(parts["case.json"])
    change(parts, about)
    with zipfile.ZipFile(tmp_path / "b.gvcase", "w") as archive:
        for name, content in (parts | {"case.json": json.dumps(about)}).items():
            archive.writestr(name, content)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(gv.InputError, match=rf"b\.gvcase: .*{message}"):
        gv.load_case(tmp_path / "b.gvcase")
    gv.load_case(tmp_path / "a.gvcase")
    gc.collect(0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.gvcase", "b.gvcase"]
