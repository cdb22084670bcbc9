"""A sensor's pulse, trials, dead time and bad pixels, estimated from its own captures."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ghostviewer.calibration.sensor.bad_pixels import dead_pixels, hot_pixels
from ghostviewer.calibration.sensor.piled_returns import (
    PileupFit,
    dead_bins_of,
    fit_pileup,
    piled_up,
    quiet_bins,
    require_full_exposure,
    trials_of,
)
from ghostviewer.calibration.sensor.pulse_fit import pulse_in_bins, unsaturated
from ghostviewer.calibration.sensor.returns import Returns, spread_frames, strongest_returns
from ghostviewer.core.kernels.threads import one_blas_thread
from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.capture import Capture, pixel_trials_of
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.progress import Progress, unreported
from ghostviewer.core.model.pulse import Pulse
from ghostviewer.core.model.sensor import Provenance, Sensor
from ghostviewer.core.model.sinking_ambient import background_trials

ESTIMATED_FIELDS = ("pulse", "dead_time_s", "trials")
_BRIGHTEST_RETURNS = 300
_PULSE_SUBSETS = 4
_SLOPE_TOLERANCE = 0.3
"""Tails and stray light bend the background, so it overrules piled-up returns only where it is far off."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """One field of a sensor. `value` is None if it cannot be found, and `text` then says why."""

    value: Any
    error: float | None
    """Standard error in the value's unit; for a pulse, of its width in seconds."""
    text: str


Estimates = Mapping[str, Estimate]
"""By the name of the sensor's field."""


def with_estimates(sensor: Sensor, estimates: Estimates) -> Sensor:
    """The sensor with each field that was found, marked as estimated."""
    found = {name: estimate.value for name, estimate in estimates.items() if estimate.value is not None}
    return replace(sensor, **found, provenance={**sensor.provenance, **dict.fromkeys(found, Provenance.ESTIMATED)})


def keeping_measured(sensor: Sensor, estimates: Estimates) -> dict[str, Estimate]:
    """Beside a measurement, an estimate is only shown. A time zero is asked for in order to replace one."""
    measured = {name for name in (*ESTIMATED_FIELDS, "lens") if sensor.provenance_of(name) is Provenance.MEASURED}
    return {
        name: replace(found, value=None, text=f"{found.text}; the measured value is kept")
        if name in measured and found.value is not None
        else found
        for name, found in estimates.items()
    }


@one_blas_thread()
def estimate_timing(capture: Capture, *, progress: Progress = unreported) -> dict[str, Estimate]:
    """The pulse from dim returns; trials and dead time from piled-up ones, or from the background's slope.

    Only the bin width need be known.
    """
    sensor = capture.sensor
    if sensor.bin_width_s is None:
        raise InputError("the bin width cannot be found from counts; give it first")
    progress("Finding returns", 0.0)
    listed = list(spread_frames(capture))
    frames = np.stack(listed)
    found = _from_returns(frames, sensor, sensor.bin_width_s, progress)
    if any(pixel_trials_of(frame) is not None for frame in listed):
        return found | {"trials": not_found("its pixels stop early, and the file gives each one's trials")}
    if found["dead_time_s"].error is not None or not (sloping := background_trials(frames.reshape(-1, sensor.bins))):
        return found
    (trials, error), piled = sloping, found["trials"]
    if piled.error is None:
        text = f"{trials:,.0f} ± {error:,.0f}, from the background's slope"
        return found | {
            "trials": Estimate(round(trials), error, text),
            "dead_time_s": _first_photon(sensor.bins * sensor.bin_width_s),
        }
    if abs(trials - piled.value) > 4 * np.hypot(error, piled.error) + _SLOPE_TOLERANCE * trials:
        reason = (
            f"piled-up returns give {piled.value:,}, and the background's slope {trials:,.0f}; do pixels stop early?"
        )
        return found | {"trials": not_found(reason)}
    return found


