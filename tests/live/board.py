"""A stand-in for a board with ams's Arduino driver, on a pseudo-terminal."""

import os
import select
import threading
from contextlib import suppress

import pytest

tty = pytest.importorskip("tty")


class Board:
    """Its port is a link, which `unplug` and `plug` break and mend. It sends `lines` once, when it may."""

    def __init__(self, port, lines, *, state="measure", histograms=1):
        self.port, self.state, self.histograms, self.keys = port, state, histograms, ""
        self.connected = threading.Event()
        self.plug(lines)

    def plug(self, lines):
        self._lines, self._pulled = list(lines), threading.Event()
        self._end, self._device = os.openpty()
        tty.setraw(self._device)
        os.set_blocking(self._end, False)
        self.port.symlink_to(os.ttyname(self._device))
        self.connected.clear()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def unplug(self):
        if not self._pulled.is_set():
            self._pulled.set()
            self._thread.join()
            self.port.unlink()
            os.close(self._end)
            os.close(self._device)

    def hear(self, event):
        if isinstance(event, str) and event.startswith("listening"):
            self.connected.set()

    def _press(self, key):
        self.keys += key
        moves = {("disabled", "e"): "stopped", ("stopped", "m"): "measure", ("measure", "s"): "stopped"}
        reply = ""
        if (self.state, key) == ("stopped", "z"):
            self.histograms = (self.histograms + 1) % 4
            reply = f"Histogram is {self.histograms}\n"
        self.state = moves.get((self.state, key), self.state)
        return f"{reply}TMF8828 state={self.state}\n"

    def _run(self):
        waiting = b""
        while not self._pulled.is_set():
            if not waiting and self.connected.is_set() and self.state == "measure" and self._lines:
                line = self._lines.pop(0) if self.histograms & 1 else "#Obj,65,0" + ",0" * 75
                waiting = line.encode("latin-1") + b"\r\n"
            readable, writable, _ = select.select([self._end], [self._end] * bool(waiting), [], 0.01)
            with suppress(BlockingIOError):
                if readable:
                    waiting += "".join(map(self._press, os.read(self._end, 64).decode())).encode()
                elif writable:
                    waiting = waiting[os.write(self._end, waiting) :]
