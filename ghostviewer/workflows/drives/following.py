"""Following a capture's objects through its frames, and the table of them."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from ghostviewer.core.analysis.objects import Corridor, Track, Tracker, check_corridor, find_objects
from ghostviewer.core.analysis.summary import corridor_figures, frame_figures
from ghostviewer.core.model.capture import Capture, Frame
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.progress import Progress, by_frame, unreported
from ghostviewer.core.model.result import Result
from ghostviewer.core.model.settings import Settings
from ghostviewer.core.pipeline.corrector import Corrector

OBJECT_COLUMNS = (
    *("frame", "track", "kind", "pixels", "x", "y", "z", "source_track"),
    *("width_m", "height_m", "range_m", "row", "col", "beyond_edge"),
)


@dataclass(frozen=True, eq=False)
class Followed:
    tracks: list[Track]
    figures: dict[int, dict[str, float]]
    """By frame, and by the names of `QUANTITIES`. The corridor's are there if one was given."""


def results_of(capture: Capture, corrector: Corrector, frames: Sequence[int]) -> Iterator[tuple[int, Frame, Result]]:
    """The next frame is read while this one is worked on."""
    with ThreadPoolExecutor(1, "ghostviewer-reader") as reader:
        ahead = [reader.submit(capture.frame, index) for index in frames[:1]]
        for position, index in enumerate(frames):
            frame = ahead.pop().result()
            ahead += [reader.submit(capture.frame, following) for following in frames[position + 1 : position + 2]]
            yield index, frame, corrector.correct_frame(capture, index, frame=frame)


def chosen_frames(capture: Capture, frames: slice) -> range:
    if not (chosen := range(len(capture))[frames]):
        raise InputError(f"it has none of the frames asked for; its frames are 0 to {len(capture) - 1}")
    return chosen


def follow_objects(
    capture: Capture,
    gsf: Gsf | None = None,
    settings: Settings | None = None,
    *,
    frames: slice = slice(None),
    corridor: Corridor | None = None,
    progress: Progress = unreported,
) -> Followed:
    """Correct these frames and follow their objects. The GSF is by default the capture's own."""
    chosen, tracker, figures = chosen_frames(capture, frames), Tracker(capture), {}
    for index, _, result in results_of(
        capture, Corrector(capture.sensor, gsf or capture.gsf, settings=settings), chosen
    ):
        objects = find_objects(result)
        tracker.add(index, objects.sightings)
        figures[index] = frame_figures(result)
        if corridor:
            figures[index] |= corridor_figures(check_corridor(result, corridor, ground=objects.ground))
        by_frame(progress, len(chosen))(len(figures) - 1)
    return Followed(tracker.tracks, figures)


def object_rows(tracks: Iterable[Track]) -> Iterator[Sequence[object]]:
    """The headings, and a row for each object and frame."""
    yield OBJECT_COLUMNS
    for frame, _, track in sorted((at, each.number, each) for each in tracks for at in each.sightings):
        seen = track.sightings[frame]
        x, y, z, *sizes = (round(each, 4) for each in (*seen.centre_m, seen.width_m, seen.height_m, seen.range_m))
        what = frame, track.number, track.kind.value, seen.pixels
        yield *what, x, y, z, track.source_track or "", *sizes, seen.row, seen.col, seen.beyond
