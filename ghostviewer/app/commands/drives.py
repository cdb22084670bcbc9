"""Commands about a whole drive."""

from pathlib import Path

from ghostviewer.app.context import Context
from ghostviewer.app.session.jobs import Job
from ghostviewer.app.views.timeline import TimelinePanel
from ghostviewer.app.widgets.choosing import ask_save_file
from ghostviewer.core.analysis.objects import Corridor
from ghostviewer.io.atomic import atomic_write
from ghostviewer.io.outputs.spreadsheet import write_csv
from ghostviewer.workflows.drives.following import follow_objects, object_rows


def next_worst(context: Context) -> None:
    panel = context.show_panel("timeline")
    assert isinstance(panel, TimelinePanel)
    panel.go_to_next_worst()


def toggle_corridor(context: Context) -> None:
    corridor = context.state.corridor
    corridor.set(None if corridor.value else Corridor())
    if corridor.value:
        context.show_panel("objects")


def save_objects(context: Context) -> None:
    state, request = context.state, context.state.request
    assert request
    document, gsf = request.document, request.gsf
    name = f"{Path(document.title).stem}-objects.csv"
    if (path := ask_save_file(context.window, "Save the objects", name, "CSV (*.csv)")) is None:
        return

    def write(job: Job) -> None:
        with atomic_write(path, overwrite=True, inputs=document.files) as temporary:
            followed = follow_objects(
                document.capture,
                gsf.gsf if gsf else None,
                request.settings,
                progress=job.progress,
            )
            write_csv(temporary, object_rows(followed.tracks))

    state.jobs.submit(f"Saving {path.name}", write, lambda _: state.said.emit(f"Saved {path}"))
