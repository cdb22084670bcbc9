"""Commands that save and open a workspace, and report on it."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

from ghostviewer.app.context import Context
from ghostviewer.app.session.folders import remember_file
from ghostviewer.app.session.jobs import Job
from ghostviewer.app.session.shown import LoadedFrame, load_frame
from ghostviewer.app.widgets.choosing import SESSION_FILES, WORKSPACE_FILES, ask_file, ask_save_file
from ghostviewer.io.atomic import require_extension
from ghostviewer.workflows.session.case import load_session
from ghostviewer.workflows.session.view_state import WORKSPACE_EXTENSION, View
from ghostviewer.workflows.session.workspace import Workspace, save_workspace

_CELLS = [field.name for field in fields(View) if field.name != "layout"]


def workspace_of(context: Context) -> Workspace:
    state = context.state
    assert state.document.value
    view = View(**{name: getattr(state, name).value for name in _CELLS}, layout=context.dock_area.saved_layout())
    frame, reference = state.frame_index.value, state.reference.value
    return Workspace(state.document.value, state.gsf.value, state.settings.value, frame, reference, view)


def save(context: Context, then: Callable[[], object] = lambda: None) -> None:
    """`then` is called once the file is written."""
    state, workspace, work = context.state, workspace_of(context), context.state.work
    name = Path(workspace.document.title).stem + WORKSPACE_EXTENSION
    if (path := ask_save_file(context.window, "Save the workspace", name, WORKSPACE_FILES)) is None:
        return

    def write(job: Job) -> None:
        require_extension(path, WORKSPACE_EXTENSION)
        save_workspace(workspace, path, overwrite=True)

    def saved(_: None) -> None:
        state.saved_work = work
        remember_file(path)
        state.said.emit(f"Saved {path}")
        then()

    state.jobs.submit(f"Saving {path.name}", write, saved)


def choose_workspace(context: Context) -> None:
    if path := ask_file(context.window, "Open a workspace or a case", SESSION_FILES):
        open_workspace(context, path)


def open_workspace(context: Context, path: Path) -> None:
    state = context.state

    def read(job: Job) -> tuple[Workspace, LoadedFrame]:
        workspace = load_session(path)
        return workspace, load_frame(workspace.document.capture, workspace.frame)

    def show(loaded: tuple[Workspace, LoadedFrame]) -> None:
        workspace, frame = loaded
        with state.one_change():
            state.open(workspace.document, frame=frame)
            state.gsf.set(workspace.gsf)
            state.set_settings(workspace.settings)
            state.reference.set(workspace.reference)
        state.tool.set("ruler" if workspace.view.ruler else "select")
        for name in _CELLS:
            getattr(state, name).set(getattr(workspace.view, name))
        state.saved_work = state.work
        context.dock_area.restore_layout(workspace.view.layout)
        if not workspace.view.layout:  # A command made it.
            held = {"compare": workspace.reference, "objects": workspace.view.corridor, "notes": workspace.view.notes}
            for name in filter(held.get, held):
                context.show_panel(name)
        remember_file(path)

    def ask(loaded: tuple[Workspace, LoadedFrame]) -> None:
        state.when_free_to_leave(None, lambda: show(loaded))

    state.loading.submit(f"Opening {path.name}", read, ask, key="capture")


def save_report_as(context: Context) -> None:
    state, workspace = context.state, workspace_of(context)
    name = f"{Path(workspace.document.title).stem}.html"
    if (path := ask_save_file(context.window, "Save a report", name, "Web pages (*.html)")) is None:
        return

    def write(job: Job) -> None:
        from ghostviewer.workflows.presenting.report import report_of, save_report

        report = report_of(workspace, job.progress)
        save_report(report, path, overwrite=True, inputs=workspace.files)

    state.jobs.submit(f"Saving {path.name}", write, lambda _: state.said.emit(f"Saved {path}"))
