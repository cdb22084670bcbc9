"""The calibration being worked on, and the jobs that change it. It knows no widget."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from ghostviewer.app.calibration.autosave import Autosave
from ghostviewer.app.calibration.editing import Editing
from ghostviewer.app.calibration.judging import Judging
from ghostviewer.app.importing import memory
from ghostviewer.app.session.cell import Cell
from ghostviewer.app.session.state import AppState
from ghostviewer.calibration.spots.pairing import SpotFrame
from ghostviewer.calibration.steps import Step, steps_of
from ghostviewer.calibration.work import Fit, Survey, Work, fit_survey
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.progress import Progress
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.io.calibration_file import load_work, save_work
from ghostviewer.io.errors import ChoiceNeeded, about
from ghostviewer.io.gsf_file import save_gsf
from ghostviewer.io.gsf_tables import load_design
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.readers import load_capture
from ghostviewer.io.sensor_file import save_sensor
from ghostviewer.workflows.calibrating.frames import FolderWatch, frame_files_in, load_frames
from ghostviewer.workflows.calibrating.steps import fit_from_file, fit_scenes, stored_sensor
from ghostviewer.workflows.session.documents import Document

_POLL_MS = 400


def completed(capture: Capture, sensor: Sensor | None) -> Capture:
    """A capture that lacks its timing takes the description that is being worked on."""
    is_as_stored = stored_sensor(capture) is capture.sensor
    if capture.sensor.missing and is_as_stored and sensor and sensor.shape == capture.sensor.shape:
        return replace(capture, sensor=sensor)
    return capture


class CalibrationState(Editing):
    said = Signal(str)
    choice_needed = Signal(object, object)
    """A ChoiceNeeded, and what to call with the answer."""

    def __init__(self, app: AppState, work: Work, parent: QObject | None = None) -> None:
        super().__init__(app, work, parent)
        self.survey: Cell[Survey | None] = Cell(None, self)
        """Of the frames as they were a moment ago, while `surveying` is true."""
        self.surveying = Cell(False, self)
        self.kept = Cell(work, self)
        """The work as it was when it, or its GSF, was last saved."""
        self.gsf_file: Cell[tuple[Work, Path] | None] = Cell(None, self)
        self.watch: Cell[FolderWatch | None] = Cell(None, self)
        self.unreadable: Cell[tuple[str, ...]] = Cell((), self)
        """Why each file that was passed over in the last folder is no frame."""
        self._inputs: list[Path] = []
        self._earlier_inputs = 0
        """How many of them belong to work that has been put away."""
        self._opened: list[Path] = []
        """Files that the work came from, and that it may replace."""
        self._surveyed: tuple[object, ...] | None = None
        self._poll_timer = QTimer(self, singleShot=True, interval=_POLL_MS)
        self._poll_timer.timeout.connect(self._poll)
        self._described: Document | None = None
        """The open capture, once its description follows this work's."""
        self.autosave = Autosave(app.analysis, self)
        self.judging = Judging(app, self.run, self)
        self.work.watch(self._look_at_frames)
        for judged in (self.work, self.survey, self.surveying, self.judging.limits, self.judging.units):
            judged.changed.connect(self._judge)
        self.work.changed.connect(self._follow_sensor)
        for cell in (self.work, self.kept):
            cell.changed.connect(self._autosave)

    @property
    def unsaved(self) -> bool:
        return self.work.value is not self.kept.value

    @property
    def gsf_path(self) -> Path | None:
        """Where the GSF, as it now is, has been saved."""
        if self.gsf_file.value is None:
            return None
        now, (then, path) = self.work.value, self.gsf_file.value
        return path if (now.fit, now.serial, now.date) == (then.fit, then.serial, then.date) else None

    @property
    def steps(self) -> list[Step]:
        survey = None if self.surveying.value else self.survey.value
        work = self.work.value
        return [*steps_of(work, survey, saved=self.gsf_path is not None), self.judging.step(work)]

    def stop(self) -> None:
        self.watch_folder(None)
        self.cancel_jobs()

    def protect(self, paths: Sequence[Path]) -> None:
        """No output of this calibration may replace these files."""
        self._inputs += paths

    def add_frames(self, paths: Sequence[Path], options: ImportOptions | None = None) -> None:
        reading, sensor = options or self.frame_options, self.work.value.sensor
        passed_over: list[str] = []

        def read(told: Progress) -> tuple[list[SpotFrame], list[Path]]:
            return load_frames(paths, reading, told, passed_over.append, sensor), frame_files_in(paths)

        def refused(error: Exception) -> None:
            if isinstance(error, ChoiceNeeded) and error.choices and error.option in ImportOptions.model_fields:
                option = error.option
                self.choice_needed.emit(
                    error, lambda answer: self.add_frames(paths, reading.changed(**{option: answer}))
                )
            else:
                self.failed.emit(error, "Reading the frames")

        def added(loaded: tuple[list[SpotFrame], list[Path]]) -> None:
            self.protect(loaded[1])
            self.unreadable.set(tuple(passed_over))
            self.edit("Adding the frames", lambda work: work.with_frames(loaded[0]))

        self.run("Reading the frames", read, added, on_error=refused)

    @property
    def frame_options(self) -> ImportOptions:
        """Frames are read as the open capture was, if it is of this sensor; else by the sensor's size alone."""
        sensor, document = self.work.value.sensor, self.app.document.value
        if sensor is None:
            return ImportOptions()
        like = document.options if document and document.capture.sensor.shape == sensor.shape else ImportOptions()
        shape = f"{sensor.rows}x{sensor.cols}x{sensor.bins}"
        return ImportOptions(shape=shape, dtype=like.dtype, header_bytes=like.header_bytes, axes=like.axes)

    def watch_folder(self, folder: Path | None) -> None:
        self.watch.set(FolderWatch(folder, self.frame_options, sensor=self.work.value.sensor) if folder else None)
        self.unreadable.set(())
        self._poll()

    def fit_spots(self, components: int) -> None:
        work = self.work.value

        def fitted(fit: Fit) -> None:
            turned = replace(work, frames=(), fits=(fit,)).with_orientation(self.work.value.orientation)
            self._add_fit(turned.fits[0])

        self.run(
            "Fitting the spots", lambda told: fit_survey(work.survey(), components=components, progress=told), fitted
        )

    def fit_scenes(self, paths: Sequence[Path], *, refine: bool, fit_delay: bool) -> None:
        """Fit to these captures, or else to the open one."""
        work, document = self.work.value, self.app.document.value
        start = work.fit.gsf if refine and work.fit else None
        answers = {path: memory.recall(memory.file_key(path)) for path in paths}
        self.protect(paths)

        def fit(told: Progress) -> Fit:
            captures: list[Capture] = [load_capture(path, options=options) for path, options in answers.items()]
            captures += [document.capture] if document and not paths else []
            return fit_scenes(
                [completed(each, work.sensor) for each in captures], start, fit_delay=fit_delay, progress=told
            )

        self.run("Fitting the scenes", fit, self._add_fit)

    def add_gsf(self, path: Path) -> None:
        work = self.work.value

        def load(_: Progress) -> Fit:
            with about(path):
                fit = fit_from_file(path)
                work.require_shape(fit.gsf.shape, "the GSF")
            return fit

        self._opened.append(path)
        self.run(f"Opening {path.name}", load, self._add_fit)

    def add_design(self, path: Path, oversampling: float | None, unit: str | None) -> None:
        sensor = self.work.value.sensor

        def load(_: Progress) -> Fit:
            if sensor is None:
                raise InputError("a design needs the sensor's size and lens; describe it in the first step")
            return Fit(load_design(path, sensor, oversampling=oversampling, unit=unit), file_name=path.name)

        self.protect([path])
        self.run(f"Opening {path.name}", load, self._add_fit)

    def resume(self, path: Path) -> None:
        def resumed(work: Work) -> None:
            self.begin(work)
            self._opened.append(path)

        self.run(f"Opening {path.name}", lambda _: load_work(path), resumed)

    def recover(self, path: Path) -> None:
        """Go on with an autosaved copy, as work that is still unsaved."""

        def recovered(work: Work) -> None:
            self.autosave.adopt(path)
            self.begin(work)
            self.kept.set(Work())

        self.run("Recovering the work", lambda _: load_work(path), recovered)

    def describe_open_capture(self) -> None:
        """Give the open capture this work's sensor, now and after each edit or undo."""
        self._described = self.app.document.value
        self._follow_sensor()

    def begin(self, work: Work) -> None:
        self.stop()
        self._surveyed = self._described = None
        self._opened, self._earlier_inputs = [], len(self._inputs)
        self.edit("Starting", lambda _: work)
        self.kept.set(work)

    def save_work(self, path: Path, then: Callable[[], object] = lambda: None) -> None:
        def saved(work: Work) -> None:
            self.kept.set(work)
            then()

        self.save(path, lambda work, inputs: save_work(work, path, overwrite=True, inputs=inputs), saved)

    def save_gsf(self, path: Path) -> None:
        def saved(work: Work) -> None:
            self.gsf_file.set((work, path))
            if work.sensor is self.kept.value.sensor:
                self.kept.set(work)

        self.save(path, lambda work, inputs: save_gsf(work.finished_gsf(), path, overwrite=True, inputs=inputs), saved)

    def save_sensor(self, path: Path) -> None:
        def write(work: Work, inputs: list[Path]) -> None:
            save_sensor(work.finished_sensor(), path, overwrite=True, inputs=inputs)

        def saved(work: Work) -> None:
            rest_is_kept = self.gsf_path or (work.frames, work.fits) == (self.kept.value.frames, self.kept.value.fits)
            self.kept.set(work if rest_is_kept else replace(self.kept.value, sensor=work.sensor))

        self.save(path, write, saved)

    def save(
        self, path: Path, write: Callable[[Work, list[Path]], None], then: Callable[[Work], None] = lambda _: None
    ) -> None:
        """`write` is given the work, and the files that it must not replace."""
        work, document = self.work.value, self.app.document.value
        inputs = [*self._inputs, *(document.files if document else ())]

        def saved(_: None) -> None:
            then(work)
            self.said.emit(f"Saved {path.name}.")

        self.run(f"Saving {path.name}", lambda _: write(work, inputs), saved)

    def _add_fit(self, fit: Fit) -> None:
        self.edit("Adding the fit", lambda work: work.with_fit(fit))
        if self.app.capture and self.work.value.fit is fit:
            self.said.emit("The main window does not have this fit yet: press “Use the GSF now” in the Save step.")

    def _judge(self) -> None:
        survey = None if self.surveying.value else self.survey.value
        files = list(dict.fromkeys([*self._opened, *self._inputs[self._earlier_inputs :]]))
        self.judging.update(self.work.value, survey, files, self.frame_options)

    def _autosave(self) -> None:
        self.autosave.keep(self.work.value if self.unsaved else None)

    def _follow_sensor(self) -> None:
        document, sensor = self.app.document.value, self.work.value.sensor
        if document and document is self._described and sensor and sensor is not document.capture.sensor:
            if sensor.shape == document.capture.sensor.shape:
                self.app.set_sensor(sensor)
            self._described = self.app.document.value

    def _look_at_frames(self) -> None:
        work = self.work.value
        if self._surveyed == (work.frames, work.shape):
            return
        self._surveyed = work.frames, work.shape

        def done(survey: Survey | None) -> None:
            self.survey.set(survey)
            self.surveying.set(False)

        def refused(error: Exception) -> None:
            done(None)
            self.failed.emit(error, "Finding the spots")

        self.surveying.set(True)
        self.run(
            "Finding the spots", lambda _: work.survey(), done, queue=self.app.analysis, key="survey", on_error=refused
        )

    def _poll(self) -> None:
        watch, shape = self.watch.value, self.work.value.shape
        if watch is None:
            return self._poll_timer.stop()

        def polled(frames: list[SpotFrame]) -> None:
            if watch is self.watch.value:
                self.unreadable.set(tuple(watch.unreadable.values()))
                if frames:
                    self.protect([watch.folder / frame.name for frame in frames])
                    self.edit("Adding the frames", lambda work: work.with_frames(frames, newer=True))
                self._poll_timer.start()

        def lost(error: Exception) -> None:
            self.watch_folder(None)
            self.failed.emit(error, "Watching the folder")

        self.run("Watching the folder", lambda _: watch.poll(shape), polled, queue=self.app.analysis, on_error=lost)
