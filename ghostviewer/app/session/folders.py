"""Where the app keeps its own files, and what it remembers between runs."""

import os
from pathlib import Path
from typing import Literal

import platformdirs
from PySide6.QtCore import QSettings

_RECENT_COUNT = 10


def app_folder(kind: Literal["cache", "config", "data", "log"]) -> Path:
    """The system's usual place, or one under $GHOSTVIEWER_HOME. It may not exist yet."""
    if home := os.environ.get("GHOSTVIEWER_HOME"):
        return Path(home, kind)
    return Path(getattr(platformdirs.PlatformDirs("ghostviewer"), f"user_{kind}_dir"))


def preferences() -> QSettings:
    return QSettings(str(app_folder("config") / "preferences-v1.ini"), QSettings.Format.IniFormat)


def recent_files() -> list[Path]:
    """Newest first."""
    names = preferences().value("recent", [], list)
    return [Path(name) for name in names] if isinstance(names, list) else []


def remember_file(path: Path) -> None:
    paths = dict.fromkeys([path.absolute(), *recent_files()])
    preferences().setValue("recent", [str(path) for path in paths][:_RECENT_COUNT])
