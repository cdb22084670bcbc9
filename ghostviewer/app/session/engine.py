"""Correcting the frame on show, reusing whatever the last correction left. No Qt."""

import time
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from ghostviewer.app.session.shown import LoadedFrame, Shown, load_frame
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.progress import Progress
from ghostviewer.core.model.result import Result
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.settings import Settings
from ghostviewer.workflows.session.comparing import Compared, compared_side
from ghostviewer.workflows.session.documents import ComparisonReference, Document, OpenGsf

if TYPE_CHECKING:
    from ghostviewer.core.pipeline.corrector import Corrector
    from ghostviewer.core.pipeline.stages import StageMemo


@dataclass(frozen=True)
class Request:
    document: Document
    frame_index: int
    gsf: OpenGsf | None
    settings: Settings
    reference: ComparisonReference | None = None


class Pipeline:
    """A corrector, and the stages of the last frame that it corrected."""

    def __init__(self) -> None:
        self._prepared_for: tuple[Sensor, Gsf | None] | None = None
        self._corrector: Corrector | None = None
        self._frame: LoadedFrame | None = None
        self._memo: StageMemo | None = None
        self._result: Result | None = None

    def correct(
        self, capture: Capture, frame: LoadedFrame, gsf: OpenGsf | None, settings: Settings, on_stage: Progress
    ) -> Result:
        from ghostviewer.core.pipeline.corrector import Corrector
        from ghostviewer.core.pipeline.stages import StageMemo

        inputs = capture.sensor, gsf.gsf if gsf else None
        if self._corrector is None or inputs != self._prepared_for:
            on_stage("preparing", 0)
            self._corrector = self._frame = self._memo = self._result = None  # First, so that two are never held.
            self._corrector, self._prepared_for = Corrector(*inputs, settings=settings), inputs
        # Another method shares few stages, and the last one's would stay in memory.
        if frame is not self._frame or settings.method != self._corrector.settings.method:
            self._frame, self._memo, self._result = frame, StageMemo(), None
        if self._result is None or self._result.settings != settings:
            self._corrector = self._corrector.with_settings(settings)
            self._result = self._corrector.correct_frame(
                capture, frame.index, frame=frame.data, memo=self._memo, on_stage=on_stage
            )
            # These are cached, and the window's thread would otherwise be the one to work them out.
            _ = self._result.range_m, self._result.measured_range_m, capture.sensor.lens and capture.sensor.rays
        return self._result


class FrameCache:
    """The last frame read. A capture whose sensor was edited still has the same frames."""

    def __init__(self) -> None:
        self._held: tuple[object, LoadedFrame] | None = None

    def hold(self, capture: Capture, frame: LoadedFrame) -> None:
        self._held = capture.read_frame, frame

    def load(self, capture: Capture, index: int) -> LoadedFrame:
        held = self._held
        if held and held[0] is capture.read_frame and held[1].index == index:
            return held[1]
        frame = load_frame(capture, index)
        self.hold(capture, frame)
        return frame


class Engine:
    def __init__(self) -> None:
        self.frames = FrameCache()
        self._twin_frames = FrameCache()
        self._main, self._other = Pipeline(), Pipeline()
        self._read_ranges = lru_cache(1)(ComparisonReference.read_range_m)

    def run(self, request: Request, on_stage: Progress) -> Shown:
        """Raises InputError if the frame cannot be read. A frame that cannot be corrected is still shown."""
        document, capture = request.document, request.document.capture
        frame = self.frames.load(capture, request.frame_index)
        if request.reference is None:
            self._other, self._twin_frames = Pipeline(), FrameCache()
        if capture.sensor.missing:
            self._main = Pipeline()
            return Shown(document, frame, problem="The sensor's timing is not fully known.")
        started = time.perf_counter()
        try:
            result = self._main.correct(capture, frame, request.gsf, request.settings, on_stage)
        except InputError as error:
            return Shown(document, frame, problem=str(error))
        if request.reference is None:
            return Shown(document, frame, result, elapsed_s=time.perf_counter() - started)
        try:
            compared = self._compare(request, request.reference, frame, result, on_stage)
        except InputError as error:
            compared = Compared(request.reference, None, problem=str(error))
        return Shown(document, frame, result, compared=compared, elapsed_s=time.perf_counter() - started)

    def _compare(
        self, request: Request, reference: ComparisonReference, frame: LoadedFrame, ours: Result, on_stage: Progress
    ) -> Compared:
        own = request.document.capture

        def correct(capture: Capture, index: int, gsf: OpenGsf | None, settings: Settings) -> Result:
            theirs = frame if capture is own else self._twin_frames.load(capture, index)
            return self._other.correct(capture, theirs, gsf, settings, on_stage)

        return compared_side(
            reference, ours, own, frame.index, request.gsf, correct=correct, read_range_m=self._read_ranges
        )
