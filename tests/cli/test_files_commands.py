import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.cli import arguments
from ghostviewer.cli.main import COMMANDS, command_parser, main
from ghostviewer.core.model.settings import SETTING_INFO
from ghostviewer.io import result_file
from ghostviewer.io.inputs.images import load_range_map
from ghostviewer.simulation import Rig, simulate, simulated_sensor
from ghostviewer.workflows.session.command_line import correct_command
from ghostviewer.workflows.session.documents import read_document, read_gsf
from ghostviewer.workflows.session.sidecars import stored_document
from tests.io.saving import FORMATS

RIG = Rig(simulated_sensor(12, 16, 120, trials=20_000))


@pytest.fixture(autouse=True)
def capture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gv.save_capture(capture := simulate("child", RIG), "a.h5")
    gv.save_gsf(RIG.gsf, "g.h5")
    return capture


def ranges_in(path):
    with np.load(path) as out:
        return out["range_m"]


@pytest.mark.parametrize("name", FORMATS)
def test_every_input_format_gives_identical_ranges(name, capture):
    save, choices = FORMATS[name]
    save(Path(name), capture.frame(0))
    words = gv.ImportOptions(sensor="a.h5", **choices).arguments()
    assert main(["correct", name, *words, "--gsf", "g.h5", "-o", "out.npz"]) == 0
    expected = gv.Corrector(capture.sensor, RIG.gsf).correct(capture.frame(0)).range_m
    assert np.isfinite(expected).mean() > 0.5
    np.testing.assert_array_equal(ranges_in("out.npz"), [expected])


def test_an_echo_list_is_corrected_like_its_histograms():
    capture = simulate("plain", RIG)
    cube, bins = capture.frame(0).astype(float), np.arange(120) + 0.5
    near_peak = np.where(abs(bins - 0.5 - cube.argmax(-1)[..., None]) < 8, cube, 0)
    count = near_peak.sum(-1).clip(1)
    time = near_peak @ bins / count
    np.savez("e.npz", counts=count, time_bins=time, width_bins=np.sqrt((near_peak @ bins**2 / count - time**2).clip(0)))
    assert main(["correct", "e.npz", "--sensor", "a.h5", "--gsf", "g.h5", "-o", "out.npz"]) == 0
    assert np.nanmedian(abs(ranges_in("out.npz")[0] - capture.truth(0).range_m)) < 0.05


def test_a_copied_command_holds_every_setting_and_choice():
    def other(info):
        if info.limits:
            return type(info.default)(info.limits[1] / (7 if info.name.startswith("min") else 3))
        return next(value for value in info.choices or (True, False) if value != info.default)

    settings = gv.Settings(**{info.name: other(info) for info in SETTING_INFO}).changed(glare_growth=-1e-5)
    options = gv.ImportOptions(
        variable="-x", fields={"name": "a=b c"}, marks={"trials": "assumed"}, flip="both", sum_frames=2
    )
    args = command_parser("correct").parse_args(correct_command("a.h5", settings, options=options, frame=3)[2:])
    assert (arguments.settings_from(args), arguments.options_from(args), args.frames) == (
        settings,
        options,
        slice(3, 4),
    )


