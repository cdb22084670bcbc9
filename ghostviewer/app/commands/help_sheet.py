"""Every key and mouse gesture on one sheet."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QGridLayout, QWidget

from ghostviewer.app.commands.table import MENUS, Entry, commands_in
from ghostviewer.app.context import Context
from ghostviewer.app.widgets.basic import label, row

_GESTURES = {
    "In a map": {
        "Click, arrows": "Select and explain a pixel",
        "Ctrl+click": "Pin or unpin it",
        "Wheel, drag": "Zoom, pan",
        "Double-click": "Show the whole frame",
        "Shift+drag": "Draw a region",
        "Drag a handle": "Reshape it, or adjust the levels",
    },
    "In the cloud": {
        "Click": "Select and explain a point",
        "Drag, arrows": "Orbit",
        "Right-drag": "Pan",
        "Wheel": "Zoom",
        "Double-click": "Orbit about that point",
    },
    "In the histogram": {"Wheel, drag": "Zoom, pan", "Double-click": "Undo the zoom"},
}


def _keys(entries: list[Entry]) -> dict[str, str]:
    native = QKeySequence.SequenceFormat.NativeText
    keyed = [command for command in commands_in(entries) if command.key]
    return {QKeySequence(each.key).toString(native): each.title.replace("&", "").rstrip("…") for each in keyed}


def _column(sections: dict[str, dict[str, str]]) -> QWidget:
    holder = QWidget()
    grid = QGridLayout(holder)
    grid.setHorizontalSpacing(12)
    grid.setVerticalSpacing(3)
    for title, lines in sections.items():
        if lines:
            heading = label(title, "heading")
            heading.setContentsMargins(0, 8, 0, 0)
            grid.addWidget(heading, grid.rowCount(), 0, 1, 2)
        for key, meaning in lines.items():
            grid.addWidget(label(key, "muted"), grid.rowCount(), 0)
            grid.addWidget(label(meaning), grid.rowCount() - 1, 1)
    grid.setRowStretch(grid.rowCount(), 1)
    return holder


def show_help_sheet(context: Context) -> None:
    menus = {title.replace("&", ""): _keys(entries) for title, entries in MENUS.items()}
    view = {"View": menus.pop("View")}
    sheet = QDialog(context.window)
    sheet.setWindowTitle("Keys and mouse")
    sheet.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    sheet.setLayout(row(_column(_GESTURES), _column(view), _column(menus), margins=(10, 0, 10, 8), spacing=14))
    sheet.show()
