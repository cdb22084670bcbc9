from dataclasses import replace

import h5py
import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.cli.main import main
from ghostviewer.core.model.capture import pixel_trials_of, with_pixel_trials
from ghostviewer.simulation import expected_detections, simulated_sensor

SENSOR = simulated_sensor(4, 5, 100)


def wall(at_bin=50.3):
    rate = 1e-4 + 0.3 * SENSOR.pulse.binned(at_bin, SENSOR.bins, SENSOR.bin_width_s)
    mean = expected_detections(rate, SENSOR.timing) * SENSOR.trials
    return np.random.default_rng(0).poisson(mean, SENSOR.shape).astype(np.uint32)


def ranges(capture):
    return gv.Corrector(capture.sensor).correct_frame(capture, 0).range_m


@pytest.mark.parametrize(("flip", "keep"), [(None, "7:98"), (None, "7:"), ("bins", "2:93"), ("bins,rows", "2:93")])
def test_kept_and_reversed_bins_leave_every_range_as_it_was(flip, keep, tmp_path):
    stored = wall().astype(float)
    stored[..., :7] = -0.5
    stored = stored[:: -1 if flip == "bins,rows" else 1, :, :: -1 if flip else 1]
    np.save(tmp_path / "a.npy", stored)
    capture = gv.load_capture(tmp_path / "a.npy", sensor=SENSOR, flip=flip, keep_bins=keep)
    np.testing.assert_array_equal(capture.frame(0), wall()[..., 7 : 7 + capture.sensor.bins])
    np.testing.assert_allclose(ranges(capture), SENSOR.timing.range_m(50.3), atol=0.005)


def test_kept_and_reversed_bins_apply_to_echoes(tmp_path):
    (tmp_path / "a.csv").write_text("row,col,count,time_bins,width_bins\n0,0,900,30,2\n0,0,800,95,2\n")
    frame = gv.load_capture(tmp_path / "a.csv", sensor=SENSOR, flip="bins", keep_bins=":90").frame(0)
    assert (frame.counts[0, 0].tolist(), frame.time_bins[0, 0, 0]) == ([900, 0], 60)


@pytest.mark.parametrize("keep", ["0:101", "9:9", "100:", "5"])
def test_bins_that_are_not_there_are_refused(keep, tmp_path):
    np.save(tmp_path / "a.npy", wall())
    with pytest.raises(gv.InputError, match="--keep-bins"):
        gv.load_capture(tmp_path / "a.npy", sensor=SENSOR, keep_bins=keep)


def test_pixel_trials_follow_their_pixels_through_convert(tmp_path):
    trials = np.random.default_rng(0).integers(1000, 9000, (4, 4, 5))
    gv.save_capture(gv.Capture(SENSOR, 4, lambda index: with_pixel_trials(wall(), trials[index])), tmp_path / "a.h5")
    options = "--sum-frames 2 --crop 1:4,0:3 --flip rows,bins --keep-bins 0:90 --frames 1"
    assert main(["convert", str(tmp_path / "a.h5"), *options.split(), "-o", str(tmp_path / "b.h5")]) == 0
    found = pixel_trials_of(gv.load_capture(tmp_path / "b.h5").frame(0))
    np.testing.assert_array_equal(found, trials[2:].sum(0)[:0:-1, :3])


@pytest.mark.parametrize("wrong", [np.ones((1, 5, 4)), np.full((1, 4, 5), -1), np.full((1, 4, 5), np.nan)])
def test_pixel_trials_that_cannot_be_are_refused(wrong, tmp_path):
    gv.save_capture(gv.Capture(SENSOR, 1, lambda index: wall()), tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file["pixel_trials"] = wrong
    with pytest.raises(gv.InputError, match="pixel_trials"):
        gv.load_capture(tmp_path / "a.h5").frame(0)


def test_white_flux_and_uneven_bins_are_typed_saved_and_cut(tmp_path):
    widths = np.tile([0.8, 1.2], 50)
    np.save(tmp_path / "a.npy", wall())
    typed = {"white_flux": "2.5", "bin_widths": ",".join(map(str, widths))}
    capture = gv.load_capture(tmp_path / "a.npy", sensor=replace(SENSOR, time_zero_s=0.0), fields=typed)
    gv.save_capture(capture, tmp_path / "a.h5")
    gv.save_sensor(capture.sensor, tmp_path / "a.toml")
    for sensor in (gv.load_capture(tmp_path / "a.h5").sensor, gv.load_sensor(tmp_path / "a.toml")):
        assert (sensor.white_flux, sensor.bin_widths.tolist()) == (2.5, widths.tolist())
    cut = gv.load_capture(tmp_path / "a.h5", keep_bins="1:").sensor
    assert (cut.bin_widths[0], cut.time_zero_s / cut.bin_width_s) == (1.2, pytest.approx(-0.8))
