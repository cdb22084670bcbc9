"""The command table as menus, keys and a toolbar."""

from functools import partial

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QToolBar, QWidget

from ghostviewer.app.commands.table import COMMANDS, MENUS, RECENT_FILES, TOOLBAR, Command, Entry
from ghostviewer.app.context import Context
from ghostviewer.app.panels.table import DEFAULT_PANELS, PANELS
from ghostviewer.app.session.folders import recent_files
from ghostviewer.app.widgets.basic import ElidedLabel, label, row, tool_button
from ghostviewer.app.widgets.icons import set_icon


class CommandBars(QObject):
    def __init__(self, context: Context) -> None:
        super().__init__(context.window)
        self._context, window, state = context, context.window, context.state
        self.actions = {name: self._action_for(command) for name, command in COMMANDS.items()}
        self.recent_menu = QMenu(RECENT_FILES, window)
        self.recent_menu.aboutToShow.connect(self._fill_recent)
        for title, entries in MENUS.items():
            self._fill(window.menuBar().addMenu(title), entries)

        self.toolbar = QToolBar("Toolbar", movable=False)
        self.toolbar.setIconSize(QSize(16, 16))
        self.toolbar.toggleViewAction().setVisible(False)
        self.toolbar.addActions([self.actions[name] for name in TOOLBAR])
        self.toolbar.addSeparator()
        self.panel_buttons = {
            name: tool_button(
                info.title, f"{info.help} ({info.key})", partial(self._toggle_panel, name), checkable=True
            )
            for name, info in PANELS.items()
            if name not in DEFAULT_PANELS
        }
        for button in self.panel_buttons.values():
            self.toolbar.addWidget(button)
        self.subject, self.simulated = ElidedLabel(align=Qt.AlignmentFlag.AlignRight), label("Simulated data", "badge")
        self.simulated.setToolTip("This capture was made by a simulator, not measured.")
        about = QWidget()
        about.setLayout(row(self.subject, self.simulated, margins=(8, 1, 0, 1), spacing=10))
        self.toolbar.addWidget(about)
        window.addToolBar(self.toolbar)

        cells = state.gsf, state.settings, state.shown, state.pins, state.tool, state.histogram_style, state.theme
        for cell in cells:
            cell.changed.connect(self.update_actions)
        state.document.watch(self._show_document)
        context.dock_area.arrangement_changed.connect(self._show_panels)

    def update_actions(self) -> None:
        state = self._context.state
        for name, action in self.actions.items():
            command = COMMANDS[name]
            action.setEnabled(command.needs is None or bool(command.needs(state)))
            if command.checked:
                action.setChecked(bool(command.checked(state)))

    def _action_for(self, command: Command) -> QAction:
        action = QAction(command.title, self._context.window, checkable=command.checked is not None)
        action.setShortcut(QKeySequence(command.key))
        key = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(command.title.replace("&", "").rstrip("…") + (f" ({key})" if key else ""))
        if command.icon:
            set_icon(action, command.icon)
            action.setIconVisibleInMenu(False)
        action.triggered.connect(lambda: self._context.request(command.name))
        return action

    def _fill(self, menu: QMenu, entries: list[Entry]) -> None:
        for entry in entries:
            if entry is None:
                menu.addSeparator()
            elif isinstance(entry, Command):
                menu.addAction(self.actions[entry.name])
            elif RECENT_FILES in entry:
                menu.addMenu(self.recent_menu)
            else:
                for title, inner in entry.items():
                    self._fill(menu.addMenu(title), inner)

    def _fill_recent(self) -> None:
        self.recent_menu.clear()
        for path in recent_files():
            action = self.recent_menu.addAction(str(path).replace("&", "&&"), partial(self._context.open_path, path))
            action.setEnabled(path.exists())
        if self.recent_menu.isEmpty():
            self.recent_menu.addAction("None yet").setEnabled(False)

    def _toggle_panel(self, name: str) -> None:
        if self._context.dock_area.docks[name].in_view:
            self._context.dock_area.docks[name].close()
        else:
            self._context.show_panel(name)
        self._show_panels()

    def _show_panels(self) -> None:
        for name, button in self.panel_buttons.items():
            button.setChecked(self._context.dock_area.docks[name].in_view)

    def _show_document(self) -> None:
        document = self._context.state.document.value
        self.simulated.setVisible(bool(document and document.capture.simulated))
        if document:
            capture, size = document.capture, " x ".join(map(str, document.capture.sensor.shape))
            frames = f"{len(capture):,} frames" if len(capture) > 1 else ""
            self.subject.setText("  ·  ".join(filter(None, (document.title, capture.sensor.name, size, frames))))
            title = document.title.replace("[*]", "[*][*]") + (" (simulated)" if capture.simulated else "")
            self._context.window.setWindowTitle(f"{title} - ghostviewer")
        self.update_actions()
