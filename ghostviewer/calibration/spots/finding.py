"""From flashlight frames to spots: where each lies, how noisy it is, and what is wrong with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from ghostviewer.calibration.sensor.bad_pixels import dead_pixels, hot_pixels
from ghostviewer.calibration.spots.cores import LEAST_SIDE_PX, Core, measure_core, square_around
from ghostviewer.core.model.arrays import Array, Floats, Mask
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.spots import Spots

_LEAST_STRADDLE = 0.02
_LEAST_PEAK_SIGMA = 30
_CORE_REACH_PX = 3
WIDEST_SPOT_PX = 5.0
_LEAST_WIDTH_TO_FILL_PX = 2.0


class Flag(StrEnum):
    SATURATED = "saturated"
    FAINT = "faint"
    DOUBLED = "doubled"
    SMEARED = "smeared"
    ON_BAD_PIXEL = "on a bad pixel"
    PILED_UP = "piled up"
    TOO_WIDE = "too wide"
    DRIFTING_DARK = "drifting dark"


@dataclass(frozen=True)
class SpotEdit:
    """What the user says of one frame. None leaves the choice to the program."""

    included: bool | None = None
    position: tuple[int, int] | None = None


@dataclass(frozen=True, eq=False)
class Spot:
    frame: int
    """Index of its lit frame."""
    row: int
    col: int
    signal: Floats
    """(rows, cols) counts above the dark."""
    valid: Mask
    """Pixels that are neither bad nor clipped."""
    dark_variance: float
    variance_per_count: float
    """A pixel's variance is dark_variance + variance_per_count * signal."""
    flags: Mapping[Flag, str]
    """Each flag with its reason."""
    included: bool = True
    merged_into: int | None = None
    """The frame of the shorter exposure that this one was merged into."""
    drift: float = 0.0
    """Counts a pixel by which its darks differ."""

    @property
    def peak(self) -> float:
        return float(self.signal[self.row, self.col])

    @cached_property
    def core(self) -> Core:
        return measure_core(self.signal, self.valid, self.row, self.col)

    @property
    def width_px(self) -> float:
        return self.core.width_px if min(self.signal.shape) >= LEAST_SIDE_PX else 1.0

    @property
    def straddle(self) -> tuple[float, float]:
        """The shares of the direct light that fall on the next row and column; negative for the previous ones."""
        block = _around(self, 1)
        return _straddle(block[:, 1]), _straddle(block[1])


def find_spots(
    spots: Spots, edits: Mapping[int, SpotEdit] | None = None, flags: Sequence[Mapping[Flag, str]] = ()
) -> list[Spot]:
    """One Spot for each lit frame. A flagged one is left out, unless `edits`, keyed by frame, say otherwise.

    `flags` are those that each frame's cube has shown.
    """
    edits = edits or {}
    if not np.isfinite(spots.lit).all() or (spots.dark is not None and not np.isfinite(spots.dark).all()):
        raise InputError("the spot frames hold values that are not finite")
    good = ~bad_pixels_in(spots)
    limit = spots.count_limit or _apparent_limit(spots.lit)
    found = [
        _measure(spots, frame, good, limit, edits.get(frame, SpotEdit()).position) for frame in range(len(spots.lit))
    ]
    found = _flag_misshapen(_merge_exposures(found, spots.exposure_s, edits))
    for frame, known in enumerate(flags):
        if known and found[frame].merged_into is None:
            found[frame] = replace(found[frame], flags={**found[frame].flags, **known})
    # The mean of two darks cancels a steady drift, so drift in most frames is no reason to lose them.
    usual_drift = 2 * sum(Flag.DRIFTING_DARK in spot.flags for spot in found) > len(found)
    tolerated = {Flag.DRIFTING_DARK} if usual_drift else set()

    def included(spot: Spot) -> bool:
        choice = edits.get(spot.frame, SpotEdit()).included
        usable = spot.merged_into is None and spot.peak > 0
        return usable and (set(spot.flags) <= tolerated if choice is None else choice)

    return [replace(spot, included=included(spot)) for spot in found]


def are_wide(spots: Sequence[Spot]) -> bool:
    """Whether these spots have a core of more than their own pixel. A narrow one shows that only if it is centred."""
    roomy = [spot for spot in spots if min(spot.signal.shape) >= LEAST_SIDE_PX]
    return 3 * sum(spot.core.is_wide for spot in roomy) > len(spots)


