"""Whether a unit passes, and which units of a lot stand apart. A difference is real only if it exceeds both errors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ghostviewer.calibration.fitness import doubts_of, faults_of
from ghostviewer.calibration.qualifying.clearance import Clearance, clearances
from ghostviewer.calibration.qualifying.limits import GlareMask, Limits
from ghostviewer.calibration.qualifying.measures import (
    Envelope,
    RingLight,
    envelope_of,
    glare_by_angle,
    ring_light,
    worst_outscatter,
)
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.lens import Lens
from ghostviewer.core.model.sensor import Sensor

ASSUMED_FIELD_DEGREES = 60
_LEAST_LOT = 4
_OUTLIER_SPREADS = 3.5


@dataclass(frozen=True)
class Check:
    title: str
    measured: str
    limit: str
    passed: bool
    remark: str = ""


@dataclass(frozen=True, eq=False)
class Qualification:
    """It holds no GSF, so that a lot of any size fits in memory."""

    checks: tuple[Check, ...]
    doubts: tuple[str, ...]
    shape: tuple[int, int]
    outscatter: float
    """The highest over the field."""
    outscatter_error: float
    error: float
    """The GSF's relative standard error."""
    rings: RingLight
    envelope: Envelope
    clearances: list[Clearance]
    lens_assumed: bool
    """Whether angles and distances rest on a field of ASSUMED_FIELD_DEGREES. No check then does."""

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def outscatter_text(self) -> str:
        return _outscatter_text(self.outscatter, self.outscatter_error)


def qualify(gsf: Gsf, limits: Limits, *, sensor: Sensor | None = None, golden: Gsf | None = None) -> Qualification:
    """Hold a GSF against limits. The sensor gives the lens and the scan; `golden` is the GSF that the limits name."""
    if sensor:
        gsf.require_fit(sensor)
    (rows, cols), lens = gsf.shape, sensor.lens if sensor else None
    assumed = lens is None and limits.degrees_per_pixel is None
    if assumed and limits.mask:
        raise InputError("a mask in degrees needs the sensor's lens, or degrees_per_pixel in the limits")
    if lens is None:
        tangent = np.tan(np.radians(limits.degrees_per_pixel or ASSUMED_FIELD_DEGREES / 2))
        focal_px = (max(rows, cols) / 2 if assumed else 1) / tangent
        lens = Lens(focal_px, focal_px, (cols - 1) / 2, (rows - 1) / 2)
    error, (outscatter, outscatter_error), rings = _error_of(gsf), worst_outscatter(gsf), ring_light(gsf)
    degrees, db = glare_by_angle(gsf, lens)

    checks = [Check("Calibration", "not fit to use", "fit to use", False, fault) for fault in faults_of(gsf)]
    if most := limits.max_outscatter:
        close = _closeness(abs(outscatter - most) < outscatter_error)
        checks.append(
            Check(
                "Outscatter", _outscatter_text(outscatter, outscatter_error), f"{most:.1%}", outscatter <= most, close
            )
        )
    if limits.mask:
        checks.append(_mask_check(degrees, db, limits.mask, error))
    if most := limits.max_golden_distance:
        checks.append(_golden_check(gsf, rings, golden, most))
    if most := limits.max_error:
        checks.append(Check("Error of the GSF", f"{error:.1%}", f"{most:.1%}", error <= most))
    beside_sign = clearances(gsf, lens.fx, limits.sign, sensor)
    return Qualification(
        tuple(checks),
        tuple(doubts_of(gsf)),
        gsf.shape,
        outscatter,
        outscatter_error,
        error,
        rings,
        envelope_of(degrees, db),
        beside_sign,
        assumed,
    )


def lot_outliers(lot: Sequence[Qualification]) -> list[str]:
    """For each unit, how it stands apart from the lot's median; empty if it does not, or if the lot is too small."""
    if len(lot) < _LEAST_LOT:
        return [""] * len(lot)
    median = RingLight(np.median([each.rings.light for each in lot], axis=0), max(each.rings.core_px for each in lot))
    distances = np.array([each.rings.distance_from(median) for each in lot])
    usual_error = np.median([each.error for each in lot])
    # The median distance is the lot's median absolute deviation.
    far = distances > _OUTLIER_SPREADS * 1.48 * np.median(distances)
    return [
        f"its glare is {distance:.0%} from the lot's median"
        * bool(is_far and _is_real(distance, each.error, usual_error))
        for each, distance, is_far in zip(lot, distances, far, strict=True)
    ]


def _error_of(gsf: Gsf) -> float:
    return float(np.median(gsf.uncertainty))


def _is_real(distance: float, own_error: float, other_error: float) -> bool:
    return distance > own_error + other_error


def _outscatter_text(outscatter: float, error: float) -> str:
    return f"{100 * outscatter:.2f} ± {100 * error:.2f}%"


def _closeness(within_error: bool) -> str:
    return "within its error of the limit" if within_error else ""


def _mask_check(degrees: Floats, db: Floats, mask: GlareMask, error: float) -> Check:
    covered = (degrees >= mask.degrees[0]) & (degrees <= mask.degrees[-1])
    if not covered.any():
        raise InputError(
            f"no pixel lies {mask.degrees[0]:g} to {mask.degrees[-1]:g} degrees from a source, as the mask does"
        )
    degrees, db = degrees[covered], db[covered]
    excess_db, error_db = db - np.interp(degrees, mask.degrees, mask.max_db), 10 * np.log10(1 + error)
    at = excess_db.argmax()
    measured, limit = f"{db[at]:.1f} ± {error_db:.1f} dB at {degrees[at]:.1f}°", f"{db[at] - excess_db[at]:.1f} dB"
    return Check("Glare mask", measured, limit, bool(excess_db[at] <= 0), _closeness(abs(excess_db[at]) < error_db))


def _golden_check(gsf: Gsf, rings: RingLight, golden: Gsf | None, most: float) -> Check:
    if golden is None:
        raise InputError("the limits name a golden unit, and its GSF is not given")
    if golden.shape != gsf.shape:
        raise InputError("it has {} x {} pixels, and the golden unit {} x {}".format(*gsf.shape, *golden.shape))
    distance, errors = rings.distance_from(ring_light(golden)), (_error_of(gsf), _error_of(golden))
    real = _is_real(distance, *errors)
    remark = f"{'a' if real else 'no'} real difference: the two errors add up to {sum(errors):.1%}"
    return Check(
        "Distance from the golden unit", f"{distance:.1%}", f"{most:.1%}", distance <= most or not real, remark
    )
