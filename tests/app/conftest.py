"""Fixtures for tests of real widgets. Every test fails if it leaves a thread or a window behind."""

import gc
import os
import threading

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QFileDialog

from ghostviewer.app.shell.main_window import MainWindow
from ghostviewer.app.widgets.cloud.point_renderer import renderer
from ghostviewer.core.explain.pixel import telling_pixel
from ghostviewer.io.capture_file import save_capture
from ghostviewer.io.gsf_file import save_gsf
from ghostviewer.simulation import Rig, simulate
from ghostviewer.workflows.session.documents import Document, OpenGsf
from ghostviewer.workflows.session.view_state import Pixel
from tests.app.driving import settle


def _app_threads():
    for thread in threading.enumerate():
        if thread.name == "ghostviewer-first-read":  # It ends by itself, even if the launch was refused.
            thread.join(30)
    names = [thread.name for thread in threading.enumerate()]
    return [name for name in names if name.startswith("ghostviewer-") and not name.startswith("ghostviewer-kernel")]


@pytest.fixture(autouse=True)
def no_leaks(qapp, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("GHOSTVIEWER_HOME", str(tmp_path_factory.mktemp("home")))
    before = set(QApplication.topLevelWidgets())
    gc.disable()  # As in the app: on a worker's thread the collector would destroy widgets.
    yield
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(1)
    gc.enable()
    left = [each for each in QApplication.topLevelWidgets() if each not in before and each.isVisible()]
    for widget in left:
        widget.deleteLater()
    assert not left, f"windows left open: {left}"
    assert not _app_threads(), f"threads left running: {_app_threads()}"


@pytest.fixture
def empty_window(qtbot, no_leaks):
    """The main window, with nothing open. An error dialog that the test does not close fails it."""
    window = MainWindow("light")
    window.resize(1366, 768)
    with qtbot.waitExposed(window):
        window.show()
    window.activateWindow()
    yield window
    unexpected = window.error_box.text() if window.error_box else ""
    window.shut_down()
    window.deleteLater()
    assert not unexpected


@pytest.fixture(scope="session")
def rig():
    return Rig()


@pytest.fixture(scope="session")
def capture(rig):
    """A simulated 48 x 64 x 200 capture of reflectors at several ranges, with truth."""
    return simulate("roadworks", rig)


@pytest.fixture
def window(empty_window, capture, rig):
    """The main window, showing `capture` corrected with its true GSF."""
    empty_window.state.open(Document(capture), OpenGsf(rig.gsf, "True GSF"))
    settle(empty_window)
    assert empty_window.state.result is not None, empty_window.state.shown.value.problem
    return empty_window


@pytest.fixture
def ghost(window):
    """A pixel of `window` whose brightest echo is a ghost, with a surface behind it."""
    return Pixel(*telling_pixel(window.state.result))


@pytest.fixture(scope="session")
def saved(tmp_path_factory, capture, rig):
    """The paths of `capture` and of its GSF. Tests must not change them."""
    folder = tmp_path_factory.mktemp("saved")
    save_capture(capture, folder / "roadworks.h5")
    save_gsf(rig.gsf, folder / "true.gsf.h5")
    return folder / "roadworks.h5", folder / "true.gsf.h5"


@pytest.fixture
def pick_file(monkeypatch):
    """Call it with a path, and every file dialog answers with that."""

    def pick(path):
        for name in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, name, lambda *_, **__: (str(path), ""))
        monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_, **__: ([str(path)], ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_, **__: str(path))
        return path

    return pick


@pytest.fixture
def opengl(qapp):
    """Clouds are drawn through OpenGL. Without any the test skips, unless GHOSTVIEWER_REQUIRE_GL=1."""
    renderer.make_surface()
    starter = threading.Thread(target=renderer.start_opengl, kwargs={"even_in_software": True})
    starter.start()
    starter.join()
    if not renderer.uses_opengl:
        (pytest.fail if os.environ.get("GHOSTVIEWER_REQUIRE_GL") == "1" else pytest.skip)("there is no OpenGL")
    yield renderer
    renderer.stop_opengl()
