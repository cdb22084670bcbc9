"""Fitting virtual sources to a sheet, none negative, in a sample of its pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ghostviewer.core.glare.operator import GlareOperator
from ghostviewer.core.glare.outside import OutsideSource
from ghostviewer.core.kernels.lanes import LANES
from ghostviewer.core.kernels.pages import Pages, histograms_of
from ghostviewer.core.kernels.template import Template
from ghostviewer.core.methods.joint.echoes.table import EchoTable, any_of, echoes_of, is_surface
from ghostviewer.core.methods.joint.glare.sheet_glare import glare_at
from ghostviewer.core.methods.joint.glare.sheets import LEAST_UNEXPLAINED, Sheet
from ghostviewer.core.methods.joint.glare.virtual_sources import VirtualSources, virtual_sources
from ghostviewer.core.methods.joint.light.linear import Linear
from ghostviewer.core.model.arrays import Floats, Integers, Mask, median
from ghostviewer.core.pipeline.clearance import Reference, usual_counts

PROFILE_PAGES = 6
_STEPS_AGAIN = 3
_AGREEING_ERROR, _AGREEING_SIGMA = 0.1, 2.5
_BLINDING_FLUX = 1.0
"""Photons a trial. Behind a brighter echo, a pixel may have too few SPADs left to show a sheet."""
_SLANT_WIDTHS = (0.8, 3.0)
"""A wall that recedes fades from one range too. Its pixels then have their echo this many pulse widths away."""
_CLEAR_BEHIND_WIDTHS = 1.6
"""A surface that lies this far behind a sheet adds nothing to it: a pulse has no tail in front."""
_SURFACE_LIGHT, _SURFACE_DOUBT = 2.0, 0.25
"""What is set aside for a surface under the sheet, over the usual one, and its error as a share of that. It errs high,
since a surface that is taken for glare is lost.
"""


class Effort(NamedTuple):
    pixels: int
    thinning: int
    """Of the virtual sources."""
    tolerances: tuple[float, ...]
    """How far a pixel may lie from the model, as the fit settles. Light above that is a surface's, and loses its say.
    """


CAREFUL = Effort(1200, 1, (1.0, 0.4, 0.2, 0.12, 0.08))
GLANCE = Effort(240, 2, (1.0, 0.5))
"""Most sheets are walls and floors, which this turns down at a fraction of the cost."""


class Surroundings(NamedTuple):
    """The frame in which a sheet is fitted. For a fit, its light and glare must be on one clock."""

    linear: Linear
    template: Template
    trials: float
    table: EchoTable
    reference: Reference
    open_view: bool
    operator: GlareOperator
    inside: Floats
    """(entries, LANES) the glare from within the frame."""
    others: list[OutsideSource]


class Sample(NamedTuple):
    """Arrays are (pixels,) unless they say otherwise."""

    pixels: Integers
    residual: Floats
    """(pixels, bins) the light from `first_page` on, less the glare that is known."""
    first_page: int
    window: slice
    """The bins of that which hold the sheet."""
    amount: Floats
    """The residual in that window,"""
    known: Floats
    """and the known glare."""
    variance: Floats
    """Of their shot noise."""


class SheetFit(NamedTuple):
    sources: VirtualSources
    amounts: Floats
    reaching: Floats
    """(sources,) about how much of each one's light reaches the sample."""
    sample: Sample
    model: Floats
    """(pixels,) the sources' glare in the sample's window."""
    telling: Mask
    """Where that is enough to be seen, and no surface is to be expected on top of it."""
    sigmas: Floats
    """How far each pixel lies above it."""

    @property
    def agreeing(self) -> Mask:
        return np.asarray(self.telling & (abs(self.sigmas) < _AGREEING_SIGMA))


def fit_sheet(
    sheet: Sheet, frame: Surroundings, effort: Effort, start: Sequence[OutsideSource] = ()
) -> SheetFit | None:
    """Least squares, reweighted so that surfaces lose their say. None if the sheet holds no light.

    From the glare of an earlier fit as the `start`, the last steps are enough.
    """
    sources = virtual_sources(sheet, frame.operator, effort.thinning)
    sample = _sample(sheet, frame, np.flatnonzero(sources.scan.any(1)), effort.pixels)
    pixels, amount, known, variance = sample.pixels, sample.amount, sample.known, sample.variance
    lit = amount[amount > 3 * np.sqrt(variance)]
    if not len(lit):
        return None
    columns = sources.glare(*np.divmod(pixels[:, None], frame.table.cols), np.arange(len(sources.rows)))
    norms = np.linalg.norm(columns, axis=0) + 1e-30
    columns /= norms

    # In a room, a pixel that shows no other surface has its surface here.
    through = views(frame, pixels, sheet)[1]
    glare_alone = through | frame.open_view
    surface = ~glare_alone * _SURFACE_LIGHT * usual_counts(frame.reference, np.asarray(sheet.time_bins))
    if start:
        model, tolerances = np.sum([band.image.take(pixels) for band in start], 0), effort.tolerances[-_STEPS_AGAIN:]
    else:
        wanted, weight = amount - np.clip(amount, 0, surface), 1 / (variance + np.maximum(amount, median(lit)) ** 2)
        model, tolerances = np.maximum(columns @ _least_squares(columns, wanted, weight), 0), effort.tolerances
    for tolerance in tolerances:
        room = surface * (amount > model)
        wanted = amount - np.clip(amount, 0, room)
        spread = variance + (tolerance * (model + known)) ** 2 + (_SURFACE_DOUBT * room) ** 2
        excess = np.maximum(wanted - model, 0) * ~through
        weight = 1 / (spread + (wanted - model) ** 2 / 4) / (1 + excess**2 / (4 * spread))
        amounts = _least_squares(columns, wanted, weight)
        model = np.maximum(columns @ amounts, 0)

    sigmas = (amount - model) / np.sqrt(variance + (_AGREEING_ERROR * (model + known)) ** 2)
    telling = model > np.maximum(3 * np.sqrt(variance), LEAST_UNEXPLAINED * known)
    telling &= glare_alone | (sigmas < _AGREEING_SIGMA)
    return SheetFit(sources, amounts / norms, amounts, sample, model, telling, sigmas)


