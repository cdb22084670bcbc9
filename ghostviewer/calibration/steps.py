"""The steps of a calibration, and what each still needs."""

from dataclasses import dataclass

from ghostviewer.calibration.fitness import doubts_of, sentence
from ghostviewer.calibration.work import Survey, Work

_MOST_ERROR = 0.5
"""Of any GSF, whatever its origin. A sensor of a few zones comes to a third."""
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
    wrong: bool = False
    """Whether it has a result that is not to be trusted."""


def steps_of(work: Work, survey: Survey | None, *, saved: bool) -> list[Step]:
    """`survey` is None while the frames are being looked at; `saved` says whether this GSF has been written."""
    return [
        _sensor(work),
        _spots(work, survey),
        _fit(work, survey),
        _validate(work, survey),
        _save(work, survey, saved),
    ]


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
        return Step("Spots", summary, "No spot can be used. Select one to see why.", wrong=True)
    if survey.mixture:
        return Step("Spots", "Several units", sentence(survey.mixture), wrong=True)
    return Step("Spots", summary, survey.coverage.advice if survey.coverage and survey.coverage.next_aim else "")


def _fit(work: Work, survey: Survey | None) -> Step:
    if work.fit is None:
        return Step("Fit", "Not fitted", "Fit a GSF to the spots or to scenes first.", blocks=True)
    return _distrusted("Fit", work, survey) or Step("Fit", f"Outscatter {work.fit.outscatter:.1%}")


def _validate(work: Work, survey: Survey | None) -> Step:
    if work.fit is None:
        return Step("Validate", "Needs a fit", "Fit a GSF first.", blocks=True)
    if distrusted := _distrusted("Validate", work, survey):
        return distrusted
    if len(work.fit.spot_errors) and not work.fit.validated:
        return Step("Validate", "Too few spots", "Add spots: these are too few to leave one out.", wrong=True)
    doubts = " ".join(map(sentence, doubts_of(work.fit.gsf)))
    return Step("Validate", f"Error {work.fit.typical_error:.1%}", doubts, wrong=bool(doubts))


def _save(work: Work, survey: Survey | None, saved: bool) -> Step:
    if work.fit is None:
        return Step("Save", "Needs a fit", "Fit a GSF first.")
    if not saved:
        return Step("Save", "Not saved", "The GSF has not been saved yet.")
    return _distrusted("Save", work, survey) or Step("Save", "Saved")


def _distrusted(title: str, work: Work, survey: Survey | None) -> Step | None:
    assert work.fit
    if survey is None and work.fit.spots_key:
        return Step(title, "Looking…", "The frames are being looked at.")
    faults = work.fit.faults(survey)
    if not faults and work.fit.typical_error > _MOST_ERROR:
        faults = [f"its error is {work.fit.typical_error:.0%}"]
    if not faults:
        return None
    summary = "Out of date" if survey and work.fit.is_stale(survey) else "Not fit to use"
    return Step(title, summary, sentence(faults[0]), wrong=True)
