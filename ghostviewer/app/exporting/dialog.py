"""The export dialog. It runs the same batch as the command line, with the settings on show."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QDialogButtonBox, QDoubleSpinBox, QFormLayout

from ghostviewer.app.context import Context
from ghostviewer.app.session.folders import preferences
from ghostviewer.app.session.jobs import Job
from ghostviewer.app.widgets.basic import STRETCH, Choice, column, label, set_role
from ghostviewer.app.widgets.choosing import ask_save_file, confirm
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.progress import by_frame
from ghostviewer.core.pipeline.method_table import METHODS
from ghostviewer.io.atomic import AlreadyThere
from ghostviewer.io.capture_file import save_capture
from ghostviewer.io.outputs.records import ExportChoices
from ghostviewer.io.outputs.writers import WRITERS, Writer
from ghostviewer.workflows.batch.plan import Batch
from ghostviewer.workflows.batch.run import BatchReport, run_batch
from ghostviewer.workflows.batch.sources import OpenedSource
from ghostviewer.workflows.session.documents import Document, OpenGsf

_REMEMBERED_FORMAT = "export_format"


class ExportDialog(QDialog):
    def __init__(self, context: Context, document: Document) -> None:
        super().__init__(context.window)
        self.setWindowTitle("Export")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._context, self._document = context, document
        count, index = len(document.capture), context.state.frame_index.value
        self.format = Choice({writer: f"{writer.title} ({writer.extensions[0]})" for writer in WRITERS})
        self.format.setCurrentText(str(preferences().value(_REMEMBERED_FORMAT, "PLY point cloud (.ply)")))
        self.frames = Choice({index: f"Frame {index}", "all": f"All {count} frames"})
        self.echoes = Choice({"best": "Each pixel's best", "all": "All that are kept"})
        self.ghosts = QCheckBox("Write ghosts too, marked as such")
        self.axes = Choice({False: "Camera: x right, y down, z forward", True: "Z up: x forward, y left"})
        self.unit = QDoubleSpinBox(suffix=" mm", decimals=2, minimum=0.01, maximum=1000, value=1)
        self.note = label(wrap=True)
        self.note.setMinimumHeight(4 * self.fontMetrics().lineSpacing())
        self.note.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.go = self.buttons.addButton("Export…", QDialogButtonBox.ButtonRole.AcceptRole)

        self._form = QFormLayout()
        rows = {"Format": self.format, "Frames": self.frames, "Echoes": self.echoes, "": self.ghosts, "Axes": self.axes}
        for title, widget in {**rows, "One step": self.unit}.items():
            self._form.addRow(title, widget)
        self._form.setRowVisible(self.frames, count > 1)
        self.setLayout(column(self._form, self.note, STRETCH, self.buttons, margins=(16, 14, 16, 14), spacing=12))
        self.setMinimumWidth(28 * self.fontMetrics().height())
        for box in (self.format, self.frames):
            box.chosen.connect(self._follow_format)
        self.buttons.accepted.connect(self._export)
        self.buttons.rejected.connect(self.reject)
        self._follow_format()

    def _follow_format(self) -> None:
        writer: Writer = self.format.value
        for widget in (self.echoes, self.ghosts):
            self._form.setRowVisible(widget, writer.holds_points)
        self._form.setRowVisible(self.axes, writer.holds_points and not writer.always_z_up)
        self._form.setRowVisible(self.unit, writer.module == "png")
        note, problem = (
            writer.summary + " One file a frame." * (self.frames.value == "all" and not writer.holds_sequence),
            "",
        )
        try:
            writer.require_sensor(self._document.capture.sensor)
        except InputError as error:
            problem = f"{str(error)[0].upper()}{str(error)[1:]}."
        state = self._context.state
        keeps_ghosts = state.gsf.value is None and METHODS[state.settings.value.method].needs_gsf
        self.note.setText(problem or "There is no GSF, so the ghosts are not removed. " * keeps_ghosts + note)
        set_role(self.note, "warning" if problem or keeps_ghosts else "muted")
        self.go.setEnabled(not problem)

    def _export(self) -> None:
        writer, state, document = self.format.value, self._context.state, self._document
        kinds = f"{writer.title} ({' '.join(f'*{each}' for each in writer.extensions)})"
        path = ask_save_file(
            self, "Export", f"{document.capture.name or 'capture'}-corrected{writer.extensions[0]}", kinds
        )
        if path is None:
            return
        preferences().setValue(_REMEMBERED_FORMAT, self.format.currentText())
        choices = ExportChoices(png_unit_mm=self.unit.value())
        if writer.holds_points:
            choices = ExportChoices(self.echoes.value, self.ghosts.isChecked(), self.axes.value)
        gsf, frame = state.gsf.value, self.frames.value
        source = OpenedSource(document.capture, gsf.gsf if gsf else None, _inputs(document, gsf))
        frames = slice(None) if frame == "all" else slice(frame, frame + 1)
        _start(self._context, Batch([source], path, state.settings.value, choices, frames, resumable=False))
        self.accept()


def _inputs(document: Document, gsf: OpenGsf | None) -> tuple[Path, ...]:
    return (*document.files, gsf.path) if gsf and gsf.path else document.files


def _start(context: Context, batch: Batch) -> None:
    title = f"Exporting {batch.output.name}"

    def work(job: Job) -> BatchReport:
        return run_batch(batch, job.progress)

    def report(outcome: BatchReport) -> None:
        context.state.said.emit(outcome.headline)
        if outcome.errors:
            context.state.failed.emit(InputError("\n".join(outcome.errors[:10])), "Exporting some frames")

    def fail(error: Exception) -> None:
        if not isinstance(error, AlreadyThere):
            context.state.failed.emit(error, title)
        # The file dialog has asked about the chosen name, but not about numbered files.
        elif Path(error.path) == batch.output or confirm(
            context.window, f"{error.path} exists already.", "Replace the earlier export"
        ):
            _start(context, replace(batch, overwrite=True))

    context.state.jobs.submit(title, work, report, on_error=fail)


def export(context: Context) -> None:
    assert context.state.document.value
    ExportDialog(context, context.state.document.value).open()


def save_as_capture(context: Context) -> None:
    """With its sensor as described now, and the GSF in use."""
    document, gsf = context.state.document.value, context.state.gsf.value
    assert document
    if path := ask_save_file(
        context.window, "Save as a capture file", f"{document.capture.name or 'capture'}.h5", "Captures (*.h5)"
    ):
        capture = replace(document.capture, gsf=gsf.gsf if gsf else None)
        save = partial(save_capture, capture, path, overwrite=True, inputs=_inputs(document, gsf))
        context.state.jobs.submit(
            f"Saving {path.name}",
            lambda job: save(on_frame=by_frame(job.progress, len(capture))),
            lambda _: context.state.said.emit(f"Saved {path}"),
        )
