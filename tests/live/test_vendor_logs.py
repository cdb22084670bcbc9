import gzip
import json

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.cli.main import main
from ghostviewer.workflows.cautions import cautions_about
from tests.live.logs import HALF_C, ZONES, ramp_m, rates_of, tmf8829_log, tmf_frames, tmf_lines, vl53_table


def opened(path, lines, **options):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return gv.load_capture(path, **options)


def frames_of(capture):
    return np.array([capture.frame(index) for index in range(len(capture))])


def ranges_m(capture, gsf=None):
    corrector = gv.Corrector(capture.sensor, gsf)
    ours = [corrector.correct_frame(capture, index).range_m for index in range(len(capture))]
    return np.array(ours), np.array([capture.read_firmware_range_m(index) for index in range(len(capture))])


@pytest.mark.parametrize("grid", ZONES)
@pytest.mark.parametrize(("raw", "combined"), [(True, False), (True, True), (False, True)])
def test_a_serial_log_gives_its_grid_zones_and_mode(tmp_path, grid, raw, combined):
    range_m = ramp_m(grid)
    cubes, reference = tmf_frames(range_m, frames=3)
    capture = opened(tmp_path / "a.csv", tmf_lines(cubes, reference, range_m, raw=raw, combined=combined))
    np.testing.assert_array_equal(frames_of(capture), cubes)
    np.testing.assert_allclose(capture.read_firmware_range_m(1), range_m, atol=1e-3)
    assert capture.sensor.bin_width_s == pytest.approx(375e-12, rel=0.03)
    assert capture.sensor.trials == pytest.approx(125_000, rel=0.1)
    assert (capture.sensor.provenance_of("bin_width_s"), capture.cautions) == ("estimated", ())


@pytest.mark.parametrize(("bin_s", "trials"), [(93.84e-12, 4_000_000), (190e-12, 537_000), (260e-12, 900_000)])
def test_a_recording_is_ranged_in_whichever_mode_it_was_taken(tmp_path, bin_s, trials):
    range_m = ramp_m((3, 3))
    cubes, reference = tmf_frames(range_m, bin_s=bin_s, trials=trials, ambient=1e-3)
    zones = ZONES[3, 3][0]
    distances = [{"depths_1": (1000 * range_m.ravel()[zones]).tolist()}]
    frame = {"hists": cubes[0].reshape(9, -1)[zones].tolist(), "reference_hist": reference.tolist()}
    (tmp_path / "a.json").write_text(json.dumps([frame | {"distances": distances}]))
    for sensor in (None, "tmf8820"):
        capture = gv.load_capture(tmp_path / "a.json", sensor=sensor)
        np.testing.assert_allclose(ranges_m(capture)[0][0], range_m, atol=0.03)
    (tmp_path / "a.json").write_text(json.dumps([frame]))
    assert any("a guess" in text for text in gv.load_capture(tmp_path / "a.json").cautions) == (bin_s > 1e-10)


def test_the_preset_puts_an_array_of_zones_the_right_way_round_and_says_that_it_assumes_the_mode(tmp_path):
    np.save(tmp_path / "a.npy", np.tile(np.arange(9)[:, None], (2, 1, 128)))
    capture = gv.load_capture(tmp_path / "a.npy", sensor="tmf8820")
    assert capture.frame(1)[..., 0].tolist() == [[8, 5, 2], [7, 4, 1], [6, 3, 0]]
    assert "default mode" in " ".join(cautions_about(capture, None, gv.Settings()))


@pytest.mark.parametrize(
    "saved",
    [
        lambda line: line.replace(",", ";") + ";;;\r",
        lambda line: ",".join(f'"{field}"' for field in line.split(",")),
        lambda line: "12:00:01.250 -> " + line.replace(",", "\t"),
    ],
)
def test_a_serial_log_as_other_programs_save_it(tmp_path, saved):
    range_m = ramp_m((3, 3))
    cubes, reference = tmf_frames(range_m)
    head = ["\ufeffsep=,", "#Conf,Period=33ms,KIter=122 SPAD=6 Pers=0"]
    capture = opened(tmp_path / "a.txt", map(saved, [*head, *tmf_lines(cubes, reference, range_m)]))
    np.testing.assert_array_equal(frames_of(capture), cubes)
    assert (capture.sensor.trials, capture.sensor.provenance_of("trials")) == (122 * 1024, "measured")
    assert capture.sensor.lens.fx < 4


