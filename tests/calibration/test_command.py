import threading
from dataclasses import replace

import numpy as np
import pytest

from ghostviewer.core.model.gsf import parametric_gsf
from ghostviewer.io.capture_file import save_capture
from ghostviewer.io.gsf_file import load_gsf, save_gsf
from ghostviewer.io.sensor_file import load_sensor
from ghostviewer.simulation import simulate
from tests.calibration.checks import save_frames


def test_edits_show_in_the_list(calibrate, few_spots, tmp_path):
    save_frames(few_spots, tmp_path / "frames")
    edits = "--pair 1=spot_2_dark_after.npy --move 2=9,32 --exclude spot_3_lit.npy --role spot_9_lit.npy=unused"
    status, text = calibrate(f"frames --list {edits}")
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert status == 0
    assert lines[1] == f"1 spot_1_lit.npy spot_2_dark_after.npy 8 10 {few_spots.lit[0].max():.3g} 1.0 used"
    assert " 9 32 " in lines[2]
    assert lines[3].endswith("left out")
    assert "of 8 spots are used" in text
    assert "Aim next at" in text


def test_the_gsf_may_be_written_twice_into_the_folder_of_frames(calibrate, few_spots, tmp_path):
    save_frames(few_spots, tmp_path / "frames")
    assert calibrate("frames -o frames/a.gsf.h5")[0] == 0
    assert "exists already" in calibrate("frames -o frames/a.gsf.h5")[1]
    assert calibrate("frames -o frames/a.gsf.h5 --overwrite --date 2026-02-03")[0] == 0
    assert load_gsf("frames/a.gsf.h5").notes["date"] == "2026-02-03"


def test_notes_beside_the_frames_are_passed_over_and_a_broken_frame_is_not(calibrate, few_spots, tmp_path):
    save_frames(few_spots, tmp_path / "frames")
    (tmp_path / "frames/notes.txt").write_text("lamp at two metres")
    status, text = calibrate("frames --set serial=A17 -o a.gsf.h5")
    assert (status, "passed over" in text, load_gsf("a.gsf.h5").serial) == (0, True, "A17")
    (tmp_path / "frames/spot_3_lit.npy").write_text("cut")
    status, text = calibrate("frames -o b.gsf.h5")
    assert (status, "spot_3_lit.npy" in text) == (1, True)


def test_watching_waits_for_the_spots(calibrate, few_spots, tmp_path):
    (tmp_path / "frames").mkdir()
    writer = threading.Timer(0.4, save_frames, (few_spots, tmp_path / "frames"))
    writer.start()
    status, text = calibrate("frames --watch 9 -o a.gsf.h5")
    writer.join()
    assert status == 0
    assert "9 of 9 spots are used" in text
    assert "No dark frame" not in text


def test_bad_pixels_go_into_the_sensor_file(calibrate, rig):
    save_capture(simulate("child", rig), "child.h5")
    dark = np.random.default_rng(0).poisson(100, (48, 64))
    dark[3, 4], dark[5, 6] = 5000, 0
    np.save("dark.npy", dark)
    assert "1 hot and 1 dead" in calibrate("--estimate-sensor child.h5 --darks dark.npy -o s.toml")[1]
    assert np.argwhere(load_sensor("s.toml").bad_pixels).tolist() == [[3, 4], [5, 6]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("missing.h5 -o out.h5", "missing.h5: no such file"),
        ("empty -o out.h5", "empty: it holds no flashlight frames"),
        ("frames", "give -o"),
        ("empty -o out.h5 --try-on missing.h5", "missing.h5: no such file"),
        ("frames -o out.ply", "out.ply: its name must end in .h5"),
        ("frames -o out.h5 --exclude 10", "no spot '10' among its 9"),
        ("frames -o out.h5 --pair 1=spot_2_lit.npy", "spot_2_lit.npy is not taken for a dark"),
        ("frames -o out.h5 --date tomorrow", "YYYY-MM-DD"),
        ("frames -o out.h5 --orientation left", "must be one of same"),
        ("frames -o out.h5 --flip rows", "--orientation"),
        ("frames -o out.h5 --components 0", "at least 1 component"),
        ("frames -o out.h5 --watch 0", "--watch takes"),
        ("frames -o out.h5 --gsf small.gsf.h5", "--gsf goes with --from-scenes"),
        ("plain.h5 -o out.h5", "--from-scenes"),
        ("--from-scenes plain.h5 -o out.h5", "plain.h5: there is too little glare"),
        ("--from-scenes plain.h5 -o plain.h5 --overwrite", "an input is never replaced"),
        ("--from-scenes plain.h5 --gsf small.gsf.h5 -o out.h5", "small.gsf.h5: the GSF is for 8 x 8 pixels"),
        ("--compare small.gsf.h5 other.gsf.h5", "8 x 8 and for 4 x 4 pixels cannot be compared"),
        ("--estimate-sensor plain.h5 --known-range 99,0,1", "row 99, column 0 is outside"),
    ],
)
def test_refusals(calibrate, rig, few_spots, tmp_path, line, cause):
    save_frames(few_spots, tmp_path / "frames")
    (tmp_path / "empty").mkdir()
    if "plain" in line:
        save_capture(simulate("plain", replace(rig, laser=0.05)), "plain.h5")
    save_gsf(parametric_gsf(8, 8), "small.gsf.h5")
    save_gsf(parametric_gsf(4, 4), "other.gsf.h5")
    status, text = calibrate(line)
    assert (status, len(text.splitlines())) == (1, 1)
    assert cause in text
    assert not list(tmp_path.glob("*out*"))
