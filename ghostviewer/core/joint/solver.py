"""Solving y = x + A x for the direct light x, where y is all the light and A the glare operator."""

import math
from dataclasses import dataclass

import numpy as np

from ghostviewer.core.arrays import Floats
from ghostviewer.core.glare import REFLECTOR_FLUX, GlareOperator
from ghostviewer.core.jit import in_parallel, kernel
from ghostviewer.core.joint.linear import Linear
from ghostviewer.core.lanes import LANES, load, store, total
from ghostviewer.core.pages import empty_values

_WANTED_ERROR = 0.02
_MOST_STEPS = 16


@dataclass(frozen=True, eq=False)
class Solution:
    brightness: Floats
    """(entries,) the direct light in each entry."""
    glare: Floats
    """(entries, LANES)"""


def solve(linear: Linear, operator: GlareOperator, trials: float) -> Solution:
    """Richardson's iteration with Chebyshev's step lengths.

    The eigenvalues of A lie between about -0.1 and 1 times its veil, so the number of steps is known beforehand,
    and grows only with the square root of the veil.
    """
    pages, light = linear.pages, linear.light
    direct, brightness = empty_values(pages), np.empty(len(light), np.float32)
    # Light that the background's noise could hide casts glare that nothing could see.
    faintest = 3 * math.sqrt(LANES * float(linear.background[::61].mean()) + 1)
    glare = None
    rates = _step_lengths(operator.veil)
    for step, rate in enumerate(rates, 1):
        if glare is None:
            # From x = 0 the first step gives rate * y, and so does this.
            in_parallel(_step, len(light), light, light, light, 1 - rate, direct, brightness)
        else:
            in_parallel(_step, len(light), light, glare, direct, rate, direct, brightness)
        final = step == len(rates)
        exact_above = REFLECTOR_FLUX * trials if final else np.inf
        glare = operator.apply(pages, direct, faintest=faintest, exact_above=exact_above, rough=not final)
    assert glare is not None
    return Solution(brightness, glare)


def _step_lengths(veil: float) -> list[float]:
    low, high = max(1 - 0.1 * veil, 0.5), 1 + 1.1 * max(veil, 1e-6)
    spread = (high - low) / (high + low)
    shrink = spread / (1 + math.sqrt(1 - spread**2))
    steps = min(max(math.ceil(math.log(_WANTED_ERROR / 2) / math.log(shrink)), 1), _MOST_STEPS)
    roots = (high + low) / 2 * (1 + spread * np.cos(np.pi * (np.arange(steps) + 0.5) / steps))
    # Short and long steps take turns, which keeps the operator's own small errors from growing.
    turns = np.stack([roots, roots[::-1]], 1).ravel()[:steps]
    return [float(1 / root) for root in turns]


@kernel
def _step(
    first: int, end: int, light: Floats, glare: Floats, direct: Floats, rate: float, better: Floats, brightness: Floats
) -> None:
    for entry in range(first, end):
        at = entry * LANES
        guess = load(direct, at) + rate * (load(light, at) - load(direct, at) - load(glare, at))
        store(better, at, guess)
        brightness[entry] = total(guess)
