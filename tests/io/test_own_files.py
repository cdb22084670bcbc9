from dataclasses import fields, is_dataclass, replace

import h5py
import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.core.model.sensor import Provenance
from ghostviewer.core.model.spots import Spots
from ghostviewer.io import hdf5_chunks

rng = np.random.default_rng(2)


def assert_same(ours, theirs):
    if is_dataclass(ours):
        for field in fields(ours):
            assert_same(getattr(ours, field.name), getattr(theirs, field.name))
    else:
        np.testing.assert_equal(ours, theirs)


@pytest.fixture
def full_sensor(sensor):
    return replace(
        sensor,
        name="<b>Prüfstand</b>",
        serial="007",
        paralysable=True,
        count_limit=4095,
        group_offset_rows=1,
        lens=gv.Lens(5, 6, 3, 2, -0.1, 0.01, 0.001, 0.002, 0.003),
        range_offset_m=rng.random((5, 7), np.float32),
        bad_pixels=rng.random((5, 7)) < 0.2,
        range_gate_m=(0.5, np.inf),
        provenance={"trials": Provenance.ESTIMATED, "lens": Provenance.ASSUMED},
    )


@pytest.fixture
def gsf():
    plain = gv.parametric_gsf(5, 7)
    extras = {"beam_spill": (0.3,), "delay_shares": np.array([0.75, 0.25]), "delay_step_s": 1e-9, "serial": "007"}
    return replace(plain, uncertainty=rng.random((5, 7)), notes={"origin": "é", "date": "2024"}, **extras)


def test_a_capture_keeps_everything(tmp_path, full_sensor, gsf, cube):
    truth = gv.Truth(rng.random((5, 7), np.float32), rng.integers(0, 4, (5, 7)))
    extras = {"simulated": True, "frame_times_s": np.array([0.0, 0.5]), "time_shifts_s": np.ones(2), "gsf": gsf}
    capture = gv.Capture(full_sensor, 2, lambda i: cube + i, lambda i: truth, lambda i: truth.range_m + i, **extras)
    gv.save_capture(capture, tmp_path / "a.h5")
    loaded = gv.load_capture(tmp_path / "a.h5")
    for name in ("sensor", "frame_count", *extras):
        assert_same(getattr(capture, name), getattr(loaded, name))
    assert_same(truth, loaded.truth(1))
    assert_same(truth.range_m + 1, loaded.read_firmware_range_m(1))
    assert_same(cube + 1, loaded.frame(1))
    assert_same(gsf, gv.load_gsf(tmp_path / "a.h5"))
    with h5py.File(tmp_path / "a.h5") as file:
        assert_same(cube + 1, file["histograms"][1])


