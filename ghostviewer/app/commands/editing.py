"""Commands that change the parameters and the selection."""

from ghostviewer.app.context import Context
from ghostviewer.core.model.settings import Settings


def undo(context: Context) -> None:
    context.state.settings.undo()


def redo(context: Context) -> None:
    context.state.settings.redo()


def reset_settings(context: Context) -> None:
    context.state.set_settings(Settings())


def correct_again(context: Context) -> None:
    context.state.correct()


def toggle_pin(context: Context) -> None:
    if pixel := context.state.hovered.value or context.state.selected.value:
        context.state.toggle_pin(pixel)


def unpin_all(context: Context) -> None:
    context.state.pins.set(())


def deselect(context: Context) -> None:
    """Put a tool down if one is in use, and else clear the selection."""
    if context.state.tool.value == "select":
        context.state.selected.set(None)
    context.state.tool.set("select")
