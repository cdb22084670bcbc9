"""Which echoes lie on one thing."""

from collections.abc import Iterator

import numpy as np

from ghostviewer.core.model.arrays import Floats, Integers, Mask
from ghostviewer.core.model.result import Result
from ghostviewer.core.model.sensor import Sensor

FEW_ZONES = 256
"""Up to here a pixel is as wide as most objects, so one pixel is enough to be one."""
_PIXELS_FOR_ONE_MORE = 8000
_FEWEST_PIXELS = 3
_STEEPEST_SLOPE = 5.7
"""Depth over width of a surface seen 80 degrees off its normal. A steeper step is an edge between two things."""
_WIDEST_STEP = 0.08
"""Of the range. It holds where pixels are so wide that any two things would pass for one slanted surface."""
_WIDEST_GAP_M = 1.0
"""Pieces above each other at one range are one thing, as a figure's head and legs are when glare hides the rest."""
_MOST_PIECES = 400  # Pieces are compared in pairs, so only the largest take part.
_NEIGHBOURS = ((0, 1), (1, -1), (1, 0), (1, 1))


def fewest_pixels(sensor: Sensor) -> int:
    """A smaller group is taken for stray points."""
    pixels = sensor.rows * sensor.cols
    return 1 if pixels <= FEW_ZONES else max(_FEWEST_PIXELS, pixels // _PIXELS_FOR_ONE_MORE)


def surface_echoes(result: Result) -> Mask:
    """(rows, cols, echoes) what the method stands by. Only `joint` judges each echo; the others choose one a pixel."""
    if result.settings.method == "joint":
        return result.echo_kept
    return np.asarray(np.arange(result.echo_kept.shape[-1]) == result.best_echo[..., None])


def pixel_pitch_rad(sensor: Sensor) -> float:
    rows, cols = sensor.rows // 2, sensor.cols // 2
    middle = sensor.rays[max(rows - 1, 0) : rows + 1, max(cols - 1, 0) : cols + 1]
    return float(max(np.linalg.norm(middle[0, 0] - other) for other in (middle[-1, 0], middle[0, -1])))


def step_m(result: Result, range_m: Floats) -> Floats:
    """How far the ranges of neighbouring pixels may differ on one surface."""
    share = min(_STEEPEST_SLOPE * pixel_pitch_rad(result.sensor), _WIDEST_STEP)
    return share * abs(range_m) + result.timing.metres_per_bin


def groups_of(result: Result, chosen: Mask, range_m: Floats) -> list[Integers]:
    """The chosen of (rows, cols, slots) ranges as groups of flat indices, the largest first."""
    members = np.flatnonzero(chosen)
    if not members.size:
        return []
    labels = _touching(result, members, range_m)
    labels = _stacked(result, members, range_m, labels)[labels]
    return sorted((members[group] for group in by_label(labels)), key=len, reverse=True)


def by_label(labels: Integers) -> Iterator[Integers]:
    """For each label that occurs, in order, where it does."""
    order = np.argsort(labels, kind="stable")
    yield from np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if labels.size else ()


def _components(count: int, first: Integers, second: Integers) -> Integers:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1])


def _touching(result: Result, members: Integers, range_m: Floats) -> Integers:
    rows, cols, slots = range_m.shape
    row, col, slot = np.unravel_index(members, range_m.shape)
    ranges = range_m.take(members)
    allowed_m = step_m(result, ranges)
    number = np.full((slots, (rows + 1) * (cols + 2)), -1, np.int32)
    place = row * (cols + 2) + col + 1
    number[slot, place] = np.arange(len(members))
    first, second = [], []
    for layer in number[np.flatnonzero(np.bincount(slot))]:
        for down, across in _NEIGHBOURS:
            other = layer.take(place + (down * (cols + 2) + across))
            joined = np.flatnonzero((other >= 0) & (abs(ranges - ranges.take(other)) <= allowed_m))
            first.append(joined)
            second.append(other[joined])
    return _components(len(members), np.concatenate(first), np.concatenate(second))


def _stacked(result: Result, members: Integers, range_m: Floats, labels: Integers) -> Integers:
    """A new label for each old one."""
    row, col, _ = np.unravel_index(members, range_m.shape)
    place = np.stack([row, col, range_m.take(members)]).astype(np.float32)[:, np.argsort(labels, kind="stable")]
    sizes = np.bincount(labels)
    starts, pieces = np.cumsum(sizes) - sizes, np.argsort(-sizes, kind="stable")[:_MOST_PIECES]
    low, high = (extreme.reduceat(place, starts, axis=1)[:, pieces] for extreme in (np.minimum, np.maximum))
    mean_m = (np.add.reduceat(place[2], starts) / sizes)[pieces]
    rows_apart, cols_apart = np.maximum(low[:2, :, None] - high[:2, None], low[:2, None] - high[:2, :, None])
    gap_m = (rows_apart - 1) * pixel_pitch_rad(result.sensor) * mean_m
    alike = abs(mean_m[:, None] - mean_m) <= step_m(result, mean_m) / 2
    first, second = np.nonzero((cols_apart <= 0) & (rows_apart > 0) & (gap_m <= _WIDEST_GAP_M) & alike)
    return _components(len(sizes), pieces[first], pieces[second])
