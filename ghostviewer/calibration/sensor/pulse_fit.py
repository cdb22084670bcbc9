"""The pulse, finer than a bin, from many returns that fall at different places within their bins."""

import numpy as np
from scipy import ndimage, optimize

from ghostviewer.calibration.sensor.returns import Returns
from ghostviewer.core.model.arrays import Floats, Integers, Mask
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.pileup import linear_rate
from ghostviewer.core.model.pulse import Pulse, gaussian_pulse
from ghostviewer.core.model.sensor import Timing

_SAMPLES_A_WIDTH = 24
_MOST_RETURNS = 1500
_LEAST_RETURNS = 8
_TAIL_STARTS_AT = 0.015
"""Below this share of the peak, afterpulses rival the tail, so the tail is continued and no longer measured."""
_FAINTEST_TAIL = 3e-4
_ROUNDS = 6


def unsaturated(returns: Returns, most_counts: float | None = None) -> Returns:
    """The brightest returns of at most `most_counts`, from surfaces that face the sensor.

    With no limit given, those that are dim beside the brightest, and so hardly piled up.
    """
    most_counts = most_counts or float(max(0.04 * returns.counts.max(), np.quantile(returns.counts, 0.3)))
    dim = np.flatnonzero(returns.counts <= most_counts)
    if len(dim) < _LEAST_RETURNS:
        raise InputError(f"it holds {len(dim)} dim returns, and {_LEAST_RETURNS} are needed")
    facing = dim[np.argsort(returns.slope_bins[dim])[: max(len(dim) // 3, _LEAST_RETURNS)]]
    return returns.take(facing[np.argsort(-returns.counts[facing])[:_MOST_RETURNS]])


def pulse_in_bins(returns: Returns, trials: float | None = None, clean_bins: float = 0) -> Pulse:
    """The pulse that these returns share, with its time in bins. With `trials`, their pile-up is undone first.

    `clean_bins` is how long after the onset no SPAD is known to wake; so far the tail can be measured.
    """
    before, after = int(np.ceil(2 * returns.width_bins)) + 2, int(np.ceil(5 * returns.width_bins)) + 3
    counts = returns.around_peak(before, after)
    inside, background = np.isfinite(counts), returns.background[:, None]
    signal, armed = np.nan_to_num(counts - background), np.ones(1)
    if trials:
        # Within so few bins a SPAD fires at most once. Times are in bins.
        rate = linear_rate(signal, Timing(signal.shape[1], 1, 0, np.inf, round(trials), gaussian_pulse(1)))[0]
        armed = np.maximum(np.exp(-rate.cumsum(1)), 0.01)
        signal = rate * trials + background * (1 / armed - 1)
    steps = int(np.clip(round(_SAMPLES_A_WIDTH / returns.width_bins), 1, 8))
    bins = np.arange(signal.shape[1])
    core = np.maximum(signal - 0.1 * signal.max(1, keepdims=True), 0) * inside
    shift = core @ bins / core.sum(1)
    shift -= np.median(shift)
    size, trusted = np.maximum((signal * inside).sum(1), 1), inside
    for _ in range(_ROUNDS):
        samples, noise = _shape(signal * trusted, size[:, None] * trusted, returns.background, shift, steps)
        cumulative = np.r_[0, samples.cumsum()] / samples.sum()
        for _ in range(3):
            edges = (np.arange(len(bins) + 1) - shift[:, None]) * steps
            shape, earlier, later = (
                np.diff(np.interp(edges + nudge, np.arange(len(cumulative)), cumulative)) for nudge in (0, 1, -1)
            )
            expected, slope = size[:, None] * shape, size[:, None] * (later - earlier) * steps / 2
            model_error = 0.01 * expected + 0.001 * expected.max(1, keepdims=True)
            weight = inside / ((expected + background + 1) / armed + model_error**2)
            misfit = signal - expected
            shift += np.clip((weight * slope * misfit).sum(1) / (weight * slope**2 + 1e-9).sum(1), -0.5, 0.5)
            size = np.maximum((weight * shape * signal).sum(1) / (weight * shape**2 + 1e-30).sum(1), 1)
        trusted = inside & _single_surfaces(signal, expected, weight)[:, None]
    samples = _with_clean_rise(samples)
    onset = int(np.argmax(samples > 0.01 * samples.max()))
    return Pulse(_with_tail(samples[:-steps], noise, onset + round((clean_bins - 1.5) * steps)), 1 / steps)


def _single_surfaces(signal: Floats, expected: Floats, weight: Floats) -> Mask:
    """A slant, a second surface or glare can only widen a return, so the pulse is what the narrowest ones share."""
    widened = np.diff(np.pad(expected, ((0, 0), (1, 1))), 2)
    widened -= expected * ((weight * widened * expected).sum(1) / (weight * expected**2 + 1e-30).sum(1))[:, None]
    information = (weight * widened**2).sum(1) + 1e-30
    widening = (weight * widened * (signal - expected)).sum(1) / information
    error = information**-0.5
    narrow = widening - 2 * error <= np.quantile(widening + error, 0.1)
    chi_square = (weight * (signal - expected - widening[:, None] * widened) ** 2).sum(1)
    return np.asarray(narrow & (chi_square <= np.quantile(chi_square[narrow], 0.8)))


def _shape(signal: Floats, size: Floats, background: Floats, shift: Floats, steps: int) -> tuple[Floats, float]:
    """Samples, `steps` to a bin, whose sums over a bin fit the shifted returns; and the noise of an empty one."""
    count, finer = signal.shape[1] * steps, 4
    start: Integers = np.round((np.arange(signal.shape[1]) - shift[:, None]) * steps * finer).astype(int)
    inside = (start >= 0) & (start <= (count - steps) * finer)
    light, exposure, floor = (
        np.bincount(start[inside], values[inside]) for values in (signal, size, (size > 0) * background[:, None])
    )
    seen = np.flatnonzero(exposure)
    in_bin = np.diff(np.clip(np.arange(count + 1) - seen[:, None] / finer, 0, steps))
    share = light[seen] / exposure[seen]
    level = np.maximum(in_bin.T @ light[seen] / np.maximum(in_bin.T @ exposure[seen], 1e-30), 0)
    expected = np.maximum(light[seen], in_bin @ level / steps * exposure[seen] / 4)
    weight = exposure[seen] / np.sqrt(expected + floor[seen] + 1 + (0.02 * expected) ** 2)
    # Sums over a bin cannot see a ripple of that period, so the curvature is held to what a pulse can have.
    width = max(float((level >= level.max() / 2).sum()), 2)
    nearby = ndimage.maximum_filter1d(level, 2 * steps + 1) + 0.001 * level.max()
    allowed = 8 * nearby[1:-1] / steps / width**2
    curvature = np.diff(np.eye(count), 2, axis=0) / allowed[:, None]
    design, wanted = np.vstack([in_bin * weight[:, None], curvature]), np.r_[share * weight, np.zeros(count - 2)]
    samples = optimize.nnls(design, wanted, maxiter=50 * count)[0]
    return samples, float(np.sqrt(np.sum(size.any(1) * (background + 0.1))) / size.max(1).sum() / steps)


def _with_clean_rise(samples: Floats) -> Floats:
    """The foot of a pulse only steepens; where the samples flatten out, they are light from nearer surfaces."""
    foot = int(np.argmax(samples > 0.2 * samples.max()))
    slopes = np.maximum.accumulate(-np.diff(np.log(samples[: foot + 1][::-1] + 1e-30)))
    rise = (samples[foot] * np.exp(-slopes.cumsum()))[::-1]
    return np.asarray(np.r_[rise[rise > 1e-5 * samples.max()], samples[foot:]])


def _with_tail(samples: Floats, noise: float, clean: int) -> Floats:
    """An exponential takes over where the tail grows faint."""
    peak = int(samples.argmax())
    last = int(np.flatnonzero(samples > 0.1 * samples[peak])[-1])
    least = np.where(np.arange(len(samples)) < clean, _FAINTEST_TAIL, _TAIL_STARTS_AT) * samples[peak]
    # A tail that rises again has met a farther surface.
    rising = samples > 1.1 * np.minimum.accumulate(np.where(np.arange(len(samples)) < last, np.inf, samples))
    faint = ((samples < np.maximum(least, 5 * noise)) | (rising & (samples < _TAIL_STARTS_AT * samples[peak])))[last:]
    last += int(faint.argmax()) if faint.any() else len(faint)
    decay_from = max(np.flatnonzero(samples[:last] > 2 * samples[last - 1]), default=peak)
    if last - decay_from < 2:
        return samples[:last]
    decay = np.polyfit(np.arange(decay_from - last, 0), np.log(samples[decay_from:last] + 1e-30), 1)
    decay[0] = min(decay[0], -4 / len(samples))
    return np.asarray(np.r_[samples[:last], np.exp(np.polyval(decay, np.arange(0, -6 / decay[0])))])
