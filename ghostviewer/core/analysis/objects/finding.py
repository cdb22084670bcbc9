"""One frame's objects."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from ghostviewer.core.analysis.objects.culprits import OUTSIDE, at_range_of, ghosts_by_culprit
from ghostviewer.core.analysis.objects.ground import Ground, find_ground
from ghostviewer.core.analysis.objects.grouping import (
    FEW_ZONES,
    by_label,
    fewest_pixels,
    groups_of,
    pixel_pitch_rad,
    step_m,
    surface_echoes,
)
from ghostviewer.core.model.arrays import Floats, Integers, Mask
from ghostviewer.core.model.result import Result, Status, Verdict, take_echo

_OVER_WHITE = 3.0
"""A reflector returns this many times what white paper would, even where it fills little of a pixel."""
_REFLECTIVE = 25.0
"""Where the sensor's white is not known: times the reflectivity of the frame's median surface."""


class Kind(StrEnum):
    SOURCE = "source"
    """A reflector, or anything else that casts a phantom."""
    PHANTOM = "phantom"
    """The ghosts of one source that an uncorrected sensor would report."""
    OBSTACLE = "obstacle"
    """A surface that stands out above the ground."""
    BLIND = "blind"
    """A zone where a surface could stand unseen."""


@dataclass(frozen=True, slots=True)
class Sighting:
    """One object in one frame. Places are in the camera's axes."""

    kind: Kind
    pixels: int
    centre_m: tuple[float, float, float]
    width_m: float
    height_m: float
    range_m: float
    row: int
    col: int
    echo: int
    """With row and col, the member nearest to its middle; -1 where that pixel has no echo."""
    source: int | None = None
    """Of a phantom: its source's place among the frame's sightings."""
    reflective: bool = False
    """Of a source: whether it is a reflector, and not a bright ordinary surface."""
    beyond: str = ""
    """Of a source out of view: the edge that it lies beyond. It has no pixels, and is placed on that edge."""


@dataclass(frozen=True, eq=False)
class FrameObjects:
    sightings: tuple[Sighting, ...]
    members: tuple[Integers, ...]
    """Each one's echoes, as flat indices into the result's echo arrays."""
    shape: tuple[int, ...]
    ground: Ground | None

    def mask(self, number: int) -> Mask:
        """(rows, cols, echoes) the echoes of one sighting."""
        mask = np.zeros(self.shape, bool)
        mask.flat[self.members[number]] = True
        return mask


def find_objects(result: Result) -> FrameObjects:
    """Sources, phantoms, obstacles and blind zones, in that order. Raises InputError if the sensor has no lens."""
    ground, fewest, range_m = find_ground(result), fewest_pixels(result.sensor), result.echo_range_m
    reflective = reflective_echoes(result)
    ordinary = surface_echoes(result) & ~reflective
    standing = ordinary & ground.lies_under(result.sensor.rays, range_m) if ground else ordinary
    reflectors, obstacles = groups_of(result, reflective, range_m), groups_of(result, standing, range_m)
    sources, phantoms = _sources_and_phantoms(result, reflectors, [*obstacles, np.flatnonzero(ordinary & ~standing)])
    blind, blind_m = _blind_places(result)
    found = [
        *sources,
        *phantoms,
        *((_sighting(result, Kind.OBSTACLE, group, range_m), group) for group in obstacles if len(group) >= fewest),
        *(
            (_sighting(result, Kind.BLIND, group, blind_m), group)
            for group in groups_of(result, blind, blind_m)
            if len(group) >= fewest
        ),
    ]
    return FrameObjects(tuple(each for each, _ in found), tuple(group for _, group in found), range_m.shape, ground)


_Found = list[tuple[Sighting, Integers]]


def reflective_echoes(result: Result) -> Mask:
    """(rows, cols, echoes) kept echoes that are far brighter for their range than the frame's other surfaces."""
    light = result.echo_counts if result.echo_flux is None else result.echo_flux
    if result.glare_model is not None:
        light = result.glare_model.source_flux
    reflectivity = light * result.echo_range_m**2
    if result.sensor.white_flux and result.echo_flux is not None:
        return np.asarray(result.echo_kept & (reflectivity > _OVER_WHITE * result.sensor.white_flux))
    kept = reflectivity[result.echo_kept]
    if not kept.size:
        return result.echo_kept
    return np.asarray(result.echo_kept & (reflectivity > _REFLECTIVE * np.median(kept)))


def _reported_ghosts(result: Result) -> Mask:
    """A sensor of many pixels reports the brightest echo of each. One of few zones reports them all."""
    ghosts = result.echo_verdict == Verdict.GHOST
    if result.status.size > FEW_ZONES:
        ghosts &= np.arange(ghosts.shape[-1]) == result.brightest_echo[..., None]
    return np.asarray(ghosts)


