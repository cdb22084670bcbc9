"""Pixels that show ghosts and nothing else: is something hidden in the glare, or is the view just empty?

Each surface seen around such a pixel is carried over to it and tested against its histogram. If the background on
both sides is plainly missing here, something covers it, and that can only be where the glare would hide it.
"""

import math

import numpy as np

from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.kernels.lanes import LANES, get
from ghostviewer.core.kernels.pages import line_start, run_end
from ghostviewer.core.kernels.template import MARGIN_BINS, Template
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.methods.joint.echo_table import (
    COUNTS,
    FIELDS,
    FLUX,
    GLARE,
    MEASURED,
    SIGMA,
    SOURCE,
    SURENESS,
    TIME,
    VERDICT,
    EchoTable,
    file_echoes,
    hiding,
    read_echoes,
)
from ghostviewer.core.methods.joint.judge import Rules
from ghostviewer.core.methods.joint.linear import Linear
from ghostviewer.core.methods.joint.pulse_fit import Lines, amount_at, load_run, measure_pulse, new_lines, sureness_of
from ghostviewer.core.methods.joint.saturation import STARVED_SHARE
from ghostviewer.core.model.arrays import Floats, Integers, Mask
from ghostviewer.core.model.result import Verdict
from ghostviewer.core.pipeline.findings import in_gate

# Opposite directions are neighbours in these lists.
_DOWN = (0, 0, 1, -1, 1, -1, 1, -1)
_ACROSS = (1, -1, 0, 0, 1, -1, -1, 1)
_DIRECTIONS = len(_DOWN)
_FARTHEST_PX = 48
_SLOPE_BASE_PX = 3
_REFLECTOR_CONTRAST = 20.0
_DARKEST_SHARE = 0.05
"""Nothing is thought to hide in glare that would show a surface this dark beside those around it."""
_BLINDING_SHARE = 0.25
"""A pixel is blinded where a surface this bright beside the frame's usual one would not show."""


