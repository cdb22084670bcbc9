"""The things that can be open together, each with where it came from."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.settings import MethodName, Settings
from ghostviewer.io.checks import shape_text
from ghostviewer.io.errors import about
from ghostviewer.io.gsf_file import PARAMETRIC, gsf_for, load_gsf
from ghostviewer.io.inputs.images import load_range_map
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.readers import LoadedCapture, load_capture


@dataclass(frozen=True, eq=False)
class Document:
    capture: Capture
    path: Path | None = None
    """None for a capture that exists only in memory."""
    options: ImportOptions = field(default_factory=ImportOptions)
    """How `path` was read."""
    sensor_edited: bool = False
    """Whether the capture's sensor is no longer the one that `path` and `options` give."""

    @property
    def title(self) -> str:
        return self.path.name if self.path else self.capture.name or "Untitled"

    @property
    def own_gsf(self) -> "OpenGsf | None":
        return OpenGsf(self.capture.gsf, "The capture's own", with_capture=True) if self.capture.gsf else None

    @property
    def files(self) -> tuple[Path, ...]:
        """Those that it is read from, which no output may replace."""
        return self.capture.files if isinstance(self.capture, LoadedCapture) else ()


@dataclass(frozen=True, eq=False)
class OpenGsf:
    gsf: Gsf
    title: str
    path: Path | None = None
    with_capture: bool = False
    """Whether it is the capture's own, and so closes with it."""
    recipe: str = ""
    """Text such as parametric:0.03 that makes it again, in place of a file."""

    def is_for_another(self, sensor: Sensor) -> bool:
        return bool(self.gsf.serial_doubt(sensor))


@dataclass(frozen=True, eq=False)
class ComparisonReference:
    """What a result is compared with: the same frame corrected otherwise, another capture, or another tool's ranges.

    Of `method`, `settings` and `gsf`, any that is None follows the result's.
    """

    title: str
    method: MethodName | None = None
    settings: Settings | None = None
    gsf: OpenGsf | None = None
    twin: Document | None = None
    range_path: Path | None = None
    firmware: bool = False
    earlier: Document | None = None
    """A recording of a like scene, from before a change."""
    is_temporary: bool = False
    """Whether `range_path` will go when the capture is closed."""

    @property
    def document(self) -> Document | None:
        return self.twin or self.earlier

    def gsf_beside(self, gsf: OpenGsf | None) -> OpenGsf | None:
        """Its GSF, given the result's. An earlier capture uses its own, unless the user has chosen one."""
        if self.earlier and (gsf is None or gsf.with_capture):
            return self.earlier.own_gsf or gsf
        return self.gsf or gsf

    def read_range_m(self, size: tuple[int, int], frame: int) -> Floats:
        assert self.range_path
        return load_range_map(self.range_path, size, frame=frame)


def read_document(path: Path, options: ImportOptions | None = None) -> Document:
    options = (options or ImportOptions()).with_paths(lambda name: str(Path(name).absolute()))
    return Document(load_capture(path, options=options), path.absolute(), options)


def is_recipe(name: Path | str) -> bool:
    return str(name).startswith(PARAMETRIC)


def read_gsf(name: Path | str, capture: Capture | None) -> OpenGsf:
    """From a file or a recipe. Raises InputError, naming it, if it does not fit the capture."""
    if capture is None:
        gsf = load_gsf(name)
    else:
        gsf = gsf_for(str(name), capture.stored_sensor if isinstance(capture, LoadedCapture) else capture.sensor)
    with about(name):
        if isinstance(capture, LoadedCapture):
            gsf = capture.carry_gsf(gsf)
        if capture:
            gsf.require_fit(capture.sensor)
    if is_recipe(name):
        outscatter = float(str(name).split(":")[1].split(",")[0])
        return OpenGsf(gsf, f"Parametric, {100 * outscatter:g} %", recipe=str(name))
    return OpenGsf(gsf, Path(name).name, Path(name).absolute())


def options_beside(path: Path, document: Document) -> ImportOptions:
    """Another capture in the open one's format is read with the same import options."""
    same_format = document.path is not None and document.path.suffix.lower() == path.suffix.lower()
    return document.options if same_format else ImportOptions()


def read_twin(path: Path, document: Document) -> ComparisonReference:
    return twin_reference(read_document(path, options_beside(path, document)), document)


def read_earlier(path: Path, document: Document) -> ComparisonReference:
    return earlier_reference(read_document(path, options_beside(path, document)), document)


def earlier_reference(earlier: Document, document: Document) -> ComparisonReference:
    """Its bins may differ, as they do after a change of firmware."""
    ours, theirs = document.capture.sensor, earlier.capture.sensor
    if ours.shape[:2] != theirs.shape[:2] or theirs.missing:
        earlier = twin_reference(earlier, document).twin or earlier
    return ComparisonReference(earlier.title, earlier=earlier)


def twin_reference(twin: Document, document: Document) -> ComparisonReference:
    ours, theirs = document.capture.sensor, twin.capture.sensor
    if ours.shape != theirs.shape:
        sizes = [shape_text(sensor.shape) for sensor in (theirs, ours)]
        raise InputError(f"{twin.path}: its frames are {sizes[0]}, but those of {document.title} are {sizes[1]}")
    if theirs.missing:  # It is the same sensor, described since the capture was opened.
        twin = Document(replace(twin.capture, sensor=ours), twin.path, twin.options, sensor_edited=True)
    return ComparisonReference(twin.title, twin=twin)


def read_range_reference(path: Path, document: Document) -> ComparisonReference:
    reference = ComparisonReference(path.name, range_path=path.absolute())
    reference.read_range_m(document.capture.sensor.shape[:2], 0)
    return reference
