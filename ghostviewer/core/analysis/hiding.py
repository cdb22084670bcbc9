"""Where glare could hide a surface, and how dark that surface would have to be."""

from dataclasses import dataclass

import numpy as np

from ghostviewer.core.analysis.counts import not_known_clear
from ghostviewer.core.model.arrays import Floats, Integers, Mask
from ghostviewer.core.model.result import Result, Status, Verdict, take_echo
from ghostviewer.core.model.sensor import LIGHT_SPEED_M_S


@dataclass(frozen=True)
class HidingZone:
    """Neighbouring pixels that are in doubt for one reason."""

    kind: str
    """Blinded, Doubtful, or Behind glare."""
    pixels: int
    row: int
    col: int
    """One of its pixels, near its middle."""
    clear_m: float
    """The least of its pixels."""
    dimmest_seen: float | None
    """The reflectivity (1 is white) that a surface would need to be seen anywhere in it; None if that is unknown."""


def hiding_echo(result: Result) -> Integers:
    """(rows, cols) slot of the ghost or doubtful echo at which `clear_m` ends; -1 where it ends for another reason."""
    reach_m = result.timing.pulse.width_s * LIGHT_SPEED_M_S
    slots = np.full(result.status.shape, -1)
    short = not_known_clear(result) | (result.best_echo < 0)
    for slot in reversed(range(result.echo_verdict.shape[-1])):
        verdict, range_m = result.echo_verdict[..., slot], result.echo_measured_range_m[..., slot]
        is_glare = (verdict == Verdict.GHOST) | (verdict == Verdict.DOUBTFUL)
        slots[short & is_glare & (abs(range_m - result.clear_m) < reach_m)] = slot
    return slots


def dimmest_seen(result: Result) -> Floats:
    """(rows, cols) reflectivity that a surface needs to show through the glare that blinds a pixel or ends its clear
    range. NaN at other pixels, and where the method cannot tell.
    """
    if result.echo_dimmest_seen is None:
        return np.full(result.status.shape, np.nan, np.float32)
    slots = hiding_echo(result)
    slots = np.where((result.status == Status.BLINDED) & (slots < 0), result.brightest_echo, slots)
    return take_echo(result.echo_dimmest_seen, slots)


def hiding_zones(result: Result, *, most: int) -> list[HidingZone]:
    """The largest, in falling order."""
    from scipy import ndimage

    blinded, verdict = result.status == Status.BLINDED, take_echo(result.echo_verdict, hiding_echo(result))
    doubtful = ~blinded & ((result.status == Status.DOUBTFUL) | (verdict == Verdict.DOUBTFUL))
    kinds = {"Blinded": blinded, "Doubtful": doubtful, "Behind glare": ~blinded & ~doubtful & (verdict > 0)}
    zones, dimmest = [], dimmest_seen(result)
    for kind, mask in kinds.items():
        labels, _ = ndimage.label(mask, np.ones((3, 3)))
        for label in np.argsort(-np.bincount(labels[mask])[1:])[:most] + 1:
            zones.append(_zone(kind, labels == label, result.clear_m, dimmest))
    return sorted(zones, key=lambda zone: -zone.pixels)[:most]


def reflectivity_text(share: float | None) -> str:
    if share is None:
        return "unknown"
    return "none: not even white" if share > 1 else f"{share * 100:.{0 if share >= 0.095 else 1}f} %"


def _zone(kind: str, mask: Mask, clear_m: Floats, dimmest: Floats) -> HidingZone:
    places, known = np.argwhere(mask), dimmest[mask & ~np.isnan(dimmest)]
    row, col = places[((places - places.mean(0)) ** 2).sum(1).argmin()].tolist()
    worst = float(known.max()) if known.size else None
    return HidingZone(kind, len(places), row, col, float(clear_m[mask].min()), worst)
