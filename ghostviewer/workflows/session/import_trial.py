"""Trying out ways to read one file, which is decoded as seldom as possible."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ghostviewer.core.model.capture import Frame
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.progress import Progress
from ghostviewer.core.model.pulse import Pulse
from ghostviewer.io.description import SHAPE_FIELDS, Description, describe, overlaid
from ghostviewer.io.errors import ChoiceNeeded, FileError, reading
from ghostviewer.io.inputs.format_table import read_contents
from ghostviewer.io.inputs.layout import layouts_of
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.readers import LoadedCapture, assemble, given_descriptions, redescribed, sequence_files
from ghostviewer.io.inputs.stored import Contents
from ghostviewer.workflows.session.documents import Document


@dataclass(frozen=True, eq=False)
class Attempt:
    options: ImportOptions
    contents: Contents | None = None
    description: Description | None = None
    """Of the sensor as the file stores it, as far as it could be made out."""
    document: Document | None = None
    frame: Frame | None = None
    problem: str = ""
    needs: str = ""
    """The option that would settle the problem."""
    orders: list[str] = field(default_factory=list)
    """The axis orders that fit."""


def frame_choices(document: Document) -> tuple[object, ...]:
    """All that decides a document's counts. Most of the sensor's description does not."""
    options, capture = document.options, document.capture
    sensor, how = capture.sensor, capture.reading if isinstance(capture, LoadedCapture) else ""
    timed = options.subtract or options.time_unit or how.endswith("as echoes")
    timing = (sensor.bin_width_s, sensor.dead_time_s, sensor.trials) if timed else ()
    return options.changed(sensor="", fields={}, marks={}), sensor.shape, how, timing


class ImportTrial:
    """For a file, or for an open capture that is no longer what a file gives, of which only the sensor can change."""

    def __init__(self, path: Path | None, document: Document | None = None) -> None:
        self.path = None if document and document.sensor_edited else path
        self._document = document
        self._read: tuple[tuple[str, int], list[Path], Contents] | None = None
        self._frame: tuple[tuple[object, ...], Frame] | None = None

    def _contents(self, path: Path, options: ImportOptions) -> tuple[list[Path], Contents]:
        key = options.dtype, options.header_bytes
        if self._read is None or self._read[0] != key:
            with reading(path):
                files = sequence_files(path)
            self._read = key, files, read_contents(files[0], options)
        return self._read[1:]

    def document(self, options: ImportOptions) -> Document:
        given = given_descriptions(options)
        if self.path:
            with reading(self.path):
                capture = assemble(self.path, *self._contents(self.path, options), given, options)
            return Document(capture, self.path.absolute(), options)
        assert self._document
        sensor = redescribed(self._document.capture.sensor, given)
        return replace(self._document, capture=replace(self._document.capture, sensor=sensor), sensor_edited=True)

    def attempt(self, options: ImportOptions) -> Attempt:
        """Where only the variable or the axis order is open, the likeliest is filled in, for the user to look at."""
        so_far = Attempt(options)
        try:
            if self.path:
                so_far = replace(so_far, contents=(contents := self._contents(self.path, options)[1]))
                own = describe(contents.capture.sensor) if contents.capture else contents.description
                so_far = replace(so_far, description=overlaid(own, *given_descriptions(options)))
            document = self.document(options)
            if self._frame is None or self._frame[0] != frame_choices(document):
                self._frame = frame_choices(document), document.capture.frame(0)
        except ChoiceNeeded as choice:
            if choice.option in ("variable", "axes") and choice.choices and not getattr(options, choice.option):
                return self.attempt(options.changed(**{choice.option: choice.choices[0]}))
            return replace(so_far, problem=choice.args[0], needs=choice.option, orders=_orders(so_far))
        except InputError as error:
            own_fault = isinstance(error, FileError) and self.path and Path(error.path).name == self.path.name
            return replace(so_far, problem=error.args[0] if own_fault else str(error), orders=_orders(so_far))
        capture = document.capture
        description = describe(
            capture.stored_sensor if self.path and isinstance(capture, LoadedCapture) else capture.sensor
        )
        return replace(so_far, description=description, document=document, frame=self._frame[1], orders=_orders(so_far))

    def estimated(self, options: ImportOptions, progress: Progress) -> tuple[ImportOptions, list[str]]:
        """The options with each timing field that is not measured taken from the counts, and what was found."""
        from ghostviewer.calibration.sensor.fit import estimate_timing

        capture = self.document(options.changed(sum_frames=1, subtract="")).capture
        remarks = []
        for name, estimate in estimate_timing(capture, progress=progress).items():
            kept = capture.sensor.provenance_of(name) == "measured"
            title = name.removesuffix("_s").replace("_", " ").capitalize()
            remarks.append(f"{title}: {estimate.text}" + " (the measured value is kept)" * kept)
            if estimate.value is not None and not kept:
                texts = {name: repr(float(estimate.value))} if name != "pulse" else _pulse_fields(estimate.value)
                options = options.with_fields(texts, mark="estimated")
        return options, remarks


def _pulse_fields(pulse: Pulse) -> dict[str, str]:
    samples = ",".join(f"{sample:.4g}" for sample in pulse.samples / pulse.samples.max())
    return {"pulse_samples": samples, "pulse_step_s": repr(float(pulse.step_s))}


def _orders(attempt: Attempt) -> list[str]:
    arrays, description = attempt.contents.arrays if attempt.contents else (), attempt.description or {}
    known = {name: description[name] for name in SHAPE_FIELDS if description.get(name, 0) > 0}
    chosen = [array for array in arrays if attempt.options.variable in ("", array.name)]
    return list(dict.fromkeys(layout.order for array in chosen for layout in layouts_of(array, known)))
