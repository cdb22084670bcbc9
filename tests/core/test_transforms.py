from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ghostviewer as gv
from ghostviewer.core.model import transforms
from ghostviewer.core.model.beam import scan_weights
from ghostviewer.simulation import expected_detections, simulated_sensor

ROWS, COLS = 10, 7


def example():
    rng = np.random.default_rng(0)
    maps = {"range_offset_m": rng.random((ROWS, COLS)), "bad_pixels": rng.random((ROWS, COLS)) < 0.2}
    lens = gv.Lens(12, 13, 2.5, 6, -0.1, 0.01, 0.01, -0.02)
    sensor = simulated_sensor(ROWS, COLS, 12, lens=lens, rows_per_group=4, count_limit=99, **maps)
    kernels = rng.random((2, 2 * ROWS - 1, 2 * COLS - 1))
    kernels[:, ROWS - 1, COLS - 1] = 0
    gsf = gv.Gsf(kernels, rng.random((2, ROWS, COLS)), rng.random((ROWS, COLS)))
    frames, truth = rng.poisson(9, (5, *sensor.shape)), gv.Truth(*rng.random((2, ROWS, COLS)))
    return gv.Capture(sensor, 5, frames.__getitem__, lambda index: truth, gsf=gsf, frame_times_s=np.arange(5.0))


def spans(size):
    return st.lists(st.integers(0, size), min_size=2, max_size=2, unique=True).map(sorted).map(tuple)


@settings(derandomize=True, database=None, deadline=None)
@given(spans(ROWS), spans(COLS), st.booleans(), st.booleans())
def test_a_crop_and_a_flip_carry_everything_along(rows, cols, flip_rows, flip_cols):
    before = example()
    after = transforms.flip(transforms.crop(before, rows, cols), rows=flip_rows, cols=flip_cols)
    down, across = np.arange(*rows)[:: 1 - 2 * flip_rows], np.arange(*cols)[:: 1 - 2 * flip_cols]
    for image in (
        lambda c: c.frame(1),
        lambda c: c.truth(0).range_m,
        lambda c: c.sensor.bad_pixels,
        lambda c: c.sensor.range_offset_m,
        lambda c: c.gsf.uncertainty,
    ):
        np.testing.assert_array_equal(image(after), image(before)[np.ix_(down, across)])
    np.testing.assert_allclose(after.gsf.spread_from(0, 0), before.gsf.spread_from(down[0], across[0])[down][:, across])
    np.testing.assert_array_equal(scan_weights(after.sensor), scan_weights(before.sensor)[np.ix_(down, down)])
    mirror = [1 - 2 * flip_cols, 1 - 2 * flip_rows, 1]
    np.testing.assert_allclose(after.sensor.rays, before.sensor.rays[np.ix_(down, across)] * mirror, atol=1e-6)


def test_a_gsf_file_is_flipped_once_with_its_capture(tmp_path):
    capture = example()
    gv.save_capture(capture, tmp_path / "a.h5")
    loaded = gv.load_capture(tmp_path / "a.h5", flip="rows", crop="1:8,0:5")
    for gsf in (capture.gsf, loaded.gsf, transforms.flip_gsf(capture.gsf, cols=True)):
        np.testing.assert_array_equal(loaded.carry_gsf(gsf).kernels, loaded.gsf.kernels)


def test_summing_counts_the_trials_and_does_not_overflow():
    capture = replace(example(), read_frame=lambda index: np.full((ROWS, COLS, 12), 60_000 + index, np.uint16))
    summed = transforms.sum_frames(capture, 2)
    assert (len(summed), summed.frame(1)[0, 0, 0], summed.frame_times_s.tolist()) == (2, 120_005, [0.5, 2.5])
    assert (summed.sensor.trials, summed.sensor.count_limit) == (2 * capture.sensor.trials, 198)
    huge = replace(capture, read_frame=lambda index: np.full((ROWS, COLS, 12), 2**31, np.uint32))
    with pytest.raises(gv.InputError, match="sum fewer"):
        transforms.sum_frames(huge, 2).frame(0)


def test_a_mask_adds_to_the_bad_pixels(tmp_path):
    gv.save_capture(capture := example(), tmp_path / "a.h5")
    np.savetxt(tmp_path / "mask.csv", np.eye(ROWS, COLS) * 255, delimiter=",")
    masked = gv.load_capture(tmp_path / "a.h5", mask=tmp_path / "mask.csv")
    np.testing.assert_array_equal(masked.sensor.bad_pixels, capture.sensor.bad_pixels | np.eye(ROWS, COLS, dtype=bool))


@pytest.mark.parametrize("dead_time_s", [11e-9, 1e-6])
def test_stray_light_is_taken_out_with_its_dead_time(dead_time_s, tmp_path):
    sensor, rng = simulated_sensor(4, 4, 120, dead_time_s=dead_time_s), np.random.default_rng(0)

    def capture_of(**flux_at):
        rate = 1e-4 + sum(f * sensor.pulse.binned(int(at[3:]), 120, 750e-12) for at, f in flux_at.items())
        counts = rng.poisson(expected_detections(rate, sensor.timing) * sensor.trials, sensor.shape).astype(np.uint32)
        return gv.Capture(sensor, 1, lambda index: counts)

    np.save(tmp_path / "scene.npy", capture_of(bin20=0.3, bin31=0.2).frame(0))
    np.save(tmp_path / "stray.npy", [capture_of(bin20=0.3).frame(0) for _ in range(3)])
    cleaned = gv.load_capture(tmp_path / "scene.npy", sensor=sensor, subtract=tmp_path / "stray.npy").frame(0)
    clean = capture_of(bin31=0.2).frame(0)
    assert cleaned[..., 14:24].max() <= 40
    assert cleaned[..., 28:34].mean() == pytest.approx(clean[..., 28:34].mean(), rel=0.03)
