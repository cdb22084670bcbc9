import numpy as np
from PySide6.QtWidgets import QApplication, QLabel

from ghostviewer import __version__
from ghostviewer.app.commands.table import COMMANDS
from ghostviewer.app.demo import sandbox, start
from ghostviewer.app.demo.about import AboutBox
from ghostviewer.app.demo.start import StartScreen
from ghostviewer.app.demo.welcome import Welcome
from ghostviewer.app.session.folders import remember_file
from ghostviewer.io.capture_file import save_capture
from ghostviewer.simulation import SCENES
from tests.app.driving import click, settle


def started(window):
    window.run("start")
    settle(window)
    return window.findChild(StartScreen)


def test_every_sample_has_a_thumbnail_and_opens(empty_window, monkeypatch):
    monkeypatch.setattr(sandbox, "FULL_SIZE", (24, 32, 200))
    screen = started(empty_window)
    assert all(not screen.card(recipe.title).picture.isNull() for recipe in SCENES.values())
    assert all(name in COMMANDS for name, _, _ in start.ACTIONS)
    click(screen.card("Sunlit street"))
    settle(empty_window)
    assert not screen.isVisible()
    assert "Sunlit street (simulated)" in empty_window.windowTitle()


def test_recent_files_open_and_missing_ones_cannot(empty_window, capture, tmp_path):
    save_capture(capture, tmp_path / "here.h5")
    for name in ("here.h5", "gone.h5"):
        remember_file(tmp_path / name)
    screen = started(empty_window)
    assert not screen.card("gone.h5").isEnabled()
    click(screen.card("here.h5"))
    settle(empty_window)
    assert empty_window.state.document.value.title == "here.h5"
    click(started(empty_window).back_button)
    assert not screen.isVisible()


def test_the_welcome_leads_to_the_start_screen(window):
    welcome = Welcome(window.context)
    settle(window)
    click(welcome.buttons["start"])
    settle(window)
    assert window.findChild(StartScreen).isVisible()
    assert not welcome.isVisible()


def test_the_about_box_and_the_icon(empty_window):
    assert not empty_window.windowIcon().pixmap(32).isNull()
    empty_window.run("about")
    box = empty_window.findChild(AboutBox)
    text = " ".join(label.text() for label in box.findChildren(QLabel))
    assert all(word in text for word in (__version__, np.__version__, "Gump", "ghostviewer.log"))
    click(box.copy_button)
    assert np.__version__ in QApplication.clipboard().text()
    box.close()
