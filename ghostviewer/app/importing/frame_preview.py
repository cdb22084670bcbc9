"""A frame's intensity image, and the histogram of the pixel under the cursor."""

import numpy as np
from PySide6.QtWidgets import QWidget

from ghostviewer.app.panels.linked_map import TitledMap
from ghostviewer.app.widgets.basic import column
from ghostviewer.app.widgets.histogram_plot import HistogramPlot
from ghostviewer.app.widgets.maps.map_view import Marks
from ghostviewer.core.analysis.traces import Traces, axis_units
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.capture import EchoList, Frame
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.display.picture import picture_of_values, plain_layer
from ghostviewer.workflows.session.view_state import Pixel

_INTENSITY = plain_layer("Intensity", "counts", "grey", "log")


class FramePreview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.map, self.plot = TitledMap(), HistogramPlot(legend=False)
        self._shown: tuple[Frame, Sensor] | None = None
        self._pixel = Pixel(0, 0)
        layout = column(self.map, self.plot)
        layout.setStretch(0, 3)
        layout.setStretch(1, 2)
        self.setLayout(layout)
        self.map.view.hovered.connect(lambda pixel: self._draw(pixel or self._pixel))
        self.map.view.clicked.connect(self._select)

    def show_frame(self, frame: Frame, total_counts: Floats, sensor: Sensor) -> None:
        """The brightest pixel is selected, unless the frame is the one on show."""
        is_new = self._shown is None or self._shown[0] is not frame
        self._shown = frame, sensor
        self.map.show_picture(picture_of_values(total_counts, _INTENSITY))
        self._select(Pixel(*divmod(int(total_counts.argmax()), sensor.cols)) if is_new else self._pixel)

    def show_nothing(self, message: str) -> None:
        self._shown = None
        self.map.show_picture(None, message)
        self.plot.show_curves([])

    def _select(self, pixel: Pixel) -> None:
        self._pixel = pixel
        self.map.view.show_marks(Marks(selected=pixel))
        self._draw(pixel)

    def _draw(self, pixel: Pixel) -> None:
        if self._shown is None:
            return
        (frame, sensor), at = self._shown, (pixel.row, pixel.col)
        if isinstance(frame, EchoList):
            counts = np.histogram(frame.time_bins[at], np.arange(sensor.bins + 1), weights=frame.counts[at])[0]
        else:
            counts = frame[at]
        self.plot.show_histogram(Traces(counts.astype(float)), sensor, pixel=pixel, unit=axis_units(sensor)[0])
