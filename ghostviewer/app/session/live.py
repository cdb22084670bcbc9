"""A live source in the window: its newest frame becomes the open capture whenever the last one has been corrected."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from ghostviewer.app.session.shown import Opened, load_frame
from ghostviewer.app.session.state import AppState
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.transforms import select_frames
from ghostviewer.io.atomic import require_writable
from ghostviewer.io.live.source import Arrival, Source
from ghostviewer.workflows.live.averaging import Averager
from ghostviewer.workflows.live.stream import Listener, Stream
from ghostviewer.workflows.session.documents import ComparisonReference, Document, OpenGsf

GsfFor = Callable[[Capture], OpenGsf | None]
_NEWS_LASTS_S = 5.0
_RATE_FRAMES = 16
_CLOSE_WAIT_S = 0.5


class LiveSession(QObject):
    """It is `state.live` from `start` until it is stopped, or another capture is opened."""

    changed = Signal()
    _woken = Signal()
    _failed = Signal(object)

    def __init__(self, state: AppState, source: Source, gsf_for: GsfFor | None = None) -> None:
        super().__init__()
        self._state, self._gsf_for, self._averager = state, gsf_for, Averager()
        self.stream = Stream(source, Listener(self._wake, self._hear, self._failed.emit))
        self.paused, self.average, self.skipped = False, 1, 0
        self.first_frame_only = False
        self.on_show: Arrival | None = None
        """The newest frame in the open capture."""
        self._news, self._news_s = "", 0.0
        self._document: Document | None = None
        self._paused_on: list[Arrival] = []
        self._count_shown, self._summed, self._opening, self._awake = 0, 1, False, False
        # After the panels, whose redraws are also timers.
        self._next = QTimer(self, singleShot=True, interval=1)
        self._next.timeout.connect(self._advance)
        self._woken.connect(self._advance, Qt.ConnectionType.QueuedConnection)
        self._failed.connect(self._fail, Qt.ConnectionType.QueuedConnection)

    def start(self) -> None:
        state = self._state
        if state.live.value:
            state.live.value.stop()
        state.live.set(self)
        state.document.changed.connect(self._note_document)
        state.preview.queue.progress.changed.connect(self._advance_soon)
        self.stream.start()

    @property
    def news(self) -> str:
        """The source's last word, until frames have been coming again for a while."""
        newest = self.stream.latest(1)[1]
        return "" if newest and newest[0].arrived_s > self._news_s + _NEWS_LASTS_S else self._news

    @property
    def waiting(self) -> bool:
        """Whether no frame has come since the source's last word."""
        newest = self.stream.latest(1)[1]
        return not newest or newest[0].arrived_s < self._news_s

    @property
    def frames_a_second(self) -> float:
        """Of the source; it sinks while none comes."""
        kept = self.stream.latest(_RATE_FRAMES)[1]
        if len(kept) < 2 or self.stream.ended:
            return 0.0
        frames, span_s = sum(1 + each.passed_over for each in kept[1:]), kept[-1].arrived_s - kept[0].arrived_s
        overdue_s = max(time.monotonic() - kept[-1].arrived_s - span_s / frames, 0)
        return frames / max(span_s + overdue_s, 1e-6)

    def set_paused(self, paused: bool) -> None:
        """A pause shows the last seconds as a sequence. The source goes on, and so does its recording."""
        if self.on_show:
            self.paused = paused
            self._show(anew=True)

    def set_average(self, frames: int) -> None:
        self.average = frames
        if self.on_show:
            self._show(anew=True)

    def freeze(self) -> None:
        """Compare every later frame with the one on show."""
        if shown := self._state.shown.value:
            index, data = shown.frame.index, shown.frame.data
            one = select_frames(shown.document.capture, range(index, index + 1))
            one = replace(one, read_frame=lambda _: data, read_firmware_range_m=None)
            self._state.reference.set(
                ComparisonReference(f"Frozen at {time.strftime('%H:%M:%S')}", earlier=Document(one))
            )

    def start_recording(self, path: Path) -> None:
        gsf = self._state.gsf.value
        require_writable(path, overwrite=True, inputs=[gsf.path] if gsf and gsf.path else [])
        fitting = gsf.gsf if gsf and self.on_show else None
        self.stream.start_recording(path, overwrite=True, gsf=fitting, sensor=self._averager.edited)
        self.changed.emit()

    def stop_recording(self) -> None:
        try:
            if recorder := self.stream.stop_recording():
                saved = f"{recorder.frame_count:,} frames are saved in {recorder.path.name}."
                self._state.said.emit(saved if recorder.frame_count else "No frame came, so nothing is saved.")
        except InputError as error:
            self._fail(error)
        self.changed.emit()

    def stop(self) -> None:
        """What is on show stays open."""
        state = self._state
        if state.live.value is self:
            self.stop_recording()
            state.live.set(None)
            state.document.changed.disconnect(self._note_document)
            state.preview.queue.progress.changed.disconnect(self._advance_soon)
            state.loading.cancel("live")
            self.stream.close(_CLOSE_WAIT_S)
            self.on_show = self._document = None
            self._paused_on = []

    def _wake(self) -> None:
        if not self._awake:  # However fast the source is, one event waits.
            self._awake = True
            self._woken.emit()

    def _hear(self, news: str) -> None:
        self._news, self._news_s = news, time.monotonic()
        self._wake()

    def _fail(self, error: Exception) -> None:
        self._state.failed.emit(error, f"Following {self.stream.source.name}")

    def _advance_soon(self) -> None:
        if self._state.preview.queue.idle:
            self._next.start()

    def _advance(self) -> None:
        self._awake = False
        if self._state.live.value is not self:
            return
        held = self.paused or self._opening or (self.first_frame_only and self.on_show)
        if not held and self.stream.count > self._count_shown and self._state.preview.queue.idle:
            self._show(anew=False)
        else:
            self.changed.emit()

    def _show(self, *, anew: bool) -> None:
        state, before = self._state, self._document
        count, arrivals = self.stream.latest() if self.paused else self.stream.latest(self.average)
        self._paused_on = (self._paused_on or arrivals) if self.paused else []
        arrivals = self._paused_on or arrivals
        capture, self._summed = self._averager.capture(arrivals, self.average)
        self.skipped += 0 if anew or before is None else max(count - self._count_shown - self._summed, 0)
        self._count_shown, newest = count, arrivals[-1]
        document = Document(capture, options=self.stream.source.options)
        if before is None or before.capture.sensor.shape != capture.sensor.shape:
            self._opening = True
            state.loading.submit(
                f"Opening {document.title}",
                lambda _: Opened(document, self._gsf_for and self._gsf_for(capture), load_frame(capture, 0)),
                partial(self._open, newest),
                on_error=self._give_up,
                on_cancel=self.stop,
                key="live",
            )
            return
        self._document, self.on_show, was_stale = document, newest, state.stale.value
        with state.one_change():
            state.frame_index.set(len(capture) - 1)
            # Only a change of kind is announced: a new frame must not reset what a new capture does.
            state.document.blockSignals(not anew)
            state.document.set(document)
            state.document.blockSignals(False)
        if not anew:
            state.stale.set(was_stale)  # What is on show is right for its own frame.
        self.changed.emit()

    def _open(self, newest: Arrival, opened: Opened) -> None:
        self._document, self.on_show, self._opening, self._gsf_for = opened.document, newest, False, None
        self._state.open(opened.document, opened.gsf, frame=opened.frame)
        self.changed.emit()

    def _give_up(self, error: Exception) -> None:
        self.stop()
        self._fail(error)

    def _note_document(self) -> None:
        document, ours = self._state.document.value, self._document
        # The dialog that describes the sensor holds on to the frame at which it was opened.
        if document and ours and document.path is None and document.capture.name == ours.capture.name:
            if document.capture.sensor is not ours.capture.sensor:
                self._averager.edit(document.capture.sensor, self._summed)
            self._document = document
        else:
            self.stop()
