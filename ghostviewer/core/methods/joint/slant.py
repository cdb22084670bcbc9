"""A slanted surface returns an echo wider than the pulse. Its range is the mean of all of that light."""

import numpy as np

from ghostviewer.core.kernels.jit import helper
from ghostviewer.core.kernels.lanes import LANES, get, load, splat, total, where_positive
from ghostviewer.core.kernels.template import MARGIN_BINS, Template
from ghostviewer.core.methods.joint.echo_table import FIELDS, FLUX, GLARE, SIGMA, SOURCE, SURENESS, TIME, VERDICT
from ghostviewer.core.methods.joint.pulse_fit import UNSEEN, Lines
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.result import Verdict

_UNRESOLVED_WIDTHS = 1.3
"""Pulses closer than this many of their widths cannot be told apart."""


@helper
def _run_together(lines: Lines, template: Template, one_bins: float, other_bins: float) -> bool:
    """Whether two pulses are unresolved, or the counts stay level from one to the other."""
    if abs(one_bins - other_bins) < _UNRESOLVED_WIDTHS * template.width_bins:
        return True
    first = int(min(one_bins, other_bins) - template.peak_lead + MARGIN_BINS)
    least, most = np.inf, 0.0
    for at in range(first, first + int(abs(one_bins - other_bins)) + 1):
        level = get(lines.counts, at) + get(lines.counts, at + 1)
        least, most = min(least, level), max(most, level)
    return least > 0.55 * most


@helper
def join_pulses(lines: Lines, template: Template, notes: Floats, first: int, count: int) -> int:
    """Make one echo of the real pulses in notes[first:count] that run into each other. Returns the new count."""
    kept = first
    while kept < count - 1:
        earliest = latest = notes[kept, TIME]
        other = kept + 1
        while other < count:
            time_bins = notes[other, TIME]
            both_real = max(notes[kept, VERDICT], notes[other, VERDICT]) == Verdict.REAL.value
            if not (both_real and _run_together(lines, template, time_bins, min(max(time_bins, earliest), latest))):
                other += 1
                continue
            earliest, latest = min(earliest, time_bins), max(latest, time_bins)
            _add_light(notes, kept, notes[other, SOURCE], notes[other, SOURCE] * (time_bins - notes[kept, TIME]))
            notes[kept, GLARE] += notes[other, GLARE] / 2
            notes[kept, FLUX] += notes[other, GLARE] / 2
            notes[kept, SURENESS] = max(notes[kept, SURENESS], notes[other, SURENESS])
            count, other_slot, other = count - 1, other, kept + 1
            for field in range(FIELDS):
                notes[other_slot, field] = notes[count, field]
        kept += 1
    return count


@helper
def take_in_shoulders(lines: Lines, window: Floats, reach: int, notes: Floats, index: int) -> None:
    """Add to an echo the light that its fitted pulses leave in its window, as far as that is more than noise."""
    start, amount = int(notes[index, TIME] + MARGIN_BINS) - reach, notes[index, SOURCE]
    left = moment = variance = slack = splat(0.0)
    for offset in range(0, 2 * reach + 1, LANES):
        left += load(lines.residual, start + offset) * load(window, offset)
    extra = total(left)
    if extra < 0.04 * amount:
        return
    for offset in range(0, 2 * reach + 1, LANES):
        inside = load(window, offset) * where_positive(UNSEEN / 2 - load(lines.variance, start + offset), splat(1.0))
        moment += load(lines.residual, start + offset) * inside * load(lines.ramp, offset)
        variance += load(lines.variance, start + offset) * inside
        slack += load(lines.slack, start + offset) * inside
    trust = extra**2 / (extra**2 + total(variance) + 9 * total(slack) ** 2)
    lag = start - MARGIN_BINS + 0.5 - notes[index, TIME]
    _add_light(notes, index, trust * extra, trust * (total(moment) + extra * lag))


@helper
def _add_light(notes: Floats, index: int, amount: float, moment: float) -> None:
    """`moment` is the amount times its mean time after the echo's."""
    shift_bins = moment / (notes[index, SOURCE] + amount)
    notes[index, TIME] += shift_bins
    notes[index, SIGMA] = (notes[index, SIGMA] ** 2 + 0.1 * shift_bins**2) ** 0.5
    notes[index, SOURCE] += amount
    notes[index, FLUX] += amount
