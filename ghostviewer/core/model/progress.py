"""How long work reports, and is stopped."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Told what is under way, and the fraction done. It may raise Cancelled."""


class _Unreported:
    def __call__(self, stage: str, done: float) -> None:
        pass

    def __repr__(self) -> str:
        """As the signatures in the reference show it."""
        return "unreported"


unreported: Progress = _Unreported()
"""For a caller who does not watch."""


def by_frame(progress: Progress, frames: int) -> Callable[[int], None]:
    """A function to call with the index of each frame that is done."""
    return lambda index: progress(f"{index + 1:,} of {frames:,} frames", (index + 1) / frames)
