"""A calibration in progress. Every edit gives a new value, so it can be undone, saved and resumed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, Self

import numpy as np

from ghostviewer.calibration.progress import Progress, unreported
from ghostviewer.calibration.spots.coverage import Coverage, coverage_of
from ghostviewer.calibration.spots.finding import Spot, find_spots
from ghostviewer.calibration.spots.fit import MOST_COMPONENTS, fit_spots
from ghostviewer.calibration.spots.pairing import Pairing, Role, SpotFrame, pair_frames
from ghostviewer.core.model.arrays import Floats, Integers
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.transforms import flip_gsf

ORIENTATIONS = {
    "same": "As the captures lie",
    "upside-down": "Upside down",
    "mirrored": "Mirrored",
    "turned": "Turned by 180°",
}


@dataclass(frozen=True, eq=False)
class Fit:
    """One entry in the history of fits. Its GSF lies as the captures do."""

    gsf: Gsf
    spot_positions: Integers = field(default_factory=lambda: np.zeros((0, 2), int))
    """(spots, 2) row and column of each spot that it used; none for a fit to scenes."""
    spot_errors: Floats = field(default_factory=lambda: np.zeros(0))
    """Each spot's leave-one-out error; NaN if they were too few."""
    spots_key: str = ""
    """Tells whether the spots have been edited since."""

    @property
    def origin(self) -> str:
        return self.gsf.notes.get("origin", "")

    @cached_property
    def typical_error(self) -> float:
        return float(np.median(self.gsf.uncertainty))

    @cached_property
    def outscatter(self) -> float:
        """At the centre of the field."""
        return self.gsf.outscatter_ratio(self.gsf.shape[0] // 2, self.gsf.shape[1] // 2)

    @property
    def validated(self) -> bool:
        return bool(np.isfinite(self.spot_errors).any())

    def is_stale(self, survey: "Survey") -> bool:
        return bool(self.spots_key) and self.spots_key != survey.key

    def facts(self) -> list[str]:
        """Plain sentences."""
        gsf, errors = self.gsf, self.spot_errors
        facts = [f"GSF {self.origin or 'of unknown origin'}: outscatter {self.outscatter:.1%} at the centre."]
        if self.validated:
            row, col = self.spot_positions[errors.argmax()]
            worst = f"the worst spot has {errors.max():.1%}, at row {row}, column {col}"
            facts.append(f"Leave-one-out error {self.typical_error:.1%} over the field; {worst}.")
        else:
            cause = "Too few spots to leave one out, so the" if len(errors) else "The"
            facts.append(f"{cause} error of its glare is put at {self.typical_error:.1%}.")
        if gsf.beam_spill is not None:
            facts.append(f"Beam spill: {', '.join(f'{share:g}' for share in gsf.beam_spill) or 'none'}.")
        if gsf.delay_shares is not None:
            delay_s = gsf.delay_step_s * (np.arange(len(gsf.delay_shares)) @ gsf.delay_shares)
            facts.append(f"Glare arrives {delay_s * 1e9:.2f} ns late on average.")
        return facts


@dataclass(frozen=True, eq=False)
class Survey:
    """What the frames hold."""

    pairing: Pairing
    spots: list[Spot]
    """One for each of `pairing.lit`."""
    coverage: Coverage | None

    @property
    def used(self) -> list[Spot]:
        return [spot for spot in self.spots if spot.included]

    @cached_property
    def key(self) -> str:
        """Changes with the spots that are used, and not with the way they are turned."""
        return " ".join(f"{spot.peak:.6g},{spot.signal.sum(dtype=float):.6g}" for spot in self.used)

    def spot_in(self, frame_name: str) -> Spot | None:
        return self._spot_by_name.get(frame_name)

    @cached_property
    def _spot_by_name(self) -> dict[str, Spot]:
        return dict(zip(self.pairing.darks, self.spots, strict=True))

    def remarks(self) -> list[str]:
        """Plain sentences."""
        remarks = [f"{len(self.used)} of {len(self.spots)} spots are used."]
        if undarked := [
            name for name, darks in self.pairing.darks.items() if self.pairing.roles[name] is Role.LIT and not darks
        ]:
            remarks.append(f"No dark frame was found for {len(undarked)}: they are taken as dark-subtracted.")
        return remarks

    def state_of(self, spot: Spot) -> str:
        """What became of a spot, and why."""
        if spot.merged_into is not None:
            return f"merged into {self.pairing.lit[spot.merged_into].name}"
        reasons = "; ".join(f"{flag}: {why}" for flag, why in spot.flags.items())
        remark = reasons or ("straddles pixels" if any(spot.straddle) else "")
        return ("used" if spot.included else "left out") + (f" ({remark})" if remark else "")


@dataclass(frozen=True, eq=False)
class Work:
    sensor: Sensor | None = None
    frames: tuple[SpotFrame, ...] = ()
    orientation: str = "same"
    """Of `frames` as their files hold them; they are kept here turned to lie as the captures do."""
    fits: tuple[Fit, ...] = ()
    chosen_fit: int = -1
    serial: str = ""
    date: str = field(default_factory=lambda: date.today().isoformat())

    @property
    def fit(self) -> Fit | None:
        return self.fits[self.chosen_fit] if self.fits else None

    @property
    def shape(self) -> tuple[int, ...] | None:
        """Rows and columns, from whatever is known."""
        if self.frames:
            return self.frames[0].image.shape
        return self.sensor.shape[:2] if self.sensor else self.fit.gsf.shape if self.fit else None

    @property
    def file_stem(self) -> str:
        words = re.findall(r"\w+", f"{self.sensor.name if self.sensor else ''} {self.serial}")
        return "-".join(words) or "sensor"

    def with_sensor(self, sensor: Sensor | None) -> Self:
        if sensor:
            replace(self, sensor=None).require_shape(sensor.shape[:2], f"the sensor {sensor.name!r}")
        serial, before = (each.serial if each else "" for each in (sensor, self.sensor))
        return replace(self, sensor=sensor, serial=serial if serial not in ("", before) else self.serial)

    def with_frames(self, frames: Sequence[SpotFrame], *, newer: bool = False) -> Self:
        """Add frames as their files hold them. If they are `newer`, one whose name is known takes that one's place."""
        known = {frame.name: frame for frame in self.frames}

        def clashes(frame: SpotFrame) -> bool:
            image = _turned(frame.image, self.orientation)
            return frame.name in known and not np.array_equal(known[frame.name].image, image)

        while not newer and any(map(clashes, frames)):
            frames = [frame.within("more") for frame in frames]
        sized = self if self.shape else replace(self, frames=tuple(frames))
        for frame in frames:
            sized.require_shape(frame.image.shape, frame.name)
            known[frame.name] = replace(known.get(frame.name, frame), image=_turned(frame.image, self.orientation))
        return replace(self, frames=tuple(known.values()))

    def with_frame_changed(self, name: str, **changes: Any) -> Self:
        frame = self.frame_named(name)
        return replace(self, frames=tuple(replace(each, **changes) if each is frame else each for each in self.frames))

    def with_spot_changed(self, name: str, **changes: Any) -> Self:
        """Change a frame's SpotEdit."""
        return self.with_frame_changed(name, edit=replace(self.frame_named(name).edit, **changes))

    def with_orientation(self, orientation: str) -> Self:
        """Turn the frames, the spots placed by hand, and the fits made to them."""
        if orientation not in ORIENTATIONS:
            raise InputError(f"the orientation must be one of {', '.join(ORIENTATIONS)}, not {orientation!r}")
        flips = np.not_equal(_flips(orientation), _flips(self.orientation))

        def moved(positions: Any, shape: tuple[int, ...]) -> Any:
            return np.where(flips, np.subtract(shape, 1) - positions, positions)

        def turned_frame(frame: SpotFrame) -> SpotFrame:
            placed = frame.edit.position and tuple(moved(frame.edit.position, frame.image.shape).tolist())
            image = _turned(_turned(frame.image, self.orientation), orientation)
            return replace(frame, image=image, edit=replace(frame.edit, position=placed))

        def turned_fit(fit: Fit) -> Fit:
            if not len(fit.spot_positions):
                return fit
            gsf = replace(flip_gsf(fit.gsf, rows=flips[0], cols=flips[1]), notes=fit.gsf.notes)
            return replace(fit, gsf=gsf, spot_positions=moved(fit.spot_positions, gsf.shape))

        frames, fits = tuple(map(turned_frame, self.frames)), tuple(map(turned_fit, self.fits))
        return replace(self, orientation=orientation, frames=frames, fits=fits)

    def with_fit(self, fit: Fit) -> Self:
        self.require_shape(fit.gsf.shape, "the GSF")
        return replace(self, fits=(*self.fits, fit), chosen_fit=len(self.fits))

    def frame_named(self, name: str) -> SpotFrame:
        for frame in self.frames:
            if frame.name == name:
                return frame
        raise InputError(f"no frame is called {name!r}")

    def require_shape(self, shape: tuple[int, ...], what: str) -> None:
        if self.shape and shape != self.shape:
            sizes = (" x ".join(map(str, each)) for each in (shape, self.shape))
            raise InputError(what + " has {} pixels, and this calibration has {}".format(*sizes))

    def require_date(self) -> str:
        try:
            return date.fromisoformat(self.date).isoformat()
        except ValueError:
            raise InputError(f"the date must be written as YYYY-MM-DD, not {self.date!r}") from None

    def survey(self) -> Survey:
        pairing = pair_frames(self.frames)
        spots = find_spots(pairing.spots(), pairing.edits) if pairing.lit else []
        return Survey(pairing, spots, coverage_of(spots, (self.shape[0], self.shape[1])) if self.shape else None)

    def finished_gsf(self) -> Gsf:
        """The chosen fit's GSF, with the serial number, date and orientation."""
        if self.fit is None:
            raise InputError("no GSF has been fitted yet")
        day = self.require_date()
        turn = (
            ""
            if self.orientation == "same" or not len(self.fit.spot_positions)
            else f"; its frames were {self.orientation}"
        )
        notes = {**self.fit.gsf.notes, "date": day, "orientation": "as the sensor's files are stored" + turn}
        return replace(self.fit.gsf, serial=self.serial or self.fit.gsf.serial, notes=notes)

    def finished_sensor(self) -> Sensor:
        """The sensor, with the serial number and any beam spill that was fitted."""
        if self.sensor is None:
            raise InputError("no sensor has been described yet")
        spill = self.fit.gsf.beam_spill if self.fit else None
        return replace(self.sensor, serial=self.serial, beam_spill=self.sensor.beam_spill if spill is None else spill)


def fit_survey(survey: Survey, *, components: int = MOST_COMPONENTS, progress: Progress = unreported) -> Fit:
    if not survey.used:
        first = (f"{survey.pairing.lit[0].name} is {survey.state_of(spot)}" for spot in survey.spots)
        why = next(first, "every frame is dark or unused")
        raise InputError(f"no spot can be used: {why}. For ordinary captures, use --from-scenes")
    simulated = any(frame.simulated for frame in survey.pairing.lit)
    fit = fit_spots(survey.spots, components=components, simulated=simulated, progress=progress)
    return Fit(fit.gsf, np.array([(spot.row, spot.col) for spot in fit.spots]), fit.errors, survey.key)


def _flips(orientation: str) -> tuple[bool, bool]:
    return orientation in ("upside-down", "turned"), orientation in ("mirrored", "turned")


def _turned(image: Floats, orientation: str) -> Floats:
    return np.flip(image, tuple(np.flatnonzero(_flips(orientation))))
