"""Commands that open files. Reading happens beside the window, and nothing changes unless it succeeds."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from ghostviewer.app.context import Context
from ghostviewer.app.importing import memory
from ghostviewer.app.session.folders import remember_file
from ghostviewer.app.session.shown import Opened, read_opened
from ghostviewer.app.widgets.choosing import GSF_FILES, ask_file, ask_folder, capture_filter
from ghostviewer.io.errors import ChoiceNeeded
from ghostviewer.io.gsf_file import WORK_SUFFIX
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.workflows.samples import SAMPLE_CAPTURE
from ghostviewer.workflows.session.documents import OpenGsf, read_gsf
from ghostviewer.workflows.session.view_state import SESSION_EXTENSIONS


def choose_capture(context: Context) -> None:
    if path := ask_file(context.window, "Open a capture", capture_filter(*SESSION_EXTENSIONS)):
        open_path(context, path)


def choose_folder(context: Context) -> None:
    if path := ask_folder(context.window, "Open a folder of frames"):
        open_capture(context, path)


def choose_gsf(context: Context) -> None:
    if path := ask_file(context.window, "Open a GSF", GSF_FILES):
        open_gsf(context, path)


def close_gsf(context: Context) -> None:
    """A capture that has its own falls back on that, as it does on the command line."""
    document = context.state.document.value
    context.state.gsf.set(document.own_gsf if document else None)


def open_sample(context: Context) -> None:
    open_capture(context, SAMPLE_CAPTURE)


def open_path(context: Context, path: Path, options: ImportOptions | None = None) -> None:
    if path.suffix.lower() in SESSION_EXTENSIONS:
        from ghostviewer.app.commands.workspaces import open_workspace

        open_workspace(context, path)
    elif path.name.lower().endswith(WORK_SUFFIX):
        from ghostviewer.app.calibration.window import resume

        resume(context, path)
    elif _is_gsf(path):
        open_gsf(context, path)
    else:
        open_capture(context, path, options)


def open_dropped(context: Context, paths: list[Path]) -> None:
    """A capture and its GSF may be dropped together."""
    gsfs, others = [path for path in paths if _is_gsf(path)], [path for path in paths if not _is_gsf(path)]
    if len(others) > 1 or len(gsfs) > 1:
        context.state.said.emit("Drop one capture at a time, or the folder that holds a sequence.")
    elif others and gsfs:
        open_capture(context, others[0], gsf_path=gsfs[0])
    elif paths:
        open_path(context, paths[0])


def open_capture(
    context: Context,
    path: Path,
    options: ImportOptions | None = None,
    *,
    gsf_path: Path | None = None,
    read: Callable[[], Opened] | None = None,
    ask: bool = True,
) -> None:
    """`read` stands in for reading the files, where that has begun already.

    With `ask`, the import dialog opens if the file is ambiguous or lacks the sensor's timing.
    """
    if options is None and read is None:
        options = memory.recall(memory.file_key(path))

    def show(opened: Opened) -> None:
        context.state.open(opened.document, opened.gsf, frame=opened.frame)
        if path != SAMPLE_CAPTURE:
            remember_file(path)
        if ask and context.may_ask and opened.document.capture.sensor.missing:
            context.request("sensor.edit")

    def replace_open_one(opened: Opened) -> None:
        context.state.when_free_to_leave(opened.document, partial(show, opened))

    def fail(error: Exception) -> None:
        if (
            ask
            and context.may_ask
            and isinstance(error, ChoiceNeeded)
            and (error.choices or error.option != "variable")
        ):
            import_file(context, path, options, gsf_path)
        else:
            context.state.failed.emit(error, title)

    title = f"Opening {path.name}"
    work = read or partial(read_opened, path, options, gsf_path)
    context.state.loading.submit(title, lambda _: work(), replace_open_one, on_error=fail, key="capture")


def import_file(
    context: Context, path: Path, options: ImportOptions | None = None, gsf_path: Path | None = None
) -> None:
    """What is open stays open until the dialog is accepted."""
    from ghostviewer.app.importing.dialog import ImportDialog
    from ghostviewer.workflows.session.import_trial import ImportTrial

    options = (options or ImportOptions()).with_paths(lambda name: str(Path(name).absolute()))
    dialog = ImportDialog(
        context.window, f"Import {path.name}", ImportTrial(path), options, recall=options == ImportOptions()
    )
    dialog.accepted.connect(lambda: open_capture(context, path, dialog.options, gsf_path=gsf_path, ask=False))
    dialog.open()


def open_gsf(context: Context, path: Path) -> None:
    state, capture = context.state, context.state.capture

    def use(gsf: OpenGsf) -> None:
        if state.capture is capture:
            state.gsf.set(gsf)
        else:
            open_gsf(context, path)

    state.loading.submit(f"Opening {path.name}", lambda _: read_gsf(path, capture), use, key="gsf")


def _is_gsf(path: Path) -> bool:
    return path.name.lower().endswith(".gsf.h5")
