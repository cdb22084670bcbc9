"""Running a method stage by stage, and skipping those whose inputs have not changed."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

from ghostviewer.core.model.progress import Progress

Output = TypeVar("Output")


class StageMemo:
    """The last output of each stage, for one frame."""

    def __init__(self) -> None:
        self.outputs: dict[str, tuple[Hashable, Any]] = {}


@dataclass
class Stages:
    """One pass through a method's stages. Each depends on its own settings and on every stage before it."""

    origin: Hashable
    """What every stage depends on, besides the frame."""
    memo: StageMemo
    on_stage: Progress | None = None
    _history: Hashable = None

    def run(self, name: str, done: float, settings: Hashable, compute: Callable[[], Output]) -> Output:
        def announced() -> Output:
            if self.on_stage:
                self.on_stage(name, done)
            return compute()

        self._history = (self._history, name, settings)
        return self.once(name, announced, self._history)

    def once(self, name: str, compute: Callable[[], Output], inputs: Hashable = None) -> Output:
        """A step that stands outside the chain of stages."""
        if self.memo.outputs.get(name, (None,))[0] != (self.origin, inputs):
            self.memo.outputs[name] = (self.origin, inputs), compute()
        output: Output = self.memo.outputs[name][1]
        return output
