"""What piled-up returns say of the detector: its trials and its dead time. All times are in bins."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from ghostviewer.calibration.sensor.returns import Returns
from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.pulse import Pulse

_FLUXES = np.geomspace(0.01, 300, 90)
_SHAPE_ERROR = 0.03
_LEAST_FLUX = 0.5
_MOST_TRIALS_ERROR = 0.08
_CLEARLY_BETTER = 0.8
_MOST_DEAD_TIME_SCATTER = 0.05
_FINE_STEPS = 16
_MOST_DIM_SHARE = 0.15
_AFTERPULSE_DECAYS_IN_WIDTHS = (0.3, 1, 3)


@dataclass(frozen=True, eq=False)
class PileupFit:
    """The flux and time that give each return its shape, whatever its size."""

    returns: Returns
    flux: Floats
    """Photons a trial."""
    flux_error: Floats
    time_bins: Floats
    """Of the pulse's centroid."""
    time_error_bins: Floats
    armed: Floats
    """Trials whose SPAD was armed when the pulse came."""
    first_bin: Array
    """Of the bins that were fitted."""

    def take(self, index: Array) -> "PileupFit":
        arrays = self.flux, self.flux_error, self.time_bins, self.time_error_bins, self.armed, self.first_bin
        return PileupFit(self.returns.take(index), *(values[index] for values in arrays))


def fit_pileup(returns: Returns, pulse: Pulse, *, trials: int | None = None, dead_bins: float = np.inf) -> PileupFit:
    """Fit 1 - exp(-flux * share of the pulse so far) to each return. `trials` ties the flux to the count."""
    rise, peak, fall = np.interp([1e-4, 0.35, 0.93], pulse.cumulative, pulse.edges_s)
    before = int(np.ceil(peak - rise))
    after = max(min(int(np.ceil(fall - peak)), int(min(dead_bins, 1e9) - (peak - rise) / 2) - 1), 1)
    signal = np.nan_to_num(returns.around_peak(before, after) - returns.background[:, None])
    total = np.maximum(signal.sum(1), 1)
    times = np.arange(before - peak - 0.5 * pulse.width_s - 1, before - rise + 1, max(pulse.width_s, 1) / 50)
    arrived = pulse.share_before(np.arange(before + after + 2) - times[:, None])
    detected = -np.diff(np.exp(-_FLUXES[:, None, None] * arrived))
    share = detected.sum(-1)
    shapes = (detected / np.maximum(share, 1e-30)[..., None]).reshape(-1, signal.shape[1])
    observed = signal / total[:, None]
    variance = (np.abs(signal) + returns.background[:, None] + 1) / total[:, None] ** 2
    weight = 1 / (variance + _SHAPE_ERROR**2 * (observed**2 + 0.01 * np.abs(observed) + 1e-5))
    misfit = weight @ shapes.T**2 - 2 * (weight * observed) @ shapes.T + (weight * observed**2).sum(1, keepdims=True)
    if trials:
        misfit += (np.log(np.maximum(share.ravel(), 1e-30) * trials / total[:, None]) / 0.03) ** 2
    # A return that fits badly is given a wider error to match.
    least = misfit.min(1, keepdims=True)
    belief = np.exp(-0.5 * (misfit - least) / np.maximum(least / signal.shape[1], 1))
    belief /= belief.sum(1, keepdims=True)
    belief = belief.reshape(len(signal), *share.shape)
    log_flux = belief.sum(2) @ np.log(_FLUXES)
    spread = np.sqrt(np.maximum(belief.sum(2) @ np.log(_FLUXES) ** 2 - log_flux**2, 0) + 0.05**2)
    first_bin = returns.peak_bin - before
    flux, time_bins = np.exp(log_flux), belief.sum(1) @ times
    ends = pulse.share_before(np.array([0, before + after + 1]) - time_bins[:, None])
    fired = -np.diff(np.exp(-flux[:, None] * ends))[:, 0]
    time_error = np.sqrt(np.maximum(belief.sum(1) @ times**2 - time_bins**2, 0) + (times[1] - times[0]) ** 2 / 12)
    armed = total / np.maximum(fired, 1e-9)
    return PileupFit(returns, flux, flux * spread, first_bin + time_bins, time_error, armed, first_bin)


def piled_up(fit: PileupFit) -> PileupFit:
    """The returns whose shape leaves no doubt of pile-up. Raises InputError if there are too few."""
    piled = fit.flux * np.exp(-2 * fit.flux_error / fit.flux) > _LEAST_FLUX
    # A return cannot be the more piled up for being dimmer.
    piled &= fit.returns.counts > 0.3 * fit.returns.counts.max()
    if piled[fit.returns.counts >= np.quantile(fit.returns.counts, 0.9)].mean() > 0.5:
        trials, error = trials_of(fit.take(piled), None)
        # Returns that are merely narrow disagree on the trials.
        if error < _MOST_TRIALS_ERROR * trials:
            return fit.take(piled)
    raise InputError("no return piles up enough without clipping; capture a retroreflector or a very near surface")


