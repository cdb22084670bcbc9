"""Picking a return whose distance is known: its pixel on an image, and its peak on that pixel's histogram."""

import numpy as np
from PySide6.QtWidgets import QSpinBox, QWidget

from ghostviewer.app.panels.linked_map import TitledMap
from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.basic import row
from ghostviewer.app.widgets.maps.map_view import Marks
from ghostviewer.app.widgets.plot import Band, Curve, Plot
from ghostviewer.calibration.sensor.known_range import returns_in_pixel
from ghostviewer.core.model.arrays import Array
from ghostviewer.display.picture import picture_of_values, plain_layer
from ghostviewer.workflows.session.view_state import Pixel

_PEAKS = plain_layer("Click a pixel", "counts", "viridis", "log")


class ReturnPicker(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.row, self.col = QSpinBox(prefix="row "), QSpinBox(prefix="column ")
        self.near_bin: float | None = None
        """Where the histogram was clicked; None leaves the choice to the program."""
        self.width_bins, self.rows_per_group = 3.0, 0
        self._counts: Array | None = None
        self.image, self.histogram = TitledMap(), Plot(legend=False)
        self.histogram.set_axes("Bin: click the surface's peak", "Counts", log_y=True)
        self.image.view.clicked.connect(self.pick_pixel)
        self.histogram.clicked.connect(self._pick_bin)
        for box in (self.row, self.col):
            box.valueChanged.connect(lambda: self._pick_bin(None))
        layout = row(self.image, self.histogram, spacing=12)
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def show_frame(self, counts: Array | None, message: str = "") -> None:
        self._counts = counts
        peaks = None if counts is None else picture_of_values(np.asarray(counts).max(-1).astype(float), _PEAKS)
        self.image.show_picture(peaks, message, _PEAKS.title)
        self._pick_bin(None)

    def pick_pixel(self, pixel: Pixel) -> None:
        self.row.setValue(pixel.row)
        self.col.setValue(pixel.col)

    def _pick_bin(self, at: float | None) -> None:
        self.near_bin = at
        pixel, counts, colours = Pixel(self.row.value(), self.col.value()), self._counts, theme.colours.value
        if counts is None or pixel.row >= counts.shape[0] or pixel.col >= counts.shape[1]:
            return self.histogram.show_curves(())
        self.image.view.show_marks(Marks(pixel))
        found = returns_in_pixel(counts, pixel.row, pixel.col, self.width_bins, self.rows_per_group)
        picked = None if at is None else min(found, key=lambda each: abs(each.peak_bin - at), default=None)
        self.near_bin = picked.peak_bin if picked else None
        bands = [
            Band(
                each.peak_bin - self.width_bins / 2,
                each.peak_bin + self.width_bins,
                "Picked" if each is picked else "Glare?" * each.may_be_glare,
                colours.warning if each.may_be_glare and each is not picked else colours.good,
                each is picked,
            )
            for each in found
        ]
        histogram = np.asarray(counts[pixel.row, pixel.col], float)
        curve = Curve("", np.arange(len(histogram) + 1) - 0.5, histogram, colours.accent, "filled")
        last = max((each.peak_bin + 12 * self.width_bins for each in found), default=len(histogram))
        self.histogram.show_curves(
            [curve], bands, x_span=(0, min(last, len(histogram))), y_span=(0.8, 8 * max(histogram.max(), 1))
        )
