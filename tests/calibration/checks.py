"""What the calibration tests and benchmarks measure with."""

import numpy as np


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
