"""A time for every frame, in formats that must have one."""

import numpy as np

from ghostviewer.core.model.arrays import Floats, Mask

NOMINAL_PERIOD_S = 0.1
_LATEST_S = 2**31 - 1
"""A ROS stamp counts its seconds in 32 bits."""


def _usable(times_s: Floats) -> Mask:
    return (times_s >= 0) & (times_s < _LATEST_S)


def stamps_s(times_s: Floats) -> Floats:
    """Each frame's own time. One that has none that fits comes a nominal period after the frame before it."""
    frames, usable = np.arange(len(times_s)), _usable(times_s)
    last_known = np.maximum.accumulate(np.where(usable, frames, 0))
    return np.asarray(np.where(usable, times_s, 0)[last_known] + (frames - last_known) * NOMINAL_PERIOD_S)


def stamp_cautions(times_s: Floats) -> list[str]:
    """What is odd about a bag's frame times, if it has any."""
    odd = {
        f"have no time from 0 to 2^31 s, and are stamped {NOMINAL_PERIOD_S} s after the one before": ~_usable(times_s),
        "are no later than the one before, and keep their own times": np.diff(stamps_s(times_s)) <= 0,
    }
    if np.isnan(times_s).all():
        return []
    return [f"{frames.sum()} of the bag's {len(times_s)} frames {what}" for what, frames in odd.items() if frames.any()]
