"""A board that runs ams's Arduino driver for the TMF882x, as a live source."""

import re
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.sensor import Provenance
from ghostviewer.io.errors import cause_of, importing
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.readers import LoadedCapture, assemble_unfiled
from ghostviewer.io.inputs.stored import Contents
from ghostviewer.io.inputs.vendors.clues import CLUE_FRAMES
from ghostviewer.io.inputs.vendors.tmf882x import Measurement, Mode, Stated, mode_of
from ghostviewer.io.inputs.vendors.tmf882x_frames import Framer
from ghostviewer.io.inputs.vendors.tmf882x_lines import LineReader
from ghostviewer.io.inputs.vendors.tmf882x_logs import chosen_address, chosen_grid
from ghostviewer.io.live.arrays import RETRY_S
from ghostviewer.io.live.source import Arrival, Events, Source

BAUD_RATES = (1_000_000, 115_200)
SILENCE_S = 2.0
"""Longer than the driver's slowest frame, and than an Arduino takes to start."""
_READ_S = 0.05
_LONGEST_LINE = 4096
_MOST_NOISE_BYTES = 8192
"""So much without one of the driver's lines means the wrong baud rate."""
_DRIVER_LINE = re.compile(r"#(Raw|Obj|Cal|RCo|CCo|Conf|Err)|state=|UART commands")
_MOST_BARE_RESULTS = 4
"""So many in a row mean that histograms are off. A board with three sensors sends three."""
_RAW_HISTOGRAMS = 1
"""The bit of the driver's histogram setting."""


class Operator:
    """Which keys to send, as someone at the driver's prompt would. A board that streams histograms is sent none."""

    def __init__(self) -> None:
        self.understood = False
        self._histograms_on, self._bare_results = False, 0
        # A board that says nothing at all may have a driver that does not print its state.
        self._blind_keys = iter("ezm")

    def answer(self, line: str) -> str:
        self.understood |= bool(_DRIVER_LINE.search(line))
        if "#Raw" in line or "#RCo" in line:
            self._histograms_on, self._bare_results = True, -1
        elif "#Obj" in line:
            self._bare_results += 1
            if self._bare_results == _MOST_BARE_RESULTS:
                self._histograms_on = False
                return "s"
        elif match := re.search(r"Histogram is (\d)", line):
            self._histograms_on = bool(int(match[1]) & _RAW_HISTOGRAMS)
        elif match := re.search(r"state=(\w+)", line):
            self._bare_results = 0
            self._histograms_on &= match[1] != "disabled"
            return {"disabled": "e", "standby": "w", "stopped": "m" if self._histograms_on else "z"}.get(match[1], "")
        return ""

    def break_silence(self) -> str:
        """The key e starts a disabled sensor, and makes any other print its state. "" when there is no more to try."""
        return "e" if self.understood else next(self._blind_keys, "")


def serial_ports() -> dict[str, str]:
    """Each port's name and description."""
    with importing("a serial port"):
        from serial.tools.list_ports import comports

    return {port.device: port.description for port in sorted(comports())}


