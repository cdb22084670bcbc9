"""Which thing casts each ghost."""

from collections.abc import Iterator, Sequence

import numpy as np

from ghostviewer.core.analysis.objects.grouping import groups_of, step_m
from ghostviewer.core.model.arrays import Integers, Mask
from ghostviewer.core.model.result import Result

OUTSIDE = -1
"""In place of a candidate's number: no light in the frame accounts for the glare."""
_MOST_CAST = 12
"""Working out all that one reflector casts costs a fifth of a correction, so only the brightest are treated so."""
_MOST_SHEETS = 16
_GHOSTS_FOR_A_PROBE, _MOST_PROBES = 20, 4


def ghosts_by_culprit(
    result: Result, ghosts: Mask, candidates: Sequence[Integers], reflectors: int
) -> Iterator[tuple[int, Integers]]:
    """Candidates' numbers, each with ghosts that owe most of their glare to it. All are flat indices of echoes.

    The first candidates are reflectors. Ghosts that those leave unexplained are grouped into sheets, and a few of
    each are asked for their sources; of very many sheets, the largest.
    """
    model, left = result.glare_model, ghosts.copy()
    if model is None or not ghosts.any():
        return
    members = np.flatnonzero(ghosts)
    flux = [model.source_flux.take(candidates[number]).sum() for number in range(reflectors)]
    brightest = np.argsort(flux)[::-1][:_MOST_CAST].tolist()
    parts = np.zeros((len(brightest) + 1, len(members)), np.float32)
    for part, number in zip(parts, brightest, strict=False):
        mask = np.zeros(ghosts.shape, bool)
        mask.flat[candidates[number]] = True
        part[:] = model.cast_by(mask).take(members)
    parts[-1] = model.echo_glare.take(members) - parts.sum(0)
    largest = parts.argmax(0)
    for place, number in enumerate(brightest):
        if (cast := members[largest == place]).size:
            left.flat[cast] = False
            yield number, cast

    lit = np.concatenate(candidates)
    owner = np.repeat(np.arange(len(candidates)), [len(each) for each in candidates])
    for sheet in groups_of(result, left, result.echo_measured_range_m)[:_MOST_SHEETS]:
        count = min(len(sheet) // _GHOSTS_FOR_A_PROBE + 1, _MOST_PROBES)
        probes = sheet[(2 * np.arange(count) + 1) * len(sheet) // (2 * count)]
        places = zip(*(axis.tolist() for axis in np.unravel_index(probes, ghosts.shape)), strict=True)
        glare = np.bincount(owner, sum(model.sources_of(*place).take(lit) for place in places), len(candidates))
        from_outside = model.echo_glare.take(probes).sum() - glare.sum()
        yield (OUTSIDE if from_outside > glare.max() else int(glare.argmax())), sheet


def at_range_of(result: Result, members: Integers, ghosts: Integers) -> Integers:
    """Those members that lie at the ranges of these ghosts; the nearest to them if none does."""
    ghost_m, range_m = result.echo_range_m.take(ghosts), result.echo_range_m.take(members)
    apart_m = abs(range_m - range_m.clip(ghost_m.min(), ghost_m.max()))
    return np.asarray(members[apart_m <= np.maximum(step_m(result, range_m), apart_m.min())])
