import os
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import pytest

import ghostviewer as gv
from ghostviewer.app.commands import live as commands
from ghostviewer.app.commands.live_bar import LiveBar
from ghostviewer.app.shell.launch import Start, open_window
from ghostviewer.cli.main import main
from ghostviewer.simulation import simulated_sensor
from ghostviewer.workflows.session.view_state import Pixel
from tests.app.driving import choose, click, press, settle, take_error, wait_until

SENSOR = simulated_sensor(12, 16, 100)


def wall_at(range_m):
    timing = SENSOR.timing
    counts = 2 + 2000 * timing.pulse.binned(timing.time_bins(range_m), SENSOR.bins, timing.bin_width_s)
    return np.tile(counts.round().astype(np.uint16), (SENSOR.rows, SENSOR.cols, 1))


class Driver:
    """A user's driver, whose frames come when the test says."""

    def __init__(self, window):
        self.window, self.waiting = window, SimpleQueue()
        self.session = commands.follow(window.context, gv.open_source(self._frames(), sensor=SENSOR))
        self.bar = window.findChild(LiveBar)

    def _frames(self):
        while (range_m := self.waiting.get()) is not None:
            yield wall_at(range_m)

    def send(self, *ranges_m):
        """All arrive before the window's thread runs again."""
        wanted, pause = self.session.stream.count + len(ranges_m), threading.Event()
        for range_m in ranges_m:
            self.waiting.put(range_m)
        while self.session.stream.count < wanted:
            pause.wait(0.002)
        settle(self.window)
        settle(self.window)

    @property
    def range_m(self):
        return round(float(self.window.state.result.range_m[5, 5]), 1)


@pytest.fixture
def driver(empty_window):
    driver = Driver(empty_window)
    driver.send(2.0)
    yield driver
    driver.waiting.put(None)


def test_the_newest_frame_is_shown_and_the_skipped_are_counted(driver):
    state = driver.window.state
    assert (driver.range_m, driver.bar.badge.text()) == (2.0, "Live")
    state.selected.set(Pixel(3, 3))
    settle(driver.window)
    driver.send(3.0, 4.0, 5.0)
    assert (driver.range_m, state.selected.value) == (5.0, Pixel(3, 3))
    assert "2 of 4 skipped" in driver.bar.figures.text()


def test_a_pause_goes_back_while_the_recording_skips_nothing(driver, pick_file, tmp_path):
    window = driver.window
    pick_file(tmp_path / "a.h5")
    press(window, "F8")
    driver.send(3.0, 4.0)
    press(window, "F6")
    driver.send(5.0, 6.0)
    assert (driver.range_m, driver.bar.badge.text(), len(window.state.capture)) == (4.0, "Paused", 3)
    press(window, ",")
    assert driver.range_m == 3.0
    click(driver.bar.buttons["live.pause"])
    settle(window)
    assert driver.range_m == 6.0
    wait_until(lambda: driver.session.stream.recorder.frame_count == 4)
    press(window, "F8")
    saved = gv.load_capture(tmp_path / "a.h5")
    np.testing.assert_array_equal([saved.frame(i) for i in range(len(saved))], list(map(wall_at, (3.0, 4.0, 5.0, 6.0))))


def test_an_average_has_the_trials_of_its_frames_and_keeps_an_edited_sensor(driver):
    state = driver.window.state
    state.set_sensor(replace(state.capture.sensor, trials=100_000))
    choose(driver.bar.average, "Average 4 frames")
    settle(driver.window)
    driver.send(2.0, 2.0, 2.0, 2.0)
    np.testing.assert_array_equal(state.shown.value.frame.data, 4 * wall_at(2.0))
    assert (state.result.sensor.trials, driver.range_m) == (400_000, 2.0)


