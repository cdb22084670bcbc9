"""The sandbox: move a slider, and watch ghosts form and be removed."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QCheckBox, QDialog, QPushButton, QSizePolicy, QSlider, QWidget

from ghostviewer.app.context import Context
from ghostviewer.app.demo import stage
from ghostviewer.app.demo.saving import save_in_background
from ghostviewer.app.session.compiling import reporting_compilation
from ghostviewer.app.session.jobs import Job, JobQueue
from ghostviewer.app.session.shown import load_frame
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.basic import STRETCH, Choice, column, label, plain_tip, row
from ghostviewer.app.widgets.choosing import ask_save_file
from ghostviewer.app.widgets.errors import describe
from ghostviewer.core.pipeline.method_table import METHODS
from ghostviewer.display.camera import Camera
from ghostviewer.display.cloud import GHOST
from ghostviewer.io.atomic import require_extension
from ghostviewer.io.capture_file import save_capture
from ghostviewer.simulation import SCENES
from ghostviewer.workflows.presenting.sandbox import FULL_SIZE, PREVIEW_SIZE, Knobs, play, sandbox_capture
from ghostviewer.workflows.presenting.story import BACKDROP, RECOVERED, Story, StoryView
from ghostviewer.workflows.session.documents import Document


def show_sandbox(context: Context) -> None:
    sandbox = context.window.findChild(Sandbox) or Sandbox(context.state, context.window)
    context.closed.connect(sandbox.close)
    sandbox.show()
    sandbox.raise_()


class Knob(QWidget):
    """A slider in hundredths, under its title and value."""

    def __init__(self, title: str, tip: str, describe: Callable[[float], str]) -> None:
        super().__init__()
        self.slider, reading = QSlider(Qt.Orientation.Horizontal), label(describe(0), "muted")
        self.slider.setAccessibleName(title)
        self.slider.valueChanged.connect(lambda value: reading.setText(describe(value / 100)))
        self.slider.setSingleStep(5)
        self.setToolTip(plain_tip(tip))
        self.setLayout(column(row(label(title), STRETCH, reading), self.slider, spacing=4))

    @property
    def value(self) -> float:
        return self.slider.value() / 100

    def offer(self, low: float, high: float, value: float) -> None:
        self.slider.setRange(round(100 * low), round(100 * high))
        self.slider.setValue(round(100 * value))


class BeforeAndAfter(QWidget):
    """Two clouds under one camera, each with its map and figures."""

    def __init__(self) -> None:
        super().__init__()
        self.story: Story | None = None
        self.camera: Camera | None = None
        self.figures, self._blinded = ("", ""), ""
        self._grabbed_at = QPointF()
        self.setMinimumSize(700, 420)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_story(self, story: Story | None) -> None:
        self.story = story
        if story:
            first, *_, blinded = story.headlines()
            self._blinded = f"; {blinded.value} blinded"
            self.camera, self.figures = self.camera or story.camera, (first.before, first.value)
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grabbed_at = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        turn, self._grabbed_at = (event.position() - self._grabbed_at) * stage.DEGREES_PER_PIXEL, event.position()
        self.camera = self.camera and self.camera.turned(-turn.x(), turn.y())
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.camera = self.camera and self.camera.zoomed(1.001 ** event.angleDelta().y())
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(BACKDROP))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.story is None or self.camera is None:
                return
            half = QRectF(20, 12, self.width() / 2 - 30, self.height() - 56)
            sides = (
                ("What the sensor reports", self.story.before, GHOST, ""),
                ("After correction", self.story.after, RECOVERED, self._blinded),
            )
            for (title, view, category, remark), figure in zip(sides, self.figures, strict=True):
                _paint_side(painter, half, view, self.camera, (title, figure, f"false points{remark}"), category.colour)
                half.translate(half.width() + 20, 0)
            legend = dict.fromkeys(self.story.before.legend + self.story.after.legend)
            stage.draw_legend(painter, legend, QRectF(10, self.height() - 40, self.width() - 20, 34), 14)


def _paint_side(
    painter: QPainter, area: QRectF, view: StoryView, camera: Camera, words: tuple[str, str, str], colour: str
) -> None:
    title, figure, caption = words
    stage.set_type(painter, 21, stage.TEXT, bold=True)
    painter.drawText(QRectF(area.left(), area.top(), area.width(), 40), Qt.AlignmentFlag.AlignCenter, title)
    foot = QRectF(area.left(), area.bottom() - 0.23 * area.height(), area.width(), 0.23 * area.height())
    stage.draw_view(painter, view, camera, area.adjusted(0, 48, 0, -foot.height() - 14))
    stage.draw_box(painter, foot, stage.CARD, 10)
    flat = QRectF(foot.left() + 10, foot.top() + 10, (foot.height() - 20) * 4 / 3, foot.height() - 20)
    stage.draw_map(painter, view, flat)
    stage.set_type(painter, 40, colour, bold=True)
    painter.drawText(QPointF(flat.right() + 24, foot.center().y() + 6), figure)
    stage.set_type(painter, 16, stage.MUTED)
    painter.drawText(QPointF(flat.right() + 24, foot.center().y() + 32), caption)


class Sandbox(QDialog):
    def __init__(self, state: AppState, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Sandbox")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._state, self._queue = state, JobQueue("sandbox", self)
        self._played: tuple[Knobs, str] | None = None
        self._problem = ""
        self.scene = Choice({name: recipe.title for name, recipe in SCENES.items()})
        self.method = Choice({name: method.title for name, method in METHODS.items()})
        self.method.show_value(state.settings.value.method)
        self.sign = Knob("Sign's distance", "How far away the main reflector stands.", "{:.1f} m".format)
        self.sun = Knob("Sunlight", "100 % is full sun.", lambda value: f"{value * 100:.0f} %")
        self.dirt = Knob("Lens dirt", "100 % more than doubles the glare.", lambda value: f"{value * 100:.0f} %")
        self.dirt.offer(0, 1, 0)
        self.recalibrated = QCheckBox("Calibrate with the dirt on")
        self.recalibrated.setToolTip(plain_tip("When off, the correction has only the clean lens's calibration."))
        self.summary, self.status = label("", "muted", wrap=True), label("", "muted", wrap=True)
        self.views = BeforeAndAfter()
        self.open_button, self.save_button = QPushButton("Open in the window"), QPushButton("Save as a capture…")
        self._lay_out()
        self.resize(QSize(1340, 680).boundedTo(self.screen().availableSize()))
        self.open_button.clicked.connect(self._open)
        self.save_button.clicked.connect(self._save)
        self.scene.chosen.connect(self._change_scene)
        for changed in (self.method.chosen, self.recalibrated.toggled, *(k.slider.valueChanged for k in self._knobs)):
            changed.connect(self._play)
        # The main window's status bar, which reports on saving, lies behind this one.
        for queue in (self._queue, state.jobs):
            queue.progress.changed.connect(self._show_status)
        state.said.connect(self.status.setText)
        self.finished.connect(self._stop)
        self._change_scene()

    @property
    def knobs(self) -> Knobs:
        return Knobs(self.scene.value, self.sign.value, self.sun.value, self.dirt.value, self.recalibrated.isChecked())

    @property
    def settled(self) -> bool:
        return self._queue.idle and self._played == (self.knobs, self.method.value)

    @property
    def _knobs(self) -> tuple[Knob, ...]:
        return self.sign, self.sun, self.dirt

    def _lay_out(self) -> None:
        for button in (self.open_button, self.save_button):
            button.setAutoDefault(False)
            button.setToolTip(plain_tip("At full size: {} x {} pixels.".format(*FULL_SIZE)))
        controls = QWidget()
        controls.setFixedWidth(max(260, 17 * self.fontMetrics().height()))
        groups = (
            column(label("Scene", "heading"), self.scene, self.summary),
            self.sign,
            self.sun,
            column(self.dirt, self.recalibrated),
            column(label("Method", "heading"), self.method),
        )
        foot = column(self.status, self.open_button, self.save_button)
        badge = row(label("Simulated data", "badge"), STRETCH)
        controls.setLayout(column(badge, *groups, STRETCH, foot, margins=(18, 18, 18, 18), spacing=20))
        self.setLayout(row(controls, self.views, spacing=0))

    def _change_scene(self) -> None:
        recipe = SCENES[self.scene.value]
        self.summary.setText(recipe.summary)
        for knob, values in ((self.sign, (*recipe.sign_limits_m, recipe.sign_m)), (self.sun, (0, 1, recipe.sunlight))):
            knob.slider.valueChanged.disconnect(self._play)
            knob.offer(*values)
            knob.slider.valueChanged.connect(self._play)
        self._play()

    def _play(self) -> None:
        """A running job is left to finish, so that a slider shows something while it is dragged."""
        wanted = self.knobs, self.method.value
        if not self._queue.idle or wanted == self._played:
            return
        settings = self._state.settings.value.changed(method=wanted[1])

        def work(job: Job) -> Story:
            with reporting_compilation(job):
                return play(wanted[0], settings).prepared()

        self._queue.submit("Simulating", work, partial(self._show, wanted), on_error=partial(self._show, wanted))

    def _show(self, wanted: tuple[Knobs, str], outcome: Story | Exception) -> None:
        if self._played is None or wanted[0].scene != self._played[0].scene:
            self.views.camera = None
        self._played = wanted
        self.views.show_story(outcome if isinstance(outcome, Story) else None)
        self._problem = "" if isinstance(outcome, Story) else describe(outcome)
        self._show_status()
        self._play()

    def _show_status(self) -> None:
        progress = self._queue.progress.value or self._state.jobs.progress.value
        resting = self._problem or "A preview of {} x {} pixels. Drag a cloud to turn it.".format(*PREVIEW_SIZE)
        self.status.setText(f"{progress.text}…" if progress else resting)

    def _open(self) -> None:
        open_simulated(self._state, self.knobs)
        self.close()

    def _save(self) -> None:
        if path := ask_save_file(self, "Save as a capture", f"{self.scene.value}.h5", "Captures (*.h5)"):
            capture = sandbox_capture(self.knobs, FULL_SIZE)

            def write(_: Job, inputs: list[Path]) -> None:
                require_extension(path, ".h5", ".hdf5")
                save_capture(capture, path, overwrite=True, inputs=inputs)

            save_in_background(self._state, path, write)

    def _stop(self) -> None:
        self._queue.close()


def open_simulated(state: AppState, knobs: Knobs) -> None:
    """Simulate a scene at full size, and show it in the window."""
    title = SCENES[knobs.scene].title

    def work(job: Job) -> Callable[[], object]:
        with reporting_compilation(job):
            capture = replace(sandbox_capture(knobs, FULL_SIZE), name=title)
            document = Document(capture)
            return partial(
                state.when_free_to_leave, document, partial(state.open, document, frame=load_frame(capture, 0))
            )

    state.loading.submit(f"Simulating {title}", work, lambda show: show(), key="capture")
