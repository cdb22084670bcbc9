"""Along the frame's edges: the echoes that may be the glare of a source beyond them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ghostviewer.core.glare.operator import GlareOperator
from ghostviewer.core.glare.outside import Edge
from ghostviewer.core.methods.joint.echoes.table import EchoTable, echoes_of, has_open_view, sees_besides
from ghostviewer.core.model.arrays import Integers
from ghostviewer.core.pipeline.clearance import Reference

SMALLEST_PX = 16
"""A smaller frame cannot show how a sheet fades."""
_LOOK_DEPTHS_PX = np.array([0, 3, 7, 14])
_EDGE_SIGMA, _FADED = 6.0, 0.93
_REFLECTOR_WHITES = 3.0
"""An echo this many times brighter than white is a retroreflector's. At the edge, it probably goes on beyond."""
_SAME_WIDTHS = 1.0
_STEEPEST, _FAINTEST_WHITES = 0.015, 0.005
"""What falls to less than this share within those depths is a surface's own end. What is fainter than that share of
white there is left to the verdicts, as stray glare.
"""
_LOOKS, _LEAST_SEEN_THROUGH = 16, 0.1
"""Pixels along and across a sheet that are asked for a second surface, and the share of them that must have one."""
_LEAST_UNEXPLAINED = 0.15
"""Of the glare from inside the frame: less is within its error."""


class Sheet(NamedTuple):
    edge: Edge
    time_bins: float
    first: int
    last: int
    """The rows, or the columns, at which it meets the edge."""


def find_sheets(table: EchoTable, operator: GlareOperator, reference: Reference) -> list[Sheet]:
    """A quick look along the edges for echoes that fade inwards, and for reflectors that are cut off."""
    if min(table.rows, table.cols) < SMALLEST_PX:
        return []
    grid = np.arange(table.rows * table.cols).reshape(table.rows, table.cols)
    lines: dict[Edge, Integers] = {"left": grid[:, _LOOK_DEPTHS_PX], "right": grid[:, -1 - _LOOK_DEPTHS_PX]}
    # A scanning beam does not light what is far above or below the rows that are read.
    if len(operator.strips.bounds) == 1:
        lines |= {"top": grid[_LOOK_DEPTHS_PX].T, "bottom": grid[-1 - _LOOK_DEPTHS_PX].T}
    found = [pair for edge, pixels in lines.items() for pair in _sheets_at(edge, pixels, table, reference)]
    sheets = [sheet for _, sheet in sorted(found, reverse=True)[: len(lines) + 1]]
    if not sheets or has_open_view(table, reference):
        return sheets
    return [sheet for sheet in sheets if _is_seen_through(sheet, grid, table, reference)]


def _is_seen_through(sheet: Sheet, grid: Integers, table: EchoTable, reference: Reference) -> bool:
    """Where every pixel has a surface, some that hold a sheet of glare also hold that. Those of a wall do not."""
    lines = {"left": grid, "right": grid[:, ::-1], "top": grid.T, "bottom": grid[::-1].T}[sheet.edge]
    lines = lines[sheet.first : sheet.last + 1]
    pixels = lines[:: len(lines) // _LOOKS + 1, : lines.shape[1] // 2 : lines.shape[1] // (2 * _LOOKS) + 1].ravel()
    echoes, index = echoes_of(table, pixels)
    same = abs(echoes["time_bins"] - sheet.time_bins) < _SAME_WIDTHS * reference.width_bins
    holding = (
        np.bincount(
            index, same & (echoes["own"] > _LEAST_UNEXPLAINED * echoes["glare"] + 3 * echoes["noise"]), len(pixels)
        )
        > 0
    )
    through = holding & sees_besides(echoes, index, len(pixels), ~same)
    return bool(through.sum() > _LEAST_SEEN_THROUGH * holding.sum())


def _sheets_at(edge: Edge, pixels: Integers, table: EchoTable, reference: Reference) -> Iterator[tuple[float, Sheet]]:
    echoes, along = echoes_of(table, pixels[:, 0])
    clear = echoes["own"] > np.maximum(_EDGE_SIGMA * echoes["noise"], 0.5 * echoes["glare"])
    time_bins, own, along = echoes["time_bins"][clear], echoes["own"][clear], along[clear]
    inner = pixels[along, 1:]
    slots = np.arange(table.filled[inner].max(initial=1))[:, None, None]
    inner_bins = np.where(slots < table.filled[inner], table.echoes["time_bins"][slots, inner], np.inf)
    same = abs(inner_bins - time_bins[:, None]) < _SAME_WIDTHS * reference.width_bins
    inwards = np.where(same, table.echoes["own"][slots, inner], 0).max(0) / own[:, None]
    fading = (
        (inwards > _STEEPEST).all(1)
        & (inwards[:, 1] < 1)
        & (inwards[:, 2] < _FADED * inwards[:, 0])
        & (inwards[:, 2] < _FADED)
    )
    white = reference.white_counts / np.maximum(time_bins - reference.zero_bins, 1) ** 2
    fading &= inwards[:, 1] * own > _FAINTEST_WHITES * white
    waiting = fading | ((own > _REFLECTOR_WHITES * white) & (white > 0))
    while waiting.any():
        brightest = np.flatnonzero(waiting)[own[waiting].argmax()]
        together = waiting & (abs(time_bins - time_bins[brightest]) < 1.5 * reference.width_bins)
        waiting &= ~together
        if together.sum() >= 2:
            strong = along[together & (own > 0.05 * own[brightest])]
            mean_bins = float(np.average(time_bins[together], weights=own[together]))
            yield (
                float((own * np.maximum(inwards[:, 1], 0.1))[together].sum()),
                Sheet(edge, mean_bins, int(strong.min()), int(strong.max())),
            )
