"""Step 2: the frames, their pairing, the spots in them and their coverage."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from ghostviewer.app.calibration.page import MARGINS, ListTable, Page, button
from ghostviewer.app.calibration.state import CalibrationState
from ghostviewer.app.panels.linked_map import TitledMap
from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.basic import STRETCH, Choice, column, label, plain_tip, row, set_role
from ghostviewer.app.widgets.choosing import ask_files, ask_folder
from ghostviewer.app.widgets.maps.map_view import Marks
from ghostviewer.calibration.spots.finding import Spot, SpotEdit
from ghostviewer.calibration.spots.pairing import Role, SpotFrame
from ghostviewer.calibration.work import ORIENTATIONS, Survey, Work
from ghostviewer.core.analysis.regions import Region
from ghostviewer.display.picture import picture_of_values, plain_layer
from ghostviewer.workflows.calibrating.frames import FRAME_EXTENSIONS
from ghostviewer.workflows.session.view_state import Pixel

FRAME_FILES = f"Spot files and frames ({' '.join(f'*{each}' for each in FRAME_EXTENSIONS)});;All files (*)"
_HEADINGS = {
    "Frame": "The file, or the frame within it.",
    "State": "Select a frame to see the reason.",
    "Row": "Of the spot.",
    "Column": "Of the spot.",
    "Peak": "Counts above the dark in its brightest pixel.",
    "Width": "In pixels, at half its height.",
    "Darks": "The dark frames whose mean is subtracted.",
}
_ROLES = {
    Role.LIT: "Lit",
    Role.DARK: "Dark",
    Role.BLOCKED: "Dark, path blocked",
    Role.SUBTRACTED: "Dark-subtracted",
    Role.UNUSED: "Unused",
}
_COUNTS = plain_layer("Frame", "counts", "viridis", "log")
_GAPS = plain_layer("Coverage: distance to a spot", "px", "cividis", "linear")


class SpotsPage(Page):
    def __init__(self, state: CalibrationState) -> None:
        super().__init__(state)
        self.selected = ""
        self._also_selected: set[str] = set()
        self._listed: list[SpotFrame] = []
        self.add_files = button("Add files…", "A spot file, or frames as images or cubes.", self._add_files)
        self.add_folder = button("Add a folder…", "All the frames in a folder.", self._add_folder)
        self.watch = button("", "Add each frame once the sensor's software has saved it.", self._toggle_watch)
        aim = partial(state.app.command_requested.emit, "live.calibrate")
        self.aim = button("Aim live…", "Take spots from the source that the Live menu has connected.", aim)
        self.orientation = Choice(ORIENTATIONS, "How the frames lie against the sensor's captures.")
        self.orientation.chosen.connect(lambda how: state.edit("Turning", lambda work: work.with_orientation(how)))
        self.show_darks = QCheckBox("List the darks")
        self.show_darks.toggled.connect(self.redraw)
        self.table = ListTable(_HEADINGS)
        self.table.setSelectionMode(ListTable.SelectionMode.ExtendedSelection)
        self.table.itemSelectionChanged.connect(self._select_row)
        self.remarks, self.reason = label(role="muted", wrap=True), label(wrap=True)
        self.frame_map, self.coverage_map = TitledMap(), TitledMap()
        self.frame_map.view.clicked.connect(self._move_spot)
        self.coverage_map.view.clicked.connect(self._select_nearest)

        self.editor = self._editor()
        adding = row(self.add_files, self.add_folder, self.watch, self.aim, self.show_darks, STRETCH)
        listing = column(self.table, self.reason, self.editor)
        body = row(listing, column(self.frame_map, self.coverage_map, spacing=10), spacing=16)
        body.setStretch(0, 3)
        body.setStretch(1, 2)
        top = row(adding, label("Orientation"), self.orientation)
        self.setLayout(column(top, self.remarks, body, margins=MARGINS, spacing=8))
        self.follow(state.app.live, state.watch, state.unreadable)

    def draw(self) -> None:
        work, survey, watch = self.state.work.value, self.state.survey.value, self.state.watch.value
        self.aim.setEnabled(self.state.app.live.value is not None)
        self.watch.setText("Stop watching" if watch else "Watch a folder…")
        self.orientation.show_value(work.orientation)
        remarks = (
            survey.remarks() if survey and survey.pairing.frames else ["No frames yet. Add some, or drop them here."]
        )
        unreadable = self.state.unreadable.value
        remarks += [f"Watching {watch.folder.name}."] if watch else []
        remarks += [f"Passed over {reason.removeprefix('passed over ')}." for reason in unreadable[:1]]
        remarks += [f"Point here for {len(unreadable) - 1} more."] if unreadable[1:] else []
        self.remarks.setText(" ".join(remarks))
        self.remarks.setToolTip(plain_tip("\n".join(unreadable)))
        set_role(self.remarks, "warning" if unreadable or (survey and survey.mixture) else "muted")
        self._listed = [
            frame
            for frame in (survey.pairing.frames if survey else ())
            if survey and (self.show_darks.isChecked() or not survey.pairing.roles[frame.name].is_dark)
        ]
        names = [frame.name for frame in self._listed]
        self.selected = self.selected if self.selected in names else next(iter(names), "")
        self._also_selected &= set(names)
        if survey:
            rows, colours = [_row(survey, frame) for frame in self._listed], [_colour(survey, name) for name in names]
            also = [names.index(name) for name in self._also_selected]
            self.table.show_rows(rows, names.index(self.selected) if names else -1, colours, also)
        self._draw_selected()

    def _editor(self) -> QWidget:
        self.role = Choice(_ROLES, "What this frame is.")
        self.role.chosen.connect(lambda role: self._change_frame(role=role))
        self.darks = [Choice({}, f"The dark frame taken {when} it.") for when in ("before", "after")]
        for choice in self.darks:
            choice.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            choice.chosen.connect(self._pair)
        self.used = QCheckBox("Use this spot")
        self.used.clicked.connect(lambda used: self._change_each(partial(Work.with_spot_changed, included=used)))
        self.moving = QCheckBox("Move it with a click")
        self.moving.setToolTip(plain_tip("Then click, in the frame, the pixel that the flashlight lit."))
        self.reset = button("Reset", "Leave every choice about this frame to the program.", self._reset)
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(label("Role"), 0, 0)
        grid.addLayout(row(self.role, self.used, self.moving, STRETCH, self.reset, spacing=12), 0, 1, 1, 3)
        for index, (title, choice) in enumerate(zip(("Dark before", "and after"), self.darks, strict=True)):
            grid.addWidget(label(title), 1, 2 * index)
            grid.addWidget(choice, 1, 2 * index + 1)
            grid.setColumnStretch(2 * index + 1, 1)
        editor = QWidget()
        editor.setLayout(grid)
        return editor

    def _draw_selected(self) -> None:
        survey = self.state.survey.value
        frame = next((frame for frame in self._listed if frame.name == self.selected), None)
        spot = survey.spot_in(self.selected) if survey else None
        self.editor.setEnabled(frame is not None)
        self._draw_coverage(survey, spot)
        if survey is None or frame is None:
            self.reason.setText("")
            return self.frame_map.show_picture(None, "No frame is selected.", "Frame")
        role, darks = survey.pairing.roles[frame.name], survey.pairing.darks.get(frame.name, ())
        self.role.show_value(role)
        offered = {name: name for name, each in survey.pairing.roles.items() if each.is_dark}
        for choice, name in zip(self.darks, (darks[:1], darks[1:][-1:]), strict=True):
            choice.offer({"": "None"} | offered)
            choice.show_value(name[0] if name else "")
            choice.setEnabled(role is Role.LIT)
        for box in (self.used, self.moving):
            box.setEnabled(spot is not None and spot.merged_into is None)
        self.used.setChecked(bool(spot and spot.included))
        others = len(self._also_selected)
        self.used.setText(f"Use these {others + 1} spots" if others else "Use this spot")
        self.reason.setText(f"{frame.name} is {survey.state_of(spot) if spot else role}.")
        set_role(self.reason, "warning" if spot and spot.flags else "")
        counts = spot.signal if spot else frame.image
        top = max(float(counts.max()), 1e-9)
        levels = max(float(np.median(np.abs(counts))) / 2, top * 1e-7), top
        picture = picture_of_values(counts, _COUNTS, levels)
        self.frame_map.show_picture(picture, title="Frame, less its darks" if darks else "Frame")
        self.frame_map.view.show_marks(Marks(Pixel(spot.row, spot.col) if spot else None))

    def _draw_coverage(self, survey: Survey | None, selected: Spot | None) -> None:
        if survey is None or survey.coverage is None or not (survey.spots or self.state.watch.value):
            return self.coverage_map.show_picture(None, "The coverage shows where to aim next.", "Coverage")
        coverage = survey.coverage
        levels = 0.0, max(float(coverage.distance_px.max()), 2 * coverage.widest_gap_px)
        self.coverage_map.show_picture(picture_of_values(coverage.distance_px, _GAPS, levels))
        spots = tuple(Region(spot.row, spot.col, spot.row, spot.col) for spot in survey.used)
        reach = round(coverage.widest_gap_px / 5)
        aims = [coverage.next_aim] if coverage.next_aim else []
        boxes = tuple(Region(at - reach, col - reach, at + reach, col + reach, "Aim here") for at, col in aims)
        at_selected = Pixel(selected.row, selected.col) if selected else None
        self.coverage_map.view.show_marks(Marks(at_selected, regions=spots, sources=boxes))

    def _select_row(self) -> None:
        if 0 <= self.table.currentRow() < len(self._listed):
            names = [self._listed[index.row()].name for index in self.table.selectionModel().selectedRows()]
            current = self._listed[self.table.currentRow()].name
            self.selected = current if current in names or not names else names[0]
            self._also_selected = set(names) - {self.selected}
            self._draw_selected()

    def _select_nearest(self, pixel: Pixel) -> None:
        if (survey := self.state.survey.value) and survey.spots:
            nearest = min(survey.spots, key=lambda spot: np.hypot(spot.row - pixel.row, spot.col - pixel.col))
            self.selected, self._also_selected = survey.pairing.lit[nearest.frame].name, set()
            self.draw()

    def _edit(self, change: Callable[[Work], Work]) -> None:
        self.state.edit("Changing the frame", change)

    def _change_each(self, change: Callable[[Work, str], Work]) -> None:
        """All selected frames, in one step to undo."""
        self._edit(lambda work: reduce(change, {self.selected, *self._also_selected}, work))

    def _change_frame(self, **changes: object) -> None:
        self._change_each(lambda work, name: work.with_frame_changed(name, **changes))

    def _pair(self) -> None:
        self._change_frame(darks=tuple(choice.value for choice in self.darks if choice.value))

    def _reset(self) -> None:
        self._change_frame(role=None, darks=None, edit=SpotEdit())

    def _move_spot(self, pixel: Pixel) -> None:
        if self.moving.isChecked() and self.moving.isEnabled():
            self.moving.setChecked(False)
            self._edit(lambda work: work.with_spot_changed(self.selected, position=(pixel.row, pixel.col)))

    def _add_files(self) -> None:
        if paths := ask_files(self, "Add a spot file or frames", FRAME_FILES):
            self.state.add_frames(paths)

    def _add_folder(self) -> None:
        if folder := ask_folder(self, "Add a folder of frames"):
            self.state.add_frames([folder])

    def _toggle_watch(self) -> None:
        self.state.watch_folder(None if self.state.watch.value else ask_folder(self, "Watch a folder for frames"))


def _row(survey: Survey, frame: SpotFrame) -> list[str]:
    spot = survey.spot_in(frame.name)
    if spot is None:
        return [frame.name, _ROLES[survey.pairing.roles[frame.name]], "", "", "", "", ""]
    plain = "merged" if spot.merged_into is not None else "used" if spot.included else "left out"
    state = ", ".join([plain, *spot.flags]).capitalize()
    darks = ", ".join(name.removeprefix(f"{frame.name} ") for name in survey.pairing.darks[frame.name])
    return [
        frame.name,
        state,
        str(spot.row),
        str(spot.col),
        f"{spot.peak:,.0f}" if abs(spot.peak) >= 100 else f"{spot.peak:.3g}",
        f"{spot.width_px:.1f}",
        darks or "None",
    ]


def _colour(survey: Survey, name: str) -> QColor:
    spot, colours = survey.spot_in(name), theme.colours.value
    return QColor(colours.warning if spot and spot.flags else colours.good if spot and spot.included else colours.faint)
