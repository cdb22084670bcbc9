"""From the light on each pixel to the counts in a file, through the flaws of the chip."""

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats, Integers, Mask
from ghostviewer.core.model.beam import scan_rings
from ghostviewer.core.model.capture import with_pixel_trials
from ghostviewer.simulation.detector import expected_detections, noisy_counts
from ghostviewer.simulation.light import Illumination
from ghostviewer.simulation.rig import Rig

_CROSSTALK_GENERATIONS = 2  # At a chance of 3 %, a third would add a thousandth to the first.


def counts_of(light: Illumination, rig: Rig, random: np.random.Generator) -> Array:
    """(rows, cols, bins) counts that the rig's detector records of this light."""
    detected, timing = detections_of(light, rig), rig.actual.timing
    trials = trials_until_full(detected.max(-1), rig) if rig.flaws.early_stop_counts else None
    counts = noisy_counts(detected, timing, random, trials)
    counts[..., rig.live_bins :] = 0
    return with_pixel_trials(counts, trials)


def detections_of(light: Illumination, rig: Rig) -> Floats:
    """(rows, cols, bins) detections a trial, without noise."""
    ticks, flaws = rig.ticks, rig.flaws
    gain, dark_hz = rig.detector.pixel_maps(rig.sensor.rows, rig.sensor.cols)
    rate = light.direct + light.glare
    if flaws.slow_tail:
        rate += flaws.slow_tail * (_diffused(rate, flaws.tail_decay_s / ticks.bin_width_s) - rate)
    rate *= gain[..., None]
    rate += (light.ambient * gain + dark_hz * ticks.bin_width_s)[..., None]
    detected = expected_detections(rate, ticks, rig.detector)
    for _ in range(_CROSSTALK_GENERATIONS if flaws.crosstalk else 0):
        flashes = flaws.crosstalk * _from_neighbours(detected, np.diagonal(scan_rings(rig.sensor), 1) == 0)
        detected = expected_detections(rate + flashes * (gain > 0)[..., None], ticks, rig.detector)
    return detected if ticks.bins == rig.sensor.bins else _stamped(detected, rig)


def trials_until_full(fullest: Floats, rig: Rig) -> Integers:
    """The trials that a pixel runs for, when its fullest bin gets this many detections a trial."""
    needed = np.ceil(rig.flaws.early_stop_counts / np.maximum(fullest, 1e-30, dtype=float))
    return np.asarray(np.minimum(needed, rig.actual.timing.trials), np.uint32)


def _diffused(rate: Floats, decay_ticks: float) -> Floats:
    """The light, with each photon delayed by an exponential time. What is late for one period falls into the next."""
    from scipy.signal import lfilter

    kept, ticks = np.exp(-1 / decay_ticks), rate.shape[-1]
    # A photon arrives anywhere within its tick, so this share of the delayed ones leaves that tick.
    leaving = decay_ticks * (1 - kept)
    late, waiting = lfilter([0, leaving * (1 - kept)], [1, -kept], rate, zi=np.zeros((*rate.shape[:-1], 1)))
    late += waiting / (1 - kept**ticks) * kept ** np.arange(ticks)
    return np.asarray((1 - leaving) * rate + late, np.float32)


def _from_neighbours(detected: Floats, armed_together: Mask) -> Floats:
    """Sum over the four pixels beside each. (rows - 1,) says whether a row and the next are read at the same time."""
    total = np.zeros_like(detected)
    total[:, 1:] += detected[:, :-1]
    total[:, :-1] += detected[:, 1:]
    total[1:] += detected[:-1] * armed_together[:, None, None]
    total[:-1] += detected[1:] * armed_together[:, None, None]
    return total


def _stamped(detected: Floats, rig: Rig) -> Floats:
    """Sort (rows, cols, ticks) detections into the bins, by each pixel's own clock."""
    sensor, count = rig.actual, rig.ticks.bins
    widths = np.ones(sensor.bins) if sensor.bin_widths is None else sensor.bin_widths
    offsets_m = np.zeros(sensor.shape[:2]) if sensor.range_offset_m is None else sensor.range_offset_m
    edges = np.r_[0, widths.cumsum()] * count / sensor.bins
    stamped = np.empty(sensor.shape, np.float32)
    for row, by_tick in enumerate(detected):
        times = edges - offsets_m[row, :, None] / rig.ticks.metres_per_bin
        # A gate opens by the pixel's own clock, so there the first and last rates go on. Otherwise time is a circle.
        periods = np.zeros(1) if sensor.timing.first_photon else times // count
        times -= periods * count
        tick = np.clip(times, 0, count - 1).astype(int)
        by_end = by_tick.cumsum(-1, dtype=float)
        so_far = np.take_along_axis(by_end, tick, -1) + (times - tick - 1) * np.take_along_axis(by_tick, tick, -1)
        stamped[row] = np.maximum(np.diff(so_far + periods * by_end[:, -1:]), 0)
    return stamped
