"""Saving a case: choosing its frames, and writing it beside the window."""

from pathlib import Path

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QSpinBox, QWidget

from ghostviewer.app.commands.workspaces import workspace_of
from ghostviewer.app.context import Context
from ghostviewer.app.session.folders import remember_file
from ghostviewer.app.session.jobs import Job
from ghostviewer.app.widgets.basic import STRETCH, column, label, row, tool_button
from ghostviewer.app.widgets.choosing import ask_save_file
from ghostviewer.core.model.progress import by_frame
from ghostviewer.workflows.session.case import frames_held, save_case
from ghostviewer.workflows.session.view_state import CASE_EXTENSION

_FRAMES_AROUND = 10
_CONTENTS = (
    "A case is one file with these frames, the GSF, the parameters, the comparison, and your pins, regions, ruler and "
    "notes. It names none of your folders, and opens anywhere as you leave it. That may take some earlier frames too."
)


class FramesDialog(QDialog):
    """The frame on show is always among those chosen."""

    def __init__(self, parent: QWidget, count: int, shown: int) -> None:
        super().__init__(parent)
        self.setWindowTitle("Save a case")
        self.first, self.last = QSpinBox(maximum=shown), QSpinBox(minimum=shown, maximum=count - 1)
        self.first.setAccessibleName("First frame")
        self.last.setAccessibleName("Last frame")

        def around(frames: int) -> None:
            self.first.setValue(shown - frames)
            self.last.setValue(shown + frames)

        around(_FRAMES_AROUND)
        only = tool_button("This frame", "Only the frame on show.", lambda: around(0))
        every = tool_button("All", f"All {count:,} frames.", lambda: around(count))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Save | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        frames = row(label("Frames"), self.first, label("to"), self.last, STRETCH, only, every)
        self.setLayout(column(label(_CONTENTS, wrap=True), frames, buttons, margins=(14, 14, 14, 12), spacing=12))

    @property
    def frames(self) -> range:
        return range(self.first.value(), self.last.value() + 1)


def choose_case(context: Context) -> None:
    count = len(context.state.capture or ())
    if count == 1:
        return _save(context, range(1))
    dialog = FramesDialog(context.window, count, context.state.frame_index.value)
    dialog.accepted.connect(lambda: _save(context, dialog.frames))
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()


def _save(context: Context, frames: range) -> None:
    state, workspace, work = context.state, workspace_of(context), context.state.work
    name = Path(workspace.document.title).stem + CASE_EXTENSION
    if (path := ask_save_file(context.window, "Save a case", name, f"Cases (*{CASE_EXTENSION})")) is None:
        return

    def write(job: Job) -> None:
        save_case(
            workspace, path, frames=frames, overwrite=True, on_frame=by_frame(job.progress, len(frames_held(frames)))
        )

    def saved(_: None) -> None:
        state.saved_work = work
        remember_file(path)
        state.said.emit(f"Saved {path}")

    state.jobs.submit(f"Saving {path.name}", write, saved)
