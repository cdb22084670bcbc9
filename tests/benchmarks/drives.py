"""How well objects are followed and recordings told apart on random simulated drives, and how long that takes.

python -m tests.benchmarks.drives [tracks|diff] [FIRST_SEED] [COUNT], and for speed python -m tests.benchmarks drives
"""

import os
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ghostviewer.core.analysis.change import levels_of
from ghostviewer.core.analysis.objects import Kind, Tracker, check_corridor, find_objects
from ghostviewer.core.model.capture import Capture, Label
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.io.capture_file import save_capture
from ghostviewer.simulation import drive_rig, light_of, random_drive, simulate_drive
from ghostviewer.simulation.drives import drive_times_s
from ghostviewer.workflows.drives.diffing import Recording, diff_recordings
from ghostviewer.workflows.session.case import load_case
from tests.benchmarks.timing import command_s, seconds

FRAMES = 24
_ASKED_EVERY = 3
"""The true source of phantoms costs a simulation for each reflector, so it is worked out in every third frame."""


def light_by_part(drive, rig, time_s):
    """Each part's own direct light and glare: what is missing when it alone is painted black."""
    scene, parts = drive.scene(time_s), drive.parts(time_s)
    lights = {}
    for name in parts:
        shapes = [
            shape if part == name else replace(shape, material=replace(shape.material, albedo=0, retro_gain=0))
            for part, shapes in parts.items()
            for shape in shapes
        ]
        lights[name] = light_of(replace(scene, shapes=tuple(shapes)), rig)
    return lights


def owners(result, members, cubes):
    """For each of these echoes, the name of the cube that has the most light in its window."""
    row, col, _ = np.unravel_index(members, result.echo_verdict.shape)
    bins = (result.echo_window_start.take(members)[:, None] + np.arange(result.window_bins)).clip(
        0, result.timing.bins - 1
    )
    light = [cube[row[:, None], col[:, None], bins].sum(1) for cube in cubes.values()]
    return Counter(np.array(list(cubes))[np.argmax(light, axis=0)].tolist())


def score_drive(seed, frames=FRAMES, *, poses=True):
    """The tracks that the sign and the child had, and each phantom's true source, named source and pixels."""
    drive, rig = random_drive(seed)
    capture = simulate_drive(drive, rig, frames=frames, seed=seed)
    corrector, tracker = Corrector(capture.sensor, capture.gsf), Tracker(capture if poses else None)
    signs, children, phantoms, part_of = [], [], [], {}
    for index, time_s in enumerate(drive_times_s(frames)):
        result, truth = corrector.correct_frame(capture, index), capture.truth(index)
        objects = find_objects(result)
        tracks = tracker.add(index, objects.sightings)
        face_m = np.array(drive.parts(time_s)["sign"][0].bounds[0]) * [1, -1, 1] + [0, drive.eye_height_m, 0]
        points_m = capture.sensor.rays * truth.range_m[..., None]
        on_sign = (truth.label == Label.RETROREFLECTOR) & (np.linalg.norm(points_m - face_m, axis=-1) < 0.7)
        for seen, kind, pixels in (
            (signs, Kind.SOURCE, on_sign),
            (children, Kind.OBSTACLE, truth.label == Label.WEAK_OBJECT),
        ):
            there = pixels[..., None] & (abs(result.echo_range_m - truth.range_m[..., None]) < 0.5)
            held = {
                track.number: (objects.mask(at) & there).sum() for at, track in enumerate(tracks) if track.kind == kind
            }
            if held and max(held.values()):
                seen.append(max(held, key=held.get))
            elif pixels.sum() >= 3:
                seen.append(None)
        if index % _ASKED_EVERY == seed % _ASKED_EVERY:
            lights = light_by_part(drive, rig, time_s)
            direct, glare = (
                {name: getattr(each, part) for name, each in lights.items()} for part in ("direct", "glare")
            )
            for track, seen, members in zip(tracks, objects.sightings, objects.members, strict=True):
                if seen.kind == Kind.SOURCE and seen.pixels:
                    part_of[track.number] = owners(result, members, direct).most_common(1)[0][0]
                elif seen.kind == Kind.PHANTOM:
                    true = owners(result, members, glare).most_common(1)[0][0]
                    phantoms.append((true, part_of.get(track.source_track), seen.pixels))
    return signs, children, phantoms


def tracks(first=1000, count=20):
    whole, phantoms = Counter(), []
    for seed in range(first, first + count):
        signs, children, found = score_drive(seed)
        phantoms += found
        for name, seen in (("sign", signs), ("child", children)):
            whole[name] += len(set(seen) - {None}) == 1
            whole[f"{name} frames"] += len(seen)
            whole[f"{name} missed"] += seen.count(None)
        wrong = [each for each in found if each[0] != each[1]]
        print(f"drive {seed}: sign {signs}, child {children}, wrong sources {wrong} of {len(found)}", flush=True)
    for name in ("sign", "child"):
        missed = f"no object in {whole[f'{name} missed']} of its {whole[f'{name} frames']} frames"
        print(f"The {name} keeps one track in {whole[name]} of {count} drives, and is {missed}")
    print(f"{sum(true == named for true, named, _ in phantoms)} of {len(phantoms)} phantoms name the right source")


