"""Starting Qt, or saying what the system lacks. Left alone, Qt aborts the process."""

import ctypes
import logging
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ghostviewer.core.model.errors import InputError

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

_PACKAGES = (
    "libgl1 libegl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 "
    "libxcb-keysyms1 libxcb-shape0"
)
_WITHOUT_WINDOW = "`ghostviewer CAPTURE --screenshot OUT.png`, `ghostviewer report` and `ghostviewer correct` need none"


def start_qt(*, headless: bool) -> "QApplication":
    """Raises InputError, with what to install or run instead, if there is no display or a library is missing."""
    platform = "offscreen" if headless else os.environ.get("QT_QPA_PLATFORM", "")
    uses_x = sys.platform == "linux" and platform in ("", "xcb") and not os.environ.get("WAYLAND_DISPLAY")
    if uses_x and not os.environ.get("DISPLAY"):
        raise InputError(f"there is no display to open a window on. Use a desktop or `ssh -X`; {_WITHOUT_WINDOW}.")
    try:
        from PySide6.QtCore import QLibraryInfo, QtMsgType, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication

        if uses_x:
            ctypes.CDLL(str(Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath), "platforms/libqxcb.so")))
    except (ImportError, OSError) as error:
        advice = f"On Debian or Ubuntu, run: sudo apt install {_PACKAGES}"
        raise InputError(f"the window needs a system library that is missing ({error}). {advice}") from None
    if isinstance(app := QApplication.instance(), QApplication):
        return app

    def note(kind: QtMsgType, _: object, text: str) -> None:
        logging.getLogger(__name__).info("Qt: %s", text)
        if kind == QtMsgType.QtFatalMsg:
            display = os.environ.get("WAYLAND_DISPLAY") or os.environ.get("DISPLAY")
            where = f"the display {display}" if display and platform in ("", "xcb") else f"the platform {platform!r}"
            print(f"ghostviewer: a window cannot be opened on {where}; {_WITHOUT_WINDOW}.", file=sys.stderr, flush=True)
            os._exit(1)

    if platform == "offscreen" and sys.platform == "win32":
        # There this platform knows no fonts, and would draw every letter as a box.
        os.environ.setdefault("QT_QPA_FONTDIR", str(Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "Fonts")))
    qInstallMessageHandler(note)
    app = QApplication(["ghostviewer", *(["-platform", platform] if headless else [])])
    qInstallMessageHandler(lambda _, __, text: logging.getLogger(__name__).info("Qt: %s", text))
    return app
