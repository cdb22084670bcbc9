from dataclasses import replace

import pytest

from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.simulation import drive_rig, simulate_drive


@pytest.fixture(scope="session")
def drive():
    """The named drive in 12 small frames, held in memory."""
    capture = simulate_drive(rig=drive_rig(48, 64), frames=12)
    frames, truths = zip(*((capture.frame(index), capture.truth(index)) for index in range(12)), strict=True)
    return replace(capture, read_frame=frames.__getitem__, read_truth=truths.__getitem__)


@pytest.fixture(scope="session")
def drive_results(drive):
    corrector = Corrector(drive.sensor, drive.gsf)
    return [corrector.correct_frame(drive, index) for index in range(len(drive))]
