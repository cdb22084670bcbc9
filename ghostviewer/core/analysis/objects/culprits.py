"""Which thing casts each ghost."""

from collections.abc import Sequence

import numpy as np

from ghostviewer.core.analysis.objects.grouping import step_m
from ghostviewer.core.model.arrays import Integers
from ghostviewer.core.model.result import Result

OUTSIDE = -1
"""In place of a candidate's number: no light in the frame accounts for the glare."""
_PROBES = 6
_PROBED_SHEETS = 40


def culprits_of(result: Result, sheets: Sequence[Integers], candidates: Sequence[Integers]) -> list[Integers]:
    """For each ghost of each sheet, the candidate that gives most of its glare. All are flat indices of echoes.

    A few ghosts of a sheet are asked for their sources. Only where they disagree is every ghost's share worked out.
    Of very many sheets, the largest are answered for.
    """
    model = result.glare_model
    assert model is not None
    shape = result.echo_verdict.shape
    lit = np.concatenate([np.empty(0, int), *candidates])
    owner = np.repeat(np.arange(len(candidates)), [len(members) for members in candidates])

    def culprit_at(ghost: int) -> int:
        row, col, echo = map(int, np.unravel_index(ghost, shape))
        parts = np.bincount(owner, model.sources_of(row, col, echo).take(lit), len(candidates))
        return int(np.argmax([model.echo_glare.flat[ghost] - parts.sum(), *parts])) - 1

    def cast_by(members: Integers) -> np.ndarray:
        mask = np.zeros(shape, bool)
        mask.flat[members] = True
        return model.cast_by(mask)

    cast: dict[int, np.ndarray] = {}
    answers = []
    for sheet in sheets[:_PROBED_SHEETS]:
        left_to_right = sheet[np.argsort(sheet // shape[2] % shape[1], kind="stable")]
        probes = left_to_right[np.linspace(0, len(sheet) - 1, min(_PROBES, len(sheet) // 4 + 1), dtype=int)]
        suspects = sorted(set(map(culprit_at, probes)))
        if len(suspects) == 1:
            answers.append(np.full(len(sheet), suspects[0]))
            continue
        for suspect in set(suspects) - set(cast):
            cast[suspect] = model.echo_glare - cast_by(lit) if suspect == OUTSIDE else cast_by(candidates[suspect])
        answers.append(np.array(suspects)[np.argmax([cast[suspect].take(sheet) for suspect in suspects], axis=0)])
    return answers


def at_range_of(result: Result, members: Integers, ghosts: Integers) -> Integers:
    """Those members that lie at the ranges of these ghosts; the nearest to them if none does."""
    ghost_m, range_m = result.echo_range_m.take(ghosts), result.echo_range_m.take(members)
    apart_m = abs(range_m - range_m.clip(ghost_m.min(), ghost_m.max()))
    return np.asarray(members[apart_m <= np.maximum(step_m(result, range_m), apart_m.min())])