def test_the_sensor_is_described_while_frames_come_and_is_recorded_so(driver, tmp_path):
    state, opened_on = driver.window.state, driver.window.state.document.value
    driver.send(3.0)
    state.document.set(replace(opened_on, capture=replace(opened_on.capture, sensor=replace(SENSOR, serial="7"))))
    settle(driver.window)
    driver.session.start_recording(tmp_path / "a.h5")
    driver.send(4.0)
    driver.session.stop_recording()
    assert (driver.range_m, state.result.sensor.serial, gv.load_capture(tmp_path / "a.h5").sensor.serial) == (
        4.0,
        "7",
        "7",
    )


def test_a_frozen_frame_stays_the_reference(driver):
    press(driver.window, "F7")
    driver.send(3.0)
    compared = driver.window.state.shown.value.compared
    assert (driver.range_m, round(float(compared.range_m[5, 5]), 1)) == (3.0, 2.0)
    assert driver.window.dock_area.docks["compare"].in_view


def test_a_driver_that_fails_is_reported_and_its_frames_stay(driver):
    driver.send(3.0)
    driver.waiting.put("no range")
    wait_until(lambda: driver.window.error_box and driver.session.stream.ended)
    assert take_error(driver.window)
    driver.window.run("live.stop")
    settle(driver.window)
    assert (driver.bar.isVisible(), len(driver.window.state.capture), driver.range_m) == (False, 2, 3.0)


def test_opening_a_file_ends_the_source_and_its_recording(driver, saved, tmp_path):
    driver.session.start_recording(tmp_path / "a.h5")
    driver.send(3.0)
    driver.window.open_path(saved[0])
    settle(driver.window)
    assert (driver.window.state.live.value, driver.window.state.document.value.path) == (None, saved[0])
    assert len(gv.load_capture(tmp_path / "a.h5")) == 1


def test_a_folder_goes_live_once_it_grows(tmp_path, monkeypatch):
    monkeypatch.setattr("ghostviewer.io.live.folder._SETTLE_S", 0.01)
    gv.save_sensor(SENSOR, tmp_path / "sensor.toml")
    np.save(tmp_path / "frame_1.npy", wall_at(2.0))
    window = open_window(Start(tmp_path, gv.ImportOptions(sensor=str(tmp_path / "sensor.toml"))))
    settle(window)
    assert (window.state.live.value, window.state.result is not None) == (None, True)
    np.save(tmp_path / "frame_2.npy", wall_at(3.0))
    wait_until(lambda: window.state.result and round(float(window.state.result.range_m[5, 5]), 1) == 3.0, 30)
    assert window.findChild(LiveBar).isVisible()
    window.shut_down()
    window.deleteLater()


_USERS_PROGRAM = """
import gc, time, ghostviewer as gv
from PySide6.QtCore import QMetaObject
from PySide6.QtWidgets import QApplication
from tests.app.live.test_live_window import SENSOR, wall_at

def frames():
    window = next(each for each in QApplication.topLevelWidgets() if hasattr(each, "state"))
    while not window.state.result:
        yield wall_at(2.0)
        time.sleep(0.05)
    print(f"{window.state.result.range_m[5, 5]:.1f}", window.state.gsf.value.title)
    QMetaObject.invokeMethod(window, "close")

gv.show_live(frames(), SENSOR, gv.parametric_gsf(12, 16, outscatter=0.02))
print(gc.isenabled())
"""


def test_a_users_driver_is_shown_in_one_call():
    line, environment = [sys.executable, "-c", _USERS_PROGRAM], os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    ran = subprocess.run(
        line, env=environment, capture_output=True, text=True, timeout=300, cwd=Path(__file__).parents[3]
    )
    assert (ran.stdout, ran.returncode) == ("2.0 From Python\nTrue\n", 0), ran.stderr


def test_the_command_takes_a_screenshot_of_a_live_source(tmp_path):
    assert main(["simulated:stop_sign", "--screenshot", str(tmp_path / "a.png")]) == 0
    assert (tmp_path / "a.png").stat().st_size > 20_000
