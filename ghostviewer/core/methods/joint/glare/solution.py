"""A frame's glare and its candidate echoes, found in turn until the glare's model agrees with the frame."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ghostviewer.core.glare.operator import GlareOperator
from ghostviewer.core.glare.outside import OutsideSource
from ghostviewer.core.kernels.template import Template
from ghostviewer.core.methods.joint import budget
from ghostviewer.core.methods.joint.echoes.table import EchoTable
from ghostviewer.core.methods.joint.glare.drift import Basis, Drift, fit_drift, no_drift
from ghostviewer.core.methods.joint.glare.outside import fit_sheet
from ghostviewer.core.methods.joint.glare.sheet_glare import glare_of
from ghostviewer.core.methods.joint.glare.sheets import Sheet, find_sheets
from ghostviewer.core.methods.joint.glare.solver import Refit, solve
from ghostviewer.core.methods.joint.glare.zones import has_zones
from ghostviewer.core.methods.joint.light.linear import Linear
from ghostviewer.core.model.arrays import Floats, median
from ghostviewer.core.pipeline.clearance import Reference

_MOST_ROUNDS = 4
_MOST_DRIFT, _FAILED_ERROR = 6.0, 0.5
"""A fit that strays so far, or that leaves so much of the glare unexplained, has taken surfaces for glare."""
_SETTLED_GAIN, _SETTLED_SHAPE = 0.07, 0.05
"""Smaller changes are allowed for in the verdicts, without solving again."""


@dataclass(frozen=True, eq=False)
class Problem:
    linear: Linear
    refit: Refit | None
    template: Template
    trials: float
    fit_echoes: Callable[[Floats, float], EchoTable]
    """From the (entries, LANES) glare and its relative error."""
    reference_of: Callable[[EchoTable], Reference]


@dataclass(frozen=True, eq=False)
class GlareSolution:
    glare: Floats
    """(entries, LANES), to be multiplied by `gain`."""
    table: EchoTable
    reference: Reference
    error: Floats
    """(pixels,) the glare's relative standard error."""
    gain: float = 1.0
    operator: GlareOperator | None = None
    """With the drift that was found."""
    drift: Drift | None = None
    outside: tuple[OutsideSource, ...] = ()
    stated_error: float = 0.0
    unexplained: bool = False
    """Whether the frame's glare is too far from the GSF's to be drift, so that none was followed."""


def solve_glare(
    problem: Problem, calibrated: GlareOperator | None, basis: Basis | None, start: Drift | None
) -> GlareSolution:
    """Without a `basis` the GSF is taken as it is. `start` is the drift that an earlier frame showed."""
    linear, pages = problem.linear, problem.linear.pages
    if calibrated is None:
        glare = np.zeros_like(linear.light)
        table = problem.fit_echoes(glare, budget.GLARE_LEAST)
        return GlareSolution(glare, table, problem.reference_of(table), np.zeros(len(table.filled), np.float32))

    stated = np.broadcast_to(np.asarray(calibrated.gsf.uncertainty, np.float32), (pages.rows, pages.cols))
    usual = stated_error = float(median(stated[::8, ::8].ravel()))
    if has_zones(calibrated):
        stated, usual, basis = stated * np.float32(budget.ZONE_ERROR), usual * budget.ZONE_ERROR, None
    drift, gain, change = start or (basis and no_drift(basis)), 1.0, 0.0
    operator = _drifted(calibrated, basis, start) if basis and start else calibrated
    rounds = 0

    def solved(outside: list[OutsideSource]) -> tuple[Floats, Floats]:
        """The glare from inside the frame, and all of it."""
        known = glare_of(outside, pages, operator)
        inside = solve(linear, operator, problem.trials, known, problem.refit)
        return inside, inside if known is None else inside + known

    def echoes_under(glare: Floats) -> tuple[EchoTable, Reference]:
        table = problem.fit_echoes(glare, min(drift.error, budget.GLARE_MOST) if drift and drift.probes else usual)
        return table, problem.reference_of(table)

    glare = solved([])[1]
    table, reference = echoes_under(glare)
    outside = _outside_sources(problem, operator, table, reference, glare, lambda sources: solved(sources)[0])
    while True:
        if outside or rounds:
            glare = solved(outside)[1]
            table, reference = echoes_under(glare)
        if basis is None or drift is None:
            break
        (drift, gain, change), rounds = fit_drift(table, basis, drift, calibrated.gain, reference), rounds + 1
        if not 1 / _MOST_DRIFT < drift.strength < _MOST_DRIFT:
            return _unexplained(problem, calibrated)
        if rounds == _MOST_ROUNDS or (abs(gain - 1) < _SETTLED_GAIN and change < max(_SETTLED_SHAPE, drift.error)):
            if drift.error > _FAILED_ERROR:
                return _unexplained(problem, calibrated)
            break
        operator = _drifted(calibrated, basis, drift)

    error = np.hypot(stated, np.float32(budget.GLARE_LEAST))
    if drift and drift.probes:
        # The frame gives the error's size, and the calibration says where it is larger.
        measured = np.clip(np.hypot(drift.error, change / 3), budget.GLARE_LEAST, budget.GLARE_MOST)
        error = np.float32(measured) * np.clip(stated / np.float32(usual or 1), 1, 2)
    return GlareSolution(
        glare, table, reference, error.ravel(), gain, operator.times(gain), drift, tuple(outside), stated_error
    )


def _outside_sources(
    problem: Problem,
    operator: GlareOperator,
    table: EchoTable,
    reference: Reference,
    inside: Floats,
    solve_inside: Callable[[list[OutsideSource]], Floats],
) -> list[OutsideSource]:
    """At first a sheet counts as light that casts glare of its own, so it is fitted once more without that."""
    sheets: dict[Sheet, list[OutsideSource]] = {sheet: [] for sheet in find_sheets(table, operator, reference)}
    lit = problem.linear, problem.template, problem.trials

    def sources(besides: Sheet | None = None) -> list[OutsideSource]:
        return [band for sheet, bands in sheets.items() if sheet != besides for band in bands]

    for again in (False, True):
        for sheet, bands in sheets.items():
            others = glare_of(sources(besides=sheet), problem.linear.pages, operator)
            explained = inside if others is None else inside + others
            # A sheet that once was glare stays so, even if its second fit fails.
            sheets[sheet] = fit_sheet(sheet, table, reference, lit, explained, operator, likely=bool(bands)) or bands
        if again or not sources():
            break
        inside = solve_inside(sources())
    return sources()


def _unexplained(problem: Problem, calibrated: GlareOperator) -> GlareSolution:
    """The calibrated GSF stands, with the most doubt that is of use."""
    solved = solve_glare(problem, calibrated, None, None)
    return replace(solved, error=np.maximum(solved.error, np.float32(budget.GLARE_MOST)), unexplained=True)


def _drifted(calibrated: GlareOperator, basis: Basis, drift: Drift) -> GlareOperator:
    if not drift.halos.any() and np.array_equal(drift.spill, basis.spill):
        return calibrated.times(drift.gain)
    scan = np.where(basis.ring >= 0, drift.spill[basis.ring], 0).astype(np.float32)
    return calibrated.drifted(drift.gain, drift.halos / drift.gain, scan)
