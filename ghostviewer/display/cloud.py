"""A result as coloured points: surfaces opaque, and all that is no surface seen through."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ghostviewer.core.analysis.hiding import dimmest_seen, hiding_echo, reflectivity_text
from ghostviewer.core.model.arrays import Array, Floats, Integers, Mask
from ghostviewer.core.model.capture import Truth
from ghostviewer.core.model.result import Result, Status, Verdict, take_echo
from ghostviewer.display.colours import rgb
from ghostviewer.display.layers import LAYERS, STATUS_CATEGORIES, VERDICT_CATEGORIES, Category
from ghostviewer.display.picture import Scale, is_stippled, paint, range_levels
from ghostviewer.display.points import OPAQUE, Box, Cloud, RangeSheet, cloud_of_sheets

GHOST, INFERRED, DOUBTFUL = (VERDICT_CATEGORIES[each] for each in (Verdict.GHOST, Verdict.INFERRED, Verdict.DOUBTFUL))
GLARE = GHOST._replace(title="Ghost, or mostly glare")
REMOVED = GHOST._replace(title="Ghost, removed")
BLINDED = STATUS_CATEGORIES[Status.BLINDED]
UNCLEAR = Category(-1, "Glare could hide a surface", "#c792ff")

_SEEN_THROUGH = (Verdict.HAZE, Verdict.COVER_GLASS)
_TRACE, _VEIL, _WARNING = 26, 56, 150  # Opacities, of 255.
_UNKNOWN = (128, 134, 142, OPAQUE)


@dataclass(frozen=True)
class CloudStyle:
    stage: Literal["before", "after"] = "after"
    ghosts: Literal["shown", "highlighted", "hidden"] = "highlighted"
    """After the correction they are a faint trace at most."""
    layer: str = "range"
    echoes: Literal["best", "all"] | int = "best"
    """The best is each pixel's reported echo, the ghost that it replaced, and a doubtful one. A number is a slot."""
    hidden_verdicts: tuple[int, ...] = (Verdict.AFTERPULSE, Verdict.NOISE, Verdict.GATED)
    blinded: bool = True
    """Whether to veil where the sensor was blinded, and where glare ends the range that is known to be clear."""
    point_size_px: int = 2
    grid: bool = True
    frustum: bool = False
    solid: bool = True
    shaded: bool = True
    clear: bool = False
    """Whether to show on the ground how far each bearing is known to be clear."""
    section: Box | None = None
    """Only what lies inside is drawn."""


def cloud_of(
    result: Result,
    style: CloudStyle | None = None,
    *,
    truth: Truth | None = None,
    ignored: Mask | None = None,
    levels: tuple[float, float] | None = None,
) -> Cloud:
    """Raises InputError if the sensor has no lens."""
    sheets, scale = sheets_of(result, style or CloudStyle(), truth=truth, levels=levels)
    if ignored is not None:
        sheets = [replace(sheet, range_m=np.where(ignored, np.nan, sheet.range_m)) for sheet in sheets]
    return cloud_of_sheets(sheets, result.sensor.rays, scale)


def cloud_of_ranges(range_m: Floats, rays: Floats, scale: Scale) -> Cloud:
    """The points of a (rows, cols) range map."""
    return cloud_of_sheets([RangeSheet(range_m, scale.colours(range_m))], rays, scale)


def sheets_of(
    result: Result, style: CloudStyle, *, truth: Truth | None = None, levels: tuple[float, float] | None = None
) -> tuple[list[RangeSheet], Scale]:
    """The first sheet holds the reported echoes, or the first slot that was asked for."""
    before, layer = style.stage == "before", LAYERS[style.layer]
    blinded = (result.status == Status.BLINDED) & (style.blinded and not before)
    hiding = np.where(style.blinded and not before and ~blinded, hiding_echo(result), -1)
    slots = [_drawn_slots(result, style, slot, blinded, hiding) for slot in _chosen_slots(result, style)]
    slots = slots[:1] + [slot for slot in slots[1:] if slot.max() >= 0]
    every_m = result.echo_measured_range_m
    if not before:
        every_m = np.where(np.isnan(result.echo_range_m), every_m, result.echo_range_m)
    ranges_m = values = [take_echo(every_m, slot) for slot in slots]
    if layer.name in ("range", "measured_range"):
        scale = Scale(LAYERS["measured_range" if before else "range"], levels or range_levels(result))
    else:
        every = layer.values(result, "all", truth)
        values = [take_echo(np.full(every_m.shape, np.nan) if every is None else every, slot) for slot in slots]
        scale = Scale(layer, levels or layer.levels(np.array(values)))

    sheets, legend = [], []
    for slot, range_m, value in zip(slots, ranges_m, values, strict=True):
        colours = scale.colours(value)
        colours[np.isnan(value) & (slot >= 0)] = _UNKNOWN
        legend += _mark_verdicts(colours, take_echo(result.echo_verdict, slot), style)
        sheets.append(RangeSheet(range_m, colours, slot))
    unclear = take_echo(result.echo_verdict, hiding) == Verdict.GHOST
    if unclear.any():
        sheets.append(
            RangeSheet(np.where(unclear, take_echo(every_m, hiding), np.nan), _veil(unclear, UNCLEAR), hiding)
        )
        legend.append(_with_dimmest_seen(UNCLEAR, result, unclear))
    if blinded.any():
        # Where no echo says at what range, the nearest of the scale is the safe guess.
        blinded_m = np.where(blinded, np.nan_to_num(result.measured_range_m, nan=range_levels(result)[0]), np.nan)
        sheets.append(RangeSheet(blinded_m, _veil(blinded, BLINDED)))
        legend.append(BLINDED)
    return sheets, scale.with_extras(dict.fromkeys(legend))