def require_full_exposure(piled: PileupFit, returns: Returns, dim: Returns) -> None:
    """Counts also level off where bins clip or pixels stop early, and that level is not the trials."""
    peaks = piled.returns.around_peak(0, 0)[:, 0]
    # Counting gives a bin's count a scatter; a limit does not. A bin that takes all trials has none either.
    share = np.median(peaks / piled.returns.counts)
    level = len(peaks) >= 3 and np.median(np.abs(peaks - peaks.max())) < 0.2 * np.sqrt(
        peaks.max() * max(0.95 - share, 0)
    )
    # Daylight fills all pixels about alike, unless the bright ones count for a shorter time.
    early = np.arange(returns.histograms.shape[1]) < np.quantile(piled.first_bin, 0.1) - 1
    own, usual = (np.sort(each.histograms[:, early])[:, : early.sum() // 2].sum(1) for each in (piled.returns, returns))
    own, usual = np.median(own), np.median(usual)
    # Nor can pixels that are lit to their last bin have used up as many trials as those that go dark.
    totals, piled_totals = (each.histograms.sum(1) / np.median(piled.armed) for each in (returns, piled.returns))
    spent = (abs(totals - 1) < 0.1) & (returns.counts < 0.5 * np.median(piled.armed))
    spent &= returns.histograms[:, -len(early) // 8 :].sum(1) > returns.histograms[:, : len(early) // 8].sum(1) / 2
    if level or own + 3 * np.sqrt(own + 1) < usual / 5 or (spent.mean() > 0.3 and np.median(piled_totals) < 1.1):
        raise InputError("its bright pixels clip or stop early, so their counts say nothing of the trials")
    if np.median(dim.counts) > _MOST_DIM_SHARE * np.median(piled.armed):
        raise InputError("even its dim returns come near the highest count, so pile-up cannot be told from a limit")


def trials_of(fit: PileupFit, dead_bins: float | None) -> tuple[float, float]:
    """The trials and their standard error. Without the dead time, SPADs that the background holds are missed."""
    bins = np.arange(fit.returns.histograms.shape[1])
    blind = np.clip(bins + 1 - (fit.first_bin[:, None] - (dead_bins or 0)), 0, 1) * (bins < fit.first_bin[:, None])
    held = (fit.returns.histograms * blind).sum(1)
    each = fit.armed + held
    least_flux = fit.flux * np.exp(-fit.flux_error / fit.flux)
    relative = np.hypot(np.expm1(-fit.flux) / np.expm1(-least_flux) - 1, 1e-4)
    weight = 1 / (relative**2 + (held + fit.returns.background + 1) / each**2)
    order = np.argsort(each)
    low, middle, high = np.interp(
        [0.16, 0.5, 0.84], (weight[order].cumsum() - weight[order] / 2) / weight.sum(), each[order]
    )
    return float(middle), float(np.hypot((high - low) / 2, middle / np.sqrt(weight.max())))


def dead_bins_of(fit: PileupFit, pulse: Pulse, *, paralysable: bool = False) -> tuple[float, float]:
    """The dead time and its standard error, from when counts resume; infinity if they never do."""
    fit = fit.take(fit.flux >= min(float(np.median(fit.flux)), 5))
    resumed = _first_resumption(fit, pulse)
    if resumed is None:
        return np.inf, 0.0
    whole, misfit = _refined(fit, pulse, resumed, paralysable)
    if not paralysable:
        other, other_misfit = _refined(fit, pulse, resumed, True)
        if other_misfit < _CLEARLY_BETTER * misfit and abs(other - whole) > 0.2 * max(pulse.width_s, 1):
            raise InputError("the SPADs wake as paralysable ones do; if they are, say so with paralysable=true")
    parts = [fit.take(part) for part in np.array_split(np.argsort(fit.flux), min(3, len(fit.flux)))]
    scatter = np.std([_refined(part, pulse, resumed, paralysable)[0] for part in parts])
    if scatter > _MOST_DEAD_TIME_SCATTER * whole + 0.1 * max(pulse.width_s, 1):
        raise InputError("its piled-up returns disagree on when the SPADs wake; other surfaces may lie close behind")
    return whole, float(np.hypot(scatter, 0.05 * max(pulse.width_s, 1)))


def quiet_bins(fit: PileupFit, pulse: Pulse) -> int:
    """For how long after a return's onset no counts are seen to resume."""
    with suppress(InputError):
        if resumed := _first_resumption(fit, pulse):
            return resumed
    return int(fit.returns.histograms.shape[1])


def _onset_bins(fit: PileupFit, pulse: Pulse) -> Floats:
    """When a fifth of the return's detections have been made."""
    share = -np.log1p(0.2 * np.expm1(-fit.flux)) / fit.flux
    return np.asarray(fit.time_bins + np.interp(share, pulse.cumulative, pulse.edges_s))


def _from_onset(fit: PileupFit, pulse: Pulse, first: int, last: int) -> tuple[Floats, Floats]:
    """(returns, bins) counts from `first` to `last` bins after each onset, and their edges' times from the centroid."""
    start = _onset_bins(fit, pulse).astype(int)
    shifted = Returns(fit.returns.histograms, start, fit.flux, 0, fit.flux, fit.flux)
    return shifted.around_peak(-first, last), start[:, None] + np.arange(first, last + 2) - fit.time_bins[:, None]


def _background_before(fit: PileupFit) -> Floats:
    earlier = np.arange(fit.returns.histograms.shape[1]) < fit.first_bin[:, None] - 1
    counts = np.where(earlier, fit.returns.histograms, np.inf)
    usual = np.take_along_axis(np.sort(counts), earlier.sum(1, keepdims=True) // 2, 1)
    quiet = earlier & (counts <= usual + 4 * np.sqrt(usual + 1))
    return np.asarray(np.where(quiet, counts, 0).sum(1) / np.maximum(quiet.sum(1), 1))


def _first_resumption(fit: PileupFit, pulse: Pulse) -> int | None:
    """Bins from the onset to where counts first rise above what the SPADs that never fired can give."""
    counts, edges = _from_onset(fit, pulse, 0, fit.returns.histograms.shape[1] - int(fit.first_bin.min()))
    unfired = np.exp(-fit.flux[:, None] * pulse.share_before(edges))
    inside, background = np.isfinite(counts), _background_before(fit)[:, None]
    expected = inside * (-np.diff(unfired) * fit.armed[:, None] + unfired[:, 1:] * background)
    counts = np.nan_to_num(counts)
    # A second surface behind a few of the pixels must not pass for the SPADs' waking.
    counts = np.minimum(counts, expected + np.maximum(np.quantile(counts - expected, 0.75, axis=0), 0) + 2)
    seen, allowed, awake = counts.sum(0), expected.sum(0), (inside * background).sum(0)
    for lag in range(2, len(seen)):
        recent = slice(max(lag - 3, 1), lag)
        scale = max((seen[recent].sum() + 1) / (allowed[recent].sum() + 1), 1)
        level = min(scale * allowed[lag] + 1, max(seen[lag - 1], allowed[lag]) + 1)
        level = max(level, min(seen[lag - 1], seen[recent].mean()))
        if seen[lag] > 1.25 * level + 5 * np.sqrt(level + 1):
            return lag
    late = slice(int(6 * pulse.width_s), None)
    missing = awake[late].sum() - seen[late].sum()
    if missing < 0.2 * awake[late].sum() + 6 * np.sqrt(awake[late].sum() + 1):
        raise InputError("there is too little background and afterpulsing to show when the SPADs wake")
    return None


def _refined(fit: PileupFit, pulse: Pulse, resumed: int, paralysable: bool) -> tuple[float, float]:
    """The dead time that best explains the counts, through background, tail and afterpulses; and its misfit."""
    width = max(pulse.width_s, 1)
    fit = fit.take(np.arange(len(fit.flux))[:: 1 + len(fit.flux) // 60])
    first, last = max(resumed - int(np.ceil(2 * width)), 1), resumed + int(np.ceil(width))
    counts, edges = _from_onset(fit, pulse, first, last)
    inside = np.isfinite(counts)
    counts, background = np.nan_to_num(counts), _background_before(fit)[:, None]
    steps = max(round(_FINE_STEPS / width), 1)
    earliest = resumed - (6 if paralysable else 2) * width
    lead = int(np.ceil(6 * width)) * steps
    times = edges[:, :1] + np.arange(-lead, counts.shape[1] * steps + 1) / steps
    photons = fit.flux[:, None] * pulse.share_before(times)
    weight = inside / np.sqrt(counts + 1 + (0.1 * counts) ** 2)

    def per_bin(values: Floats) -> Floats:
        return np.asarray(values[:, lead:].reshape(*counts.shape, steps).sum(-1))

    def misfit(dead_bins: float) -> float:
        long_ago = fit.flux[:, None] * pulse.share_before(times - dead_bins)
        woken = np.exp(long_ago - photons) - np.exp(-photons) if paralysable else -np.expm1(-long_ago)
        tail, awake = np.diff(photons) * fit.armed[:, None], (woken[:, 1:] + woken[:, :-1]) / 2
        unfired = np.exp(-(photons[:, 1:] + photons[:, :-1]) / 2)
        terms = [per_bin(unfired * tail), per_bin(awake * tail), per_bin((awake + unfired) * background / steps)]
        waking, lags = np.diff(woken) * fit.armed[:, None], np.arange(tail.shape[1])
        for decay in _AFTERPULSE_DECAYS_IN_WIDTHS:
            delay = lags - lags[:, None]
            terms.append(
                per_bin(waking @ (np.exp(-np.abs(delay) / (decay * width * steps)) * np.heaviside(delay, 0.5)))
            )
        return float(optimize.nnls((np.array(terms) * weight).reshape(len(terms), -1).T, (counts * weight).ravel())[1])

    coarse = np.arange(max(earliest, 0.5), resumed + 1.5 * width, width / 5)
    best = coarse[np.argmin([misfit(dead_bins) for dead_bins in coarse])]
    bounds = best - width / 5, best + width / 5
    found = optimize.minimize_scalar(misfit, bounds=bounds, options={"xatol": 0.01})
    return float(found.x), float(found.fun)