def bad_pixels_in(spots: Spots) -> Mask:
    """(rows, cols) pixels that are hot in the dark frames or dead in the lit ones."""
    dead = dead_pixels(spots.lit.sum(0, dtype=float))
    if spots.dark is None or not spots.dark.size:
        return dead
    return dead | hot_pixels(spots.dark.sum((0, 1), dtype=float))


def _apparent_limit(lit: Array) -> float:
    """Shot noise never gives the same highest count three times, or a counter's last value, but clipping does."""
    highest = float(lit.max())
    if highest < 255 or highest % 1:
        return np.inf
    full_counter = int(highest) & (int(highest) + 1) == 0
    return highest if full_counter or np.count_nonzero(lit == highest) >= 3 else np.inf


def _measure(spots: Spots, frame: int, good: Mask, limit: float, position: tuple[int, int] | None) -> Spot:
    lit = spots.lit[frame].astype(np.float32)
    darks = np.zeros((0, *lit.shape)) if spots.dark is None else spots.dark[frame].astype(np.float32)
    signal = lit - darks.mean(0) if len(darks) else lit
    clipped = good & (lit >= limit)
    row, col = position or _brightest(np.where(good, signal, 0), clipped)
    if not (0 <= row < lit.shape[0] and 0 <= col < lit.shape[1]):
        raise InputError(f"spot {frame + 1} cannot lie at row {row}, column {col}: its frame is {lit.shape}")
    wings = max(float(np.median(signal[::2, ::2])), 0)
    variance = _pixel_variance(signal)
    levels = [float(dark[good].mean()) for dark in darks]
    if levels and min(lit.shape) < 16:
        # In so small a frame, neighbours differ by their signal and not by their noise.
        variance = min(variance, wings + 2 * max(levels))
    per_count = min(1.0, variance / wings) if wings and variance else 1.0
    spot = Spot(frame, row, col, signal, good & ~clipped, max(variance - per_count * wings, 0), per_count, {})

    flags = {}
    if clipped.any():
        flags[Flag.SATURATED] = f"{clipped.sum()} px clip at {limit:.0f} counts; add a shorter exposure of it"
    peak_sigma = spot.peak / np.sqrt(spot.dark_variance + per_count * abs(spot.peak) or 1)
    if peak_sigma < _LEAST_PEAK_SIGMA and not clipped.any():
        flags[Flag.FAINT] = f"its peak is {peak_sigma:.0f} sigma above the dark; {_LEAST_PEAK_SIGMA} are needed"
    drift = float(np.ptp(levels)) if levels else 0.0
    if drift > 0.1 * wings + 6 * np.sqrt(2 * max([0, *levels]) / good.sum()):
        flags[Flag.DRIFTING_DARK] = f"its darks differ by {drift:.3g} counts, against wings of {wings:.3g}"
    return replace(spot, flags=flags, drift=drift)


def _brightest(signal: Floats, clipped: Mask) -> tuple[int, int]:
    if clipped.any():
        row, col = np.median(np.argwhere(clipped), axis=0).round()
    else:
        row, col = np.unravel_index(signal.argmax(), signal.shape)
    return int(row), int(col)


