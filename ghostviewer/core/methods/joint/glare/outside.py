"""Finding sources beyond the frame's edge from their glare.

That glare is a sheet at one range which fades inwards as the GSF does. `sheets.py` lists what may be one,
`sheet_fit.py` fits virtual sources to it, and this module tells glare from surfaces.
"""

from collections.abc import Iterator

import numpy as np

from ghostviewer.core.glare.operator import GlareOperator
from ghostviewer.core.glare.outside import OutsideSource
from ghostviewer.core.kernels.lanes import LANES
from ghostviewer.core.kernels.pages import Pages, page_count
from ghostviewer.core.methods.joint import budget
from ghostviewer.core.methods.joint.echoes.table import DARKEST_SURFACE
from ghostviewer.core.methods.joint.glare.sheet_fit import (
    CAREFUL,
    GLANCE,
    PROFILE_PAGES,
    SheetFit,
    Surroundings,
    fit_sheet,
    views,
)
from ghostviewer.core.methods.joint.glare.sheets import Sheet, find_sheets
from ghostviewer.core.model.arrays import Floats, Integers, median, percentile, robust_sigma
from ghostviewer.core.pipeline.clearance import usual_counts, white_counts_at

_FEWEST_AGREEING, _FEWEST_AT_A_GLANCE, _FEWEST_TO_STAY = 30, 4, 8
"""Sampled pixels that must agree with the sources: for a sheet to become glare, to get a careful fit, and to stay."""
_LEAST_SHARE, _LEAST_SHARE_AT_A_GLANCE, _MOST_LACKING = 0.45, 0.4, 0.12
_OVER_KNOWN, _OVER_UNCHECKED, _FAR_OVER_UNCHECKED = 0.3, 1.0, 10.0
"""How much a new sheet must add to the glare from inside the frame. Until the drift has been fitted, a dirty lens may
add more, and most of all to the even glare far from a source. A reflector that the edge cuts off is likelier than dirt.
"""
_SHARE_BY_FADING = (3.0, 30.0), (0.85, _LEAST_SHARE)
"""The less a sheet fades, the more of its pixels must agree."""
_LEAST_FADING, _NEAR_FADING, _STEADY_WIDTHS = 1.3, 4.0, 0.27
"""A far source's glare fades little. No surface fades even so much, all across the frame, at one and the same range."""
_MOST_SLANTED = 0.1
"""In dim light a floor may seem to. But the pixels beside it then see it at a range that is a little different."""
_TELLTALE_FADING, _TELLTALE_SHARE = 12.0, 0.9
"""No surface follows the GSF so far down in so many of its pixels, whatever they see behind it."""
_BANDS = 4


