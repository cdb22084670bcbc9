"""What users stored with a release opens whole. Each folder holds files that its release wrote, from simulated data,
with every optional part filled in. They are never written again.

Whole means that saving what was opened gives back every value of the old file.
"""

import json
import shutil
import tomllib
from pathlib import Path

import h5py
import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.cli.main import main
from ghostviewer.io.calibration_file import load_work, save_work
from ghostviewer.io.inputs.images import load_range_map
from ghostviewer.workflows.presenting.bookmarks import load_bookmarks, save_bookmarks
from ghostviewer.workflows.session.workspace import load_workspace, save_workspace

FILES = {
    "capture.h5": (gv.load_capture, gv.save_capture),
    "echoes.h5": (gv.load_capture, gv.save_capture),
    "lens.gsf.h5": (gv.load_gsf, gv.save_gsf),
    "spots.h5": (gv.load_spots, gv.save_spots),
    "sensor.toml": (gv.load_sensor, gv.save_sensor),
    "bench.calibration.h5": (load_work, save_work),
    "workspace.gvw": (load_workspace, save_workspace),
    "capture.tour.json": (load_bookmarks, save_bookmarks),
}
ABOUT_THE_SAVING = ("/version", "/folder")


@pytest.fixture(params=["0.1.0"])
def folder(request, tmp_path):
    return shutil.copytree(Path(__file__).with_name(request.param), tmp_path / "old")


def leaves(node, path=""):
    if isinstance(node, str) and node.startswith("{"):
        node = json.loads(node)
    if isinstance(node, h5py.HLObject):
        yield from leaves(dict(node.attrs), path)
        node = node[()] if isinstance(node, h5py.Dataset) else dict(node)
    if isinstance(node, dict) or (isinstance(node, list) and node and isinstance(node[0], dict)):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from leaves(child, f"{path}/{key}")
    else:
        yield path, node


def values_in(path):
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            return dict(leaves(file))
    return dict(leaves((tomllib if path.suffix == ".toml" else json).loads(path.read_text("utf-8"))))


@pytest.mark.parametrize("name", FILES)
def test_it_opens_whole(name, folder):
    load, save = FILES[name]
    save(load(folder / name), folder / f"again-{name}")
    old, new = values_in(folder / name), values_in(folder / f"again-{name}")
    assert len(old) > 5
    for key in old.keys() - set(ABOUT_THE_SAVING):
        np.testing.assert_array_equal(new[key], old[key], key)


@pytest.mark.parametrize("name", ["result.npz", "result.h5", "result.tiff"])
def test_a_result_is_known_and_its_ranges_can_be_compared(name, folder, capsys):
    with np.load(folder / "result.npz") as stored:
        np.testing.assert_array_equal(load_range_map(folder / name, (6, 8)), stored["range_m"][0])
    assert main(["info", str(folder / name)]) == 0
    assert "ghostviewer 0.1.0" in capsys.readouterr().out


def test_a_result_still_has_every_array_and_code_that_it_had(folder):
    assert main(["correct", str(folder / "capture.h5"), "-o", str(folder / "new.npz")]) == 0
    with np.load(folder / "result.npz") as old, np.load(folder / "new.npz") as new:
        for name in set(old) - {"about"}:
            assert (new[name].shape[:3], new[name].dtype) == (old[name].shape[:3], old[name].dtype), name
        old_about, new_about = (json.loads(str(each["about"])) for each in (old, new))
    for codes in ("status_codes", "verdict_codes"):
        assert old_about[codes].items() <= new_about[codes].items()
