"""The methods' speed through the API, and how time and memory grow with the frame."""

import tracemalloc
from dataclasses import replace

import numpy as np

import ghostviewer as gv
from ghostviewer.core.kernels.memory import release
from ghostviewer.core.model.settings import METHOD_NAMES
from ghostviewer.simulation import Flaws, Rig, Scene, props, simulate, simulated_sensor
from tests.benchmarks.timing import seconds

FLASH = {"rows_per_group": 0, "beam_spill": ()}


def simulated(scene, *shape, **changes):
    rig = Rig(simulated_sensor(*shape, **changes))
    return rig.sensor, rig.gsf, simulate(scene, rig, seed=7).frame(0)


def enlarged(sensor, gsf, frame, shape):
    """Too large for the simulator: pixels are repeated, and bins of background added."""
    rows, cols = (np.arange(new) * old // new for new, old in zip(shape[:2], frame.shape[:2], strict=True))
    large = np.random.default_rng(0).poisson(frame[..., -64:].mean(), shape[1:]).astype(np.uint32)
    large = np.tile(large, (shape[0], 1, 1))
    large[..., : frame.shape[2]] = frame[rows[:, None], cols]
    rig = Rig(simulated_sensor(*shape[:2], 8, rows_per_group=12, beam_spill=np.repeat(sensor.beam_spill, 2).tolist()))
    return replace(rig.sensor, bins=shape[2]), rig.gsf, large


def cases():
    """Title, sensor, GSF, frame, and the methods to time."""
    usual = simulated("roadworks", 192, 256, 672)
    half = Scene("half", (*props.room(), *props.sign(0, 2.2, height=1.1, radius=1.0, sides=20, gain=60)))
    both = ("published", "joint")
    yield "3 x 3 x 128", *simulated("stop_sign", 3, 3, 128, **FLASH), both
    yield "32 x 32 x 200", *simulated("roadworks", 32, 32, 200), both
    yield "192 x 256 x 672, scanned", *usual, METHOD_NAMES
    yield "192 x 256 x 672, sunlit", *simulated("street", 192, 256, 672), both
    yield "192 x 256 x 672, flash", *simulated("roadworks", 192, 256, 672, **FLASH), both
    hazy = Rig(usual[0], flaws=Flaws(haze_per_m=0.02))
    yield "192 x 256 x 672, in haze", *usual[:2], simulate("roadworks", hazy, seed=7).frame(0), both
    passing = Scene("passing", (*props.room(), *props.sign(2.5, 3, gain=600)))
    wide = Rig(usual[0], flaws=Flaws(outside=0.2))
    yield "192 x 256 x 672, sign outside", *usual[:2], simulate(passing, wide, seed=7).frame(0), both
    yield "192 x 256 x 672, half reflector", *simulated(half, 192, 256, 672), both
    yield "400 x 512 x 1600", *enlarged(*usual, (400, 512, 1600)), both


def measure():
    for title, sensor, gsf, frame, methods in cases():
        for method in methods:
            corrector = gv.Corrector(sensor, gsf, method=method)
            corrector.correct(frame)
            yield f"{title}: `{method}`", 1e3 * seconds(lambda: corrector.correct(frame).range_m, 11), "ms"  # noqa: B023
        yield f"{title}: preparing `joint`", 1e3 * seconds(lambda: gv.Corrector(sensor, gsf), 3), "ms"  # noqa: B023
        release()
        tracemalloc.start()
        corrector.correct(frame)
        yield f"{title}: memory for `joint`, beside the frame", tracemalloc.get_traced_memory()[1] / 1e6, "MB"
        tracemalloc.stop()
