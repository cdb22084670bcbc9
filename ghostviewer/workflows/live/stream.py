"""A live source that runs beside its viewer, with its last seconds kept and, if asked, all of it recorded."""

from collections import deque
from collections.abc import Callable
from contextlib import closing
from threading import Event, Lock, Thread
from typing import NamedTuple

import psutil

from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.io.errors import PathLike
from ghostviewer.io.inputs.vendors.clues import same_mode
from ghostviewer.io.live.recording import Recorder
from ghostviewer.io.live.source import Arrival, Source

KEPT_S, MOST_KEPT_FRAMES = 20.0, 1000
FEWEST_KEPT_FRAMES = 16
"""Kept however old they are, so that a slow sensor can be averaged too."""
MOST_KEPT_BYTES = 2**30
_SHARE_OF_FREE_MEMORY = 0.2


class Listener(NamedTuple):
    """Each is called on the stream's thread, and must not wait."""

    on_frame: Callable[[], object]
    on_news: Callable[[str], object]
    on_error: Callable[[Exception], object]
    """The source or the recording has failed for good."""


class Stream:
    def __init__(self, source: Source, listener: Listener) -> None:
        self.source, self._listener = source, listener
        self.count = 0
        """Frames that the source has had, read or not."""
        self.ended = False
        self.recorder: Recorder | None = None
        self._kept: deque[Arrival] = deque()
        self._most_bytes = min(MOST_KEPT_BYTES, _SHARE_OF_FREE_MEMORY * psutil.virtual_memory().available)
        self._keeping, self._recording, self._stop = Lock(), Lock(), Event()
        # A daemon, since a user's driver may never return from waiting for a frame.
        self._thread = Thread(target=self._run, name="ghostviewer-live", daemon=True)
        source.newest_only = True

    def start(self) -> None:
        self._thread.start()

    def latest(self, frames: int = MOST_KEPT_FRAMES) -> tuple[int, list[Arrival]]:
        """`count`, and as many of the newest frames as are kept, up to `frames`, oldest first. All are of one mode."""
        with self._keeping:
            return self.count, [self._kept[index] for index in range(-min(frames, len(self._kept)), 0)]

    def start_recording(
        self, path: PathLike, *, overwrite: bool = False, gsf: Gsf | None = None, sensor: Sensor | None = None
    ) -> None:
        """From the next frame on. Raises InputError if the file cannot be written."""
        if self.recorder:
            raise InputError(f"it is being recorded to {self.recorder.path} already")
        self.recorder = Recorder(path, self.source, overwrite=overwrite, gsf=gsf, sensor=sensor)
        self.source.newest_only = False

    def stop_recording(self) -> Recorder | None:
        """Waits for the frame that is being written."""
        with self._recording:
            recorder, self.recorder, self.source.newest_only = self.recorder, None, True
            if recorder:
                recorder.close()
            return recorder

    def close(self, wait_s: float = 0.0) -> None:
        self._stop.set()
        self.stop_recording()
        if self._thread.is_alive():
            self._thread.join(wait_s)
        with self._keeping:
            self._kept.clear()

    def _run(self) -> None:
        try:
            with closing(self.source.events(self._stop)) as events:
                for event in events:
                    if isinstance(event, str):
                        self._listener.on_news(event)
                    elif not self._stop.is_set():
                        self._keep(event)
                        self._listener.on_frame()
                        self._record(event)
                    del event  # Or it would outlive its place among the kept.
            self.stop_recording()
        except Exception as error:
            self._listener.on_error(error)
            self.stop_recording()
        self.ended = True
        self._listener.on_news("the source has ended")

    def _keep(self, arrival: Arrival) -> None:
        with self._keeping:
            kept, described = self._kept, arrival.described
            if (
                kept
                and kept[-1].described is not described
                and not same_mode(kept[-1].described.sensor, described.sensor)
            ):
                kept.clear()
            kept.append(arrival)
            self.count += 1 + arrival.passed_over
            most = min(MOST_KEPT_FRAMES, max(self._most_bytes // max(arrival.size_bytes, 1), 1))
            while len(kept) > most or (
                len(kept) > FEWEST_KEPT_FRAMES and arrival.arrived_s - kept[0].arrived_s > KEPT_S
            ):
                kept.popleft()

    def _record(self, arrival: Arrival) -> None:
        try:
            with self._recording:
                if self.recorder:
                    self.recorder.add(arrival)
        except InputError as error:
            self.stop_recording()
            self._listener.on_error(error)
