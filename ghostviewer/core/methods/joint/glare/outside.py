"""Finding sources beyond the frame's edge from their glare.

That glare is a sheet at one range which fades inwards as the GSF does. It is fitted as the glare of virtual sources
beyond the edge, none negative. A surface has an outline and an even brightness, which no such sum can follow.
"""

from typing import NamedTuple

import numpy as np

from ghostviewer.core.glare.operator import GlareOperator
from ghostviewer.core.glare.outside import OutsideSource
from ghostviewer.core.glare.tables import halo_profiles
from ghostviewer.core.kernels.lanes import LANES
from ghostviewer.core.kernels.pages import Pages, histograms_of, page_count
from ghostviewer.core.kernels.template import Template
from ghostviewer.core.methods.joint.echoes.table import EchoTable, echoes_of, has_open_view, sees_besides
from ghostviewer.core.methods.joint.glare.sheets import SMALLEST_PX, Sheet
from ghostviewer.core.methods.joint.light.linear import Linear
from ghostviewer.core.model.arrays import Floats, Integers, Mask, median
from ghostviewer.core.pipeline.clearance import USUAL_REFLECTIVITY, Reference, usual_counts

_SOURCE_DEPTHS_PX = np.array([1, 3, 6, 10, 15, 22, 32, 48])
_SOURCES_ALONG, _MARGIN_PX = 14, 12
_AGREEING_ERROR, _AGREEING_SIGMA = 0.1, 2.5
_FEWEST_AGREEING, _AGREEING_SHARE, _MOST_LACKING, _LEAST_FADING = 30, 0.45, 0.12, 4.0
"""A sheet is glare if so many of its pixels agree with the model, hardly any lack it, and it fades by this factor."""
_DRIFTED_SHARE = 1.0
"""A dirty lens may add this much to that glare, so some pixels must hold more."""
_TELLTALE_FADING, _TELLTALE_SHARE = 12.0, 0.9
"""No surface follows the GSF so far down in so many of its pixels, whatever they see behind it."""
_LEAST_SHARE = 0.15
"""Of all the glare in a pixel: less is within the error of the glare from inside the frame."""
_BLINDING_FLUX = 1.0
"""Photons a trial. Behind a brighter echo, a pixel may have too few SPADs left to show a sheet."""
_SLANT_WIDTHS, _MOST_SLANTED = (0.8, 3.0), 0.25
"""A wall that recedes fades from one range too. Its pixels then have their echo this many pulse widths away."""
_CLEAR_BEHIND_WIDTHS = 1.6
"""A surface that lies this far behind a sheet adds nothing to it: a pulse has no tail in front."""
_FEWEST_SEEING, _OPAQUE_WEIGHT = 0.2, 0.05
_DARKEST_SURFACE = 0.1
"""Of the usual one. Fainter light is no wall."""
_BANDS = 4
_PROFILE_PAGES = 6


class _Effort(NamedTuple):
    pixels: int
    thinning: int
    """Of the virtual sources. A scan lights each group of rows apart, so there only their depths are thinned."""
    tolerances: tuple[float, ...]
    """How far a pixel may lie from the model, as the fit settles. Light above that is a surface's, and loses its say.
    """
    fewest_agreeing: int
    agreeing_share: float


_CAREFUL = _Effort(1200, 1, (1.0, 0.5, 0.3, 0.2, 0.12, 0.08, 0.08), _FEWEST_AGREEING, _AGREEING_SHARE)
_GLANCE = _Effort(240, 2, (1.0, 0.5, 0.25), 4, 0.9 * _AGREEING_SHARE)
"""Most sheets are walls and floors, which this turns down at a twentieth of the cost."""

Lit = tuple[Linear, Template, float]
"""A frame's light, its pulse, and its trials."""