class OutsideSheets:
    """The sheets in a frame's first table of echoes, and the glare that each has been found to be."""

    def __init__(self, frame: Surroundings) -> None:
        sheets, linear = find_sheets(frame.table, frame.operator, frame.reference, frame.open_view), frame.linear
        self._bands: dict[Sheet, list[OutsideSource]] = {sheet: [] for sheet in sheets}
        light = frame.operator.on_one_clock(linear.pages, linear.light) if sheets else linear.light
        self._frame = frame._replace(linear=linear._replace(light=light))
        self._waiting: list[Sheet] = []

    def find(self, inside: Floats) -> list[OutsideSource]:
        """Beside the (entries, LANES) glare from `inside` the frame. What dirt could explain waits for `admit`."""
        for sheet, frame in self._each(list(self._bands), inside, self._frame.operator):
            if fit := _glare_fit(sheet, frame):
                far = _fading(fit, sheet, frame) < _NEAR_FADING
                over = _OVER_KNOWN if sheet.cut else _FAR_OVER_UNCHECKED if far else _OVER_UNCHECKED
                if _agrees(fit, _FEWEST_AGREEING, _LEAST_SHARE, over / max(2 * frame.operator.veil, 1)):
                    self._bands[sheet] = _bands(fit, sheet, frame.linear.pages)
                else:
                    self._waiting.append(sheet)
        return self._sources()

    def admit(self, inside: Floats, operator: GlareOperator) -> list[OutsideSource]:
        """Once the drift is known: those of the waiting sheets that it has not explained."""
        waiting, self._waiting = self._waiting, []
        for sheet, frame in self._each(waiting, inside, operator):
            if fit := _glare_fit(sheet, frame):
                self._bands[sheet] = _bands(fit, sheet, frame.linear.pages)
        return [band for sheet in waiting for band in self._bands[sheet]]

    def refit(self, inside: Floats, operator: GlareOperator) -> list[OutsideSource]:
        """An `operator` that has drifted may explain part of a sheet. What is left of that is not judged again."""
        drifted = operator is not self._frame.operator
        for sheet, frame in self._each([sheet for sheet, bands in self._bands.items() if bands], inside, operator):
            fit = fit_sheet(sheet, frame, CAREFUL, self._bands[sheet])
            stays = fit and _agrees(fit, _FEWEST_TO_STAY, 0.0, 0.0) and (drifted or _is_glare(fit, sheet, frame))
            self._bands[sheet] = _bands(fit, sheet, frame.linear.pages) if fit and stays else []
        return self._sources()

    def _each(
        self, sheets: list[Sheet], inside: Floats, operator: GlareOperator
    ) -> Iterator[tuple[Sheet, Surroundings]]:
        """Each is fitted beside all the others, as they stand by then."""
        inside = operator.on_one_clock(self._frame.linear.pages, inside) if sheets else inside
        for sheet in sheets:
            yield sheet, self._frame._replace(operator=operator, inside=inside, others=self._sources(besides=sheet))

    def _sources(self, besides: Sheet | None = None) -> list[OutsideSource]:
        return [band for sheet, bands in self._bands.items() if sheet != besides for band in bands]


def _glare_fit(sheet: Sheet, frame: Surroundings) -> SheetFit | None:
    """None unless the sheet is glare."""
    over_known = _OVER_KNOWN / max(2 * frame.operator.veil, 1)
    if not _agrees(fit_sheet(sheet, frame, GLANCE), _FEWEST_AT_A_GLANCE, _LEAST_SHARE_AT_A_GLANCE, over_known):
        return None
    fit = fit_sheet(sheet, frame, CAREFUL)
    if fit and _agrees(fit, _FEWEST_AGREEING, _LEAST_SHARE, over_known) and _is_glare(fit, sheet, frame):
        return fit
    return None


def _agrees(fit: SheetFit | None, fewest: int, least_share: float, over_known: float) -> bool:
    if fit is None:
        return False
    telling = fit.agreeing & (fit.model > over_known * fit.sample.known)
    return bool(telling.sum() >= fewest and fit.agreeing.sum() >= least_share * fit.telling.sum())


def _is_glare(fit: SheetFit, sheet: Sheet, frame: Surroundings) -> bool:
    """Virtual sources can follow part of a wall or a floor too. Glare has some sign that those lack."""
    pixels, model, telling, agreeing = fit.sample.pixels, fit.model, fit.telling, fit.agreeing
    fading, share = _fading(fit, sheet, frame), np.mean(agreeing[telling])
    needed_share = np.interp(np.log(fading), np.log(_SHARE_BY_FADING[0]), _SHARE_BY_FADING[1])
    if np.mean(fit.sigmas[telling] < -4) > _MOST_LACKING or fading < _LEAST_FADING or share < needed_share:
        return False
    if share > _TELLTALE_SHARE and fading > _TELLTALE_FADING and agreeing.sum() > len(pixels) / 4:
        return True
    usual = usual_counts(frame.reference, np.asarray(sheet.time_bins))
    slanted, through = views(frame, pixels[telling], sheet)
    seen_through = np.mean(through | (model[telling] < DARKEST_SURFACE * usual)) > _LEAST_SHARE
    steady = _time_scatter_bins(fit) < _STEADY_WIDTHS * frame.template.width_bins
    if fading < _NEAR_FADING:
        return bool(steady and (seen_through or (frame.open_view and slanted.mean() < _MOST_SLANTED)))
    beyond_white = model.max() >= white_counts_at(frame.reference, np.asarray(sheet.time_bins))
    may_be_empty = frame.open_view or np.mean(through | slanted) > _LEAST_SHARE
    return bool(seen_through or (may_be_empty and (steady or beyond_white)))


