"""A flashlight calibration from live frames: what to tell the hand that aims, and what a press of the key takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ghostviewer.calibration.spots.cubes import image_of_cube
from ghostviewer.calibration.spots.finding import Flag, Spot, find_spots
from ghostviewer.calibration.spots.pairing import Role, SpotFrame
from ghostviewer.calibration.work import Work
from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.spots import Spots
from ghostviewer.core.model.transforms import histograms_of
from ghostviewer.io.live.source import Arrival

EXPOSURE_S, MOST_FRAMES = 1.0, 16
"""A take adds up about this long of frames."""
_LIGHT_SIGMA = 8.0
_MOST_DEAD_SHARE = 0.5
"""Past this share of its time asleep, a pixel's counts say too little of its light."""
_MOST_WANDER_PX = 1


@dataclass(frozen=True, eq=False)
class TorchSight:
    """What one or more frames show of the flashlight."""

    image: Floats
    """(rows, cols) photons, with pile-up undone."""
    spot: Spot | None
    """None in the dark, and before there is a dark frame to tell it by."""
    faults: dict[Flag, str]
    headroom: float | None
    """How many times brighter the light may be; None where the sensor's description does not tell."""
    frames: int
    simulated: bool
    serial: str


def headroom_of(counts: Array, sensor: Sensor) -> float | None:
    """Until a bin clips, or pile-up takes half of a pixel's time."""
    factors = [sensor.count_limit / max(int(counts.max()), 1)] if sensor.count_limit else []
    if sensor.trials and sensor.dead_time_s and sensor.bin_width_s:
        a_trial = max(float(counts.sum(dtype=float)), 1) / sensor.trials
        dead_periods = sensor.dead_time_s / sensor.bin_width_s / sensor.bins
        dead = min(a_trial * min(dead_periods, 1), 1 - 1e-6)
        if dead_periods >= 1:
            factors.append(np.log1p(-_MOST_DEAD_SHARE) / np.log1p(-dead))
        else:
            factors.append(_MOST_DEAD_SHARE / (1 - _MOST_DEAD_SHARE) * (1 - dead) / dead)
    return float(min(factors)) if factors else None


def look(arrivals: Sequence[Arrival], dark: TorchSight | None, sensor: Sensor) -> TorchSight:
    """Add these frames up, and find the spot against `dark`. Raises InputError if the light moves among them."""
    cubes = [histograms_of(arrival.frame, "aiming a flashlight") for arrival in arrivals]
    images, flags = zip(*(image_of_cube(cube, sensor) for cube in cubes), strict=True)
    image, described = np.sum(images, 0), arrivals[-1].described
    seen = TorchSight(image, None, {}, None, len(cubes), described.simulated, described.sensor.serial)
    if dark is None:
        return seen
    floor = dark.image / dark.frames
    sigmas = [(each - floor) / np.sqrt(each + floor + 1) for each in images]
    peaks = [np.unravel_index(each.argmax(), each.shape) for each in sigmas if each.max() > _LIGHT_SIGMA]
    if not peaks:
        return seen
    if len(peaks) < len(images) or np.ptp(peaks, axis=0).max() > _MOST_WANDER_PX:
        raise InputError("the light moved or changed while it was taken; hold it still, and try again")
    (spot,) = find_spots(Spots(image[None], len(cubes) * floor[None, None]))
    faults = {**spot.flags, **{flag: why for each in flags for flag, why in each.items()}}
    # A pixel that is wholly piled up has no photons in `image`, so the spot may have been found beside it.
    around = cubes[-1][max(spot.row - 1, 0) : spot.row + 2, max(spot.col - 1, 0) : spot.col + 2].reshape(
        -1, sensor.bins
    )
    return replace(seen, spot=spot, faults=faults, headroom=headroom_of(around[around.sum(1).argmax()], sensor))


@dataclass(frozen=True, eq=False)
class Takes:
    """The key takes whatever is there. A spot is paired with the dark before it, and with the next one after it."""

    dark: TorchSight | None = None
    dark_name: str = ""
    awaiting_dark: tuple[str, ...] = ()

    def with_sight(self, sight: TorchSight, work: Work) -> tuple["Takes", Work]:
        """Raises InputError for a spot that could not be used."""
        if sight.faults:
            raise InputError("; ".join(f"{flag}: {why}" for flag, why in sight.faults.items()))
        known = {frame.name for frame in work.frames}
        kind = "lit" if sight.spot else "dark"
        name = next(
            name for n in range(len(known) + 1, 2 * len(known) + 2) if (name := f"live {n} {kind}") not in known
        )
        frame = SpotFrame(
            name, sight.image.astype(np.float32), Role.DARK, simulated=sight.simulated, serial=sight.serial
        )
        if sight.spot is None:
            work = work.with_frames([frame])
            for lit in known.intersection(self.awaiting_dark):
                work = work.with_frame_changed(lit, darks=(*(work.frame_named(lit).darks or ()), name))
            return Takes(sight, name), work
        if self.dark_name not in known:  # It was undone.
            raise InputError("its dark frame is gone; switch the light off and take another")
        work = work.with_frames([replace(frame, role=Role.LIT, darks=(self.dark_name,))])
        return replace(self, awaiting_dark=(*self.awaiting_dark, name)), work
