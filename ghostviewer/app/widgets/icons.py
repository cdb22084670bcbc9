"""Line icons on a 16 x 16 grid, drawn in the theme's colours."""

from functools import cache

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QAbstractButton

from ghostviewer.app.widgets import theme

_PATHS = {
    "open": "M2 12.5v-9h4l1.5 1.5H13v2M2 12.5 4 7h10.5l-2 5.5z",
    "home": "M2 8l6-5.5L14 8M3.8 6.8v6.7h3V10h2.4v3.5h3V6.8",
    "undo": "M5.5 3 2.5 6l3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H6",
    "redo": "M10.5 3l3 3-3 3M13.5 6H6a3.5 3.5 0 0 0 0 7h4",
    "close": "M4.5 4.5l7 7M11.5 4.5l-7 7",
    "play": "M5 3v10l8-5z",
    "pause": "M5.5 3.5v9M10.5 3.5v9",
    "previous": "M12 4v8L6 8zM4 4v8",
    "next": "M4 4v8l6-4zM12 4v8",
    "loop": "M3 8V7a2.5 2.5 0 0 1 2.5-2.5H13l-2-2M13 8v1a2.5 2.5 0 0 1-2.5 2.5H3l2 2",
    "fit": "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
    "region": "M2.5 5V3.5h2M7 3.5h2M11.5 3.5h2V5M13.5 7.3v1.4M13.5 11v1.5h-2M9 12.5H7M4.5 12.5h-2V11M2.5 8.7V7.3",
    "polygon": "M2.5 6.5 8 2.5l5.5 3-2 8-7.5-1z",
    "ruler": "M1.5 11 11 1.5 14.5 5 5 14.5zM4.5 8 6 9.5M6.8 5.7l1.5 1.5M9 3.5 10.5 5",
    "box": "M8 2l5.5 2.7v6.6L8 14l-5.5-2.7V4.7zM2.5 4.7 8 7.4l5.5-2.7M8 7.4V14",
    "pin": "M6 2.5h4M6.5 2.5v4L4.5 9.5h7L9.5 6.5v-4M8 9.5V14",
    "options": "M2.5 5h11M2.5 11h11M6 3v4M10 9v4",
    "more": "M3.5 7.7v.6M8 7.7v.6M12.5 7.7v.6",
}
_PIXELS = 48


def set_icon(target: QAction | QAbstractButton, name: str) -> None:
    target.setProperty("icon_name", name)
    icon = QIcon(_pixmap(name, theme.colours.value.muted))
    icon.addPixmap(_pixmap(name, theme.colours.value.accent), state=QIcon.State.On)
    icon.addPixmap(_pixmap(name, theme.colours.value.faint), QIcon.Mode.Disabled)
    target.setIcon(icon)


def recolour_icons(root: QObject) -> None:
    targets: list[QAction | QAbstractButton] = [*root.findChildren(QAction), *root.findChildren(QAbstractButton)]
    for target in targets:
        if name := target.property("icon_name"):
            set_icon(target, name)


@cache
def _pixmap(name: str, colour: str) -> QPixmap:
    drawing = (
        f'<svg viewBox="0 0 16 16"><path d="{_PATHS[name]}" fill="none" stroke="{colour}" stroke-width="1.4" '
        'stroke-linecap="round" stroke-linejoin="round"/></svg>'
    )
    pixmap = QPixmap(_PIXELS, _PIXELS)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer(drawing.encode()).render(painter)
    return pixmap
