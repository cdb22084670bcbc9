"""How far a ray is known to be empty: up to where the reference target would have been kept, had it been there."""

import math
from typing import NamedTuple

import numpy as np

from ghostviewer.core.kernels.jit import helper
from ghostviewer.core.model.arrays import Floats, percentile
from ghostviewer.core.model.result import TARGET_REFLECTIVITY
from ghostviewer.core.model.sensor import Sensor, Timing

USUAL_REFLECTIVITY = 0.18
"""Of a scene's ordinary surfaces with their slant, as on a photographer's grey card."""
_MOST_ORDINARY_FLUX = 1.0
"""Photons a trial. A brighter echo may be a retroreflector's, which says nothing of matte surfaces."""
_SAMPLED_PIXELS = 1024
_LIDAR_RATIO_SR = 30.0
"""Extinction over backscatter: about 20 in fog, and from 30 up in dry haze, which dims far less."""
_HAZE_RANGE_M, _NEWTON_STEPS = 4.0, 4
_FARTHEST_LEAD_WIDTHS = 1.5


class Reference(NamedTuple):
    white_counts: float
    """What a white surface returns to a pixel from a range of one bin; 0 if that is unknown."""
    zero_bins: float
    width_bins: float
    dimming_per_bin: float = 0.0
    """In haze a return fades as exp(-this * its range in bins), where `white_counts` does not already allow for that.
    """


def reference_of(
    sensor: Sensor, timing: Timing, counts: Floats, time_bins: Floats, haze: Floats | None = None
) -> Reference:
    """From the sensor's description and the (bins,) haze, or else from the (pixels,) light and time of each pixel's
    surface.
    """
    zero_bins, width_bins = timing.time_zero_s / timing.bin_width_s, timing.pulse.width_s / timing.bin_width_s
    if sensor.white_flux:
        white = sensor.white_flux * timing.trials / timing.metres_per_bin**2
        return Reference(
            white, zero_bins, width_bins, 0.0 if haze is None else _dimming(haze, white, zero_bins, timing)
        )
    sample = slice(None, None, len(counts) // _SAMPLED_PIXELS | 1)
    counts, range_bins = counts[sample], time_bins[sample] - zero_bins
    seen = (counts > 0) & (range_bins > width_bins)
    brightness = np.sort(np.minimum(counts[seen], _MOST_ORDINARY_FLUX * timing.trials) * range_bins[seen] ** 2)
    usual = float(brightness[(len(brightness) - 1) // 2]) if seen.any() else 0.0
    return Reference(usual / USUAL_REFLECTIVITY, zero_bins, width_bins)


def _dimming(haze: Floats, white_counts: float, zero_bins: float, timing: Timing) -> float:
    """By the lidar equation, haze = white * pi * extinction / lidar ratio / range^2, until it has dimmed itself."""
    range_bins = np.arange(len(haze)) + 0.5 - zero_bins
    near = (range_bins > 0) & (range_bins * timing.metres_per_bin < _HAZE_RANGE_M)
    albedo_per_bin = float(percentile((haze * range_bins**2)[near], 75)) / white_counts if near.any() else 0.0
    return 2 * albedo_per_bin * _LIDAR_RATIO_SR / math.pi


def white_counts_at(reference: Reference, time_bins: Floats) -> Floats:
    """What a white surface returns from these times."""
    return np.asarray(reference.white_counts / np.maximum(time_bins - reference.zero_bins, 1) ** 2)


def usual_counts(reference: Reference, time_bins: Floats) -> Floats:
    """What an ordinary surface does."""
    return np.asarray(USUAL_REFLECTIVITY * white_counts_at(reference, time_bins))


@helper
def target_counts(reference: Reference, time_bins: float) -> float:
    range_bins = max(time_bins - reference.zero_bins, 1.0)
    counts = TARGET_REFLECTIVITY * reference.white_counts / range_bins**2
    return counts * math.exp(-reference.dimming_per_bin * range_bins) if reference.dimming_per_bin else counts


@helper
def sinking_bins(reference: Reference, faintest_counts: float) -> float:
    """The range at which the target returns no more than this."""
    range_bins = in_clear_air = float(
        np.sqrt(np.float32(TARGET_REFLECTIVITY * reference.white_counts / faintest_counts))
    )
    for _ in range(_NEWTON_STEPS if reference.dimming_per_bin else 0):
        range_bins *= (1 + math.log(in_clear_air / range_bins)) / (1 + reference.dimming_per_bin / 2 * range_bins)
    return range_bins


@helper
def hidden_from(reference: Reference, time_bins: float, least_kept: float, suspected: float) -> float:
    """The time from which a ghost could hide the target, or infinity. `least_kept` counts would be kept at its peak.

    A ghost hides less the farther a pulse lies ahead of it, as their overlap falls.
    """
    target = target_counts(reference, time_bins)
    if max(least_kept, suspected) <= target:
        return np.inf
    lead_widths = math.sqrt(math.log(max(least_kept / max(target, 1e-30), 1.0)) / (2 * math.log(2)))
    return time_bins - min(lead_widths, _FARTHEST_LEAD_WIDTHS) * reference.width_bins
