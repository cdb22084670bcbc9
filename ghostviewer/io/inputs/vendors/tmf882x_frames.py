"""Whole frames from a TMF882x's results, in a grid that is worked out where the board has not printed it."""

from collections.abc import Iterator, Sequence

import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.io.inputs.vendors.tmf882x import BINS, SPAD_MAPS, Grid, Measurement, Stated, as_image
from ghostviewer.io.inputs.vendors.tmf882x_lines import Reading

GRIDS: tuple[Grid, ...] = ((3, 3), (4, 4), (6, 3), (8, 8))
_TURNS = 4
"""An 8 x 8 frame is this many results, and the result's number counts them."""
_MOST_UNDECIDED = 40
_OWN_WINDOW = slice(12, 18)
"""The bins of the package's own return, which differs between zones whatever the scene does."""
_CLEARLY_MORE = 2.0


def _is_pair(reading: Reading) -> bool:
    return reading.number is not None and len(reading.blocks) > 1 and all(b is not None for b in reading.blocks[-2:])


def _take_turns(pairs: Sequence[Reading]) -> bool:
    """Whether neighbouring results show different zones, and not the same ones again."""
    counts = {reading.number or 0: np.array(reading.blocks[-2:], float)[:, 1:] for reading in pairs}

    def change(step: int, bins: slice) -> float:
        """In units of shot noise."""
        apart = [
            (counts[n][..., bins], counts[(n + step) % 256][..., bins]) for n in counts if (n + step) % 256 in counts
        ]
        return float(np.median([np.square(a - b).sum() / (a + b + 1e-9).sum() for a, b in apart])) if apart else 1.0

    return any(change(1, bins) > _CLEARLY_MORE * max(change(_TURNS, bins), 1) for bins in (_OWN_WINDOW, slice(None)))


def _grid_of(readings: Sequence[Reading], patient: bool) -> Grid | None:
    blocks = [block for reading in readings for block in reading.blocks if block is not None]
    if not blocks:
        return None
    if stated := SPAD_MAPS.get(readings[-1].stated.spad_map):
        return stated[0]
    pairs = list(filter(_is_pair, readings))
    if any(block[-1].any() for block in blocks):
        numbered = sum(reading.number is not None and bool(reading.blocks) for reading in readings)
        return None if patient and len(readings) < 3 else (6, 3) if 2 * len(pairs) > numbered else (3, 3)
    if not pairs or (patient and len(pairs) <= _TURNS):
        return None
    return (8, 8) if _take_turns(pairs) else (4, 4)


class Framer:
    """Takes results, and gives a frame once it is whole. A frame that lacks a part is counted, and never patched."""

    def __init__(self, grid: Grid | None = None) -> None:
        self.grid, self._given = grid, grid
        self.stated = Stated()
        self.lost = 0
        """Frames that began, and were not whole."""
        self._undecided: list[Reading] = []
        self._turns: list[Reading | None] = []
        self._last_number: int | None = None

    def take(self, reading: Reading) -> Iterator[Measurement]:
        if not reading.blocks:
            return
        if reading.stated != self.stated:
            yield from self.finish()
            self.stated, self.grid = reading.stated, self._given
        self._undecided = [*self._undecided[-_MOST_UNDECIDED:], reading]
        yield from self.release(patient=True)

    def release(self, *, patient: bool = False) -> Iterator[Measurement]:
        """The frames that waited for their grid to show. Unless `patient`, it is decided on what has come."""
        self.grid = self.grid or _grid_of(self._undecided, patient)
        while self.grid and self._undecided:
            yield from self._frames(self._undecided.pop(0), self.grid)

    def finish(self) -> Iterator[Measurement]:
        yield from self.release()
        self.lost += bool(self._turns)
        self._turns, self._undecided = [], []

    def _frames(self, reading: Reading, grid: Grid) -> Iterator[Measurement]:
        if grid == (3, 3):
            for block in reading.blocks:
                if block is None:
                    self.lost += 1
                elif block is reading.blocks[-1]:
                    yield _measurement([reading], [block], grid)
                else:
                    yield _measurement([Reading([], reading.stated)], [block], grid)
            return
        turns = _TURNS if grid == (8, 8) else 1
        number = reading.number
        follows = (
            number is None or self._last_number is None or 0 < (number - self._last_number) % 256 <= number % turns
        )
        if self._turns and not follows:
            self.lost, self._turns = self.lost + 1, []
        self._last_number = number
        self._turns.append(reading if _is_pair(reading) else None)
        if number is None or number % turns == turns - 1:
            whole = [each for each in self._turns if each]
            if len(whole) == turns:
                blocks = [block for each in whole for block in each.blocks[-2:] if block is not None]
                yield _measurement(whole, blocks, grid)
            else:
                self.lost += 1
            self._turns = []


def _measurement(readings: list[Reading], blocks: list[Array], grid: Grid) -> Measurement:
    zones, each = grid[0] * grid[1] // len(blocks), len(blocks) // len(readings)
    counts = as_image(np.array(blocks)[:, 1 : 1 + zones].reshape(-1, BINS), grid)
    blank = np.full((each, zones, 2), np.nan, np.float32)
    ranges_m = [blank if reading.firmware_m is None else reading.firmware_m[:each, :zones] for reading in readings]
    firmware_m = None if all(r is blank for r in ranges_m) else as_image(np.reshape(ranges_m, (-1, 2)), grid)
    return Measurement(counts, np.mean([block[0] for block in blocks], 0), firmware_m, readings[-1].time_s)
