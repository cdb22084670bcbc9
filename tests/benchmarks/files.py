"""Readers, writers and batch, on simulated captures. `python -m tests.benchmarks.files N` runs N full frames."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import ghostviewer as gv
from ghostviewer.io.outputs.writers import RESULT_EXTENSIONS
from ghostviewer.simulation import Rig, simulate, simulated_sensor
from ghostviewer.workflows.session.import_trial import ImportTrial
from tests.benchmarks.timing import seconds
from tests.io.saving import DUMP_NAME, FORMATS

SIZES = {"small": (24, 32, 200), "large": (192, 256, 672)}
# Saving the others at full size would take longer than all the timing.
LARGE_INPUTS = (DUMP_NAME.format(0), "cube.npy", "with_photograph.npz", "v5.mat", "v73.mat", "stack.tif", "raw.bin")


def milliseconds(call, *arguments, **options):
    return 1000 * seconds(lambda: call(*arguments, **options), 3)


def command(*words):
    """Seconds, and peak memory in MB. A small process starts it, since a child's peak begins at its parent's size."""
    starter = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = time.perf_counter()
    peak_kb = subprocess.check_output(
        [sys.executable, "-c", starter, sys.executable, "-m", "ghostviewer", *map(str, words)]
    )
    return time.perf_counter() - start, int(peak_kb) / 1000


def simulated(size):
    rig = Rig(simulated_sensor(*SIZES[size]))
    capture = simulate("roadworks", rig)
    cube = capture.frame(0)
    return replace(capture, read_frame=lambda _: cube.copy(), read_truth=None, gsf=rig.gsf)


def first_frame(path, **choices):
    return gv.load_capture(path, **choices).frame(0)


def sequence_figures(size, capture, frames, folder, extensions=(".npz",)):
    """A folder of links to one capture file stands for a long recording."""
    (drive := folder / f"drive{frames}").mkdir()
    gv.save_capture(replace(capture, gsf=None), first := drive / "0.h5")
    gv.save_gsf(capture.gsf, folder / "g.h5", overwrite=True)
    for frame in range(1, frames):
        os.link(first, drive / f"{frame}.h5")
    for extension in extensions:
        output = folder / f"out{frames}" / f"a{extension}"
        elapsed_s, peak_mb = command("correct", drive, "--gsf", folder / "g.h5", "-o", output)
        yield f"correct {frames} frames to {extension}, {size}", 1000 * elapsed_s / frames, "ms a frame"
        yield f"correct {frames} frames to {extension}, {size}, peak memory", peak_mb, "MB"


def figures(size, folder):
    capture = simulated(size)
    cube, own = capture.frame(0), folder / "capture.h5"
    yield f"write a capture file, {size}", milliseconds(gv.save_capture, capture, own, overwrite=True), "ms"
    yield f"read a capture file, {size}", milliseconds(first_frame, own), "ms"
    cut = {"keep_bins": "2:", "flip": "bins"}
    yield f"read it with --keep-bins and --flip bins, {size}", milliseconds(first_frame, own, **cut), "ms"
    work = gv.Corrector(capture.sensor, capture.gsf), gv.load_capture(own)
    yield f"pickle a corrector and a capture, {size}", milliseconds(lambda: pickle.loads(pickle.dumps(work))), "ms"
    for name in FORMATS if size == "small" else LARGE_INPUTS:
        save, choices = FORMATS[name]
        save(folder / name, cube if "photons" not in name else cube // 100)
        title = "an ADS6311 dump" if name == LARGE_INPUTS[0] else name
        yield f"read {title}, {size}", milliseconds(first_frame, folder / name, sensor=capture.sensor, **choices), "ms"
    dump = folder / LARGE_INPUTS[0]
    yield f"`info` on an ADS6311 dump, launch included, {size}", command("info", dump, "--sensor", own)[0], "s"
    trial, options = ImportTrial(dump), gv.ImportOptions(sensor=str(own))
    trial.attempt(options)
    yield (
        f"import dialog, a sensor field tried, {size}",
        milliseconds(trial.attempt, options.with_fields({"trials": "9"})),
        "ms",
    )
    result = gv.Corrector(capture.sensor, capture.gsf).correct(cube)
    for extension in RESULT_EXTENSIONS:
        yield (
            f"write {extension}, {size}",
            milliseconds(gv.save_result, result, folder / f"r{extension}", overwrite=True),
            "ms",
        )
    yield f"`correct` one frame, launch included, {size}", command("correct", own, "-o", folder / "one.npz")[0], "s"
    yield from sequence_figures(size, capture, {"small": 300, "large": 30}[size], folder, (".npz", ".h5", ".ply"))
    if size == "small":
        yield from sequence_figures(size, capture, 3000, folder)


def measure():
    yield (
        "`ghostviewer --help`",
        milliseconds(subprocess.check_output, [sys.executable, "-m", "ghostviewer", "--help"]),
        "ms",
    )
    timing = {"bin_width_s": 8e-12, "time_zero_s": 0.0, "dead_time_s": 75e-9, "trials": 10**6}
    fine = gv.Sensor(4, 4, 16_384, pulse=gv.gaussian_pulse(32e-12), **timing)
    yield "prepare `published`, 16,384 bins, 75 ns dead", milliseconds(gv.Corrector, fine, method="published"), "ms"
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            yield from figures(size, Path(folder))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for figure in sequence_figures("large", simulated("large"), int(sys.argv[1]), Path(scratch)):
            print("{}: {:.0f} {}".format(*figure))
