"""Solving y = x + A x for the direct light x, where y is all the light and A the glare operator."""

import math
from collections.abc import Callable

import numpy as np

from ghostviewer.core.glare.operator import REFLECTOR_FLUX, GlareOperator
from ghostviewer.core.glare.sums import entry_sums
from ghostviewer.core.kernels.jit import kernel
from ghostviewer.core.kernels.lanes import LANES, larger, load, smaller, store, total
from ghostviewer.core.kernels.memory import recycled
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.methods.joint.light.linear import Linear
from ghostviewer.core.model.arrays import Floats

_WANTED_ERROR = 0.02
_MOST_STEPS = 16
_MOST_LIGHT = 1e12
_FEW_ENTRIES = 5000
"""With no more than this, there is time for every step to be summed with care."""


Refit = Callable[[Floats, float], None]
"""Changes the light of the saturated pixels, given (entries, LANES) glare and a factor for it."""


def solve(linear: Linear, operator: GlareOperator, trials: float, known: Floats | None, refit: Refit | None) -> Floats:
    """(entries, LANES) glare, besides that which is `known`, by Richardson's iteration with Chebyshev's step lengths.

    The eigenvalues of A lie between about -0.1 and 1 times its veil, so the number of steps is known beforehand,
    and grows only with the square root of the veil.
    """
    pages, light, veil = linear.pages, linear.light, max(operator.veil, 1e-3)
    brightness = recycled(len(light))
    # Light below this casts glare that the background's noise would hide.
    faintest = math.sqrt(LANES * float(linear.background[::61].mean()) + 1) * min(2 / veil, 15)
    # Below this, taking a surface for an even one errs by less than its glare's shot noise.
    rough = len(light) > _FEW_ENTRIES
    even_below = 60 / min(veil, 1) ** 3 * rough
    # The direct light so far is `scale` times `guess`; the first step from nothing gives a multiple of all the light.
    scale, *rates = _step_lengths(veil)
    guess, amounts = light, linear.brightness
    if known is not None:
        guess = light - known
        amounts = entry_sums(guess)
    for step, rate in enumerate(rates, 1):
        glare = operator.apply(pages, guess, brightness=amounts, faintest=max(even_below, faintest), rough=rough)
        if refit and step == len(rates):
            refit(*((glare, scale) if known is None else (glare * scale + known, 1.0)))
        wanted = light if known is None else light - known
        in_parallel(_step, len(light), wanted, glare, guess, scale, rate, brightness, even=True)
        guess, amounts, scale = glare, brightness, 1.0
    return operator.apply(pages, guess, brightness=brightness, faintest=faintest, exact_above=REFLECTOR_FLUX * trials)


def _step_lengths(veil: float) -> list[float]:
    low, high = max(1 - 0.1 * veil, 0.5), 1 + 1.1 * max(veil, 1e-6)
    spread = (high - low) / (high + low)
    shrink = spread / (1 + math.sqrt(1 - spread**2))
    steps = min(max(math.ceil(math.log(_WANTED_ERROR / 2) / math.log(shrink)), 2), _MOST_STEPS)
    roots = (high + low) / 2 * (1 + spread * np.cos(np.pi * (np.arange(steps) + 0.5) / steps))
    # Short and long steps take turns, which keeps the operator's own small errors from growing.
    turns = np.stack([roots, roots[::-1]], 1).ravel()[:steps]
    return [float(1 / root) for root in turns]


@kernel
def _step(
    first: int,
    end: int,
    light: Floats,
    glare: Floats,
    direct: Floats,
    scale: float,
    rate: float,
    brightness: Floats,
) -> None:
    """Overwrite the glare with the next guess at the direct light."""
    for entry in range(first, end):
        at = entry * LANES
        guess = rate * load(light, at) + scale * ((1 - rate) * load(direct, at) - rate * load(glare, at))
        # A GSF that scatters many times what it focuses can make the steps grow without end.
        guess = smaller(larger(guess, -_MOST_LIGHT), _MOST_LIGHT)
        store(glare, at, guess)
        brightness[entry] = total(guess)
