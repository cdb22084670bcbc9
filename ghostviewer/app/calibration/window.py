"""The calibration window: the steps, what each still needs, undo, and the work's own file."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import QFrame, QInputDialog, QMainWindow, QMessageBox, QStackedWidget, QWidget

from ghostviewer.app.calibration.autosave import left_behind
from ghostviewer.app.calibration.fit_page import FitPage
from ghostviewer.app.calibration.page import button
from ghostviewer.app.calibration.qualify_page import QualifyPage
from ghostviewer.app.calibration.save_page import SavePage
from ghostviewer.app.calibration.sensor_page import SensorPage
from ghostviewer.app.calibration.spots_page import SpotsPage
from ghostviewer.app.calibration.state import CalibrationState
from ghostviewer.app.calibration.step_list import StepList
from ghostviewer.app.calibration.validate_page import ValidatePage
from ghostviewer.app.context import Context
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.activity import Activity
from ghostviewer.app.widgets.basic import STRETCH, column, label, plain_tip, row, set_role
from ghostviewer.app.widgets.choosing import ask_file, ask_save_file, confirm
from ghostviewer.app.widgets.errors import show_error
from ghostviewer.calibration.work import Fit, Work
from ghostviewer.io.errors import ChoiceNeeded
from ghostviewer.io.gsf_file import WORK_SUFFIX
from ghostviewer.workflows.calibrating.steps import as_stored, stored_sensor
from ghostviewer.workflows.samples import SAMPLE_CAPTURE

_WORK_FILES = f"Calibrations (*{WORK_SUFFIX});;All files (*)"
_LARGEST_AT_FIRST = QSize(1366, 860)


def calibrate(context: Context) -> "CalibrationWindow":
    """The packaged sample is open by default, so it says nothing about the sensor that is to be calibrated."""
    document = context.state.document.value
    return _show(context, Work() if document and document.path == SAMPLE_CAPTURE else _work_from(context.state))


def _show(context: Context, work: Work) -> "CalibrationWindow":
    """Open the workspace on this work, or bring the open one to the front."""
    window = next((each for each in context.window.findChildren(CalibrationWindow) if each.isVisible()), None)
    window = window or CalibrationWindow(context, work)
    window.show()
    window.raise_()
    window.activateWindow()
    return window


def resume(context: Context, path: Path) -> None:
    window = _show(context, Work())
    window.resume(path)


def from_scenes(context: Context) -> None:
    """Refine the GSF in use on the open capture, or fit one from nothing."""
    window = _show(context, _work_from(context.state))
    window.go_to(window.fit_page)
    window.state.fit_scenes([], refine=True, fit_delay=False)


class CalibrationWindow(QMainWindow):
    def __init__(self, context: Context, work: Work) -> None:
        super().__init__(context.window)
        self._context = context
        self.state = state = CalibrationState(context.state, work, self)
        self.error_box: QMessageBox | None = None
        self.setWindowTitle("Calibration[*] - ghostviewer")
        self.setObjectName("calibration")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setAcceptDrops(True)
        self.resize(context.window.size().boundedTo(_LARGEST_AT_FIRST))

        self.sensor_page, self.spots_page, self.fit_page = SensorPage(state), SpotsPage(state), FitPage(state)
        self.validate_page, self.save_page, self.qualify_page = ValidatePage(state), SavePage(state), QualifyPage(state)
        self.pages, self.step_list = QStackedWidget(), StepList()
        for page in (
            self.sensor_page,
            self.spots_page,
            self.fit_page,
            self.validate_page,
            self.save_page,
            self.qualify_page,
        ):
            self.pages.addWidget(page)
        self.step_list.chosen.connect(self.pages.setCurrentIndex)
        self.pages.currentChanged.connect(self._draw)
        self.need = label(wrap=True)
        self.back = button("Back", "", lambda: self.pages.setCurrentIndex(self.pages.currentIndex() - 1))
        self.next = button("Next", "", self._go_on)
        self.activity = Activity(context.state.jobs, context.state.jobs.cancel_current)
        footer = row(self.need, self.activity, self.back, self.next)
        footer.setStretch(0, 1)
        self.recovery = self._recovery()
        body = QWidget()
        body.setLayout(
            row(self.step_list, column(self.recovery, self.pages, footer, spacing=8), margins=(8, 0, 8, 8), spacing=8)
        )
        self.setCentralWidget(body)
        self.commands = self._commands()

        state.failed.connect(self._show_error)
        state.said.connect(self._say)
        state.autosave.failed.connect(self._warn)
        state.choice_needed.connect(self._ask)
        for cell in (state.work, state.survey, state.surveying, state.kept, state.gsf_file, theme.colours):
            cell.changed.connect(self._draw)
        for verdict in (state.judging.lot, state.judging.limits, state.judging.trouble):
            verdict.changed.connect(self._draw)
        context.close_guards.append(self.close)
        self._draw()

    def go_to(self, page: QWidget) -> None:
        self.pages.setCurrentWidget(page)

    def resume(self, path: Path) -> None:
        if self._may_discard(lambda: self.resume(path)):
            self.go_to(self.spots_page)
            self.state.resume(path)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_discard(self.close):
            return event.ignore()
        self.state.stop()
        self.state.autosave.finish()
        # The main window may be going through this very list.
        self._context.close_guards = [guard for guard in self._context.close_guards if guard != self.close]

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        if paths[0].name.lower().endswith(WORK_SUFFIX):
            self.resume(paths[0])
        elif paths[0].name.lower().endswith(".gsf.h5"):
            self.go_to(self.fit_page)
            self.state.add_gsf(paths[0])
        else:
            self.go_to(self.spots_page)
            self.state.add_frames(paths)

    def _recovery(self) -> QFrame:
        """Offers the newest work that a crash left behind."""
        bar, copies = QFrame(), left_behind()

        def recover() -> None:
            if self._may_discard(recover):
                self.go_to(self.spots_page)
                self.state.recover(copies[0])
                bar.hide()

        def discard() -> None:
            copies[0].unlink(missing_ok=True)
            bar.hide()

        self.recover = button("Recover it", "Go on with that work.", recover)
        text = label(f"A calibration of {copies[0].name.split()[0]} was left unsaved." if copies else "")
        bar.setLayout(row(text, STRETCH, self.recover, button("Delete it", "", discard), margins=(10, 4, 6, 4)))
        bar.setProperty("role", "notice")
        if not copies:
            bar.hide()
        return bar

    def _commands(self) -> dict[str, QAction]:
        bar = self.addToolBar("Calibration")
        bar.setMovable(False)
        bar.toggleViewAction().setVisible(False)
        commands = {}
        for title, key, tip, slot in (
            ("New", "Ctrl+N", "Start from nothing", self._new),
            ("Resume…", "Ctrl+O", "Open unfinished work", self._resume),
            ("Save the work…", "Ctrl+S", "Keep the frames, edits and fits, to go on later", self._save_work),
            ("Undo", "Ctrl+Z", "Undo the last edit", self.state.work.undo),
            ("Redo", "Ctrl+Shift+Z", "Redo it", self.state.work.redo),
        ):
            if title == "Undo":
                bar.addSeparator()
            commands[title] = bar.addAction(title)
            commands[title].setShortcut(QKeySequence(key))
            commands[title].setToolTip(plain_tip(f"{tip} ({key})."))
            commands[title].triggered.connect(slot)
        return commands

    def _draw(self) -> None:
        steps, index = self.state.steps, self.pages.currentIndex()
        self.step_list.show_steps(steps, index)
        self.need.setText(steps[index].need)
        set_role(self.need, "warning" if steps[index].blocks or steps[index].wrong else "")
        self.back.setEnabled(index > 0)
        self.next.setEnabled(not steps[index].blocks)
        self.next.setText("Next" if index + 1 < len(steps) else "Close")
        self.commands["Undo"].setEnabled(self.state.work.can_undo)
        self.commands["Redo"].setEnabled(self.state.work.can_redo)
        self.setWindowModified(self.state.unsaved)

    def _go_on(self) -> None:
        if self.pages.currentWidget() is self.qualify_page:
            self.close()
        else:
            self.pages.setCurrentIndex(self.pages.currentIndex() + 1)

    def _say(self, text: str) -> None:
        self.need.setText(text)
        set_role(self.need, "good")

    def _warn(self, text: str) -> None:
        self.need.setText(text)
        set_role(self.need, "warning")

    def _ask(self, question: ChoiceNeeded, answer: Callable[[str], object]) -> None:
        dialog = QInputDialog(self)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setWindowTitle("Reading the frames")
        text = f"{Path(question.path).name} can be read in several ways. Choose the {question.option} of the frames:"
        dialog.setLabelText(plain_tip(text))
        dialog.setComboBoxItems(question.choices)
        dialog.textValueSelected.connect(answer)
        dialog.open()

    def _show_error(self, error: BaseException, doing: str) -> None:
        if self.error_box:
            self.error_box.close()
        self.error_box = show_error(self, error, doing)
        self.error_box.finished.connect(self._forget_error)

    def _forget_error(self) -> None:
        self.error_box = None

    def _may_discard(self, again: Callable[[], object]) -> bool:
        """If the user saves instead, `again` is called once the file is written."""
        text = "This calibration has work that is not saved."
        return not self.state.unsaved or confirm(self, text, "Discard it", lambda: self._save_work(then=again))

    def _new(self) -> None:
        if self._may_discard(self._new):
            self.state.begin(Work())

    def _resume(self) -> None:
        if self._may_discard(self._resume) and (path := ask_file(self, "Resume a calibration", _WORK_FILES)):
            self.state.resume(path)

    def _save_work(self, *, then: Callable[[], object] = lambda: None) -> None:
        if path := ask_save_file(self, "Save the work", self.state.work.value.file_stem + WORK_SUFFIX, _WORK_FILES):
            self.state.save_work(path, then)


def _work_from(app: AppState) -> Work:
    """Begin with the open capture's sensor, and with the GSF in use as the first fit."""
    work = Work().with_sensor(stored_sensor(app.capture) if app.capture else None)
    if (chosen := app.gsf.value) and work.shape in (None, chosen.gsf.shape):
        work = work.with_fit(Fit(as_stored(chosen.gsf), file_name=chosen.title))
    return work
