"""The panels in their docks. Each is built when it is first shown."""

from importlib import import_module

from PySide6.QtCore import QByteArray, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QWidget

from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.panels.table import DEFAULT_PANELS, PANELS, PanelInfo
from ghostviewer.app.session.inspector import Inspector
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.basic import label, row, tool_button

_LAYOUT_VERSION = 1
_TIMELINE_LINES = 14
_MOST_ZONES_OFFERED = 64
_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
_SPLITS = ("maps", "histogram", _DOWN), ("maps", "cloud", _ACROSS), ("histogram", "explanation", _ACROSS)
_SPLITS_FOR_ZONES = ("maps", "histogram", _ACROSS), ("histogram", "explanation", _DOWN)


class Dock(QDockWidget):
    """Its title bar also holds the panel's controls."""

    def __init__(self, info: PanelInfo, area: "DockArea") -> None:
        super().__init__(info.title, area)
        self.setObjectName(info.name)
        self.info, self.in_view = info, False
        self.panel: Panel | None = None
        self._area = area
        close = tool_button("Close", f"Close this panel. {info.key} brings it back.", self.close, icon="close")
        self._controls = row(spacing=4)
        title_bar = _plate()
        title_bar.setLayout(row(label(info.title, "heading"), self._controls, close, margins=(10, 3, 3, 3), spacing=8))
        self.setTitleBarWidget(title_bar)
        self.setWidget(_plate())
        self.visibilityChanged.connect(self._note_visibility)

    def build(self) -> Panel:
        if self.panel is None:
            module = import_module(f"ghostviewer.app.views.{self.info.name}")
            panel: Panel = getattr(module, f"{self.info.name.capitalize()}Panel")(
                self._area.state, self._area.inspector
            )
            self.panel = panel
            for control in panel.controls or [None]:
                if control is None:
                    self._controls.addStretch(1)
                else:
                    self._controls.addWidget(control)
            holder = self.widget()
            assert holder
            holder.setLayout(row(panel))
            panel.set_in_view(self.in_view)
        return self.panel

    def _note_visibility(self, in_view: bool) -> None:
        self.in_view = in_view
        if self.panel:
            self.panel.set_in_view(in_view)
        elif in_view:
            self.build()
        self._area.arrangement_changed.emit()


class DockArea(QMainWindow):
    arrangement_changed = Signal()

    def __init__(self, state: AppState, inspector: Inspector) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self.setDockOptions(QMainWindow.DockOption.AllowNestedDocks | QMainWindow.DockOption.AllowTabbedDocks)
        self.setContentsMargins(5, 0, 5, 0)
        self.state, self.inspector = state, inspector
        self.docks = {name: Dock(info, self) for name, info in PANELS.items()}
        self._sized = self._for_zones = False
        self.reset_layout()
        state.document.changed.connect(self._offer_timeline)
        state.document.changed.connect(self._offer_zones)

    def show_panel(self, name: str) -> Panel:
        dock, beside = self.docks[name], self.docks.get(PANELS[name].beside)
        was_hidden = dock.isHidden()
        if was_hidden and beside and not beside.isHidden() and not beside.isFloating() and not dock.isFloating():
            self.tabifyDockWidget(beside, dock)
        panel = dock.build()
        dock.show()
        dock.raise_()
        if was_hidden and name == "timeline":
            self.resizeDocks([dock], [self._timeline_px], _DOWN)
        return panel

    def reset_layout(self) -> None:
        docks = self.docks
        for dock in docks.values():
            dock.setFloating(False)
            self.removeDockWidget(dock)
        self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, docks["parameters"])
        splits = ("parameters", "maps", _ACROSS), ("maps", "timeline", _DOWN)
        for first, second, direction in (*splits, *(_SPLITS_FOR_ZONES if self._for_zones else _SPLITS)):
            self.splitDockWidget(docks[first], docks[second], direction)
        if self._for_zones:
            self.tabifyDockWidget(docks["maps"], docks["cloud"])
        for name, dock in docks.items():
            if beside := PANELS[name].beside:
                self.tabifyDockWidget(docks[beside], dock)
        for name, dock in docks.items():
            dock.setVisible(name in DEFAULT_PANELS)
        if self._for_zones:
            self.show_panel("zones")
        self._offer_timeline()
        self._share_space()

    def saved_layout(self) -> str:
        return bytes(self.saveState(_LAYOUT_VERSION).toBase64().data()).decode()

    def restore_layout(self, layout: str) -> None:
        """One that cannot be read changes nothing."""
        if layout and self.restoreState(QByteArray.fromBase64(layout.encode()), _LAYOUT_VERSION):
            self._sized = True

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if not self._sized:
            self._sized = True
            self._share_space()

    def _share_space(self) -> None:
        line = self.fontMetrics().height()
        side = min(16 * line, self.width() // 5)
        width, height = self.width() - side, self.height()
        usual = (
            (("parameters", "maps", "cloud"), (side, 0.54 * width, 0.46 * width), _ACROSS),
            (("histogram", "explanation"), (0.54 * width, 0.46 * width), _ACROSS),
            (("maps", "histogram", "timeline"), (0.66 * height, 0.34 * height, self._timeline_px), _DOWN),
        )
        for_zones = (
            (("parameters", "zones", "histogram"), (side, 0.64 * width, 0.36 * width), _ACROSS),
            (("histogram", "explanation"), (0.45 * height, 0.55 * height), _DOWN),
            (("zones", "timeline"), (height, _TIMELINE_LINES * line), _DOWN),
        )
        for names, sizes, direction in for_zones if self._for_zones else usual:
            self.resizeDocks([self.docks[name] for name in names], [int(size) for size in sizes], direction)

    @property
    def _timeline_px(self) -> int:
        return max(_TIMELINE_LINES * self.fontMetrics().height(), self.height() // 4)

    def _offer_zones(self) -> None:
        """A few dots tell nothing, so a small sensor has a layout of its own."""
        capture = self.state.capture
        small = capture is not None and capture.sensor.rows * capture.sensor.cols <= _MOST_ZONES_OFFERED
        if small != self._for_zones:
            self._for_zones = small
            self.reset_layout()

    def _offer_timeline(self) -> None:
        if len(self.state.capture or ()) > 1:
            self.show_panel("timeline")
        else:
            self.docks["timeline"].hide()


def _plate() -> QWidget:
    plate = QWidget()
    plate.setProperty("role", "panel")
    return plate
