"""A frame's glare and its candidate echoes, found in turn until the glare's model agrees with the frame."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ghostviewer.core.glare.operator import GlareOperator
from ghostviewer.core.glare.outside import OutsideSource
from ghostviewer.core.kernels.template import Template
from ghostviewer.core.methods.joint import budget
from ghostviewer.core.methods.joint.echoes.table import EchoTable, has_open_view
from ghostviewer.core.methods.joint.glare.drift import Basis, Drift, fit_drift, no_drift, probes_in
from ghostviewer.core.methods.joint.glare.outside import OutsideSheets
from ghostviewer.core.methods.joint.glare.sheet_fit import Surroundings
from ghostviewer.core.methods.joint.glare.sheet_glare import glare_of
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
    problem: Problem,
    calibrated: GlareOperator | None,
    basis: Basis | None,
    start: Drift | None,
    least_error: float = 0.0,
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

    def inside_besides(outside: list[OutsideSource]) -> Floats:
        return solve(linear, operator, problem.trials, glare_of(outside, pages, operator), problem.refit)

    def echoes_under(glare: Floats) -> tuple[EchoTable, Reference]:
        table = problem.fit_echoes(glare, min(drift.error, budget.GLARE_MOST) if drift and drift.probes else usual)
        return table, problem.reference_of(table)

    glare = inside = inside_besides([])
    table, reference = echoes_under(glare)
    # Asked only once: a drift that took a wall for glare would open the view, and so confirm itself.
    open_view = has_open_view(table, reference)
    sheets = OutsideSheets(
        Surroundings(linear, problem.template, problem.trials, table, reference, open_view, operator, inside, [])
    )
    outside = sheets.find(inside) + ([] if basis else sheets.admit(inside, operator))
    while True:
        if outside or rounds:
            # At first a sheet counts as light that casts glare of its own, so it is fitted again without that.
            inside = inside_besides(outside)
            outside = sheets.refit(inside, operator)
            glare = inside if (beyond := glare_of(outside, pages, operator)) is None else np.add(inside, beyond, beyond)
            table, reference = echoes_under(glare)
        if basis is None or drift is None:
            break
        probes = probes_in(table, basis, drift, calibrated.gain, reference, outside, open_view)
        drift, gain, change = fit_drift(probes, basis, drift)
        if not 1 / _MOST_DRIFT < drift.strength < _MOST_DRIFT:
            return _unexplained(problem, calibrated)
        rounds += 1
        settled = abs(gain - 1) < _SETTLED_GAIN and change < max(_SETTLED_SHAPE, drift.error)
        if rounds < _MOST_ROUNDS and settled and (more := sheets.admit(inside, operator)):
            outside += more
        elif rounds == _MOST_ROUNDS or settled:
            if drift.error > _FAILED_ERROR:
                return _unexplained(problem, calibrated)
            break
        operator = _drifted(calibrated, basis, drift)

    error = np.hypot(stated, np.float32(budget.GLARE_LEAST))
    if drift and drift.probes:
        # The frame gives the error's size, and the calibration says where it is larger.
        unsettled = max(change, abs(gain - 1) - _SETTLED_GAIN) / 3
        measured = np.clip(np.hypot(drift.error, unsettled), budget.GLARE_LEAST, budget.GLARE_MOST)
        error = np.float32(measured) * np.clip(stated / np.float32(usual or 1), 1, 2)
    error = _with_outside(np.maximum(error.ravel(), np.float32(least_error)), outside, table)
    return GlareSolution(
        glare, table, reference, error, gain, operator.times(gain), drift, tuple(outside), stated_error
    )


def _with_outside(error: Floats, outside: list[OutsideSource], table: EchoTable) -> Floats:
    """(pixels,) glare from outside the frame has an error of its own, which counts by its share of the pixel's."""
    if not outside:
        return error
    beyond = sum(source.image.ravel() for source in outside) + np.float32(1e-6)
    beyond_error = sum(source.image.ravel() * np.float32(source.error) for source in outside) / beyond
    slots = int(table.filled.max())
    whole = table.echoes["glare"][:slots].sum(0, where=np.arange(slots)[:, None] < table.filled)
    return np.asarray(error + (beyond_error - error) * beyond / np.maximum(whole, beyond), np.float32)


def _unexplained(problem: Problem, calibrated: GlareOperator) -> GlareSolution:
    """The calibrated GSF stands, with the most doubt that is of use."""
    return replace(solve_glare(problem, calibrated, None, None, budget.GLARE_MOST), unexplained=True)


def _drifted(calibrated: GlareOperator, basis: Basis, drift: Drift) -> GlareOperator:
    if not drift.halos.any() and np.array_equal(drift.spill, basis.spill):
        return calibrated.times(drift.gain)
    scan = np.where(basis.ring >= 0, drift.spill[basis.ring], 0).astype(np.float32)
    return calibrated.drifted(drift.gain, drift.halos / drift.gain, scan)