def views(frame: Surroundings, pixels: Integers, sheet: Sheet) -> tuple[Mask, Mask]:
    """Which of these pixels see a surface that might be the sheet itself at a slant, and which see one that is not."""
    (echoes, index), width_bins = echoes_of(frame.table, pixels), frame.template.width_bins
    # The table is from before the other sheets were known to be glare.
    echoes["by_gain"] += 2 * glare_at(frame.others, pixels[index], echoes["time_bins"], width_bins)
    later_widths = (echoes["time_bins"] - sheet.time_bins) / width_bins
    apart = (later_widths > _CLEAR_BEHIND_WIDTHS) | (later_widths < -_SLANT_WIDTHS[1])
    slanted, surface = ~apart & (abs(later_widths) > _SLANT_WIDTHS[0]), is_surface(echoes, frame.reference)
    return any_of(slanted & surface, index, len(pixels)), any_of(apart & surface, index, len(pixels))


def _sample(sheet: Sheet, frame: Surroundings, lit_rows: Integers, count: int) -> Sample:
    """Pixels that the sources reach, denser towards their edge."""
    linear, pages, table, width_bins = frame.linear, frame.linear.pages, frame.table, frame.template.width_bins
    index = np.arange(min(count, len(lit_rows) * pages.cols))
    inwards, along = ((index + 0.5) / len(index)) ** 2, index * (np.sqrt(5) - 1) / 2 % 1
    inwards = inwards if sheet.edge in ("left", "top") else 1 - inwards
    down, across = (along, inwards) if sheet.at_side else (inwards, along)
    pixels = np.unique(lit_rows[(down * len(lit_rows)).astype(int)] * pages.cols + (across * pages.cols).astype(int))
    shadowed = table.brightest[pixels] > _BLINDING_FLUX * frame.trials
    shadowed &= table.brightest_bins[pixels] < sheet.time_bins - width_bins
    pixels = pixels[~shadowed & ((table.filled[pixels] > 0) | (linear.background[pixels] > 0))]

    peak_bin = int(sheet.time_bins - frame.template.peak_lead)
    first_page = max(peak_bin // LANES - 2, 0)
    light, glare = (_histograms(pages, values, pixels, first_page) for values in (linear.light, frame.inside))
    for other in frame.others:
        profile = other.profile[first_page * LANES :][: glare.shape[1]]
        glare[:, : len(profile)] += other.image.take(pixels)[:, None] * profile
    residual, peak, reach = light - glare, peak_bin - first_page * LANES, int(0.75 * width_bins + 1)
    window = slice(max(peak - reach, 0), peak + reach + 1)
    amount, known = residual[:, window].sum(1, float), np.maximum(glare[:, window].sum(1), 0)
    # Pages without light are not kept, which hides about three sigma.
    variance = np.maximum(amount, 0) + known + 4 * (2 * reach + 1) * (linear.background[pixels] + 1)
    return Sample(pixels, residual, first_page, window, amount, known, variance)


def _histograms(pages: Pages, values: Floats, pixels: Integers, first_page: int) -> Floats:
    """(pixels, bins) values in PROFILE_PAGES pages, with 0 where a pixel holds no light."""
    start, stop = first_page * LANES, (first_page + PROFILE_PAGES) * LANES
    return np.pad(histograms_of(pages, values, pixels)[:, start:stop], ((0, 0), (0, max(stop - pages.bins, 0))))


def _least_squares(columns: Floats, wanted: Floats, weight: Floats) -> Floats:
    """The amounts of the columns, none negative. The normal equations are far fewer than the pixels."""
    from scipy.linalg import solve_triangular
    from scipy.optimize import nnls

    weighted = columns * np.sqrt(weight)[:, None]
    normal = weighted.T @ weighted
    root = np.linalg.cholesky(normal + np.diag(1e-6 * normal.diagonal() + 1e-30))
    target = solve_triangular(root, (weight * wanted) @ columns, lower=True)
    return np.asarray(nnls(root.T, target, maxiter=50 * len(root))[0])
