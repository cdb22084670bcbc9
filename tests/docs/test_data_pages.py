"""The examples of the pages on data, formats and reference, run as they are written."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

import ghostviewer as gv
from ghostviewer.cli.main import command_parser, main
from ghostviewer.core.model.presets import SENSOR_PRESETS
from ghostviewer.display.layers import STATUS_CATEGORIES, VERDICT_CATEGORIES
from ghostviewer.io.inputs.format_table import CAPTURE_EXTENSIONS
from ghostviewer.io.outputs.points import tables_of_points
from ghostviewer.io.outputs.records import every_array
from ghostviewer.io.outputs.writers import RESULT_EXTENSIONS
from ghostviewer.simulation import Rig, simulate, simulated_sensor
from tests.docs.reference import PAGE, current_page
from tests.io.saving import DUMP_NAME, photon_times, save_text


def page(name):
    return PAGE.with_name(name).read_text("utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


@pytest.fixture
def capture(tmp_path, monkeypatch):
    """The files that the examples name, from a small sensor that stands in for the ADS6311."""
    rig = Rig(simulated_sensor(12, 16, 120))
    small = SENSOR_PRESETS["ads6311"]() | {"rows": 12, "cols": 16, "bins": 120, "time_zero_bins": 8.0}
    monkeypatch.setitem(SENSOR_PRESETS, "ads6311", small.copy)
    monkeypatch.chdir(tmp_path)
    capture = simulate("stop_sign", rig)
    cube = capture.frame(0)
    Path("unit.toml").write_text(blocks("your-data.md", "toml")[0])
    Path("echoes.csv").write_text(blocks("formats.md", "csv")[0])
    np.save("pulse.npy", rig.sensor.pulse.samples)
    np.save("covered.npy", np.ones_like(cube))
    np.savez("lab.npz", arr=cube.transpose(2, 0, 1), dark=cube)
    savemat("scan.mat", {"hist": cube})
    savemat("flat.mat", {"hist": cube.reshape(-1, 120, order="F")})
    savemat("photons.mat", {"times": photon_times(cube // 100, 1)})
    cube.astype("u2").tofile("frames.bin")
    gv.save_gsf(rig.gsf, "lens.gsf.h5")
    for folder in ("dumps", "drive"):
        Path(folder).mkdir()
    for number in range(2):
        save_text(Path("dumps", DUMP_NAME.format(number)), cube)
        gv.save_capture(capture, f"drive/{number}.h5")
    return capture


def test_the_commands_run(capture):
    lines = [line for block in blocks("your-data.md", "sh") for line in block.splitlines()]
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("ghostviewer ")]
    assert len(commands) > 10
    for words in commands:
        if "--scheduler" in words:  # The batch's own tests start a cluster.
            assert command_parser(words[0]).parse_args(words[1:]).scheduler
        else:
            assert main(words) == 0, words
    np.testing.assert_array_equal(gv.load_capture("flat.h5").frame(0), capture.frame(0))
    assert Path("clouds/1/000000.ply").is_file()


def test_the_python_example_runs(capture):
    names = {}
    exec(blocks("reference.md", "python")[0], names)
    assert np.isfinite(names["points_m"]).mean() > 0.5
    assert Path("frame0.ply").is_file()


def test_the_formats_page_names_every_format_field_and_code(capture):
    text, choices = page("formats.md"), gv.ExportChoices()
    result = gv.Corrector(capture.sensor, gv.load_gsf("lens.gsf.h5")).correct(capture.frame(0))
    fields = [*every_array(result, choices), *tables_of_points(result, choices)["points"].dtype.names]
    assert [name for name in (*CAPTURE_EXTENSIONS, *RESULT_EXTENSIONS, *fields) if f"`{name}`" not in text] == []
    for status, verdict in zip(STATUS_CATEGORIES, VERDICT_CATEGORIES, strict=False):
        assert f"| {status.code} | {status.title} | {verdict.title} |" in text


def test_the_reference_is_current():
    assert page("reference.md") == current_page(), "run: python -m tests.docs.reference"
