"""Answers about the selected pixel and the frame's glare sources, kept up to date beside the window."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, QTimer

from ghostviewer.app.session.cell import Cell
from ghostviewer.app.session.follower import Follower
from ghostviewer.app.session.jobs import Job
from ghostviewer.app.session.sequence import SequenceSurvey
from ghostviewer.app.session.state import AppState
from ghostviewer.core.explain.pixel import EchoExplanation, PixelExplanation, explain_pixel, percent
from ghostviewer.core.explain.sources import REFLECTOR, GlareSource, SourceEffect, find_sources, rank_sources, source_at
from ghostviewer.core.model.result import Result, Verdict
from ghostviewer.workflows.session.view_state import Pixel, Viewport

_RANK_AFTER_MS = 150
_NOTABLE_GLARE_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Finding:
    """All that is known about the selected pixel in one result."""

    result: Result
    pixel: PixelExplanation
    echo: EchoExplanation | None
    source: GlareSource | None
    """The bright object that the selected echo is part of."""

    @property
    def has_notable_glare(self) -> bool:
        return self.echo is not None and self.echo.glare_share >= _NOTABLE_GLARE_SHARE

    @property
    def lit_sources(self) -> tuple[tuple[GlareSource, str], ...]:
        """The objects to light up, each with its label; a minor one has none."""
        if self.source:
            return ((self.source, self.source.kind.capitalize()),)
        if self.echo is None or not self.has_notable_glare:
            return ()
        shares = enumerate(self.echo.sources, 1)
        labels = [
            (each.source, f"#{rank}  {percent(each.share)}", rank == 1 or each.share >= 0.1) for rank, each in shares
        ]
        return tuple((source, text if notable else "") for source, text, notable in labels if source)


@dataclass(frozen=True, eq=False)
class Ranking:
    result: Result
    effects: tuple[SourceEffect, ...]


class Inspector(QObject):
    def __init__(self, state: AppState, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._state = state
        self.finding: Cell[Finding | None] = Cell(None, self)
        self.ranking: Cell[Ranking | None] = Cell(None, self)
        self.ranking_wanted = Cell(False, self)
        self.survey = SequenceSurvey(state, self)
        self.follower = Follower(state, self.survey, self)
        self._rank_timer = QTimer(self, singleShot=True, interval=_RANK_AFTER_MS)
        self._rank_timer.timeout.connect(self._rank)
        state.selected.changed.connect(self._explain)
        state.shown.changed.connect(self._follow_result)
        self.ranking_wanted.changed.connect(self._rank)

    @property
    def settled(self) -> bool:
        return not self._rank_timer.isActive()

    @property
    def current_finding(self) -> Finding | None:
        """The finding, if it is about the result on show."""
        finding = self.finding.value
        return finding if finding and finding.result is self._state.result else None

    @property
    def selected_effect(self) -> SourceEffect | None:
        """The ghosts of the selected bright object, once they are known."""
        finding, ranking = self.current_finding, self.ranking.value
        if finding is None or ranking is None:
            return None
        return next((effect for effect in ranking.effects if effect.source is finding.source), None)

    def jump_to(self, source: GlareSource) -> None:
        """Select a source, and bring it into view."""
        state, result = self._state, self._state.result
        if result is None:
            return
        rows, cols = result.status.shape
        state.viewport.set(Viewport(state.viewport.value.zoom, (source.col + 0.5) / cols, (source.row + 0.5) / rows))
        if state.camera.value and result.sensor.lens:
            state.camera.set(state.camera.value.aimed_at(result.sensor.rays[source.row, source.col] * source.range_m))
        state.selected.set(Pixel(source.row, source.col, source.echo))

    def _follow_result(self) -> None:
        self._state.analysis.cancel("ranking")
        self.ranking.set(None)
        self._rank_timer.stop()
        if self._state.result:
            self._rank_timer.start()
        self._explain()

    def _explain(self) -> None:
        result, pixel = self._state.result, self._state.selected.value
        if result and pixel:
            self._state.analysis.cancel("ranking")
            self._state.analysis.submit("Explaining", partial(_find, result, pixel), self._found, key="finding")
        else:
            self._state.analysis.cancel("finding")
            self._found(None)

    def _found(self, finding: Finding | None) -> None:
        self.finding.set(finding)
        if not self._rank_timer.isActive():
            self._rank()

    def _rank(self) -> None:
        result, finding = self._state.result, self.current_finding
        source = finding.source if finding else None
        if result is None:
            return
        if (source and not self.selected_effect) or (self.ranking_wanted.value and self.ranking.value is None):
            self._state.analysis.submit("Ranking", partial(_rank, result, source), self.ranking.set, key="ranking")
        else:  # So that the first click finds them ready.
            self._state.analysis.submit("Finding sources", lambda _: find_sources(result), key="sources")


def _find(result: Result, pixel: Pixel, job: Job) -> Finding:
    explanation, source = explain_pixel(result, pixel.row, pixel.col), source_at(result, pixel.row, pixel.col)
    slot = pixel.echo
    if source and source.kind == REFLECTOR and slot is None:  # In any other pixel, a ghost is the first question.
        slot = int(result.brightest_echo[pixel.row, pixel.col])
    echo = explanation.echo(slot)
    is_source = (
        source and echo and echo.verdict != Verdict.GHOST and source.mask(result)[pixel.row, pixel.col, echo.slot]
    )
    return Finding(result, explanation, echo, source if is_source or echo is None else None)


def _rank(result: Result, including: GlareSource | None, job: Job) -> Ranking:
    needed = find_sources(result).index(including) + 1 if including else 0
    return Ranking(result, rank_sources(result, limit=max(16, needed), progress=job.progress))
