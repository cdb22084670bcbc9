"""Following objects from frame to frame."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ghostviewer.core.analysis.objects.finding import Kind, Sighting
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.capture import Capture

_REMEMBERED_FRAMES = 10
_REMEMBERED_S = 1.5
"""A track that is not seen is carried on for this many frames, or for this long if that is longer."""
_SLACK = 0.08
"""Of the range: how far an object may be from where it was expected, besides its own size."""
_FIRST_SLACK = 0.2  # The same, while its speed is not known.
_SIZE_WEIGHT = 0.15  # The cost of being e times as large, where a miss by all the slack costs 1.
_UNSEEN_COST = 0.15  # So that of two tracks that fit alike, the one seen last goes on.
_NEW_COST = 0.3  # Or its wider slack would let a fragment, seen once, take the place of a settled track.
_UNMATCHED_COST = 1.4
_SPEED_MEMORY = 5
"""Speed is taken over this many sightings: the middle of a thing jumps as parts of it are hidden."""
_WALL_M = 2.0


@dataclass(eq=False)
class Track:
    number: int
    kind: Kind
    sightings: dict[int, Sighting] = field(default_factory=dict)
    """By frame, in order."""
    source_track: int | None = None
    """Of a phantom."""
    peak_frame: int = -1
    """Where it covers the most pixels."""
    pixel_frames: int = 0
    """Its pixels, summed over its frames."""

    def add(self, frame: int, seen: Sighting) -> None:
        if not self.sightings or seen.pixels > self.peak.pixels:
            self.peak_frame = frame
        self.sightings[frame] = seen
        self.pixel_frames += seen.pixels

    @property
    def first_frame(self) -> int:
        return next(iter(self.sightings))

    @property
    def last_frame(self) -> int:
        return next(reversed(self.sightings))

    @property
    def peak(self) -> Sighting:
        return self.sightings[self.peak_frame]

    @property
    def name(self) -> str:
        if self.kind == Kind.PHANTOM:
            return f"phantom of source {self.source_track}"
        return f"{'blind zone' if self.kind == Kind.BLIND else self.kind} {self.number}"

    def line(self, frame: int | None = None, *, frames: bool = True) -> str:
        """Such as "phantom wall, 3.1 m wide, frames 3 to 28, cast by source 2". The size is at `frame`, or the peak."""
        seen = self.peak if frame is None else self.sightings[frame]
        first, last = self.first_frame, self.last_frame
        parts = (
            "phantom" + " wall" * (seen.width_m >= _WALL_M) if self.kind == Kind.PHANTOM else self.name,
            f"beyond the {seen.beyond} edge" if seen.beyond else f"{metres(seen.width_m)} wide",
            (f"frames {first} to {last}" if last > first else f"frame {first}") * frames,
            f"cast by source {self.source_track}" if self.source_track else "",
        )
        return ", ".join(filter(None, parts))


def by_importance(tracks: Iterable[Track], frame: int | None = None) -> list[Track]:
    """Phantoms first, and within each kind those that cover the most pixels: in one frame, or over all of theirs.

    Sources go by their phantoms.
    """
    kinds = Kind.PHANTOM, Kind.SOURCE, Kind.BLIND, Kind.OBSTACLE
    pixels = {track: track.pixel_frames if frame is None else track.sightings[frame].pixels for track in tracks}
    cast = {track.source_track: count for track, count in pixels.items()}
    return sorted(pixels, key=lambda track: (kinds.index(track.kind), -cast.get(track.number, 0), -pixels[track]))


def cause_in_frame(tracks: Iterable[Track], frame: int, quantity: str) -> Track | None:
    """What most likely makes a frame bad by one of the summary's quantities: its largest blind zone or phantom."""
    kind = Kind.BLIND if quantity in ("blinded", "doubtful") else Kind.PHANTOM
    present = [track for track in tracks if track.kind == kind and frame in track.sightings]
    return max(present, key=lambda track: track.sightings[frame].pixels, default=None)


def metres(length_m: float) -> str:
    return f"{length_m:.{1 if abs(length_m) >= 1 else 2}f} m"


