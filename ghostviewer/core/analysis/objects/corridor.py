"""The driving corridor: what stands in it, before and after correction, and how far it is known to be clear."""

from dataclasses import dataclass
from math import inf
from typing import Literal

import numpy as np

from ghostviewer.core.analysis.objects.ground import CAMERA_UP, Ground, find_ground
from ghostviewer.core.analysis.objects.grouping import fewest_pixels, groups_of, surface_echoes
from ghostviewer.core.analysis.objects.tracks import metres
from ghostviewer.core.model.arrays import Floats, Mask
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.result import Result, Status, Verdict, take_echo

LONGEST_M = 10_000.0


@dataclass(frozen=True)
class Corridor:
    """A straight box ahead of the sensor. It stands on the ground; where none is seen, it is centred on the sensor."""

    width_m: float = 2.2
    height_m: float = 2.0
    length_m: float = 30.0
    offset_m: float = 0.0
    """How far its middle lies to the right of the sensor."""

    def __post_init__(self) -> None:
        sizes = self.width_m, self.height_m, self.length_m
        if not (all(0 < size <= LONGEST_M for size in sizes) and abs(self.offset_m) <= LONGEST_M):
            raise InputError(
                f"a corridor's width, height and length must be above 0, and they and its offset within "
                f"{LONGEST_M:g} m, not {', '.join(f'{size:g}' for size in (*sizes, self.offset_m))}"
            )


@dataclass(frozen=True, eq=False)
class CorridorCheck:
    """Distances are ahead, along the corridor. They are infinite where nothing stands in it."""

    corridor: Corridor
    before_m: float
    """The nearest obstacle among the points of an uncorrected sensor."""
    after_m: float
    """The nearest after correction."""
    clear_m: float
    """Up to here, all of the corridor that is in view is known to be empty."""
    clear_end: Literal["obstacle", "blind", "length"]
    """What ends it: an obstacle, a place that cannot be seen, or the corridor's own end."""
    before_is_phantom: bool
    """Whether the obstacle at `before_m` is mostly ghosts."""
    before_pixel: tuple[int, int] | None
    after_pixel: tuple[int, int] | None
    axes: Floats
    """(3, 3) unit vectors to its right, up and ahead, in the camera's axes."""
    floor_m: float
    """The height of its floor above the sensor, so negative."""

    @property
    def sentence(self) -> str:
        before, after = (
            f"at {metres(ahead_m)}" if ahead_m < inf else "none" for ahead_m in (self.before_m, self.after_m)
        )
        ends = {"obstacle": "", "blind": ", and unseen beyond", "length": ", its whole length"}
        return (
            f"Nearest obstacle before correction: {'a phantom ' * self.before_is_phantom}{before}. After: {after}. "
            f"Known clear for {metres(self.clear_m)}{ends[self.clear_end]}."
        )

    def corners_m(self, ahead_m: float) -> Floats:
        """(4, 3) its cross-section there in the camera's axes: bottom left, bottom right, top right, top left."""
        box = self.corridor
        across, up = box.offset_m + box.width_m / 2 * np.array([-1, 1, 1, -1]), np.array([0, 0, 1, 1]) * box.height_m
        return np.asarray(np.stack([across, self.floor_m + up, np.full(4, ahead_m)], 1) @ self.axes)


def check_corridor(
    result: Result, corridor: Corridor | None = None, *, ground: Ground | Literal["find"] | None = "find"
) -> CorridorCheck:
    """Raises InputError if the sensor has no lens. Pass the frame's `ground` if it has been found already."""
    corridor, ground = corridor or Corridor(), find_ground(result) if ground == "find" else ground
    up = ground.up if ground else CAMERA_UP
    ahead = np.array([0, 0, 1]) - up[2] * up
    ahead /= np.linalg.norm(ahead)
    axes = np.array([np.cross(ahead, up), up, ahead])
    floor_m = -ground.sensor_height_m if ground else -corridor.height_m / 2
    directions = np.moveaxis(result.sensor.rays @ axes.T.astype(np.float32), -1, 0)
    enters_m, leaves_m = (limit[..., None] for limit in _span_m(directions, corridor, floor_m, ground))

    def nearest(range_m: Floats, counted: Mask | bool = True) -> tuple[float, tuple[int, int] | None, np.ndarray]:
        """Of (rows, cols, slots) ranges: the nearest point of any group that is more than stray points."""
        groups = groups_of(result, (range_m >= enters_m) & (range_m < leaves_m) & counted, range_m)
        groups = [group for group in groups if len(group) >= fewest_pixels(result.sensor)]
        if not groups:
            return inf, None, np.empty(0, int)
        ahead_m = range_m * directions[2, ..., None]
        group = min(groups, key=lambda group: ahead_m.take(group).min())
        row, col, _ = np.unravel_index(group[ahead_m.take(group).argmin()], range_m.shape)
        return float(ahead_m.take(group).min()), (int(row), int(col)), group

    before_m, before_pixel, pixels = nearest(result.measured_range_m[..., None])
    after_m, after_pixel, _ = nearest(result.echo_range_m, surface_echoes(result))
    are_ghosts = take_echo(result.echo_verdict, result.brightest_echo).take(pixels) == Verdict.GHOST
    # A ray that ends short of the corridor leaves its part of it unknown, from where it would have entered.
    reach_m = result.timing.range_m(np.array(result.timing.bins))
    unknown_from_m = np.maximum(np.fmin(result.clear_m, reach_m)[..., None], enters_m)
    working = (result.status != Status.BAD_PIXEL)[..., None]
    unknown_m, _, _ = nearest(unknown_from_m, working)
    # Nothing is known beyond the last place at which any ray is inside.
    last_m = np.minimum(leaves_m, reach_m)
    seen_m = float((last_m * directions[2, ..., None]).max(where=working & (enters_m < last_m), initial=0))
    clear_m = min(unknown_m, after_m, round(seen_m, 3), corridor.length_m)
    at_obstacle = after_m - clear_m <= result.timing.metres_per_bin
    return CorridorCheck(
        corridor,
        before_m,
        after_m,
        clear_m,
        "obstacle" if at_obstacle else "blind" if clear_m < corridor.length_m - 0.001 else "length",
        bool(2 * are_ghosts.sum() > len(pixels)),
        before_pixel,
        after_pixel,
        axes,
        floor_m,
    )


def _span_m(directions: Floats, corridor: Corridor, floor_m: float, ground: Ground | None) -> tuple[Floats, Floats]:
    """The ranges at which each ray enters and leaves the corridor, from its (right, up, ahead) components."""
    right, up, ahead = directions
    kerb_m, blur = (ground.kerb_m, ground.blur) if ground else (0.0, 0.0)
    # Inside, range * slope <= bound holds for each face.
    faces = (
        (right, corridor.offset_m + corridor.width_m / 2),
        (-right, corridor.width_m / 2 - corridor.offset_m),
        (up, floor_m + corridor.height_m),
        (blur - up, -floor_m - kerb_m),
        (ahead, corridor.length_m),
    )
    enters_m, leaves_m = np.zeros_like(ahead), np.full_like(ahead, np.inf)
    for slope, bound in faces:
        crossing_m = bound / np.where(slope == 0, np.float32(1e-12), slope)
        enters_m = np.where(slope < 0, np.maximum(enters_m, crossing_m), enters_m)
        leaves_m = np.where(slope < 0, leaves_m, np.minimum(leaves_m, crossing_m))
    return enters_m, leaves_m