def pair(seed, glare, frames):
    """The same drive twice with other noise, the second through optics with `glare` times as much. One GSF serves."""
    drive, rig = random_drive(seed)
    optics = replace(rig.optics, **{part: glare * getattr(rig.optics, part) for part in ("core", "disc", "floor")})
    sides = (rig, 2 * seed), (replace(rig, optics=optics), 2 * seed + 1)
    return [Recording(simulate_drive(drive, each, frames=frames, seed=noise), rig.gsf) for each, noise in sides]


def diff(first=1000, count=20):
    """Every other pair is of single frames."""
    for glare, right in ((1.0, "same"), (1.5, "worse")):
        changes = [diff_recordings(*pair(seed, glare, (1, 6)[seed % 2])) for seed in range(first, first + count)]
        ratios = [change.measures[0].after / change.measures[0].before for change in changes]
        noises = [
            np.hypot(each.before_noise / each.before, each.after_noise / each.after)
            for each in (change.measures[0] for change in changes)
        ]
        print(
            f"{glare:g} times the glare: {sum(change.verdict == right for change in changes)} of {count} are {right}; "
            f"measured {min(ratios):.3f} to {max(ratios):.3f} times, stated noise {np.median(noises):.1%}",
            flush=True,
        )
        for seed, change in enumerate(changes, first):
            if change.verdict != right:
                print(f"  drive {seed}: {[measure.cells for measure in change.measures]}")


def measure():
    for size in ((48, 64), (192, 256)):
        capture, pixels = simulate_drive(rig=drive_rig(*size), frames=4), "{} x {}".format(*size)
        frame, corrector = capture.frame(1), Corrector(capture.sensor, capture.gsf)
        result = corrector.correct(frame)
        objects = find_objects(result)
        works = {
            "Correct a frame of a drive": partial(corrector.correct, frame),
            "Find its objects": partial(find_objects, result),
            "Check its corridor": partial(check_corridor, result, ground=objects.ground),
            "Measure it for `diff`": partial(levels_of, result, capture.gsf),
        }
        yield from ((f"{what}, {pixels}", 1000 * seconds(work, 7), "ms") for what, work in works.items())
    short = simulate_drive(rig=drive_rig(48, 64), frames=30)
    frames = [short.frame(index) for index in range(30)]
    with TemporaryDirectory() as name:
        for count in (30, 300):
            path, out = Path(name, f"{count}.h5"), ("--overwrite", "-o")
            looped = Capture(short.sensor, count, lambda index: frames[index % 30], gsf=short.gsf)
            save_capture(looped, path)
            commands = {
                "objects": (path, *out, Path(name, "a.csv")),
                "diff": (path, path),
                "case": (path, *out, Path(name, "a.gvcase")),
            }
            for command, words in commands.items():
                yield f"`{command}`, {count} frames of 48 x 64", command_s(command, *words), "s"
            yield f"Open that case of {count} frames", seconds(partial(load_case, Path(name, "a.gvcase"))), "s"
            probe = [sys.executable, "-m", __name__, "window", str(path)]
            figures = subprocess.run(probe, check=True, capture_output=True, text=True).stdout.split()
            yield f"Window: rank and track {count} frames", float(figures[0]), "s"
            yield f"Window: redraw the timeline and the objects of {count} frames", float(figures[1]), "ms"


def window(path):
    from ghostviewer.app.shell.system import start_qt

    with TemporaryDirectory() as home:
        os.environ["GHOSTVIEWER_HOME"] = home
        app = start_qt(headless=True)
        from ghostviewer.app.shell.main_window import MainWindow

        def wait_for(condition):
            while not condition():
                app.processEvents()
                time.sleep(0.002)

        def redraw():
            for panel in panels:
                panel._draw_themed()
                panel.repaint()

        main = MainWindow("light")
        main.show()
        main.open_path(Path(path))
        wait_for(lambda: main.state.result)
        panels = [main.show_panel(name) for name in ("timeline", "objects")]
        print(seconds(lambda: wait_for(lambda: not main.inspector.survey.frames_left)), 1000 * seconds(redraw, 7))
        main.shut_down()


if __name__ == "__main__":
    for part in sys.argv[1:2] or ("tracks", "diff"):
        {"tracks": tracks, "diff": diff, "window": window}[part](
            *(int(word) if word.isdigit() else word for word in sys.argv[2:])
        )
