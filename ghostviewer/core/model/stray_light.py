"""Taking out the light that a sensor returns to itself, as measured with nothing in view."""

from dataclasses import replace
from math import ceil

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.capture import Capture, pixel_trials_of
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.pileup import armed_share
from ghostviewer.core.model.pulse import Pulse
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.transforms import AnyCapture, histograms_of, sum_frames

_PURPOSE = "subtracting stray light"
_STRAY_SIGMA = 5
_LEFT_OVER_SIGMA = 4
_DRIFT = 0.03
_BACKGROUND_STRIDE = 5
_LEAST_ARMED = 1e-3
"""Behind a stray return that fires nearly every SPAD, counts are scaled up by at most its inverse."""


def _background(counts: Array) -> Floats:
    """(..., 1) mean of the bins that hold no return. A median alone would be 0 in the dark."""
    some = counts[..., ::_BACKGROUND_STRIDE].astype(np.float32)
    middle = np.median(some, -1, keepdims=True)
    return np.asarray(some.mean(-1, keepdims=True, where=some <= middle + 4 * np.sqrt(middle + 1)))


def _armed_share(counts: Array, background: Floats, sensor: Sensor, span: slice) -> Floats:
    """The share of SPADs that can still fire in each bin of `span`; 1 where the timing is unknown."""
    if sensor.trials is None or sensor.dead_time_s is None or sensor.bin_width_s is None:
        return np.ones(1, np.float32)
    # Dead time acts alike whatever the pulse and time zero, which may be unknown yet.
    timing = replace(sensor, time_zero_s=0.0, pulse=Pulse(np.ones(1), sensor.bin_width_s)).timing
    trials = np.float32(sensor.trials) * _trials_share(counts, sensor)
    detected = np.asarray(counts)[..., : span.stop].astype(np.float32) / trials
    armed = armed_share(detected, timing, background=(background / trials)[..., 0])
    return np.maximum(armed[..., span], _LEAST_ARMED)


def _trials_share(counts: Array, sensor: Sensor) -> Floats:
    """The share of the sensor's trials that each pixel ran for, to broadcast against its bins."""
    pixel_trials = pixel_trials_of(counts)
    if pixel_trials is None or sensor.trials is None:
        return np.ones(1, np.float32)
    return (np.maximum(pixel_trials, 1)[..., None] / sensor.trials).astype(np.float32)


def subtract_stray_light(capture: AnyCapture, reference: Capture) -> AnyCapture:
    """The counts that the capture would have had without the returns that `reference` shows.

    The stray light's detections are taken out, and the detections that their dead time prevented are put back.
    What is left of a stray return, if its noise can explain it, is set to the background, or it would pass as an echo.
    """
    sensor = capture.sensor
    if reference.sensor.shape != sensor.shape:
        raise InputError(f"the stray-light reference is {reference.sensor.shape}, and the capture is {sensor.shape}")
    summed = sum_frames(reference, len(reference))
    measured = histograms_of(summed.frame(0), _PURPOSE)
    floor = _background(measured)
    stray = measured > floor + _STRAY_SIGMA * np.sqrt(floor + 1) + 2
    # A lone bin is noise, among so many.
    stray[..., 1:-1] &= stray[..., :-2] | stray[..., 2:]
    stray_bins = np.flatnonzero(stray.any((0, 1)))
    if not stray_bins.size:
        return capture
    dead_bins = ceil(min((sensor.dead_time_s or 0) / (sensor.bin_width_s or np.inf), sensor.bins))
    span = slice(max(stray_bins[0] - 2, 0), min(stray_bins[-1] + 3 + dead_bins, sensor.bins))
    near = np.any([np.roll(stray[..., span], shift, -1) for shift in range(-2, 3)], 0)
    scale = sensor.trials / summed.sensor.trials if sensor.trials and summed.sensor.trials else 1 / len(reference)
    survivors = _armed_share(measured, floor, summed.sensor, span)
    if_all_armed = np.where(near, np.maximum(measured[..., span] / survivors - floor, 0), 0) * scale
    if_all_armed /= _trials_share(measured, summed.sensor)

    def read_frame(index: int) -> Array:
        counts = histograms_of(capture.frame(index), _PURPOSE).copy()
        background = _background(counts)
        expected = if_all_armed * _trials_share(counts, sensor) * _armed_share(counts, background, sensor, span)
        left = (counts[..., span] - expected) / survivors
        noise = np.sqrt(background + expected * (1 + scale) + np.square(_DRIFT * expected)) / survivors
        explained = near & (left < background + _LEFT_OVER_SIGMA * noise)
        counts[..., span] = np.where(explained, background, left).round()
        return counts

    return replace(capture, read_frame=read_frame)
