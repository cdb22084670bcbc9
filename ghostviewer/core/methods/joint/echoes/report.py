"""From the table of judged candidates to each pixel's few echoes, nearest first."""

import math

import numpy as np

from ghostviewer.core.kernels.jit import helper, kernel
from ghostviewer.core.kernels.lanes import put
from ghostviewer.core.kernels.memory import recycled
from ghostviewer.core.kernels.threads import in_parallel
from ghostviewer.core.methods.joint.echoes.inference import Sights, room_in
from ghostviewer.core.methods.joint.echoes.table import SLOTS, Echo, EchoTable, slots_in
from ghostviewer.core.methods.joint.echoes.verdicts import Rules
from ghostviewer.core.model.arrays import Array, Floats, Integers
from ghostviewer.core.model.result import Verdict
from ghostviewer.core.pipeline.clearance import Reference, hidden_from, target_counts
from ghostviewer.core.pipeline.findings import in_gate, is_kept

TIME, MEASURED, COUNTS, CONFIDENCE, SIGMA, FLUX, GLARE, SOURCE, HIDES = range(9)
"""The fields that are reported. Those from FLUX on are in photons a trial."""
_DARKEST_TARGETS = 0.2
"""Nothing is thought to hide in glare that would show this share of the reference target."""
_PLAIN_SHARE = 0.03
"""Of its pixel's brightest echo: a fainter ghost is no obstacle."""
_SUSPECT_SHARE = 0.4
"""Of the confidence that keeps an echo. From here on, the light behind a ghost is not taken to rule out a target."""
_AROUND_PX = 4
_LIKELY = 0.5
_SAME_WIDTHS = 0.7


def sights_of(table: EchoTable, judged: Array, reference: Reference) -> Sights:
    sights = Sights(*np.empty((2, len(table.filled)), np.int8))
    in_parallel(_look, len(table.filled), table, judged, reference, sights, even=True)
    return sights


@helper
def _may_hide(verdict: int) -> bool:
    return verdict in (Verdict.GHOST.value, Verdict.DOUBTFUL.value, Verdict.CROSSTALK.value, Verdict.NOISE.value)


@kernel
def _look(first: int, end: int, table: EchoTable, judged: Array, reference: Reference, sights: Sights) -> None:
    for pixel in range(first, end):
        surface, hiding, surest, most = -1, -1, 0.0, 0.0
        for slot in range(slots_in(table, pixel)):
            result = judged[slot, pixel]
            if is_kept(result.verdict) and result.confidence > surest:
                surface, surest = slot, result.confidence
            elif _may_hide(result.verdict):
                target = target_counts(reference, table.echoes[slot, pixel].time_bins) + 1e-9
                if result.hides > _DARKEST_TARGETS * target and room_in(result) / target > most:
                    hiding, most = slot, room_in(result) / target
        sights.surface_slot[pixel], sights.hiding_slot[pixel] = surface, hiding if surface < 0 else -1


def report(
    table: EchoTable,
    judged: Array,
    sights: Sights,
    hidden: tuple[Floats, Floats],
    haze: tuple[float, float],
    rules: Rules,
    clock_bins: Floats,
    trials: float,
    echoes: int,
) -> tuple[Floats, Integers, Floats, Integers]:
    """(fields, pixels, echoes) values, (pixels, echoes) verdicts, and (pixels,) the time at which a target could first
    be hidden and whether the pixel is blinded.

    `hidden` is from `infer_hidden`, and `haze` is its time and counts.
    """
    pixels = len(table.filled)
    values, verdicts = recycled(HIDES + 1, pixels, echoes), np.zeros((pixels, echoes), np.uint8)
    doubt_bins, blinded = np.empty(pixels, np.float32), np.zeros(pixels, np.uint8)
    inputs = table, judged, sights, *hidden, *haze, rules, clock_bins, 1 / trials
    in_parallel(_report, pixels, *inputs, values, verdicts, doubt_bins, blinded)
    return values, verdicts, doubt_bins, blinded


