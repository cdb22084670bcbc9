"""Keeping the window's thread responsive while other threads import, compile and correct."""

import gc
import sys
import time

from PySide6.QtCore import QObject, QTimer

_SWITCH_INTERVAL_S = 0.0003
_CHECK_MS = 50
_YOUNG_OBJECTS = 2000
_FULL_EVERY_S = 0.5
_LONGEST_PAUSE_S = 0.005


class Liveness(QObject):
    """Shortens the wait for the GIL, and collects garbage on this thread only, in short pauses.

    Left to itself the collector stops every thread for over 100 ms once numba is loaded, and may destroy a widget
    on whichever thread happens to trigger it.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._interval_before_s, self._full_at = sys.getswitchinterval(), time.monotonic()
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        gc.disable()
        gc.freeze()
        self._timer = QTimer(self, interval=_CHECK_MS)
        self._timer.timeout.connect(self._collect)
        self._timer.start()

    def stop(self) -> None:
        self._timer.stop()
        sys.setswitchinterval(self._interval_before_s)
        gc.enable()

    def _collect(self) -> None:
        started_s = time.thread_time()
        if time.monotonic() - self._full_at > _FULL_EVERY_S:
            self._full_at = time.monotonic()
            gc.collect()
        elif gc.get_count()[0] > _YOUNG_OBJECTS:
            gc.collect(1)
        if time.thread_time() - started_s > _LONGEST_PAUSE_S:
            # So many survivors are modules and compiled code. Frozen, they are not searched again.
            gc.freeze()
