"""The steps of a calibration, and what each still needs."""

from dataclasses import dataclass

from ghostviewer.calibration.work import Survey, Work

_PLAIN_NAMES = {"bin_width_s": "bin width", "time_zero_s": "time zero", "dead_time_s": "dead time"}


@dataclass(frozen=True)
class Step:
    title: str
    summary: str
    """A few words on where it stands."""
    need: str = ""
    """What it still needs; empty once it is done."""
    blocks: bool = False
    """Whether the next step has nothing to show until then."""


def steps_of(work: Work, survey: Survey | None, *, saved: bool) -> list[Step]:
    """`survey` is None while the frames are being looked at; `saved` says whether this GSF has been written."""
    return [_sensor(work), _spots(work, survey), _fit(work, survey), _validate(work), _save(work, saved)]


def _sensor(work: Work) -> Step:
    if work.sensor is None:
        return Step("Sensor", "Not described", "Pick a sensor, or type its size. A GSF from spots needs neither.")
    if missing := [_PLAIN_NAMES.get(name, name) for name in work.sensor.missing]:
        return Step("Sensor", f"{len(missing)} unknown", f"Ranges need these, which are unknown: {', '.join(missing)}.")
    return Step("Sensor", work.sensor.name or "Described")


def _spots(work: Work, survey: Survey | None) -> Step:
    if not work.frames:
        return Step("Spots", "None", "Add flashlight frames, or go on and fit the GSF to ordinary scenes.")
    if survey is None:
        return Step("Spots", "Looking…", "The frames are being looked at.")
    summary = f"{len(survey.used)} of {len(survey.spots)} used"
    if not survey.used:
        return Step("Spots", summary, "No spot can be used. Select one to see why.")
    return Step("Spots", summary, survey.coverage.advice if survey.coverage and survey.coverage.next_aim else "")


def _fit(work: Work, survey: Survey | None) -> Step:
    if work.fit is None:
        return Step("Fit", "Not fitted", "Fit a GSF to the spots or to scenes first.", blocks=True)
    if survey and work.fit.is_stale(survey):
        return Step("Fit", "Out of date", "The spots have changed since this fit. Fit again.")
    return Step("Fit", f"Outscatter {work.fit.outscatter:.1%}")


def _validate(work: Work) -> Step:
    if work.fit is None:
        return Step("Validate", "Needs a fit", "Fit a GSF first.", blocks=True)
    if len(work.fit.spot_errors) and not work.fit.validated:
        return Step("Validate", "Too few spots", "Add spots: these are too few to leave one out.")
    return Step("Validate", f"Error {work.fit.typical_error:.1%}")


def _save(work: Work, saved: bool) -> Step:
    if work.fit is None:
        return Step("Save", "Needs a fit", "Fit a GSF first.")
    return Step("Save", "Saved") if saved else Step("Save", "Not saved", "The GSF has not been saved yet.")
