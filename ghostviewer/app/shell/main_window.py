"""The main window: it holds the state, the panels and the commands together."""

import sys
from functools import partial
from importlib import import_module
from pathlib import Path

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QIcon
from PySide6.QtWidgets import QMainWindow, QMessageBox, QStackedWidget, QWidget

from ghostviewer.app.commands import opening
from ghostviewer.app.commands.leaving import when_free_to_leave
from ghostviewer.app.commands.table import COMMANDS
from ghostviewer.app.context import Context
from ghostviewer.app.panels.docks import DockArea
from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.folders import preferences
from ghostviewer.app.session.inspector import Inspector
from ghostviewer.app.session.state import AppState
from ghostviewer.app.shell.menu_bar import CommandBars
from ghostviewer.app.shell.notices import NoticeBar
from ghostviewer.app.shell.status_bar import StatusBar
from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.basic import column
from ghostviewer.app.widgets.choosing import confirm
from ghostviewer.app.widgets.errors import show_error
from ghostviewer.app.widgets.icons import recolour_icons
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.workflows.samples import ICON

_WINDOW_FRAME = QSize(12, 48)
"""Room for the title bar and the borders, whose size is not known until the window has been shown."""
_LARGEST_AT_FIRST = QSize(1600, 960)


class MainWindow(QMainWindow):
    closed = Signal()

    def __init__(self, theme_name: str = "") -> None:
        super().__init__()
        self.state = state = AppState(self)
        self.inspector = Inspector(state, self)
        self._work_is_settled = False
        self.error_box: QMessageBox | None = None
        state.theme.set(theme_name or str(preferences().value("theme", "system")))
        state.theme.watch(self._apply_theme)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)

        self.setWindowTitle("ghostviewer")
        self.setWindowIcon(QIcon(str(ICON)))
        self.setAcceptDrops(True)
        self.resize((self.screen().availableSize() - _WINDOW_FRAME).boundedTo(_LARGEST_AT_FIRST))
        self.notice_bar, self.dock_area = NoticeBar(state), DockArea(state, self.inspector)
        self._workbench, self._pages = QWidget(), QStackedWidget()
        layout = column(self.notice_bar, self.dock_area, spacing=0)
        layout.setStretch(1, 1)
        self._workbench.setLayout(layout)
        self._pages.addWidget(self._workbench)
        self.setCentralWidget(self._pages)
        self.status_bar = StatusBar(state)
        self.setStatusBar(self.status_bar)
        self.context = Context(state, self, self.dock_area, self.show_page, self.open_path, self.run, self.closed)
        state.when_free_to_leave = partial(when_free_to_leave, self.context)
        self.bars = CommandBars(self.context)

        self.dock_area.setFocus()  # Or the first button would have it, and look pressed.

        state.command_requested.connect(self.request)
        state.failed.connect(self.show_error)
        state.document.changed.connect(self.show_page)

    @property
    def settled(self) -> bool:
        """Whether all work is done and drawn."""
        panels = [dock.panel for dock in self.dock_area.docks.values() if dock.panel]
        idle = all(queue.idle for queue in self.state.queues)
        return idle and self.inspector.settled and all(panel.settled for panel in panels)

    def run(self, name: str) -> None:
        """Run a command of the table now."""
        command = COMMANDS[name]
        if command.needs is None or command.needs(self.state):
            command.resolve()(self.context, *command.arguments)
        self.bars.update_actions()

    def request(self, name: str) -> None:
        """Run a command once its module has been imported, which may take too long for this thread."""
        module = COMMANDS[name].module
        if module in sys.modules:
            self.run(name)
        else:
            self.state.lookups.submit("Starting", lambda _: import_module(module), lambda _: self.run(name))

    def open_path(self, path: Path, options: ImportOptions | None = None) -> None:
        """Open a capture, a folder of frames, a GSF or a workspace. If that fails, what was open stays open."""
        opening.open_path(self.context, path, options)

    def panel(self, name: str) -> Panel:
        return self.dock_area.docks[name].build()

    def show_panel(self, name: str) -> Panel:
        return self.context.show_panel(name)

    def show_page(self, page: QWidget | None = None) -> None:
        """Fill the window with `page`, or with the panels again. Opening a capture brings the panels back."""
        if page and self._pages.indexOf(page) < 0:
            self._pages.addWidget(page)
        self._pages.setCurrentWidget(page or self._workbench)

    def show_error(self, error: BaseException, doing: str = "") -> None:
        """The newest error replaces any still on show, so that a recurring one cannot bury the window."""
        if self.error_box:
            self.error_box.close()
        self.error_box = show_error(self, error, doing)
        self.error_box.finished.connect(self._forget_error)

    def shut_down(self) -> None:
        """Stop every thread, without asking."""
        if live := self.state.live.value:
            live.stop()
        for queue in self.state.queues:
            queue.cancel()
        for queue in self.state.queues:
            queue.close(30 if queue is self.state.jobs else 2)  # A job may have a half-written file to remove.

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.state.unsaved_work(None) and self.context.may_ask and not self._work_is_settled:
            event.ignore()
            return when_free_to_leave(self.context, None, self._close_without_asking)
        running = self.state.jobs.progress.value
        may_stop = running is None or confirm(self, f"This is still running: {running.text}", "Stop it and quit")
        if not (may_stop and all(guard() for guard in self.context.close_guards)):
            return event.ignore()
        self.hide()
        self.shut_down()
        self.closed.emit()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        opening.open_dropped(
            self.context, [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        )

    def _close_without_asking(self) -> None:
        self._work_is_settled = True
        self.close()
        self._work_is_settled = False

    def _forget_error(self) -> None:
        self.error_box = None

    def _apply_theme(self) -> None:
        theme.apply_theme(self.state.theme.value)
        recolour_icons(self)