def test_a_log_in_utf16_is_corrected_with_the_firmwares_ranges_beside_ours(tmp_path):
    range_m = ramp_m((4, 4))
    (tmp_path / "a.txt").write_text("\r\n".join(tmf_lines(*tmf_frames(range_m), range_m)), encoding="utf-16")
    assert main(["correct", str(tmp_path / "a.txt"), "-o", str(tmp_path / "a.npz")]) == 0
    with np.load(tmp_path / "a.npz") as saved:
        np.testing.assert_allclose(saved["firmware_range_m"], [range_m] * 2, atol=1e-3)
        np.testing.assert_allclose(saved["range_m"], [range_m] * 2, atol=0.04)


def test_a_folder_of_logs_in_one_mode_is_a_sequence(tmp_path):
    for number, range_m in enumerate([ramp_m((3, 3)), ramp_m((3, 3), 1.0, 3.0)]):
        cubes, reference = tmf_frames(range_m, frames=1, seed=number)
        opened(tmp_path / f"{number}.csv", tmf_lines(cubes, reference, range_m))
    np.testing.assert_array_equal(gv.load_capture(tmp_path).frame(1), cubes[0])


def test_damage_costs_only_its_own_frame_and_is_told(tmp_path):
    range_m = ramp_m((8, 8))
    cubes, reference = tmf_frames(range_m, frames=7)
    lines = list(tmf_lines(cubes, reference, range_m, first_number=248))
    frame = len(lines) // 7
    lines[2 * frame + 70] = lines[2 * frame + 70][:200] + "\x00\xff"
    del lines[4 * frame + 61 : 4 * frame + 122]
    capture = opened(tmp_path / "a.log", lines[100:-40])
    np.testing.assert_array_equal(frames_of(capture), cubes[[1, 3, 5]])
    assert "left out: 4" in capture.cautions[0]
    assert "garbled" in capture.cautions[1]
    with pytest.raises(gv.InputError, match="no whole frame"):
        opened(tmp_path / "b.csv", [line for line in lines if line.startswith("#Obj")])


def test_one_of_several_sensors_is_chosen_by_its_address(tmp_path):
    range_m = ramp_m((3, 3))
    (first, reference), (second, _) = tmf_frames(range_m), tmf_frames(range_m, seed=1)
    both = zip(tmf_lines(first, reference, range_m), tmf_lines(second, reference, range_m, address=66), strict=True)
    capture = opened(tmp_path / "a.csv", [line for pair in both for line in pair])
    np.testing.assert_array_equal(frames_of(capture), first)
    assert "--variable chooses 66" in capture.cautions[0]
    np.testing.assert_array_equal(frames_of(gv.load_capture(tmp_path / "a.csv", variable="0x42")), second)


@pytest.mark.parametrize(("fp_mode", "shape", "bin_s"), [(0, (8, 8, 256), 200e-12), (5, (32, 48, 64), 790e-12)])
def test_a_tmf8829_log(tmp_path, fp_mode, shape, bin_s):
    range_m = ramp_m(shape[:2], 1, 4)
    log = tmf8829_log(range_m, fp_mode=fp_mode, bins=shape[2], bin_s=bin_s, frames=1)
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(json.dumps(log).encode()))
    capture = gv.load_capture(tmp_path / "a.json.gz")
    assert (capture.sensor.shape, capture.cautions) == (shape, ())
    np.testing.assert_allclose(ranges_m(capture)[0][0], range_m, atol=0.05)


@pytest.mark.parametrize(("name", "own"), [("column 15", np.s_[:, 15]), ("row 0", np.s_[0])])
def test_repeated_tmf8829_histograms_give_ranges_only_to_their_own_zones(tmp_path, name, own):
    range_m = np.random.default_rng(0).uniform(1, 4, (16, 16))
    log = tmf8829_log(range_m, frames=1)
    frame = log["Result_Set"][0]
    frame["mp_histo"] = [[zone] * 16 for zone in np.array(frame["mp_histo"])[own]]
    (tmp_path / "a.json").write_text(json.dumps(log))
    capture = gv.load_capture(tmp_path / "a.json")
    assert f"repeats one histogram across each row; they are those of {name}," in capture.cautions[0]
    ours = ranges_m(capture)[0][0]
    assert np.isfinite(ours).sum() == 16
    np.testing.assert_allclose(ours[own], range_m[own], atol=0.05)


