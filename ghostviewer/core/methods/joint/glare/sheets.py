"""Along the frame's edges: the echoes that may be the glare of a source beyond them."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ghostviewer.core.glare.operator import GlareOperator
from ghostviewer.core.glare.outside import Edge
from ghostviewer.core.methods.joint.echoes.table import EchoTable, any_of, any_other, echoes_of, is_surface
from ghostviewer.core.model.arrays import Floats, Integers
from ghostviewer.core.pipeline.clearance import Reference, white_counts_at

SMALLEST_PX = 16
"""A smaller frame cannot show how a sheet fades."""
_LOOK_DEPTHS_PX = np.array([0, 3, 7, 14])
_EDGE_SIGMA = 6.0
_REFLECTOR_WHITES = 3.0
"""An echo this many times brighter than white is a retroreflector's. At the edge, it probably goes on beyond."""
_SAME_WIDTHS, _STEADY_WIDTHS = 1.0, 0.12
"""How far a sheet's time may move within those depths: as it fades away, and where it stays as bright.

Walls and floors fade only as they recede.
"""
_MOST_SHEETS = 6
_STEEPEST, _FAINTEST_WHITES = 0.015, 0.005
"""What falls to less than this share within those depths is a surface's own end. What is fainter than that share of
white there is left to the verdicts, as stray glare.
"""
_LOOKS, _LEAST_SEEN_THROUGH = 16, 0.1
"""Pixels along and across a sheet that are asked for a second surface, and the share of them that must have one."""
LEAST_UNEXPLAINED = 0.15
"""Of the glare from inside the frame: less is within its error."""


class Sheet(NamedTuple):
    edge: Edge
    time_bins: float
    first: int
    last: int
    """The rows, or the columns, at which it meets the edge."""
    cut: bool
    """Whether it is as bright there as a reflector."""

    @property
    def at_side(self) -> bool:
        return self.edge in ("left", "right")


def find_sheets(table: EchoTable, operator: GlareOperator, reference: Reference, open_view: bool) -> list[Sheet]:
    """A quick look along the edges for echoes that fade inwards, and for reflectors that are cut off."""
    if min(table.rows, table.cols) < SMALLEST_PX:
        return []
    grid = np.arange(table.rows * table.cols).reshape(table.rows, table.cols)
    lines: dict[Edge, Integers] = {"left": grid[:, _LOOK_DEPTHS_PX], "right": grid[:, -1 - _LOOK_DEPTHS_PX]}
    # A scanning beam does not light what is far above or below the rows that are read.
    scan = operator.scan if len(operator.strips.bounds) > 1 else None
    if scan is None:
        lines |= {"top": grid[_LOOK_DEPTHS_PX].T, "bottom": grid[-1 - _LOOK_DEPTHS_PX].T}
    found = [pair for edge, pixels in lines.items() for pair in _sheets_at(edge, pixels, table, reference, scan)]
    sheets = (sheet for _, sheet in sorted(found, reverse=True))
    likely = (sheet for sheet in sheets if open_view or sheet.cut or _is_seen_through(sheet, grid, table, reference))
    return list(islice(likely, _MOST_SHEETS))


def _is_seen_through(sheet: Sheet, grid: Integers, table: EchoTable, reference: Reference) -> bool:
    """Where every pixel has a surface, some that hold a sheet of glare also hold that. Those of a wall do not."""
    lines = {"left": grid, "right": grid[:, ::-1], "top": grid.T, "bottom": grid[::-1].T}[sheet.edge]
    lines = lines[sheet.first : sheet.last + 1]
    pixels = lines[:: len(lines) // _LOOKS + 1, : lines.shape[1] // 2 : lines.shape[1] // (2 * _LOOKS) + 1].ravel()
    echoes, index = echoes_of(table, pixels)
    same = abs(echoes["time_bins"] - sheet.time_bins) < _SAME_WIDTHS * reference.width_bins
    unexplained = echoes["own"] > LEAST_UNEXPLAINED * echoes["glare"] + 3 * echoes["noise"]
    holding = any_of(same & unexplained, index, len(pixels))
    through = holding & any_of(~same & is_surface(echoes, reference), index, len(pixels))
    return bool(through.sum() > _LEAST_SEEN_THROUGH * holding.sum())


def _sheets_at(
    edge: Edge, pixels: Integers, table: EchoTable, reference: Reference, scan: Floats | None
) -> Iterator[tuple[float, Sheet]]:
    """From (along, depths) pixels. Under a `scan`, sheets in rows that are not lit together are apart."""
    echoes, along = echoes_of(table, pixels[:, 0])
    through = any_other(is_surface(echoes, reference), along)
    clear = echoes["own"] > np.maximum(_EDGE_SIGMA * echoes["noise"], 0.5 * echoes["glare"])
    echoes, along, through = echoes[clear], along[clear], through[clear]
    time_bins, own, inner = echoes["time_bins"], echoes["own"], pixels[along, 1:]
    slots = np.arange(table.filled[inner].max(initial=1))[:, None, None]
    inner_bins = np.where(slots < table.filled[inner], table.echoes["time_bins"][slots, inner], np.inf)
    moved_bins = abs(inner_bins - time_bins[:, None])
    nearest, moved_widths = moved_bins.argmin(0), moved_bins.min(0) / reference.width_bins
    inwards = np.where(moved_widths < _SAME_WIDTHS, table.echoes["own"][nearest, inner], 0) / own[:, None]
    noise = 3 * echoes["noise"] / own + 3 / np.sqrt(own)
    steady = moved_widths[:, -1] < _STEADY_WIDTHS + noise / 2 + _SAME_WIDTHS * (1 - np.minimum(inwards[:, -1], 1)) ** 2
    fading = (inwards > _STEEPEST).all(1) & steady & (inwards[:, 1:].max(1) < 1 + noise)
    white = white_counts_at(reference, time_bins)
    fading &= inwards[:, 1] * own > _FAINTEST_WHITES * white
    cut = (own > _REFLECTOR_WHITES * white) & (white > 0)
    waiting = fading | cut
    while waiting.any():
        brightest = np.flatnonzero(waiting)[own[waiting].argmax()]
        same = abs(time_bins - time_bins[brightest]) < 1.5 * reference.width_bins
        together = waiting & same
        # Something inside the frame may hide how a sheet fades in some of its lines.
        strong = along[same & (waiting | through) & (own > 0.05 * own[brightest])]
        if scan is not None:
            together &= scan[along, strong.min() : strong.max() + 1].any(1)
        waiting &= ~together
        if together.sum() >= 2:
            mean_bins = float(np.average(time_bins[together], weights=own[together]))
            yield (
                float((own * np.maximum(inwards[:, 1], 0.1))[together].sum()),
                Sheet(edge, mean_bins, int(strong.min()), int(strong.max()), bool(cut[brightest])),
            )
