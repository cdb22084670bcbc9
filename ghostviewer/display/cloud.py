"""A result as coloured points."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats, Integers, Mask
from ghostviewer.core.model.capture import Truth
from ghostviewer.core.model.result import Result, Status, Verdict
from ghostviewer.display.colours import rgb
from ghostviewer.display.layers import LAYERS, STATUS_CATEGORIES, VERDICT_CATEGORIES, Category
from ghostviewer.display.picture import Scale, is_stippled, paint

_NET_PITCH_PX = 4
_UNKNOWN = (128, 134, 142, 255)


@dataclass(frozen=True)
class CloudStyle:
    stage: Literal["before", "after"] = "after"
    ghosts: Literal["shown", "highlighted", "hidden"] = "highlighted"
    layer: str = "range"
    echoes: Literal["best", "all"] | int = "best"
    """The best is each pixel's reported echo, and the ghost that it replaced. A number is a slot."""
    hidden_verdicts: tuple[int, ...] = (Verdict.AFTERPULSE, Verdict.NOISE, Verdict.GATED)
    blinded: bool = True
    """Whether blinded zones are outlined, at the range of the light that blinded them."""
    point_size_px: int = 2
    grid: bool = True
    frustum: bool = False


@dataclass(frozen=True, eq=False)
class Cloud:
    points_m: Floats
    """(n, 3)"""
    colours: Array
    """(n, 4) uint8"""
    pixels: Integers
    """(n,) row * cols + col"""
    slots: Integers
    """(n,) which echo of its pixel each point is; -1 for none."""
    scale: Scale


def cloud_of(
    result: Result, style: CloudStyle | None = None, *, truth: Truth | None = None, ignored: Mask | None = None
) -> Cloud:
    """Raises InputError if the sensor has no lens."""
    style = style or CloudStyle()
    rays, echoes = result.sensor.rays.reshape(-1, 3), result.echo_verdict.shape[-1]
    index = _chosen_echoes(result, style)
    wanted = np.ones(len(rays), bool) if ignored is None else ~ignored.ravel()
    index = index[wanted[index // echoes]]
    pixels, slots = np.divmod(index, echoes)
    before, verdicts = style.stage == "before", result.echo_verdict.take(index)
    range_m = (result.echo_measured_range_m if before else result.echo_range_m).take(index)
    range_m = np.where(np.isnan(range_m), result.echo_measured_range_m.take(index), range_m)

    layer = LAYERS[style.layer]
    if layer.name in ("range", "measured_range"):
        # Ghosts and blinded pixels are drawn in warm colours, so range takes a scale that has none.
        layer = LAYERS["measured_range" if before else "range"]
        values, scale = range_m, Scale(layer, layer.levels(result.measured_range_m[::2, ::2]), "viridis")
    else:
        every = layer.values(result, "all", truth)
        values = np.full(len(index), np.nan) if every is None else every.reshape(-1)[index]
        scale = Scale(layer, layer.levels(values))
    colours = scale.colours(values)
    colours[np.isnan(values)] = _UNKNOWN

    extras: list[Category] = []
    if style.ghosts == "highlighted":
        extras += paint(colours, verdicts == Verdict.GHOST, VERDICT_CATEGORIES[Verdict.GHOST])
    if not before:
        inferred = (verdicts == Verdict.INFERRED) & is_stippled(*np.divmod(pixels, result.sensor.cols))
        extras += paint(colours, inferred, VERDICT_CATEGORIES[Verdict.INFERRED])
    blinded = np.flatnonzero((result.status.ravel() == Status.BLINDED) & wanted & (style.blinded and not before))
    if blinded.size:
        category = STATUS_CATEGORIES[Status.BLINDED]
        others = ~(np.isin(pixels, blinded) & (verdicts == Verdict.GHOST))
        blinded = blinded[as_a_net(result.status == Status.BLINDED).take(blinded)]
        blinded_m = result.measured_range_m.take(blinded)
        usual_m = np.median(range_m) if range_m.size else 1.0
        range_m = np.r_[range_m[others], np.where(np.isnan(blinded_m), usual_m, blinded_m)]
        pixels, slots = np.r_[pixels[others], blinded], np.r_[slots[others], np.full(blinded.size, -1)]
        colours = np.r_[colours[others], np.tile(np.array([*rgb(category.colour), 255], np.uint8), (blinded.size, 1))]
        extras.append(category)
    points_m = (rays.take(pixels, axis=0) * range_m[:, None]).astype(np.float32, copy=False)
    return Cloud(points_m, colours, pixels, slots, scale.with_extras(extras))


def cloud_of_ranges(range_m: Floats, rays: Floats, scale: Scale) -> Cloud:
    """The points of a (rows, cols) range map."""
    pixels = np.flatnonzero(np.isfinite(range_m))
    ranges = range_m.take(pixels)
    points_m = (rays.reshape(-1, 3)[pixels] * ranges[:, None]).astype(np.float32)
    return Cloud(points_m, scale.colours(ranges), pixels, np.full(len(pixels), -1), scale)


def as_a_net(zones: Mask) -> Mask:
    """The outline of each zone and sparse dots inside it: drawn solid, it would look like a surface."""
    around = np.pad(zones, 1)
    inside = around[:-2, 1:-1] & around[2:, 1:-1] & around[1:-1, :-2] & around[1:-1, 2:]
    inside[::_NET_PITCH_PX, ::_NET_PITCH_PX] = False
    return np.asarray(zones & ~inside)


def _chosen_echoes(result: Result, style: CloudStyle) -> Integers:
    """Flat indices into the result's echo arrays."""
    verdicts = result.echo_verdict
    first = np.arange(0, verdicts.size, verdicts.shape[-1])
    if style.echoes == "best":
        best, brightest = result.best_echo.ravel(), result.brightest_echo.ravel()
        index = (first + brightest)[brightest >= 0]
        if style.stage == "after":
            replaced = (verdicts.take(index) == Verdict.GHOST) & (brightest != best)[brightest >= 0]
            index = np.r_[(first + best)[best >= 0], index[replaced]]
    elif style.echoes == "all":
        index = np.flatnonzero(verdicts)
    else:
        index = (first + style.echoes)[: len(first) if style.echoes < verdicts.shape[-1] else 0]
    shown = np.ones(len(Verdict), bool)
    shown[[Verdict.NONE, *style.hidden_verdicts]] = False
    shown[Verdict.GHOST] &= style.ghosts != "hidden"
    return np.asarray(index[shown[verdicts.take(index)]])
