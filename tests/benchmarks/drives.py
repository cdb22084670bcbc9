"""How well objects are followed and recordings told apart on random simulated drives, and how long that takes.

python -m tests.benchmarks.drives [tracks|diff|speed] [FIRST_SEED] [COUNT]
"""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np

from ghostviewer.core.analysis.objects import Kind, Tracker, find_objects
from ghostviewer.core.model.capture import Label
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.simulation import light_of, random_drive, simulate_drive
from ghostviewer.simulation.drives import drive_times_s
from ghostviewer.workflows.drives.diffing import Recording, diff_recordings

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


def tracks(first, count):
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


def diff(first, count):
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


if __name__ == "__main__":
    words = sys.argv[1:]
    numbers = [*map(int, words[1:]), 1000, 20][:1] + [*map(int, words[2:]), 20][:1]
    for part in words[:1] or ("tracks", "diff"):
        globals()[part](*numbers)
