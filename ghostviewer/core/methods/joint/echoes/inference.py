"""Pixels that show glare and nothing else: is a surface hidden there, or is the view empty?

A random walk starts at such a pixel and steps among its like, seldom across an edge in the ambient light, since one
surface is lit alike. It ends at a pixel that can answer:

    one whose surface would be hidden here    that surface goes on
    one whose surface behind is missing here  something covers it, at the glare's range
    one that sees nothing, and could have     the view is empty

The chance of each end is the pixel's probability of it. A point is inferred where a surface is all but certain, and
the walks agree on its range.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.kernels.lanes import LANES, get, load, store
from ghostviewer.core.kernels.template import Template
from ghostviewer.core.methods.joint.echoes.table import EchoTable
from ghostviewer.core.methods.joint.echoes.verdicts import Rules, beside
from ghostviewer.core.methods.joint.light.linear import Linear
from ghostviewer.core.model.arrays import Array, Floats, Integers, median
from ghostviewer.core.model.result import TARGET_REFLECTIVITY
from ghostviewer.core.pipeline.clearance import USUAL_REFLECTIVITY, target_counts

_CERTAIN = 0.9
_AGREEING_WIDTHS = 0.45
"""The walks' ranges may scatter by this many pulse widths."""
_AMBIENT_SPREAD = 0.05
"""How much the ambient light changes from pixel to pixel on one surface."""
_TRAIL_IN_AMBIENT = 0.002
"""The share of a bright echo's counts that may trail it unseen, and count as ambient light."""
_UNKNOWN_STEP = 0.001
"""The weight, at each step, of whatever the neighbours cannot tell. It keeps a walk within some tens of pixels."""
_BEYOND_WEIGHT = 0.05
"""Of a step out of the frame, where the view may be empty."""
_MOUNT_WEIGHT = 0.2
"""A reflector ends where it is seen to end. It says only that it is mounted on something."""
_WEAKEST_STEP = 0.002
_BRIGHTNESS_SPREAD = 0.25
"""Of a surface from one pixel to the next."""
_ENDING_ODDS = 0.15
"""The prior odds that a surface ends where a hidden pixel begins."""
_GLARE_TAILS = 2.0
"""Glare errs more away from its peak than at it."""
_FAINT_SIGMA = 8.0
"""A fainter surface goes unseen in many pixels, glare or not, so its absence says nothing."""
_MOST_ODDS = 30.0
_DARK_SHARE, _TOO_DARK_STEP = 0.4, 0.3
"""Few surfaces return less than this share of the usual light. Where only a darker one could hide, doubt has that
weight.
"""
_FEW_EMPTY_STEP = 0.003
"""With fewer empty pixels than give this step, every surface is seen, and a dark one is the only answer."""
_OPEN_VIEW_STEP = 0.1
"""The chance, at each step, of ending in an empty view because the pixel is lit like those that have one,
if all others have.
"""
_BEYOND_RANGE = 0.05
"""The share of that for a pixel that is lit otherwise: it may see something too far away to range."""
_OPEN_DISCOUNT = 0.8
"""Against an open view, doubtful light is that much more likely to be an error of the glare."""
_TELLING_COUNTS = 50
"""The ambient counts in a pixel from which they begin to tell surfaces apart."""
_OWN_LIGHT_STEP, _TELLING_SURENESS = 1.0, 0.45
"""The weight of a pixel's own light, which grows from this share of the confidence that would keep it."""
_SOUND_ERROR = 0.025
"""A larger error of the glare is shared by whole regions, so their own light counts for less."""
_SWEEPS, _OVERSHOOT = 40, 1.5
_WIDEST_GAP_PX = 6
_STEEP_WIDTHS, _STEADY_FACTOR = 0.3, 2.0
"""A floor's range changes by more than this many pulse widths a pixel, and by about as much in the next one."""
_HERE_WIDTHS = 1.5
_EMPTY, _HERE, _ELSEWHERE = 0, 1, 4
"""The ends. A surface near the glare's own range, or elsewhere, has three places: its chance, and two moments of time.
"""


