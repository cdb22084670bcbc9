"""A value that can be watched, and one whose changes can also be undone."""

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from PySide6.QtCore import QObject, Signal

Value = TypeVar("Value")
_MOST_UNDOS = 200


class Cell(QObject, Generic[Value]):
    """Holds one immutable value, and emits `changed` when it gets a different one."""

    changed = Signal()

    def __init__(self, value: Value, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._value = value

    @property
    def value(self) -> Value:
        return self._value

    def set(self, value: Value) -> None:
        if value is not self._value and value != self._value:
            self._value = value
            self.changed.emit()

    def replace(self, value: Value) -> None:
        """Like `set`, for a value that `!=` cannot compare, such as an array."""
        if value is not self._value:
            self._value = value
            self.changed.emit()

    def watch(self, slot: Callable[[], object]) -> None:
        """Call `slot` now and after every change."""
        self.changed.connect(slot)
        slot()


class UndoableCell(Cell[Value]):
    """`step_to` can be undone. What `set` changes becomes part of the last step."""

    def __init__(self, value: Value, parent: QObject | None = None) -> None:
        super().__init__(value, parent)
        self._earlier: deque[Value] = deque(maxlen=_MOST_UNDOS)
        self._later: deque[Value] = deque()

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    @property
    def can_redo(self) -> bool:
        return bool(self._later)

    def step_to(self, value: Value) -> None:
        self._later = deque([value])
        self.redo()

    def undo(self) -> None:
        self._move(self._earlier, self._later)

    def redo(self) -> None:
        self._move(self._later, self._earlier)

    def _move(self, source: deque[Value], trail: deque[Value]) -> None:
        if source:
            trail.append(self.value)
            self.set(source.pop())
