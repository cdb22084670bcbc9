"""The full-screen tour."""

import time
from dataclasses import replace
from math import sin, tau
from pathlib import Path
from typing import Any

from PySide6.QtCore import QPointF, QRect, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QCloseEvent,
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from ghostviewer.app.demo import stage
from ghostviewer.app.demo.drive_painter import PANES, drive_legend, frame_at, paint_drive
from ghostviewer.app.demo.drive_player import DrivePlayer
from ghostviewer.app.demo.photo import read_photo
from ghostviewer.app.demo.slide_painter import (
    INSET,
    PAGE,
    STAGE,
    Moment,
    moving_part,
    paint_frame,
    paint_inset,
    paint_stage,
)
from ghostviewer.app.demo.zones import MOST_ZONES_A_SIDE, Zones, zones_of
from ghostviewer.app.widgets.choosing import ask_file
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.model.errors import InputError
from ghostviewer.workflows.presenting import drive
from ghostviewer.workflows.presenting.bookmarks import Bookmarks, load_bookmarks, save_bookmarks
from ghostviewer.workflows.presenting.story import BACKDROP
from ghostviewer.workflows.presenting.tour import DRIVE_STEPS, STEPS, Slide, Tour

_HINT = "← →  step      H  presenter's keys      Esc  leave"
_KEYS = "Drag: turn  ·  Small map: click a pixel, drag a region  ·  B bookmark  ·  R reset  ·  P photo  ·  X no photo"
_DRIVE_KEYS = "Click: pause  ·  Click a timeline: go there  ·  , .  one frame  ·  Drag: turn  ·  B bookmark  ·  R reset"
_CLOUDS = "cloud", "fade"
_FRAME_MS = 33
_SWAY_DEG, _SWAY_S = 11.0, 16.0
_FADE_STARTS_S, _FADE_S = 0.7, 2.5