def _pixel_variance(signal: Floats) -> float:
    """Typical noise variance, from second differences, which smooth glare does not pass."""
    squares = np.square(np.diff(signal, 2, axis=int(np.argmax(signal.shape))), dtype=float).ravel() / 6
    if not squares.size:
        return float(np.abs(signal).min())
    return float(squares[squares <= 8 * np.quantile(squares[:: 1 + squares.size // 5000], 0.75)].mean())


def _around(spot: Spot, reach: int) -> Floats:
    return square_around(spot.signal, spot.valid, spot.row, spot.col, reach)


def _beside(spot: Spot, image: Array) -> Array:
    return image[max(spot.row - 1, 0) : spot.row + 2, max(spot.col - 1, 0) : spot.col + 2]


def _straddle(line: Floats) -> float:
    """Glare falls alike on both sides of the peak, so what one side has over the other is direct light."""
    before, peak, after = map(float, line)
    direct = peak + abs(after - before) - min(before, after)
    share = (after - before) / direct if direct > 0 else 0.0
    lopsided = abs(share) > _LEAST_STRADDLE / 20 and max(before, after) > 1.5 * min(before, after)
    return share if lopsided or abs(share) > _LEAST_STRADDLE else 0.0


def _merge_exposures(found: Sequence[Spot], exposure_s: Floats | None, edits: Mapping[int, SpotEdit]) -> list[Spot]:
    """Give each clipped spot's wings to an unclipped exposure at the same place, if there is one."""
    spots = list(found)
    offered = [spot for spot in found if edits.get(spot.frame, SpotEdit()).included is not False]
    unclipped = [spot.frame for spot in offered if Flag.SATURATED not in spot.flags and spot.peak > 0]
    for long in offered:
        if Flag.SATURATED not in long.flags:
            continue
        for short in (spots[frame] for frame in unclipped):
            if long.valid[short.row, short.col] or np.hypot(long.row - short.row, long.col - short.col) > 8:
                continue
            both = long.valid & short.valid
            if exposure_s is not None and exposure_s[long.frame] != exposure_s[short.frame]:
                ratio = float(exposure_s[long.frame] / exposure_s[short.frame])
            else:
                bright = both & (long.signal >= np.quantile(long.signal[both], 0.98)) if both.any() else both
                ratio = float(long.signal[bright].sum() / max(short.signal[bright].sum(), 1e-30))
            if ratio > 0:
                spots[short.frame] = _merged(short, long, ratio)
                spots[long.frame] = replace(long, flags={}, merged_into=short.frame)
                break
    return spots


def _merged(short: Spot, long: Spot, ratio: float) -> Spot:
    """Both exposures' counts together; where the long one clips, the short one's scaled to match."""
    signal = np.where(long.valid, short.signal + long.signal, short.signal * np.float32(1 + ratio))
    cured = {Flag.SATURATED, Flag.FAINT}
    flags = {flag: why for flag, why in {**short.flags, **long.flags}.items() if flag not in cured}
    return replace(short, signal=signal, dark_variance=short.dark_variance + long.dark_variance, flags=flags)


def _flag_misshapen(spots: Sequence[Spot]) -> list[Spot]:
    """Flag spots with a second peak, or with a core that is too wide, or far wider than the others'."""
    judged = [spot for spot in spots if spot.merged_into is None and not {Flag.SATURATED, Flag.FAINT} & set(spot.flags)]
    outside = {spot.frame: _share_outside_block(spot) for spot in judged}
    usual = float(np.median(list(outside.values()))) if judged else 0.0
    wide, flagged = are_wide(judged), list(spots)
    for spot in judged:
        others = np.where(spot.valid, spot.signal, 0)
        others[
            max(spot.row - _CORE_REACH_PX, 0) : spot.row + _CORE_REACH_PX + 1,
            max(spot.col - _CORE_REACH_PX, 0) : spot.col + _CORE_REACH_PX + 1,
        ] = 0
        row, col = np.unravel_index(others.argmax(), others.shape)
        second = others[row, col] / max(spot.peak, 1e-30)
        halfway = spot.signal[(row + spot.row) // 2, (col + spot.col) // 2]
        if second > 0.03 and others[row, col] > 2 * halfway:
            reason = {Flag.DOUBLED: f"a second peak at row {row}, column {col} has {second:.0%} of its height"}
        elif wide and spot.core.width_px > WIDEST_SPOT_PX:
            reason = {
                Flag.TOO_WIDE: f"it is {spot.core.width_px:.1f} px wide; focus it to {WIDEST_SPOT_PX:g} px or less"
            }
        elif wide and spot.core.width_px < _LEAST_WIDTH_TO_FILL_PX and not _beside(spot, spot.valid).all():
            reason = {Flag.ON_BAD_PIXEL: "a hot or dead pixel hides part of its core; aim a little to the side"}
        elif not wide and outside[spot.frame] > 1.5 * usual + 0.08:
            share = outside[spot.frame]
            reason = {Flag.SMEARED: f"{share:.0%} of its core lies outside 2 x 2 pixels; {usual:.0%} is usual"}
        else:
            continue
        flagged[spot.frame] = replace(spot, flags={**spot.flags, **reason})
    return flagged


def _share_outside_block(spot: Spot) -> float:
    core = np.nan_to_num(_around(spot, _CORE_REACH_PX))
    blocks = core[1:, 1:] + core[1:, :-1] + core[:-1, 1:] + core[:-1, :-1]
    return float(1 - blocks.max() / core.sum()) if core.sum() > 0 else 1.0
