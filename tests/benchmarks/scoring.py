"""Simulating flawed frames, and scoring by echo."""

from statistics import median
from tempfile import TemporaryDirectory

import ghostviewer as gv
from ghostviewer.core.analysis.comparison import compare
from ghostviewer.simulation import FLAW_KINDS, Flaws, Rig, flawed_case, named_scene, simulate, simulated_sensor, trace
from ghostviewer.simulation.truth import truth_of
from tests.benchmarks.timing import command_s, seconds

EVERY_FLAW = Flaws(**{name: kind.typical for name, kind in FLAW_KINDS.items()})


def at_size(rows, cols):
    sensor, scene, size = simulated_sensor(rows, cols), named_scene("roadworks"), f"{rows} x {cols}"
    for title, flaws in (("no", Flaws()), ("every", EVERY_FLAW)):
        took_s = seconds(lambda flaws=flaws: simulate(scene, Rig(sensor, flaws=flaws)).frame(0))
        yield f"Simulate {size} with {title} flaw", took_s, "s"
    rig = Rig(sensor)
    hits, capture = trace(scene, rig), simulate(scene, rig)
    yield f"Truth of {size}", 1e3 * seconds(lambda: truth_of(hits, rig), 3), "ms"
    result, truth = gv.Corrector(sensor, rig.gsf).correct_frame(capture, 0), capture.truth(0)
    yield f"Score {size} by echo", 1e3 * seconds(lambda: gv.score_obstacles(result, truth), 5), "ms"
    yield f"Compare's figures at {size}", 1e3 * seconds(lambda: compare(result, result, truth=truth), 5), "ms"


def measure():
    simulate("plain", Rig(simulated_sensor(12, 16), flaws=EVERY_FLAW)).frame(0)
    times_s = [seconds(lambda seed=seed: flawed_case(seed).capture.frame(0)) for seed in range(30)]
    yield "Simulate a flawed case, median of 30", median(times_s), "s"
    yield "Simulate a flawed case, slowest of 30", max(times_s), "s"
    for size in ((48, 64), (192, 256)):
        yield from at_size(*size)
    for cases in (3, 30):
        yield f"evaluate --random {cases} --flawed", command_s("evaluate", "--random", cases, "--flawed"), "s"
    with TemporaryDirectory() as folder:
        yield "simulate random --flawed", command_s("simulate", "random", "--flawed", "-o", f"{folder}/case.h5"), "s"