class SerialSource(Source):
    def __init__(self, port: str, options: ImportOptions | None = None) -> None:
        """`port` may end in @BAUD; otherwise both of the driver's rates are tried."""
        self._port, _, baud = port.partition("@")
        super().__init__(f"serial:{self._port}", options)
        if not self._port or (baud and not (baud.isdecimal() and 0 < int(baud) < 2**31)):
            raise InputError(
                f"serial:{port}: a port is given as serial:/dev/ttyACM0, serial:COM3 or serial:COM3@115200"
            )
        self._rates = cycle([int(baud)] if baud else BAUD_RATES)
        self._baud, self._address = next(self._rates), chosen_address(self.options)
        self._clues: deque[Measurement] = deque(maxlen=CLUE_FRAMES)
        self._count, self._stated = 0, Stated()
        self._described: tuple[Mode, LoadedCapture] | None = None
        self._link: Any = self._open()

    def _open(self) -> Any:
        with importing("a serial port"):
            import serial

        try:
            return serial.Serial(self._port, self._baud, timeout=_READ_S, write_timeout=SILENCE_S, exclusive=True)
        except (OSError, ValueError) as error:
            others = ", ".join(name for name in serial_ports() if name != self._port)
            cause = "another program is using it" if "exclusively" in str(error) else cause_of(error)
            raise InputError(f"{self.name}: {cause}" + f"; other ports are {others}" * bool(others)) from None

    def events(self, stop: Event) -> Events:
        while not stop.is_set():
            try:
                link, self._link = self._link or self._open(), None
            except InputError:
                stop.wait(RETRY_S)
                continue
            framer = Framer(chosen_grid(self.options))
            with link:
                yield f"listening to {self._port}"
                try:
                    yield from self._listen(link, framer, stop)
                except OSError:
                    yield from self._arrivals(framer.finish(), framer)
                    yield f"the connection to {self._port} is lost; waiting for it to come back"
            stop.wait(RETRY_S)
        if self._link:
            self._link.close()

    def _listen(self, link: Any, framer: Framer, stop: Event) -> Iterator[Arrival | str]:
        faults: list[str] = []
        lines, operator = LineReader(faults.append, self._address), Operator()
        rest, heard_s, noise_bytes, streaming = b"", time.monotonic(), 0, False
        while not stop.is_set():
            data = link.read(link.in_waiting or 1)
            *whole, rest = (rest + data).split(b"\n")
            rest, noise_bytes = rest[-_LONGEST_LINE:], noise_bytes + len(data)
            for line in (line.decode("ascii", "replace") for line in whole):
                if _DRIVER_LINE.search(line):
                    heard_s, noise_bytes = time.monotonic(), 0
                if key := operator.answer(line):
                    link.write(key.encode())
                if "state=error" in line:
                    faults.append("the board cannot start its sensor; check the wiring, and reset it")
                for reading in lines.take(line):
                    for arrival in self._arrivals(framer.take(reading), framer):
                        streaming = True
                        yield arrival
                yield from (f"{self._port}: {fault}" for fault in faults)
                faults.clear()
            noisy = noise_bytes > _MOST_NOISE_BYTES
            if noisy or time.monotonic() - heard_s > SILENCE_S:
                yield from self._arrivals(framer.release(), framer)
                if streaming:
                    yield f"{self._port} has gone quiet; trying to start it again"
                if not noisy and (key := operator.break_silence()):
                    link.write(key.encode())
                else:
                    yield f"nothing on {self._port} at {self._baud:,} baud is from ams's driver; still trying"
                    link.baudrate = self._baud = next(self._rates)
                    operator = Operator()
                heard_s, noise_bytes, streaming = time.monotonic(), 0, False
        yield from self._arrivals(framer.release(), framer)

    def _arrivals(self, frames: Iterable[Measurement], framer: Framer) -> Iterator[Arrival]:
        for frame in frames:
            if framer.stated != self._stated or (self._clues and self._clues[0].counts.shape != frame.counts.shape):
                self._clues.clear()
                self._count, self._stated, self._described = 0, framer.stated, None
            self._clues.append(frame)
            self._count += 1
            if self._described is None or self._knows_more(self._described[0]):
                self._described = self._describe()
            mode, described = self._described
            yield replace(Arrival.of(described, 0, time.monotonic()), time_shift_s=mode.time_shift_s(frame))

    def _knows_more(self, mode: Mode) -> bool:
        """The mode is worked out anew as the first frames double, and later only while it is a guess."""
        if self._count <= CLUE_FRAMES:
            return self._count.bit_count() == 1
        return mode.sensor.provenance_of("bin_width_s") == Provenance.ASSUMED and self._count % CLUE_FRAMES == 0

    def _describe(self) -> tuple[Mode, LoadedCapture]:
        clues = self._clues
        mode = mode_of(list(clues), self._stated)

        def firmware_m(_: int) -> Any:
            known = clues[-1].firmware_m
            return np.full(mode.sensor.shape[:2], np.nan, np.float32) if known is None else known[..., 0]

        newest = Capture(mode.sensor, 1, lambda _: clues[-1].counts, read_firmware_range_m=firmware_m)
        contents = Contents("serial lines", newest, cautions=mode.cautions)
        return mode, assemble_unfiled(Path(self._port).name, contents, self.options, None)