def _from_returns(frames: Array, sensor: Sensor, bin_width_s: float, progress: Progress) -> dict[str, Estimate]:
    try:
        returns = strongest_returns(frames, count_limit=sensor.count_limit)
        progress("Fitting the pulse", 0.2)
        dim = unsaturated(returns)
        pulse = pulse_in_bins(dim)
    except InputError as error:
        return dict.fromkeys(ESTIMATED_FIELDS, not_found(error))

    brightest = returns.take(np.argsort(-returns.counts)[: min(_BRIGHTEST_RETURNS, 3 + len(returns) // 10)])
    progress("Fitting the pile-up", 0.4)
    try:
        piled = piled_up(fit_pileup(brightest, pulse))
        require_full_exposure(piled, returns, dim)
    except InputError as error:
        unknown = not_found(error)
        return {"pulse": _pulse_estimate(dim, bin_width_s)[1], "dead_time_s": unknown, "trials": unknown}

    # Once their pile-up can be undone, bright returns show the pulse far more cleanly than dim ones.
    trials, trials_error = trials_of(piled, None)
    clean_bins = quiet_bins(piled, pulse)
    most_share = 0.1 if clean_bins < 3 * pulse.width_s else 0.9
    most_counts = max(min(trials - 30 * trials_error, most_share * trials), 0.1 * trials, dim.counts.max())
    pulse, pulse_estimate = _pulse_estimate(unsaturated(returns, most_counts), bin_width_s, trials, clean_bins)
    progress("Fitting the dead time", 0.7)
    piled = fit_pileup(piled.returns, pulse)
    dead_bins, dead_estimate = _dead_time_estimate(piled, pulse, bin_width_s, sensor.paralysable)
    if dead_bins is not None:
        piled = fit_pileup(piled.returns, pulse, dead_bins=dead_bins)
    trials, trials_error = trials_of(piled, dead_bins)
    text = f"{trials:,.0f} ± {trials_error:,.0f}, from {len(piled.flux)} piled-up returns"
    return {
        "pulse": pulse_estimate,
        "dead_time_s": dead_estimate,
        "trials": Estimate(round(trials), trials_error, text),
    }


def estimate_bad_pixels(dark_counts: Array) -> Estimate:
    """Hot and dead pixels, from a (rows, cols) sum of frames taken in the dark."""
    hot, dead = hot_pixels(dark_counts), dead_pixels(dark_counts)
    too_dark = "" if np.median(dark_counts) > 40 else " (too few counts to show every dead one)"
    return Estimate(hot | dead, None, f"{hot.sum()} hot and {dead.sum()} dead{too_dark}")


def not_found(reason: object) -> Estimate:
    return Estimate(None, None, f"not found: {reason}")


def in_ns(time_s: float, error_s: float) -> str:
    return f"{time_s * 1e9:.3f} ± {error_s * 1e9:.3f} ns"


def _pulse_estimate(
    dim: Returns, bin_width_s: float, trials: float | None = None, clean_bins: float = 0
) -> tuple[Pulse, Estimate]:
    pulse = pulse_in_bins(dim, trials, clean_bins)
    # Split by range, so that the error also shows how far the scene's surfaces widen the pulse.
    subsets = np.array_split(np.argsort(dim.peak_bin, kind="stable"), _PULSE_SUBSETS)
    spreads = [_middle_half(pulse_in_bins(dim.take(subset), trials, clean_bins)) for subset in subsets]
    relative_error = np.hypot(
        1.5 * np.median(np.abs(np.array(spreads) / _middle_half(pulse) - 1)), pulse.step_s / pulse.width_s / 3
    )
    in_seconds = Pulse(pulse.samples, pulse.step_s * bin_width_s)
    error_s = float(relative_error * in_seconds.width_s)
    text = f"{in_ns(in_seconds.width_s, error_s)} wide, from {len(dim)} returns"
    return pulse, Estimate(in_seconds, error_s, text)


def _middle_half(pulse: Pulse) -> float:
    return float(np.ptp(np.interp([0.25, 0.75], pulse.cumulative, pulse.edges_s)))


def _first_photon(histogram_s: float) -> Estimate:
    return Estimate(2 * histogram_s, None, "longer than the histogram: the SPADs detect the first photon only")


def _dead_time_estimate(
    piled: PileupFit, pulse: Pulse, bin_width_s: float, paralysable: bool
) -> tuple[float | None, Estimate]:
    try:
        dead_bins, error_bins = dead_bins_of(piled, pulse, paralysable=paralysable)
    except InputError as error:
        return None, not_found(error)
    if dead_bins == np.inf:
        return dead_bins, _first_photon(piled.returns.histograms.shape[1] * bin_width_s)
    dead_s, error_s = dead_bins * bin_width_s, error_bins * bin_width_s
    return dead_bins, Estimate(dead_s, error_s, f"{in_ns(dead_s, error_s)}, from when counts resume")
