"""The selected echo against the pile-up model."""

import numpy as np
from PySide6.QtWidgets import QGridLayout

from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.inspector import Inspector
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.basic import ElidedLabel, column, label
from ghostviewer.app.widgets.plot import Curve, Plot
from ghostviewer.core.explain.pileup import PileupExplanation, explain_pileup
from ghostviewer.workflows.session.view_state import Pixel


class PileupPanel(Panel):
    def __init__(self, state: AppState, inspector: Inspector) -> None:
        super().__init__(state, inspector)
        self.subject, self.sentence = ElidedLabel(), label(wrap=True)
        self.controls = [self.subject]
        self.echo_plot = Plot()
        self.curve_plots = [Plot(zoomable=False) for _ in range(3)]
        self.explanation: PileupExplanation | None = None
        grid = QGridLayout()
        for number, plot in enumerate((self.echo_plot, *self.curve_plots)):
            grid.addWidget(plot, *divmod(number, 2))
        layout = column(self.sentence, grid, margins=(10, 0, 6, 4))
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.follow(self._look_up, inspector.finding, state.shown)
        self.follow_theme(self._look_up)

    def _look_up(self) -> None:
        finding, shown = self.inspector.current_finding, self.state.shown.value
        if shown is None or finding is None or finding.echo is None:
            self.state.analysis.cancel("pileup")
            if self.state.selected.value is None or finding:
                self.subject.setText("")
                self._draw(None, "Click a pixel that has an echo. A reflector shows pile-up best.")
            return
        at = finding.pixel.row, finding.pixel.col, finding.echo.slot
        self.subject.setText(f"{Pixel(*at)}, the echo at {finding.echo.measured_range_m:.2f} m")
        if finding.result.sensor.rate_per_count:
            return self._draw(None, "The histograms are rates, not counts, so their pile-up cannot be known.")
        self.state.analysis.submit(
            "Modelling pile-up",
            lambda _: explain_pileup(shown.frame.data, finding.result, *at),
            self._draw,
            key="pileup",
        )

    def _draw(self, found: PileupExplanation | None, message: str = "This echo has no estimate of its flux.") -> None:
        self.explanation, colours = found, theme.colours.value
        self.sentence.setText(found.sentence if found else message)
        if found is None:
            for plot in (self.echo_plot, *self.curve_plots):
                plot.show_curves(())
            return
        bins, edges, traces = slice(*found.bins), np.arange(found.bins[0], found.bins[1] + 1.0), found.traces
        curves = []
        if traces.measured is not None:
            curves.append(Curve("Measured", edges, traces.measured[bins], colours.muted, "filled"))
        if traces.fitted is not None and traces.real is not None:
            curves.append(Curve("Fitted", edges, traces.fitted[bins], colours.good))
            light = (traces.real if traces.glare is None else traces.real + traces.glare)[bins]
            scaled = light * traces.fitted[bins].max() / max(light.max(), 1e-9)
            curves.append(Curve("True shape", edges[:-1] + 0.5, scaled, colours.accent, "dashed"))
        self.echo_plot.set_axes("Time (bins)", "Counts")
        self.echo_plot.show_curves(curves, y_span=(0, 1.08 * max((float(each.y.max()) for each in curves), default=1)))
        for number, (plot, curve) in enumerate(zip(self.curve_plots, found.curves, strict=True)):
            curves = [Curve("Model", found.fluxes[found.fluxes > 0], curve.expected[found.fluxes > 0], colours.accent)]
            if curve.measured is not None and np.isfinite(curve.measured):
                curves.append(
                    Curve("This echo", np.array([found.flux]), np.array([curve.measured]), colours.glare, "dots")
                )
            plot.set_axes("Flux (photons a trial)", curve.title, log_x=True, log_y=not number)
            plot.show_curves(curves)
