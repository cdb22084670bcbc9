"""Going through a sequence's frames in the background, for their figures, objects and tracks."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from ghostviewer.app.session.engine import Engine, Request
from ghostviewer.app.session.jobs import Job
from ghostviewer.app.session.state import AppState
from ghostviewer.core.analysis.objects import (
    Corridor,
    CorridorCheck,
    FrameObjects,
    Sighting,
    Track,
    Tracker,
    check_corridor,
    find_objects,
)
from ghostviewer.core.analysis.regions import Region, ignored_pixels
from ghostviewer.core.analysis.summary import QUANTITIES, corridor_figures, frame_figures
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.result import Result
from ghostviewer.workflows.session.view_state import Pixel

_MOST_KEPT_BYTES = 64e6


@dataclass(frozen=True)
class _Question:
    """What is asked of each frame besides its objects. A new question leaves the tracks as they are."""

    ignored: tuple[Region, ...] = ()
    corridor: Corridor | None = None
    keeps_maps: bool = False
    pixel: Pixel | None = None
    """The one whose ranges are kept, where whole maps would take too much memory."""

    def answers(self, asked: "_Question") -> bool:
        has_extras = asked.corridor in (None, self.corridor) and asked.pixel in (None, self.pixel)
        return self.ignored == asked.ignored and has_extras


@dataclass(frozen=True, eq=False)
class _Summary:
    question: _Question
    figures: dict[str, float]
    sightings: tuple[Sighting, ...]
    ranges_m: Floats | None
    """(2, rows, cols) measured and corrected; 1 x 1 for the question's pixel."""


@dataclass(frozen=True, eq=False)
class Examined:
    """A result's objects and its corridor; None where the sensor has no lens."""

    result: Result
    objects: FrameObjects | None
    check: CorridorCheck | None
    summary: _Summary


