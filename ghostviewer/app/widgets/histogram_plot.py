"""The curves and echo windows of a pixel's histogram. It knows nothing of the app's state."""

from collections.abc import Callable, Sequence

import numpy as np

from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.plot import Band, Curve, Plot, Span
from ghostviewer.core.analysis.traces import Traces, occupied_bins, on_axis
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.result import Result
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.display.layers import VERDICT_CATEGORIES
from ghostviewer.workflows.session.view_state import Pixel

AXIS_TITLES = {"m": "Range (m)", "ns": "Time (ns)", "bins": "Time (bins)"}
_LEAST_COUNTS = 0.6


class HistogramPlot(Plot):
    def show_histogram(
        self,
        traces: Traces,
        sensor: Sensor,
        result: Result | None = None,
        pixel: Pixel | None = None,
        *,
        unit: str = "m",
        log: bool = True,
        bins: tuple[int, int] | None = None,
        overlays: Sequence[tuple[Pixel, Floats, str]] = (),
        fitted: bool = False,
    ) -> None:
        """`traces` are (bins,). `pixel`'s echoes are marked. `overlays` are other pixels' counts, with colours.

        `bins` is the span in view: by default, that in which the frame has echoes.
        """
        colours = theme.colours.value
        start, stop = bins or (occupied_bins(result) if result else (0, sensor.bins))

        def placed(time_bins: Floats, at: Pixel | None = pixel) -> Floats:
            return on_axis(time_bins, sensor, unit, (at.row, at.col) if at else None)

        edges = np.arange(sensor.bins + 1.0)
        centres = placed(edges[:-1] + 0.5)
        curves = []
        if traces.measured is not None:
            curves.append(Curve("Measured", placed(edges), traces.measured, colours.muted, "filled"))
        curves += [Curve(f"{at.row}, {at.col}", placed(edges, at), counts, colour) for at, counts, colour in overlays]
        for title, values, colour in (
            ("Real light, pile-up undone", traces.real, colours.accent),
            ("Predicted glare", traces.glare, colours.glare),
            ("Fitted", traces.fitted if fitted else None, colours.good),
        ):
            if values is not None:
                curves.append(Curve(title, centres, values, colour))
        bands = _echo_bands(result, pixel, placed) if result and pixel else []
        left, right = placed(np.array([start, stop], float), None)
        self.set_axes(AXIS_TITLES[unit], "Counts", log_y=log)
        self.show_curves(curves, bands, x_span=(float(left), float(right)), y_span=_count_span(curves, log))


def _echo_bands(result: Result, pixel: Pixel, placed: Callable[[Floats], Floats]) -> list[Band]:
    bands = []
    for slot in np.flatnonzero(result.echo_verdict[pixel.row, pixel.col]):
        at = pixel.row, pixel.col, slot
        category = VERDICT_CATEGORIES[result.echo_verdict[at]]
        left, right = placed(result.echo_window_start[at] + np.array([0.0, result.window_bins]))
        bands.append(Band(float(left), float(right), category.title, category.colour, bool(slot == pixel.echo)))
    return bands


def _count_span(curves: Sequence[Curve], log: bool) -> Span:
    """With room for the labels, and in coarse steps, so that the axis holds still from pixel to pixel."""
    most = max((float(curve.y.max()) for curve in curves), default=1.0)
    if log:
        background = float(np.median(curves[0].y)) if curves else 0.0
        return _LEAST_COUNTS * 10.0 ** np.floor(np.log10(max(background / 2, 1))), 10.0 ** max(
            np.ceil(1.12 * np.log10(max(most, 1)) + 0.1), 2
        )
    return 0.0, 2 ** (np.ceil(2 * np.log2(max(1.15 * most, 4))) / 2)
