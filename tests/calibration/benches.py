"""Simulated flashlight sessions with the flaws of a real bench."""

from dataclasses import replace

import numpy as np

from ghostviewer.calibration.spots.cubes import image_of_cube
from ghostviewer.calibration.spots.pairing import SpotFrame
from ghostviewer.calibration.work import Work, fit_survey
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.simulation import Optics, Scene, simulate_spots
from ghostviewer.simulation.shapes import Facet, Material
from tests.calibration.checks import far_error, round_ghost, smooth_gsf, with_gsf

BINS = 8


def first_photon_cube(photons, trials):
    """(rows, cols, bins) counts that steady light of these (rows, cols) photons gives."""
    return -trials * np.diff(np.exp(photons[..., None] / trials * np.linspace(0, -1, BINS + 1)))


def first_photon_sensor(shape, trials):
    return Sensor(*shape, BINS, bin_width_s=1e-9, dead_time_s=1e-6, trials=trials)


def frames_through_pileup(spots, trials, sensor):
    """The session as cubes of a first-photon detector, read with this description of it."""
    frames = []
    for index, (lit, darks) in enumerate(zip(spots.lit, spots.dark, strict=True)):
        for name, photons in ((f"lit_{index}", lit), (f"dark_{index}_1", darks[0]), (f"dark_{index}_2", darks[1])):
            image, flags = image_of_cube(first_photon_cube(photons, trials), sensor)
            frames.append(SpotFrame(name, image.astype(np.float32), flags=flags))
    return frames


def tilted_wall(distance_m, tilt):
    depth_m = distance_m * np.hypot(1, tilt)
    return Scene(
        "wall",
        (Facet(tuple((x, y, depth_m + tilt * x) for x, y in ((-9, -9), (9, -9), (9, 9), (-9, 9))), Material(0.5)),),
    )


def random_bench(seed):
    """The true error and the stated one of a fit to a random session."""
    random = np.random.default_rng(seed)
    shape = [(48, 64), (64, 64), (72, 96)][random.integers(3)]
    if random.random() < 0.5:
        true = smooth_gsf(
            *shape, outscatter=random.uniform(0.02, 0.2), core_px=random.uniform(1, 3), falloff=random.uniform(2, 3)
        )
    else:
        core, disc, floor = random.uniform(0.02, (0.12, 0.2, 0.3))
        true = Optics(core=core, disc=disc, floor=floor, disc_radius=random.uniform(0.06, 0.2)).gsf(*shape)
    if random.random() < 0.5:
        centre = np.array(shape) / 2 + random.uniform(-3, 3, 2)
        true = replace(
            true,
            lens_ghost=round_ghost(random.uniform(0.002, 0.02), random.uniform(1, 5), centre, random.uniform(0.6, 1.3)),
        )
    bench = {
        "grid": tuple(random.integers(3, 8, 2).tolist()),
        "width_px": random.choice([0, random.uniform(0.5, 4)], p=[0.25, 0.75]),
        "straddle": random.uniform(0, 0.5),
        "drift": random.uniform(0, 0.3),
        "peak_counts": 10 ** random.uniform(6, 7.3),
    }
    spots, peak_flux = simulate_spots(with_gsf(true), seed=seed, **bench), random.uniform(0, 2)
    trials = round(spots.lit.max() / max(peak_flux, 0.01))
    survey = Work().with_frames(frames_through_pileup(spots, trials, first_photon_sensor(shape, trials))).survey()
    fit = fit_survey(survey)
    return far_error(fit.gsf, true), fit.typical_error
