"""From photons to counts: dead time, afterpulses, flawed pixels and photon noise."""

from dataclasses import dataclass

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats, Integers
from ghostviewer.core.model.sensor import Timing

_SHORTEST_DEAD_BINS = 0.01  # Less is taken as none: the model would need over a hundred steps a bin.


@dataclass(frozen=True)
class Detector:
    """The flaws that a sensor's description does not mention."""

    afterpulse_share: float = 0.005
    afterpulse_delay_s: float = 4e-9
    """Mean time from re-arming to the afterpulse."""
    dark_rate_hz: float = 100.0
    hot_share: float = 0.001
    hot_rate_hz: float = 1e6
    dead_share: float = 0.001
    gain_spread: float = 0.01
    seed: int = 0
    """Picks the flawed pixels, which stay the same from frame to frame."""

    def pixel_maps(self, rows: int, cols: int) -> tuple[Floats, Floats]:
        """(rows, cols) gain and dark rate in Hz; both are 0 in a dead pixel."""
        random = np.random.default_rng(self.seed)
        lot = random.random((rows, cols))
        alive = lot >= self.dead_share
        gain = np.exp(random.normal(0, self.gain_spread, (rows, cols)))
        dark_hz = np.where(lot > 1 - self.hot_share, self.hot_rate_hz, self.dark_rate_hz)
        return (gain * alive).astype(np.float32), (dark_hz * alive).astype(np.float32)


FLAWLESS = Detector(afterpulse_share=0, dark_rate_hz=0, hot_share=0, dead_share=0, gain_spread=0)


def expected_detections(rate: Floats, timing: Timing, detector: Detector = FLAWLESS) -> Floats:
    """(..., bins) detections a trial from (..., bins) photons a trial. The histogram spans one laser period."""
    from ghostviewer.core.kernels.threads import in_parallel
    from ghostviewer.simulation import kernels

    cube = np.array(rate, np.float32, order="C").reshape(-1, timing.bins)
    if timing.dead_bins >= _SHORTEST_DEAD_BINS:
        running = kernels.PARALYSABLE if timing.paralysable else kernels.FREE_RUNNING
        kind = kernels.FIRST_PHOTON if timing.first_photon else running
        afterpulses = float(detector.afterpulse_share), detector.afterpulse_delay_s / timing.bin_width_s
        in_parallel(kernels.apply_dead_time, len(cube), cube, kind, timing.dead_bins, *afterpulses, work=cube.size)
    return cube.reshape(rate.shape)


def noisy_counts(
    detected: Floats, timing: Timing, random: np.random.Generator, trials: Integers | None = None
) -> Array:
    """(rows, cols, bins) counts drawn about `detected`, and clipped at the count limit.

    `trials` gives each pixel its own.
    """
    from ghostviewer.core.kernels.threads import in_parallel
    from ghostviewer.simulation import kernels

    trials = np.full(detected.shape[:2], timing.trials) if trials is None else trials.astype(int)
    if timing.dead_bins < 1:
        # A SPAD can then fire more than once in a bin.
        counts = random.poisson(detected * trials[..., None].astype(detected.dtype)).astype(np.uint32)
    else:
        counts = np.empty(detected.shape, np.uint32)
        blind_bins = int(min(timing.dead_bins - 1, timing.bins))
        seeds = random.integers(2**32, size=len(counts))
        in_parallel(kernels.draw_counts, len(counts), counts, detected, trials, blind_bins, seeds, work=counts.size)
    return counts if timing.count_limit is None else np.minimum(counts, timing.count_limit, out=counts)
