"""The trials of a first-photon detector whose description does not give them, from its background."""

import numpy as np

from ghostviewer.core.kernels.lanes import LANES
from ghostviewer.core.kernels.pages import page_sums
from ghostviewer.core.model.arrays import Array
from ghostviewer.core.pipeline.sinking_ambient import SlopeTrials, trials_from_slope

_MOST_HISTOGRAMS, _FEWEST_PAGES = 3000, 4
_MOST_ERROR, _LEAST_ERROR = 0.1, 0.01
_MOST_STOPPED = 0.05
_LEVEL_TRIALS = 1e4
"""With so many trials for each count, no slope would show."""


def background_trials(histograms: Array) -> SlopeTrials | None:
    """From (histograms, bins) counts, if the background shows them."""
    counts = histograms[:: 1 + len(histograms) // _MOST_HISTOGRAMS].astype(float)
    fired, lit = counts.cumsum(1) - counts / 2, np.flatnonzero(counts.any(0))
    live = lit[: len(lit) // LANES * LANES]
    if len(live) < _FEWEST_PAGES * LANES:
        return None
    found = trials_from_slope(counts[:, live], fired[:, live], _LEVEL_TRIALS * fired.max())
    if found is None or found.error > _MOST_ERROR * found.trials:
        return None
    # A pixel that goes dark has used up its trials. If it counted far fewer than these, pixels stop early.
    early, late = (np.median(part, 1) for part in np.array_split(page_sums(counts[:, live]), 4, 1)[::3])
    if np.mean((late + np.sqrt(early) < early / 2) & (fired[:, -1] < found.trials / 4)) > _MOST_STOPPED:
        return None
    return found._replace(error=float(np.hypot(found.error, _LEAST_ERROR * found.trials)))
