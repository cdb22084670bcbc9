"""What the calibration tests and benchmarks measure with."""

from dataclasses import replace

import numpy as np

from ghostviewer.core.model.gsf import LensGhost, parametric_gsf
from ghostviewer.simulation import Rig, simulated_sensor


def with_gsf(gsf, **sensor_changes):
    rig = Rig(simulated_sensor(*gsf.shape, **sensor_changes))
    vars(rig)["gsf"] = gsf
    return rig


def smooth_gsf(rows, cols, **shape):
    return replace(parametric_gsf(rows, cols, **shape), uncertainty=0.01)


def round_ghost(light, radius_px, centre, magnification=1.0):
    reach = int(radius_px) + 4
    image = 1 - np.tanh(np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) - radius_px)
    return LensGhost(image * light / image.sum(), *centre, magnification)


def far_error(fitted, true, side=5, places=8):
    """The summed error over the summed glare, 5 pixels or more from square sources at random places."""
    error = glare = 0
    for top, left in np.random.default_rng(1).integers(0, np.subtract(true.shape, side - 1), (places, 2)):
        pixels = [(top + down, left + across) for down in range(side) for across in range(side)]
        found, wanted = (sum(gsf.spread_from(*pixel) for pixel in pixels) for gsf in (fitted, true))
        far = np.ones(true.shape, bool)
        far[max(top - 4, 0) : top + side + 4, max(left - 4, 0) : left + side + 4] = False
        error, glare = error + np.abs(found - wanted)[far].sum(), glare + wanted[far].sum()
    return float(error / glare)


def glare_errors(fitted, true, side=4, places=12):
    """Relative errors, at every pixel, of the glare of square sources at random places."""
    random, errors = np.random.default_rng(1), []
    for top, left in random.integers(0, np.subtract(true.shape, side - 1), (places, 2)):
        pixels = [(top + down, left + across) for down in range(side) for across in range(side)]
        found, wanted = (sum(gsf.spread_from(*pixel) for pixel in pixels) for gsf in (fitted, true))
        errors.append(found[wanted > 0] / wanted[wanted > 0] - 1)
    return np.concatenate(errors)


def median_error(fitted, true, **source):
    return float(np.median(np.abs(glare_errors(fitted, true, **source))))


def save_frames(spots, folder, lit="spot_{}_lit.npy", darks=("spot_{}_dark_before.npy", "spot_{}_dark_after.npy")):
    folder.mkdir(exist_ok=True)
    for index, frame in enumerate(spots.lit):
        np.save(folder / lit.format(index + 1), frame)
        for name, dark in zip(darks, spots.dark[index], strict=False):
            np.save(folder / name.format(index + 1), dark)
    return folder
