"""Going through a sequence's frames in the background, for the timeline's plots."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from ghostviewer.app.session.engine import Engine, Request
from ghostviewer.app.session.jobs import Job
from ghostviewer.app.session.state import AppState
from ghostviewer.core.analysis.counts import counts_of
from ghostviewer.core.analysis.regions import Region, ignored_pixels
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.result import Result
from ghostviewer.workflows.session.view_state import Pixel

_MOST_KEPT_BYTES = 64e6


@dataclass(frozen=True, eq=False)
class _Summary:
    ghosts: tuple[int, int]
    """Points and echoes."""
    ranges_m: Floats
    """(2, rows, cols) measured and corrected; of the followed pixel alone if whole maps would take too much memory."""


class SequenceSurvey(QObject):
    """Works one frame at a time, and only while it is wanted and the preview has nothing to do."""

    grew = Signal()

    def __init__(self, state: AppState, parent: QObject) -> None:
        super().__init__(parent)
        self._state, self._engine = state, Engine()
        self._subject: tuple[Request, tuple[Region, ...], Pixel | None] | None = None
        self._summaries: dict[int, _Summary | None] = {}
        self._wanted = False
        for cell in (state.stale, state.shown, state.selected, state.regions):
            cell.changed.connect(self._advance)

    def want(self, wanted: bool) -> None:
        self._wanted = wanted
        self._advance()

    def ghosts(self) -> Floats:
        """(2, frames) ghost points and ghost echoes; NaN where a frame is still to do, or cannot be read."""
        return np.array([each.ghosts if each else (np.nan, np.nan) for each in self._in_order()]).reshape(-1, 2).T

    def history_m(self, pixel: Pixel) -> Floats:
        """(2, frames) the pixel's measured and corrected ranges."""
        at = (0, 0) if self._subject and self._subject[2] else (pixel.row, pixel.col)
        return np.array([each.ranges_m[:, at[0], at[1]] if each else (np.nan, np.nan) for each in self._in_order()]).T

    def _in_order(self) -> list[_Summary | None]:
        return [self._summaries.get(index) for index in range(len(self._state.capture or ()))]

    def _advance(self) -> None:
        state, request = self._state, self._state.request
        if request is None:
            return
        capture = request.document.capture
        keeps_maps = 8 * len(capture) * capture.sensor.rows * capture.sensor.cols <= _MOST_KEPT_BYTES
        followed = None if keeps_maps else replace(state.selected.value or Pixel(0, 0), echo=None)
        ignored = tuple(region for region in state.regions.value if region.ignored)
        subject = replace(request, frame_index=0, reference=None), ignored, followed
        if subject != self._subject:
            state.survey.cancel()
            self._subject, self._summaries = subject, {}
            self.grew.emit()
        if state.result is None or state.stale.value or len(capture) == 1:
            return
        if request.frame_index not in self._summaries:
            self._summaries[request.frame_index] = _summarise(state.result, ignored, followed)
            self.grew.emit()
        index = next((index for index in range(len(capture)) if index not in self._summaries), None)
        if index is None or not self._wanted:
            self._engine = Engine()
        elif state.survey.idle:
            work = partial(_survey, self._engine, replace(subject[0], frame_index=index), ignored, followed)
            state.survey.submit("Surveying the sequence", work, partial(self._add, index), on_cancel=self._advance)

    def _add(self, index: int, summary: _Summary | None) -> None:
        self._summaries[index] = summary
        self.grew.emit()
        self._advance()


def _survey(
    engine: Engine, request: Request, ignored: tuple[Region, ...], followed: Pixel | None, job: Job
) -> _Summary | None:
    try:
        result = engine.run(request, lambda name, fraction: job.progress()).result
    except InputError:  # The user is told on going to that frame.
        return None
    return _summarise(result, ignored, followed) if result else None


def _summarise(result: Result, ignored: tuple[Region, ...], followed: Pixel | None) -> _Summary:
    counts = counts_of(result, ~ignored_pixels(ignored, *result.status.shape))
    ghosts = counts.ghost_points, counts.ghost_echoes
    window = Region(followed.row, followed.col, followed.row, followed.col).window if followed else ()
    return _Summary(ghosts, np.array([result.measured_range_m[window], result.range_m[window]], np.float32))
