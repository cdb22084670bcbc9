"""What is open, selected and set. Panels draw this, and change it through its methods."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from PySide6.QtCore import QObject, Signal

from ghostviewer.app.session.cell import Cell, UndoableCell
from ghostviewer.app.session.engine import Request
from ghostviewer.app.session.jobs import JobQueue
from ghostviewer.app.session.preview import Preview
from ghostviewer.app.session.shown import LoadedFrame, Shown, load_frame
from ghostviewer.core.analysis.objects import Corridor, CorridorCheck
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.analysis.summary import USUAL_QUANTITY
from ghostviewer.core.model.arrays import Mask
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.result import Result
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.settings import Settings
from ghostviewer.display.camera import Camera
from ghostviewer.display.cloud import CloudStyle
from ghostviewer.display.picture import MapChoice
from ghostviewer.workflows.session.documents import ComparisonReference, Document, OpenGsf
from ghostviewer.workflows.session.view_state import (
    DEFAULT_MAPS,
    MOST_PINS,
    CompareMode,
    HistogramStyle,
    Pixel,
    Point,
    Viewport,
)

if TYPE_CHECKING:
    from ghostviewer.app.session.live import LiveSession

_ONE_GESTURE_S = 0.8


class AppState(QObject):
    command_requested = Signal(str)
    failed = Signal(object, str)
    """An error, and what was being done."""
    said = Signal(str)
    """A passing remark for the status bar."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.document: Cell[Document | None] = Cell(None, self)
        self.gsf: Cell[OpenGsf | None] = Cell(None, self)
        self.frame_index = Cell(0, self)
        self.settings = UndoableCell(Settings(), self)
        self.reference: Cell[ComparisonReference | None] = Cell(None, self)
        self.live: Cell[LiveSession | None] = Cell(None, self)
        """The source whose frames take their turns in `document`, each without announcement."""

        self.hovered: Cell[Pixel | None] = Cell(None, self)
        self.selected: Cell[Pixel | None] = Cell(None, self)
        self.pins: Cell[tuple[Pixel, ...]] = Cell((), self)
        self.regions: Cell[tuple[Region, ...]] = Cell((), self)
        self.notes = Cell("", self)
        self.ruler: Cell[tuple[Point, ...]] = Cell((), self)
        self.selected_track: Cell[int | None] = Cell(None, self)
        self.selected_echoes: Cell[Mask | None] = Cell(None, self)
        """(rows, cols, echoes) of the selected track. In play it may be a frame behind the result on show."""
        self.corridor: Cell[Corridor | None] = Cell(None, self)
        self.corridor_check: Cell[CorridorCheck | None] = Cell(None, self)
        """Likewise."""
        self.ranked_by = Cell(USUAL_QUANTITY, self)
        self.playing = Cell(False, self)
        self.saved_work: dict[str, object] = {}
        """`work` as it was last saved or opened."""
        self.when_free_to_leave: Callable[[Document | None, Callable[[], object]], object] = lambda _, go_on: go_on()
        """Given the next capture and a way to open it. A window first asks about the work that would be lost."""

        self.maps: Cell[tuple[MapChoice, ...]] = Cell(DEFAULT_MAPS, self)
        self.viewport = Cell(Viewport(), self)
        self.camera: Cell[Camera | None] = Cell(None, self)
        """None frames whatever is shown."""
        self.cloud_style = Cell(CloudStyle(), self)
        self.histogram_style = Cell(HistogramStyle(), self)
        self.compare_mode: Cell[CompareMode] = Cell("side", self)
        self.theme = Cell("system", self)
        self.tool: Cell[Literal["select", "region", "polygon", "ruler"]] = Cell("select", self)

        self.preview = Preview(self)
        self.shown, self.stale = self.preview.shown, self.preview.stale
        self.jobs = JobQueue("jobs", self)
        """For long work, such as calibration and export. No change of settings cancels it."""
        self.loading = JobQueue("loading", self)
        self.lookups = JobQueue("lookups", self)
        """For what must follow the cursor."""
        self.analysis = JobQueue("analysis", self)
        """For slower questions about the result on show."""
        self.survey = JobQueue("survey", self)
        """For going through a whole sequence."""
        self.diffing = JobQueue("diffing", self)
        """For going through two of them."""
        self.queues = (
            self.preview.queue,
            self.jobs,
            self.loading,
            self.lookups,
            self.analysis,
            self.survey,
            self.diffing,
        )

        self._last_edit: tuple[tuple[str, ...], float] = (), 0.0
        self.settings.changed.connect(self._end_gesture)
        self._changes_open = 0
        for source in (self.preview, *self.queues):
            source.failed.connect(self.failed)
        for cell in (self.document, self.gsf, self.frame_index, self.settings, self.reference):
            cell.changed.connect(self.correct)

    @property
    def capture(self) -> Capture | None:
        return self.document.value.capture if self.document.value else None

    @property
    def result(self) -> Result | None:
        """The result on show, which may be stale."""
        return self.shown.value.result if self.shown.value else None

    @property
    def request(self) -> Request | None:
        if self.document.value is None:
            return None
        frame_index, settings = self.frame_index.value, self.settings.value
        return Request(self.document.value, frame_index, self.gsf.value, settings, self.reference.value)

    @property
    def work(self) -> dict[str, object]:
        """What the user has added to the capture, by the names that a question uses."""
        notes, pins, regions = self.notes.value.strip(), self.pins.value, self.regions.value
        return {"notes": notes, "pins": pins, "regions": regions, "comparison": self.reference.value}

    def unsaved_work(self, for_document: Document | None) -> list[str]:
        """The parts of `work` that would be lost by opening this capture; with None, by leaving altogether."""
        kept = self._carried_over(for_document) if for_document else ()
        changed = [name for name, part in self.work.items() if part and part != self.saved_work.get(name)]
        return [name for name in changed if name not in kept]

    def correct(self) -> None:
        if not self._changes_open and (request := self.request):
            self.preview.request(request)

    @contextmanager
    def one_change(self) -> Iterator[None]:
        """Correct once, after all that is changed inside."""
        self._changes_open += 1
        try:
            yield
        finally:
            self._changes_open -= 1
            self.correct()

    def open(self, document: Document, gsf: OpenGsf | None = None, *, frame: LoadedFrame | None = None) -> None:
        """Show a capture. Give `frame` if one has been read, so that this thread need not read it."""
        capture, before = document.capture, self.document.value
        frame = frame or load_frame(capture, 0)
        self.preview.engine.frames.hold(capture, frame)
        with self.one_change():
            self.stale.set(True)
            for cell in (
                self.hovered,
                self.selected,
                self.selected_track,
                self.corridor_check,
                self.reference,
                self.camera,
            ):
                cell.set(None)
            self.tool.set("select")
            self.ruler.set(())
            kept = self._carried_over(document)
            self.saved_work = {name: part for name, part in self.saved_work.items() if name in kept}
            if "notes" not in kept:
                self.notes.set("")
            if "pins" not in kept:
                self.pins.set(())
                self.regions.set(())
                self.viewport.set(Viewport())
            self.histogram_style.set(replace(self.histogram_style.value, region=None))
            self.cloud_style.set(replace(self.cloud_style.value, section=None))
            self.gsf.set(gsf or document.own_gsf or self._kept_gsf(before, document))
            self.frame_index.set(frame.index)
            self.shown.set(Shown(document, frame))
            self.document.set(document)

    def set_sensor(self, sensor: Sensor) -> None:
        """Describe the open capture anew. The sensor must have the same shape."""
        if document := self.document.value:
            capture = replace(document.capture, sensor=sensor)
            self.document.set(replace(document, capture=capture, sensor_edited=True))

    def set_gsf(self, gsf: Gsf, title: str, path: Path | None = None) -> None:
        """Raises InputError if it does not fit the open capture."""
        if self.capture:
            gsf.require_fit(self.capture.sensor)
        self.gsf.set(OpenGsf(gsf, title, path))

    def go_to_frame(self, index: int) -> None:
        if self.capture:
            self.frame_index.set(min(max(index, 0), len(self.capture) - 1))

    def change_settings(self, **values: Any) -> None:
        """Raises InputError for a value that is not allowed. A run of changes to one number is one step to undo."""
        settings, (names, at) = self.settings.value.changed(**values), self._last_edit
        is_number = all(type(value) in (int, float) for value in values.values())
        if is_number and names == tuple(values) and time.monotonic() - at < _ONE_GESTURE_S:
            self.settings.set(settings)
        elif settings != self.settings.value:
            self.set_settings(settings)
        else:
            return
        self._last_edit = tuple(values), time.monotonic()

    def set_settings(self, settings: Settings) -> None:
        if settings != self.settings.value:
            self.settings.step_to(settings)

    def toggle_pin(self, pixel: Pixel) -> None:
        pin, pins = Pixel(pixel.row, pixel.col), self.pins.value
        if pin not in pins and len(pins) == MOST_PINS:
            self.said.emit(f"At most {MOST_PINS} pixels can be pinned. Unpin one first.")
        else:
            self.pins.set(tuple(each for each in pins if each != pin) if pin in pins else (*pins, pin))

    def add_region(self, region: Region) -> None:
        taken = {each.name for each in self.regions.value}
        name = next(name for number in range(1, len(taken) + 2) if (name := f"R{number}") not in taken)
        self.regions.set((*self.regions.value, replace(region, name=region.name or name)))

    def _end_gesture(self) -> None:
        self._last_edit = (), 0.0

    def _carried_over(self, document: Document) -> tuple[str, ...]:
        """Notes belong to one file. Pins and regions serve any capture of the same shape, as in a before and after."""
        if (before := self.document.value) is None:
            return ()
        same_file = document.path is not None and document.path == before.path
        same_shape = document.capture.sensor.shape == before.capture.sensor.shape
        return ("notes",) * same_file + ("pins", "regions") * same_shape

    def _kept_gsf(self, before: Document | None, document: Document) -> OpenGsf | None:
        """The GSF that the user chose, if the new capture can be from the same sensor, read the same way."""
        chosen, sensor = self.gsf.value, document.capture.sensor
        if chosen is None or chosen.with_capture or chosen.gsf.shape != (sensor.rows, sensor.cols):
            return None
        if before and (before.options.flip, before.options.crop) != (document.options.flip, document.options.crop):
            return None
        return None if chosen.is_for_another(sensor) else chosen
