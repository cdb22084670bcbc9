"""Round numbers for any axis or colour bar, and their text."""

import numpy as np


def ticks(low: float, high: float, most: float, *, log: bool = False, least_step: float = 0) -> list[float]:
    """About `most` round values from `low` to `high`; with `log`, powers of ten if two or more lie between."""
    most = max(int(most), 2)
    if log and low > 0:
        powers = np.arange(np.ceil(np.log10(low)), np.floor(np.log10(high)) + 1)
        if len(powers) > 1:
            return [float(10**power) for power in powers[powers % np.ceil(len(powers) / most) == 0]]
    step = round_step((high - low) / most)
    if np.floor(high / step) <= np.ceil(low / step):  # One tick gives no scale.
        step = round_step(step / 2.5)
    step = max(step, least_step)
    return [number * step for number in range(int(np.ceil(low / step)), int(np.floor(high / step + 1e-9)) + 1)]


def round_step(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least this."""
    power = 10.0 ** np.floor(np.log10(max(least, 1e-30)))
    return next(float(power * digit) for digit in (1, 2, 5, 10) if power * digit >= least * 0.999)


def tick_text(value: float) -> str:
    """The shorter of the plain number and its thousands or millions, with every digit that tells it from the next."""
    if 0 < abs(value) < 1e-3:
        return np.format_float_scientific(value, 3, trim="-", exp_digits=1).replace(".e", "e")
    spellings = [f"{value / size:g}{suffix}" for size, suffix in ((1e3, "k"), (1e6, "M")) if abs(value) >= size]
    return min([f"{value:g}", *spellings], key=len)
