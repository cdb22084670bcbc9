import shlex

import pytest

from ghostviewer.cli.main import main
from ghostviewer.simulation import Rig, simulate_spots


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command in a scratch folder, and gives its status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        status = main(shlex.split(line))
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def calibrate(command):
    return lambda line: command(f"calibrate {line}")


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
