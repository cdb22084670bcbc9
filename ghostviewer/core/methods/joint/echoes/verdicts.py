"""The verdict on each candidate echo.

Were there no surface, an echo's own light would scatter about 0 with the variance

    noise^2 + (glare error * by_gain)^2 + (time error * by_time)^2 + (crosstalk error * neighbours' counts)^2
    + (focus error * neighbours' light)^2

Its confidence is how far it stands above that, in sigma. It is kept from `sigma` on, or from less where its neighbours
hold the same surface. Short of that, an echo under glare is doubtful or a ghost; never a ghost if it outshines its
glare.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.kernels.memory import recycled
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.methods.joint import budget
from ghostviewer.core.methods.joint.echoes.screen import Screen
from ghostviewer.core.methods.joint.echoes.table import (
    AFTERPULSE_HUMP,
    JUDGED,
    PLAIN_SIGMA,
    SLOTS,
    Echo,
    EchoTable,
    least_amount,
    slot_near,
    slots_in,
    sureness_of,
)
from ghostviewer.core.model.arrays import Array, Floats, Integers, percentile
from ghostviewer.core.model.result import Verdict
from ghostviewer.core.pipeline.clearance import Reference, target_counts
from ghostviewer.core.pipeline.findings import Gate, in_gate

DOUBTFUL_SHARE = 0.6
"""Of the confidence at which an echo is kept: from here on, glare alone is an unlikely cause."""
_SUPPORT = 0.3
"""Each of up to two neighbours that hold the same surface lowers the threshold's square by this share. At 5 sigma
that is a factor of 40 in the odds.
"""
_SUPPORTERS_CONTRAST = 4.0
"""A neighbour that is more than this many times brighter is another surface, or the glare's source."""
_SAME_TIME_WIDTHS = 0.6
_MOST_LOG_ERROR = 4.0
_ADJOINING_WIDTHS = 2.5
_GROWTH_SWEEPS = 6
_LOCAL_REACH_PX, _FEWEST_LOCAL = 6, 6
_LOCAL_SIGMA = 2.5
"""An echo that stands out less is a ghost whatever its neighbours show."""
_TILE_PX, _TILE_CONTRAST = 4, 1.3
"""Echoes in one square of this size, whose glare is alike to this factor, share one look at their neighbours."""
_LOCAL = np.dtype([("tile_row", "i4"), ("time_bins", "f4"), ("by_gain", "f4"), ("shift", "f4"), ("allowed", "f4")])
_LOCAL_CONTRAST = 4.0
"""Glare that differs by more than this factor from an echo's says nothing of its error."""
_OPAQUE_SHIFT_SIGMA = 2.0
"""Neighbours that show nothing behind the glare may be a dark object. They move its level by no more than this."""
_MOST_SHIFT = 0.5
_FAR_BRIGHTER = 4.0
"""Crosstalk is looked for only beside a pixel with this many times an echo's counts."""
_STRAY_PIXELS = 0.003
"""With faint see-through echoes in this share of the pixels, they are glare from ordinary surfaces outside the frame.
"""
_MOST_STRAY_TARGETS = 0.5
"""Such glare is never taken to hide the reference target."""
_FEWEST_STRAYS = 20
_STRAY_CONTRAST = 12.0
"""Only a pixel whose own surface is this many times brighter can hold such glare."""


class Rules(NamedTuple):
    sigma: float
    glare_sigma: float
    """How many of its own standard errors the glare may be off before a surface is the likelier cause."""
    glare_gain: float
    """The frame's glare over that which was subtracted."""
    glare_error: Floats
    """(pixels,) as a share of the glare."""
    width_bins: float
    least_variance: float
    screen: Screen
    gate: Gate
    reference: Reference
    stray: Floats
    """(pixels,) the glare that white surfaces all round the frame would cast, in reference targets at their range."""
    crosstalk: float
    focus_error: float
    """The share of a neighbour's light that soft focus may add, where the calibration could not measure it."""
    stray_share: float = 0.0
    """How much of `stray` the frame shows. `judge` measures it."""


def glare_sigma(pixels: int) -> float:
    """The prior odds of a surface in a given glare echo are about one in the number of pixels."""
    return max(math.sqrt(2 * math.log(pixels)), 2.0)


