"""Starting the tour: everything that could stall is done first, beside the window."""

from collections.abc import Iterator
from pathlib import Path

from ghostviewer.app.context import Context
from ghostviewer.app.demo.drive_player import DrivePlayer
from ghostviewer.app.demo.presentation import Presentation
from ghostviewer.app.session.compiling import reporting_compilation
from ghostviewer.app.session.folders import app_folder
from ghostviewer.app.session.jobs import Job
from ghostviewer.app.views.timeline import TimelinePanel
from ghostviewer.core.model.errors import InputError
from ghostviewer.workflows.presenting import drive_cache
from ghostviewer.workflows.presenting.bookmarks import bookmarks_path
from ghostviewer.workflows.presenting.drive import DriveFrame, drive_frames
from ghostviewer.workflows.presenting.story import Story
from ghostviewer.workflows.presenting.tour import STEPS, Tour
from ghostviewer.workflows.samples import SAMPLE_CAPTURE

_Drive = tuple[DriveFrame, Iterator[DriveFrame], int]
"""Its first frame, the rest, and how many there are in all."""


def present(context: Context, photo: Path | None = None) -> None:
    """Present the frame on show, as soon as its correction is up to date. The sample opens with the drive."""
    dock = context.dock_area.docks["timeline"]
    timeline = dock.panel
    if isinstance(timeline, TimelinePanel) and timeline.playing:
        timeline.toggle_playing()
    state, shown = context.state, context.state.shown.value
    if shown is None or state.stale.value:

        def try_again() -> None:
            state.stale.changed.disconnect(try_again)
            present(context, photo)

        state.stale.changed.connect(try_again)
        if shown and state.preview.queue.idle:
            state.correct()
        return
    document, result = shown.document, shown.result
    if result is None:
        context.state.failed.emit(InputError(shown.problem), "Starting the tour")
        return

    def prepare(job: Job) -> tuple[Tour, _Drive | None]:
        with reporting_compilation(job):
            story = Story(result, shown.frame.truth).prepared()
            tour = Tour(story, shown.frame.data, document.title, document.capture.simulated)
            for step in STEPS:
                tour.slide(step)
            if document.path != SAMPLE_CAPTURE:
                return tour, None
            capture = drive_cache.demo_drive(app_folder("cache") / "drive")
            frames = drive_frames(capture)
            return tour, (next(frames), frames, len(capture))

    def begin(prepared: tuple[Tour, _Drive | None]) -> None:
        tour, drive = prepared
        for earlier in filter(Presentation.isVisible, context.window.findChildren(Presentation)):
            earlier.close()
        store = document.path and bookmarks_path(app_folder("data") / "tours", document.path)
        presentation = Presentation(tour, store, context.window, DrivePlayer(*drive) if drive else None)
        context.closed.connect(presentation.close)
        if isinstance(timeline, TimelinePanel):
            # Its survey of the sequence would take the cores from under the tour.
            timeline.set_in_view(False)
            presentation.closed.connect(lambda: timeline.set_in_view(dock.in_view))
        if photo:
            presentation.attach_photo(photo)
        presentation.setGeometry(context.window.screen().geometry())
        presentation.showFullScreen()
        presentation.activateWindow()

    state.loading.submit("Preparing the tour", prepare, begin, key="tour")
