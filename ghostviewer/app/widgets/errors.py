"""The log file, and the dialog that tells the user what went wrong."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from ghostviewer.app.session.folders import app_folder
from ghostviewer.core.model.errors import InputError

_log = logging.getLogger("ghostviewer")


def log_path() -> Path:
    return app_folder("log") / "ghostviewer.log"


def log_to_file() -> logging.Handler:
    """Start the log file. A folder that cannot be written leaves the log on standard error."""
    handler: logging.Handler
    try:
        log_path().parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(log_path(), maxBytes=1_000_000, backupCount=1, encoding="utf-8")
    except OSError:
        handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    _log.addHandler(handler)
    _log.setLevel(logging.INFO)
    return handler


def is_expected(error: BaseException) -> bool:
    """Whether the input or the machine is at fault, and not this program."""
    return isinstance(error, InputError | OSError | MemoryError)


def describe(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough free memory."
    return str(error) if is_expected(error) else f"{type(error).__name__}: {error}"


def show_error(parent: QWidget | None, error: BaseException, doing: str = "") -> QMessageBox:
    """Log the error and show it without blocking. `doing` is what failed, such as "Opening a.h5"."""
    heading = f"{doing} failed." if doing else "Something went wrong."
    text = describe(error)
    _log.error("%s %s", heading, text, exc_info=None if is_expected(error) else error)
    if not is_expected(error):
        text += f"\n\nThis is a fault in ghostviewer. The details are in {log_path()}"
    box = QMessageBox(QMessageBox.Icon.Warning, "ghostviewer", f"{heading}\n\n{text}", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()
    return box
