"""The table in which the joint method files each pixel's echoes."""

import math
from typing import NamedTuple

import numpy as np

from ghostviewer.core.kernels.jit import helper
from ghostviewer.core.kernels.lanes import put
from ghostviewer.core.kernels.memory import recycled
from ghostviewer.core.model.arrays import Floats, Integers
from ghostviewer.core.model.result import Verdict
from ghostviewer.core.pipeline.findings import is_kept

TIME, MEASURED, COUNTS, SURENESS, SIGMA, FLUX, GLARE, SOURCE, VERDICT = range(9)
FIELDS = 9
"""An echo is first a row of notes with these fields, in counts and bins."""


class EchoTable(NamedTuple):
    values: Floats
    """(fields before VERDICT, pixels, echoes), nearest first, with FLUX, GLARE and SOURCE in photons a trial."""
    verdict: Integers
    surface: Floats
    """(pixels, 3) time and counts of the surest kept echo, and the most `hiding` of any ghost; 0 for none."""


def empty_table(pixels: int, echoes: int) -> EchoTable:
    values = recycled(VERDICT, pixels, echoes)
    return EchoTable(values, np.empty((pixels, echoes), np.uint8), np.empty((pixels, 3), np.float32))


@helper
def _worth(notes: Floats, index: int) -> float:
    """Which echoes get the slots when there are too many: the surest kept ones, then the brightest."""
    if is_kept(int(notes[index, VERDICT])):
        return 1e12 + float(notes[index, SURENESS])
    return 0.0 if notes[index, VERDICT] == Verdict.AFTERPULSE.value else float(notes[index, FLUX])


@helper
def hiding(notes: Floats, index: int, leeway: float) -> float:
    """The counts of the brightest surface that could lie unseen in an echo."""
    if notes[index, VERDICT] != Verdict.GHOST.value:
        return 0.0
    glare = max(notes[index, GLARE], 1.0)
    return float(max(notes[index, FLUX] - glare, 0.0) + math.sqrt(25 * glare + (leeway * glare) ** 2))


@helper
def note_surface(table: EchoTable, pixel: int, notes: Floats, count: int, leeway: float) -> None:
    """Fill in `table.surface`. `leeway` is the share of glare that may hide a surface."""
    surest = time_bins = counts = hidden = 0.0
    for index in range(count):
        hidden = max(hidden, hiding(notes, index, leeway))
        if notes[index, VERDICT] <= Verdict.RECOVERED.value and notes[index, SURENESS] > surest:
            surest, time_bins, counts = notes[index, SURENESS], notes[index, TIME], notes[index, SOURCE]
    table.surface[pixel, 0], table.surface[pixel, 1], table.surface[pixel, 2] = time_bins, counts, hidden


@helper
def file_echoes(table: EchoTable, pixel: int, notes: Floats, count: int, trials: float) -> None:
    """Write a pixel's notes to its slots."""
    slots = table.verdict.shape[1]
    while count > slots:
        least = 0
        for index in range(count):
            least = index if _worth(notes, index) < _worth(notes, least) else least
        count -= 1
        for field in range(FIELDS):
            notes[least, field] = notes[count, field]
    for index in range(count):
        slot = 0
        for other in range(count):
            slot += (notes[other, TIME], other) < (notes[index, TIME], index)
        put(table.verdict, pixel * slots + slot, notes[index, VERDICT])
        for field in range(VERDICT):
            value = notes[index, field] / trials if field >= FLUX else notes[index, field]
            put(table.values, field * table.verdict.size + pixel * slots + slot, value)


@helper
def clear_echoes(table: EchoTable, first: int, end: int) -> None:
    """Empty these pixels' slots, as `file_echoes` expects them."""
    slots = table.verdict.shape[1]
    for index in range(first * slots, end * slots):
        put(table.verdict, index, Verdict.NONE.value)
    for field in range(VERDICT):
        for index in range(first * slots, end * slots):
            put(table.values, field * table.verdict.size + index, 0.0)


@helper
def read_echoes(table: EchoTable, pixel: int, notes: Floats, trials: float) -> int:
    """The inverse of `file_echoes`. Returns the number of notes."""
    count = 0
    while count < table.verdict.shape[1] and table.verdict[pixel, count] != Verdict.NONE.value:
        notes[count, VERDICT] = table.verdict[pixel, count]
        for field in range(VERDICT):
            notes[count, field] = table.values[field, pixel, count] * (trials if field >= FLUX else 1)
        count += 1
    return count
