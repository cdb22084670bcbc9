"""Crosstalk, from the edges in a frame: an avalanche fires a neighbouring pixel too.

Beside every edge, the pixel on the other side then holds the same share of its neighbour's counts. A pixel that an
object partly covers holds any share, and one that it does not cover holds none.
"""

import numpy as np

from ghostviewer.core.methods.joint.echoes.table import EchoTable, echoes_of
from ghostviewer.core.model.arrays import median, percentile

_MOST_EDGES, _FEWEST_EDGES = 300, 24
_APART_WIDTHS = 2.5
_LEAST_COUNTS = 500
"""Fewer cannot show a share of a per cent."""
_MOST_GLARE = 0.15
"""Of the neighbour's counts. With more, the glare's own error would pass for crosstalk."""
_LEAST_SHARE, _MOST_SHARE = 0.006, 0.1
_LOW_PERCENTILE = 20
_AGREEING, _AGREEING_FACTOR = 0.5, 2.5
"""That share of the edges must lie within this factor of the low percentile: a slanting edge leaks from two sides."""


def measured_crosstalk(table: EchoTable, width_bins: float) -> float:
    """The share of a pixel's counts that each neighbour gets; 0 unless the frame shows it."""
    times, bright = table.brightest_bins, table.most_counts > _LEAST_COUNTS
    steps = np.flatnonzero(abs(times[1:] - times[:-1]) > _APART_WIDTHS * width_bins)
    steps = steps[(steps + 1) % table.cols > 0]
    sources, victims = np.r_[steps, steps + 1], np.r_[steps + 1, steps]
    telling = np.flatnonzero(bright[sources] & (table.brightest[sources] >= 0.5 * table.most_counts[sources]))
    if len(telling) < _FEWEST_EDGES:
        return 0.0
    telling = telling[:: len(telling) // _MOST_EDGES + 1]
    counts, (echoes, index) = table.most_counts[sources[telling]], echoes_of(table, victims[telling])
    same = abs(echoes["time_bins"] - times[sources[telling]][index]) < width_bins
    own, glare = (np.bincount(index[same], echoes[name][same], len(counts)) / counts for name in ("own", "glare"))
    shares = own[glare < _MOST_GLARE]
    if len(shares) < _FEWEST_EDGES:
        return 0.0
    low = float(percentile(shares, _LOW_PERCENTILE))
    if not _LEAST_SHARE < low < _MOST_SHARE or np.mean(shares < _AGREEING_FACTOR * low) < _AGREEING:
        return 0.0
    return float(median(shares[shares < 1.6 * low]))
