"""A cut through the cube as a map with axes: position across, range upwards."""

import numpy as np

from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.axis import Axis
from ghostviewer.app.widgets.maps.map_view import MapView
from ghostviewer.core.model.arrays import Floats


class SliceView(MapView):
    keeps_aspect = False

    def __init__(self) -> None:
        super().__init__()
        self._titles, self._span = ("", ""), np.array([0.0, 1.0])
        self.across, self.up = Axis("bottom", least_step=1), Axis("left")
        self.grid.addItem(self.up, 0, 0)
        self.grid.addItem(self.across, 1, 1)
        self.box.sigRangeChanged.connect(self._draw_axes)
        theme.colours.changed.connect(self._draw_axes)

    def set_axes(self, across: str, up: str, span: Floats) -> None:
        """`span` holds the values at the picture's lower and upper edge."""
        self._titles, self._span = (across, up), span
        self._draw_axes()

    def _draw_axes(self) -> None:
        (left, right), (top, bottom) = self.box.viewRange()
        line, rows = self.fontMetrics().height(), self._shape[0]
        for axis, title in zip((self.across, self.up), self._titles, strict=True):
            axis.describe(title)
        self.across.setHeight(2 * line + 4)
        self.up.setWidth(line + self.fontMetrics().horizontalAdvance("0.00") + 8)
        self.across.setRange(left - 0.5, right - 0.5)
        self.up.setRange(*np.interp([bottom, top], (0, rows), self._span[::-1]))
