"""Asking the user for a file, or for a yes."""

import re
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QPushButton, QWidget

from ghostviewer.app.session.folders import preferences
from ghostviewer.io.inputs.format_table import CAPTURE_EXTENSIONS
from ghostviewer.workflows.session.view_state import CASE_EXTENSION, WORKSPACE_EXTENSION

GSF_FILES = "GSF files (*.gsf.h5);;HDF5 files (*.h5);;All files (*)"
SESSION_FILES = f"Workspaces and cases (*{WORKSPACE_EXTENSION} *{CASE_EXTENSION})"
WORKSPACE_FILES = f"Workspaces (*{WORKSPACE_EXTENSION})"


def capture_filter(*more_extensions: str) -> str:
    return f"Captures ({' '.join(f'*{each}' for each in (*CAPTURE_EXTENSIONS, *more_extensions))});;All files (*)"


def ask_file(parent: QWidget, title: str, kinds: str) -> Path | None:
    return _noted(QFileDialog.getOpenFileName(parent, title, _last_folder(), kinds)[0])


def ask_files(parent: QWidget, title: str, kinds: str) -> list[Path]:
    return list(filter(None, map(_noted, QFileDialog.getOpenFileNames(parent, title, _last_folder(), kinds)[0])))


def ask_folder(parent: QWidget, title: str) -> Path | None:
    return _noted(QFileDialog.getExistingDirectory(parent, title, _last_folder()))


def ask_save_file(parent: QWidget, title: str, name: str, kinds: str) -> Path | None:
    """A path that the user has agreed to write or replace. One typed without an extension ends as `name` does."""
    path = _noted(QFileDialog.getSaveFileName(parent, title, str(Path(_last_folder(), name)), kinds)[0])
    endings = tuple(re.findall(r"\*(\.[\w.]+)", kinds.lower()))
    if path is None or path.name.lower().endswith(endings) or path.suffix[1:].isalpha():
        return path
    path = Path(f"{path}{max(filter(name.lower().endswith, endings), key=len, default=Path(name).suffix)}")
    return path if not path.exists() or confirm(parent, f"{path.name} already exists.", "Replace it") else None


def confirm(parent: QWidget, text: str, go_ahead: str, on_save: Callable[[], object] | None = None) -> bool:
    """With `on_save`, Save is offered too, and counts as a no."""
    box, yes = _question(parent, text, go_ahead, on_save)
    box.exec()
    box.deleteLater()
    return box.clickedButton() is yes


def offer_to_save(parent: QWidget, text: str, on_save: Callable[[], object], on_discard: Callable[[], object]) -> None:
    """Save, discard or cancel. It does not wait for the answer."""
    box, discard = _question(parent, text, "Discard", on_save)
    box.finished.connect(lambda: on_discard() if box.clickedButton() is discard else None)
    box.finished.connect(box.deleteLater)
    box.open()


def _question(
    parent: QWidget, text: str, go_ahead: str, on_save: Callable[[], object] | None
) -> tuple[QMessageBox, QPushButton]:
    box = QMessageBox(QMessageBox.Icon.Warning, "ghostviewer", text, QMessageBox.StandardButton.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(QMessageBox.StandardButton.Cancel)
    if on_save:
        save = box.addButton("Save…", QMessageBox.ButtonRole.AcceptRole)
        box.setDefaultButton(save)
        box.finished.connect(lambda: on_save() if box.clickedButton() is save else None)
    return box, box.addButton(go_ahead, QMessageBox.ButtonRole.DestructiveRole)


def _last_folder() -> str:
    return str(preferences().value("folder", ""))


def _noted(name: str) -> Path | None:
    if not name:
        return None
    preferences().setValue("folder", str(Path(name).parent))
    return Path(name)
