"""Each pixel's strongest return, found with no knowledge of the pulse or the dead time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats, Integers
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.transforms import histograms_of

_LEAST_SIGMA = 12
_WANTED_HISTOGRAMS = 20_000
_MOST_FRAMES = 256


@dataclass(frozen=True, eq=False)
class Returns:
    histograms: Array
    """(returns, bins) the whole histogram of each return's pixel."""
    peak_bin: Integers
    background: Floats
    """Counts a bin."""
    width_bins: float
    """The usual full width at half maximum."""
    counts: Floats
    """Detections around the peak, less the background."""
    slope_bins: Floats
    """How far the return's time lies from its neighbours'. A slanted surface widens its return."""

    def __len__(self) -> int:
        return len(self.peak_bin)

    def take(self, index: Array) -> "Returns":
        return Returns(
            self.histograms[index],
            self.peak_bin[index],
            self.background[index],
            self.width_bins,
            self.counts[index],
            self.slope_bins[index],
        )

    def around_peak(self, before: int, after: int) -> Floats:
        """(returns, before + after + 1) counts; NaN beyond the ends of the histogram."""
        bins = self.peak_bin[:, None] + np.arange(-before, after + 1)
        inside = (bins >= 0) & (bins < self.histograms.shape[1])
        return np.where(inside, np.take_along_axis(self.histograms, bins * inside, 1), np.nan)


def histograms_in(capture: Capture, index: int) -> Array:
    return histograms_of(capture.frame(index), "calibrating")


def spread_frames(capture: Capture, *, at_least: int = 1) -> Iterator[Array]:
    """Frames from the start to the end of a capture: few of a large sensor, and many of a small one."""
    wanted = np.clip(_WANTED_HISTOGRAMS // (capture.sensor.rows * capture.sensor.cols), at_least, _MOST_FRAMES)
    for index in np.linspace(0, len(capture) - 1, min(wanted, len(capture))):
        yield histograms_in(capture, round(index))


def background_of(histograms: Array) -> Floats:
    """The mean level of the usual stretch of each histogram."""
    blocks = np.array_split(histograms, min(9, histograms.shape[-1]), axis=-1)
    return np.asarray(np.median([block.mean(-1) for block in blocks], axis=0))


def strongest_returns(frames: Array, *, count_limit: int | None = None) -> Returns:
    """The clear, unclipped returns of (frames, rows, cols, bins) counts. Raises InputError if there are none."""
    histograms = frames.reshape(-1, frames.shape[-1])
    peak_bin = histograms.argmax(1)
    background = background_of(histograms)
    height = np.take_along_axis(histograms, peak_bin[:, None], 1)[:, 0]
    clear = (height - background > _LEAST_SIGMA * np.sqrt(background + 4)) & (height < (count_limit or np.inf))
    if not clear.any():
        raise InputError("it holds no return that stands clear of the background")
    unsized = Returns(histograms, peak_bin, background, 0, background, background)
    some = unsized.take(np.flatnonzero(clear)[:: 1 + int(clear.sum()) // 2000])
    signal = some.histograms - some.background[:, None]
    width_bins = float(np.mean(np.quantile((signal >= signal.max(1, keepdims=True) / 2).sum(1), [0.25, 0.5, 0.75])))

    before, after = int(np.ceil(1.5 * width_bins)), int(np.ceil(2.5 * width_bins))
    signal = np.nan_to_num(unsized.around_peak(before, after) - background[:, None])
    counts = signal.sum(1)
    time_bins = (peak_bin + signal @ np.arange(-before, after + 1) / np.maximum(counts, 1)).reshape(frames.shape[:3])
    padded = np.pad(time_bins, ((0, 0), (1, 1), (1, 1)), "edge")
    neighbours = padded[:, :-2, 1:-1], padded[:, 2:, 1:-1], padded[:, 1:-1, :-2], padded[:, 1:-1, 2:]
    slope_bins = np.abs(np.array(neighbours) - time_bins).max(0).ravel()
    return Returns(histograms, peak_bin, background, width_bins, counts, slope_bins).take(clear & (counts > 0))
