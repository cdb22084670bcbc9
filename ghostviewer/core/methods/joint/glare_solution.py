"""A frame's glare, solved for under a GSF that is refitted until it agrees with the frame."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ghostviewer.core.glare.operator import GlareOperator
from ghostviewer.core.kernels.jit import kernel
from ghostviewer.core.kernels.lanes import LANES, get, load, splat, total
from ghostviewer.core.kernels.memory import recycled
from ghostviewer.core.kernels.pages import Pages
from ghostviewer.core.kernels.threads import meanwhile
from ghostviewer.core.methods.joint.glare_fit import GlareFit, Spread, fit_glare, unfitted
from ghostviewer.core.methods.joint.linear import Linear
from ghostviewer.core.methods.joint.solver import Solution, solve
from ghostviewer.core.model.arrays import Floats, Integers

_MOST_ROUNDS = 4
_MOST_DRIFT = 6.0
_SETTLED = 0.04
_MOST_ERROR = 0.2
"""Beyond this the fit has failed, and more doubt would only cost real surfaces."""
_SOLVER_ERROR = 0.015
"""What the operator, the solver and the pixels' own gains add to a calibration's error."""
_MISPLACED_PX = 0.2
"""How far an edge in the glare may lie from where it is predicted."""


@dataclass(frozen=True, eq=False)
class GlareSolution:
    glare: Floats
    """(entries, LANES), to be multiplied by `scale`."""
    error: Floats
    """(pixels,) its relative standard error."""
    scale: float = 1.0
    operator: GlareOperator | None = None
    """With the drift that was found."""
    fit: GlareFit | None = None
    gain: float = 1.0
    """Glare in the frame over the glare of the GSF as calibrated."""
    stated_error: float = 0.0
    unexplained: bool = False
    """Whether the frame's glare is too far from the GSF's to be drift, so that none was followed."""


def solve_glare(
    linear: Linear, calibrated: GlareOperator | None, spread: Spread | None, trials: float
) -> GlareSolution:
    """Without a `spread` the GSF is taken as it is."""
    pages = linear.pages
    if calibrated is None:
        return GlareSolution(np.zeros_like(linear.light), np.full(pages.rows * pages.cols, _SOLVER_ERROR, np.float32))
    operator, scale, gain, fit = calibrated, 1.0, 1.0, spread and unfitted(spread)
    for rounds_left in range(_MOST_ROUNDS - 1, -1, -1):
        solution = solve(linear, operator, trials)
        rims = meanwhile(partial(_rim_variance, pages, solution, operator.strips.bounds))
        if spread is None or fit is None:
            break
        earlier, fit = fit, fit_glare(linear, solution, spread, fit, calibrated.gain)
        stuck = earlier.witnesses and fit.error > max(0.9 * earlier.error, 2 * fit.change, 2 * abs(fit.factor - 1))
        gain *= fit.factor
        if not 1 / _MOST_DRIFT < gain < _MOST_DRIFT:
            return replace(solve_glare(linear, calibrated, None, trials), unexplained=True)
        if not rounds_left or stuck or max(fit.change, abs(fit.factor - 1)) < _SETTLED:
            operator, scale = operator.times(fit.factor), fit.factor
            break
        scan = np.where(spread.ring >= 0, fit.spill[spread.ring], 0).astype(np.float32)
        operator = calibrated.drifted(fit.gain, fit.halos / fit.gain, scan)

    stated = np.broadcast_to(np.asarray(calibrated.gsf.uncertainty, np.float32), (pages.rows, pages.cols))
    usual = float(np.median(stated[::8, ::8]))
    variance = stated**2 + np.float32(_SOLVER_ERROR**2)
    if fit and fit.witnesses:
        # The frame gives the error's size, and the calibration says where it is larger.
        measured = min(max(fit.error, fit.shape_error), _MOST_ERROR) * np.clip(stated / np.float32(usual or 1), 1, 2)
        variance = measured**2 + np.float32(fit.change / 3 + _SOLVER_ERROR / 2) ** 2
    error = np.sqrt(variance + rims.result(), dtype=np.float32).ravel()
    return GlareSolution(solution.glare, error, scale, operator, fit, gain, usual)


def _rim_variance(pages: Pages, solution: Solution, strips: Integers) -> Floats:
    """(rows, cols) relative variance of the glare at the rim of a halo, where a small shift changes it much."""
    images = recycled(3, pages.rows, pages.cols)
    images[2] = 0
    if min(pages.rows, pages.cols) >= 8:
        _sum_pixels(pages, solution.glare, solution.brightness, images.reshape(3, -1))
        _find_rims(strips, *images)
    return np.asarray(images[2])


@kernel
def _sum_pixels(pages: Pages, solution_glare: Floats, brightness: Floats, images: Floats) -> None:
    for pixel in range(pages.rows * pages.cols):
        glare, direct = splat(0.0), 0.0
        for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
            glare, direct = glare + load(solution_glare, entry * LANES), direct + get(brightness, entry)
        images[0, pixel], images[1, pixel] = total(glare), direct


@kernel
def _find_rims(strips: Integers, glare: Floats, direct: Floats, variance: Floats) -> None:
    """Glare is steep right beside its source too, but well known there."""
    rows, cols = glare.shape
    for strip in range(len(strips)):
        for row in range(strips[strip, 0], strips[strip, 1]):
            above, below = max(row - 1, strips[strip, 0]) * cols, min(row + 1, strips[strip, 1] - 1) * cols
            for col in range(1, cols - 1):
                here = get(glare, row * cols + col)
                across = get(glare, row * cols + col + 1) - get(glare, row * cols + col - 1)
                down = get(glare, below + col) - get(glare, above + col)
                steepness = (across * across + down * down) / 4
                # Glare of a few counts is lost in shot noise, however steep.
                if steepness > 0.005 * here * here and here > 100:
                    brightest = 0.0
                    for near_row in range(max(row - 3, 0), min(row + 4, rows)):
                        for near_col in range(max(col - 3, 0), min(col + 4, cols)):
                            brightest = max(brightest, get(direct, near_row * cols + near_col))
                    if brightest < 2 * here:
                        variance[row, col] = _MISPLACED_PX**2 * min(steepness / (here * here), 0.25)
