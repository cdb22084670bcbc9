import numpy as np
import pytest

from ghostviewer.simulation import simulated_sensor


@pytest.fixture
def sensor():
    return simulated_sensor(5, 7, 40)


@pytest.fixture
def cube(sensor):
    counts = np.random.default_rng(1).poisson(3, sensor.shape).astype(np.uint32)
    counts[1, 2, 9] = 70_000
    counts[4, 6] = 0
    return counts
