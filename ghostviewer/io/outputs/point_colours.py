"""Colours that mark ghosts, inferred points and blinded pixels in any viewer."""

import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.result import Status, Verdict
from ghostviewer.display.colours import rgb
from ghostviewer.display.layers import STATUS_CATEGORIES, VERDICT_CATEGORIES


def point_colours(points: Array) -> dict[str, Array]:
    """uint8 red, green and blue of each point."""
    table = np.array([rgb(category.colour) for category in VERDICT_CATEGORIES], np.uint8)
    # A point without an echo stands for a blinded pixel.
    table[Verdict.NONE] = rgb(STATUS_CATEGORIES[Status.BLINDED].colour)
    return dict(zip(("red", "green", "blue"), table[points["verdict"]].T, strict=True))
