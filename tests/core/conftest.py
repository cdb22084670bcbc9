import numpy as np
import pytest

from ghostviewer.core.model.pulse import gaussian_pulse
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.simulation import FLAWLESS, expected_detections
from ghostviewer.simulation.detector import noisy_counts

PLAIN = {
    "bin_width_s": 500e-12,
    "time_zero_s": 4e-9,
    "dead_time_s": 10e-9,
    "trials": 100_000,
    "pulse": gaussian_pulse(1.6e-9, tail_s=0.8e-9),
}


@pytest.fixture
def plain_sensor():
    def make(rows=4, cols=5, bins=160, **changes):
        return Sensor(rows, cols, bins, **PLAIN | changes)

    return make


@pytest.fixture
def histograms():
    """Counts from (flux, time in bins) echoes, each a number or a (rows, cols) array, through the simulator."""

    def make(sensor, *echoes, ambient=1e-5, detector=FLAWLESS, seed=0):
        rate = np.full(sensor.shape, ambient, np.float32)
        for flux, time_bins in echoes:
            rate += np.asarray(flux)[..., None] * sensor.pulse.binned(time_bins, sensor.bins, sensor.bin_width_s)
        detected = expected_detections(rate, sensor.timing, detector)
        return noisy_counts(detected, sensor.timing, np.random.default_rng(seed))

    return make
