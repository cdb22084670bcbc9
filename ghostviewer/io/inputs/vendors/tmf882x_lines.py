"""The lines that ams's Arduino driver prints, put together into the results of one sensor.

A block is the histograms of ten channels. A result is the blocks that were sent before an #Obj line, with that line.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.io.inputs.vendors.tmf882x import BINS, Stated

CHANNELS = 10
_PACKETS = 3 * CHANNELS
_OBJ_HEADER, _OBJ_PAIRS = 5, 36
_MOST_WAITING_BLOCKS = 8
_TICK_S, _TICK_WRAP = 0.2e-6, 2**32
_DATA_LINE = re.compile(r"#(Raw|Obj|RCo)")
_SEPARATORS = str.maketrans(',;|"', "    ")


class Reading(NamedTuple):
    blocks: list[Array | None]
    """(channels, bins) each; None for one that came damaged."""
    stated: Stated
    number: int | None = None
    """None where there was no #Obj line."""
    firmware_m: Floats | None = None
    """(blocks, channels after the reference, targets)"""
    time_s: float | None = None


class LineReader:
    """Takes a line at a time, and holds only a few blocks. It follows one I2C address: the first, or `address`."""

    def __init__(self, on_fault: Callable[[str], object], address: int | None = None) -> None:
        self.address, self.other_addresses = address, set[int]()
        self.stated = Stated()
        self._on_fault = on_fault
        self._sends_bytes = False
        self._packets: list[Array] | None = None
        self._blocks: list[Array | None] = []
        self._tick: int | None = None
        self._time_s = 0.0

    def take(self, line: str) -> Iterator[Reading]:
        if not (match := _DATA_LINE.search(line)):
            self._read_status(line)
            return
        kind = match[1]
        # A logger works the combined lines out from the byte lines, so they add nothing to those.
        if kind == "RCo" and self._sends_bytes:
            return
        try:
            values = np.array(line[match.end() :].translate(_SEPARATORS).split(), np.int64)
        except (ValueError, OverflowError):
            values = np.zeros(0, np.int64)
        if kind == "RCo":
            self._add(values[0] if len(values) else -1, values[1:], CHANNELS, 2**24)
        elif kind == "Obj":
            yield from self._result(values)
        elif len(values) != 2 + BINS or self._is_ours(values[0]):
            self._sends_bytes = True
            self._add(values[1] if len(values) > 1 else -1, values[2:], _PACKETS, 2**8)
        if len(self._blocks) >= _MOST_WAITING_BLOCKS:
            yield Reading(self._blocks[:-2], self.stated)
            self._blocks = self._blocks[-2:]

    def finish(self) -> Iterator[Reading]:
        """The blocks that no #Obj line followed."""
        self._break_block()
        if self._blocks:
            yield Reading(self._blocks, self.stated)
        self._blocks = []

    def _is_ours(self, address: int) -> bool:
        self.address = int(address) if self.address is None else self.address
        if address != self.address and 0 < address < 2**7:
            self.other_addresses.add(int(address))
        return bool(address == self.address)

    def _read_status(self, line: str) -> None:
        if match := re.search(r"#Conf.*KIter=(\d{1,5})\W+SPAD=(\d\d?)\b", line):
            self.stated = replace(self.stated, iterations=1024 * int(match[1]), spad_map=int(match[2]))
        elif match := re.search(r"Serial (0x[0-9A-Fa-f]{1,8})\b", line):
            self.stated = replace(self.stated, serial=match[1])
        elif "#Err" in line:
            self._on_fault(f"the board reports {line[line.index('#Err') :].strip()[:60]!r}")

    def _break_block(self) -> None:
        if self._packets is not None:
            self._blocks.append(None)
        self._packets = None

    def _add(self, number: int, values: Array, packets: int, limit: int) -> None:
        sound = len(values) == BINS and values.min() >= 0 and values.max() < limit
        if not sound:
            self._on_fault("a histogram's line is garbled")
        elif self._packets is not None and number != len(self._packets):
            self._on_fault("a histogram's line is missing")
        if not sound or self._packets is None or number != len(self._packets):
            self._break_block()
            self._packets = [] if sound and number == 0 else None
        if self._packets is not None:
            self._packets.append(values)
            if len(self._packets) == packets:
                parts = np.reshape(self._packets, (-1, CHANNELS, BINS))  # Low bytes first.
                self._blocks.append((parts << 8 * np.arange(len(parts))[:, None, None]).sum(0).astype(np.uint32))
                self._packets = None

    def _result(self, values: Array) -> Iterator[Reading]:
        whole = len(values) in (_OBJ_HEADER + 2 * _OBJ_PAIRS, _OBJ_HEADER + _OBJ_PAIRS)
        if whole and not self._is_ours(values[0]):
            # Combined lines carry no address: they were that sensor's.
            self._blocks = self._blocks if self._sends_bytes else []
            return
        self._break_block()
        blocks, self._blocks = self._blocks, []
        if not whole:
            self._on_fault("a line of the firmware's ranges is garbled")
            yield Reading(blocks, self.stated, int(values[1]) if len(values) > _OBJ_HEADER else None)
            return
        range_mm = np.pad(values[_OBJ_HEADER::2], (0, _OBJ_PAIRS))[:_OBJ_PAIRS].reshape(2, 2, CHANNELS - 1)
        firmware_m = np.sort(np.moveaxis(np.where(range_mm > 0, range_mm / 1000, np.nan), 0, -1)).astype(np.float32)
        self._time_s += 0 if self._tick is None else (int(values[4]) - self._tick) % _TICK_WRAP * _TICK_S
        self._tick = int(values[4])
        yield Reading(blocks, self.stated, int(values[1]), firmware_m, self._time_s)
