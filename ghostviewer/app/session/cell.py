"""A value that can be watched."""

from collections.abc import Callable
from typing import Generic, TypeVar

from PySide6.QtCore import QObject, Signal

Value = TypeVar("Value")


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