@pytest.mark.parametrize("dtype", ["u2", "u4"])
@pytest.mark.parametrize("chunks", [(1, 5, 7, 40), (1, 2, 7, 40), (1, 2, 3, 16), (2, 5, 7, 40)])
def test_fast_chunks_agree_with_hdf5(chunks, dtype, tmp_path, cube, monkeypatch):
    monkeypatch.setattr(hdf5_chunks, "_SMALLEST_CHUNK", 1)
    dense = rng.integers(0, np.iinfo(dtype).max, cube.shape, dtype)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        stored = file.create_dataset("h", (4, *cube.shape), dtype, chunks=chunks, compression="gzip", shuffle=True)
        stored[0], stored[1] = dense, cube.astype(dtype)
        hdf5_chunks.write_frame(stored, 2, dense // 3)
    with h5py.File(tmp_path / "a.h5") as file:
        assert_same(file["h"][2], dense // 3)
        assert_same([hdf5_chunks.read_frame(file["h"], i) for i in range(4)], file["h"][()])


def test_gsf_spots_and_sensor_files_round_trip(tmp_path, gsf, full_sensor):
    spots = Spots(rng.poisson(9, (3, 5, 7)), rng.poisson(2, (3, 2, 5, 7)), np.array([1.0, 2, 3]), 4095.0, True)
    for number, (thing, save, load, suffix) in enumerate(
        [
            (gsf, gv.save_gsf, gv.load_gsf, ".h5"),
            (gv.parametric_gsf(1, 1), gv.save_gsf, gv.load_gsf, ".h5"),
            (spots, gv.save_spots, gv.load_spots, ".h5"),
            (Spots(spots.lit - 9.0, None), gv.save_spots, gv.load_spots, ".h5"),
            (full_sensor, gv.save_sensor, gv.load_sensor, ".toml"),
            (gv.Sensor(2, 3, 4), gv.save_sensor, gv.load_sensor, ".toml"),
        ]
    ):
        save(thing, tmp_path / f"{number}{suffix}")
        assert_same(thing, load(tmp_path / f"{number}{suffix}"))


def test_another_kind_or_version_is_named(tmp_path, gsf):
    gv.save_gsf(gsf, path := tmp_path / "a.h5")
    with pytest.raises(gv.InputError, match="gsf file, not a capture"):
        gv.load_capture(path)
    with pytest.raises(gv.InputError, match="gsf file, not a spots"):
        gv.load_spots(path)
    with h5py.File(path, "r+") as file:
        file.attrs["version"] = 3
    with pytest.raises(gv.InputError, match="version is 3"):
        gv.load_gsf(path)


def test_a_toml_sensor_as_typed(tmp_path):
    np.savetxt(tmp_path / "pulse.txt", [0, 1, 4, 2, 1])
    text = """preset = "ADS6311"
    bin_width_s = 596e-12
    trials = 2e5
    pulse_file = "pulse.txt"
    pulse_step_s = 1e-9
    [provenance]
    trials = "Estimated"
    lens = "unknown"
    """
    (tmp_path / "S.TOML").write_text(text, "utf-8-sig", newline="\r\n")
    sensor = gv.load_sensor(tmp_path / "S.TOML")
    assert (sensor.shape, sensor.trials, sensor.lens, sensor.missing) == (
        (192, 256, 672),
        200_000,
        None,
        ("dead_time_s",),
    )
    assert sensor.pulse.samples.tolist() == [0, 1, 4, 2, 1]
    marks = [sensor.provenance_of(name) for name in ("bin_width_s", "trials", "time_zero_s", "dead_time_s")]
    assert marks == ["measured", "estimated", "assumed", "unknown"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("bin_width = 1e-9", "did you mean bin_width_s"),
        ("bin_width_s = 750", "in seconds"),
        ("trials = 2.5", "whole number"),
        ("trials = -1", "positive"),
        ("trials = 1,5", "line 2"),
        ("pulse_file = 'p.npy'", "pulse_step_s"),
        ("range_gate_m = [5, 1]", "near to far"),
        ("bad_pixels = [[-1, 0]]", "bad_pixels"),
        ("version = 2", "version"),
    ],
)
def test_a_wrong_toml_sensor_names_the_cause(line, cause, tmp_path):
    (tmp_path / "s.toml").write_text(f"preset = 'ads6311'\n{line}\n")
    with pytest.raises(gv.InputError, match=f"s.toml: .*{cause}"):
        gv.load_sensor(tmp_path / "s.toml")


def test_a_pulse_is_cut_out_of_a_noisy_wrapped_histogram(tmp_path):
    time = np.arange(2000)
    lobes = 5000 * np.exp(-0.5 * ((time - 500) / 5) ** 2) + 2000 * np.exp(-0.5 * ((time - 700) / 5) ** 2)
    np.save(tmp_path / "p.npy", np.roll(rng.poisson(lobes + 40), -502))
    pulse = gv.load_pulse(tmp_path / "p.npy", 1e-11)
    assert len(pulse.samples) < 300
    assert pulse.samples.sum() == pytest.approx(lobes.sum(), rel=0.02)
    assert pulse.share_before(0) == pytest.approx(5 / 7, abs=0.01)


def test_measured_pulses_open(shared):
    two_lobes = gv.load_pulse(shared / "real/wisc_irf/irf_tres-8ps_tlen-10000ps.npy", 8e-12)
    direct = gv.load_pulse(shared / "real/stanford_cdt/capture_direct.mat", 8e-12)
    assert 1.2e-9 < two_lobes.width_s < 1.5e-9
    assert 40e-12 < direct.width_s < 90e-12
