"""The window's latency, launch time and memory, each in a process of its own. Under Xvfb if there is no display."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from statistics import median

from ghostviewer.io.capture_file import save_capture
from ghostviewer.simulation import Rig, moving_scene, simulate, simulated_sensor

SIZES = {"192 x 256 x 672": (192, 256, 672), "48 x 64 x 200": (48, 64, 200)}


def _probe(task, *paths, **environment):
    command = [sys.executable, "-m", "tests.benchmarks.window_probe", task, repr(time.time()), *map(str, paths)]
    # An installed package has its bytecode.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "GHOSTVIEWER_HOME": str(paths[0].parent)} | environment
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def _display():
    if sys.platform != "linux" or os.environ.get("DISPLAY"):
        return nullcontext()
    from pyvirtualdisplay import Display

    return Display(size=(1920, 1200), color_depth=24)


def _saved(scene, shape, path):
    rig = Rig(sensor=simulated_sensor(*shape))
    save_capture(replace(simulate(scene, rig), gsf=rig.gsf), path)
    return path


def _help_s():
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "ghostviewer", "--help"], capture_output=True, check=True)
    return time.perf_counter() - started


def measure():
    with tempfile.TemporaryDirectory() as name, _display():
        folder = Path(name)
        paths = {title: _saved("roadworks", shape, folder / f"{shape[0]}.h5") for title, shape in SIZES.items()}
        usual, small = paths.values()
        yield "ghostviewer --help", median(_help_s() for _ in range(5)), "s"
        cache = {"NUMBA_CACHE_DIR": str(folder / "kernels")}
        for what, value, unit in _probe("launch", usual, **cache):
            yield f"Very first run: {what}", value, unit
        for runs in zip(*(_probe("launch", usual, **cache) for _ in range(3)), strict=True):
            yield f"Later runs, median of 3: {runs[0][0]}", median(run[1] for run in runs), runs[0][2]
        for title, path in paths.items():
            for what, value, unit in _probe("interact", path, **cache):
                yield f"{title}: {what}", value, unit
        sequence = _saved(moving_scene("roadworks", 12), SIZES["48 x 64 x 200"], folder / "sequence.h5")
        for what, value, unit in _probe("endure", small, sequence, **cache):
            yield f"48 x 64 x 200: {what}", value, unit
