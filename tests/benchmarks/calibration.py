"""Calibration from spots and from scenes, and estimating a sensor: times and accuracy, all on simulated data."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from ghostviewer.app.calibration.window import calibrate
from ghostviewer.app.shell.main_window import MainWindow
from ghostviewer.app.shell.system import start_qt
from ghostviewer.calibration.scenes.fit import gsf_from_scenes
from ghostviewer.calibration.sensor.fit import estimate_timing
from ghostviewer.calibration.sensor.wall import estimate_from_wall
from ghostviewer.calibration.spots.fit import gsf_from_spots
from ghostviewer.core.analysis.metrics import score
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.io.spots_file import save_spots
from ghostviewer.simulation import Flaws, Rig, simulate, simulate_spots, simulated_sensor
from ghostviewer.workflows.session.view_state import Pixel
from tests.app.driving import hover, settle
from tests.benchmarks.timing import command_s, seconds
from tests.calibration.benches import random_bench, tilted_wall
from tests.calibration.checks import median_error, save_frames

SIZES = ((48, 64, 200), (192, 256, 200))


def _timed(work):
    outcome = []
    return seconds(lambda: outcome.append(work())), outcome[0]


def _of_size(size, folder):
    name, rig = " x ".join(map(str, size[:2])), Rig(simulated_sensor(*size))
    spots = simulate_spots(rig)
    fit_s, from_spots = _timed(lambda: gsf_from_spots(spots))
    yield f"Fit 49 spots, {name}", fit_s, "s"
    yield f"Median error of their glare, {name}", 100 * median_error(from_spots, rig.gsf), "%"
    save_spots(spots, folder / "spots.h5")
    yield f"`calibrate` on a spot file, {name}", command_s("calibrate", folder / "spots.h5", "-o", folder / "a.h5"), "s"

    *scenes, third = (simulate(scene, rig) for scene in ("stop_sign", "roadworks", "child"))
    for capture in (*scenes, third):
        Corrector(rig.sensor).correct(capture.frame(0))
    yield f"Estimate the sensor, {name}", seconds(lambda: estimate_timing(third)), "s"
    fit_s, from_scenes = _timed(lambda: gsf_from_scenes(scenes))
    yield f"Fit two scenes from nothing, {name}", fit_s, "s"
    stale = replace(from_spots, kernels=from_spots.kernels * 0.7)
    yield f"Refine on one scene, {name}", seconds(lambda: gsf_from_scenes(scenes[1:], stale)), "s"
    for origin, gsf in (("spots", from_spots), ("scenes", from_scenes)):
        range_m = Corrector(rig.sensor, gsf).correct(third.frame(0)).range_m
        yield (
            f"False points in a third scene, GSF from {origin}, {name}",
            score(range_m, third.truth(0)).false_points,
            "",
        )
    yield from _in_the_window(name, save_frames(spots, folder / "frames"))


def _in_the_window(name, frames):
    main = MainWindow("light")
    window = calibrate(main.context)
    (limits := frames / "limits.toml").write_text("max_outscatter = 0.5")
    state, view = window.state, window.fit_page.field_map.view
    for what, page, action in (
        ("add 147 frames", window.spots_page, lambda: state.add_frames([frames])),
        ("leave a spot out", window.spots_page, window.spots_page.used.click),
        ("fit", window.fit_page, window.fit_page.fit_spots.click),
        ("qualify", window.qualify_page, lambda: state.judging.choose_limits(limits)),
    ):
        window.go_to(page)
        yield f"Window: {what}, {name}", seconds(lambda action=action: (action(), settle(main))), "s"
    places = (view.position_of(Pixel(step, 2 * step)) for step in range(20))
    yield (
        f"Window: point at a pixel, {name}",
        1e3 * seconds(lambda: (hover(view, next(places)), settle(main)), 20),
        "ms",
    )
    state.autosave.finish()
    main.shut_down()
    main.deleteLater()


def _benches():
    true, stated = np.array([random_bench(seed) for seed in range(1000, 1030)]).T
    yield "Random benches, of 30, whose true error is under twice the stated one", int((true < 2 * stated).sum()), ""
    yield "Their median true error", 100 * np.median(true), "%"
    yield "Their median stated error", 100 * np.median(stated), "%"


def _qualifying(size, folder):
    name, rig = " x ".join(map(str, size[:2])), Rig(simulated_sensor(*size), flaws=Flaws(lens_ghost=0.005))
    spots = simulate_spots(rig, grid=(3, 4), width_px=2.5)
    yield f"Fit 12 wide spots and their lens ghost, {name}", seconds(lambda: gsf_from_spots(spots)), "s"
    (limits := folder / "limits.toml").write_text(
        "max_outscatter = 0.5\ndegrees_per_pixel = 0.3\n[mask]\ndegrees = [1, 50]\nmax_db = [-5, -10]"
    )
    for units, source in ((20, "spots.h5"), (20, "a.h5"), (200, "a.h5")):
        (lot := folder / f"{units} {source}").mkdir()
        for number in range(units):
            (lot / f"{number}.h5").hardlink_to(folder / source)
        kind = "files of 49 spots" if source == "spots.h5" else "GSF files"
        yield (
            f"`qualify` {units} {kind}, {name}",
            command_s("qualify", lot, "--limits", limits, "-o", lot / "a.html"),
            "s",
        )
    yield (
        f"`calibrate --export`, {name}",
        command_s("calibrate", "--export", folder / "a.h5", "-o", folder / "a.h"),
        "s",
    )
    wall = simulate(tilted_wall(4, 0.1), Rig(rig.sensor))
    wall.frame(0)
    yield f"Fit a flat wall, {name}", seconds(lambda: estimate_from_wall(wall, 4)), "s"


def measure():
    start_qt(headless=True)
    warm = Rig(simulated_sensor(24, 32))
    for start in (None, warm.gsf):
        gsf_from_scenes([simulate("stop_sign", warm)], start)
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            yield from _of_size(size, Path(folder))
            yield from _qualifying(size, Path(folder))
    yield from _benches()
