"""What the frame on show says of its calibration and its sensor, and a way to keep that."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox

from ghostviewer.app.context import Context
from ghostviewer.app.widgets.basic import STRETCH, Table, column, label
from ghostviewer.app.widgets.choosing import ask_save_file
from ghostviewer.core.explain.fit import explain_fit, sensor_as_seen
from ghostviewer.io.description import SENSOR_FIELDS
from ghostviewer.io.sensor_file import save_sensor
from ghostviewer.workflows.calibrating.steps import stored_sensor

_COLUMNS = {"Sensor": "A field of its description.", "Described": "", "This frame shows": ""}
_RESHAPED = "To save a sensor file, open the capture as it is stored: a sensor file describes it that way."


class ModelFitDialog(QDialog):
    """It follows the frame on show."""

    def __init__(self, context: Context) -> None:
        super().__init__(context.window)
        self.setWindowTitle("Model fit")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._state = context.state
        self.grade, self.text, self.note = label(role="heading"), label(wrap=True), label(role="muted", wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.table = Table(_COLUMNS)
        self.table.setSelectionMode(Table.SelectionMode.NoSelection)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        self.use = buttons.addButton("Use for this capture", QDialogButtonBox.ButtonRole.ActionRole)
        self.save = buttons.addButton("Save as a sensor file…", QDialogButtonBox.ButtonRole.ActionRole)
        self.use.clicked.connect(self._use)
        self.save.clicked.connect(self._save)
        parts = self.grade, self.text, self.table, self.note, STRETCH, buttons
        self.setLayout(column(*parts, margins=(16, 14, 16, 14), spacing=10))
        self.setMinimumWidth(36 * self.fontMetrics().height())
        self._state.stale.changed.connect(self._draw)
        self._state.shown.watch(self._draw)

    def _draw(self) -> None:
        result, capture = self._state.result, self._state.capture
        report = explain_fit(result) if result else None
        self.grade.setText(f"Model fit: {report.grade}" if report else "Nothing is corrected yet")
        self.text.setText("\n\n".join((report.sentence, *report.warnings, *report.findings)) if report else "")
        differences = [(_title(name), *values) for name, *values in report.differences] if report else []
        self.table.fill(differences)
        self.table.fit_height()
        self.table.setVisible(bool(differences))
        reshaped = capture is not None and stored_sensor(capture) is not capture.sensor
        current = result is not None and not self._state.stale.value
        self.use.setEnabled(current and bool(differences))
        self.save.setEnabled(current and not reshaped)
        agrees = "The frame agrees with the sensor's description." if result and result.fit and not differences else ""
        self.note.setText(_RESHAPED if reshaped and differences else agrees)

    def _use(self) -> None:
        if result := self._state.result:
            self._state.set_sensor(sensor_as_seen(result))
            self._state.said.emit("This capture's sensor is now as the frame shows it. Its file is not changed.")

    def _save(self) -> None:
        state, result, document = self._state, self._state.result, self._state.document.value
        assert result
        assert document
        name = f"{Path(document.title).stem}.sensor.toml"
        if path := ask_save_file(self, "Save the sensor", name, "Sensors (*.toml)"):
            state.jobs.submit(
                f"Saving {path.name}",
                lambda _: save_sensor(sensor_as_seen(result), path, overwrite=True, inputs=document.files),
                lambda _: state.said.emit(f"Saved {path}. Choose it as the sensor when you open other captures."),
            )


def _title(field: str) -> str:
    return SENSOR_FIELDS[field].title if field in SENSOR_FIELDS else field.replace("_", " ").capitalize()


def show_model_fit(context: Context) -> None:
    dialog = context.window.findChild(ModelFitDialog) or ModelFitDialog(context)
    dialog.show()
    dialog.raise_()
