"""Step 6: holding this unit, or a lot of them, against limits, and the certificate."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QLineEdit

from ghostviewer.app.calibration.page import MARGINS, ListTable, Page, button
from ghostviewer.app.calibration.state import CalibrationState
from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.basic import STRETCH, column, label, row, set_role
from ghostviewer.app.widgets.choosing import ask_file, ask_files, ask_folder, ask_save_file
from ghostviewer.app.widgets.plot import Curve, Plot
from ghostviewer.calibration.fitness import sentence
from ghostviewer.calibration.qualifying.verdict import ASSUMED_FIELD_DEGREES, Qualification
from ghostviewer.workflows.calibrating.certificate import LOT_HEADINGS, save_certificate
from ghostviewer.workflows.calibrating.lot import Lot

_CHECK_HEADINGS = dict.fromkeys(("Check", "Measured", "Limit", "Result", "Remark"), "")
_UNIT_FILES = "GSFs, spot files and calibrations (*.h5);;All files (*)"


class QualifyPage(Page):
    def __init__(self, state: CalibrationState) -> None:
        super().__init__(state)
        self.judging = judging = state.judging
        self.choose_limits = button(
            "Limits…", "A TOML file, such as one that says max_outscatter = 0.1.", self._choose_limits
        )
        self.add_files = button(
            "A lot from files…", "GSFs, spot files or saved calibrations, one a unit.", self._lot_files
        )
        self.add_folder = button("A lot from a folder…", "A folder that holds several units.", self._lot_folder)
        self.this_unit = button("This unit", "Judge the chosen fit in place of the lot.", lambda: judging.units.set(()))
        self.verdict, self.remark = label(role="heading"), label(wrap=True)
        self.lot_table, self.checks = ListTable(dict.fromkeys(LOT_HEADINGS, "")), ListTable(_CHECK_HEADINGS)
        self.lot_table.itemSelectionChanged.connect(self._draw_unit)
        self.glare_plot, self.gap_plot = Plot(), Plot()
        self.glare_plot.set_axes("Angle from the source (degrees)", "Highest glare in a pixel (dB)", log_x=True)
        self.gap_plot.set_axes("Range (m)", "Least gap from a sign to a dark target (m)")
        self.operator = QLineEdit(placeholderText="Who measured")
        self.conditions = QLineEdit(placeholderText="Temperature, lamp, window")
        self.save = button("Save the certificate…", "One web page, with the inputs' checksums.", self._save)
        signing = row(label("Operator"), self.operator, label("Conditions"), self.conditions, self.save)
        signing.setStretch(1, 1)
        signing.setStretch(3, 2)
        top = row(self.choose_limits, self.this_unit, self.add_files, self.add_folder, STRETCH, self.verdict)
        plots = row(self.glare_plot, self.gap_plot, spacing=16)
        layout = column(top, self.lot_table, self.checks, self.remark, plots, signing, margins=MARGINS, spacing=8)
        layout.setStretch(1, 2)
        layout.setStretch(4, 3)
        self.setLayout(layout)
        self.follow(judging.lot, judging.limits, judging.units, judging.trouble)

    def draw(self) -> None:
        lot, limits, colours = self.judging.lot.value, self.judging.limits.value, theme.colours.value
        self.choose_limits.setText(f"Limits: {limits.name}…".replace("&", "&&") if limits else "Choose the limits…")
        self.this_unit.setVisible(bool(self.judging.units.value))
        self.verdict.setText(lot.summary if lot else "")
        set_role(self.verdict, "good" if lot and lot.passed else "warning")
        self.save.setEnabled(lot is not None)
        units = lot.units if lot else ()
        dots = [QColor(colours.good if unit.passed and not unit.outlier else colours.warning) for unit in units]
        self.lot_table.show_rows(
            lot.rows() if lot else [], min(max(self.lot_table.currentRow(), 0), len(units) - 1), dots
        )
        self.lot_table.setVisible(len(units) > 1)
        self._draw_unit()

    def _draw_unit(self) -> None:
        lot, colours = self.judging.lot.value, theme.colours.value
        unit = lot.units[min(max(self.lot_table.currentRow(), 0), len(lot.units) - 1)] if lot else None
        found = unit.qualification if unit else None
        checks = found.checks if found else ()
        rows = [
            [each.title, each.measured, each.limit, "Pass" if each.passed else "Fail", each.remark] for each in checks
        ]
        self.checks.show_rows(rows, -1, [QColor(colours.good if each.passed else colours.warning) for each in checks])
        self.checks.fit_height()
        if lot and found:
            assumed = f"with no lens described, angles and gaps assume a field {ASSUMED_FIELD_DEGREES}° wide"
            remarks = [*found.doubts, *[assumed] * found.lens_assumed]
            self._draw_plots(found, lot)
        else:
            remarks = [unit.reason] if unit else [self.judging.trouble.value] * bool(self.judging.trouble.value)
            for plot in (self.glare_plot, self.gap_plot):
                plot.show_curves(())
        self.remark.setText(" ".join(map(sentence, remarks)))
        set_role(self.remark, "warning")

    def _draw_plots(self, found: Qualification, lot: Lot) -> None:
        colours, degrees = theme.colours.value, found.envelope.degrees
        curves = [Curve("This unit", degrees, found.envelope.db, colours.accent)]
        if mask := lot.limits.mask:
            limit_db = np.interp(degrees, mask.degrees, mask.max_db, np.nan, np.nan)
            curves.append(Curve("Mask", degrees, limit_db, colours.warning, "dashed"))
        self.glare_plot.show_curves(curves)
        gaps = np.array([(each.range_m, each.raw_m, each.corrected_m) for each in found.clearances])
        range_m, raw_m, corrected_m = np.where(np.isfinite(gaps), gaps, np.nan).T
        self.gap_plot.show_curves(
            [
                Curve("Uncorrected", range_m, raw_m, colours.muted),
                Curve("Corrected", range_m, corrected_m, colours.accent),
            ],
            x_span=(0, float(range_m.max())),
            message="" if np.isfinite(corrected_m).any() else "The target is seen nowhere beside the sign.",
        )

    def _choose_limits(self) -> None:
        if path := ask_file(self, "The limits", "Limits (*.toml)"):
            self.judging.choose_limits(path)

    def _lot_files(self) -> None:
        if paths := ask_files(self, "The units of a lot", _UNIT_FILES):
            self.judging.units.set(tuple(paths))

    def _lot_folder(self) -> None:
        if folder := ask_folder(self, "A folder of units"):
            self.judging.units.set((folder,))

    def _save(self) -> None:
        name, lot = f"{self.state.work.value.file_stem}-certificate.html", self.judging.lot.value
        if lot and (path := ask_save_file(self, "Save the certificate", name, "Web pages (*.html)")):
            signed, target = replace(lot, operator=self.operator.text(), conditions=self.conditions.text()), Path(path)
            self.state.save(target, lambda _, inputs: save_certificate(signed, target, overwrite=True, inputs=inputs))
