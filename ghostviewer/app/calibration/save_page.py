"""Step 5: labelling and saving the GSF and the sensor."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QDate
from PySide6.QtWidgets import QDateEdit, QFormLayout, QGridLayout, QLineEdit, QSpinBox

from ghostviewer.app.calibration.page import MARGINS, Page, button
from ghostviewer.app.calibration.state import CalibrationState, completed
from ghostviewer.app.widgets.basic import STRETCH, Choice, column, label, row
from ghostviewer.app.widgets.choosing import GSF_FILES, ask_save_file, confirm
from ghostviewer.calibration.exchange import DEFAULT_RADIUS_PX, TableForm, firmware_table
from ghostviewer.calibration.work import ORIENTATIONS, Work
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.gsf_tables import save_firmware_table
from ghostviewer.workflows.calibrating.steps import carried

_DATE_FORMAT = "yyyy-MM-dd"


class SavePage(Page):
    def __init__(self, state: CalibrationState) -> None:
        super().__init__(state)
        self.facts = label(wrap=True)
        self.serial = QLineEdit(placeholderText="A capture from another unit is then questioned")
        self.serial.setMinimumWidth(360)
        self.date = QDateEdit()
        self.date.setDisplayFormat(_DATE_FORMAT)
        for field in (self.serial, self.date):
            field.editingFinished.connect(self._label)
        self.orientation = Choice(ORIENTATIONS, "How the flashlight frames lie against the sensor's captures.")
        self.orientation.chosen.connect(lambda how: state.edit("Turning", lambda work: work.with_orientation(how)))
        form = QFormLayout()
        for title, editor in (("Serial number", self.serial), ("Date", self.date), ("Orientation", self.orientation)):
            form.addRow(title, editor)

        self.save_gsf = button("Save the GSF…", "", self._save_gsf)
        self.save_sensor = button("Save the sensor…", "", self._save_sensor)
        self.use = button("Use the GSF now", "", self._use)
        self.form = Choice(
            {TableForm.RADIAL: "Radial table", TableForm.KERNEL: "Kernel"}, "By distance, or by row and column."
        )
        self.radius = QSpinBox(minimum=1, value=DEFAULT_RADIUS_PX, prefix="out to ", suffix=" px")
        self.form.chosen.connect(self.redraw)
        self.radius.valueChanged.connect(self.redraw)
        self.save_table = button("Save the table…", "As CSV or as a C header.", self._save_table)
        self.table_note = label(role="muted")
        self.gsf_note = label(role="muted")
        actions = QGridLayout()
        for line, (action, note) in enumerate(
            {
                self.save_gsf: self.gsf_note,
                self.save_sensor: label("A TOML file for --sensor, with its estimates and beam spill.", "muted"),
                self.use: label("Correct the capture in the main window with it.", "muted"),
            }.items()
        ):
            actions.addWidget(action, line, 0)
            actions.addWidget(note, line, 1)
        parts = (
            column(label("The GSF", "heading"), self.facts),
            column(label("Stored with it", "heading"), row(form, STRETCH)),
            column(label("Keep it", "heading"), row(actions, STRETCH)),
            column(
                label("For firmware", "heading"), row(self.form, self.radius, self.save_table, STRETCH), self.table_note
            ),
        )
        self.setLayout(column(*parts, STRETCH, margins=MARGINS, spacing=24))
        self.follow(state.gsf_file)

    def draw(self) -> None:
        work, path = self.state.work.value, self.state.gsf_path
        self.facts.setText("\n".join(work.fit.facts()) if work.fit else "No GSF has been fitted yet.")
        self.serial.setText(work.serial)
        self.date.setDate(QDate.fromString(work.date, _DATE_FORMAT))
        self.orientation.show_value(work.orientation)
        self.orientation.setEnabled(bool(work.frames))
        self.save_gsf.setEnabled(work.fit is not None)
        self.use.setEnabled(work.fit is not None)
        self.save_sensor.setEnabled(work.sensor is not None)
        self.save_table.setEnabled(work.fit is not None)
        self.radius.setMaximum(max(max(work.shape or [DEFAULT_RADIUS_PX + 1]) - 1, 1))
        self.table_note.setText("")
        if fit := work.fit:
            form, radius_px = self.form.value, self.radius.value()
            self.state.run(
                "Cutting the table",
                lambda _: firmware_table(fit.gsf, form, radius_px).summary,
                self.table_note.setText,
                queue=self.state.app.analysis,
                key="table",
            )
        self.gsf_note.setText(f"Saved as {path.name}." if path else "A file for --gsf, and for Sensor > Open a GSF.")

    def _label(self) -> None:
        work, serial, date = self.state.work.value, self.serial.text().strip(), self.date.date().toString(_DATE_FORMAT)
        if (serial, date) != (work.serial, work.date):
            self.state.edit("Labelling", lambda work: replace(work, serial=serial, date=date))

    def _trusted(self, go_ahead: str) -> bool:
        fit = self.state.work.value.fit
        faults = fit.faults(self.state.survey.value) if fit else []
        return not faults or confirm(self, f"This GSF is not fit to use: {faults[0]}.", go_ahead)

    def _save_gsf(self) -> None:
        self._label()
        name = f"{self.state.work.value.file_stem}.gsf.h5"
        if self._trusted("Save it anyway") and (path := ask_save_file(self, "Save the GSF", name, GSF_FILES)):
            self.state.save_gsf(path)

    def _save_sensor(self) -> None:
        self._label()
        if path := ask_save_file(
            self, "Save the sensor", f"{self.state.work.value.file_stem}.toml", "Sensors (*.toml)"
        ):
            self.state.save_sensor(path)

    def _save_table(self) -> None:
        self._label()
        form, radius_px, kinds = self.form.value, self.radius.value(), "C headers (*.h);;CSV (*.csv)"
        name = f"{self.state.work.value.file_stem}-{form}.h"
        if self._trusted("Save it anyway") and (path := ask_save_file(self, "Save the table", name, kinds)):

            def write(work: Work, inputs: list[Path]) -> None:
                gsf = work.finished_gsf()
                save_firmware_table(
                    firmware_table(gsf, form, radius_px), path, serial=gsf.serial, overwrite=True, inputs=inputs
                )

            self.state.save(path, write)

    def _use(self) -> None:
        self._label()
        if not self._trusted("Use it anyway"):
            return
        app, path = self.state.app, self.state.gsf_path
        try:
            gsf = self.state.work.value.finished_gsf()
            app.set_gsf(carried(gsf, app.capture) if app.capture else gsf, path.name if path else "Unsaved fit", path)
            if app.capture and (capture := completed(app.capture, self.state.work.value.sensor)) is not app.capture:
                app.set_sensor(capture.sensor)
        except InputError as error:
            self.state.failed.emit(error, "Using the GSF")
        else:
            self.state.said.emit("The main window now uses this GSF.")