class Presentation(QWidget):
    """Shows a prepared tour. `store` is the file of its bookmarks; without one they last as long as this window.

    With a `player`, which it closes when it goes, it opens with the drive.
    """

    closed = Signal()
    slide: Slide

    def __init__(
        self, tour: Tour, store: Path | None = None, parent: QWidget | None = None, player: DrivePlayer | None = None
    ) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("ghostviewer presentation")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.resize(1280, 720)
        self.tour, self._store, self.player = tour, store, player
        if player:
            player.setParent(self)
            player.changed.connect(self._show_drive)
        self.bookmarks, self.hint = Bookmarks(), _HINT
        self._photo: QImage | None = None
        self._pressed_at, self._dragged_to = QPointF(), QPointF()
        self._timer = QTimer(self, interval=_FRAME_MS)
        self._timer.timeout.connect(self._animate)
        self.go_to(0)
        try:
            self._restore()
        except InputError as error:
            self.hint = str(error)

    def go_to(self, step: int) -> None:
        self.step = min(max(step, 0), len(STEPS) - 1)
        self.setup = self.bookmarks.of(self.step_name)
        """This step's pixel, region and camera as they now stand, bookmarked or not."""
        self.started_at = time.monotonic()
        self._swaying = True
        self.hint = _HINT
        self._show_slide()

    @property
    def step_name(self) -> str:
        name, shows_photo = STEPS[self.step], self.step == 0 and self._photo is not None
        return DRIVE_STEPS.get(name, name) if self.player and not shows_photo else name

    @property
    def moment(self) -> Moment:
        elapsed_s = time.monotonic() - self.started_at
        camera = self.setup.camera or (drive.CAMERA if self._about_the_drive else self.tour.story.camera)
        if self._swaying and not self._driving:
            camera = camera.turned(-_SWAY_DEG * sin(tau * elapsed_s / _SWAY_S))
        share = min(max((elapsed_s - _FADE_STARTS_S) / _FADE_S, 0), 1)
        progress = share * share * (3 - 2 * share)
        return Moment(camera, progress, self.setup.region, None if self.step else self._photo, self._zones)

    def attach_photo(self, path: Path | None) -> None:
        """Show a photo in place of the first step's cloud or drive; None removes it."""
        try:
            self._photo = read_photo(path) if path else None
        except InputError as error:
            self._say(str(error))
        else:
            self.go_to(0)
            self._keep("Photo attached." if path else "Photo removed.", photo=path and path.absolute())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, name = Qt.Key, self.step_name
        match event.key():
            case key.Key_Right | key.Key_Down | key.Key_Space | key.Key_PageDown:
                self.go_to(self.step + 1)
            case key.Key_Left | key.Key_Up | key.Key_Backspace | key.Key_PageUp:
                self.go_to(self.step - 1)
            case key.Key_Home | key.Key_End:
                self.go_to(0 if event.key() == key.Key_Home else len(STEPS))
            case key.Key_Escape | key.Key_F11:
                self.close()
            case key.Key_H:
                keys = _DRIVE_KEYS if self._driving else _KEYS
                self._say(_HINT if self.hint == keys else keys)
            case key.Key_Comma | key.Key_Period if player := self._driving:
                player.set_paused(True)
                player.go_to(player.index + (1 if event.key() == key.Key_Period else -1))
            case key.Key_B:
                self._keep("This step is bookmarked.", steps=self.bookmarks.steps | {name: self.setup})
            case key.Key_R:
                self._keep("", steps=self.bookmarks.without(name))
                self.go_to(self.step)
            case key.Key_X:
                self.attach_photo(None)
            case key.Key_P:
                if chosen := ask_file(self, "Photo of the scene", "Images (*.jpg *.jpeg *.png)"):
                    self.attach_photo(chosen)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = self._dragged_to = self._on_page(event)
        self._scrub(self._pressed_at)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = self._on_page(event)
        move, self._dragged_to = place - self._dragged_to, place
        if self._map_under(self._pressed_at):
            if self._is_drag():
                (top, bottom), (left, right) = map(
                    sorted, zip(*map(self._pixel_at, (self._pressed_at, place)), strict=True)
                )
                self._adjust(region=Region(top, left, bottom, right))
        elif self._scrub(self._pressed_at):
            self._scrub(QPointF(place.x(), self._pressed_at.y()))
        elif event.buttons() & Qt.MouseButton.LeftButton:
            self._adjust(
                camera=self.moment.camera.turned(
                    -move.x() * stage.DEGREES_PER_PIXEL, move.y() * stage.DEGREES_PER_PIXEL
                )
            )
        else:
            self._adjust(camera=self.moment.camera.panned(move.x() / STAGE.height(), move.y() / STAGE.height()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._map_under(self._pressed_at) and not self._is_drag():
            self._adjust(pixel=self._pixel_at(self._pressed_at))
        elif (player := self._driving) and not self._is_drag() and frame_at(self._pressed_at, player.count) is None:
            player.set_paused(not player.paused)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._adjust(camera=self.moment.camera.zoomed(1.001 ** event.angleDelta().y()))

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.player:
            self.player.close()
        self.closed.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        moment = self.moment
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), QColor(BACKDROP))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setTransform(self.page_transform)
            if player := self._driving:
                paint_drive(painter, player, moment.camera)
            else:
                paint_stage(painter, self.slide, moment)
            if not self._moving_rectangle.contains(event.rect()):
                name = "" if self._about_the_drive else self.tour.name
                paint_frame(painter, self.step, self.slide, name, self.tour.simulated, self.hint, moment)
                if not player:
                    paint_inset(painter, self.slide, moment)

    @property
    def page_transform(self) -> QTransform:
        page = stage.fitted(PAGE.width(), PAGE.height(), QRectF(self.rect()))
        return QTransform.fromTranslate(page.left(), page.top()).scale(*[page.width() / PAGE.width()] * 2)

    @property
    def _moving_rectangle(self) -> QRect:
        return self.page_transform.mapRect(PANES if self._driving else moving_part(self.slide)).toAlignedRect()

    @property
    def _about_the_drive(self) -> bool:
        return self.step_name in DRIVE_STEPS.values()

    @property
    def _driving(self) -> DrivePlayer | None:
        return self.player if self.step_name == "drive" else None

    def _show_drive(self) -> None:
        if player := self._driving:
            self.update(self._moving_rectangle)
            if (legend := drive_legend(player)) != self.slide.legend or player.problem:
                self.slide = replace(self.slide, legend=legend)
                self._say(player.problem or self.hint)

    def _scrub(self, place: QPointF) -> bool:
        """Go to the frame under this place, if it is on one of the drive's timelines."""
        if (player := self._driving) and (index := frame_at(place, player.count)) is not None:
            player.set_paused(True)
            player.go_to(index)
            return True
        return False

    def _restore(self) -> None:
        # A file that cannot be read is never written over.
        store, self._store = self._store, None
        if store:
            self.bookmarks, self._store = load_bookmarks(store), store
            self.go_to(0)
        if self.bookmarks.photo:
            self._photo = read_photo(self.bookmarks.photo)
            self.go_to(0)

    def _show_slide(self) -> None:
        if self.player and self._about_the_drive:
            self.slide = self.tour.drive_slide(self.step_name, self.player.frames)
        else:
            self.slide = self.tour.slide(self.step_name, self.setup)
        self._zones = self._zones_of_step()
        if legend := tuple(dict.fromkeys(category for zones in self._zones for category in zones.legend)):
            self.slide = replace(self.slide, legend=legend)
        self.setAccessibleName(self.slide.title)
        self.setAccessibleDescription(self.slide.text)
        self._show_drive()
        if self.slide.stage in (*_CLOUDS, "drive", "limits"):
            self._timer.start()
        else:
            self._timer.stop()
        self.update()

    def _zones_of_step(self) -> tuple[Zones, ...]:
        result, step = self.tour.story.result, STEPS[self.step]
        shows_truth = step == "scene" and self.tour.story.truth is not None
        if max(result.status.shape) > MOST_ZONES_A_SIDE or self.slide.stage not in _CLOUDS or shows_truth:
            return ()
        corrected = (True, False) if self.slide.earlier else (step != "reported",)
        return tuple(zones_of(result, corrected=each) for each in corrected)

    def _animate(self) -> None:
        if player := self._driving:
            player.tick()
        else:
            self.update(self.rect() if self.slide.stage == "fade" else self._moving_rectangle)

    def _adjust(self, **changes: Any) -> None:
        self.setup = self.setup.model_copy(update=changes)
        if "camera" in changes:
            self._swaying = False
            self.update(self._moving_rectangle)
        else:
            self._show_slide()

    def _keep(self, remark: str, **changes: Any) -> None:
        self.bookmarks = self.bookmarks.model_copy(update=changes)
        try:
            if self._store:
                save_bookmarks(self.bookmarks, self._store)
            self._say(remark if self._store else f"{remark} It lasts until this tour closes.")
        except InputError as error:
            self._say(str(error))

    def _say(self, text: str) -> None:
        self.hint = text
        self.update()

    def _on_page(self, event: QMouseEvent) -> QPointF:
        return self.page_transform.inverted()[0].map(event.position())

    def _is_drag(self) -> bool:
        return (self._dragged_to - self._pressed_at).manhattanLength() > 8

    def _map_under(self, place: QPointF) -> QRectF | None:
        if self._about_the_drive:
            return None
        areas = (INSET, STAGE) if self.slide.stage == "map" else (INSET,)
        return next(
            (box for area in areas if (box := stage.map_rectangle(self.slide.view, area)).contains(place)), None
        )

    def _pixel_at(self, place: QPointF) -> tuple[int, int]:
        """In the map where the button went down."""
        area, (rows, cols) = self._map_under(self._pressed_at) or INSET, self.slide.view.range_m.shape
        inside = (place - area.topLeft()) * (cols / area.width())
        return min(max(int(inside.y()), 0), rows - 1), min(max(int(inside.x()), 0), cols - 1)
