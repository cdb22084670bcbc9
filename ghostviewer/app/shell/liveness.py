"""Keeping the window's thread responsive while other threads import, compile and correct."""

import ctypes
import gc
import platform
import sys
import time

from PySide6.QtCore import QObject, QTimer

from ghostviewer.core.kernels import memory

_SWITCH_INTERVAL_S = 0.0003
_CHECK_MS = 50
_YOUNG_OBJECTS = 2000
_FULL_EVERY_S = 0.5
_LONGEST_PAUSE_S = 0.005
_IDLE_LOAD = 0.05  # Of one core. Even moving the pointer over a map takes more.
_THAW_AFTER_IDLE_S = 3.0
_THAW_AT_LATEST_S = 120.0
# Left alone, glibc gives each thread a heap of its own, and keeps whatever is freed there: some 80 MB in all.
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


class Liveness(QObject):
    """Shortens the wait for the GIL, and collects garbage on this thread only, in short pauses.

    Left to itself the collector stops every thread for over 100 ms once numba is loaded, and may destroy a widget
    on whichever thread happens to trigger it. So what has survived a slow pass is frozen, and not searched again
    while the user works. Once the program has fallen idle, or after two minutes, everything is searched: no cycle
    outlives that. Spare memory then goes back to the system.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._interval_before_s, self._cpu_s = sys.getswitchinterval(), time.process_time()
        self._full_at = self._busy_at = self._thawed_at = time.monotonic()
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        if _GLIBC:
            _GLIBC.mallopt(_M_ARENA_MAX, 1)
        gc.disable()
        gc.freeze()
        self._timer = QTimer(self, interval=_CHECK_MS)
        self._timer.timeout.connect(lambda: self.collect(time.monotonic()))
        self._timer.start()

    def stop(self) -> None:
        self._timer.stop()
        sys.setswitchinterval(self._interval_before_s)
        gc.unfreeze()
        gc.enable()

    def collect(self, now: float) -> None:
        started_s = time.thread_time()
        if now - self._full_at > _FULL_EVERY_S:
            if time.process_time() - self._cpu_s > _IDLE_LOAD * (now - self._full_at):
                self._busy_at = now
            fell_idle = self._thawed_at <= self._busy_at < now - _THAW_AFTER_IDLE_S
            if fell_idle or now - self._thawed_at > _THAW_AT_LATEST_S:
                self._thawed_at = now
                gc.unfreeze()
            gc.collect()
            if fell_idle:
                memory.release()
                if _GLIBC:
                    _GLIBC.malloc_trim(0)
            self._full_at, self._cpu_s = now, time.process_time()
        elif gc.get_count()[0] > _YOUNG_OBJECTS:
            gc.collect(1)
        if time.thread_time() - started_s > _LONGEST_PAUSE_S:
            gc.freeze()
