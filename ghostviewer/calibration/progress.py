"""How a long fit reports, and is stopped."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Told the stage and the fraction done; may raise Cancelled."""


class _Unreported:
    def __call__(self, stage: str, done: float) -> None:
        pass

    def __repr__(self) -> str:
        """As the signatures in the reference show it."""
        return "unreported"


unreported: Progress = _Unreported()
"""For a caller who does not watch."""
