"""The objects that cast a frame's glare, and the ghosts of each."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from ghostviewer.core.analysis.counts import ghost_echoes
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.model.arrays import Floats, Integers, Mask
from ghostviewer.core.model.progress import Progress, unreported
from ghostviewer.core.model.result import Result

REFLECTOR = "reflector"
_BRIGHT = 10.0  # Times the flux of the frame's median surface.
_REFLECTIVE = 30.0
_FAINTEST_SHARE = 0.01  # Of the frame's brightest echo.
_GAPS_IN_A_FRAME = 14
_FEW_PIXELS = 64  # Up to here a pixel is wider than most objects, so each is a source of its own.


@dataclass(frozen=True, eq=False)
class GlareSource:
    """Bright echoes that lie together at one range."""

    kind: str
    row: int
    col: int
    echo: int
    """With row and col, the member that stands for it."""
    range_m: float
    flux: float
    """Photons a trial, summed over its members."""
    box: Region
    members: Integers
    """Flat indices into the result's echo arrays."""
    at_edge: bool
    """Whether it touches the edge of the frame, and so may go on outside."""
    masked: bool = False
    """Whether most of its light is in masked or bad pixels."""

    @property
    def name(self) -> str:
        return f"the {'masked ' * self.masked}{self.kind} at {self.place}"

    @property
    def title(self) -> str:
        return self.name.removeprefix("the ").capitalize()

    @property
    def place(self) -> str:
        return f"row {self.row}, column {self.col}, {self.range_m:.{1 if self.range_m >= 1 else 2}f} m"

    def mask(self, result: Result) -> Mask:
        mask = np.zeros(result.echo_verdict.shape, bool)
        mask.flat[self.members] = True
        return mask


@dataclass(frozen=True, eq=False)
class SourceEffect:
    source: GlareSource
    ghosts: Mask
    """(rows, cols, echoes) the ghosts that owe more to this source than to any other."""
    points: Mask
    """Those of them that are `ghost_points`."""

    @property
    def ghost_count(self) -> int:
        return int(np.count_nonzero(self.ghosts))

    @property
    def point_count(self) -> int:
        return int(np.count_nonzero(self.points))


_found: WeakKeyDictionary[Result, tuple[GlareSource, ...]] = WeakKeyDictionary()


def find_sources(result: Result, *, limit: int = 40) -> tuple[GlareSource, ...]:
    """The frame's bright objects, brightest first. None without a glare model."""
    if result not in _found:
        _found[result] = _group_bright_echoes(result)
    return _found[result][:limit]


