"""Commands that open files. Reading happens beside the window, and nothing changes unless it succeeds."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ghostviewer.app.importing import memory
from ghostviewer.app.session.folders import remember_file
from ghostviewer.app.session.shown import Opened, read_opened
from ghostviewer.app.widgets.choosing import GSF_FILES, ask_file, ask_folder, capture_filter
from ghostviewer.io.errors import ChoiceNeeded
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.workflows.samples import SAMPLE_CAPTURE
from ghostviewer.workflows.session.documents import OpenGsf, read_gsf
from ghostviewer.workflows.session.view_state import WORKSPACE_EXTENSION

if TYPE_CHECKING:
    from ghostviewer.app.shell.main_window import MainWindow


def choose_capture(window: "MainWindow") -> None:
    if path := ask_file(window, "Open a capture", capture_filter(WORKSPACE_EXTENSION)):
        open_path(window, path)


def choose_folder(window: "MainWindow") -> None:
    if path := ask_folder(window, "Open a folder of frames"):
        open_capture(window, path)


def choose_gsf(window: "MainWindow") -> None:
    if path := ask_file(window, "Open a GSF", GSF_FILES):
        open_gsf(window, path)


def close_gsf(window: "MainWindow") -> None:
    """A capture that has its own falls back on that, as it does on the command line."""
    document = window.state.document.value
    window.state.gsf.set(document.own_gsf if document else None)


def open_sample(window: "MainWindow") -> None:
    open_capture(window, SAMPLE_CAPTURE)


def open_path(window: "MainWindow", path: Path, options: ImportOptions | None = None) -> None:
    if path.suffix.lower() == WORKSPACE_EXTENSION:
        from ghostviewer.app.commands.workspaces import open_workspace

        open_workspace(window, path)
    elif _is_gsf(path):
        open_gsf(window, path)
    else:
        open_capture(window, path, options)


def open_dropped(window: "MainWindow", paths: list[Path]) -> None:
    """A capture and its GSF may be dropped together."""
    gsfs, others = [path for path in paths if _is_gsf(path)], [path for path in paths if not _is_gsf(path)]
    if len(others) > 1 or len(gsfs) > 1:
        window.state.said.emit("Drop one capture at a time, or the folder that holds a sequence.")
    elif others and gsfs:
        open_capture(window, others[0], gsf_path=gsfs[0])
    elif paths:
        open_path(window, paths[0])


def open_capture(
    window: "MainWindow",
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
        window.state.open(opened.document, opened.gsf, frame=opened.frame)
        if path != SAMPLE_CAPTURE:
            remember_file(path)
        if ask and window.may_ask and opened.document.capture.sensor.missing:
            window.request("sensor.edit")

    def fail(error: Exception) -> None:
        if ask and window.may_ask and isinstance(error, ChoiceNeeded) and (error.choices or error.option != "variable"):
            from ghostviewer.app.importing.commands import import_file

            import_file(window, path, options, gsf_path)
        else:
            window.state.failed.emit(error, title)

    title = f"Opening {path.name}"
    work = read or partial(read_opened, path, options, gsf_path)
    window.state.loading.submit(title, lambda _: work(), show, on_error=fail, key="capture")


def open_gsf(window: "MainWindow", path: Path) -> None:
    state, capture = window.state, window.state.capture

    def use(gsf: OpenGsf) -> None:
        if state.capture is capture:
            state.gsf.set(gsf)
        else:
            open_gsf(window, path)

    state.loading.submit(f"Opening {path.name}", lambda _: read_gsf(path, capture), use, key="gsf")


def _is_gsf(path: Path) -> bool:
    return path.name.lower().endswith(".gsf.h5")