def test_a_flipped_capture_gives_flipped_ranges():
    for name, more in {"plain": [], "flipped": ["--flip", "rows"]}.items():
        assert main(["correct", "a.h5", "--gsf", "g.h5", "--method", "published", *more, "-o", f"{name}.npz"]) == 0
    assert (
        np.isclose(ranges_in("flipped.npz")[:, ::-1], ranges_in("plain.npz"), atol=0.005, equal_nan=True).mean() > 0.98
    )


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("correct nothing.h5 -o out.npz", ["nothing.h5", "no such file"]),
        ("correct g.h5 -o out.npz", ["g.h5", "not a capture"]),
        ("correct a.h5 --gsf a.h5 -o out.npz", ["a.h5", "not a gsf"]),
        ("correct a.h5 --gsf small.h5 -o out.npz", ["a.h5", "3 x 3", "12 x 16"]),
        ("correct a.h5 --gsf parametric:x -o out.npz", ["OUTSCATTER"]),
        ("correct bare.npy -o out.npz", ["bare.npy", "rows,cols,bins", "--axes", "--sensor"]),
        ("correct bare.npy --shape 12x16x120 -o out.npz", ["bare.npy", "bin_width_s", "trials", "--sensor"]),
        ("correct a.h5 --sensor tmf8820 -o out.npz", ["a.h5", "3 x 3 x 128"]),
        ("correct a.h5 --sensor ads -o out.npz", ["ads6311"]),
        ("correct a.h5 --set trials -o out.npz", ["FIELD=VALUE"]),
        ("correct a.h5 --crop 5 -o out.npz", ["--crop", "0:96"]),
        ("correct a.h5 --balance 2 -o out.npz", ["balance"]),
        ("correct a.h5 --frames 1 -o out.npz", ["a.h5", "frames"]),
        ("correct a.h5 -o out.xyz", ["out.xyz", ".ply"]),
        ("correct a.h5 -o g.h5", ["g.h5", "--overwrite"]),
        ("correct a.h5 --gsf g.h5 -o g.h5 --overwrite", ["g.h5", "input"]),
        ("correct a.h5 -o out.npz --summary out.xlsx", ["out.xlsx", ".csv"]),
        pytest.param(f"correct a.h5 -o {'x' * 300}.npz", ["xxx", "too long"], id="a name too long"),
        ("report nothing.h5 -o out.pdf", ["out.pdf", ".html"]),
        ("evaluate --random 1 --flip rows", ["--random"]),
        ("convert a.h5 -o a.h5 --overwrite", ["a.h5", "input"]),
        ("convert a.h5 -o out.ply", ["out.ply", "correct"]),
        ("info nothing.mat", ["nothing.mat"]),
        ("corect a.h5", ["did you mean correct"]),
    ],
)
def test_a_refusal_is_one_line_and_no_file(command, words, capture, capsys):
    np.save("bare.npy", capture.frame(0))
    gv.save_gsf(gv.parametric_gsf(3, 3), "small.h5")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    assert main(command.split()) == 1
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert all(word in error for word in words)
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_a_batch_with_a_bad_file_says_so(capsys):
    assert main(["correct", "a.h5", "gone.h5", "-o", "out.npz"]) == 3
    error = capsys.readouterr().err
    assert "gone.h5" in error
    assert "NOT removed" in error
    assert len(ranges_in("out.npz")) == 1


def test_what_is_assumed_or_lacking_is_said(capsys):
    words = ["correct", "a.h5", "--gsf", "g.h5", "--mark", "beam_spill=unknown", "--mark", "trials=assumed"]
    assert main([*words, "-o", "out.npz"]) == 0
    notes = capsys.readouterr().err
    assert "no beam_spill" in notes
    assert "assumed, not measured: trials" in notes


def test_convert_keeps_the_choices(capture):
    np.save("b.npy", np.array([capture.frame(0)] * 4))
    assert main(["convert", "a.h5", "-o", "s.toml", "--set", "bin_width_s=596ps", "--mark", "trials=assumed"]) == 0
    assert main(["convert", "b.npy", "--sensor", "s.toml", "--sum-frames", "2", "--gsf", "g.h5", "-o", "b.h5"]) == 0
    converted = gv.load_capture("b.h5")
    sensor = converted.sensor
    assert (len(converted), sensor.trials, sensor.bin_width_s, sensor.provenance) == (
        2,
        40_000,
        596e-12,
        {"trials": "assumed"},
    )
    np.testing.assert_array_equal(converted.frame(1), 2 * capture.frame(0))
    np.testing.assert_array_equal(converted.gsf.kernels, RIG.gsf.kernels)


def test_info_says_what_is_there_and_what_is_needed(capture, capsys):
    np.savez("two.npz", lit=capture.frame(0), dark=capture.frame(0))
    gv.save_capture(replace(capture, sensor=replace(capture.sensor, name="\x1b[2Jx")), "named.h5")
    main(["correct", "a.h5", "-o", "out.npz"])
    for command, words in {
        "a.h5": ["1 of 12 x 16 x 120", "simulated", "20000 (measured)", "truth"],
        "named.h5": ["\\x1b[2Jx"],
        "two.npz": ["lit (12 x 16 x 120 uint32)", "--variable"],
        "two.npz --variable lit --axes rows,cols,bins": ["unknown", "--set bin_width_s="],
        "g.h5": ["12 x 16 pixels", "outscatter"],
        "out.npz": ["result of ghostviewer", "joint"],
        "ads6311": ["672", "17.5 (assumed)"],
    }.items():
        capsys.readouterr()
        assert main(["info", *command.split()]) == 0
        shown = capsys.readouterr().out
        assert [word for word in words if word not in shown] == []


