from dataclasses import replace

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.cli.main import main
from ghostviewer.simulation import Rig, simulate, simulated_sensor
from ghostviewer.workflows.session.documents import read_document, read_gsf
from ghostviewer.workflows.session.sidecars import stored_document, stored_gsf

RIG = Rig(simulated_sensor(12, 16, 120))


@pytest.mark.parametrize("flip", [{}, {"flip": "rows"}])
def test_a_cropped_capture_with_an_edited_sensor_reopens_with_the_same_gsf(tmp_path, flip):
    gv.save_capture(simulate("child", RIG), tmp_path / "scene.h5")
    gv.save_gsf(RIG.gsf, tmp_path / "lens.gsf.h5")
    document = read_document(tmp_path / "scene.h5", gv.ImportOptions().changed(crop="0:9,2:14", **flip))
    gsf, document = read_gsf(tmp_path / "lens.gsf.h5", document.capture), replace(document, sensor_edited=True)
    reopened = read_document(*stored_document(document, tmp_path / "bug"))
    again = read_gsf(stored_gsf(gsf, document, tmp_path / "bug"), reopened.capture)
    np.testing.assert_array_equal(reopened.capture.frame(0), document.capture.frame(0))
    np.testing.assert_array_equal(again.gsf.spread_from(1, 2), gsf.gsf.spread_from(1, 2))


def test_one_result_file_never_describes_two_sensors_as_one(tmp_path, capsys):
    for name, time_zero_s in (("a", 6e-9), ("b", 7e-9)):
        gv.save_capture(
            simulate("child", RIG, header=replace(RIG.sensor, time_zero_s=time_zero_s)), tmp_path / f"{name}.h5"
        )
    assert main(["correct", str(tmp_path / "a.h5"), str(tmp_path / "b.h5"), "-o", str(tmp_path / "both.npz")]) != 0
    assert "its sensor differs" in capsys.readouterr().err