def rim_of(zones: Mask) -> Mask:
    """The outermost pixels of each zone."""
    around = np.pad(zones, 1)
    return np.asarray(zones & ~(around[:-2, 1:-1] & around[2:, 1:-1] & around[1:-1, :-2] & around[1:-1, 2:]))


def _with_dimmest_seen(category: Category, result: Result, zones: Mask) -> Category:
    """Saying how dark a surface must be to go unseen in the worst of these pixels."""
    worst = float(np.fmax.reduce(dimmest_seen(result)[zones]))
    if np.isnan(worst):
        return category
    what = "any surface" if worst > 1 else f"a surface under {reflectivity_text(worst)}"
    return category._replace(title=f"Glare could hide {what}")


def _veil(zones: Mask, category: Category) -> Array:
    """Strong at the rim and thin inside: drawn solid, a zone would look like a surface."""
    colours = np.zeros((*zones.shape, 4), np.uint8)
    colours[zones] = (*rgb(category.colour), _VEIL)
    colours[rim_of(zones), 3] = OPAQUE if category == BLINDED else _WARNING
    return colours


def _mark_verdicts(colours: Array, verdicts: Floats, style: CloudStyle) -> list[Category]:
    """Recolour in place, and return what the legend then needs."""
    before, ghosts, legend = style.stage == "before", verdicts == Verdict.GHOST, []
    if style.ghosts == "highlighted":
        in_glare = ghosts | (verdicts == Verdict.RECOVERED) | (verdicts == Verdict.INFERRED)
        legend += paint(colours, in_glare, GLARE) if before else paint(colours, ghosts, REMOVED)
    if not before:
        colours[ghosts, 3] = _TRACE
        stippled = is_stippled(*np.ogrid[: len(colours), : colours.shape[1]])
        legend += paint(colours, (verdicts == Verdict.INFERRED) & stippled, INFERRED)
    for verdict, opacity in ((Verdict.DOUBTFUL, OPAQUE if before else _WARNING), *((v, _TRACE) for v in _SEEN_THROUGH)):
        legend += paint(colours, where := verdicts == verdict, VERDICT_CATEGORIES[verdict])
        colours[where, 3] = opacity
    return legend


def _chosen_slots(result: Result, style: CloudStyle) -> list[Integers]:
    """For each sheet, (rows, cols) slots with -1 for none."""
    verdicts, shape = result.echo_verdict, result.status.shape
    if style.echoes == "all":
        return [np.full(shape, slot) for slot in range(verdicts.shape[-1])]
    if style.echoes != "best":
        return [np.full(shape, style.echoes if style.echoes < verdicts.shape[-1] else -1)]
    brightest = result.brightest_echo
    if np.isin(take_echo(verdicts, brightest), _SEEN_THROUGH).any():
        others = ~np.isin(verdicts, (Verdict.NONE, Verdict.NOISE, Verdict.GATED, *_SEEN_THROUGH))
        brightest = np.where(others.any(-1), np.where(others, result.echo_counts, -np.inf).argmax(-1), -1)
    if style.stage == "before":
        return [brightest]
    best, doubtful = result.best_echo, verdicts == Verdict.DOUBTFUL
    replaced = (take_echo(verdicts, brightest) == Verdict.GHOST) & (brightest != best)
    chosen = [best, np.where(replaced, brightest, -1)]
    return [*chosen, np.where(doubtful.any(-1), doubtful.argmax(-1), -1)] if doubtful.any() else chosen


def _drawn_slots(result: Result, style: CloudStyle, slots: Integers, blinded: Mask, hiding: Integers) -> Integers:
    """Without the verdicts that are hidden, and without the ghosts that a veil stands for."""
    shown = np.ones(len(Verdict), bool)
    shown[[Verdict.NONE, *style.hidden_verdicts]] = False
    shown[Verdict.GHOST] &= style.ghosts != "hidden"
    verdicts = np.nan_to_num(take_echo(result.echo_verdict, slots)).astype(np.intp)
    veiled = (verdicts == Verdict.GHOST) & (blinded | (slots == hiding))
    return np.where(shown[verdicts] & ~veiled, slots, -1)
