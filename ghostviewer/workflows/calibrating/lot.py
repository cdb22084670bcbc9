"""Qualifying units from their files: GSFs, saved calibrations, spot files or folders of frames."""

import hashlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from ghostviewer.calibration.fitness import faults_of, remark
from ghostviewer.calibration.qualifying.limits import Limits
from ghostviewer.calibration.qualifying.verdict import Qualification, lot_outliers, qualify
from ghostviewer.calibration.spots.pairing import role_by_name
from ghostviewer.calibration.work import EXCLUSIONS_NOTE, Survey, Work, fit_survey
from ghostviewer.core.kernels.threads import THREADS, one_blas_thread
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.progress import Progress, unreported
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.io.calibration_file import load_work
from ghostviewer.io.errors import PathLike, about, reading
from ghostviewer.io.inputs.format_table import natural_order
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.limits_file import load_limits
from ghostviewer.workflows.calibrating.frames import frame_files, frame_files_in, kind_of_file, load_frames
from ghostviewer.workflows.calibrating.steps import fit_from_file

_UNIT_KINDS = ("gsf", "spots", "calibration")
_LEAST_FILES_OF_A_UNIT = 5
"""A folder with fewer holds one spot and its darks."""


@dataclass(frozen=True, eq=False)
class Unit:
    name: str
    qualification: Qualification | None
    """None if its spots give no GSF; `facts` then say why."""
    serial: str = ""
    facts: Sequence[str] = ()
    exclusions: Sequence[str] = ()
    checksums: dict[Path, str] = field(default_factory=dict)
    """SHA-256 of each file that it was read from."""
    outlier: str = ""

    @property
    def passed(self) -> bool:
        return self.qualification is not None and self.qualification.passed

    @property
    def reason(self) -> str:
        """Why it fails, or else what to know about its pass."""
        if self.qualification is None:
            return self.facts[0]
        checks = self.qualification.checks
        failed = [f"{each.title.lower()} {each.measured}, against {each.limit}" for each in checks if not each.passed]
        return "; ".join(filter(None, [*failed, self.outlier and f"outlier: {self.outlier}"]))


@dataclass(frozen=True, eq=False)
class Lot:
    units: tuple[Unit, ...]
    limits: Limits
    sensor: Sensor | None
    checksums: dict[Path, str]
    """Of the limits, the golden unit and the sensor's description."""
    operator: str = ""
    conditions: str = ""
    date: str = field(default_factory=lambda: date.today().isoformat())

    @property
    def passed(self) -> bool:
        return all(unit.passed for unit in self.units)

    @property
    def files(self) -> list[Path]:
        return [*self.checksums, *(file for unit in self.units for file in unit.checksums)]

    @property
    def summary(self) -> str:
        passing = sum(unit.passed for unit in self.units)
        if len(self.units) == 1:
            return f"{self.units[0].name} {'passes' if passing else 'fails'}."
        return f"{passing} of {len(self.units)} units pass."

    def rows(self) -> list[list[str]]:
        """Unit, serial number, verdict, outscatter and reason."""
        return [
            [
                unit.name,
                unit.serial,
                "PASS" if unit.passed else "FAIL",
                unit.qualification.outscatter_text if unit.qualification else "",
                unit.reason,
            ]
            for unit in self.units
        ]


@dataclass(frozen=True, eq=False)
class _Judge:
    limits: Limits
    golden: Gsf | None
    checksums: dict[Path, str]

    def unit(self, name: str, work: Work, survey: Survey | None, files: Iterable[Path], why_unfitted: str = "") -> Unit:
        unit = Unit(name, None, work.serial, [why_unfitted], survey.exclusions() if survey else (), checksums_of(files))
        if work.fit is None:
            return unit
        gsf = work.fit.gsf
        if survey and work.fit.is_stale(survey):
            gsf = replace(gsf, notes={**remark("fit", work.fit.faults(survey)[0], fault=True), **gsf.notes})
        qualification = qualify(gsf, self.limits, sensor=work.sensor, golden=self.golden)
        exclusions = gsf.notes.get(EXCLUSIONS_NOTE, "").splitlines() or (unit.exclusions if work.fit.spots_key else ())
        return replace(
            unit,
            qualification=qualification,
            serial=work.serial or gsf.serial,
            facts=work.fit.facts(),
            exclusions=exclusions,
        )


