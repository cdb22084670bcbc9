"""A layer as a coloured image with its legend."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats, Integers, Mask
from ghostviewer.core.model.capture import Truth
from ghostviewer.core.model.result import Result, Status
from ghostviewer.display.colours import rgb
from ghostviewer.display.layers import LAYERS, STATUS_CATEGORIES, Category, Layer


@dataclass(frozen=True)
class MapChoice:
    """What one map shows. An empty field follows the layer."""

    layer: str
    echo: Literal["best", "brightest"] | int | None = None
    colour_map: str = ""
    levels: tuple[float, float] | None = None


@dataclass(frozen=True)
class Scale:
    """How values become colours."""

    layer: Layer
    levels: tuple[float, float]
    colour_map: str = ""
    extras: tuple[Category, ...] = ()
    """Colours that stand for something other than a value."""
    categories: tuple[Category, ...] = ()
    """Those of the layer's own that occur."""

    @property
    def is_log(self) -> bool:
        return self.layer.scale == "log" and self.levels[0] > 0

    def colours(self, values: Floats) -> Array:
        return self.layer.colours(values, self.levels, self.colour_map)

    def with_extras(self, extras: Iterable[Category]) -> "Scale":
        return replace(self, extras=tuple(extras))

    def value_at(self, share: Floats) -> Floats:
        """The values that lie these shares of the way along the scale."""
        low, high = self.levels
        return low * (high / low) ** share if self.is_log else low + share * (high - low)

    def describe(self, value: float) -> str:
        """The value for a read-out that stands beside the layer's title and unit."""
        if np.isnan(value):
            return "none"
        if np.isinf(value):
            return "no limit"
        if self.layer.categories:
            return self.layer.categories[int(value)].title
        return f"{value:.3f} m" if self.layer.unit == "m" and not self.is_log else short_number(value)


@dataclass(frozen=True, eq=False)
class Picture:
    values: Floats
    """(rows, cols)"""
    colours: Array
    """(rows, cols, 4) uint8, transparent where there is no value."""
    scale: Scale


def short_number(value: float | None, digits: int = 3) -> str:
    """So many significant digits, with no exponent unless it is tiny."""
    if value is None or not np.isfinite(value):
        return "-"
    if abs(value) >= 10**digits - 0.5:
        return f"{value:,.0f}"
    return f"{value:.{digits}g}" if abs(value) >= 1e-4 or not value else f"{value:.0e}".replace("e-0", "e-")


def plain_layer(title: str, unit: str, colour_map: str, scale: Literal["linear", "log", "diverging"]) -> Layer:
    """A layer for values that do not come from a result."""
    return Layer(title, title, unit, "", lambda _: None, None, colour_map, scale)


def picture_of_values(
    values: Floats, layer: Layer, levels: tuple[float, float] | None = None, colour_map: str = ""
) -> Picture:
    present = tuple(category for category in layer.categories if (values == category.code).any())
    scale = Scale(layer, levels or layer.levels(_sample(values)), colour_map, categories=present)
    return Picture(values, scale.colours(values), scale)


def picture_of(result: Result, choice: MapChoice, truth: Truth | None = None) -> Picture | None:
    """None if the result lacks the layer. Pixels that are not plainly seen are marked wherever a range is implied."""
    layer = LAYERS[choice.layer]
    values = layer.values(result, choice.echo, truth)
    if values is None:
        return None
    levels = choice.levels
    if levels is None and layer.name in ("range", "measured_range", "clear"):
        levels = range_levels(result)
    picture = picture_of_values(values, layer, levels, choice.colour_map)
    if layer.categories or "best" not in (layer.echo, choice.echo):
        return picture
    stipple, extras = is_stippled(*np.ogrid[: len(values), : values.shape[1]]), []
    for status in (Status.INFERRED, Status.DOUBTFUL):
        extras += paint(picture.colours, (result.status == status) & stipple, STATUS_CATEGORIES[status])
    extras += paint(picture.colours, result.status == Status.BLINDED, STATUS_CATEGORIES[Status.BLINDED])
    return replace(picture, scale=picture.scale.with_extras(extras))


def range_levels(result: Result) -> tuple[float, float]:
    """One scale for before and after, in maps and clouds, so that one colour is one range."""
    return LAYERS["range"].levels(np.r_[_sample(result.measured_range_m), _sample(result.range_m)])


def paint(colours: Array, where: Mask, category: Category) -> list[Category]:
    """Recolour in place, and return what the legend then needs."""
    if not where.any():
        return []
    colours[where] = (*rgb(category.colour), 255)
    return [category]


def is_stippled(rows: Integers, cols: Integers) -> Mask:
    """Every other pixel, so that a mark leaves the value beneath it readable."""
    return np.asarray((rows & 1) == (cols & 1), bool)


def _sample(values: Floats) -> Floats:
    return values.ravel()[:: values.size // 8000 | 1]