class Sights(NamedTuple):
    """What each pixel sees. Arrays are (pixels,)."""

    surface_slot: Integers
    """Its surest kept echo, or -1."""
    hiding_slot: Integers
    """If it has none: the echo with the most room for a surface; or -1."""


def infer_hidden(
    table: EchoTable,
    judged: Array,
    sights: Sights,
    linear: Linear,
    glare: Floats,
    template: Template,
    rules: Rules,
    clock_bins: Floats,
) -> tuple[Floats, Floats]:
    """(pixels,) the chance of a hidden surface, and the time of each one that is inferred, or else NaN."""
    chance, time_bins = np.zeros(len(table.filled), np.float32), np.full(len(table.filled), np.nan, np.float32)
    hidden = np.flatnonzero(sights.hiding_slot >= 0)
    if not len(hidden):
        return chance, time_bins
    sample = slice(None, None, len(table.filled) // 1024 | 1)
    empty = (sights.surface_slot[sample] < 0) & (sights.hiding_slot[sample] < 0)
    open_ambient = float(median(linear.background[sample][empty])) if empty.any() else 0.0

    # In daylight the sky's own brightness marks it, however little of it is free of glare.
    open_step = _OPEN_VIEW_STEP * min(float(empty.mean()) * (1 + open_ambient * linear.pages.bins / _TELLING_COUNTS), 1)
    node_of = np.full(len(table.filled) + 1, len(hidden), np.int32)
    node_of[hidden] = np.arange(len(hidden))
    neighbours, steps = np.empty((len(hidden), 4), np.int32), np.zeros((len(hidden), 4), np.float32)
    ends, reached = np.zeros((2, len(hidden) + 1, LANES), np.float32)
    scene = table, judged, sights, linear, glare, template, rules, clock_bins
    _connect(hidden, node_of, open_ambient, open_step, *scene, neighbours, steps, ends)
    _walk(neighbours, steps, ends, reached)

    nothing, here, elsewhere = (
        reached[:-1, _EMPTY],
        reached[:-1, _HERE:_ELSEWHERE],
        reached[:-1, _ELSEWHERE : _ELSEWHERE + 3],
    )
    everything = np.maximum(nothing, 0) + here[:, 0] + elsewhere[:, 0] + 1e-6
    chance[hidden] = 1 - nothing / everything
    surface, time, time_squared = np.where((here[:, 0] > elsewhere[:, 0])[:, None], here, elsewhere).T.astype(float)
    mean_bins, mean_square = time / np.maximum(surface, 1e-30), time_squared / np.maximum(surface, 1e-30)
    placed = (mean_square - mean_bins**2 < (_AGREEING_WIDTHS * template.width_bins) ** 2) & (
        surface > _CERTAIN * everything
    )
    time_bins[hidden[placed]] = mean_bins[placed]
    return chance, time_bins


@helper
def room_in(judged: Any) -> float:
    """The brightest surface that is likely in an echo which was not kept: about 1.5 sigma above its own light."""
    return float(max(judged.own, 0.0) + judged.hides / 3)


@helper
def _likeness(ambient: float, other: float, counts: float, bins: float) -> float:
    """From 1 for two pixels with the same ambient light, down to nearly 0."""
    variance = (ambient + other + 2 / bins) * 1.5 / bins + (_AMBIENT_SPREAD * (ambient + other) / 2) ** 2
    variance += (_TRAIL_IN_AMBIENT * counts / bins) ** 2
    return _WEAKEST_STEP + 1 / (1 + (ambient - other) ** 2 / (4 * variance)) ** 3


@helper
def _light_at(
    linear: Linear, glare: Floats, template: Template, rules: Rules, pixel: int, time_bins: float
) -> tuple[float, float, float]:
    """The pulse that a pixel's glare leaves at this time, its standard error, and that error without the glare."""
    pages, first_bin = linear.pages, int(time_bins) - template.taps_lead
    plain = max(linear.background[pixel], rules.least_variance) * linear.noise_scale[pixel]
    amount, variance, by_gain = 0.0, plain * template.taps_energy, 0.0
    for entry in range(pages.first_entry[pixel], pages.first_entry[pixel + 1]):
        start = pages.page[entry] * LANES - first_bin
        for lane in range(max(-start, 0), min(LANES - start, LANES)):
            at, tap = entry * LANES + lane, template.taps[start + lane]
            here = max(get(glare, at), 0.0) * rules.glare_gain
            amount, by_gain = amount + tap * (get(linear.light, at) - here), by_gain + tap * here
            variance += tap * tap * max(get(linear.noise_gain, at) * here + get(linear.noise_floor, at) - plain, 0.0)
    error = math.sqrt(variance + (_GLARE_TAILS * rules.glare_error[pixel] * by_gain) ** 2)
    return amount / template.taps_energy, error / template.taps_energy, math.sqrt(plain / template.taps_energy)


@kernel
def _connect(
    hidden: Integers,
    node_of: Integers,
    open_ambient: float,
    open_step: float,
    table: EchoTable,
    judged: Array,
    sights: Sights,
    linear: Linear,
    glare: Floats,
    template: Template,
    rules: Rules,
    clock_bins: Floats,
    neighbours: Integers,
    steps: Floats,
    ends: Floats,
) -> None:
    """For each hidden pixel: the chance of a step to each neighbour, and of each end with the moments of its time."""
    own_step = _OWN_LIGHT_STEP * (1 - _OPEN_DISCOUNT * open_step / _OPEN_VIEW_STEP)
    for node in range(len(hidden)):
        pixel = hidden[node]
        slot, ambient, counts = sights.hiding_slot[pixel], linear.background[pixel], table.most_counts[pixel]
        bins = linear.pages.bins / linear.noise_scale[pixel]
        glare_bins, end, weights = table.echoes[slot, pixel].time_bins, ends[node], 0.0
        end[_EMPTY] = open_step * (_likeness(ambient, open_ambient, counts, bins) + _BEYOND_RANGE) + _UNKNOWN_STEP
        sureness = judged[slot, pixel].confidence / rules.sigma
        _vote(
            end,
            _HERE,
            own_step
            * min(_SOUND_ERROR / max(rules.glare_error[pixel], 1e-6), 1.0) ** 2
            * max(sureness - _TELLING_SURENESS, 0.0),
            glare_bins,
        )
        usual = USUAL_REFLECTIVITY / TARGET_REFLECTIVITY * target_counts(rules.reference, glare_bins)
        room = room_in(judged[slot, pixel]) / (_DARK_SHARE * usual + 1e-30)
        end[_EMPTY] += (
            _TOO_DARK_STEP
            * min(open_step / _FEW_EMPTY_STEP, 1.0)
            * max(1 - room * room, 0.0)
            * (sureness < _TELLING_SURENESS)
        )
        for side in range(4):
            other = beside(table, pixel, side)
            neighbours[node, side] = node_of[other]
            if other < 0:
                end[_EMPTY] += _BEYOND_WEIGHT
                continue
            weight = _likeness(ambient, linear.background[other], max(counts, table.most_counts[other]), bins)
            if sights.hiding_slot[other] >= 0:
                steps[node, side], weights = weight, weights + weight
                continue
            if sights.surface_slot[other] < 0:
                # A lone pixel that sees nothing is a faulty one.
                end[_EMPTY] += weight * _adjoins_empty(table, sights, other)
                continue
            time_bins = _continued(table, sights, other, side, template.width_bins)
            expected = judged[sights.surface_slot[other], other].own
            seen, error, plain = _light_at(linear, glare, template, rules, pixel, time_bins + clock_bins[pixel])
            spread = math.sqrt(error**2 + expected + (_BRIGHTNESS_SPREAD * expected) ** 2)
            odds = (
                error
                / spread
                * math.exp(min((max(seen, 0.0) / error) ** 2 - ((seen - expected) / spread) ** 2, 20.0) / 2)
            )
            goes_on, later_widths = odds / (odds + _ENDING_ODDS), (time_bins - glare_bins) / template.width_bins
            if expected < _FAINT_SIGMA * plain and seen < 2 * error:
                end[_EMPTY] += weight
                continue
            place = _HERE if abs(later_widths) < _HERE_WIDTHS else _ELSEWHERE
            _vote(
                end,
                place,
                weight * goes_on * min(max(odds, 1.0), _MOST_ODDS if place == _ELSEWHERE else 1.0),
                time_bins,
            )
            weight *= 1 - goes_on
            if later_widths > 0.5:
                _vote(end, _HERE, weight, glare_bins)
            elif later_widths > -0.5:
                if _is_between(table, sights, pixel, side ^ 1, time_bins, template.width_bins):
                    weight = 1 - goes_on
                elif expected > table.echoes[slot, pixel].glare:
                    weight *= _MOUNT_WEIGHT
                _vote(end, _HERE, weight, time_bins)
        scale = 1 / (weights + end[_EMPTY] + end[_HERE] + end[_ELSEWHERE])
        store(ends, node * LANES, load(ends, node * LANES) * scale)
        for side in range(4):
            steps[node, side] *= scale


@helper
def _continued(table: EchoTable, sights: Sights, pixel: int, side: int, width_bins: float) -> float:
    """The time of a pixel's surface, a pixel further on if the next two to this side show that it slants steeply."""
    time_bins = latest_bins = float(table.echoes[sights.surface_slot[pixel], pixel].time_bins)
    near = far = 0.0
    for _ in range(2):
        pixel = beside(table, pixel, side)
        if pixel < 0 or sights.surface_slot[pixel] < 0:
            return time_bins
        next_bins = table.echoes[sights.surface_slot[pixel], pixel].time_bins
        near, far, latest_bins = far, latest_bins - next_bins, next_bins
    steady = abs(near) > _STEEP_WIDTHS * width_bins and 1 / _STEADY_FACTOR < far / near < _STEADY_FACTOR
    return time_bins + near * steady


@helper
def _vote(end: Floats, place: int, weight: float, time_bins: float) -> None:
    end[place] += weight
    end[place + 1] += weight * time_bins
    end[place + 2] += weight * time_bins**2


@helper
def _adjoins_empty(table: EchoTable, sights: Sights, pixel: int) -> bool:
    """Whether any pixel beside this one sees nothing and hides nothing."""
    for side in range(4):
        other = beside(table, pixel, side)
        if other >= 0 and sights.surface_slot[other] < 0 and sights.hiding_slot[other] < 0:
            return True
    return False


@helper
def _is_between(table: EchoTable, sights: Sights, pixel: int, side: int, time_bins: float, width_bins: float) -> bool:
    """Whether a surface at this time comes again a few hidden pixels to this side, as the stripes of a cone do."""
    for _ in range(_WIDEST_GAP_PX):
        pixel = beside(table, pixel, side)
        if pixel < 0 or sights.hiding_slot[pixel] < 0:
            slot = sights.surface_slot[pixel] if pixel >= 0 else -1
            return bool(slot >= 0 and abs(table.echoes[slot, pixel].time_bins - time_bins) < width_bins / 2)
    return False


@kernel
def _walk(neighbours: Integers, steps: Floats, ends: Floats, reached: Floats) -> None:
    """Solve reached = ends + steps * reached[neighbours], by sweeps that overshoot in turn forwards and backwards."""
    for sweep in range(_SWEEPS):
        overshoot = _OVERSHOOT if sweep < _SWEEPS - 4 else 1.0
        for index in range(len(steps)):
            node = len(steps) - 1 - index if sweep % 2 else index
            change = load(ends, node * LANES) - load(reached, node * LANES)
            for side in range(4):
                change += load(reached, get(neighbours, 4 * node + side) * LANES) * get(steps, 4 * node + side)
            store(reached, node * LANES, load(reached, node * LANES) + change * overshoot)
