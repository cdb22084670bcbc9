"""What a reader finds in a file, before it is known which part is a capture."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.capture import Capture
from ghostviewer.io.checks import require_memory, shape_text

Index = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class StoredArray:
    name: str
    shape: tuple[int, ...]
    """As the program that wrote it shows it."""
    dtype: np.dtype[Any]
    """`object` for a cell array, whose elements are arrays."""
    read: Callable[[Index], Array]
    """Gives a part of the array, or all of it for ()."""
    axes: str = ""
    """The axis order, where the format fixes it."""
    from_matlab: bool = False

    @property
    def long_axes(self) -> tuple[int, ...]:
        """The shape without its axes of length 1."""
        return tuple(size for size in self.shape if size != 1)

    @property
    def is_cell(self) -> bool:
        return self.dtype.kind == "O"

    def read_all(self) -> Array:
        require_memory(prod(self.shape) * self.dtype.itemsize, self.name)
        return self.read(())

    def __str__(self) -> str:
        return f"{self.name} ({shape_text(self.shape)} {'cell' if self.is_cell else self.dtype.name})"


def read_once(load: Callable[[], Array], size_bytes: int) -> Callable[[Index], Array]:
    """The `read` of an array that can only be decoded whole."""

    @cache
    def whole() -> Array:
        require_memory(size_bytes, "the array")
        return load()

    return lambda index: whole()[index].copy(order="K")


def in_memory(name: str, values: Array, *, axes: str = "", from_matlab: bool = False) -> StoredArray:
    return StoredArray(name, values.shape, values.dtype, read_once(lambda: values, 0), axes, from_matlab)


@dataclass(frozen=True, eq=False)
class Contents:
    """A format that describes itself gives a capture. The others give arrays, and what they imply of the sensor."""

    title: str
    capture: Capture | None = None
    arrays: tuple[StoredArray, ...] = ()
    description: Mapping[str, Any] = field(default_factory=dict)
    about: Mapping[str, Any] | None = None
    """Where the file is a result of this program's: the version and settings that made it."""
    side_files: tuple[Path, ...] = ()
    """Other files that were read with it."""
    cautions: tuple[str, ...] = ()
    """What was guessed or left out in reading it."""
