import pytest

from ghostviewer.simulation import Rig, simulate_spots


@pytest.fixture(scope="session")
def rig():
    return Rig()


@pytest.fixture(scope="session")
def spots(rig):
    """49 simulated spots on 48 x 64 pixels."""
    return simulate_spots(rig)


@pytest.fixture(scope="session")
def few_spots(rig):
    return simulate_spots(rig, grid=(3, 3))
