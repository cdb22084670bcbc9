import pytest

from ghostviewer.app.calibration import window as workspace
from ghostviewer.simulation import simulate_spots
from tests.app.calibration.user import User
from tests.calibration.checks import save_frames


@pytest.fixture
def few_spots(rig):
    return simulate_spots(rig, grid=(3, 3))


@pytest.fixture
def answers(monkeypatch):
    """Put here what the user says to each question; an unexpected question fails the test."""
    given = []
    monkeypatch.setattr(workspace, "confirm", lambda *_: given.pop(0))
    yield given
    assert not given, "a question was not asked"


@pytest.fixture
def user(empty_window, answers):
    user = User(empty_window)
    yield user
    assert not any(each.error_box for each in empty_window.findChildren(workspace.CalibrationWindow))


@pytest.fixture
def with_spots(user, few_spots, pick_file, tmp_path):
    pick_file(save_frames(few_spots, tmp_path / "frames"))
    user.clicks(user.goes_to(2).add_folder)
    return user
