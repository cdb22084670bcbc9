"""Whether one recording glares more than another: three measures, their noise, and a verdict."""

from dataclasses import dataclass
from math import hypot, isfinite, isnan, nan
from typing import Literal

import numpy as np

from ghostviewer.core.analysis.counts import ghost_echoes, ghost_points
from ghostviewer.core.analysis.objects.finding import blind_pixels, reflective_echoes
from ghostviewer.core.analysis.objects.grouping import FEW_ZONES
from ghostviewer.core.model.arrays import Floats, Mask
from ghostviewer.core.model.beam import scan_weights
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.result import Result, Verdict

Trend = Literal["worse", "same", "better", "not measured"]
USUAL_TOLERANCE = 0.1
SIGMAS = 4.0
"""A change must pass this many times its noise. The noise itself rests on few samples, and there are three measures."""
_NAMES = "glare", "phantoms", "blind area"
_MOST_NOISE_RATIO = 8.0
"""Like recordings have like noise. Far more in one means that its glare is beyond the fit, and excuses nothing."""
_SOURCE_ERROR = 0.35
"""How far two estimates of a deeply saturated source may differ. A smaller change must show in the ghosts too."""
_LARGE_CHANGE = 0.25
_LEAST_AREA = 0.005  # Of the frame: a change of less is none, however small the area was.
_PROBES = 160
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples spread most evenly over 0 to 1.
_PROBE_GLARE_SHARE = 0.4
"""An echo measures glare if this much of it is predicted to be glare. It leaves room for a prediction that is low."""
_PROBE_COUNTS = 30  # Of predicted glare. Fainter echoes are found only when noise adds to them, and so read high.
_GLARE_TO_SOURCE = 0.1  # A brighter echo beside a reflector is taken for a part of it.
_IN_FRAME_SHARE = 0.8  # Of a probe's glare: a source outside the frame has no known brightness.


@dataclass(frozen=True)
class Measure:
    """Means over each recording's frames, with their standard errors. NaN where it could not be measured."""

    name: str
    before: float
    before_noise: float
    after: float
    after_noise: float
    trend: Trend
    is_unsure: bool
    """Whether it moved much, and is the same only because its noise is larger still."""

    @property
    def cells(self) -> list[str]:
        """Its line of a table under `HEADINGS`."""
        scale, digits, unit = (1, 3, "x") if self.name == "glare" else (100, 2, "%")
        sides = [
            f"{scale * value:.{digits}f} ± {scale * noise:.{digits}f} {unit}" if isfinite(value) else "-"
            for value, noise in ((self.before, self.before_noise), (self.after, self.after_noise))
        ]
        change = self.after / self.before - 1 if self.before else nan
        return [self.name.capitalize(), *sides, f"{100 * change:+z.0f} %" if isfinite(change) else "-", self.trend]


HEADINGS = {
    "Measure": "Glare is the light in ghosts over what one GSF predicts from their sources. "
    "Phantoms and blind area are shares of the frame.",
    "Before": "The mean over its frames, and the standard error of that.",
    "After": "The mean over its frames, and the standard error of that.",
    "Change": "From before to after.",
    "Verdict": f"A change counts if it passes both the tolerance and {SIGMAS:g} times its noise.",
}


@dataclass(frozen=True)
class Change:
    measures: tuple[Measure, ...]
    cautions: tuple[str, ...] = ()

    @property
    def verdict(self) -> Literal["worse", "same", "better"]:
        """Worse if any measure is."""
        trends = {measure.trend for measure in self.measures}
        return "worse" if "worse" in trends else "better" if "better" in trends else "same"

    @property
    def sentence(self) -> str:
        moved = {trend: [each.name for each in self.measures if each.trend == trend] for trend in ("worse", "better")}
        parts = [f"{trend} in {' and '.join(names)}" for trend, names in moved.items() if names]
        return ", though ".join(parts).capitalize() + "." if parts else "The same, within noise and tolerance."


def levels_of(result: Result, yardstick: Gsf, within: Mask | None = None) -> Floats:
    """One frame's glare, the shares of its pixels that are phantoms and that are blind, and its ghosts' light."""
    within = np.ones(result.status.shape, bool) if within is None else within
    phantoms = ghost_points(result) if result.status.size > FEW_ZONES else ghost_echoes(result).any(-1)
    shares = (np.count_nonzero(mask & within) / within.size for mask in (phantoms, blind_pixels(result)))
    glare, ghost_light = _glare_levels(result, yardstick, within)
    return np.array([glare, *shares, ghost_light])