def infer_hidden(
    linear: Linear,
    glare: Floats,
    template: Template,
    rules: Rules,
    table: EchoTable,
    cut_short: Mask | None,
    *,
    place: bool,
) -> Integers:
    """Add inferred echoes to the table, if `place`. Returns (pixels,) 1 where a surface could not have been seen."""
    surface = table.surface
    blinded = np.zeros(len(surface), np.uint8)
    pixels = np.flatnonzero((surface[:, 1] == 0) & (surface[:, 2] > 0))
    if cut_short is not None:
        blinded[cut_short], pixels = 1, pixels[~cut_short[pixels]]
    seen = surface[:: len(surface) // 2048 | 1, 1]
    usual = float(np.median(seen[seen > 0])) if seen.any() else 0.0
    if len(pixels):
        in_parallel(_infer, len(pixels), pixels, linear, glare, template, rules, usual, place, table, blinded)
    return blinded


@kernel
def _infer(
    first: int,
    end: int,
    pixels: Integers,
    linear: Linear,
    glare: Floats,
    template: Template,
    rules: Rules,
    usual: float,
    place: bool,
    table: EchoTable,
    blinded: Integers,
) -> None:
    lines, slots, surface = new_lines(linear.pages), table.verdict.shape[1], table.surface
    notes = np.zeros((slots + 1) * FIELDS, np.float32).reshape(slots + 1, FIELDS)
    times, support = np.zeros(_DIRECTIONS, np.float32), np.zeros(_DIRECTIONS, np.float32)
    borne = np.zeros(_DIRECTIONS, np.float32)
    gap_bins = 0.5 * template.width_bins + 0.5
    for pixel in pixels[first:end]:
        count, ghost = read_echoes(table, pixel, notes, rules.trials), 0
        leeway = rules.sigma * rules.glare_error[pixel]
        for index in range(count):
            ghost = index if hiding(notes, index, leeway) > hiding(notes, ghost, leeway) else ghost
        ghost_bins, hides = notes[ghost, TIME], surface[pixel, 2]
        unglared_scatter = math.sqrt(max(linear.background[pixel], 0.5) / template.taps_energy)
        open_view, unclear, absence, missing, covered = 0.0, 0.0, 0.0, 0, False
        for direction in range(_DIRECTIONS):
            distance, time_bins, amount = _look(surface, linear.pages.rows, linear.pages.cols, pixel, direction, usual)
            times[direction], support[direction], borne[direction] = time_bins, 0, 0
            if amount == 0:
                open_view += 1 / distance
                continue
            seen, scatter, _ = _evidence(lines, linear, glare, template, rules, pixel, time_bins, amount)
            if 0.4 * amount > seen + 3 * scatter:
                if amount > _REFLECTOR_CONTRAST * usual and 3 * scatter + seen > 0.4 * usual:
                    borne[direction] = 0.5 / distance
                missing |= (time_bins > ghost_bins + gap_bins and hides > _DARKEST_SHARE * amount) << direction
                absence += (missing >> direction & 1) / distance
                if direction % 2 and missing >> (direction - 1) & 3 == 3:
                    covered |= abs(time_bins - times[direction - 1]) < 0.5 * (time_bins - ghost_bins)
            elif scatter > 2 * unglared_scatter:
                likely = min(max(seen, 0.4 * amount), 2 * amount)
                support[direction] = math.exp(min(0.5 * likely * (seen - 0.5 * likely) / scatter**2, 3.0)) / distance
            else:
                # That surface is too faint to be missed, glare or not.
                unclear += 1 / distance

        # A reflector is mounted on something. Against open sky that need not reach beyond its rim.
        for direction in range(_DIRECTIONS * (open_view + unclear == 0)):
            support[direction] += borne[direction]
        best, most, rival = -1, 0.0, 0.0
        for direction in range(_DIRECTIONS):
            agreeing = _agreeing(times, support, times[direction], gap_bins) + 0.1 * support[direction]
            if support[direction] > 0 and agreeing > most:
                best, most = direction, agreeing
        for direction in range(_DIRECTIONS):
            if best >= 0 and abs(times[direction] - times[best]) > gap_bins:
                rival = max(rival, _agreeing(times, support, times[direction], gap_bins))
        found = (covered and open_view == 0 and absence > 5 * unclear) or most > max(
            3 * (open_view + unclear), 1.5 * rival
        )
        time_bins = times[best] if best >= 0 else ghost_bins
        elsewhere = abs(time_bins - ghost_bins) > gap_bins
        seen, scatter, starved = _evidence(lines, linear, glare, template, rules, pixel, time_bins, 0.0)
        if found and place and not (starved and elsewhere) and in_gate(rules.gate, pixel, time_bins):
            if elsewhere:
                ghost, count = count, count + 1
                notes[ghost, GLARE] = max(amount_at(lines.glare, template, time_bins), 0.0)
                notes[ghost, FLUX] = notes[ghost, GLARE] + max(seen, 0.0)
                notes[ghost, MEASURED], notes[ghost, COUNTS], notes[ghost, SOURCE] = time_bins, 0, 0
            notes[ghost, VERDICT], notes[ghost, TIME] = Verdict.INFERRED.value, time_bins
            notes[ghost, SIGMA], notes[ghost, SURENESS] = gap_bins / 2, sureness_of(seen, scatter**2)
            file_echoes(table, pixel, notes, count, rules.trials)
        else:
            blinded[pixel] = found or most > open_view + unclear or hides > _BLINDING_SHARE * usual


@helper
def _agreeing(times: Floats, support: Floats, time_bins: float, gap_bins: float) -> float:
    agreeing = 0.0
    for direction in range(_DIRECTIONS):
        agreeing += support[direction] * (abs(times[direction] - time_bins) <= gap_bins)
    return agreeing


@helper
def _look(
    surface: Floats, rows: int, cols: int, pixel: int, direction: int, usual: float
) -> tuple[float, float, float]:
    """Distance to the first pixel this way that could hide nothing, its surface's time if carried here, and its counts.

    The counts are 0 for an empty view, which the end of the frame may be too.
    """
    down, across = _DOWN[direction], _ACROSS[direction]
    row, col, stride = pixel // cols, pixel % cols, down * cols + across
    length = math.sqrt(down * down + across * across)
    for steps in range(1, _FARTHEST_PX):
        if not (0 <= row + steps * down < rows and 0 <= col + steps * across < cols):
            break
        other = pixel + steps * stride
        beyond, time_bins, amount = steps + _SLOPE_BASE_PX, surface[other, 0], surface[other, 1]
        if amount == 0 and surface[other, 2] > _DARKEST_SHARE * usual:
            continue
        if 0 <= row + beyond * down < rows and 0 <= col + beyond * across < cols:
            far, near = pixel + beyond * stride, other + stride
            # A lone point is more likely a false one than the rim of a surface, and a lone gap a dead pixel.
            if (surface[near, 1] > 0) != (amount > 0) or (amount == 0 and surface[near, 2] > _DARKEST_SHARE * usual):
                continue
            slope = (time_bins - surface[far, 0]) / _SLOPE_BASE_PX
            if surface[far, 1] > 0 and abs(time_bins - surface[near, 0] - slope) < 0.3 + 0.3 * abs(slope):
                # The pixel at the rim may be only partly covered, or barely told from the glare.
                time_bins, amount = time_bins + slope * min(steps, 8), min(amount, surface[far, 1])
        return steps * length, time_bins, amount
    return float(_FARTHEST_PX), 0.0, 0.0


@helper
def _evidence(
    lines: Lines,
    linear: Linear,
    glare: Floats,
    template: Template,
    rules: Rules,
    pixel: int,
    time_bins: float,
    amount: float,
) -> tuple[float, float, bool]:
    """`measure_pulse` at this time, and whether the SPADs had run out by then."""
    pages, at = linear.pages, int(time_bins + MARGIN_BINS)
    entry, error = pages.first_entry[pixel], rules.glare_error[pixel]
    while entry < pages.first_entry[pixel + 1]:
        stop = run_end(pages, entry, pixel)
        low, high = line_start(pages, entry), line_start(pages, stop - 1) + LANES
        if low <= at < high:
            load_run(lines, linear, glare, rules.glare_scale, error, pixel, entry, low, high)
            seen, scatter = measure_pulse(lines, template, time_bins, amount, error)
            return seen, scatter, get(lines.gain, at) >= 0.99 / STARVED_SHARE
        entry = stop
    return 0.0, math.sqrt(max(linear.background[pixel], 0.5) / template.taps_energy), False
