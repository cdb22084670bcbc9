"""Plain arrays from any format that can be read: masks, offsets, pulses and other tools' range maps."""

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.checks import require_numbers, shape_text
from ghostviewer.io.errors import ChoiceNeeded, PathLike, reading
from ghostviewer.io.inputs.format_table import read_contents
from ghostviewer.io.inputs.layout import listing, named
from ghostviewer.io.inputs.stored import StoredArray


def only_array(arrays: list[StoredArray], everything: tuple[StoredArray, ...], wanted: str) -> Array:
    if len(arrays) != 1:
        message = f"it must hold just one {wanted}, and it holds {listing(everything)}"
        raise ChoiceNeeded(message, "variable", [array.name for array in arrays])
    require_numbers(arrays[0].dtype, arrays[0].name)
    return arrays[0].read_all()


def load_image(path: PathLike, shape: tuple[int, int] | None = None, *, variable: str = "") -> Array:
    """One (rows, cols) image. With `shape` it must have that size, and may also be one long list, row by row."""
    with reading(path):
        everything = read_contents(path).arrays
        arrays = [named(everything, variable)] if variable else list(everything)
        if shape is None:
            return only_array([a for a in arrays if len(a.long_axes) == 2], everything, "image").squeeze()
        fitting = [a for a in arrays if a.long_axes in (tuple(n for n in shape if n > 1), (shape[0] * shape[1],))]
        return only_array(fitting, everything, f"image of {shape_text(shape)}").reshape(shape)


def load_range_map(path: PathLike, shape: tuple[int, int], *, frame: int = 0) -> Floats:
    """(rows, cols) metres from another tool or an export; NaN for none. Whole numbers count as millimetres."""
    with reading(path):
        everything = read_contents(path).arrays
        maps = [array for array in everything if array.shape[-2:] == shape and len(array.shape) <= 3]
        maps = [array for array in maps if array.name == "range_m"] or maps
        stack = only_array(maps, everything, f"range map of {shape_text(shape)}").reshape(-1, *shape)
        if len(stack) > 1 and frame >= len(stack):
            raise InputError(f"it has {len(stack)} range maps, and so none for frame {frame}")
        values = stack[frame if len(stack) > 1 else 0]
        range_m = values / (1 if values.dtype.kind == "f" else 1000)
        return np.where(np.isfinite(range_m) & (range_m > 0), range_m, np.nan).astype(np.float32)