def test_help_names_every_command_and_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "ghostviewer", "--help"], capture_output=True, text=True
    )
    assert all(name in run.stdout for name in COMMANDS)
    assert [name for name in ("numpy", "pydantic", "PySide6") if name in run.stderr] == []


@pytest.mark.parametrize("command", ["correct -o out.npz", "convert -o out.h5", "report -o out.html", "evaluate"])
def test_every_command_questions_another_units_gsf(command, capsys):
    gv.save_gsf(replace(RIG.gsf, serial="B2"), "other.h5")
    assert main([*command.split(), "a.h5", "--gsf", "other.h5", "--set", "serial=A1"]) == 0
    assert "the GSF is for serial number B2, and the sensor's is A1" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["correct -o out.npz", "convert -o out.h5", "report -o out.html", "info"])
def test_every_command_says_that_it_chose_the_time_axis(command, capture, capsys):
    np.save("square.npy", capture.frame(0)[:, :12])
    timing = ["bin_width_s=750ps", "time_zero_bins=8", "dead_time_s=20ns", "trials=20000", "pulse_width_s=3ns"]
    assert main([*command.split(), "square.npy", *(f"--set={field}" for field in timing)]) == 0
    assert "the longest axis is taken as time" in "".join(capsys.readouterr())


def test_frames_that_make_no_whole_sum_are_mentioned(capture, capsys):
    np.save("b.npy", np.array([capture.frame(0)] * 5))
    assert main(["convert", "b.npy", "--sensor", "a.h5", "--sum-frames", "3", "-o", "b.h5"]) == 0
    assert "the last 2 of its 5 frames" in capsys.readouterr().err


def test_a_gsf_saved_with_flipped_frames_fits_them_when_it_is_named():
    gv.save_gsf(lopsided := replace(RIG.gsf, weights=RIG.gsf.weights * np.linspace(0.2, 2, 12)[:, None]), "l.h5")
    assert main(["convert", "a.h5", "--flip", "rows", "--gsf", "l.h5", "-o", "f.h5"]) == 0
    named = gv.load_capture("f.h5").carry_gsf(gv.load_gsf("f.h5"))
    np.testing.assert_array_equal(named.weights, lopsided.weights[:, ::-1])


def test_a_capture_saved_for_a_workspace_still_fits_the_gsf_file():
    document = read_document(Path("a.h5"), gv.ImportOptions(flip="rows"))
    again = read_document(*stored_document(replace(document, sensor_edited=True), Path("saved")))
    np.testing.assert_array_equal(again.capture.frame(0), document.capture.frame(0))
    np.testing.assert_array_equal(*(read_gsf("g.h5", each.capture).gsf.kernels for each in (again, document)))


def test_files_that_are_named_indirectly_are_inputs_too(capture, capsys):
    with h5py.File("pulse.h5", "w") as file:
        file["pulse"] = [0, 1, 4, 1, 0]
    Path("s.toml").write_text('pulse_file = "pulse.h5"\npulse_step_s = 1e-9')
    Path("stray").mkdir()
    gv.save_capture(capture, "stray/0.h5")
    for words in ("--sensor s.toml -o pulse.h5", "--subtract stray -o stray/0.h5"):
        assert main(["convert", "a.h5", "--overwrite", *words.split()]) == 1
        assert "an input is never replaced" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["r.npz", "r.h5", "r.png", "r.tiff"])
def test_a_result_is_known_for_one_and_its_version_is_checked(name, monkeypatch, capsys):
    assert main(["correct", "a.h5", "--method", "raw", "-o", name]) == main(["info", name]) == 0
    assert "1 of 12 x 16" in capsys.readouterr().out
    monkeypatch.setattr(result_file, "VERSION", 2)
    with pytest.raises(gv.InputError, match="version is 1, and this ghostviewer reads version 2"):
        load_range_map(name, (12, 16))


def test_earlier_results_in_a_folder_are_passed_over(capsys):
    for name in ("r.csv", "r.tiff"):
        assert main(["correct", "a.h5", "-o", name]) == 0
    assert main(["correct", ".", "-o", "out.npz"]) == 0
    assert capsys.readouterr().err.count("passed over") == 4


def test_a_lacking_package_is_one_line(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ghostviewer.workflows.batch.run", None)
    assert main(["correct", "a.h5", "-o", "out.npz"]) == 1
    assert "`correct` needs a Python package" in capsys.readouterr().err
