"""Four maps, each of any layer."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QWidgetAction

from ghostviewer.app.panels.linked_map import MapLink, TitledMap
from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.inspector import Inspector
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.basic import ElidedLabel, menu_button, tool_button
from ghostviewer.app.widgets.maps.colour_bar import LevelsEditor
from ghostviewer.app.widgets.menus import add_choices, echo_titles, layer_choices
from ghostviewer.display.colours import COLOUR_MAPS
from ghostviewer.display.layers import LAYERS
from ghostviewer.display.picture import MapChoice, picture_of, picture_of_values, plain_layer
from ghostviewer.workflows.session.view_state import Viewport

_WIDE_READOUT = "-0.000432"
_TOTAL_COUNTS = plain_layer("Sum over time", "counts", "grey", "log")


class MapCell(TitledMap):
    def __init__(self, state: AppState, number: int) -> None:
        self.button, self.menu = menu_button("", "")
        super().__init__(self.button, adjustable=True)
        self._state, self._number, self._headings = state, number, ("", "")
        self.menu.aboutToShow.connect(self._fill_menu)
        self.bar.levels_changed.connect(lambda levels: self._change(levels=levels))

    @property
    def choice(self) -> MapChoice:
        return self._state.maps.value[self._number]

    def draw(self, waiting: str) -> None:
        shown, choice = self._state.shown.value, self.choice
        layer = LAYERS[choice.layer]
        self.echo = choice.echo if layer.echo and choice.echo is not None else layer.echo
        if shown:
            self.aspect = shown.sensor.cols / shown.sensor.rows
        if shown and shown.result:
            picture = picture_of(shown.result, choice, shown.frame.truth)
            self.show_picture(picture, _why_missing(self._state, choice))
        elif shown and not self._number:
            layer = _TOTAL_COUNTS
            self.show_picture(picture_of_values(shown.frame.total_counts, layer))
        else:
            self.show_picture(None, waiting)
        echo = f", {echo_titles(8)[choice.echo].lower()}" if layer.echo and choice.echo is not None else ""
        unit = f" ({layer.unit})" if layer.unit else ""
        self._headings = f"{layer.title}{echo}{unit} ▾", f"{layer.title}{echo.removesuffix(' echo')} ▾"
        self._fit_heading()
        self.button.setToolTip(
            f"{layer.title}{echo}{unit}. {layer.help} Click to choose the layer, echo, colours and levels."
        )
        self.view.setAccessibleName(f"Map of {layer.title.lower()}")

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_heading()

    def _fit_heading(self) -> None:
        """The short form where the full one would crowd out the read-out."""
        full, short = self._headings
        needed = self.fontMetrics().horizontalAdvance(full + _WIDE_READOUT) + 20
        self.button.setText(full if needed <= self.width() or full.count(",") == 0 else short)

    def _change(self, **values: Any) -> None:
        self._choose(replace(self.choice, **values))

    def _choose(self, choice: MapChoice) -> None:
        maps = self._state.maps.value
        self._state.maps.set((*maps[: self._number], choice, *maps[self._number + 1 :]))

    def _fill_menu(self) -> None:
        choice, layer = self.choice, LAYERS[self.choice.layer]
        self.menu.clear()
        layer_choices(self.menu, self._state, choice.layer, lambda name: self._choose(MapChoice(name)))
        self.menu.addSeparator()
        if layer.echo:
            echoes, current = echo_titles(self._state.settings.value.echoes), choice.echo
            chosen = layer.echo if current is None else current
            add_choices(self.menu, echoes, chosen, lambda echo: self._change(echo=echo), submenu="Echo")
        if not layer.categories:
            names, chosen_map = {name: name.capitalize() for name in COLOUR_MAPS}, choice.colour_map or layer.colour_map
            add_choices(self.menu, names, chosen_map, lambda name: self._change(colour_map=name), submenu="Colours")
            if self.view.picture:
                self._add_levels(self.view.picture.scale.levels)

    def _add_levels(self, levels: tuple[float, float]) -> None:
        editor, action = LevelsEditor(levels), QWidgetAction(self.menu)
        editor.edited.connect(self.bar.levels_changed)
        editor.finished.connect(self.menu.close)
        action.setDefaultWidget(editor)
        self.menu.addAction(action)


class MapsPanel(Panel):
    def __init__(self, state: AppState, inspector: Inspector) -> None:
        super().__init__(state, inspector)
        self.cells = [MapCell(state, number) for number in range(len(state.maps.value))]
        grid = QGridLayout(self)
        grid.setContentsMargins(6, 0, 2, 6)
        grid.setHorizontalSpacing(4)
        grid.setVerticalSpacing(2)
        for number, cell in enumerate(self.cells):
            grid.addWidget(cell, *divmod(number, 2))
        self.setMinimumSize(300, 180)
        self.place = ElidedLabel()
        self.tool_buttons = {
            tool: tool_button(
                title, tip, partial(state.command_requested.emit, f"tool.{tool}"), icon=tool, checkable=True
            )
            for tool, title, tip in (
                ("region", "Draw a rectangle", "Drag out a region (R, or Shift and drag)."),
                ("polygon", "Draw a polygon", "Click a region's corners, and then the first again (Shift+R)."),
            )
        }
        fit = tool_button("Fit", "Show the whole frame (double-click a map).", self._fit, icon="fit")
        self.controls = [self.place, *self.tool_buttons.values(), fit]
        self.follow(self._draw, state.shown, state.maps, state.preview.queue.progress, state.loading.progress)
        self.follow(self._draw_controls, state.hovered, state.selected, state.tool)
        self._link = MapLink(self, list(self.cells))
        self._drawn: dict[int, object] = {}
        state.shown.changed.connect(lambda: self._drawn.clear())

    def _draw(self) -> None:
        for number, cell in enumerate(self.cells):
            content = cell.choice, "" if self.state.result else self.waiting_message()
            if content != self._drawn.get(number):
                self._drawn[number] = content
                cell.draw(content[1])

    def _draw_controls(self) -> None:
        self.place.setText(str(self.state.hovered.value or self.state.selected.value or ""))
        for tool, button in self.tool_buttons.items():
            button.setChecked(self.state.tool.value == tool)

    def _fit(self) -> None:
        self.state.viewport.set(Viewport())


def _why_missing(state: AppState, choice: MapChoice) -> str:
    layer, result = LAYERS[choice.layer], state.result
    if layer.needs_truth:
        return "This capture has no truth."
    if result and result.echo_flux is not None and state.gsf.value is None:
        return f"{layer.title} needs a GSF."
    return f"The {result.settings.method if result else ''} method gives no {layer.title.lower()}."
