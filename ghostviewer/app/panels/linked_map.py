"""A map that shares the app's selection, pan and zoom."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.basic import ElidedLabel, column, label, row
from ghostviewer.app.widgets.maps.colour_bar import ColourBar
from ghostviewer.app.widgets.maps.map_view import MapView, Marks
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.explain.pixel import counted, leading_slot
from ghostviewer.display.layers import EchoChoice
from ghostviewer.display.picture import Picture
from ghostviewer.workflows.session.view_state import Pixel

_HEADING_LINES = 19
"""The room that a heading and its read-out need, in heights of a line."""


class TitledMap(QWidget):
    """A map with a heading, a read-out of one value, and a colour bar."""

    def __init__(self, *heading: QWidget, view: MapView | None = None, adjustable: bool = False) -> None:
        super().__init__()
        self.view = view or MapView()
        self.bar = ColourBar(adjustable=adjustable)
        self.title = label()
        self.title.setMinimumWidth(1)
        self.readout = ElidedLabel(align=Qt.AlignmentFlag.AlignRight)
        self.echo: EchoChoice | None = None
        """The echo of each pixel that it shows, which a click then means."""
        self._pixel: Pixel | None = None
        top = row(*(heading or [self.title]), self.readout, margins=(0, 0, 4, 0), spacing=0)
        self.aspect, self._block = 4 / 3, QWidget(self)
        self._body = row(self.view, self.bar, spacing=4)
        self._block.setLayout(column(top, self._body, spacing=1))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(130, 80)
        self.view.hovered.connect(self.read_out)

    def show_picture(self, picture: Picture | None, message: str = "", title: str = "") -> None:
        self.view.show_picture(picture, message)
        self.bar.show_scale(picture.scale if picture else None)
        unit = picture.scale.layer.unit if picture else ""
        title = title or (picture.scale.layer.title if picture else "")
        self.title.setText(f"{title} ({unit})" if unit else title)
        self.read_out(self._pixel)
        if picture:
            self.aspect = picture.values.shape[1] / len(picture.values)
        self._fit_block()

    def sizeHint(self) -> QSize:
        return QSize(300, 220)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_block()

    def _fit_block(self) -> None:
        """Keep the heading and the bar against the picture, whatever its shape."""
        block, layout = self.rect(), self._block.layout()
        if self.view.keeps_aspect and layout and (top := layout.itemAt(0)):
            across, down = self.bar.width() + 4, top.sizeHint().height() + 1
            height = min(self.height() - down, round((self.width() - across) / self.aspect))
            needed = round(height * self.aspect) + across
            width = min(max(needed, _HEADING_LINES * self.fontMetrics().height()), self.width())
            self._body.setContentsMargins(0, 0, max(width - needed, 0), 0)
            block.setSize(QSize(width, max(height, 45) + down).boundedTo(self.size()))
            block.moveTo((self.width() - block.width()) // 2, (self.height() - block.height()) // 2)
        self._block.setGeometry(block)

    def read_out(self, pixel: Pixel | None) -> None:
        picture, self._pixel = self.view.picture, pixel
        if picture and pixel and pixel.row < len(picture.values) and pixel.col < picture.values.shape[1]:
            self.readout.setText(picture.scale.describe(float(picture.values[pixel.row, pixel.col])))
        else:
            self.readout.setText("")


class MapLink:
    """Ties maps of the whole frame to the state, both ways."""

    def __init__(self, panel: Panel, maps: list[TitledMap]) -> None:
        self._panel, self._maps = panel, maps
        state, inspector = panel.state, panel.inspector
        for each in maps:
            each.view.hovered.disconnect(each.read_out)
            each.view.hovered.connect(state.hovered.set)
            each.view.use_tool(state.tool.value)
            each.view.clicked.connect(partial(_select, state, each))
            each.view.pin_requested.connect(state.toggle_pin)
            each.view.viewport_changed.connect(state.viewport.set)
            each.view.region_drawn.connect(lambda region: _add_region(state, region))
            each.view.region_edited.connect(lambda region: _edit_region(state, region))
        panel.follow(self._show_pointer, state.hovered, state.selected)
        panel.follow(self._show_viewport, state.viewport, state.tool)
        marked = state.selected, state.pins, state.regions, state.selected_echoes, inspector.finding, inspector.ranking
        panel.follow(self._show_marks, *marked)

    def _show_pointer(self) -> None:
        state = self._panel.state
        for each in self._maps:
            each.view.show_hover(state.hovered.value)
            each.read_out(state.hovered.value or state.selected.value)

    def _show_viewport(self) -> None:
        for each in self._maps:
            each.view.use_tool(self._panel.state.tool.value)
            each.view.show_viewport(self._panel.state.viewport.value)

    def _show_marks(self) -> None:
        state, inspector = self._panel.state, self._panel.inspector
        finding, effect = inspector.current_finding, inspector.selected_effect
        sources = tuple(replace(source.box, name=text) for source, text in (finding.lit_sources if finding else ()))
        spotlight = None
        if finding and effect and effect.ghost_count:
            ghosts = effect.points if effect.point_count else effect.ghosts
            spotlight = np.asarray((ghosts | effect.source.mask(finding.result)).any(-1))
            text = (
                counted(effect.point_count, "ghost point")
                if effect.point_count
                else counted(effect.ghost_count, "ghost echo")
            )
            sources = (replace(sources[0], name=text),)
        track, echoes = inspector.follower.track, state.selected_echoes.value
        if track and echoes is not None and echoes.any():
            spotlight = np.asarray(echoes.any(-1))
            rows, cols = np.nonzero(spotlight)
            box = Region(int(rows.min()), int(cols.min()), int(rows.max()), int(cols.max()), track.name.capitalize())
            sources = (box, *(() if finding and finding.source else sources[:1]))
            if finding and finding.lit_sources:
                spotlight |= finding.lit_sources[0][0].mask(finding.result).any(-1)
        marks = Marks(state.selected.value, state.pins.value, state.regions.value, sources, spotlight)
        for each in self._maps:
            each.view.show_marks(marks)


def _select(state: AppState, clicked: TitledMap, pixel: Pixel) -> None:
    """A slot is another echo in the next frame, so it is named only if the explanation would lead with another."""
    if (result := state.result) and clicked.echo is not None:
        slots = {"best": result.best_echo, "brightest": result.brightest_echo}
        slot = clicked.echo if isinstance(clicked.echo, int) else int(slots[clicked.echo][pixel.row, pixel.col])
        if slot >= 0 and slot != leading_slot(result, pixel.row, pixel.col):
            pixel = replace(pixel, echo=slot)
    state.selected.set(pixel)


def _edit_region(state: AppState, edited: Region) -> None:
    state.regions.set(tuple(edited if each.name == edited.name else each for each in state.regions.value))


def _add_region(state: AppState, region: Region) -> None:
    state.add_region(region)
    state.tool.set("select")
    state.command_requested.emit("show.regions")