def _sources_and_phantoms(result: Result, reflectors: list[Integers], others: list[Integers]) -> tuple[_Found, _Found]:
    fewest, range_m, candidates = fewest_pixels(result.sensor), result.echo_range_m, [*reflectors, *others]
    ghosts: dict[int, list[Integers]] = {}
    strays: list[Integers] = []
    for culprit, cast in ghosts_by_culprit(result, _reported_ghosts(result), candidates, len(reflectors)):
        number = _leaving_reflector(result, reflectors, cast) if culprit == OUTSIDE else culprit
        (strays if number == OUTSIDE else ghosts.setdefault(number, [])).append(cast)
    sources: _Found = []
    phantoms: _Found = []

    def add(source: Sighting, members: Integers, cast: Integers) -> None:
        if len(cast) >= fewest:
            phantom = _sighting(result, Kind.PHANTOM, cast, result.echo_measured_range_m)
            phantoms.append((replace(phantom, source=len(sources)), cast))
        sources.append((source, members))

    for number in sorted({*range(len(reflectors)), *ghosts}):
        members, cast = candidates[number], np.concatenate([np.empty(0, int), *ghosts.get(number, [])])
        is_reflector = number < len(reflectors)
        if len(cast) >= fewest or (is_reflector and len(members) >= fewest):
            members = members if is_reflector else at_range_of(result, members, cast)
            add(replace(_sighting(result, Kind.SOURCE, members, range_m), reflective=is_reflector), members, cast)
    for cast in _by_range(result, strays):
        if len(cast) >= fewest:
            add(_outside_source(result, cast), np.empty(0, int), cast)
    return sources, phantoms


def _leaving_reflector(result: Result, reflectors: list[Integers], ghosts: Integers) -> int:
    """The reflector at these ghosts' range that the frame's edge cuts, so that the rest of it lies outside."""
    ghost_m = np.median(result.echo_range_m.take(ghosts), keepdims=True)
    for number, members in enumerate(reflectors):
        at_range = abs(result.echo_range_m.take(members) - ghost_m) <= step_m(result, ghost_m)
        if (at_range & (_to_edges(result, members).min(0) == 0)).any():
            return number
    return OUTSIDE


def _by_range(result: Result, parts: list[Integers]) -> list[Integers]:
    """Parts at one range, joined."""
    range_m = np.array([np.median(result.echo_measured_range_m.take(part)) for part in parts])
    order = np.argsort(range_m)
    steps = np.diff(range_m[order], prepend=-np.inf) > step_m(result, range_m[order])
    return [np.concatenate([parts[number] for number in order[group]]) for group in by_label(np.cumsum(steps))]


_EDGES = ("left", "right", "top", "bottom")


def _to_edges(result: Result, members: Integers) -> Integers:
    """(edges, members) pixels to each of the frame's edges."""
    row, col, _ = np.unravel_index(members, result.echo_verdict.shape)
    return np.stack([col, result.sensor.cols - 1 - col, row, result.sensor.rows - 1 - row])


def _outside_source(result: Result, ghosts: Integers) -> Sighting:
    """It lies beyond the edge that its brightest ghosts are nearest to."""
    brightest = ghosts[np.argsort(-result.echo_counts.take(ghosts))[: len(ghosts) // 20 + 1]]
    edge = _EDGES[_to_edges(result, brightest).mean(1).argmin()]
    seen, sensor = _sighting(result, Kind.SOURCE, brightest, result.echo_range_m), result.sensor
    row = {"top": 0, "bottom": sensor.rows - 1}.get(edge, seen.row)
    col = {"left": 0, "right": sensor.cols - 1}.get(edge, seen.col)
    centre_m = tuple((sensor.rays[row, col] * seen.range_m).tolist())
    return replace(seen, pixels=0, centre_m=centre_m, width_m=0.0, height_m=0.0, reflective=True, beyond=edge)


def blind_pixels(result: Result) -> Mask:
    """(rows, cols) pixels in which glare could hide a surface."""
    return np.asarray((result.status == Status.BLINDED) | (result.status == Status.DOUBTFUL))


def _blind_places(result: Result) -> tuple[Mask, Floats]:
    """One slot of each blinded or doubtful pixel, and its range: that of the echo which could hide a surface."""
    verdicts, blind = result.echo_verdict, blind_pixels(result)
    doubtful = verdicts[blind] == Verdict.DOUBTFUL
    slot = np.full(blind.shape, -1)
    slot[blind] = np.where(doubtful.any(-1), doubtful.argmax(-1), result.brightest_echo[blind])
    range_m = np.fmax(take_echo(result.echo_measured_range_m, slot), np.where(slot < 0, result.clear_m, np.nan))
    chosen = blind[..., None] & (np.arange(verdicts.shape[-1]) == np.maximum(slot, 0)[..., None])
    return chosen, np.repeat(np.nan_to_num(range_m, posinf=0)[..., None], verdicts.shape[-1], -1)


def _sighting(result: Result, kind: Kind, members: Integers, range_m: Floats) -> Sighting:
    row, col, echo = np.unravel_index(members, range_m.shape)
    ranges = range_m.take(members)
    x, y, z = (result.sensor.rays[row, col] * ranges[:, None]).T
    off_middle, median_m = np.hypot(row - row.mean(), col - col.mean()), float(np.median(ranges))
    if kind == Kind.PHANTOM:  # A pixel where nothing else is in doubt explains it best.
        off_middle += off_middle.max() * blind_pixels(result)[row, col]
    middle = off_middle.argmin()
    pixel_m = pixel_pitch_rad(result.sensor) * median_m
    return Sighting(
        kind,
        pixels=int(np.count_nonzero(np.diff(np.sort(members) // range_m.shape[-1]))) + 1,
        centre_m=(float(x.mean()), float(y.mean()), float(z.mean())),
        width_m=float(np.ptp(x)) + pixel_m,
        height_m=float(np.ptp(y)) + pixel_m,
        range_m=median_m,
        row=int(row[middle]),
        col=int(col[middle]),
        echo=int(echo[middle]) if result.echo_verdict.flat[members[middle]] else -1,
    )
