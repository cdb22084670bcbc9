"""The import dialog. Every change is tried on the file at once, beside the window's thread."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QInputDialog, QLineEdit, QPushButton, QWidget

from ghostviewer.app.importing import memory
from ghostviewer.app.importing.frame_preview import FramePreview
from ghostviewer.app.importing.layout_form import LayoutForm, in_dialog_words
from ghostviewer.app.importing.readiness import readiness
from ghostviewer.app.importing.sensor_form import SensorForm
from ghostviewer.app.session.jobs import Job, JobQueue
from ghostviewer.app.session.shown import total_counts
from ghostviewer.app.widgets.basic import STRETCH, Choice, column, label, plain_tip, row, set_role
from ghostviewer.app.widgets.choosing import ask_file, ask_save_file, capture_filter
from ghostviewer.app.widgets.errors import describe
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.presets import SENSOR_PRESETS
from ghostviewer.io.checks import shape_text
from ghostviewer.io.description import build_sensor
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.readers import LoadedCapture
from ghostviewer.io.sensor_file import save_sensor
from ghostviewer.workflows.session.import_trial import Attempt, ImportTrial

_BROWSE = object()


def _button(text: str, tip: str) -> QPushButton:
    button = QPushButton(text, autoDefault=False)
    button.setToolTip(plain_tip(tip))
    return button


class ImportDialog(QDialog):
    tried = Signal(object)
    """Each Attempt, once it is on show."""

    def __init__(
        self, parent: QWidget, title: str, trial: ImportTrial, options: ImportOptions, *, recall: bool
    ) -> None:
        """With `recall`, it starts from the answers given for the last file like this one."""
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.trial, self.options = trial, options
        self.attempt: Attempt | None = None
        self.jobs = JobQueue("import", self)
        self._recall, self._accept_when_tried = recall, False
        self._estimating = False
        """An edit cancels the estimate, which then starts again from the edited fields."""

        self.layout_form, self.sensor_form, self.preview = LayoutForm(), SensorForm(), FramePreview()
        self.base = Choice({}, "Fields that you type take the place of this description's.")
        self.estimate = _button("Estimate from this capture", "Find the pulse, dead time and trials from the counts.")
        self.pulse = _button("Pulse from a file…", "A measured pulse, in any format that can be read.")
        self.save = _button("Save the sensor…", "As a TOML file, for other captures and for the command line.")
        self.summary, self.remarks, self.verdict = (
            label("", "muted", wrap=True),
            label("", "muted", wrap=True),
            label(wrap=True),
        )
        self.cautions = label("", "warning", wrap=True)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        self.ok = self.buttons.button(QDialogButtonBox.StandardButton.Ok)
        self._lay_out()

        self.layout_form.edited.connect(self._choose)
        self.sensor_form.edited.connect(self._set_field)
        self.sensor_form.marked.connect(lambda name, mark: self._try(self.options.with_mark(name, mark)))
        self.base.chosen.connect(self._choose_base)
        self.estimate.clicked.connect(self._estimate)
        self.pulse.clicked.connect(self._choose_pulse)
        self.save.clicked.connect(self._save_sensor)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        self.finished.connect(lambda: self.jobs.close(0.2))
        self.preview.show_nothing("Reading…")
        self.layout_form.show_attempt(Attempt(options))
        self.ok.setEnabled(False)
        self._try(options)

    def _lay_out(self) -> None:
        data = QWidget()
        data.setLayout(column(label("Data", "heading"), self.summary, self.layout_form, self.cautions, STRETCH))
        data.setFixedWidth(21 * self.fontMetrics().height())
        data.setVisible(self.trial.path is not None)
        start = row(label("Start from"), self.base)
        start.setStretch(1, 1)
        sensor = QWidget()
        tools = self.estimate, row(self.pulse, self.save), self.remarks
        sensor.setLayout(column(label("Sensor", "heading"), start, self.sensor_form, *tools, STRETCH))
        sensor.setFixedWidth(26 * self.fontMetrics().height())
        body, foot = row(data, self.preview, sensor, spacing=18), row(self.verdict, self.buttons, spacing=18)
        body.setStretch(1, 1)
        foot.setStretch(0, 1)
        self.setLayout(column(body, foot, margins=(16, 14, 16, 14), spacing=10))
        self.resize(min(80 * self.fontMetrics().height(), self.screen().availableSize().width() - 40), 640)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        # Return in a field applies that field, and leaves the dialog open to show what came of it.
        in_field = isinstance(self.focusWidget(), QLineEdit | QComboBox)
        if not (in_field and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)):
            super().keyPressEvent(event)

    def accept(self) -> None:
        """Waits for the last change to be tried, since only options that work may be accepted."""
        self.ok.setFocus()
        self._accept_when_tried = not self.jobs.idle
        if self.jobs.idle and self.attempt and self.attempt.document and self.ok.isEnabled():
            contents = self.attempt.contents
            if self.trial.path and contents and not contents.capture:
                keys = memory.file_key(self.trial.path), memory.likeness_key(self.trial.path, contents)
                memory.remember(self.options, *keys)
            super().accept()

    def _try(self, options: ImportOptions) -> None:
        def work(_: Job) -> tuple[Attempt, Floats | None]:
            attempt = self.trial.attempt(options)
            return attempt, None if attempt.frame is None else total_counts(attempt.frame)

        self.options = options
        self.jobs.submit("Reading", work, lambda outcome: self._show(*outcome), on_error=self._complain, key="try")

    def _show(self, attempt: Attempt, total: Floats | None) -> None:
        recall, self._recall = self._recall, False
        if (
            recall
            and self.trial.path
            and (earlier := memory.recall(memory.likeness_key(self.trial.path, attempt.contents)))
        ):
            self.remarks.setText("These answers are those for the last file like this one.")
            return self._try(earlier)
        is_first, self.attempt, self.options = self.attempt is None, attempt, attempt.options
        self.layout_form.show_attempt(attempt)
        self._offer_bases()
        if attempt.description is not None:
            self.sensor_form.show_description(attempt.description)
        for button in (self.ok, self.estimate, self.save):
            button.setEnabled(attempt.document is not None)
        title = attempt.contents.title if attempt.contents else ""
        self.cautions.clear()
        if attempt.document is None or attempt.frame is None or total is None:
            self.summary.setText(title)
            self.preview.show_nothing("No preview with these answers.")
            self._say(in_dialog_words(attempt.problem), "warning")
        else:
            capture = attempt.document.capture
            how, cautions = (capture.reading, capture.cautions) if isinstance(capture, LoadedCapture) else ("", ())
            self.cautions.setText("\n".join(map(in_dialog_words, cautions)))
            frames = f"{len(capture)} frame{'s' * (len(capture) > 1)} of {shape_text(capture.sensor.shape)}"
            self.summary.setText("\n".join(filter(None, [title, how, frames])))
            self.preview.show_frame(attempt.frame, total, capture.sensor)
            self._say(*readiness(capture.sensor))
        if is_first and self.ok.isEnabled():
            self.ok.setFocus()
        self.tried.emit(attempt)
        if self._estimating and attempt.document:
            self._estimate()
        elif self._accept_when_tried:
            self.accept()
        self._estimating &= attempt.document is not None

    def _say(self, text: str, role: str) -> None:
        self.verdict.setText(text)
        set_role(self.verdict, role)

    def _complain(self, error: Exception) -> None:
        self._accept_when_tried = self._estimating = False
        self._say(in_dialog_words(describe(error)), "warning")

    def _offer_bases(self) -> None:
        chosen = self.options.sensor
        titles: dict[object, str] = {"": "What the file says", **{name: name.upper() for name in SENSOR_PRESETS}}
        self.base.offer({chosen: Path(chosen).name} | titles | {_BROWSE: "A TOML file or a capture…"})
        self.base.show_value(chosen)

    def _choose(self, name: str, value: object) -> None:
        try:
            self._try(self.options.changed(**({"axes": ""} if name in ("variable", "shape") else {}), **{name: value}))
        except InputError as error:
            self._complain(error)

    def _choose_base(self, base: object) -> None:
        if base is _BROWSE and not (base := ask_file(self, "Choose a sensor", capture_filter(".toml"))):
            return self._offer_bases()
        self._try(self.options.changed(sensor=base, fields={}, marks={}))

    def _set_field(self, name: str, texts: dict[str, str]) -> None:
        self._try(self.options.with_fields(texts) if texts else self.options.with_mark(name, "unknown"))

    def _choose_pulse(self) -> None:
        if path := ask_file(self, "Choose a pulse", capture_filter()):
            step_ps, agreed = QInputDialog.getText(self, "Pulse from a file", "Time between its samples (ps):")
            if agreed:
                self._set_field("pulse", {"pulse_file": str(path), "pulse_step_s": f"{step_ps.strip(' ps')}ps"})

    def _estimate(self) -> None:
        def work(job: Job) -> tuple[ImportOptions, list[str]]:
            return self.trial.estimated(options, job.progress)

        def use(outcome: tuple[ImportOptions, list[str]]) -> None:
            self._estimating = False
            self.remarks.setText("\n".join(outcome[1]))
            self._try(outcome[0])

        options, self._estimating = self.options, True
        self._say("Estimating…", "muted")
        self.jobs.submit("Estimating", work, use, on_error=self._complain, key="try")

    def _save_sensor(self) -> None:
        attempt = self.attempt
        assert attempt
        assert attempt.document
        if path := ask_save_file(self, "Save the sensor", "sensor.toml", "Sensors (*.toml)"):
            try:
                sensor = build_sensor(attempt.description or {})
                save_sensor(sensor, path, overwrite=True, inputs=attempt.document.files)
                self._say(f"Saved {path.name}.", "good")
            except InputError as error:
                self._complain(error)
