"""One pixel's histogram as a plain drawing, each bar split into glare and the rest."""

from functools import partial

import numpy as np

from ghostviewer.core.explain.pixel import EchoExplanation, PixelExplanation
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.capture import EchoList, Frame
from ghostviewer.core.model.result import Result, Verdict
from ghostviewer.display.cloud import DOUBTFUL, GHOST
from ghostviewer.display.layers import VERDICT_CATEGORIES
from ghostviewer.display.ticks import tick_text, ticks
from ghostviewer.workflows.presenting.markup import svg_text
from ghostviewer.workflows.presenting.story import RECOVERED, SURFACE

HISTOGRAM_LEGEND = SURFACE._replace(title="Light from the scene"), GHOST._replace(title="Glare")
WIDTH, HEIGHT = 1200, 760
_LEFT, _RIGHT, _TOP, _BOTTOM = 120, 1180, 130, 660
_INK, _RULE = "#a9b6c8", "#263246"
_LABELLED = {
    Verdict.REAL: "#a5d2f5",
    Verdict.GHOST: GHOST.colour,
    Verdict.DOUBTFUL: DOUBTFUL.colour,
    Verdict.RECOVERED: RECOVERED.colour,
    Verdict.INFERRED: VERDICT_CATEGORIES[Verdict.INFERRED].colour,
}
_LINEAR_RATIO = 40
_LABEL_WIDTH = 190
_text = partial(svg_text, colour=_INK, size=24)


def histogram_svg(result: Result, frame: Frame, pixel: PixelExplanation) -> str:
    """For a dark background. The scale is linear unless that would hide one of the echoes."""
    timing = result.timing
    echoes = [echo for echo in pixel.echoes if echo.verdict in _LABELLED]
    counts = _counts(result, frame, pixel)
    offset_m = 0 if result.sensor.range_offset_m is None else result.sensor.range_offset_m[pixel.row, pixel.col]
    edges_m = timing.range_m(np.arange(timing.bins + 1.0)) - offset_m
    pulse_m = max(timing.pulse.width_s / timing.bin_width_s, 1) * timing.metres_per_bin
    farthest_m = max((1.2 * echo.measured_range_m + 2 * pulse_m for echo in echoes), default=edges_m[-1])
    first = int(np.clip(np.searchsorted(edges_m, 0) - 1, 0, timing.bins - 1))
    bins = np.arange(first, np.clip(np.searchsorted(edges_m, farthest_m), first + 1, timing.bins))
    span_m, top = (edges_m[bins[0]], edges_m[bins[-1] + 1]), max(counts[bins].max(), 1)
    sizes = [max(echo.counts, 1) for echo in echoes] or [1]
    logarithmic = max(sizes) > _LINEAR_RATIO * min(sizes)

    def x_of(range_m: float) -> float:
        return float(np.interp(range_m, span_m, (_LEFT, _RIGHT)))

    def y_of(count: float) -> float:
        return float(_BOTTOM - (_BOTTOM - _TOP) * (np.log1p(count) / np.log1p(top) if logarithmic else count / top))

    parts = []
    for count in 10.0 ** np.arange(np.log10(top)) if logarithmic else ticks(0, top, 6, least_step=1):
        if count <= top:
            parts += [
                _box(_LEFT, y_of(count), _RIGHT - _LEFT, 1.5, _RULE),
                _text(_LEFT - 12, y_of(count) + 7, tick_text(count), "end"),
            ]
    parts += [_text(x_of(tick), _BOTTOM + 34, tick_text(tick)) for tick in ticks(*span_m, 6)]
    width = (_RIGHT - _LEFT) / len(bins)
    for index, glare_share in zip(bins, _glare_shares(result, frame, pixel)[bins], strict=True):
        if height := _BOTTOM - y_of(counts[index]):
            x, bar = x_of(edges_m[index]), width * (0.86 if width > 4 else 1)
            parts.append(_box(x, _BOTTOM - height, bar, height * (1 - glare_share), SURFACE.colour))
            parts.append(_box(x, _BOTTOM - height * glare_share, bar, height * glare_share, GHOST.colour))
    taken: list[float] = []
    for echo in sorted(echoes, key=lambda echo: (not echo.reported, -echo.counts)):
        peak_x, middle = x_of(echo.measured_range_m), int(np.searchsorted(edges_m, echo.measured_range_m))
        near = [other for other in taken if abs(other - peak_x) < _LABEL_WIDTH]
        if not near or (len(taken) == 1 and echo.counts == max(sizes)):
            taken.append(near[0] + np.copysign(_LABEL_WIDTH, peak_x - near[0]) if near else peak_x)
            peak = counts[max(middle - 3, 0) : middle + 2].max(initial=0)
            parts += _label(echo, peak_x, taken[-1], y_of(min(peak, top)))
    parts.append(_text((_LEFT + _RIGHT) / 2, HEIGHT - 20, "Distance (m)"))
    title = _text(0, 0, "Photons counted" + (" (log scale)" if logarithmic else ""))
    parts.append(f'<g transform="translate(26 {(_TOP + _BOTTOM) / 2}) rotate(-90)">{title}</g>')
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif">'
    return f"{opening}{''.join(parts)}</svg>"


def _counts(result: Result, frame: Frame, pixel: PixelExplanation) -> Floats:
    """A list of echoes has no histogram, so each echo is one bar."""
    if not isinstance(frame, EchoList):
        return np.asarray(frame[pixel.row, pixel.col], float)
    times, counts = (np.nan_to_num(each[pixel.row, pixel.col]) for each in (frame.time_bins, frame.counts))
    return np.histogram(times, result.timing.bins, (0, result.timing.bins), weights=counts)[0].astype(float)


def _glare_shares(result: Result, frame: Frame, pixel: PixelExplanation) -> Floats:
    """The part of each bin's light that is predicted to be glare."""
    from ghostviewer.core.analysis.prediction import predicted_histograms

    if result.glare_model is None:
        return np.zeros(result.timing.bins)
    parts = predicted_histograms(result, np.array([pixel.row]), np.array([pixel.col]))
    return np.asarray(np.clip(parts.glare / (parts.glare + parts.real + parts.background + 1e-9), 0, 1)[0])


def _label(echo: EchoExplanation, peak_x: float, x: float, y: float) -> list[str]:
    colour = _LABELLED[echo.verdict]
    range_m = echo.measured_range_m if echo.verdict == Verdict.GHOST else echo.range_m
    x = min(max(x, _LEFT + 60), _RIGHT - 70)
    return [
        f'<path d="M{peak_x:.1f} {y - 8:.1f}L{x:.1f} {y - 32:.1f}" stroke="{colour}" stroke-width="2"/>',
        _text(x, y - 78, VERDICT_CATEGORIES[echo.verdict].title, colour=colour, size=34, weight="bold"),
        _text(x, y - 44, f"{range_m:.2f} m", colour=colour, size=26),
    ]


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    if height < 0.05:
        return ""
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'