@kernel
def _report(
    first: int,
    end: int,
    table: EchoTable,
    judged: Array,
    sights: Sights,
    hidden_chance: Floats,
    inferred_bins: Floats,
    haze_bins: float,
    haze_counts: float,
    rules: Rules,
    clock_bins: Floats,
    per_trial: float,
    values: Floats,
    verdicts: Integers,
    doubt_bins: Floats,
    blinded: Integers,
) -> None:
    slots, reference = verdicts.shape[1], rules.reference
    notes, kinds = np.zeros((SLOTS + 2, HIDES + 1), np.float32), np.zeros(SLOTS + 2, np.int32)
    for field in range(HIDES + 1):
        for at in range(first * slots, end * slots):
            put(values, field * verdicts.size + at, 0.0)
    for pixel in range(first, end):
        count, doubt, clock = 0, np.inf, clock_bins[pixel]
        inferred = inferred_bins[pixel] if in_gate(rules.gate, pixel, inferred_bins[pixel]) else np.nan
        for slot in range(slots_in(table, pixel)):
            echo, result, note = table.echoes[slot, pixel], judged[slot, pixel], notes[count]
            verdict, time_bins, sigma = result.verdict, echo.time_bins, echo.time_sigma_bins
            if _may_hide(verdict):
                hides = (
                    np.inf
                    if verdict == Verdict.DOUBTFUL.value or _is_vague(table, rules, pixel, echo)
                    else result.hides
                )
                hidden_bins = hidden_from(reference, time_bins, result.hides, hides)
                plainly_glare = hides < np.inf and result.confidence < _SUSPECT_SHARE * rules.sigma
                if hidden_bins < doubt and not (
                    plainly_glare and _unshadowed(table, judged, sights, rules, pixel, echo)
                ):
                    doubt = hidden_bins
                if slot == sights.hiding_slot[pixel]:
                    blinded[pixel] = hidden_chance[pixel] > _LIKELY or hides > target_counts(reference, time_bins)
                    if blinded[pixel]:
                        doubt = min(doubt, hidden_from(reference, time_bins, result.hides, np.inf))
                    if abs(inferred - time_bins) < _SAME_WIDTHS * rules.width_bins:
                        verdict, time_bins, sigma, inferred = (
                            Verdict.INFERRED.value,
                            inferred,
                            rules.width_bins / 4,
                            np.nan,
                        )
            seen = verdict == Verdict.REAL.value or verdict == Verdict.RECOVERED.value or verdict == Verdict.GATED.value
            note[TIME], note[MEASURED], note[SIGMA] = time_bins + clock, echo.measured_bins + clock, sigma
            note[COUNTS], note[CONFIDENCE], note[HIDES] = echo.counts, result.confidence, result.hides * per_trial
            light = echo.own + echo.glare if verdict != Verdict.AFTERPULSE.value else echo.counts
            note[FLUX], note[GLARE] = max(light, 0.0) * per_trial, echo.glare * rules.glare_gain * per_trial
            note[SOURCE] = result.own * per_trial * seen
            kinds[count], count = verdict, count + (verdict != Verdict.NONE.value)
        if inferred == inferred:
            count = _add(notes, kinds, count, Verdict.INFERRED.value, inferred + clock, 0.0, per_trial)
            notes[count - 1, SIGMA] = rules.width_bins / 4
        if haze_counts and count < slots:
            count = _add(notes, kinds, count, Verdict.HAZE.value, haze_bins, haze_counts, per_trial)

        while count > slots:
            least = 0
            for index in range(count):
                least = index if _worth(notes, kinds, index) < _worth(notes, kinds, least) else least
            if is_kept(kinds[least]):
                doubt = min(doubt, notes[least, TIME] - clock)
            count -= 1
            kinds[least] = kinds[count]
            for field in range(HIDES + 1):
                notes[least, field] = notes[count, field]
        for index in range(count):
            at = pixel * slots
            for other in range(count):
                at += (notes[other, TIME], other) < (notes[index, TIME], index)
            put(verdicts, at, kinds[index])
            for field in range(HIDES + 1):
                put(values, field * verdicts.size + at, notes[index, field])
        doubt_bins[pixel] = doubt + clock


@helper
def _is_vague(table: EchoTable, rules: Rules, pixel: int, ghost: Echo) -> bool:
    """Whether a plain ghost's glare is so ill known that a surface as bright as all of it would not be kept."""
    light = ghost.own + ghost.glare
    plain = light > max(2 * rules.sigma * math.sqrt(abs(light) + 1), _PLAIN_SHARE * table.brightest[pixel])
    return bool(plain and rules.glare_sigma * rules.glare_error[pixel] > math.log(2))


@helper
def _unshadowed(table: EchoTable, judged: Array, sights: Sights, rules: Rules, pixel: int, ghost: Echo) -> bool:
    """Whether the surface behind a ghost rules out the reference target, which would take half of its light.

    That is asked only where shot noise alone hides the target. Stronger glare could hide something thin and bright.
    """
    slot, row, col = sights.surface_slot[pixel], pixel // table.cols, pixel % table.cols
    if slot < 0 or rules.glare_sigma * rules.glare_error[pixel] * ghost.by_gain > target_counts(
        rules.reference, ghost.time_bins
    ):
        return False
    time_bins, light, count = table.echoes[slot, pixel].time_bins, 0.0, 0
    for near_row in range(max(row - _AROUND_PX, row % _AROUND_PX), min(row + _AROUND_PX + 1, table.rows), _AROUND_PX):
        for near_col in range(
            max(col - _AROUND_PX, col % _AROUND_PX), min(col + _AROUND_PX + 1, table.cols), _AROUND_PX
        ):
            other = near_row * table.cols + near_col
            there = sights.surface_slot[other]
            if (
                other != pixel
                and there >= 0
                and abs(table.echoes[there, other].time_bins - time_bins) < rules.width_bins
            ):
                light, count = light + judged[there, other].own, count + 1
    level = light / max(count, 1)
    return bool(
        time_bins > ghost.time_bins and count >= 2 and judged[slot, pixel].own > level / 2 + 2 * math.sqrt(level / 2)
    )


@helper
def _add(
    notes: Floats, kinds: Integers, count: int, verdict: int, time_bins: float, counts: float, per_trial: float
) -> int:
    for field in range(HIDES + 1):
        notes[count, field] = 0
    notes[count, TIME] = notes[count, MEASURED] = time_bins
    notes[count, COUNTS], notes[count, FLUX], kinds[count] = counts, counts * per_trial, verdict
    return count + 1


@helper
def _worth(notes: Floats, kinds: Integers, index: int) -> float:
    """Which echoes get the slots when there are too many: the surest kept ones, the doubtful, then the brightest."""
    if is_kept(kinds[index]):
        return 1e6 + float(notes[index, CONFIDENCE])
    if kinds[index] == Verdict.DOUBTFUL.value:
        return 1e5
    return 0.0 if kinds[index] == Verdict.AFTERPULSE.value else float(notes[index, FLUX])
