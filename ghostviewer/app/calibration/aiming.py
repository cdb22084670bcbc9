"""Taking flashlight spots from a live source: the spot as it is aimed, where to aim next, and one key."""

import time
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QFormLayout

from ghostviewer.app.calibration.page import MARGINS, button
from ghostviewer.app.calibration.window import CalibrationWindow, calibrate
from ghostviewer.app.context import Context
from ghostviewer.app.panels.linked_map import TitledMap
from ghostviewer.app.session.live import LiveSession
from ghostviewer.app.widgets.basic import STRETCH, column, label, row, set_role
from ghostviewer.app.widgets.maps.map_view import Marks
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.display.picture import picture_of_values, plain_layer
from ghostviewer.io.live.simulator import TorchSource
from ghostviewer.io.live.source import Arrival
from ghostviewer.workflows.calibrating.steps import require_as_stored
from ghostviewer.workflows.live.aiming import EXPOSURE_S, MOST_FRAMES, Takes, TorchSight, look
from ghostviewer.workflows.session.view_state import Pixel

_COUNTS = plain_layer("Live frame", "counts", "viridis", "log")
_TARGET_SHARE = 0.04
"""Of the field, to each side of the place to aim at: near enough."""
_SIDE_LINES = 19


def aim(context: Context, live: LiveSession) -> None:
    """Open the calibration, and this dialog over it, once the source has shown its sensor."""

    def open_when_ready() -> None:
        if live.on_show:
            live.changed.disconnect(open_when_ready)
            window = calibrate(context)
            window.go_to(window.spots_page)
            dialog = next((each for each in window.findChildren(AimingDialog) if each.isVisible()), None)
            (dialog or AimingDialog(window, live)).show()

    try:
        require_as_stored(live.stream.source.options, "the live source")
    except InputError as error:
        return context.state.failed.emit(error, "Calibrating")
    live.changed.connect(open_when_ready)
    open_when_ready()


