"""The histogram of the pixel under the cursor, or else of the selected one."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.inspector import Inspector
from ghostviewer.app.session.jobs import Job
from ghostviewer.app.session.shown import Shown
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.basic import Choice, ElidedLabel, column, menu_button, tool_button
from ghostviewer.app.widgets.histogram_plot import HistogramPlot
from ghostviewer.app.widgets.menus import add_choices, add_toggle
from ghostviewer.app.widgets.theme import PIN_COLOURS
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.analysis.traces import Traces, axis_units, occupied_bins, summed_traces
from ghostviewer.core.explain.pixel import telling_pixel
from ghostviewer.core.model.arrays import Floats
from ghostviewer.workflows.session.view_state import NEIGHBOURHOODS, HistogramStyle, Pixel


@dataclass(frozen=True, eq=False)
class Plotted:
    shown: Shown
    pixel: Pixel | None
    """None for a region."""
    title: str
    traces: Traces
    pinned: tuple[tuple[Pixel, Floats, str], ...]


class HistogramPanel(Panel):
    def __init__(self, state: AppState, inspector: Inspector) -> None:
        super().__init__(state, inspector)
        self.plot = HistogramPlot()
        self.plotted: Plotted | None = None
        self.setLayout(column(self.plot, margins=(4, 0, 4, 2)))
        self._example: tuple[object, Pixel] | None = None
        self._span: tuple[object, tuple[int, int]] | None = None
        self._busy = self._again = False

        self.subject = ElidedLabel()
        self.sum = Choice({}, "The pixels whose histograms are added up.")
        self.sum.chosen.connect(self._choose_sum)
        self.unit = Choice({}, "The unit of the time axis.")
        self.unit.chosen.connect(lambda unit: self._restyle(unit=unit))
        request = state.command_requested.emit
        self.log = tool_button("Log", "Logarithmic counts (L).", lambda: request("histogram.log"), checkable=True)
        self.pin = tool_button(
            "Pin", "Keep the selected pixel on the plot (P).", lambda: request("pin"), icon="pin", checkable=True
        )
        more, self.menu = menu_button("More", "Copy or save as CSV, and more.", icon="more")
        self.menu.aboutToShow.connect(self._fill_menu)
        self.controls = [self.subject, self.sum, self.unit, self.log, self.pin, more]

        watched = state.shown, state.selected, state.pins, state.regions, state.histogram_style
        self.follow(self._draw_controls, *watched)
        self.follow(self._look_up, state.hovered, *watched)
        self.follow_theme(self._draw)
        state.document.changed.connect(self._let_go)

    @property
    def settled(self) -> bool:
        return super().settled and not self._busy

    @property
    def unit_in_use(self) -> str:
        units = axis_units(self.state.capture.sensor) if self.state.capture else ("m",)
        return self.state.histogram_style.value.unit if self.state.histogram_style.value.unit in units else units[0]

    def _let_go(self) -> None:
        """Out of view, this panel would keep the last capture's cube in memory."""
        self.plotted = self._example = self._span = None

    def _look_up(self) -> None:
        state, shown = self.state, self.state.shown.value
        if shown is None:
            return self.plot.show_curves((), message="Histograms show here once a capture is open.")
        self._again = self._busy
        if not self._busy:
            self._busy = True
            style = state.histogram_style.value
            region = next((region for region in state.regions.value if region.name == style.region), None)
            pixel = state.hovered.value or state.selected.value or self._example_pixel(shown)
            work = partial(_gather, shown, pixel, region, state.pins.value, style)
            state.lookups.submit("Reading a histogram", work, self._arrived, on_error=self._failed)

    def _example_pixel(self, shown: Shown) -> Pixel:
        """Something to show before the user has pointed at anything."""
        key = shown.document, shown.result is None
        if self._example is None or self._example[0] != key:
            counts = shown.frame.total_counts
            place = telling_pixel(shown.result) if shown.result else divmod(int(counts.argmax()), counts.shape[1])
            self._example = key, Pixel(*place)
        return self._example[1]

    def _arrived(self, plotted: Plotted) -> None:
        self._busy = False
        if self._again:
            self._look_up()
        if plotted.shown.document is self.state.document.value:
            self.plotted = plotted
            self._draw()

    def _failed(self, error: Exception) -> None:
        self._busy = False
        self.state.failed.emit(error, "Reading a histogram")

    def _draw(self) -> None:
        if (plotted := self.plotted) is None:
            return
        style, sensor, result = self.state.histogram_style.value, plotted.shown.sensor, plotted.shown.result
        if self._span is None or self._span[0] is not result:
            self._span = (result, occupied_bins(result)) if result else None
        bins = self._span[1] if self._span and not style.whole else (0, sensor.bins)
        self.subject.setText(plotted.title, f"{plotted.pixel.row}, {plotted.pixel.col}" if plotted.pixel else "")
        self.plot.show_histogram(
            plotted.traces,
            sensor,
            result,
            plotted.pixel,
            unit=self.unit_in_use,
            log=style.log,
            bins=bins,
            overlays=plotted.pinned,
            fitted=style.fitted,
        )

    def _draw_controls(self) -> None:
        state, style = self.state, self.state.histogram_style.value
        sums: dict[Any, str] = {side: f"{side} x {side}" for side in NEIGHBOURHOODS} | {1: "1 pixel"}
        sums |= {region.name: region.name for region in state.regions.value}
        self.sum.offer(sums)
        self.sum.show_value(style.region if style.region in sums else style.neighbourhood)
        self.unit.offer({unit: unit for unit in (axis_units(state.capture.sensor) if state.capture else ("m",))})
        self.unit.show_value(self.unit_in_use)
        self.log.setChecked(style.log)
        selected = state.selected.value
        self.pin.setEnabled(selected is not None)
        self.pin.setChecked(selected is not None and Pixel(selected.row, selected.col) in state.pins.value)

    def _choose_sum(self, choice: int | str) -> None:
        if isinstance(choice, str):
            self._restyle(region=choice)
        else:
            self._restyle(region=None, neighbourhood=choice)

    def _restyle(self, **values: Any) -> None:
        self.state.histogram_style.set(replace(self.state.histogram_style.value, **values))

    def _fill_menu(self) -> None:
        menu, style, request = self.menu, self.state.histogram_style.value, self.state.command_requested.emit
        menu.clear()
        spans = {False: "Show the span with echoes", True: "Show every bin"}
        add_choices(menu, spans, style.whole, lambda whole: self._restyle(whole=whole))
        add_toggle(menu, "Show the fitted counts", style.fitted, lambda on: self._restyle(fitted=on))
        menu.addSeparator()
        menu.addAction("Copy as CSV", lambda: request("histogram.copy"))
        menu.addAction("Save as CSV…", lambda: request("histogram.save"))
        menu.addAction("Unpin all", lambda: request("unpin")).setEnabled(bool(self.state.pins.value))


def _gather(
    shown: Shown, pixel: Pixel, region: Region | None, pins: tuple[Pixel, ...], style: HistogramStyle, job: Job
) -> Plotted:
    def around(at: Pixel) -> Region:
        reach = style.neighbourhood // 2
        return Region(at.row - reach, at.col - reach, at.row + reach, at.col + reach)

    frame = shown.frame.data
    pinned = [
        (pin, summed_traces(frame, None, around(pin)).measured, colour)
        for pin, colour in zip(pins, PIN_COLOURS, strict=False)
    ]
    overlays = tuple((pin, counts, colour) for pin, counts, colour in pinned if counts is not None)
    traces = summed_traces(frame, shown.result, region or around(pixel), fitted=style.fitted)
    if region:
        count = np.count_nonzero(region.mask(*shown.frame.total_counts.shape))
        return Plotted(shown, None, f"{region.name}: {count:,} pixels", traces, overlays)
    return Plotted(shown, pixel, str(pixel), traces, overlays)