class Tracker:
    """Takes a capture's frames in order. Its poses and times are used where it has them."""

    def __init__(self, capture: Capture | None = None) -> None:
        self.tracks: list[Track] = []
        """Track n is at n - 1."""
        self._poses = None if capture is None else capture.poses
        times_s = None if capture is None else capture.frame_times_s
        self._times_s = times_s if times_s is not None and (np.diff(times_s) > 0).all() else None
        self._trails: dict[Track, list[tuple[int, Floats]]] = {}
        """Of each track that may go on: its last few frames, and where it was in the world."""
        self._phantom_of: dict[int, Track] = {}
        self._added = Counter[int]()
        """How many frames came before each frame."""

    def add(self, frame: int, sightings: Sequence[Sighting]) -> list[Track]:
        """The track of each sighting."""
        self._added[frame] = len(self._added)
        self._trails = {track: trail for track, trail in self._trails.items() if self._is_recent(trail[-1][0], frame)}
        tracks: dict[int, Track] = {}
        for kind in Kind:
            numbers = [number for number, seen in enumerate(sightings) if seen.kind == kind]
            ours = [sightings[number] for number in numbers]
            if kind == Kind.PHANTOM:
                # A phantom is wherever its source's light falls, so it is known by that source.
                found = [self._phantom_track(tracks[seen.source or 0].number) for seen in ours]
            else:
                found = self._follow(frame, kind, ours)
            for number, track in zip(numbers, found, strict=True):
                tracks[number] = track
                track.add(frame, sightings[number])
        return [tracks[number] for number in range(len(sightings))]

    def _new_track(self, kind: Kind, source_track: int | None = None) -> Track:
        self.tracks.append(Track(len(self.tracks) + 1, kind, source_track=source_track))
        return self.tracks[-1]

    def _phantom_track(self, source_track: int) -> Track:
        if source_track not in self._phantom_of:
            self._phantom_of[source_track] = self._new_track(Kind.PHANTOM, source_track)
        return self._phantom_of[source_track]

    def _time(self, frame: int) -> float:
        return frame if self._times_s is None else float(self._times_s[frame])

    def _pose(self, frame: int) -> Floats:
        return np.eye(4) if self._poses is None else np.asarray(self._poses[frame])

    def _is_recent(self, then: int, now: int) -> bool:
        in_time = self._times_s is not None and self._time(now) - self._time(then) <= _REMEMBERED_S
        return in_time or self._added[now] - self._added[then] <= _REMEMBERED_FRAMES

    def _follow(self, frame: int, kind: Kind, sightings: Sequence[Sighting]) -> list[Track]:
        from scipy.optimize import linear_sum_assignment

        if not sightings:
            return []
        known = [track for track in self._trails if track.kind == kind]
        places = np.array([(*seen.centre_m, seen.width_m, seen.height_m, bool(seen.beyond)) for seen in sightings])
        costs = np.array([self._costs(track, frame, places) for track in known]).reshape(len(known), len(sightings))
        unlike = np.not_equal.outer(
            [track.sightings[track.last_frame].reflective for track in known], [seen.reflective for seen in sightings]
        )
        costs[unlike] = np.inf
        pairs = zip(*linear_sum_assignment(np.minimum(costs, _UNMATCHED_COST)), strict=True)
        matched = {column: known[row] for row, column in pairs if costs[row, column] < _UNMATCHED_COST}
        tracks = [matched.get(number) or self._new_track(kind) for number in range(len(sightings))]
        for track, seen in zip(tracks, sightings, strict=True):
            trail = self._trails.setdefault(track, [])
            trail[:] = [*trail[1 - _SPEED_MEMORY :], (frame, self._pose(frame)[:3] @ (*seen.centre_m, 1))]
        return tracks

    def _costs(self, track: Track, frame: int, places: Floats) -> Floats:
        """How badly each of (sightings, 6) centres, widths, heights and outside flags fits the track."""
        (first, start), (last, end) = self._trails[track][0], self._trails[track][-1]
        seen, pose, is_new = track.sightings[last], self._pose(frame), first == last
        ahead = 0 if is_new else (self._time(frame) - self._time(last)) / (self._time(last) - self._time(first))
        # A new track may stand still in the world, or keep pace with the sensor.
        expected = [(end + ahead * (end - start) - pose[:3, 3]) @ pose[:3, :3], *([np.array(seen.centre_m)] * is_new)]
        centres, sizes, outside = places[:, :3], places[:, 3:5], (places[:, 5] > 0) | bool(seen.beyond)
        size = np.array([seen.width_m, seen.height_m])
        slack_m = (_FIRST_SLACK if is_new else _SLACK) * seen.range_m + np.hypot(*np.minimum(sizes, size).T)
        misses_m = np.min([np.linalg.norm(centres - place, axis=1) for place in expected], axis=0)
        # Of a source out of view, only the range and the side are known.
        range_m = np.linalg.norm(centres, axis=1)
        beside = outside & (centres[:, :2] @ expected[0][:2] > 0) & (misses_m < range_m / 2)
        misses_m[beside] = abs(range_m - np.linalg.norm(expected[0]))[beside]
        growth = abs(np.log((sizes.prod(1) + 1e-6) / (size.prod() + 1e-6))) * ~outside
        unseen = self._added[frame] - self._added[last] > 1
        doubt = _UNSEEN_COST * unseen + _NEW_COST * is_new
        return np.asarray(misses_m / np.maximum(slack_m, 1e-6) + _SIZE_WEIGHT * growth + doubt)