class AimingDialog(QDialog):
    def __init__(self, window: CalibrationWindow, live: LiveSession) -> None:
        super().__init__(window)
        self.state, self._live = window.state, live
        self.takes = Takes()
        self.sight: TorchSight | None = None
        self._seen: Arrival | None = None
        self._pressed_s: float | None = None
        self._busy = False
        source = live.stream.source
        self._torch = source if isinstance(source, TorchSource) else None
        self.setWindowTitle("Aim the flashlight" + " (simulated)" * bool(self._torch))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(window.size() * 0.8)

        self.map, self.step = TitledMap(), label(role="heading", wrap=True)
        self.outcome, self.faults = label(wrap=True), label(role="warning", wrap=True)
        self.readings = {name: label() for name in ("Spot", "Width", "Headroom", "Taken")}
        form = QFormLayout()
        for name, value in self.readings.items():
            form.addRow(label(name, "muted"), value)
        self.take_button = button(
            "Take (Space)", "A spot if the light is on, and a dark frame if it is off.", self.take
        )
        keys, side = (
            {"Space": self.take, "Ctrl+Z": self.state.work.undo},
            [self.step, form, self.faults, STRETCH, self.outcome],
        )
        buttons = [self.take_button, button("Done", "Go on to the fit.", self.accept)]
        if self._torch:
            keys["L"] = self._switch_torch
            buttons.insert(0, button("Light (L)", "Switch the simulated flashlight on or off.", self._switch_torch))
            side.append(label("Click in the frame to aim the simulated flashlight.", "muted", wrap=True))
            self.map.view.clicked.connect(self._aim_torch)
        for each in buttons:
            each.setAutoDefault(False)
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for key, slot in keys.items():
            QShortcut(QKeySequence(key), self).activated.connect(slot)
        self.step.setFixedWidth(_SIDE_LINES * self.fontMetrics().height())
        layout = row(self.map, column(*side, row(*buttons), spacing=12), margins=MARGINS, spacing=16)
        layout.setStretch(0, 1)
        self.setLayout(layout)

        live.changed.connect(self._look)
        self.state.survey.changed.connect(self._draw)
        self.state.app.live.changed.connect(self.close)
        self._draw()
        self._look()

    def take(self) -> None:
        """From frames that come after the key: the hand may only just have come to rest."""
        if self._pressed_s is None:
            self._pressed_s = time.monotonic()
            self._tell("Hold still…")

    def _sensor(self, newest: Arrival) -> Sensor:
        own, described = newest.described.sensor, self.state.work.value.sensor
        return described if described and described.shape == own.shape else own

    def _look(self) -> None:
        kept, dark = self._live.stream.latest(MOST_FRAMES)[1], self.takes.dark
        if self._busy or not kept or kept[-1] is self._seen:
            return
        # Lit and dark must add up equally many, so the first take settles how many.
        wanted = dark.frames if dark else sum(each.arrived_s > kept[-1].arrived_s - EXPOSURE_S for each in kept)
        fresh = [each for each in kept if self._pressed_s is not None and each.arrived_s > self._pressed_s]
        # The first of them was being exposed when the key was pressed.
        taking = len(fresh) >= min(wanted + 1, len(kept)) and len(fresh) >= wanted
        self._busy, self._seen = True, kept[-1]
        work = partial(look, kept[-wanted:] if taking else kept[-1:], dark, self._sensor(kept[-1]))
        self.state.app.lookups.submit(
            "Finding the spot", lambda _: work(), partial(self._saw, taking), on_error=self._refuse, key="aiming"
        )

    def _saw(self, taking: bool, sight: TorchSight) -> None:
        self._busy, self.sight = False, sight
        if taking:
            try:
                self.takes, work = self.takes.with_sight(sight, self.state.work.value)
            except InputError as error:
                return self._refuse(error)
            self._pressed_s = None
            self.state.edit("Taking a frame", lambda _: work)
            spot = sight.spot
            self._tell(f"Took a spot at row {spot.row}, column {spot.col}." if spot else "Took a dark frame.", "good")
        self._draw()

    def _refuse(self, error: Exception) -> None:
        self._busy, self._pressed_s = False, None
        self._tell(f"Not taken: {error}.", "warning")

    def _tell(self, text: str, role: str = "") -> None:
        self.outcome.setText(text)
        set_role(self.outcome, role)

    def done(self, result: int) -> None:
        self.state.app.lookups.cancel("aiming")
        self._busy = True
        super().done(result)

    @property
    def target(self) -> tuple[int, int] | None:
        """None once the field is covered."""
        survey, shape = self.state.survey.value, self.state.work.value.shape or (1, 1)
        return survey.coverage.next_aim if survey and survey.coverage else (shape[0] // 2, shape[1] // 2)

    def _instruction(self, spot_at: tuple[int, int] | None, reach: int) -> str:
        if self.takes.dark is None:
            return "Switch the laser and the flashlight off, and press Space for a dark frame."
        if self.takes.awaiting_dark:
            return "Switch the flashlight off, and press Space for the dark frame after that spot."
        if (target := self.target) is None:
            return "The field is covered. Take more spots, or press Done."
        place = "row {}, column {}".format(*target)
        if spot_at is None:
            return f"Switch the flashlight on, and aim it at {place}."
        down, right = np.subtract(target, spot_at)
        moves = (down, "down", "up"), (right, "right", "left")
        ways = [f"{abs(by)} px {ahead if by > 0 else back}" for by, ahead, back in moves if abs(by) > reach]
        return f"Move the spot {' and '.join(ways)}, to {place}." if ways else "That is the place. Press Space."

    def _draw(self) -> None:
        sight, survey = self.sight, self.state.survey.value
        spot, used = sight.spot if sight else None, survey.used if survey else []
        reach = round(_TARGET_SHARE * max(sight.image.shape)) if sight else 0
        self.step.setText(self._instruction((spot.row, spot.col) if spot else None, reach))
        headroom = "unknown" if sight is None or sight.headroom is None else f"{sight.headroom:.2g} times this light"
        texts = (
            (f"row {spot.row}, column {spot.col}", f"{spot.width_px:.1f} px", headroom) if spot else ("none", "", "")
        )
        for value, text in zip(self.readings.values(), (*texts, f"{len(used)} spots"), strict=True):
            value.setText(text)
        set_role(self.readings["Headroom"], "warning" if sight and (sight.headroom or 1) < 1 else "")
        self.faults.setText(
            " ".join(f"{flag.capitalize()}: {why}." for flag, why in sight.faults.items()) if sight else ""
        )
        if sight is None:
            return self.map.show_picture(None, "Waiting for a frame…")
        self.map.show_picture(picture_of_values(np.maximum(sight.image / sight.frames, 1), _COUNTS))
        boxes = [Region(each.row, each.col, each.row, each.col) for each in used]
        if target := self.target:
            (top, left), (bottom, right) = np.clip(
                [np.subtract(target, reach), np.add(target, reach)], 0, np.subtract(sight.image.shape, 1)
            ).tolist()
            boxes.append(Region(top, left, bottom, right, name="Aim here"))
        self.map.view.show_marks(Marks(Pixel(spot.row, spot.col) if spot else None, sources=tuple(boxes)))

    def _switch_torch(self) -> None:
        assert self._torch
        self._torch.lit = not self._torch.lit

    def _aim_torch(self, pixel: Pixel | None) -> None:
        if self._torch and pixel:
            self._torch.aim, self._torch.lit = (pixel.row, pixel.col), True
