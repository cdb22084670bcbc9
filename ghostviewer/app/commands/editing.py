"""Commands that change the parameters and the selection."""

from ghostviewer.app.shell.main_window import MainWindow
from ghostviewer.core.model.settings import Settings


def undo(window: MainWindow) -> None:
    window.state.undo()


def redo(window: MainWindow) -> None:
    window.state.redo()


def reset_settings(window: MainWindow) -> None:
    window.state.set_settings(Settings())


def correct_again(window: MainWindow) -> None:
    window.state.correct()


def toggle_pin(window: MainWindow) -> None:
    if pixel := window.state.hovered.value or window.state.selected.value:
        window.state.toggle_pin(pixel)


def unpin_all(window: MainWindow) -> None:
    window.state.pins.set(())


def deselect(window: MainWindow) -> None:
    """Put a tool down if one is in use, and else clear the selection."""
    if window.state.tool.value == "select":
        window.state.selected.set(None)
    window.state.tool.set("select")
