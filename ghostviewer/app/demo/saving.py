"""The commands that write a report or a video of what is on show."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ghostviewer.app.context import Context
from ghostviewer.app.session.jobs import Job
from ghostviewer.app.session.shown import Shown
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.choosing import ask_save_file
from ghostviewer.core.model.errors import InputError
from ghostviewer.workflows.presenting import video
from ghostviewer.workflows.presenting.story import Story

if TYPE_CHECKING:
    from PIL.Image import Image


_VIDEO_FILES = "Videos (*.mp4 *.webm)"


def save_in_background(state: AppState, path: Path, write: Callable[[Job, list[Path]], object]) -> None:
    """`write` is given the open files, which it must not replace."""
    document, gsf = state.document.value, state.gsf.value
    inputs = [*(document.files if document else ()), *([gsf.path] if gsf and gsf.path else ())]
    state.jobs.submit(f"Saving {path.name}", lambda job: write(job, inputs), lambda _: state.said.emit(f"Saved {path}"))


def current(context: Context, doing: str) -> tuple[Shown, Story] | None:
    """What is on show, unless it is out of date: a file must match the settings that it names."""
    shown = context.state.shown.value
    if shown and shown.result and not context.state.stale.value:
        return shown, Story(shown.result, shown.frame.truth)
    context.state.failed.emit(InputError("The correction is not up to date. Let it finish, or press F5."), doing)
    return None


def save_orbit(context: Context) -> None:
    if found := current(context, "Saving the video"):
        shown, story = found
        pictures = video.orbit_pictures(story, simulated=shown.document.capture.simulated, count=video.ORBIT_PICTURES)
        _save_video(context, shown, "orbit", pictures, video.ORBIT_PICTURES, video.ORBIT_RATE_HZ)


def save_sequence(context: Context) -> None:
    if found := current(context, "Saving the video"):
        shown, story = found
        capture, gsf = shown.document.capture, context.state.gsf.value
        pictures = video.sequence_pictures(capture, gsf.gsf if gsf else None, story.result.settings)
        _save_video(context, shown, "sequence", pictures, len(capture), video.sequence_rate_hz(capture))


def _save_video(
    context: Context, shown: Shown, kind: str, pictures: Iterable["Image"], count: int, rate_hz: float
) -> None:
    path = ask_save_file(
        context.window, f"Save the {kind} as video", f"{Path(shown.document.title).stem}-{kind}.mp4", _VIDEO_FILES
    )
    if path is None:
        return

    def reported(job: Job) -> Iterator["Image"]:
        for index, picture in enumerate(pictures):
            job.progress("", index / count)
            yield picture

    save_in_background(
        context.state,
        path,
        lambda job, inputs: video.save_video(reported(job), path, rate_hz, overwrite=True, inputs=inputs),
    )
