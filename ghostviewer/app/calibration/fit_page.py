"""Step 3: fitting, the history of fits, and a GSF seen at any pixel."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QCheckBox, QSpinBox

from ghostviewer.app.calibration.design_dialog import DesignDialog
from ghostviewer.app.calibration.page import MARGINS, ListTable, Page, button
from ghostviewer.app.calibration.spots_page import FRAME_FILES
from ghostviewer.app.calibration.state import CalibrationState
from ghostviewer.app.panels.linked_map import TitledMap
from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.basic import STRETCH, Choice, column, label, plain_tip, row
from ghostviewer.app.widgets.choosing import GSF_FILES, ask_file, ask_files, capture_filter
from ghostviewer.app.widgets.maps.map_view import Marks
from ghostviewer.app.widgets.plot import Curve, Plot
from ghostviewer.calibration import comparison
from ghostviewer.calibration.comparison import SpotProfile
from ghostviewer.calibration.spots.finding import Spot
from ghostviewer.calibration.spots.fit import MOST_COMPONENTS
from ghostviewer.calibration.work import Fit
from ghostviewer.core.analysis.regions import Region
from ghostviewer.display.picture import picture_of_values, plain_layer
from ghostviewer.workflows.session.view_state import Pixel

_HEADINGS = {
    "Fit": "Select one to choose it.",
    "Origin": "What it was fitted to.",
    "Outscatter": "The share of a central spot's light that lands on other pixels.",
    "Error": "The relative standard error of the glare that it predicts.",
    "Components": "Fewer are quicker to prepare.",
}
_OUTSCATTER = plain_layer("Outscatter", "%", "viridis", "linear")
_GLARE = plain_layer("Glare of that source", "", "magma", "log")
_HISTORY_ROWS = 3
_PROFILES = SpotProfile.along_row, SpotProfile.along_column, SpotProfile.by_distance


class FitPage(Page):
    def __init__(self, state: CalibrationState) -> None:
        super().__init__(state)
        self.source: Pixel | None = None
        """The pixel that was clicked; the one under the cursor stands in for it."""
        self._levels = 0.0, 1.0
        self._compared: tuple[Spot | Pixel | None, list[list[Curve]]] | None = None
        """The source of the other side of the comparison, and its curve for each plot."""
        self.fit_spots = button("Fit to the spots", "Fit a GSF to the spots that are used.", self._fit_spots)
        self.components = QSpinBox(minimum=1, maximum=40, value=MOST_COMPONENTS, suffix=" components")
        self.components.setToolTip(plain_tip("At most. More follow a moving edge better, and take longer to prepare."))
        self.fit_open = button("Fit to the open capture", "It needs bright returns.", lambda: self._fit_scenes([]))
        self.fit_files = button("Fit to scenes…", "Captures that hold bright returns.", self._fit_files)
        self.refine, self.delay = QCheckBox("Refine the chosen fit"), QCheckBox("Fit a delay")
        self.refine.setChecked(True)
        self.refine.setToolTip(plain_tip("When off, a fit to scenes starts from nothing."))
        self.delay.setToolTip(plain_tip("For optics whose glare arrives late. Only scenes can show it."))
        self.add_gsf = button("Add a GSF…", "To refine it, or to compare with it.", self._add_gsf)
        self.add_design = button(
            "Add a design…", "A ray-traced map, or a table of scatter against angle.", self._add_design
        )
        self.history = ListTable(_HEADINGS, numbers=(2, 3, 4))
        self.history.setFixedHeight((_HISTORY_ROWS + 1) * self.history.verticalHeader().defaultSectionSize() + 4)
        self.history.itemSelectionChanged.connect(self._choose)
        self.other = Choice({}, "The ratio image and the profiles show the chosen fit against this.")
        self.other.chosen.connect(self.redraw)
        self.sentence = label(role="muted")
        self.sentence.setMinimumWidth(1)
        self.field_map, self.glare_map, self.ratio_map = TitledMap(), TitledMap(), TitledMap()
        self.field_map.view.hovered.connect(self._draw_source)
        self.field_map.view.clicked.connect(self._hold_source)
        self.plots = Plot(), Plot(), Plot()
        self.plots[0].set_axes("Columns from the source", "Glare", log_y=True)
        self.plots[1].set_axes("Rows from the source", "Glare", log_y=True)
        self.plots[2].set_axes("Distance (px)", "Mean glare", log_x=True, log_y=True)

        scenes = row(self.fit_open, self.fit_files, self.refine, self.delay, spacing=10)
        layout = column(
            row(row(self.fit_spots, self.components), scenes, STRETCH, spacing=22),
            self.history,
            row(self.sentence, STRETCH, label("Compare with"), self.other, self.add_gsf, self.add_design),
            row(self.field_map, self.glare_map, self.ratio_map, spacing=12),
            row(*self.plots),
            margins=MARGINS,
            spacing=8,
        )
        layout.setStretch(3, 5)
        layout.setStretch(4, 4)
        self.setLayout(layout)

    def draw(self) -> None:
        work, survey = self.state.work.value, self.state.survey.value
        self.fit_spots.setEnabled(bool(survey and survey.used))
        self.fit_open.setEnabled(self.state.app.capture is not None)
        self.refine.setEnabled(work.fit is not None)
        self.history.show_rows([_row(index, fit) for index, fit in enumerate(work.fits)], work.chosen_fit)
        others = {
            index: f"Fit {index + 1} {fit.file_name}".strip()
            for index, fit in enumerate(work.fits)
            if fit is not work.fit
        }
        self.other.offer(({-1: "The nearest spot"} if survey and survey.used else {}) | others)
        self.other.setEnabled(self.other.count() > 0)
        if work.fit is None:
            self.sentence.setText("")
            self.field_map.show_picture(None, "No GSF has been fitted yet.", _OUTSCATTER.title)
            self.glare_map.show_picture(None, title=_GLARE.title)
            self.ratio_map.show_picture(None, title="Ratio")
            for plot in self.plots:
                plot.show_curves(())
            return
        self.field_map.show_picture(picture_of_values(100 * comparison.outscatter_map(work.fit.gsf), _OUTSCATTER))
        # Scales that stay put let sources be compared, and spare the plots from laying out their axes again.
        rows, cols = work.fit.gsf.shape
        self._levels = comparison.glare_levels(comparison.spread_of(work.fit.gsf, rows // 2, cols // 2))
        self._compared = None
        self._draw_source(None)

    def _draw_source(self, hovered: Pixel | None) -> None:
        work = self.state.work.value
        if work.fit is None:
            return
        gsf, (rows, cols) = work.fit.gsf, work.fit.gsf.shape
        held = self.source if self.source and self.source.row < rows and self.source.col < cols else None
        at = hovered or held or Pixel(rows // 2, cols // 2)
        spread = comparison.spread_of(gsf, at.row, at.col)
        lit = comparison.rows_in_band(work.sensor, gsf, at.row)
        band = (Region(lit[0], 0, lit[1], cols - 1, "Scan band"),) if lit else ()
        self.sentence.setText(
            f"Source at row {at.row}, column {at.col}: outscatter {gsf.outscatter_ratio(at.row, at.col):.1%}. "
            "Point at the left map to move it."
        )
        spots = tuple(Region(down, across, down, across) for down, across in work.fit.spot_positions.tolist())
        self.field_map.view.show_marks(Marks(at, regions=spots))
        self.glare_map.show_picture(picture_of_values(spread.glare, _GLARE, self._levels))
        self.glare_map.view.show_marks(Marks(regions=band))

        source = self._nearest_spot(at) if self.other.value in (None, -1) else at
        if self._compared is None or self._compared[0] is not source:
            self._compared = source, self._compare(source)
        spans = (-cols, cols), (-rows, rows), (1, np.hypot(rows, cols))
        title, (low, high) = f"Fit {work.chosen_fit + 1}", self._levels
        for plot, profile, others, span in zip(self.plots, _PROFILES, self._compared[1], spans, strict=True):
            curve = Curve(title, *profile(spread), theme.colours.value.accent)
            plot.show_curves([*others, curve], x_span=span, y_span=(low / 3, high * 2))

    def _nearest_spot(self, at: Pixel) -> Spot | None:
        survey = self.state.survey.value
        used = [spot for spot in (survey.used if survey else ()) if spot.signal.shape == self.state.work.value.shape]
        return min(used, key=lambda spot: np.hypot(spot.row - at.row, spot.col - at.col), default=None)

    def _compare(self, source: Spot | Pixel | None) -> list[list[Curve]]:
        """Draw the chosen fit's ratio to a spot, or to the other fit at a pixel, and give that side's curves."""
        work = self.state.work.value
        if source is None or work.fit is None:
            self.ratio_map.show_picture(None, "There is nothing to compare with.", "Ratio")
            return [[] for _ in _PROFILES]
        if isinstance(source, Spot):
            title, other = f"The spot at {source.row}, {source.col}", comparison.measured_spread(source)
        else:
            title = f"Fit {self.other.value + 1}"
            other = comparison.spread_of(work.fits[self.other.value].gsf, source.row, source.col)
        ratio = comparison.ratio_image(comparison.spread_of(work.fit.gsf, other.row, other.col), other)
        picture = picture_of_values(ratio, comparison.RATIO_LAYER, comparison.ratio_levels(ratio))
        self.ratio_map.show_picture(picture, title=f"Ratio to {title[0].lower()}{title[1:]}")
        return [[Curve(title, *profile(other), theme.colours.value.muted)] for profile in _PROFILES]

    def _hold_source(self, pixel: Pixel) -> None:
        self.source = pixel
        self._draw_source(None)

    def _choose(self) -> None:
        if (chosen := self.history.currentRow()) not in (-1, self.state.work.value.chosen_fit):
            self.state.edit("Choosing a fit", lambda work: replace(work, chosen_fit=chosen))

    def _fit_spots(self) -> None:
        self.state.fit_spots(self.components.value())

    def _fit_files(self) -> None:
        if paths := ask_files(self, "Captures with bright returns", capture_filter()):
            self._fit_scenes(paths)

    def _fit_scenes(self, paths: list[Path]) -> None:
        self.state.fit_scenes(paths, refine=self.refine.isChecked(), fit_delay=self.delay.isChecked())

    def _add_gsf(self) -> None:
        if path := ask_file(self, "Add a GSF", GSF_FILES):
            self.state.add_gsf(path)

    def _add_design(self) -> None:
        if path := ask_file(self, "A ray-traced map, or a table of scatter", FRAME_FILES):
            DesignDialog(self, partial(self.state.add_design, path)).open()


def _row(index: int, fit: Fit) -> list[str]:
    return [str(index + 1), fit.title, f"{fit.outscatter:.1%}", f"{fit.typical_error:.1%}", str(len(fit.gsf.kernels))]
