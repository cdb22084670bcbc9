"""Running a method stage by stage, and skipping those whose inputs have not changed."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

Output = TypeVar("Output")
OnStage = Callable[[str, float], None]
"""Told each stage's name and the share of the work that is done. It may raise Cancelled."""


class StageMemo:
    """The last output of each stage, for one frame."""

    def __init__(self) -> None:
        self.outputs: dict[str, tuple[Hashable, Any]] = {}


@dataclass
class Stages:
    """One pass through a method's stages. Each depends on its own settings and on every stage before it."""

    history: Hashable
    memo: StageMemo = field(default_factory=StageMemo)
    on_stage: OnStage | None = None

    def run(self, name: str, done: float, settings: Hashable, compute: Callable[[], Output]) -> Output:
        self.history = (self.history, name, settings)
        history, output = self.memo.outputs.get(name, (None, None))
        if history != self.history:
            if self.on_stage:
                self.on_stage(name, done)
            output = compute()
            self.memo.outputs[name] = (self.history, output)
        return output  # type: ignore[return-value]