def _fading(fit: SheetFit, sheet: Sheet, frame: Surroundings) -> float:
    """The most by which the sheet fades along any line that runs in from its edge."""
    model, (rows, cols) = fit.model[fit.agreeing], np.divmod(fit.sample.pixels[fit.agreeing], frame.table.cols)
    lines = rows if sheet.at_side else cols
    most, least = np.zeros(lines.max() + 1), np.full(lines.max() + 1, np.inf)
    np.maximum.at(most, lines, model)
    np.minimum.at(least, lines, model)
    return float((most / least).max())


def _time_scatter_bins(fit: SheetFit) -> float:
    """How much the sheet's mean time differs from pixel to pixel."""
    light = fit.sample.residual[fit.agreeing, fit.sample.window]
    mean_bins = light @ np.arange(light.shape[1]) / np.maximum(light.sum(1), 1)
    return float(np.ptp(percentile(mean_bins, [16, 84]))) / 2


def _bands(fit: SheetFit, sheet: Sheet, pages: Pages) -> list[OutsideSource]:
    """The nearer parts of a slanted source weigh more near the edge, so each band of its glare has its own profile."""
    sources, sample, image = fit.sources, fit.sample, np.zeros((pages.rows, pages.cols), np.float32)
    for source in np.flatnonzero(fit.amounts).tolist():
        lit = np.flatnonzero(sources.scan[:, source])
        image[lit] += sources.glare(lit[:, None], np.arange(pages.cols), source) * np.float32(fit.amounts[source])
    row, col = (float(np.average(places, weights=fit.reaching)) for places in (sources.rows, sources.cols))
    down, across = np.ogrid[: pages.rows, : pages.cols]
    depth_px = {"left": across, "right": across[:, ::-1], "top": down, "bottom": down[::-1]}[sheet.edge]
    depths, agreeing = (
        np.broadcast_to(depth_px, image.shape)[np.divmod(sample.pixels, pages.cols)],
        np.flatnonzero(fit.agreeing),
    )
    bands = np.array_split(agreeing[depths[agreeing].argsort()], np.clip(len(agreeing) // _FEWEST_AGREEING, 1, _BANDS))
    middles, found = np.array([depths[band].mean() for band in bands]) + np.arange(len(bands)) * 1e-3, []
    for number, band in enumerate(bands):
        hump = _single_hump(median(sample.residual[band] / fit.model[band, None], 0), sample.window)
        profile = np.zeros((page_count(pages.bins) + PROFILE_PAGES) * LANES, np.float32)
        profile[sample.first_page * LANES :][: len(hump)] = hump / (hump.sum() + 1e-30)
        share = (hump.sum() * np.interp(depth_px, middles, np.eye(len(bands))[number])).astype(np.float32)
        shape = image * share, profile[: -PROFILE_PAGES * LANES]
        found.append(OutsideSource(sheet.edge, row, col, sheet.time_bins, *shape, _relative_error(fit, band)))
    return found


def _relative_error(fit: SheetFit, band: Integers) -> float:
    """The scatter about the model beyond shot noise, which the sample's variance overstates about twice."""
    amount, variance, model = fit.sample.amount[band], fit.sample.variance[band], fit.model[band]
    excess = robust_sigma(amount / model - 1) ** 2 - median(variance / model**2) / 2
    return float(np.sqrt(max(excess, 0) + budget.OUTSIDE_LEAST**2))


def _single_hump(profile: Floats, window: slice) -> Floats:
    """Whatever rises again before or after the peak is a surface that most of the pixels see."""
    peak = window.start + int(profile[window].argmax())
    rising, falling = np.minimum.accumulate(profile[peak::-1])[::-1], np.minimum.accumulate(profile[peak:])
    return np.asarray(np.maximum(np.r_[rising[:-1], falling], 0))
