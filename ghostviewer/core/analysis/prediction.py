"""The histograms that a result implies, to hold against the measured ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.pileup import background_rate, detected_share
from ghostviewer.core.model.result import ModelFit, Result, Verdict
from ghostviewer.core.model.sensor import Timing


@dataclass(frozen=True)
class PredictedHistograms:
    """Each is (pixels, bins), in counts."""

    real: Floats
    """The pixel's own light, as it would be without pile-up."""
    glare: Floats
    """Other pixels' light, likewise."""
    _steady_rate: Floats
    _timing: Timing
    _fit: ModelFit | None

    @cached_property
    def background(self) -> Floats:
        return detected_share(np.broadcast_to(self._steady_rate, self.real.shape), self._timing) * self._timing.trials

    @cached_property
    def detected(self) -> Floats:
        """Their sum through dead time and afterpulsing."""
        timing, fit = self._timing, self._fit
        counts = detected_share((self.real + self.glare) / timing.trials + self._steady_rate, timing) * timing.trials
        if fit and not timing.first_photon:
            echoes, first_lag = np.maximum(counts - self.background, 0), max(int(timing.dead_bins + 0.5), 1)
            fading, trapped = np.exp(-timing.bin_width_s / fit.afterpulse_decay_s), np.zeros(len(echoes))
            for index in range(first_lag, timing.bins):
                trapped = fading * trapped + (1 - fading) * fit.afterpulse_share * echoes[:, index - first_lag]
                counts[:, index] += trapped
        return np.asarray(np.minimum(counts, timing.count_limit or np.inf))


def predicted_histograms(result: Result, rows: ArrayLike, cols: ArrayLike) -> PredictedHistograms:
    timing, at = result.timing, tuple(np.broadcast_arrays(np.ravel(rows), np.ravel(cols)))
    flux = result.echo_counts[at] / timing.trials if result.echo_flux is None else result.echo_flux[at]
    if result.echo_glare is not None:
        flux = flux - result.echo_glare[at]
    direct = result.echo_kept[at] | (result.echo_verdict[at] == Verdict.GATED)
    flux = np.where(direct, np.maximum(flux, 0), 0)
    offset_m = 0 if result.sensor.range_offset_m is None else result.sensor.range_offset_m[at][:, None]
    time_bins = timing.time_bins(result.echo_range_m[at] + offset_m)
    real = np.zeros((len(flux), timing.bins))
    for slot, lit in enumerate((flux > 0).T):
        real[lit] += flux[lit, slot, None] * timing.pulse.binned(time_bins[lit, slot], timing.bins, timing.bin_width_s)
    glare = result.glare_model.histograms(*at) if result.glare_model else np.zeros_like(real)
    steady = background_rate(result.background[at], timing)[:, None]
    return PredictedHistograms(real * timing.trials, glare * timing.trials, steady, timing, result.fit)