@pytest.mark.parametrize(("side", "steps", "start", "bins"), [(4, 1, 10, 48), (8, 4, 0, 18)])
def test_a_vl53l8ch_log_gives_its_binning_and_says_that_pileup_stays(tmp_path, side, steps, start, bins):
    range_m = ramp_m((side, side), 0.8, 1.5)
    rates = np.random.default_rng(0).poisson(rates_of(range_m, steps, start, bins), (3, side, side, bins)) / 4
    rows = [
        ";".join(row).replace(".", ",") if at else ";".join(row) for at, row in enumerate(vl53_table(rates, range_m))
    ]
    capture = opened(tmp_path / "a.csv", ["Bench 3", *rows[:-1], rows[-1][:3000]])
    assert (len(capture), capture.sensor.bin_width_s * HALF_C) == (2, pytest.approx(steps * 0.0375348))
    ours, firmware = ranges_m(capture)
    np.testing.assert_allclose(firmware[0], range_m, atol=1e-3)
    np.testing.assert_allclose(ours[0], range_m, atol=0.05)
    gv.save_capture(capture, tmp_path / "a.h5")
    saved = gv.load_capture(tmp_path / "a.h5")
    assert not gv.Corrector(saved.sensor).correct(saved.frame(0)).pileup_corrected
    assert "pile-up could not be corrected" in cautions_about(saved, None, gv.Settings())[0]


def test_rates_are_corrected_for_glare(tmp_path):
    range_m = np.full((4, 4), 1.5)
    range_m[1, 1] = 0.6
    light = rates_of(range_m, 2, 0, 32)
    light[1, 1] *= 40
    gsf = gv.parametric_gsf(4, 4, outscatter=0.08)
    glare = gsf.kernels[0][2:6, 2:6, None] * gsf.weights[0][1, 1] * (light[1, 1] - 80)
    rates = np.random.default_rng(0).poisson(light + glare, (1, 4, 4, 32)) / 4
    capture = opened(tmp_path / "a.csv", map(",".join, vl53_table(rates, range_m)))
    without, with_gsf = (gv.Corrector(capture.sensor, each).correct(capture.frame(0)) for each in (None, gsf))
    assert (without.echo_kept & (without.echo_range_m < 1)).sum() > 4
    assert (with_gsf.echo_kept & (with_gsf.echo_range_m < 1)).sum() == 1


def test_the_measured_tmf8828_log_agrees_with_its_firmware(shared):
    capture = gv.load_capture(shared / "vendor/tmf8828_arduino_log.csv")
    ours, firmware = ranges_m(capture)
    reported = np.isfinite(firmware)
    assert np.nanmax(abs(ours - firmware)) < 0.08
    assert np.isfinite(ours[reported]).all()
    # The firmware gives up at about 9 sigma. A fainter range must be the same surface, and show in the other frames.
    others = ~reported & np.isfinite(ours)
    assert (abs(ours[others] - 2.05) < 0.1).all()
    frames = np.array([capture.frame(index) for index in range(len(capture))], float)
    peak = int(gv.Corrector(capture.sensor).correct(capture.frame(0)).timing.time_bins(np.nanmedian(firmware)))
    elsewhen = (frames.sum(0) - frames)[others]
    background = 3 * elsewhen[:, np.r_[peak - 10 : peak - 3, peak + 4 : peak + 11]].mean(1)
    assert (elsewhen[:, peak - 1 : peak + 2].sum(1) < background + 3 * np.sqrt(background)).sum() < 0.02 * (
        ~reported
    ).sum()
    room_light = capture.frame(0).sum(-1).astype(float)
    assert max(abs(np.diff(np.log(room_light), axis=axis)).max() for axis in (0, 1)) < 0.2


@pytest.mark.xfail(strict=True, reason="40 of 224 zones get a range, on a surface that is too faint for the firmware.")
def test_the_measured_tmf8828_log_has_next_to_no_range_where_its_firmware_has_none(shared):
    ours, firmware = ranges_m(gv.load_capture(shared / "vendor/tmf8828_arduino_log.csv"))
    unreported = ~np.isfinite(firmware)
    assert np.isfinite(ours[unreported]).sum() < 0.1 * unreported.sum()


@pytest.mark.parametrize(
    ("name", "zones"), [("tmf8829_log_1770799073.json.gz", 16), ("vl53l8ch_100mm.csv", 16), ("vl53l8ch_200mm.csv", 16)]
)
def test_other_measured_logs_agree_with_their_firmware(shared, name, zones):
    ours, firmware = ranges_m(gv.load_capture(shared / "vendor" / name))
    assert np.isfinite(ours[0]).sum() == zones
    assert np.nanmedian(abs(ours - firmware)) < 0.02
