"""Colour scales as plain lookup tables, for the window and for files alike."""

from functools import cache

import numpy as np

from ghostviewer.core.model.arrays import Array

# Each is a stretch of one of cmap's scales.
_STRETCHES = {
    # For range. Yellow, orange, red and magenta are left free for marks, and its far end stands out from the canvas.
    "depth": ("seaborn:mako", 0.95, 0.25),
    **{name: (name, 0.0, 1.0) for name in ("viridis", "magma", "inferno", "cividis", "turbo")},
    "coolwarm": ("matplotlib:coolwarm", 0.0, 1.0),
    "grey": ("gray", 0.0, 1.0),
}
COLOUR_MAPS = tuple(_STRETCHES)


def rgb(colour: str) -> tuple[int, ...]:
    """Red, green and blue from 0 to 255 of a colour written as #rrggbb."""
    return tuple(bytes.fromhex(colour.removeprefix("#")))


@cache
def lookup_table(colour_map: str) -> Array:
    """(256, 3) uint8 colours, from the lowest value to the highest."""
    from cmap import Colormap

    name, start, stop = _STRETCHES[colour_map]
    return np.asarray(Colormap(name)(np.linspace(start, stop, 256), bytes=True)[:, :3])