def source_at(result: Result, row: int, col: int) -> GlareSource | None:
    """The bright object that this pixel is part of."""
    pixel, echoes = row * result.sensor.cols + col, result.echo_verdict.shape[-1]
    return next((source for source in find_sources(result) if pixel in source.members // echoes), None)


def rank_sources(result: Result, *, limit: int = 16, progress: Progress = unreported) -> tuple[SourceEffect, ...]:
    """The `limit` brightest objects with their ghosts, those with the most ghost points first."""
    sources, ghosts = find_sources(result, limit=limit), np.flatnonzero(ghost_echoes(result))
    if not sources or result.glare_model is None or result.echo_glare is None:
        return ()
    parts = []
    for done, source in enumerate(sources):
        progress(source.name, done / len(sources))
        parts.append(result.glare_model.cast_by(source.mask(result)).take(ghosts))
    culprit = np.argmax([*parts, result.echo_glare.take(ghosts) - np.sum(parts, axis=0)], axis=0)
    brightest = np.arange(result.echo_verdict.shape[-1]) == result.brightest_echo[..., None]
    effects = []
    for number, source in enumerate(sources):
        owned = np.zeros(result.echo_verdict.shape, bool)
        owned.flat[ghosts[culprit == number]] = True
        effects.append(SourceEffect(source, owned, owned & brightest))
    return tuple(sorted(effects, key=lambda effect: (-effect.point_count, -effect.ghost_count)))


def source_of_echo(result: Result, index: int, kind: str = "surface") -> GlareSource:
    """One echo, given by its flat index, as a source."""
    assert result.glare_model is not None
    return _describe(result, np.array([index]), np.nan_to_num(result.glare_model.source_flux.take([index])), kind)


def _group_bright_echoes(result: Result) -> tuple[GlareSource, ...]:
    if result.glare_model is None:
        return ()
    flux = np.nan_to_num(result.glare_model.source_flux)
    rows, cols, echoes = flux.shape
    strongest = np.arange(0, flux.size, echoes) + flux.reshape(-1, echoes).argmax(-1)
    peak = flux.take(strongest)
    if not (peak > 0).any():
        return ()
    usual = float(np.median(peak[peak > 0]))
    floor = min(max(_BRIGHT * usual, _FAINTEST_SHARE * peak.max()), peak.max() / 4)
    bright = strongest[peak >= floor]
    groups = np.arange(len(bright)) if rows * cols <= _FEW_PIXELS else _connect(result, bright)
    totals = np.bincount(groups, flux.take(bright))
    sources = []
    for group in np.argsort(-totals)[:40]:
        members = bright[groups == group]
        kind = REFLECTOR if flux.take(members).max() >= _REFLECTIVE * usual else "bright surface"
        sources.append(_describe(result, members, flux.take(members), kind))
    return tuple(sources)


def _connect(result: Result, bright: Integers) -> Integers:
    """A group number for each of these echoes, one a pixel.

    Neighbours within a pulse's width share one. So do the bands of a cone or a vest: a few pixels apart at one range.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    assert result.glare_model is not None
    row, col, _ = np.unravel_index(bright, result.echo_verdict.shape)
    gap = max(result.sensor.rows // _GAPS_IN_A_FRAME, 2)
    number = np.full((result.sensor.rows + gap, result.sensor.cols + 2), -1)
    number[row, col + 1] = np.arange(len(bright))
    steps = [(0, 1), (1, -1), (1, 1), *((down, 0) for down in range(1, gap + 1))]
    neighbours = np.array([number[row + down, col + 1 + across] for down, across in steps])
    width_bins = result.timing.pulse.width_s / result.timing.bin_width_s
    reach_bins = np.array([[max(width_bins * (0.8 if down <= 1 else 0.3), 1)] for down, _ in steps])
    time_bins = result.glare_model.source_time_bins.take(bright)
    joined = (neighbours >= 0) & (abs(time_bins - time_bins[neighbours]) <= reach_bins)
    pairs = np.nonzero(joined)[1], neighbours[joined]
    links = coo_array((np.ones(len(pairs[0]), bool), pairs), shape=(len(bright),) * 2)
    return np.asarray(connected_components(links, directed=False)[1])


def _describe(result: Result, members: Integers, flux: Floats, kind: str) -> GlareSource:
    row, col, echo = np.unravel_index(members, result.echo_verdict.shape)
    middle = np.hypot(row - row.mean(), col - col.mean()).argmin()
    box = Region(int(row.min()), int(col.min()), int(row.max()), int(col.max()))
    rows, cols = result.status.shape
    at_edge = rows * cols > _FEW_PIXELS and (
        0 in (box.top, box.left) or box.bottom == rows - 1 or box.right == cols - 1
    )
    ranges_m = result.echo_range_m.take(members)
    if (
        masked := flux @ np.isnan(ranges_m) > flux.sum() / 2
    ):  # Masked pixels report no echo, but their light casts glare.
        assert result.glare_model is not None
        ranges_m = result.timing.range_m(result.glare_model.source_time_bins.take(members))
    range_m = float(np.median(ranges_m[np.isfinite(ranges_m)])) if np.isfinite(ranges_m).any() else np.nan
    place = int(row[middle]), int(col[middle]), int(echo[middle])
    return GlareSource(kind, *place, range_m, float(flux.sum()), box, members, at_edge, bool(masked))