def allowed_share(error: float, sigma: float) -> float:
    """How far glare may exceed its prediction. Its error is a factor, so it reaches further up than down."""
    return math.expm1(min(sigma * error, _MOST_LOG_ERROR))


_allowed = helper(allowed_share)


def judge(table: EchoTable, rules: Rules) -> tuple[Array, Rules]:
    """(SLOTS, pixels) of JUDGED, and the rules with the stray glare that the frame shows."""
    pixels = len(table.filled)
    judged, undecided = recycled(SLOTS, pixels, dtype=JUDGED), np.zeros(pixels, bool)
    strays = np.zeros(pixels, np.float32)
    tile_rows = -(-table.rows // _TILE_PX)
    in_parallel(_judge_alone, tile_rows, table, rules, judged, undecided, strays, work=pixels)
    shown = strays[strays > 0]
    if len(shown) > max(_STRAY_PIXELS * pixels, _FEWEST_STRAYS):
        rules = rules._replace(stray_share=min(2 * float(percentile(shown, 90)), 1.0))
        in_parallel(_judge_alone, tile_rows, table, rules, judged, undecided, strays, work=pixels)
    _follow_surfaces(np.flatnonzero(undecided), table, rules, judged)
    return judged, rules


@kernel
def _judge_alone(
    first: int, end: int, table: EchoTable, rules: Rules, judged: Array, undecided: Array, strays: Floats
) -> None:
    """For some rows of tiles."""
    shares = np.empty((2, (_LOCAL_REACH_PX + 1) ** 2 + 1), np.float32)
    error, allowed, tiles = -1.0, 0.0, np.zeros((table.cols // _TILE_PX + 1, SLOTS), _LOCAL)
    for pixel in range(first * _TILE_PX * table.cols, min(end * _TILE_PX, table.rows) * table.cols):
        if rules.glare_error[pixel] != error:
            error = float(rules.glare_error[pixel])
            allowed = _allowed(error, rules.glare_sigma)
        for slot in range(slots_in(table, pixel)):
            echo, result = table.echoes[slot, pixel], judged[slot, pixel]
            glare, excess = echo.glare * rules.glare_gain, echo.own - echo.glare * (rules.glare_gain - 1)
            leaking, blurring = _beside_it(table, pixel, echo, rules.width_bins)
            own = excess - rules.crosstalk * leaking
            outshines = own > max(glare, PLAIN_SIGMA * echo.noise, leaking)
            target = target_counts(rules.reference, echo.time_bins)
            stray = rules.stray[pixel] * target * (table.brightest[pixel] > _STRAY_CONTRAST * own)
            if stray > own > max(glare, rules.sigma * echo.noise):
                strays[pixel] = own / stray
            other_errors = (budget.GLARE_TIME_WIDTHS * rules.width_bins * echo.by_time) ** 2
            other_errors += (max(budget.CROSSTALK, rules.crosstalk / 4) * leaking) ** 2 + (
                rules.focus_error * blurring
            ) ** 2
            by_gain = allowed * echo.by_gain
            if 0 < own < 2 * echo.by_gain and own**2 > _LOCAL_SIGMA**2 * (echo.noise**2 + (error * echo.by_gain) ** 2):
                local = _in_tile(table, pixel, slot, rules, tiles, shares)
                own -= local.shift * echo.by_gain + _lacking_nearby(table, pixel, echo, rules)
                by_gain = local.allowed * echo.by_gain
            variance = echo.noise**2 + (by_gain**2 + rules.glare_sigma**2 * other_errors) / rules.sigma**2
            glared = variance > 2 * echo.noise**2 or glare > min(own, echo.noise)
            variance += (min(rules.stray_share * stray, _MOST_STRAY_TARGETS * target) / rules.sigma) ** 2
            confidence = sureness_of(own, variance)

            if echo.kind == AFTERPULSE_HUMP:
                verdict = Verdict.AFTERPULSE if echo.counts > rules.sigma * echo.noise else Verdict.NONE
            elif echo.time_bins < rules.screen.end_bins and own + glare < rules.screen.light:
                verdict = Verdict.HAZE if rules.screen.verdict == Verdict.HAZE.value else Verdict.COVER_GLASS
            elif confidence >= rules.sigma:
                verdict = _kept(rules, pixel, echo, own, glare)
            elif glared and (confidence >= DOUBTFUL_SHARE * rules.sigma or outshines):
                verdict = Verdict.DOUBTFUL
            elif rules.crosstalk * leaking + 2 * rules.focus_error * blurring > max(glare, own):
                verdict = Verdict.CROSSTALK
            elif (glare > excess and glare + excess > DOUBTFUL_SHARE * rules.sigma * echo.noise) or glare > echo.counts:
                verdict = Verdict.GHOST
            else:
                verdict = Verdict.NOISE if own > rules.sigma * echo.noise else Verdict.NONE
            result.verdict, result.confidence, result.own = verdict.value, confidence, excess
            result.hides = least_amount(rules.sigma * math.sqrt(1 - _SUPPORT), variance) + max(excess - own, -own, 0.0)
            if DOUBTFUL_SHARE * rules.sigma <= confidence < rules.sigma:
                undecided[pixel] = True


@helper
def _kept(rules: Rules, pixel: int, echo: Echo, own: float, glare: float) -> Verdict:
    if not in_gate(rules.gate, pixel, echo.time_bins):
        return Verdict.GATED
    return Verdict.RECOVERED if glare > own else Verdict.REAL


@helper
def beside(table: EchoTable, pixel: int, side: int) -> int:
    """The pixel to the left, right, top or bottom; -1 beyond the frame."""
    if side < 2:
        col = pixel % table.cols + 2 * side - 1
        return pixel + 2 * side - 1 if 0 <= col < table.cols else -1
    other = pixel + (2 * side - 5) * table.cols
    return other if 0 <= other < len(table.filled) else -1


@helper
def _beside_it(table: EchoTable, pixel: int, echo: Echo, width_bins: float) -> tuple[float, float]:
    """The detections and the light, beyond its own, of the four pixels around an echo at its time."""
    counts, light, last, here = 0.0, 0.0, len(table.filled) - 1, echo.own + echo.glare
    most = 0.0
    if echo.own <= 2 * echo.noise:
        return counts, light
    for other in (max(pixel - 1, 0), min(pixel + 1, last), max(pixel - table.cols, 0), min(pixel + table.cols, last)):
        most = max(most, table.brightest[other], table.most_counts[other])
    for side in range(4 if most > _FAR_BRIGHTER * echo.own else 0):
        other = beside(table, pixel, side)
        for slot in range(slots_in(table, other) if other >= 0 else 0):
            there = table.echoes[slot, other]
            counts += max(there.counts - here, 0.0) * (abs(there.measured_bins - echo.time_bins) < width_bins)
            light += max(there.own - here, 0.0) * (abs(there.time_bins - echo.time_bins) < width_bins)
    return counts, light


@helper
def _in_tile(table: EchoTable, pixel: int, slot: int, rules: Rules, tiles: Array, shares: Floats) -> Any:
    """The record of _LOCAL for an echo: its tile's last one if that fits, or else a new one."""
    echo, tile_row = table.echoes[slot, pixel], pixel // table.cols // _TILE_PX
    local = tiles[pixel % table.cols // _TILE_PX, slot]
    alike = echo.by_gain < _TILE_CONTRAST * local.by_gain < _TILE_CONTRAST**2 * echo.by_gain
    if not (alike and local.tile_row == tile_row and abs(local.time_bins - echo.time_bins) < rules.width_bins / 4):
        local.shift, error = _local_error(table, pixel, echo, rules, shares)
        local.tile_row, local.time_bins, local.by_gain = tile_row, echo.time_bins, echo.by_gain
        local.allowed = _allowed(error, rules.glare_sigma)
    return local


@helper
def _local_error(table: EchoTable, pixel: int, echo: Echo, rules: Rules, shares: Floats) -> tuple[float, float]:
    """How far off the same glare is in the pixels around, and its scatter about that, as shares of the glare.

    Glare errs smoothly, where an object has edges. The lower half of the neighbours is the least likely to hold one.
    """
    row, col, error, counts = pixel // table.cols, pixel % table.cols, float(rules.glare_error[pixel]), shares[:, -1]
    counts[0] = counts[1] = 0
    for near_row in range(max(row - _LOCAL_REACH_PX, row % 2), min(row + _LOCAL_REACH_PX + 1, table.rows), 2):
        for near_col in range(max(col - _LOCAL_REACH_PX, col % 2), min(col + _LOCAL_REACH_PX + 1, table.cols), 2):
            other = near_row * table.cols + near_col
            slot = slot_near(table, other, echo.time_bins, _SAME_TIME_WIDTHS * rules.width_bins)
            if slot < 0 or other == pixel:
                continue
            there = table.echoes[slot, other]
            alike = echo.by_gain < _LOCAL_CONTRAST * there.by_gain < _LOCAL_CONTRAST**2 * echo.by_gain
            if alike and there.own < 2 * there.by_gain:
                through = int(_sees_a_surface(table, other, slot, rules.sigma))
                share, at = (there.own - there.glare * (rules.glare_gain - 1)) / there.by_gain, int(counts[through])
                while at > 0 and shares[through, at - 1] > share:
                    shares[through, at], at = shares[through, at - 1], at - 1
                shares[through, at], counts[through] = share, counts[through] + 1
    through = int(counts[1] >= _FEWEST_LOCAL)
    count, most = int(counts[through]), _MOST_SHIFT if through else _OPAQUE_SHIFT_SIGMA * error
    if count < _FEWEST_LOCAL:
        return 0.0, error
    middle, low = shares[through, count // 2], shares[through, count // 6]
    scatter = math.sqrt(max((middle - low) ** 2 - (echo.noise / echo.by_gain) ** 2, 0.0))
    return min(max(middle, -_MOST_SHIFT), most), max(error, min(scatter, most / 2))


@helper
def _lacking_nearby(table: EchoTable, pixel: int, echo: Echo, rules: Rules) -> float:
    """The glare that is missing just before or after an echo. That much of its light may be glare at the wrong time."""
    lacking = 0.0
    for slot in range(slots_in(table, pixel)):
        other = table.echoes[slot, pixel]
        if abs(other.time_bins - echo.time_bins) < _ADJOINING_WIDTHS * rules.width_bins:
            lacking += max(other.glare * (rules.glare_gain - 1) - other.own - 2 * other.noise, 0.0)
    return min(lacking, echo.own / 2)


@helper
def _sees_a_surface(table: EchoTable, pixel: int, besides_slot: int, sigma: float) -> bool:
    for slot in range(slots_in(table, pixel)):
        echo = table.echoes[slot, pixel]
        if slot != besides_slot and echo.own > max(echo.by_gain, sigma * echo.noise):
            return True
    return False


@kernel
def _follow_surfaces(pixels: Integers, table: EchoTable, rules: Rules, judged: Array) -> None:
    """Keep the echoes that continue a kept neighbour's surface, and then those that continue theirs."""
    for sweep in range(_GROWTH_SWEEPS):
        grown = False
        for index in range(len(pixels)):
            pixel = pixels[len(pixels) - 1 - index if sweep % 2 else index]
            for slot in range(slots_in(table, pixel)):
                echo, result = table.echoes[slot, pixel], judged[slot, pixel]
                if (
                    result.verdict not in (Verdict.DOUBTFUL.value, Verdict.NOISE.value, Verdict.NONE.value)
                    or echo.kind == AFTERPULSE_HUMP
                ):
                    continue
                supporters = 0
                for part in range(slots_in(table, pixel)):
                    # A slanted surface goes on in time within its own pixel.
                    adjoins = (
                        abs(table.echoes[part, pixel].time_bins - echo.time_bins) < _ADJOINING_WIDTHS * rules.width_bins
                    )
                    alike = judged[part, pixel].own < _SUPPORTERS_CONTRAST * result.own
                    supporters += (
                        part != slot
                        and adjoins
                        and alike
                        and judged[part, pixel].confidence >= DOUBTFUL_SHARE * rules.sigma
                    )
                for side in range(4):
                    other = beside(table, pixel, side)
                    if other >= 0:
                        near = slot_near(table, other, echo.time_bins, _SAME_TIME_WIDTHS * rules.width_bins)
                        if near >= 0 and Verdict.REAL <= judged[near, other].verdict <= Verdict.RECOVERED:
                            supporters += judged[near, other].own < _SUPPORTERS_CONTRAST * result.own
                if supporters and result.confidence**2 >= rules.sigma**2 * (1 - _SUPPORT * min(supporters, 2)):
                    result.verdict, grown = _kept(rules, pixel, echo, result.own, echo.glare).value, True
        if not grown:
            break
