"""How `joint` does on simulated frames at its default setting, and the glare operator's error.

python -m tests.benchmarks.accuracy [START:STOP] scores the random flawed cases of those seeds alone.
"""

import argparse
from functools import reduce
from operator import add

import numpy as np

import ghostviewer as gv
from ghostviewer.core.glare.operator import glare_operator
from ghostviewer.core.kernels.pages import empty_runs, pages_of
from ghostviewer.simulation import Illumination, Rig, counts_of, light_of, named_scene, random_case, simulated_sensor
from ghostviewer.workflows.evaluate import evaluate_random_case

SEEDS = range(2000, 2030)
FLAWED_SEEDS = range(5000, 5030)
FLAWED_FIGURES = (
    ("wrong pixels", lambda found: 100 * found.wrong / found.pixels, "%"),
    ("phantoms", lambda found: 100 * found.phantoms / found.pixels, "%"),
    ("missed", lambda found: 100 * found.missed / found.pixels, "%"),
    ("silent misses", lambda found: found.silent, "pixels"),
    ("surfaces doubted", lambda found: 100 * (found.doubted_share or 0), "%"),
)


def false_alarms(case):
    """Echoes of glare alone, how many of them are kept, and the kept echoes of a frame with no return at all."""
    light, timing = light_of(case.scene, case.rig), case.rig.sensor.timing
    corrector, random = gv.Corrector(case.capture.sensor, case.gsf), np.random.default_rng(0)
    result = corrector.correct(counts_of(light, case.rig, random))
    middle = np.nan_to_num(timing.time_bins(result.echo_range_m)).astype(int)
    reach = int(1.5 * timing.pulse.width_s / timing.bin_width_s) + 1

    def near_echo(cube):
        sums = np.pad(cube.cumsum(-1, dtype=float), ((0, 0), (0, 0), (1, 0))) * timing.trials
        ends = (np.take_along_axis(sums, np.clip(middle + side, 0, timing.bins), -1) for side in (reach + 1, -reach))
        return np.subtract(*ends)

    glare_only = (result.echo_verdict > 0) & (near_echo(light.direct) < 1) & (near_echo(light.glare) > 10)
    dark = Illumination(0 * light.direct, 0 * light.glare, light.ambient)
    noise = corrector.correct(counts_of(dark, case.rig, random))
    return glare_only.sum(), (glare_only & result.echo_kept).sum(), noise.echo_kept.sum(), noise.status.size


def operator_errors(**scan):
    """Against the simulator's exact sum: relative RMS error of the frame, and each echo's relative error."""
    rig = Rig(simulated_sensor(192, 256, 96, **scan))
    light = light_of(named_scene("roadworks"), rig)
    runs = empty_runs(192 * 256)
    runs[:, :3] = 1, 0, 12
    operator = glare_operator(rig.gsf, rig.sensor, bin_width_s=rig.sensor.bin_width_s)
    found = operator.apply(pages_of(runs, 192, 256, 96), light.direct.reshape(-1, 8), exact_above=1).sum(1)
    exact = light.glare.reshape(-1, 8).sum(1)
    visible = exact * rig.sensor.trials > 2500
    return np.linalg.norm(found - exact) / np.linalg.norm(exact), abs(found[visible] / exact[visible] - 1)


def flawed_cases(seeds):
    cases = [evaluate_random_case(seed, flawed=True, methods=("published", "joint")) for seed in seeds]
    for method in cases[0].obstacles:
        scores, title = [case.obstacles[method] for case in cases], f"{method}, {len(seeds)} flawed cases"
        for what, figure, unit in FLAWED_FIGURES:
            values = [figure(found) for found in scores]
            yield f"{title}: {what}, median", np.median(values), unit
            yield f"{title}: {what}, worst (seed {seeds[np.argmax(values)]})", max(values), unit
        if (total := reduce(add, scores)).inferred:
            yield (
                f"{title}: inferred points that are right, of {total.inferred:,}",
                100 * total.inferred_right_share,
                "%",
            )


def seed_range(text):
    start, stop = map(int, text.split(":"))
    if not 0 <= start < stop:
        raise ValueError(text)
    return range(start, stop)


def measure():
    yield from flawed_cases(FLAWED_SEEDS)
    for wrong_header, title in ((False, "right header and GSF"), (True, "wrong header, stale GSF")):
        glare, kept, noise, pixels = np.sum([false_alarms(random_case(s, wrong_header=wrong_header)) for s in SEEDS], 0)
        yield f"Glare-only echoes kept, {title} ({kept} of {glare:,})", 100 * kept / glare, "%"
        yield (
            f"Noise-only histograms with a kept echo, {title} ({noise} of {pixels:,})",
            1e6 * noise / pixels,
            "per million",
        )
    for title, scan in (("scanned", {}), ("flash", {"rows_per_group": 0, "beam_spill": ()})):
        overall, each = operator_errors(**scan)
        yield f"Operator error, {title}: RMS over the frame", 100 * overall, "%"
        yield f"Operator error, {title}: median where glare exceeds 2500 counts", 100 * np.median(each), "%"
        yield f"Operator error, {title}: 99th percentile there", 100 * np.percentile(each, 99), "%"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="?", type=seed_range, default=FLAWED_SEEDS, metavar="START:STOP")
    seeds = parser.parse_args().seeds
    print(f"| Simulated, seeds {seeds[0]} to {seeds[-1]} | |\n|---|---|")
    for what, value, unit in flawed_cases(seeds):
        print(f"| {what} | {round(value, 2):g} {unit} |", flush=True)
