"""Commands that change what is looked at, and how."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from ghostviewer.app.context import Context
from ghostviewer.app.session.folders import preferences
from ghostviewer.app.views.cloud import CloudPanel
from ghostviewer.app.views.timeline import TimelinePanel
from ghostviewer.app.widgets.errors import log_path
from ghostviewer.workflows.session.view_state import Viewport

_TOOL_HINTS = {
    "region": "Drag out a region in a map.",
    "polygon": "Click a region's corners in a map, and then the first again.",
    "ruler": "Click two points in the cloud.",
}


def quit_app(context: Context) -> None:
    context.window.close()


def show_panel(context: Context, name: str) -> None:
    context.show_panel(name)


def reset_layout(context: Context) -> None:
    context.dock_area.reset_layout()


def set_theme(context: Context, name: str) -> None:
    preferences().setValue("theme", name)
    context.state.theme.set(name)


def swap_stage(context: Context) -> None:
    style = context.state.cloud_style
    style.set(replace(style.value, stage="after" if style.value.stage == "before" else "before"))


def cycle_ghosts(context: Context) -> None:
    style = context.state.cloud_style
    mode = style.value.ghosts
    style.set(
        replace(
            style.value, ghosts="hidden" if mode == "highlighted" else "shown" if mode == "hidden" else "highlighted"
        )
    )


def look(context: Context, view: str) -> None:
    cloud = context.show_panel("cloud")
    assert isinstance(cloud, CloudPanel)
    cloud.look_from(view)


def fit(context: Context) -> None:
    context.state.viewport.set(Viewport())
    context.state.camera.set(None)


def toggle_log(context: Context) -> None:
    style = context.state.histogram_style
    style.set(replace(style.value, log=not style.value.log))


def toggle_tool(context: Context, name: Any) -> None:
    state = context.state
    state.tool.set("select" if state.tool.value == name else name)
    if state.tool.value == name:
        state.said.emit(_TOOL_HINTS[name])


def toggle_playing(context: Context) -> None:
    timeline = context.show_panel("timeline")
    assert isinstance(timeline, TimelinePanel)
    timeline.toggle_playing()


def step_frame(context: Context, step: int) -> None:
    context.state.go_to_frame(context.state.frame_index.value + step)


def show_log(context: Context) -> None:
    context.state.said.emit(f"The log is {log_path()}")
    QDesktopServices.openUrl(QUrl.fromLocalFile(log_path()))
