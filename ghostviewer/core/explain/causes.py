"""Signs that an echo which glare does not explain is still no surface."""

import numpy as np

from ghostviewer.core.model.arrays import Floats, Mask
from ghostviewer.core.model.result import Result, Verdict

_STRAY_PIXEL_SHARE = 0.6
_STRAY_FIRST_SHARE = 0.2  # Of the histogram: light that never left the housing arrives early.
_STRAY_UNEVENNESS = (
    3.0  # Stray light fills the pixels alike. An object outshines the glare that it casts on the others.
)
_FEWEST_PIXELS = 65  # With fewer, a near object may well cover a part of each.
_SHORTEST_RUN = 6


def is_stray_return(result: Result, row: int, col: int, echo: int) -> bool:
    """Whether most pixels have an early echo at this very time, and yet see something behind it."""
    start = result.echo_window_start[row, col, echo]
    if start > _STRAY_FIRST_SHARE * result.timing.bins or result.status.size < _FEWEST_PIXELS:
        return False
    step = max(result.sensor.rows // 24, 1)
    sample = np.s_[::step, ::step]
    counts = _veil(result, sample, result.echo_measured_range_m[row, col, echo])
    is_usual = result.echo_counts[row, col, echo] <= _STRAY_UNEVENNESS * np.median(counts)
    return bool(is_usual and (counts > 0).mean() > _STRAY_PIXEL_SHARE)


def outside_source_side(result: Result, row: int, col: int, echo: int) -> str:
    """The side of the frame towards which a see-through sheet at this echo's range brightens; "" if none.

    Glare from a source out of view looks like that, and no real surface does.
    """
    range_m = result.echo_measured_range_m[row, col, echo]
    along_row, along_col = (_veil(result, line, range_m, ghosts=True) for line in (np.s_[row, :], np.s_[:, col]))
    lines = {"left": (along_row, col), "right": (along_row[::-1], len(along_row) - 1 - col)}
    if not result.sensor.rows_per_group:
        lines |= {"top": (along_col, row), "bottom": (along_col[::-1], len(along_col) - 1 - row)}
    for side, (counts, place) in lines.items():
        run = counts[: max(place + 1, 2 * _SHORTEST_RUN)]
        third = len(run) // 3
        reaches_edge = len(run) >= _SHORTEST_RUN and counts[place] > 0 and (run > 0).mean() > 0.8
        if reaches_edge and run.argmax() <= 1 and np.median(run[:third]) > 1.3 * np.median(run[-third:]):
            return side
    return ""


def _veil(result: Result, pixels: tuple[slice | int, slice | int], range_m: float, *, ghosts: bool = False) -> Floats:
    """Each pixel's counts in an echo at this range that has another behind it; else 0. Ghosts count if asked for."""
    ranges, verdicts = result.echo_measured_range_m[pixels], result.echo_verdict[pixels]
    reach_m = result.timing.metres_per_bin * max(result.timing.pulse.width_s / result.timing.bin_width_s / 2, 1)
    counted: Mask = result.echo_kept[pixels] | (verdicts == Verdict.GATED) | ((verdicts == Verdict.GHOST) & ghosts)
    here, behind = counted & (abs(ranges - range_m) <= reach_m), (counted & (ranges > range_m + reach_m)).any(-1)
    return np.asarray(np.where(here, result.echo_counts[pixels], 0).max(-1) * behind)
