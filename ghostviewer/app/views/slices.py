"""Cuts through the cube: a row or a column against range, or the whole frame in one time bin."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QSlider

from ghostviewer.app.panels.linked_map import MapLink, TitledMap
from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.inspector import Inspector
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.basic import Choice, ElidedLabel, column, label, row
from ghostviewer.app.widgets.histogram_plot import AXIS_TITLES
from ghostviewer.app.widgets.maps.slice_view import SliceView
from ghostviewer.core.analysis.slices import Slice, line_slice, time_slice
from ghostviewer.core.analysis.traces import axis_units, occupied_bins, on_axis
from ghostviewer.core.model.capture import EchoList
from ghostviewer.display.picture import picture_of_values, plain_layer
from ghostviewer.workflows.session.view_state import Pixel, Viewport

_LAYERS = (
    plain_layer("Measured", "counts", "magma", "log"),
    plain_layer("Predicted glare", "counts", "magma", "log"),
    plain_layer("Residual", "counts", "coolwarm", "diverging"),
)
_KINDS = {"row": "Along a row", "col": "Along a column", "time": "At one time"}


class SlicesPanel(Panel):
    def __init__(self, state: AppState, inspector: Inspector) -> None:
        super().__init__(state, inspector)
        self.kind = Choice(_KINDS, "How the cube is cut.")
        self.kind.chosen.connect(lambda _: self.redraw_soon(self._follow_selection))
        self.slider, self.place = QSlider(Qt.Orientation.Horizontal), ElidedLabel()
        self.slider.setAccessibleName("Position of the slice")
        self.slider.valueChanged.connect(lambda _: self.redraw_soon(self._look_up))
        self.controls = [self.kind, self.place]
        self.line_maps = [TitledMap(view=SliceView()) for _ in _LAYERS]
        self.time_maps = [TitledMap() for _ in _LAYERS]
        self._note = label(
            "The residual is the measurement, with pile-up undone, less glare and background. Red is real light, or "
            "glare that the GSF misses. Blue is glare that it predicts wrongly.",
            "muted",
            wrap=True,
        )
        grid = QGridLayout()
        for number, (line_map, time_map) in enumerate(zip(self.line_maps, self.time_maps, strict=True)):
            for each in (line_map, time_map):
                grid.addWidget(each, *divmod(number, 2))
            line_map.view.clicked.connect(self._select_along)
            line_map.view.hovered.connect(self._hover_along)
            line_map.view.viewport_changed.connect(self._zoom_along)
        grid.addWidget(self._note, 1, 1)
        for index in range(2):
            grid.setRowStretch(index, 1)
            grid.setColumnStretch(index, 1)
        self.setLayout(column(row(self.slider), grid, margins=(10, 2, 6, 6)))
        self._link = MapLink(self, self.time_maps)
        self._busy = self._again = False
        self._followed: object = None
        self.follow(self._follow_selection, state.shown, state.selected, inspector.finding)

    def _follow_selection(self) -> None:
        state, kind, finding = self.state, self.kind.value, self.inspector.current_finding
        for line_map, time_map in zip(self.line_maps, self.time_maps, strict=True):
            line_map.setHidden(kind == "time")
            time_map.setHidden(kind != "time")
        if shown := state.shown.value:
            rows, cols, bins = shown.document.capture.sensor.shape
            pixel = state.selected.value or Pixel(*divmod(int(shown.frame.total_counts.argmax()), cols))
            wanted = kind, shown.document, state.selected.value, finding and finding.echo and finding.echo.slot
            self.slider.setMaximum({"row": rows, "col": cols, "time": bins}[kind] - 1)
            if wanted != self._followed and not isinstance(shown.frame.data, EchoList):
                self._followed, counts, start = wanted, shown.frame.data[pixel.row, pixel.col], 0
                if finding and finding.echo:
                    start = max(int(finding.result.echo_window_start[pixel.row, pixel.col, finding.echo.slot]), 0)
                    counts = counts[start : start + finding.result.window_bins]
                self.slider.setValue({"row": pixel.row, "col": pixel.col, "time": start + int(counts.argmax())}[kind])
        self.redraw_soon(self._look_up)

    def _look_up(self) -> None:
        shown, kind, at = self.state.shown.value, self.kind.value, self.slider.value()
        if shown is None or isinstance(cube := shown.frame.data, EchoList):
            for each in (*self.line_maps, *self.time_maps):
                each.show_picture(None, "A list of echoes has no cube." if shown else self.waiting_message())
            return
        self._again = self._busy
        if self._busy:
            return
        sensor, result = shown.sensor, shown.result
        unit = axis_units(sensor)[0]
        span = occupied_bins(result) if result else (0, sensor.bins)
        at = min(
            at, sensor.shape[list(_KINDS).index(kind)] - 1
        )  # The slider may not have caught up with a new capture.
        if kind == "time":
            value = float(on_axis(np.array(at + 0.5), sensor, unit))
            title = f"bin {at}" + (f", {value:.2f} {unit}" if unit != "bins" else "")
            work = partial(time_slice, cube, result, at)
        else:
            title = f"{'row' if kind == 'row' else 'column'} {at}"
            work = partial(line_slice, cube, result, **{kind: at})
            ends = on_axis(np.array(span, float), sensor, unit)
            for each in self.line_maps:
                each.view.set_axes("Column" if kind == "row" else "Row", AXIS_TITLES[unit], ends)
        self._busy = True
        drawn = partial(self._draw, kind, title, span)
        self.state.analysis.submit("Slicing", lambda _: work(), drawn, on_error=self._failed)

    def _failed(self, error: Exception) -> None:
        self._busy = False
        self.state.failed.emit(error, "Slicing the frame")

    def _draw(self, kind: str, title: str, span: tuple[int, int], cut: Slice) -> None:
        self._busy = False
        if self._again:
            self._look_up()
        self.place.setText(title)
        levels = 1.0, max(float(cut.measured.max()), 10.0)
        maps = self.time_maps if kind == "time" else self.line_maps
        for each, layer, values in zip(maps, _LAYERS, vars(cut).values(), strict=True):
            if values is None:
                each.show_picture(None, "No glare was predicted.", layer.title)
            else:
                upright = values if kind == "time" else values[:, slice(*span)].T[::-1]
                # The residual's scale leaves out the brightest returns, so that a misfit of the glare shows.
                reach = max(float(np.percentile(abs(np.nan_to_num(upright[::2, ::2])), 97)), 10.0)
                each.show_picture(
                    picture_of_values(upright, layer, levels if layer.scale == "log" else (-reach, reach))
                )

    def _select_along(self, cell: Pixel) -> None:
        at = self.slider.value()
        self.state.selected.set(Pixel(at, cell.col) if self.kind.value == "row" else Pixel(cell.col, at))

    def _hover_along(self, cell: Pixel | None) -> None:
        for each in self.line_maps:
            each.view.show_hover(cell)
            each.read_out(cell)

    def _zoom_along(self, viewport: Viewport) -> None:
        for each in self.line_maps:
            each.view.show_viewport(viewport)
