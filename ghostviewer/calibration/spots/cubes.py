"""A flashlight cube as one image, with its pile-up undone if its timing is known."""

import numpy as np

from ghostviewer.calibration.spots.finding import Flag
from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.capture import pixel_trials_of
from ghostviewer.core.model.pileup import linear_rate
from ghostviewer.core.model.pulse import gaussian_pulse
from ghostviewer.core.model.sensor import Sensor, Timing

_NEGLIGIBLE_LOSS = 0.002
_LEAST_LEAN = 0.01
"""Of the counts, moved from the histogram's second half to its first. First-photon detection then loses 4 %."""
_BINS_AT_ONCE = 2_000_000


def has_detector_timing(sensor: Sensor) -> bool:
    return None not in (sensor.bin_width_s, sensor.dead_time_s, sensor.trials)


def image_of_cube(counts: Array, sensor: Sensor) -> tuple[Floats, dict[Flag, str]]:
    """(rows, cols) photons from (rows, cols, bins) counts, and what is wrong with them."""
    flags, pixel_trials, counts = {}, pixel_trials_of(counts), np.asarray(counts)
    if clipped := np.count_nonzero(counts >= sensor.count_limit) if sensor.count_limit else 0:
        flags[Flag.SATURATED] = f"{clipped} bins clip at {sensor.count_limit} counts; dim the light"
    if pixel_trials is not None:
        counts = counts * ((sensor.trials or pixel_trials.max()) / np.maximum(pixel_trials, 1))[..., None]
    image = counts.sum(-1, dtype=float)
    if sensor.bin_width_s is None or sensor.dead_time_s is None or sensor.trials is None:
        return image, flags | _lean(counts, image)
    width_s, bins = sensor.bin_width_s, counts.shape[-1]
    timing = Timing(bins, width_s, 0, sensor.dead_time_s, sensor.trials, gaussian_pulse(width_s), sensor.paralysable)
    most_dead = np.minimum(image, counts.max(-1) * timing.dead_bins)
    piled = np.argwhere(most_dead > _NEGLIGIBLE_LOSS * timing.trials)
    for some in np.array_split(piled, 1 + len(piled) * bins // _BINS_AT_ONCE) if len(piled) else ():
        rate, variance = linear_rate(counts[*some.T], timing)
        image[*some.T] = rate.sum(-1) * timing.trials
        if np.isinf(variance).any():
            flags[Flag.PILED_UP] = f"it uses up all {timing.trials:,} trials; check them, or dim the light"
    return image, flags


def _lean(counts: Array, image: Floats) -> dict[Flag, str]:
    """Light of one lamp has one shape in time, unless the brightest pixel loses its later photons."""
    half = counts.shape[-1] // 2
    early = counts[..., :half].sum(-1, dtype=float)
    peak = np.unravel_index(image.argmax(), image.shape)
    dim = image < 0.1 * image[peak]
    if not half or not image[dim].any():
        return {}
    lean = early[peak] / image[peak] - early[dim].sum() / image[dim].sum()
    if lean < _LEAST_LEAN + 3 * np.sqrt(1 / image[peak] + 1 / image[dim].sum()):
        return {}
    remedy = "give the sensor's bin_width_s, dead_time_s and trials, or dim the light"
    return {Flag.PILED_UP: f"its peak counts earlier than its wings do; {remedy}"}
