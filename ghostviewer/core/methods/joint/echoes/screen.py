"""A return at the sensor itself that nearly all pixels share and see through: a cover glass, or the onset of haze."""

from typing import NamedTuple

import numpy as np

from ghostviewer.core.methods.joint.echoes.table import EchoTable, echoes_of
from ghostviewer.core.model.arrays import median, percentile, robust_sigma
from ghostviewer.core.model.result import TARGET_REFLECTIVITY, Verdict
from ghostviewer.core.model.sensor import Timing
from ghostviewer.core.pipeline.clearance import Reference

_GLASS_M, _GLASS_WIDTHS = 0.03, 0.25
"""A window is no farther than this, give or take that share of a pulse."""
_HAZE_WIDTHS = 3.0
"""The onset of haze lies within this many pulse widths beyond it."""
_SAMPLED_PIXELS, _FEWEST_FOR_HAZE = 256, 24
_NEARLY_ALL = 0.8
_MOST_FLUX = 0.5
"""Photons a trial. Anything solid that is so near returns far more, and more than the reference target."""
_SEEN_SIGMA = 6.0
_LEAST_SEEN_THROUGH = 0.02
_LEAST_HEADROOM, _HEADROOM_SIGMA = 2.0, 5.0
"""An echo there that is brighter than the usual one by both of these is something solid."""


def glass_bins(timing: Timing) -> float:
    """The latest time of a return from the sensor's own window."""
    return (
        timing.time_zero_s + _GLASS_WIDTHS * timing.pulse.width_s
    ) / timing.bin_width_s + _GLASS_M / timing.metres_per_bin


class Screen(NamedTuple):
    """An echo that is earlier than `end_bins` and dimmer than `light` gets this verdict."""

    end_bins: float = 0.0
    light: float = 0.0
    verdict: int = Verdict.NONE.value


def find_screen(table: EchoTable, timing: Timing, reference: Reference, hazy: bool) -> Screen:
    pixels = np.arange(0, len(table.filled), len(table.filled) // _SAMPLED_PIXELS | 1)
    echoes, index = echoes_of(table, pixels)
    near = echoes["time_bins"] < glass_bins(timing) + _HAZE_WIDTHS * reference.width_bins
    if near.sum() < _NEARLY_ALL * len(pixels):
        return Screen()
    low, time_bins = percentile(echoes["time_bins"][near], [5, 30])
    at_glass = time_bins < glass_bins(timing)
    end_bins = max(float(time_bins) + (_HAZE_WIDTHS / 2 if hazy else 0.6) * reference.width_bins, glass_bins(timing))
    near = echoes["time_bins"] < end_bins
    light = np.bincount(index[near], (echoes["own"] + echoes["glare"])[near], len(pixels))
    usual = float(median(light))
    beyond = ~near & (echoes["own"] > np.maximum(_SEEN_SIGMA * echoes["noise"], echoes["glare"]))
    # Around a finger on the glass the pixels see the scene too, but they lack its return.
    seeing = light[np.unique(index[beyond])]
    seen_through = len(seeing) >= max(_LEAST_SEEN_THROUGH * len(pixels), 2) and median(seeing) > usual / 2
    target = TARGET_REFLECTIVITY * reference.white_counts / max(time_bins - reference.zero_bins, 1) ** 2
    faint = 0 < usual < min(_MOST_FLUX * timing.trials, target or np.inf)
    # Air looks alike in every direction. A surface that is off the sensor does not.
    even = at_glass or (len(pixels) >= _FEWEST_FOR_HAZE and time_bins - low < 0.3 * reference.width_bins)
    if not ((seen_through or hazy) and faint and even and np.mean(light > usual / 4) > _NEARLY_ALL):
        return Screen()
    scatter = robust_sigma(light - usual)
    most = max(_LEAST_HEADROOM * usual, usual + _HEADROOM_SIGMA * scatter)
    return Screen(end_bins, most, (Verdict.COVER_GLASS if at_glass else Verdict.HAZE).value)
