"""What a command is given in place of the main window."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from PySide6.QtCore import SignalInstance
from PySide6.QtWidgets import QMainWindow

from ghostviewer.app.panels.docks import DockArea
from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.state import AppState


@dataclass(eq=False)
class Context:
    state: AppState
    window: QMainWindow
    """The parent of dialogs."""
    dock_area: DockArea
    show_page: Callable[..., None]
    """Fills the window with the given widget, or with the panels again."""
    open_path: Callable[[Path], None]
    run: Callable[[str], None]
    """Runs another command of the table."""
    closed: SignalInstance
    close_guards: list[Callable[[], bool]] = field(default_factory=list)
    """Each is asked before the window closes, and may refuse."""
    may_ask: bool = True
    """Whether there is a user to answer a dialog."""

    def request(self, name: str) -> None:
        """Like `run`, but the command's module is first imported beside the window."""
        self.state.command_requested.emit(name)

    def show_panel(self, name: str) -> Panel:
        self.show_page()
        return self.dock_area.show_panel(name)
