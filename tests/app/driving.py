"""Working the window as a user does: with the mouse and the keys."""

import time

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QKeySequence, QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QGraphicsView, QLabel, QTableWidget, QWidget

from ghostviewer.app.widgets.basic import ElidedLabel

LEFT, NO_KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
CTRL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


def wait_until(condition, timeout_s=180):
    """The timeout allows for a first compilation on a busy machine."""
    deadline = time.monotonic() + timeout_s
    while True:
        QApplication.processEvents()
        if condition():
            return
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.001)


def settle(window):
    """Wait until all work is done and drawn."""
    wait_until(lambda: window.settled)
    wait_until(lambda: window.settled)


def _surface(widget):
    return widget.viewport() if isinstance(widget, QGraphicsView) else widget


def _mouse(widget, kind, at, button, held, keys):
    widget, at = _surface(widget), QPointF(at)
    QApplication.sendEvent(widget, QMouseEvent(kind, at, widget.mapToGlobal(at), button, held, keys))


def hover(widget, at):
    _mouse(widget, QMouseEvent.Type.MouseMove, at, Qt.MouseButton.NoButton, Qt.MouseButton.NoButton, NO_KEYS)


def drag(widget, start, end, keys=NO_KEYS, button=LEFT):
    _mouse(widget, QMouseEvent.Type.MouseButtonPress, start, button, button, keys)
    if start != end:
        _mouse(widget, QMouseEvent.Type.MouseMove, end, Qt.MouseButton.NoButton, button, keys)
    _mouse(widget, QMouseEvent.Type.MouseButtonRelease, end, button, Qt.MouseButton.NoButton, keys)


def click(widget, at=None, keys=NO_KEYS):
    assert widget.isVisible(), "a user could not click this"
    at = widget.rect().center() if at is None else at
    drag(widget, at, at, keys)


def click_row(table, row):
    click(table.viewport(), table.visualItemRect(table.item(row, 0)).center())


def double_click(widget, at=None):
    QTest.mouseDClick(_surface(widget), LEFT, pos=QPointF(widget.rect().center() if at is None else at).toPoint())


def scroll(widget, at, notches):
    widget, at, turn = _surface(widget), QPointF(at), QPoint(0, 120 * notches)
    still = Qt.MouseButton.NoButton, NO_KEYS, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(widget, QWheelEvent(at, widget.mapToGlobal(at), QPoint(), turn, *still))


def press(window, keys):
    """A shortcut such as "Ctrl+Z", and whatever work follows from it."""
    window.activateWindow()
    wait_until(window.isActiveWindow, 10)
    QTest.keySequence(window.focusWidget() or window, QKeySequence(keys))
    settle(window)


def type_into(field, text, then=Qt.Key.Key_Return):
    field.setFocus()
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, then)


def choose(box, title):
    """Step through a drop-down list with the arrow keys."""
    wanted = box.findText(title)
    assert wanted >= 0, f"{title!r} is not offered"
    for _ in range(abs(wanted - box.currentIndex())):
        QTest.keyClick(box, Qt.Key.Key_Down if wanted > box.currentIndex() else Qt.Key.Key_Up)


def menu_action(menu, *titles):
    """The action at the end of a path of titles, in a menu that is filled as if it had been opened."""
    menu.aboutToShow.emit()
    action = next(each for each in menu.actions() if each.text().replace("&", "") == titles[0])
    return menu_action(action.menu(), *titles[1:]) if titles[1:] else action


def pick(menu, *titles):
    action = menu_action(menu, *titles)
    assert action.isEnabled()
    action.trigger()


def take_error(window):
    """The text of the error dialog, which is then closed."""
    settle(window)
    text = window.error_box.text()
    window.error_box.close()
    return text


def click_pixel(window, pixel, keys=NO_KEYS):
    view = window.panel("maps").cells[0].view
    click(view, view.position_of(pixel), keys)
    settle(window)


def colour_at(widget, at):
    """The red, green and blue that the widget really paints there."""
    return widget.grab().toImage().pixelColor(QPoint(int(at.x()), int(at.y()))).getRgb()[:3]


def curve(plot, title):
    return next(each for each in plot.curves if each.title.startswith(title))


def cut_labels(root):
    """The texts in view that do not fit their label, button, list or cell."""
    cut = []
    for widget in filter(QWidget.isVisible, root.findChildren(QWidget)):
        width_of = widget.fontMetrics().horizontalAdvance
        if isinstance(widget, QTableWidget):
            columns = [index for index in range(widget.columnCount()) if widget.rowCount()]
            if sum(map(widget.columnWidth, columns)) > widget.viewport().width():
                cut += (
                    []
                    if widget.horizontalScrollBar().isVisible()
                    else [widget.horizontalHeaderItem(columns[-1]).text()]
                )
        elif isinstance(widget, QComboBox):
            if width_of(widget.currentText()) > widget.width() - widget.fontMetrics().height() - 10:
                cut.append(widget.currentText())
        elif isinstance(widget, ElidedLabel):
            if width_of(widget.text()) > widget.width():
                cut.append(widget.text())
        elif isinstance(widget, QLabel) and widget.wordWrap():
            if widget.heightForWidth(widget.width()) > widget.height():
                cut.append(widget.text())
        elif isinstance(widget, QLabel | QAbstractButton) and widget.sizeHint().width() > widget.width() + 4:
            cut.append(widget.text())
    return [text for text in cut if text]
