"""How a long fit reports, and is stopped."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Told the stage and the fraction done; may raise Cancelled."""


def unreported(stage: str, done: float) -> None:
    """The Progress of a caller who does not watch."""