class SequenceSurvey(QObject):
    """Works one frame at a time, and only while it is wanted and the preview has nothing to do."""

    grew = Signal()

    def __init__(self, state: AppState, parent: QObject) -> None:
        super().__init__(parent)
        self._state, self._engine = state, Engine()
        self._subject: Request | None = None
        self._question = _Question()
        self._summaries: dict[int, _Summary | None] = {}
        self._tracker = Tracker()
        self._wanted_by: set[str] = set()
        self._examining: tuple[Result, _Question] | None = None
        self._first_open = 0
        self.tracked_frames = 0
        """The tracks run from the first frame up to here."""
        self.examined: Examined | None = None
        """Of the latest result on show that needed it."""
        watched = state.document, state.gsf, state.settings, state.stale, state.shown, state.selected, state.regions
        for cell in (*watched, state.corridor, state.selected_track, state.playing):
            cell.changed.connect(self._advance)

    @property
    def tracks(self) -> list[Track]:
        return self._tracker.tracks

    @property
    def frames_left(self) -> int:
        return len(self._state.capture or ()) - self._first_open

    def want(self, purpose: str, wanted: bool) -> None:
        """The purpose "history" also keeps the selected pixel's ranges."""
        self._wanted_by = self._wanted_by | {purpose} if wanted else self._wanted_by - {purpose}
        self._advance()

    def values(self, name: str) -> Floats:
        """(frames,) one of `QUANTITIES`; NaN where a frame is still to do, or cannot be read."""
        depends_on = "corridor" if QUANTITIES[name].in_corridor else "ignored"
        values = np.full(len(self._state.capture or ()), np.nan)
        for index, each in self._summaries.items():
            if each and getattr(each.question, depends_on) == getattr(self._question, depends_on):
                values[index] = each.figures.get(name, np.nan)
        return values

    def history_m(self, pixel: Pixel) -> Floats:
        """(2, frames) the pixel's measured and corrected ranges."""
        history_m, pixel = np.full((2, len(self._state.capture or ())), np.nan), replace(pixel, echo=None)
        for index, each in self._summaries.items():
            if each and each.ranges_m is not None and each.question.pixel in (None, pixel):
                history_m[:, index] = (
                    each.ranges_m[:, 0, 0] if each.question.pixel else each.ranges_m[:, pixel.row, pixel.col]
                )
        return history_m

    def _is_done(self, index: int) -> bool:
        summary = self._summaries.get(index)
        return summary.question.answers(self._question) if summary else index in self._summaries

    def _advance(self) -> None:
        state, request = self._state, self._state.request
        if request is None:
            return
        if state.live.value and not state.live.value.paused:
            return self._examine_live()
        self._note_changes(request)
        if state.result is None or state.stale.value:
            return
        self._examine_shown(state.result, request.frame_index)
        count = len(request.document.capture)
        while self._first_open < count and self._is_done(self._first_open):
            self._first_open += 1
        index = self._first_open + (self._first_open == request.frame_index)
        if index >= count or not (self._wanted_by or state.selected_track.value) or state.playing.value:
            self._engine = Engine()
        elif state.survey.idle and not self._is_done(index):
            work = partial(_survey, self._engine, replace(request, frame_index=index, reference=None), self._question)
            state.survey.submit("Surveying the sequence", work, partial(self._add, index), on_cancel=self._advance)

    def _examine_live(self) -> None:
        """Each live frame stands alone. The last answer stays until the next is ready, so some are passed over."""
        state, result, question = self._state, self._state.result, _Question(corridor=self._state.corridor.value)
        is_busy = self._examining and not (self.examined and self.examined.result is self._examining[0])
        if self._subject:
            state.survey.cancel()
            self._subject, self._summaries, self._question, is_busy = None, {}, _Question(), False
        if (
            result is None
            or is_busy
            or self._examining == (result, question)
            or not (question.corridor or self._wanted_by)
        ):
            return

        def keep(examined: Examined) -> None:
            self.examined, self._tracker, self.tracked_frames = examined, Tracker(), 1
            self._tracker.add(0, examined.summary.sightings)
            self.grew.emit()
            self._advance()

        self._examining = result, question
        state.analysis.submit("Finding objects", partial(_examine, result, question), keep, key="objects")

    def _note_changes(self, request: Request) -> None:
        state, capture = self._state, request.document.capture
        keeps_maps = 8 * len(capture) * capture.sensor.rows * capture.sensor.cols <= _MOST_KEPT_BYTES
        pixel = state.selected.value if "history" in self._wanted_by and not keeps_maps else None
        ignored = tuple(region for region in state.regions.value if region.ignored)
        question = _Question(ignored, state.corridor.value, keeps_maps, pixel and replace(pixel, echo=None))
        subject = replace(request, frame_index=0, reference=None)
        if (subject, question) == (self._subject, self._question):
            return
        is_new, self._subject, self._question, self._first_open = subject != self._subject, subject, question, 0
        if is_new:
            state.survey.cancel()
            state.analysis.cancel("objects")
            self._summaries, self._tracker, self.tracked_frames = {}, Tracker(capture), 0
            self.examined = self._examining = None
            state.selected_track.set(None)  # Tracks are numbered afresh.
        self.grew.emit()

    def _examine_shown(self, result: Result, index: int) -> None:
        state = self._state
        is_needed = state.corridor.value or state.selected_track.value or (self._wanted_by and not self._is_done(index))
        if is_needed and self._examining != (result, self._question):
            self._examining = result, self._question

            def keep(examined: Examined) -> None:
                self.examined = examined
                self._add(index, examined.summary)

            state.analysis.submit("Finding objects", partial(_examine, result, self._question), keep, key="objects")

    def _add(self, index: int, summary: _Summary | None) -> None:
        self._summaries[index] = summary
        while self.tracked_frames in self._summaries:
            if known := self._summaries[self.tracked_frames]:
                self._tracker.add(self.tracked_frames, known.sightings)
            self.tracked_frames += 1
        self._advance()
        self.grew.emit()


def _survey(engine: Engine, request: Request, question: _Question, job: Job) -> _Summary | None:
    try:
        result = engine.run(request, lambda name, fraction: job.progress()).result
    except InputError:  # The user is told on going to that frame.
        return None
    return _examine(result, question, job).summary if result else None


def _examine(result: Result, question: _Question, job: Job) -> Examined:
    import scipy.optimize  # noqa: F401  # Slow, and the tracker would import it on the window's thread.

    objects, corridor, pixel = find_objects(result) if result.sensor.lens else None, question.corridor, question.pixel
    check = check_corridor(result, corridor, ground=objects.ground) if objects and corridor else None
    figures = frame_figures(result, ~ignored_pixels(question.ignored, *result.status.shape))
    figures |= corridor_figures(check) if check else {}
    window = Region(pixel.row, pixel.col, pixel.row, pixel.col).window if pixel else ()
    keeps = pixel or question.keeps_maps
    ranges_m = np.array([result.measured_range_m[window], result.range_m[window]], np.float32) if keeps else None
    return Examined(result, objects, check, _Summary(question, figures, objects.sightings if objects else (), ranges_m))
