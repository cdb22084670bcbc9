"""Step 1: picking or describing the sensor, and estimating what its files do not state."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QDoubleSpinBox, QGridLayout, QLineEdit

from ghostviewer.app.calibration.page import MARGINS, Page, button
from ghostviewer.app.calibration.return_picker import ReturnPicker
from ghostviewer.app.calibration.spots_page import FRAME_FILES
from ghostviewer.app.calibration.state import CalibrationState
from ghostviewer.app.importing.sensor_form import SensorForm
from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.basic import STRETCH, column, label, row, set_role
from ghostviewer.app.widgets.choosing import ask_file, ask_files, capture_filter
from ghostviewer.app.widgets.plot import Curve, Plot
from ghostviewer.calibration.sensor.fit import Estimate, estimate_timing, keeping_measured, with_estimates
from ghostviewer.calibration.sensor.known_range import estimate_time_zero
from ghostviewer.calibration.sensor.returns import histograms_in
from ghostviewer.calibration.sensor.wall import estimate_from_wall
from ghostviewer.calibration.work import Work
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.presets import SENSOR_PRESETS
from ghostviewer.core.model.progress import Progress
from ghostviewer.core.model.sensor import Provenance, Sensor
from ghostviewer.io.checks import shape_text
from ghostviewer.io.description import SHAPE_FIELDS, Description, build_sensor, describe, parse_provenance
from ghostviewer.io.sensor_file import load_sensor, parse_description
from ghostviewer.workflows.calibrating.steps import bad_pixels_from, require_as_stored, stored_sensor
from ghostviewer.workflows.session.view_state import Pixel

_ESTIMATED = {
    "pulse": "Pulse",
    "dead_time_s": "Dead time",
    "trials": "Trials",
    "time_zero_s": "Time zero",
    "lens": "Lens",
    "range_offset_m": "Pixel clocks",
    "bad_pixels": "Bad pixels",
}


class SensorPage(Page):
    def __init__(self, state: CalibrationState) -> None:
        super().__init__(state)
        self.estimates: dict[str, Estimate] = {}
        self._followed: Pixel | None = None
        self.presets = {
            name: button(name.upper(), "Start from this preset.", partial(self._load, name)) for name in SENSOR_PRESETS
        }
        self.from_capture = button("The open capture's", "Start from the open capture's description.", self._borrow)
        self.from_file = button("From a file…", "A sensor's TOML file, or a capture to borrow from.", self._choose_file)
        self.apply = button("Use for the open capture", "Describe the capture in the main window so.", self._apply)
        self.frame_size = QLineEdit(placeholderText="rows x columns x bins")
        self.frame_size.editingFinished.connect(self._resize_frame)
        self.form = SensorForm()
        self.form.edited.connect(self._set_fields)
        self.form.marked.connect(self._mark)

        self.estimate = button("Estimate from this capture", "It needs dim and saturated returns.", self._estimate)
        self.subject = label(role="muted")
        self.subject.setMinimumWidth(1)
        self.picker = ReturnPicker()
        self.row, self.col = self.picker.row, self.picker.col
        self._pictured: object = None
        self.range_m = QDoubleSpinBox(suffix=" m away", decimals=3, maximum=10_000, value=1)
        self.find_zero = button(
            "Find time zero", "From a pixel whose distance you know, on a surface that faces you.", self._find_time_zero
        )
        self.use_wall = button(
            "Use a flat wall",
            "One wall fills the capture, this far away. It gives time zero, the focal length and the clocks.",
            self._use_wall,
        )
        self.find_bad = button("Find bad pixels…", "From frames taken in the dark.", self._find_bad_pixels)
        self.found = {name: label(wrap=True) for name in _ESTIMATED}
        self.plot = Plot(legend=False)
        self.plot.set_axes("Time from the centroid (ns)", "Pulse, over its peak", log_y=True)
        finding = QGridLayout()
        finding.setHorizontalSpacing(14)
        for line, (name, title) in enumerate(_ESTIMATED.items()):
            finding.addWidget(label(title), line, 0)
            finding.addWidget(self.found[name], line, 1)
        finding.setColumnStretch(1, 1)

        picking = row(*self.presets.values(), self.from_capture, self.from_file, STRETCH)
        size = row(label("Size of a frame"), self.frame_size, spacing=12)
        applying = row(self.apply, STRETCH)
        described = column(label("Description", "heading"), picking, size, self.form, applying, self.plot, spacing=8)
        described.setStretch(5, 1)
        estimating = column(
            label("What the files do not state", "heading"),
            row(self.estimate, self.subject, STRETCH, self.find_bad),
            finding,
            row(self.range_m, self.row, self.col, self.find_zero, STRETCH, self.use_wall),
            self.picker,
            spacing=8,
        )
        estimating.setStretch(4, 1)
        layout = row(described, estimating, margins=MARGINS, spacing=28)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        state.app.selected.watch(self._follow_selection)

    def draw(self) -> None:
        sensor, document = self.state.work.value.sensor, self.state.app.document.value
        self.frame_size.setText(shape_text(sensor.shape) if sensor else "")
        self.form.show_description(describe(sensor) if sensor else {})
        self.form.setEnabled(sensor is not None)
        for widget in (
            self.from_capture,
            self.estimate,
            self.find_zero,
            self.use_wall,
            self.row,
            self.col,
            self.range_m,
        ):
            widget.setEnabled(document is not None)
        self.apply.setEnabled(document is not None and sensor is not None)
        self.find_bad.setEnabled(sensor is not None)
        self.subject.setText(document.title if document else "Open a capture in the main window first.")
        self._follow_selection()
        self._draw_picker(sensor)
        for name, text in self.found.items():
            found = self.estimates.get(name)
            standing = sensor.provenance_of(name) if sensor else Provenance.UNKNOWN
            text.setText(found.text[0].upper() + found.text[1:] if found else standing.capitalize())
            set_role(
                text, "muted" if found is None else "warning" if found.value is None and found.error is None else ""
            )
        if sensor is None or sensor.pulse is None:
            return self.plot.show_curves((), message="The pulse is unknown.")
        pulse = sensor.pulse
        curve = Curve(
            "", pulse.edges_s * 1e9, pulse.samples / pulse.samples.max(), theme.colours.value.accent, "filled"
        )
        self.plot.show_curves([curve], y_span=(1e-4, 1.5))

    def _draw_picker(self, sensor: Sensor | None) -> None:
        capture = self.state.app.capture
        if sensor and sensor.pulse and sensor.bin_width_s:
            self.picker.width_bins = sensor.pulse.width_s / sensor.bin_width_s
        self.picker.rows_per_group = sensor.rows_per_group if sensor else 0
        if self._pictured is not (frames := capture and capture.read_frame):
            self._pictured = frames
            self.picker.show_frame(None)
            if capture:
                self.state.run(
                    "Reading the frame",
                    lambda _: histograms_in(capture, 0),
                    self.picker.show_frame,
                    queue=self.state.app.analysis,
                    key="frame",
                    on_error=lambda error: self.picker.show_frame(None, str(error)),
                )

    def _follow_selection(self) -> None:
        capture, selected = self.state.app.capture, self.state.app.selected.value
        for box, side in zip((self.row, self.col), capture.sensor.shape if capture else (1, 1), strict=False):
            box.setMaximum(side - 1)
        if selected and selected != self._followed:
            self._followed = selected
            self.picker.pick_pixel(selected)

    def _start_from(self, sensor: Sensor) -> None:
        self.estimates = {}
        self.state.edit("Choosing the sensor", lambda work: work.with_sensor(sensor))

    def _load(self, name: str) -> None:
        self.state.run("Reading the sensor", lambda _: load_sensor(name), self._start_from)

    def _borrow(self) -> None:
        if capture := self.state.app.capture:
            self._start_from(stored_sensor(capture))

    def _choose_file(self) -> None:
        if path := ask_file(self, "A sensor file or a capture", capture_filter(".toml")):
            self._load(str(path))

    def _resize_frame(self) -> None:
        def sizes() -> Description:
            words = re.split(r"[\sx,]+", self.frame_size.text().strip().lower())
            if len(words) != len(SHAPE_FIELDS):
                raise InputError(f"a size is written as 192 x 256 x 672, not as {self.frame_size.text()!r}")
            return parse_description(dict(zip(SHAPE_FIELDS, words, strict=True)))

        if self.frame_size.isModified():
            self.frame_size.setModified(False)
            self._describe(sizes)

    def _set_fields(self, name: str, texts: dict[str, str]) -> None:
        if texts:
            self._describe(lambda: parse_description(texts))
        else:
            self._mark(name, Provenance.UNKNOWN)

    def _mark(self, name: str, how: str) -> None:
        self._describe(lambda: {"provenance": parse_provenance({name: how})})

    def _describe(self, change: Callable[[], Description]) -> None:
        def described(work: Work) -> Work:
            return work.with_sensor(build_sensor(describe(work.sensor) if work.sensor else {}, change()))

        self.state.edit("Describing the sensor", described)

    def _apply(self) -> None:
        try:
            self._described_capture()
        except InputError as error:
            self.state.failed.emit(error, "Describing the open capture")
        else:
            self.state.describe_open_capture()
            self.state.said.emit("The open capture now has this description.")

    def _described_capture(self) -> Capture:
        """The open capture, as this calibration describes its sensor."""
        document, sensor = self.state.app.document.value, self.state.work.value.sensor
        assert document
        require_as_stored(document.options, "the open capture")
        if sensor and sensor.shape != document.capture.sensor.shape:
            raise InputError(f"{document.title} does not have this sensor's rows, columns and bins")
        return replace(document.capture, sensor=sensor or document.capture.sensor)

    def _find(self, title: str, find: Callable[[Capture, Progress], dict[str, Estimate]]) -> None:
        try:
            capture = self._described_capture()
        except InputError as error:
            return self.state.failed.emit(error, title)

        def found(estimates: dict[str, Estimate]) -> None:
            self._take(capture.sensor, estimates)
            if self.state.app.document.value is document:
                self.state.describe_open_capture()

        document = self.state.app.document.value
        self.state.run(title, partial(find, capture), found)

    def _estimate(self) -> None:
        self._find("Estimating the sensor", lambda capture, told: estimate_timing(capture, progress=told))

    def _find_time_zero(self) -> None:
        known = self.row.value(), self.col.value(), self.range_m.value(), self.picker.near_bin
        self._find("Finding time zero", lambda capture, _: {"time_zero_s": estimate_time_zero(capture, *known)})

    def _use_wall(self) -> None:
        distance_m = self.range_m.value()
        self._find("Fitting the wall", lambda capture, told: estimate_from_wall(capture, distance_m, progress=told))

    def _find_bad_pixels(self) -> None:
        sensor, options = self.state.work.value.sensor, self.state.frame_options
        if sensor and (paths := ask_files(self, "Frames taken in the dark", FRAME_FILES)):
            self.state.protect(paths)
            self.state.run(
                "Finding bad pixels",
                lambda _: {"bad_pixels": bad_pixels_from(paths, sensor, options)},
                partial(self._take, sensor),
            )

    def _take(self, sensor: Sensor, estimates: dict[str, Estimate]) -> None:
        def estimated(work: Work) -> Work:
            return work.with_sensor(with_estimates(work.sensor or sensor, estimates))

        estimates = keeping_measured(self.state.work.value.sensor or sensor, estimates)
        self.estimates |= estimates
        self.state.edit("Taking the estimates", estimated)
