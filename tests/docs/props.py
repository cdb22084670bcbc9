"""The user's own files that examples name, simulated. Each is made when an example first needs it."""

import json
import shutil
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy.io import savemat

import ghostviewer as gv
from ghostviewer.core.model.presets import SENSOR_PRESETS
from ghostviewer.simulation import Rig, simulate, simulated_sensor
from ghostviewer.workflows.session.documents import read_document
from ghostviewer.workflows.session.workspace import Workspace, save_workspace
from tests.docs.pages import PAGES, ROOT, blocks
from tests.io.saving import DUMP_NAME, photon_times, save_text
from tests.live.logs import ramp_m, tmf_frames, tmf_lines

SMALL_ADS6311 = SENSOR_PRESETS["ads6311"]() | {"rows": 12, "cols": 16, "bins": 120, "time_zero_bins": 8.0}
RIG = Rig(simulated_sensor(12, 16, 120))


@cache
def cube():
    return simulate("stop_sign", RIG).frame(0)


def _capture_file(path):
    gv.save_capture(gv.Capture(RIG.sensor, 1, lambda _: cube(), gsf=RIG.gsf, simulated=True), path)


def _folder(name_pattern, save):
    def make(path):
        path.mkdir()
        for number in range(2):
            save(path / name_pattern.format(number))

    return make


def _workspace(path):
    _capture_file(capture := path.with_suffix(".h5").absolute())
    document = read_document(capture)
    save_workspace(Workspace(document, document.own_gsf, gv.Settings()), path)


def _tmf8820_recording(path):
    sensor = gv.load_sensor("tmf8820")
    rate = 1e-5 + 0.05 * sensor.pulse.binned(40, sensor.bins, sensor.bin_width_s)
    counts = np.random.default_rng(0).poisson(gv.detected_share(rate, sensor.timing) * sensor.trials, (12, 9, 128))
    path.write_text(json.dumps([{"hists": frame} for frame in counts.tolist()]))


def _tmf8820_log(path):
    range_m = ramp_m((3, 3))
    path.write_text("\n".join(tmf_lines(*tmf_frames(range_m), range_m)))


NAMES = {"my_driver": SimpleNamespace(read=cube)}
"""The user's own objects that Python examples use."""
PROPS = {
    "sample_captures": lambda path: shutil.copytree(ROOT / "sample_captures", path),
    "echoes.csv": lambda path: path.write_text(blocks("formats.md", "csv")[0][1]),
    "scatter.csv": lambda path: path.write_text(blocks("qualifying.md", "csv")[0][1]),
    "pulse.npy": lambda path: np.save(path, RIG.sensor.pulse.samples),
    "covered.npy": lambda path: np.save(path, np.ones_like(cube())),
    "lab.npz": lambda path: np.savez(path, arr=cube().transpose(2, 0, 1), dark=cube()),
    "scan.mat": lambda path: savemat(path, {"hist": cube()}),
    "flat.mat": lambda path: savemat(path, {"hist": cube().reshape(-1, 120, order="F")}),
    "photons.mat": lambda path: savemat(path, {"times": photon_times(cube() // 100, 1)}),
    "frames.bin": lambda path: cube().astype("u2").tofile(path),
    "lens.gsf.h5": lambda path: gv.save_gsf(RIG.gsf, path),
    "unit.gsf.h5": lambda path: gv.save_gsf(RIG.gsf, path),
    "log.csv": _tmf8820_log,
    "dumps": _folder(DUMP_NAME, lambda path: save_text(path, cube())),
    "drive": _folder("{}.h5", _capture_file),
    "bug.gvw": _workspace,
    "tall_block.json": _tmf8820_recording,
}


def provide(words, page):
    """Make the files that these words name. A TOML block that starts with `# NAME` is one; the page's own wins."""
    shown = {text.split()[1]: text for each in (*PAGES, page) for _, text in blocks(each, "toml") if text[0] == "#"}
    for word in words:
        name = word.split("/")[0]
        # A folder is written with its slash, and so is told from a scene of the same name.
        if ("." not in word and "/" not in word) or (name not in shown | PROPS) or Path(name).exists():
            continue
        if name in shown:
            Path(name).write_text(shown[name], "utf-8")
            provide(shown[name].split('"'), page)
        else:
            PROPS[name](Path(name))
