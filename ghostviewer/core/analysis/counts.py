"""What a result amounts to. Every count that a user is shown is defined here, once."""

from dataclasses import dataclass

import numpy as np

from ghostviewer.core.model.arrays import Mask
from ghostviewer.core.model.result import Result, Status, Verdict, take_echo


@dataclass(frozen=True)
class Counts:
    """Of pixels, except for `ghost_echoes`. A bare "ghosts" could be either of two of these, so say which."""

    points: int
    ghost_points: int
    ghost_echoes: int
    recovered: int
    inferred: int
    doubtful: int
    blinded: int
    not_known_clear: int


MEANINGS = {
    "points": "Pixels that have a range.",
    "ghost_points": "Pixels whose brightest echo is a ghost. Uncorrected, each would be a false point.",
    "ghost_echoes": "All the echoes that are judged to be glare, however faint.",
    "recovered": "Points whose own light was told from stronger glare at the same range.",
    "inferred": "Points that were placed by reasoning, not by their own light.",
    "doubtful": "Points with an echo in front that could be glare or a surface.",
    "blinded": "Pixels in which a surface could not have been seen. They are never free space.",
    "not_known_clear": "Points in front of which a dark object could have gone unseen.",
}


def counts_of(result: Result, within: Mask | None = None) -> Counts:
    """Over the whole frame, or over the pixels of a (rows, cols) mask."""
    masks = {
        "points": result.best_echo >= 0,
        "ghost_points": ghost_points(result),
        "ghost_echoes": ghost_echoes(result),
        "not_known_clear": not_known_clear(result),
    }
    for status in (Status.RECOVERED, Status.INFERRED, Status.DOUBTFUL, Status.BLINDED):
        masks[status.name.lower()] = result.status == status
    chosen = ... if within is None else within
    return Counts(**{name: int(np.count_nonzero(mask[chosen])) for name, mask in masks.items()})


def ghost_echoes(result: Result) -> Mask:
    """(rows, cols, echoes)"""
    return np.asarray(result.echo_verdict == Verdict.GHOST)


def ghost_points(result: Result) -> Mask:
    """(rows, cols) pixels whose brightest echo is a ghost."""
    return np.asarray(take_echo(result.echo_verdict, result.brightest_echo) == Verdict.GHOST)


def not_known_clear(result: Result) -> Mask:
    """(rows, cols) pixels whose `clear_m` ends more than a bin short of their nearest kept echo."""
    nearest = np.where(result.best_echo >= 0, result.echo_kept.argmax(-1), -1)
    return np.asarray(result.clear_m < take_echo(result.echo_range_m, nearest) - result.timing.metres_per_bin)
