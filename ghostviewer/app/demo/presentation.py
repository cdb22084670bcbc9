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
    QImageReader,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from ghostviewer.app.demo import stage
from ghostviewer.app.demo.slide_painter import INSET, PAGE, STAGE, Moment, paint_frame, paint_inset, paint_stage
from ghostviewer.app.demo.zones import MOST_ZONES_A_SIDE, Zones, zones_of
from ghostviewer.app.widgets.choosing import ask_file
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.model.errors import InputError
from ghostviewer.workflows.presenting.bookmarks import Bookmark, Bookmarks, load_bookmarks, save_bookmarks
from ghostviewer.workflows.presenting.story import BACKDROP
from ghostviewer.workflows.presenting.tour import STEPS, Slide, Tour

_HINT = "← →  step      H  presenter's keys      Esc  leave"
_KEYS = "Drag: turn  ·  Small map: click a pixel, drag a region  ·  B bookmark  ·  R reset  ·  P photo  ·  X no photo"
_MOVING = "cloud", "fade", "wipe"
_FRAME_MS = 33
_SWAY_DEG, _SWAY_S = 11.0, 16.0
_FADE_STARTS_S, _FADE_S, _WIPE_S = 0.7, 2.5, 9.0
_PHOTO_SIDE_PX = 2400