def _glare_levels(result: Result, yardstick: Gsf, within: Mask) -> tuple[float, float]:
    """The light in echoes of glare over what `yardstick` predicts for them, and over that of the ordinary surfaces.

    The first is the mean of the middle half of the ratios, and does not depend on how bright the sources are. The
    second does, but needs no estimate of a saturated source. Both are NaN if nothing glares.
    """
    model, flux = result.glare_model, result.echo_flux
    if model is None or flux is None:
        return nan, nan
    glare, mistaken = model.cast_by(model.source_flux > 0), _taken_for_surfaces(result, flux)
    predicted = (glare >= _PROBE_GLARE_SHARE * flux) & (result.echo_counts * glare > _PROBE_COUNTS * flux)
    counted = (result.echo_verdict != Verdict.NONE) & (result.echo_verdict != Verdict.GATED) & within[..., None]
    probes = np.flatnonzero((predicted | mistaken) & counted & (glare >= _IN_FRAME_SHARE * model.echo_glare))
    lit = np.flatnonzero((model.source_flux > 0) & ~mistaken)
    ordinary = model.source_flux[result.echo_kept & ~(predicted | mistaken | reflective_echoes(result))].sum()
    ghost_light = float(flux.take(probes).sum() / ordinary) if ordinary > 0 else nan
    # The same pixels come first in every frame, so that two recordings of one scene are asked at the same places.
    probes = probes[np.argsort(probes // flux.shape[-1] * _GOLDEN % 1)[:_PROBES]]
    lit = lit[np.argsort(result.echo_range_m.take(lit))]
    lit_m, lit_flux, lit_pixels = result.echo_range_m.take(lit), model.source_flux.take(lit), lit // flux.shape[-1]
    scan, ratios = scan_weights(result.sensor, beam_spill=yardstick.beam_spill), []
    for probe in probes:
        row, col, _ = map(int, np.unravel_index(probe, flux.shape))
        near = slice(*np.searchsorted(lit_m, result.echo_range_m.flat[probe] + _reach_m(result) * np.array([-1, 1])))
        predicted = (yardstick.spread_onto(row, col) * scan[row, :, None]).take(lit_pixels[near]) @ lit_flux[near]
        ratios += [flux.flat[probe] / predicted] if predicted > 0 and flux.flat[probe] > 0 else []
    middle = sorted(ratios)[len(ratios) // 4 : len(ratios) - len(ratios) // 4]
    return (float(np.exp(np.log(middle).mean())), ghost_light) if ratios else (nan, nan)


def _reach_m(result: Result) -> float:
    return result.window_bins / 2 * result.timing.metres_per_bin


def _taken_for_surfaces(result: Result, flux: Floats) -> Mask:
    """Glare far above the prediction is kept. It gives itself away: it is seen through, at a reflector's range."""
    range_m, reflective = np.nan_to_num(result.echo_range_m).clip(0), reflective_echoes(result)
    steps, rows = (range_m / _reach_m(result)).astype(int), np.arange(result.sensor.rows)
    in_row = np.zeros((len(rows), steps.max() + 1), np.float32)
    np.maximum.at(in_row, (np.nonzero(reflective)[0], steps[reflective]), flux[reflective])
    while_read = np.array([in_row[lit].max(0) for lit in scan_weights(result.sensor) > 0])
    seen_through = (range_m * result.echo_kept).max(-1, keepdims=True) > range_m + 2 * _reach_m(result)
    fainter = flux < _GLARE_TO_SOURCE * while_read[rows[:, None, None], steps]
    return np.asarray(result.echo_kept & seen_through & fainter & (result.echo_counts > _PROBE_COUNTS))


def mean_and_noise(levels: Floats, pixels: int, redrawn: Floats | None = None) -> Floats:
    """(2, 4) means and standard errors from the (frames, 4) levels of a recording.

    A frame's noise is taken from the steps between frames, so slow changes of the scene add little. Of a recording
    too short for that, give the levels of one frame that was `redrawn` with fresh photon noise.
    """
    figures = np.full((2, levels.shape[1]), nan)
    for number, series in enumerate(levels.T):
        series = series[np.isfinite(series)]
        if not series.size:
            continue
        samples = series if redrawn is None else redrawn[np.isfinite(redrawn[:, number]), number]
        # A lone sample could be anything.
        variance = np.mean(np.diff(samples) ** 2) / 2 if len(samples) > 1 else series.mean() ** 2
        if number:  # Shares of pixels, which scatter at least as counts do.
            variance = max(variance, series.mean() / pixels)
        figures[:, number] = series.mean(), np.sqrt(variance / len(series))
    return figures


def measures_of(before: Floats, after: Floats, tolerance: float = USUAL_TOLERANCE) -> tuple[Measure, ...]:
    """From two recordings' `mean_and_noise`. `tolerance` is the share by which a measure may grow and be the same."""
    measures = []
    for name, (old, old_noise), (new, new_noise) in zip(_NAMES, before.T.tolist(), after.T.tolist(), strict=False):
        noise, matters = hypot(old_noise, new_noise), max(tolerance * min(old, new), _LEAST_AREA)
        if name == "glare":
            noise, matters = min(noise, _MOST_NOISE_RATIO * min(old_noise, new_noise)), tolerance * min(old, new)
        moved = abs(new - old) > max(SIGMAS * noise, matters)
        if name == "glare" and abs(new - old) < _SOURCE_ERROR * min(old, new):
            followed = np.sign(new - old) * (after[0, -1] - before[0, -1])
            moved = moved and not followed < tolerance * min(before[0, -1], after[0, -1])
        trend: Trend = (
            "not measured" if isnan(new - old) else "same" if not moved else "worse" if new > old else "better"
        )
        is_unsure = trend == "same" and abs(new - old) > max(matters, _LARGE_CHANGE * min(old, new))
        measures.append(Measure(name, old, old_noise, new, new_noise, trend, is_unsure))
    return tuple(measures)
