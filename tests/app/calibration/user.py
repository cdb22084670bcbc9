from PySide6.QtCore import QPoint
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest

from ghostviewer.app.calibration import window as workspace
from tests.app.driving import click, settle, wait_until


class User:
    """Works the calibration window, and waits for whatever each action starts."""

    def __init__(self, main):
        self.main = main
        main.run("calibrate")
        self.window = main.findChild(workspace.CalibrationWindow)
        self.window.resize(1366, 768)
        settle(main)

    def clicks(self, widget, at=None):
        assert widget.isEnabled()
        click(widget, at)
        settle(self.main)

    def ticks(self, box):
        self.clicks(box, QPoint(6, box.height() // 2))

    def presses(self, keys):
        self.window.activateWindow()
        wait_until(self.window.isActiveWindow, 10)
        QTest.keySequence(self.window.focusWidget() or self.window, QKeySequence(keys))
        settle(self.main)

    def goes_to(self, step):
        steps = self.window.step_list
        self.clicks(steps.viewport(), steps.visualItemRect(steps.item(step - 1)).center())
        return self.window.pages.currentWidget()

    def reads_step(self, step):
        return self.window.step_list.item(step - 1).text().splitlines()[1]

    def dismisses_error(self):
        settle(self.main)
        text = self.window.error_box.text()
        self.window.error_box.close()
        return text
