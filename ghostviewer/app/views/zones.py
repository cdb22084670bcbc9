"""A small sensor, zone by zone: each histogram with its range, its verdicts and the firmware's range."""

import time
from dataclasses import replace
from functools import partial

import numpy as np

from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.engine import Engine, Request
from ghostviewer.app.session.inspector import Inspector
from ghostviewer.app.session.jobs import Job
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.basic import column, label
from ghostviewer.app.widgets.zone_grid import MOST_ZONES, ZoneFrame, ZoneGrid
from ghostviewer.core.analysis.firmware import Agreement
from ghostviewer.core.model.errors import InputError

_SLICE_S = 0.05
"""The recording is gone through in jobs this short, so that an explanation never waits for it."""


class ZonesPanel(Panel):
    def __init__(self, state: AppState, inspector: Inspector) -> None:
        super().__init__(state, inspector)
        self.agreement: Agreement | None = None
        self._subject: object = None
        self._counted: object = None
        self._frames_done = 0
        self.grid, self.summary = ZoneGrid(), label(role="muted", wrap=True)
        self.summary.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.grid.hovered.connect(state.hovered.set)
        self.grid.clicked.connect(state.selected.set)
        self.setLayout(column(self.grid, self.summary, margins=(8, 2, 8, 6), spacing=4))
        self.follow(self._draw, state.shown, state.histogram_style)
        self.follow(self._draw_pointer, state.selected, state.hovered)
        self.follow_theme(self._draw)

    def _draw(self) -> None:
        shown = self.state.shown.value
        sensor = shown.sensor if shown else None
        if shown is None or sensor is None:
            self.grid.show_zones(None, self.waiting_message())
        elif sensor.rows * sensor.cols > MOST_ZONES or not isinstance(shown.frame.data, np.ndarray):
            self.grid.show_zones(None, f"This view is for the histograms of sensors with up to {MOST_ZONES} zones.")
            self._subject = self.agreement = None
        else:
            read_m = shown.document.capture.read_firmware_range_m
            firmware_m = read_m(shown.frame.index) if read_m else None
            log = self.state.histogram_style.value.log
            self.grid.show_zones(ZoneFrame(shown.frame.data, sensor, shown.result, firmware_m, log))
            self._compare()
        self._draw_pointer()

    def _compare(self) -> None:
        """A live source's frames are counted as they are shown, and a recording's are all gone through."""
        state, shown, request = self.state, self.state.shown.value, self.state.request
        if shown is None or request is None or shown.result is None:
            return
        live = state.live.value if state.live.value and not state.live.value.paused else None
        read_m = shown.document.capture.read_firmware_range_m
        subject = (live, live.average, shown.sensor.shape) if live else request.document, request.gsf, request.settings
        if subject != self._subject:
            self._subject, self.agreement, self._frames_done = subject, None, 0
            state.analysis.cancel("agreement")
            if read_m and not live:
                self._go_on(Engine(), replace(request, reference=None))
        if live and read_m and self._counted is not shown.frame:
            self._counted = shown.frame
            self._add(Agreement.of(shown.result, read_m(shown.frame.index)))

    def _go_on(self, engine: Engine, request: Request) -> None:
        def done(outcome: tuple[int, list[Agreement]]) -> None:
            self._frames_done = outcome[0]
            for part in outcome[1]:
                self._add(part)
            if self._frames_done < len(request.document.capture):
                self._go_on(engine, request)
            self.redraw_soon(self._draw_pointer)

        work = partial(_agreements, engine, request, self._frames_done)
        self.state.analysis.submit("Comparing with the firmware", work, done, key="agreement")

    def _add(self, part: Agreement) -> None:
        self.agreement = self.agreement + part if self.agreement else part

    def _draw_pointer(self) -> None:
        selected, hovered, agreement = self.state.selected.value, self.state.hovered.value, self.agreement
        self.grid.show_selected(selected)
        self.summary.setVisible(agreement is not None)
        if agreement:
            inside = hovered and hovered.row < agreement.counts.shape[0] and hovered.col < agreement.counts.shape[1]
            zone = (hovered.row, hovered.col) if hovered and inside else None
            where = "Row {}, column {}".format(*zone) if zone else "All zones"
            frames = f"{agreement.frames:,} frame" + "s" * (agreement.frames > 1)
            self.summary.setText(f"{where}, {frames}: {agreement.sentence(zone).replace('The', 'the')}")


def _agreements(engine: Engine, request: Request, index: int, job: Job) -> tuple[int, list[Agreement]]:
    """From frame `index` on, and the first frame that is still to do."""
    capture, found, until_s = request.document.capture, [], time.monotonic() + _SLICE_S
    assert capture.read_firmware_range_m
    while index < len(capture) and time.monotonic() < until_s:
        try:
            if result := engine.run(replace(request, frame_index=index), lambda *_: job.progress()).result:
                found.append(Agreement.of(result, capture.read_firmware_range_m(index)))
        except InputError:  # The user is told on going to that frame.
            pass
        index += 1
    return index, found