def qualify_lot(
    paths: Iterable[PathLike],
    limits: PathLike,
    *,
    sensor: Sensor | None = None,
    options: ImportOptions | None = None,
    progress: Progress = unreported,
) -> Lot:
    """Hold each unit against the limits in a TOML file. A folder that holds several units stands for all of them."""
    judge = _judge(Path(limits), sensor, options)
    found = list({unit.resolve(): unit for path in paths for unit in units_in(Path(path))}.values())
    if not found:
        raise InputError("there is no unit to qualify")
    names = [path.absolute().name for path in found]

    def judged(path: Path) -> Unit:
        name = path.absolute().name
        with about(path):
            return judge.unit(name if names.count(name) == 1 else str(path), *_read_unit(path, sensor, options))

    units: list[Unit] = []
    pool = ThreadPoolExecutor(min(THREADS, 4), "ghostviewer-qualify")
    try:
        with one_blas_thread():
            for unit in pool.map(judged, found):
                units.append(unit)
                progress(unit.name, len(units) / len(found))
    finally:
        pool.shutdown(cancel_futures=True)
    return Lot(_with_outliers(units), judge.limits, sensor, judge.checksums)


def qualify_work(work: Work, survey: Survey | None, limits: Path, files: Iterable[Path]) -> Lot:
    """The calibration in hand, which was read from `files`, as a lot of one."""
    judge = _judge(limits, work.sensor, None)
    unit = judge.unit(work.serial or "This unit", work, survey, [file for file in files if file.is_file()])
    return Lot((unit,), judge.limits, work.sensor, judge.checksums, date=work.require_date())


def units_in(path: Path) -> list[Path]:
    """The path itself, or the units in it if it is a folder of GSFs, of spot files or of whole sessions."""
    with reading(path):
        if not path.is_dir():
            return [path]
    frames = frame_files(path)
    loose = {file: kind_of_file(file) for file in frames if file.parent == path}
    folders = sorted({file.parent for file in frames} - {path}, key=natural_order)
    sessions = all(
        role_by_name(folder.name) is None
        and (len(inside := frame_files(folder)) >= _LEAST_FILES_OF_A_UNIT or kind_of_file(inside[0]) in _UNIT_KINDS)
        for folder in folders
    )
    own = [file for file, kind in loose.items() if kind in _UNIT_KINDS]
    if not sessions or len(loose) - len(own) >= _LEAST_FILES_OF_A_UNIT - 1 or not (own or folders):
        return [path]
    return [*own, *(unit for folder in folders for unit in units_in(folder))]


def checksums_of(files: Iterable[Path]) -> dict[Path, str]:
    sums = {}
    for file in files:
        with about(file), file.open("rb") as stream:
            sums[file] = hashlib.file_digest(stream, "sha256").hexdigest()
    return sums


def _judge(path: Path, sensor: Sensor | None, options: ImportOptions | None) -> _Judge:
    limits, golden, files = load_limits(path), None, [path, *map(Path, options.paths if options else ())]
    if limits.golden:
        with about(limits.golden):
            work, _, golden_files, why_unfitted = _read_unit(Path(limits.golden), sensor, options)
            if work.fit is None or (faults := faults_of(work.fit.gsf)):
                raise InputError(f"it cannot be the golden unit: {why_unfitted or faults[0]}")
        golden, files = work.fit.gsf, files + golden_files
    return _Judge(limits, golden, checksums_of(file for file in files if file.is_file()))


def _read_unit(
    path: Path, sensor: Sensor | None, options: ImportOptions | None
) -> tuple[Work, Survey | None, list[Path], str]:
    """The work with a current fit, or else why it has none. A file that cannot be read is an error."""
    kind = "" if path.is_dir() else kind_of_file(path)
    if kind == "gsf":
        return Work(sensor).with_fit(fit_from_file(path)), None, [path], ""
    if kind == "calibration":
        work, files = load_work(path), [path]
        work = work.with_sensor(sensor or work.sensor)
    else:
        frames = load_frames([path], options, on_passed_over=lambda _: None, sensor=sensor)
        work, files = Work(sensor).with_frames(frames), frame_files_in([path])
    survey = work.survey()
    if work.fit is None or work.fit.is_stale(survey):
        try:
            fit = fit_survey(survey)
        except InputError as error:
            return replace(work, fits=()), survey, files, str(error)
        work = work.with_fit(fit)
    return work, survey, files, ""


def _with_outliers(units: Sequence[Unit]) -> tuple[Unit, ...]:
    measured = {unit: unit.qualification for unit in units if unit.qualification}
    sizes = {each.shape: unit.name for unit, each in measured.items()}
    if len(sizes) > 1:
        listed = ", ".join(f"{name} has {rows} x {cols}" for (rows, cols), name in sizes.items())
        raise InputError(f"the units of a lot must have one size of frame: {listed}")
    outliers = dict(zip(measured, lot_outliers(list(measured.values())), strict=True))
    return tuple(replace(unit, outlier=outliers.get(unit, "")) for unit in units)
