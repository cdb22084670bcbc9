"""Lines on a pair of axes, as SVG for a light page."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ghostviewer.core.model.arrays import Floats
from ghostviewer.display.ticks import ticks
from ghostviewer.workflows.presenting.markup import Html, svg_text, tag

_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 545, 10, 290
_MOST_DOTS = 20
_text = partial(svg_text, colour="#5b6777", size=13)


@dataclass(frozen=True, eq=False)
class Line:
    title: str
    colour: str
    x: Floats
    y: Floats
    """Points that are not finite are left out."""
    dashed: bool = False


def line_chart(
    lines: Sequence[Line], x_title: str, y_title: str, *, log_x: bool = False, from_zero: bool = False
) -> Html:
    points = [np.array([line.x, line.y])[:, np.isfinite(line.y)] for line in lines]
    x, y = np.hstack([np.zeros((2, 0)), *points])
    if not len(x):
        return tag("p.muted", "There is nothing to plot.")
    scaled = np.log10 if log_x else np.asarray
    low, high = x.min() / 1.1 * log_x, x.max() * 1.05
    x_span = scaled([low, high])
    y_span = np.array([0 if from_zero else y.min() - 2, y.max() * 1.05 if from_zero else y.max() + 2])

    def place(x: Floats | float, y: Floats | float) -> Floats:
        return np.array([np.interp(scaled(x), x_span, (_LEFT, _RIGHT)), np.interp(y, y_span, (_BOTTOM, _TOP))]).T.round(
            1
        )

    parts = []
    for tick in ticks(low, high, 9, log=log_x):
        at = place(tick, y[0])[0]
        parts += [tag("path", d=f"M{at} {_TOP}V{_BOTTOM}", stroke="#e4e8ee"), _text(at, _BOTTOM + 18, f"{tick:g}")]
    for tick in ticks(y_span[0], y_span[1], 7):
        at = place(x[0], tick)[1]
        parts += [
            tag("path", d=f"M{_LEFT} {at}H{_RIGHT}", stroke="#e4e8ee"),
            _text(_LEFT - 8, at + 4, f"{tick + 0:g}", "end"),
        ]
    for line, own in zip(lines, points, strict=True):
        style = {
            "fill": "none",
            "stroke": line.colour,
            "stroke-width": "2",
            "stroke-dasharray": "6 4" if line.dashed else "none",
        }
        parts.append(tag("polyline", points=" ".join(f"{across},{down}" for across, down in place(*own)), **style))
        if own.shape[1] <= _MOST_DOTS and not line.dashed:
            parts += [
                tag("circle", cx=str(across), cy=str(down), r="3", fill=line.colour) for across, down in place(*own)
            ]
    parts.append(_text((_LEFT + _RIGHT) / 2, _BOTTOM + 40, x_title))
    parts.append(tag("g", _text(0, 0, y_title), transform=f"translate(14 {(_TOP + _BOTTOM) / 2}) rotate(-90)"))
    colours = {line.title: line.colour for line in lines}
    legend = (tag("span", tag("i", style=f"background:{colour}"), title) for title, colour in colours.items())
    drawing = tag(
        "svg",
        *parts,
        viewBox=f"0 0 {_RIGHT + 15} {_BOTTOM + 48}",
        role="img",
        **{"aria-label": f"{y_title} against {x_title}"},
    )
    return tag("figure", drawing, tag("div.legend", *legend))
