"""A calibration in progress. Every edit gives a new value, so it can be undone, saved and resumed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, Self

import numpy as np

from ghostviewer.calibration.fitness import doubts_of, faults_of, outscatter_error, remark, sentence
from ghostviewer.calibration.spots.bench_faults import mixed_units
from ghostviewer.calibration.spots.coverage import Coverage, coverage_of
from ghostviewer.calibration.spots.finding import Spot, find_spots
from ghostviewer.calibration.spots.fit import MOST_COMPONENTS, fit_spots
from ghostviewer.calibration.spots.pairing import Pairing, Role, SpotFrame, pair_frames
from ghostviewer.core.model.arrays import Floats, Integers
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.progress import Progress, unreported
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.transforms import flip_gsf

EXCLUSIONS_NOTE = "exclusions"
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
    file_name: str = ""
    """Of a GSF that was added and not fitted here."""

    @property
    def origin(self) -> str:
        return self.gsf.notes.get("origin", "")

    @property
    def title(self) -> str:
        """An added GSF goes by its file and serial number."""
        named = ", ".join(filter(None, [self.file_name, self.gsf.serial and f"serial {self.gsf.serial}"]))
        return f"{named}: {self.origin}".removesuffix(": ") if self.file_name else sentence(self.origin)[:-1]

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

    def faults(self, survey: "Survey | None") -> list[str]:
        """Why it is not fit to use."""
        stale = survey is not None and self.is_stale(survey)
        return ["the spots have changed since this fit, so fit again"] * stale + faults_of(self.gsf)

    def facts(self) -> list[str]:
        """Plain sentences."""
        gsf, errors = self.gsf, self.spot_errors
        facts = [f"GSF {self.origin or 'of unknown origin'}: outscatter {self.outscatter:.1%} at the centre."]
        if self.validated:
            row, col = self.spot_positions[errors.argmax()]
            worst = f"the worst spot has {errors.max():.1%}, at row {row}, column {col}"
            facts.append(f"Error {self.typical_error:.1%} over the field. Left out, {worst}.")
        else:
            cause = "Too few spots to leave one out, so the" if len(errors) else "The"
            facts.append(f"{cause} error of its glare is put at {self.typical_error:.1%}.")
        if gsf.core_px:
            facts.append(
                f"The spots are wide: within {gsf.core_px:g} px the wings are continued and not measured, which leaves "
                f"the outscatter uncertain by {outscatter_error(gsf, gsf.shape[0] // 2, gsf.shape[1] // 2):.1%}."
            )
        if ghost := gsf.lens_ghost:
            facts.append(
                f"A lens ghost of {ghost.image.sum():.2%} lies opposite row {ghost.centre_row:.1f}, column "
                f"{ghost.centre_col:.1f}, {ghost.magnification:.2f} times as far out as its source."
            )
        if gsf.beam_spill is not None:
            facts.append(f"Beam spill: {', '.join(f'{share:g}' for share in gsf.beam_spill) or 'none'}.")
        if gsf.delay_shares is not None:
            delay_s = gsf.delay_step_s * (np.arange(len(gsf.delay_shares)) @ gsf.delay_shares)
            facts.append(f"Glare arrives {delay_s * 1e9:.2f} ns late on average.")
        return facts + [sentence(text) for text in (*faults_of(gsf), *doubts_of(gsf))]


@dataclass(frozen=True, eq=False)
class Survey:
    """What the frames hold."""

    pairing: Pairing
    spots: list[Spot]
    """One for each of `pairing.lit`."""
    coverage: Coverage | None
    mixture: str = ""
    """Why the spots seem to be of several units."""

    @property
    def used(self) -> list[Spot]:
        return [spot for spot in self.spots if spot.included]

    @cached_property
    def key(self) -> str:
        """Changes with the spots that are used, and not with the way they are turned."""
        key = " ".join(f"{spot.peak:.6g},{spot.signal.sum(dtype=float):.6g}" for spot in self.used)
        return key + " blocked" * bool(key and self.pairing.blocked)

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
        return remarks + [sentence(self.mixture)] * bool(self.mixture)

    def exclusions(self) -> list[str]:
        """Each frame that is left out or flagged, and why."""
        odd = (spot for spot in self.spots if spot.merged_into is None and (spot.flags or not spot.included))
        unused = [f"{name}: unused" for name, role in self.pairing.roles.items() if role is Role.UNUSED]
        return [f"{self.pairing.lit[spot.frame].name}: {self.state_of(spot)}" for spot in odd] + unused

    def state_of(self, spot: Spot) -> str:
        """What became of a spot, and why."""
        if spot.merged_into is not None:
            return f"merged into {self.pairing.lit[spot.merged_into].name}"
        reasons = "; ".join(f"{flag}: {why}" for flag, why in spot.flags.items())
        remark = reasons or ("straddles pixels" if any(spot.straddle) and spot.width_px == 1 else "")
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
            # A cube that is read again with its timing takes its own place.
            return (
                frame.name in known
                and not known[frame.name].flags
                and not np.array_equal(known[frame.name].image, image)
            )

        while not newer and any(map(clashes, frames)):
            frames = [frame.within("more") for frame in frames]
        sized = self if self.shape else replace(self, frames=tuple(frames))
        for frame in frames:
            sized.require_shape(frame.image.shape, frame.name)
            image = _turned(frame.image, self.orientation)
            known[frame.name] = replace(known.get(frame.name, frame), image=image, flags=frame.flags)
        return replace(self, frames=tuple(known.values()))

    def with_frame_changed(self, name: str, **changes: Any) -> Self:
        frame = self.frame_named(name)
        return replace(self, frames=tuple(replace(each, **changes) if each is frame else each for each in self.frames))

    def with_spot_changed(self, name: str, **changes: Any) -> Self:
        """Change a frame's SpotEdit."""
        return self.with_frame_changed(name, edit=replace(self.frame_named(name).edit, **changes))

    def with_blocked_darks(self) -> Self:
        """Take every dark for a frame with the lamp on and its direct path blocked."""
        roles = pair_frames(self.frames).roles
        frames = (replace(each, role=Role.BLOCKED) if roles[each.name].is_dark else each for each in self.frames)
        return replace(self, frames=tuple(frames))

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
        flags = [frame.flags for frame in pairing.lit]
        spots = find_spots(pairing.spots(), pairing.edits, flags) if pairing.lit else []
        coverage = coverage_of(spots, (self.shape[0], self.shape[1])) if self.shape else None
        return Survey(pairing, spots, coverage, mixed_units(pairing, spots))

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
    lit = [survey.pairing.lit[spot.frame] for spot in survey.used]
    simulated, blocked = any(frame.simulated for frame in lit), survey.pairing.blocked
    fit = fit_spots(survey.spots, components=components, simulated=simulated, blocked_darks=blocked, progress=progress)
    exclusions = {EXCLUSIONS_NOTE: "\n".join(survey.exclusions())} if survey.exclusions() else {}
    gsf = replace(fit.gsf, serial=max(frame.serial for frame in lit), notes={**fit.gsf.notes, **exclusions})
    if survey.mixture:
        advice = f"{survey.mixture}. Calibrate each on its own, or qualify them as a lot"
        gsf = replace(gsf, serial="", notes={**remark("units", advice, fault=True), **gsf.notes})
    return Fit(gsf, np.array([(spot.row, spot.col) for spot in fit.spots]), fit.errors, survey.key)


def _flips(orientation: str) -> tuple[bool, bool]:
    return orientation in ("upside-down", "turned"), orientation in ("mirrored", "turned")


def _turned(image: Floats, orientation: str) -> Floats:
    return np.flip(image, tuple(np.flatnonzero(_flips(orientation))))
