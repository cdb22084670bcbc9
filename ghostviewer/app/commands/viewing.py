"""Commands that change what is looked at, and how."""

from dataclasses import replace
from typing import Literal

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from ghostviewer.app.session.folders import preferences
from ghostviewer.app.shell.errors import log_path
from ghostviewer.app.shell.main_window import MainWindow
from ghostviewer.app.views.cloud import CloudPanel
from ghostviewer.app.views.timeline import TimelinePanel
from ghostviewer.workflows.session.view_state import Viewport


def quit_app(window: MainWindow) -> None:
    window.close()


def show_panel(window: MainWindow, name: str) -> None:
    window.show_panel(name)


def reset_layout(window: MainWindow) -> None:
    window.dock_area.reset_layout()


def set_theme(window: MainWindow, name: str) -> None:
    preferences().setValue("theme", name)
    window.state.theme.set(name)


def swap_stage(window: MainWindow) -> None:
    style = window.state.cloud_style
    style.set(replace(style.value, stage="after" if style.value.stage == "before" else "before"))


def cycle_ghosts(window: MainWindow) -> None:
    style = window.state.cloud_style
    mode = style.value.ghosts
    style.set(
        replace(
            style.value, ghosts="hidden" if mode == "highlighted" else "shown" if mode == "hidden" else "highlighted"
        )
    )


def look(window: MainWindow, view: str) -> None:
    cloud = window.show_panel("cloud")
    assert isinstance(cloud, CloudPanel)
    cloud.look_from(view)


def fit(window: MainWindow) -> None:
    window.state.viewport.set(Viewport())
    window.state.camera.set(None)


def toggle_log(window: MainWindow) -> None:
    style = window.state.histogram_style
    style.set(replace(style.value, log=not style.value.log))


def toggle_tool(window: MainWindow, name: Literal["region", "ruler"]) -> None:
    state = window.state
    state.tool.set("select" if state.tool.value == name else name)
    if state.tool.value == name:
        state.said.emit("Drag out a region in a map." if name == "region" else "Click two points in the cloud.")


def toggle_playing(window: MainWindow) -> None:
    timeline = window.show_panel("timeline")
    assert isinstance(timeline, TimelinePanel)
    timeline.toggle_playing()


def step_frame(window: MainWindow, step: int) -> None:
    window.state.go_to_frame(window.state.frame_index.value + step)


def show_log(window: MainWindow) -> None:
    window.state.said.emit(f"The log is {log_path()}")
    QDesktopServices.openUrl(QUrl.fromLocalFile(log_path()))
