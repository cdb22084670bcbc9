"""Keeping the selection on one object as the frames go by, and going to the worst of them."""

from math import dist

from PySide6.QtCore import QObject

from ghostviewer.app.session.sequence import SequenceSurvey
from ghostviewer.app.session.state import AppState
from ghostviewer.core.analysis.objects import Track, cause_in_frame
from ghostviewer.core.analysis.summary import QUANTITIES, worst_frames
from ghostviewer.core.model.arrays import Integers
from ghostviewer.workflows.session.view_state import Pixel


class Follower(QObject):
    """Sets the state's `selected`, `selected_echoes` and `corridor_check`."""

    def __init__(self, state: AppState, survey: SequenceSurvey, parent: QObject) -> None:
        super().__init__(parent)
        self._state, self._survey = state, survey
        self._pixel: Pixel | None = None
        self._marked: tuple[object, ...] = ()
        for signal in (state.shown.changed, state.selected_track.changed, state.corridor.changed, survey.grew):
            signal.connect(self._follow)
        state.selected.changed.connect(self._let_go)

    @property
    def track(self) -> Track | None:
        """The selected one, once the survey has come to it."""
        number, tracks = self._state.selected_track.value, self._survey.tracks
        return tracks[number - 1] if number and number <= len(tracks) else None

    def select(self, track: Track, frame: int | None = None) -> None:
        """By default in the frame on show or, if it is not there, where it is largest."""
        state = self._state
        if frame is None:
            frame = state.frame_index.value if state.frame_index.value in track.sightings else track.peak_frame
        state.go_to_frame(frame)
        state.selected_track.set(track.number)

    def ranked_frames(self) -> Integers:
        name = self._state.ranked_by.value
        return worst_frames(self._survey.values(name), QUANTITIES[name])

    def cause(self, frame: int) -> Track | None:
        return cause_in_frame(self._survey.tracks, frame, self._state.ranked_by.value)

    def go_to_cause(self, frame: int) -> None:
        self._state.go_to_frame(frame)
        cause = self.cause(frame)
        self._state.selected_track.set(cause.number if cause else None)

    def _let_go(self) -> None:
        if self._state.selected.value != self._pixel:
            self._state.selected_track.set(None)

    def _follow(self) -> None:
        state, shown, examined, track = self._state, self._state.shown.value, self._survey.examined, self.track
        seen = track.sightings.get(shown.frame.index) if track and shown and shown.result else None
        if seen:
            self._pixel = Pixel(seen.row, seen.col, seen.echo if seen.echo >= 0 else None)
            state.selected.set(self._pixel)
        state.corridor_check.set(examined.check if examined and state.corridor.value else None)
        # Until the new frame's objects are found the last marks stay, or they would flicker in play.
        if seen is None or examined is None or examined.objects is None:
            self._marked = ()
            state.selected_echoes.replace(None)
        elif examined.result is state.result and self._marked != (examined, seen):
            self._marked, found = (examined, seen), examined.objects.sightings
            alike = [number for number, each in enumerate(found) if each.kind == seen.kind]
            nearest = min(alike, key=lambda number: dist(found[number].centre_m, seen.centre_m), default=None)
            state.selected_echoes.replace(None if nearest is None else examined.objects.mask(nearest))