def glare_from_beyond(operator: GlareOperator) -> Floats:
    """(rows, cols) about the glare that each pixel would get from a source of 1 in every place outside the frame."""
    rows, cols = operator.gsf.shape
    if min(rows, cols) < SMALLEST_PX:
        return np.zeros((rows, cols), np.float32)
    kernel = _kernel_at(operator, rows // 2, cols // 2)
    lit = np.interp(np.arange(len(kernel)) - len(kernel) // 2 + rows // 2, np.arange(rows), operator.scan[rows // 2])
    kernel = kernel * lit[:, None] * operator.gain

    def beyond(profile: Floats, size: int) -> Floats:
        farther = np.r_[profile[: len(profile) // 2 : -1].cumsum()[::-1], np.zeros(size)][:size]
        return np.asarray(farther + farther[::-1], np.float32)

    return beyond(kernel.sum(0), cols) + beyond(kernel.sum(1), rows)[:, None]


class _Fit(NamedTuple):
    """Virtual sources fitted to a sample of pixels."""

    source_rows: Integers
    source_cols: Integers
    amounts: Floats
    reaching: Floats
    """(sources,) about how much of each one's light reaches the sample."""
    pixels: Integers
    residual: Floats
    """(pixels, bins) their light from `first_page` on, less the glare that is known."""
    first_page: int
    window: slice
    model: Floats
    """(pixels,) the sources' glare in that window."""
    telling: Mask
    """Where that is enough to be seen."""
    sigmas: Floats

    @property
    def agreeing(self) -> Mask:
        return np.asarray(self.telling & (abs(self.sigmas) < _AGREEING_SIGMA))


def _fit_sources(
    sheet: Sheet,
    table: EchoTable,
    frame: Lit,
    inside: Floats,
    operator: GlareOperator,
    kernel: Floats,
    effort: _Effort,
    open_view: bool,
) -> _Fit | None:
    """Non-negative least squares, reweighted so that surfaces lose their say. None if too few pixels agree."""
    from scipy.linalg import solve_triangular
    from scipy.optimize import nnls

    (linear, template, trials), pages = frame, frame[0].pages
    source_rows, source_cols = _virtual_sources(sheet, pages, operator, effort.thinning)
    scan = operator.scan[:, np.clip(source_rows, 0, pages.rows - 1)]
    pixels = _sample(sheet, np.flatnonzero(scan.any(1)), pages, effort.pixels)
    shadowed = table.brightest[pixels] > _BLINDING_FLUX * trials
    shadowed &= table.brightest_bins[pixels] < sheet.time_bins - template.width_bins
    pixels = pixels[~shadowed & ((table.filled[pixels] > 0) | (linear.background[pixels] > 0))]
    rows, cols = np.divmod(pixels, pages.cols)
    columns = _spread(kernel, rows[:, None] - source_rows, cols[:, None] - source_cols) * scan[rows]

    peak_bin = int(sheet.time_bins - template.peak_lead)
    first_page = max(peak_bin // LANES - 2, 0)
    glare = _histograms(pages, operator.on_one_clock(pages, inside), pixels, first_page)
    residual = _histograms(pages, operator.on_one_clock(pages, linear.light), pixels, first_page) - glare
    peak, reach = peak_bin - first_page * LANES, int(0.75 * template.width_bins + 1)
    window = slice(max(peak - reach, 0), peak + reach + 1)
    amount, known = residual[:, window].sum(1), np.maximum(glare[:, window].sum(1), 0)
    # Pages without light are not kept, which hides about three sigma.
    variance = np.maximum(amount, 0) + known + 4 * (2 * reach + 1) * (linear.background[pixels] + 1)

    # Light at the sheet's range in a pixel that shows no other surface may be its surface, and is only a bound.
    seen = _views(table, pixels, sheet, template)[1]
    seen = seen if seen.mean() > _FEWEST_SEEING and not open_view else np.ones_like(seen)
    norms = np.linalg.norm(columns, axis=0) + 1e-30
    columns, lit = columns / norms, amount[amount > 3 * np.sqrt(variance)]
    if len(lit) < effort.fewest_agreeing:
        return None
    weight = np.where(seen, 1, _OPAQUE_WEIGHT) / (variance + np.maximum(amount, median(lit)) ** 2)
    for tolerance in effort.tolerances:
        weighted = columns * np.sqrt(weight)[:, None]
        normal = weighted.T @ weighted
        root = np.linalg.cholesky(normal + np.diag(1e-6 * normal.diagonal() + 1e-30))
        amounts = nnls(root.T, solve_triangular(root, (weight * amount) @ columns, lower=True), maxiter=50 * len(root))[
            0
        ]
        model = np.maximum(columns @ amounts, 0)
        spread = variance + (tolerance * (model + known)) ** 2
        weight = 1 / (spread + (amount - model) ** 2 / 4) / (1 + np.maximum(amount - model, 0) ** 2 / (4 * spread))
        weight *= np.where(seen | (amount < model), 1, _OPAQUE_WEIGHT)

    telling = (model > 3 * np.sqrt(variance)) & (model > _LEAST_SHARE * known)
    sigmas = (amount - model) / np.sqrt(variance + (_AGREEING_ERROR * (model + known)) ** 2)
    telling &= seen | (sigmas < _AGREEING_SIGMA)
    sources = source_rows, source_cols, amounts / norms, amounts
    fit = _Fit(*sources, pixels, residual, first_page, window, model, telling, sigmas)
    if (fit.agreeing & (model > known * _DRIFTED_SHARE / max(2 * operator.veil, 1))).sum() < effort.fewest_agreeing:
        return None
    return fit if fit.agreeing.sum() >= max(effort.fewest_agreeing, effort.agreeing_share * telling.sum()) else None


def fit_sheet(
    sheet: Sheet,
    table: EchoTable,
    reference: Reference,
    frame: Lit,
    inside: Floats,
    operator: GlareOperator,
    *,
    likely: bool,
) -> list[OutsideSource]:
    """`inside` is the (entries, LANES) glare from within the frame. Empty unless virtual sources explain the sheet.

    Unless that is `likely`, a glance comes first.
    """
    (linear, template, _), fit = frame, None
    places = _virtual_sources(sheet, linear.pages, operator, 1)
    kernel = _kernel_at(operator, *(int(median(place)) for place in places))
    open_view = has_open_view(table, reference)
    for effort in (_GLANCE, _CAREFUL)[likely:]:
        fit = _fit_sources(sheet, table, frame, inside, operator, kernel, effort, open_view)
        if fit is None:
            return []
    assert fit is not None
    if not _is_glare(fit, sheet, table, reference, template, open_view):
        return []
    return _bands(fit, sheet, linear.pages, kernel, operator)


def _is_glare(
    fit: _Fit, sheet: Sheet, table: EchoTable, reference: Reference, template: Template, open_view: bool
) -> bool:
    pixels, model, telling, agreeing = fit.pixels, fit.model, fit.telling, fit.agreeing
    lines = pixels // table.cols if sheet.edge in ("left", "right") else pixels % table.cols
    fading = _fading(model[agreeing], lines[agreeing])
    if np.mean(fit.sigmas[telling] < -4) > _MOST_LACKING or fading < _LEAST_FADING:
        return False
    if fading > _TELLTALE_FADING and np.mean(agreeing[telling]) > _TELLTALE_SHARE and agreeing.sum() > len(pixels) / 4:
        return True
    slanted, through = _views(table, pixels[telling], sheet, template)
    usual = usual_counts(reference, np.asarray(sheet.time_bins))
    through |= model[telling] < _DARKEST_SURFACE * usual
    if np.mean(through | slanted) < _AGREEING_SHARE and not open_view:
        return False
    return bool(np.mean(slanted & ~through) <= _MOST_SLANTED or model.max() >= usual / USUAL_REFLECTIVITY)


def _views(table: EchoTable, pixels: Integers, sheet: Sheet, template: Template) -> tuple[Mask, Mask]:
    """Which of these pixels see a surface that might be the sheet itself at a slant, and which see one that is not."""
    echoes, index = echoes_of(table, pixels)
    later_widths = (echoes["time_bins"] - sheet.time_bins) / template.width_bins
    apart = (later_widths > _CLEAR_BEHIND_WIDTHS) | (later_widths < -_SLANT_WIDTHS[1])
    slanted = ~apart & (abs(later_widths) > _SLANT_WIDTHS[0])
    return sees_besides(echoes, index, len(pixels), slanted), sees_besides(echoes, index, len(pixels), apart)


def _bands(fit: _Fit, sheet: Sheet, pages: Pages, kernel: Floats, operator: GlareOperator) -> list[OutsideSource]:
    """The nearer parts of a slanted source weigh more near the edge, so each band of its glare has its own profile."""
    source_rows, source_cols, amounts, agreeing = fit.source_rows, fit.source_cols, fit.amounts, fit.agreeing
    scan = operator.scan[:, np.clip(source_rows, 0, pages.rows - 1)]
    image = np.zeros((pages.rows, pages.cols), np.float32)
    for source in np.flatnonzero(amounts):
        lit = np.flatnonzero(scan[:, source])
        spread = _spread(kernel, lit[:, None] - source_rows[source], np.arange(pages.cols) - source_cols[source])
        image[lit] += spread * (amounts[source] * scan[lit, source, None])
    row, col = (float(np.average(places, weights=fit.reaching)) for places in (source_rows, source_cols))
    down, across = np.ogrid[: pages.rows, : pages.cols]
    depth_px = {"left": across, "right": across[:, ::-1], "top": down, "bottom": down[::-1]}[sheet.edge]
    depths = np.broadcast_to(depth_px, image.shape)[np.divmod(fit.pixels, pages.cols)]
    bands = np.array_split(
        np.flatnonzero(agreeing)[depths[agreeing].argsort()], min(_BANDS, agreeing.sum() // _FEWEST_AGREEING)
    )
    middles, sources = np.array([depths[band].mean() for band in bands]) + np.arange(len(bands)) * 1e-3, []
    for number, band in enumerate(bands):
        profile = np.zeros((page_count(pages.bins) + _PROFILE_PAGES) * LANES, np.float32)
        hump = _single_hump(median(fit.residual[band] / fit.model[band, None], 0), fit.window)
        profile[fit.first_page * LANES :][: len(hump)] = hump / (hump.sum() + 1e-30)
        share = (hump.sum() * np.interp(depth_px, middles, np.eye(len(bands))[number])).astype(np.float32)
        sources.append(
            OutsideSource(sheet.edge, row, col, sheet.time_bins, image * share, profile[: -_PROFILE_PAGES * LANES])
        )
    return sources


def _virtual_sources(sheet: Sheet, pages: Pages, operator: GlareOperator, thinning: int) -> tuple[Integers, Integers]:
    """Their rows and columns. Under a scanning beam they lie beside the sheet's own rows."""
    margin = _MARGIN_PX if len(operator.strips.bounds) == 1 else 2
    count = _SOURCES_ALONG // thinning if len(operator.strips.bounds) == 1 else _SOURCES_ALONG
    along = np.linspace(sheet.first - margin, sheet.last + margin, count).round().astype(int)
    along, depth = (grid.ravel() for grid in np.meshgrid(np.unique(along), _SOURCE_DEPTHS_PX[::thinning]))
    across = {"left": -depth, "right": pages.cols - 1 + depth, "top": -depth, "bottom": pages.rows - 1 + depth}[
        sheet.edge
    ]
    return (along, across) if sheet.edge in ("left", "right") else (across, along)


def _sample(sheet: Sheet, lit_rows: Integers, pages: Pages, count: int) -> Integers:
    """Pixels that the sources reach, denser towards their edge."""
    index = np.arange(min(count, len(lit_rows) * pages.cols))
    inwards, along = ((index + 0.5) / len(index)) ** 2, index * (np.sqrt(5) - 1) / 2 % 1
    inwards = inwards if sheet.edge in ("left", "top") else 1 - inwards
    down, across = (along, inwards) if sheet.edge in ("left", "right") else (inwards, along)
    return np.unique(lit_rows[(down * len(lit_rows)).astype(int)] * pages.cols + (across * pages.cols).astype(int))


def _kernel_at(operator: GlareOperator, row: int, col: int) -> Floats:
    """The glare by offset, for a source at the pixel nearest to this place, over the rows that can be lit together."""
    gsf, (rows, cols) = operator.gsf, operator.gsf.shape
    reach = min(int((operator.strips.bounds[:, 3] - operator.strips.bounds[:, 2]).max()), rows - 1)
    weights = gsf.weights[:, np.clip(row, 0, rows - 1), np.clip(col, 0, cols - 1)]
    kernel = np.tensordot(weights, gsf.kernels[:, rows - 1 - reach : rows + reach], 1)
    if operator.halos.any():
        kernel += np.tensordot(
            operator.halos, halo_profiles(np.hypot(*np.ogrid[-reach : reach + 1, 1 - cols : cols])), 1
        )
    return np.asarray(np.maximum(kernel, 0))


def _spread(kernel: Floats, down: Integers, across: Integers) -> Floats:
    """The kernel at these offsets. Past its ends it is taken to stay as it is there."""
    rows, cols = (
        np.clip(offset + size // 2, 0, size - 1) for offset, size in zip((down, across), kernel.shape, strict=True)
    )
    return np.asarray(kernel.take(rows * kernel.shape[1] + cols))


def _histograms(pages: Pages, values: Floats, pixels: Integers, first_page: int) -> Floats:
    """(pixels, bins) values in _PROFILE_PAGES pages, with 0 where a pixel holds no light."""
    start, stop = first_page * LANES, (first_page + _PROFILE_PAGES) * LANES
    return np.pad(histograms_of(pages, values, pixels)[:, start:stop], ((0, 0), (0, max(stop - pages.bins, 0))))


def _fading(model: Floats, lines: Integers) -> float:
    """The most by which the sheet fades along any line that runs in from its edge."""
    most, least = np.zeros(lines.max() + 1), np.full(lines.max() + 1, np.inf)
    np.maximum.at(most, lines, model)
    np.minimum.at(least, lines, model)
    return float((most / least).max())


def _single_hump(profile: Floats, window: slice) -> Floats:
    """Whatever rises again before or after the peak is a surface that most of the pixels see."""
    peak = window.start + int(profile[window].argmax())
    rising, falling = np.minimum.accumulate(profile[peak::-1])[::-1], np.minimum.accumulate(profile[peak:])
    return np.asarray(np.maximum(np.r_[rising[:-1], falling], 0))