class Presentation(QWidget):
    """Shows a prepared tour. `store` is the file of its bookmarks; without one they last as long as this window."""

    closed = Signal()

    def __init__(self, tour: Tour, store: Path | None = None, parent: QWidget | None = None) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("ghostviewer presentation")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.resize(1280, 720)
        self.tour, self._store = tour, store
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
        self.setup = self.bookmarks.steps.get(STEPS[self.step], Bookmark())
        """This step's pixel, region and camera as they now stand, bookmarked or not."""
        self.started_at = time.monotonic()
        self._wipe: float | None = None
        self._swaying = True
        self.hint = _HINT
        self._show_slide()

    @property
    def moment(self) -> Moment:
        elapsed_s = time.monotonic() - self.started_at
        camera = self.setup.camera or self.tour.story.camera
        if self._swaying:
            camera = camera.turned(-_SWAY_DEG * sin(tau * elapsed_s / _SWAY_S))
        if self.slide.stage == "wipe":
            progress = 0.5 + 0.33 * sin(tau * elapsed_s / _WIPE_S) if self._wipe is None else self._wipe
        else:
            share = min(max((elapsed_s - _FADE_STARTS_S) / _FADE_S, 0), 1)
            progress = share * share * (3 - 2 * share)
        return Moment(camera, progress, self.setup.region, None if self.step else self._photo, self._zones)

    def attach_photo(self, path: Path | None) -> None:
        """Show a photo in place of the first step's cloud; None removes it."""
        try:
            self._photo = _read_photo(path) if path else None
        except InputError as error:
            self._say(str(error))
        else:
            self.go_to(0)
            self._keep("Photo attached." if path else "Photo removed.", photo=path and path.absolute())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, name = Qt.Key, STEPS[self.step]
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
                self._say(_HINT if self.hint == _KEYS else _KEYS)
            case key.Key_B:
                self._keep("This step is bookmarked.", steps=self.bookmarks.steps | {name: self.setup})
            case key.Key_R:
                self._keep("", steps={step: mark for step, mark in self.bookmarks.steps.items() if step != name})
                self.go_to(self.step)
            case key.Key_X:
                self.attach_photo(None)
            case key.Key_P:
                if chosen := ask_file(self, "Photo of the scene", "Images (*.jpg *.jpeg *.png)"):
                    self.attach_photo(chosen)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = self._dragged_to = self._on_page(event)
        on_wipe = abs(self._pressed_at.x() - STAGE.left() - self.moment.progress * STAGE.width()) < 40
        self._wipe = self.moment.progress if self.slide.stage == "wipe" and on_wipe else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = self._on_page(event)
        move, self._dragged_to = place - self._dragged_to, place
        if self._map_under(self._pressed_at):
            if self._is_drag():
                (top, bottom), (left, right) = map(
                    sorted, zip(*map(self._pixel_at, (self._pressed_at, place)), strict=True)
                )
                self._adjust(region=Region(top, left, bottom, right))
        elif self._wipe is not None:
            self._wipe = min(max((place.x() - STAGE.left()) / STAGE.width(), 0), 1)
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

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._adjust(camera=self.moment.camera.zoomed(1.001 ** event.angleDelta().y()))

    def closeEvent(self, event: QCloseEvent) -> None:
        self.closed.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        moment = self.moment
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), QColor(BACKDROP))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setTransform(self.page_transform)
            paint_stage(painter, self.slide, moment)
            if not self._stage_rectangle.contains(event.rect()):
                paint_frame(painter, self.step, self.slide, self.tour.name, self.tour.simulated, self.hint, moment)
                paint_inset(painter, self.slide, moment)

    @property
    def page_transform(self) -> QTransform:
        page = stage.fitted(PAGE.width(), PAGE.height(), QRectF(self.rect()))
        return QTransform.fromTranslate(page.left(), page.top()).scale(*[page.width() / PAGE.width()] * 2)

    @property
    def _stage_rectangle(self) -> QRect:
        return self.page_transform.mapRect(STAGE).toAlignedRect()

    def _restore(self) -> None:
        # A file that cannot be read is never written over.
        store, self._store = self._store, None
        if store:
            self.bookmarks, self._store = load_bookmarks(store), store
            self.go_to(0)
        if self.bookmarks.photo:
            self._photo = _read_photo(self.bookmarks.photo)

    def _show_slide(self) -> None:
        self.slide: Slide = self.tour.slide(STEPS[self.step], self.setup)
        self._zones = self._zones_of_step()
        if legend := tuple(dict.fromkeys(category for zones in self._zones for category in zones.legend)):
            self.slide = replace(self.slide, legend=legend)
        self.setAccessibleName(self.slide.title)
        self.setAccessibleDescription(self.slide.text)
        if self.slide.stage in _MOVING:
            self._timer.start()
        else:
            self._timer.stop()
        self.update()

    def _zones_of_step(self) -> tuple[Zones, ...]:
        result, step = self.tour.story.result, STEPS[self.step]
        shows_truth = step == "scene" and self.tour.story.truth is not None
        if max(result.status.shape) > MOST_ZONES_A_SIDE or self.slide.stage not in _MOVING or shows_truth:
            return ()
        corrected = (True, False) if self.slide.earlier else (step != "reported",)
        return tuple(zones_of(result, corrected=each) for each in corrected)

    def _animate(self) -> None:
        self.update(self.rect() if self.slide.stage == "fade" else self._stage_rectangle)

    def _adjust(self, **changes: Any) -> None:
        self.setup = self.setup.model_copy(update=changes)
        if "camera" in changes:
            self._swaying = False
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
        areas = (INSET, STAGE) if self.slide.stage == "map" else (INSET,)
        return next(
            (box for area in areas if (box := stage.map_rectangle(self.slide.view, area)).contains(place)), None
        )

    def _pixel_at(self, place: QPointF) -> tuple[int, int]:
        """In the map where the button went down."""
        area, (rows, cols) = self._map_under(self._pressed_at) or INSET, self.slide.view.range_m.shape
        inside = (place - area.topLeft()) * (cols / area.width())
        return min(max(int(inside.y()), 0), rows - 1), min(max(int(inside.x()), 0), cols - 1)


def _read_photo(path: Path) -> QImage:
    reader = QImageReader(str(path))
    reader.setAutoTransform(True)
    if max(reader.size().width(), reader.size().height()) > _PHOTO_SIDE_PX:
        reader.setScaledSize(reader.size().scaled(_PHOTO_SIDE_PX, _PHOTO_SIDE_PX, Qt.AspectRatioMode.KeepAspectRatio))
    if (photo := reader.read()).isNull():
        raise InputError(f"{path.name}: the photo cannot be read ({reader.errorString().lower()})")
    return photo
