from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from ghostviewer.app.calibration.aiming import AimingDialog
from ghostviewer.app.commands import live as commands
from ghostviewer.calibration.spots.fit import fit_spots
from ghostviewer.io.live import simulator
from ghostviewer.simulation import Rig, simulated_sensor
from ghostviewer.workflows.live.aiming import headroom_of
from ghostviewer.workflows.session.view_state import Pixel
from tests.app import driving
from tests.app.driving import click

wait_until = partial(driving.wait_until, timeout_s=20)


def test_spots_are_aimed_by_instruction_and_taken_with_one_key(empty_window, monkeypatch):
    monkeypatch.setattr(simulator, "FRAME_INTERVAL_S", 0.02)
    monkeypatch.setattr("ghostviewer.app.calibration.aiming.EXPOSURE_S", 0.03)
    rig = Rig(simulated_sensor(24, 32, 64))
    commands.follow(empty_window.context, simulator.TorchSource(rig=rig))
    empty_window.run("live.calibrate")
    wait_until(lambda: empty_window.findChild(AimingDialog))
    dialog = empty_window.findChild(AimingDialog)
    state = dialog.state
    dialog.activateWindow()
    wait_until(lambda: dialog.isActiveWindow() and dialog.sight)

    def take(expected):
        QTest.keyClick(dialog, Qt.Key.Key_Space)
        wait_until(lambda: "Hold" not in dialog.outcome.text() and not state.surveying.value)
        assert dialog.outcome.text() == expected

    def aim(row, col):
        click(dialog.map.view, dialog.map.view.position_of(Pixel(row, col)))
        wait_until(lambda: dialog.readings["Spot"].text() == f"row {row}, column {col}")

    assert "off, and press Space" in dialog.step.text()
    take("Took a dark frame.")
    aim(4, 20)
    assert dialog.step.text() == "Move the spot 8 px down and 4 px left, to row 12, column 16."
    assert (dialog.readings["Width"].text(), "times this light" in dialog.readings["Headroom"].text()) == (
        "1.0 px",
        True,
    )
    for _ in range(3):
        row, col = dialog.target
        aim(row, col)
        assert "That is the place" in dialog.step.text()
        take(f"Took a spot at row {row}, column {col}.")
        QTest.keyClick(dialog, Qt.Key.Key_L)
        wait_until(lambda: dialog.readings["Spot"].text() == "none")
        take("Took a dark frame.")
    survey = state.survey.value
    assert ([len(darks) for darks in survey.pairing.darks.values()], len(survey.used)) == ([2, 2, 2], 3)
    gsf = fit_spots(survey.used, components=1).gsf
    assert gsf.outscatter_ratio(12, 16) == pytest.approx(rig.gsf.outscatter_ratio(12, 16), rel=0.15)
    state.kept.set(state.work.value)
    dialog.close()
    dialog.parent().close()


def test_headroom_is_the_nearer_of_clipping_and_pileup():
    first_photon = simulated_sensor(4, 4, 10, dead_time_s=1.0, trials=10_000)
    counts = np.full(10, 1000 * (1 - 0.5**0.25))
    assert headroom_of(counts, first_photon) == pytest.approx(4)
    assert headroom_of(counts, replace(first_photon, count_limit=318)) == pytest.approx(2)
    assert headroom_of(counts, replace(first_photon, trials=None)) is None
