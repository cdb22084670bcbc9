"""A pyqtgraph axis in the theme's colours, with the ticks that all else uses."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg

from ghostviewer.app.widgets import theme
from ghostviewer.display.ticks import tick_text, ticks

_ROOM_ACROSS_PX, _ROOM_UP_PX, _LINE_PX = 44, 24, 14


class Axis(pg.AxisItem):  # type: ignore[misc]
    def __init__(self, side: str, *, least_step: float = 0) -> None:
        super().__init__(side)
        self._least_step = least_step
        self.enableAutoSIPrefix(False)
        self.setStyle(tickFont=theme.small_font(), tickLength=3, maxTickLevel=0, maxTextLevel=0)
        self.setStyle(autoExpandTextSpace=False)
        self.label.setFont(theme.small_font())

    def describe(self, title: str = "", *, log: bool = False) -> None:
        """With `log`, its range is in powers of ten. Call this again when the theme changes."""
        colours = theme.colours.value
        self.setPen(colours.faint)
        self.setTextPen(colours.muted)
        self.setLabel(title or None, color=colours.muted)
        self.logMode, self.picture = log, None

    def tickValues(self, start: float, stop: float, size: float) -> list[tuple[float, list[float]]]:
        low, high = sorted((start, stop))
        most = (
            size / _ROOM_ACROSS_PX if self.orientation == "bottom" else max(size / _ROOM_UP_PX, min(size / _LINE_PX, 3))
        )
        if self.logMode:
            return [(1.0, np.log10(ticks(10.0**low, 10.0**high, most, log=True)).tolist())]
        return [(1.0, ticks(low, high, most, least_step=self._least_step))]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        return [tick_text(10.0**value if self.logMode else value) for value in values]
