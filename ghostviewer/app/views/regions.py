"""Ghost counts, and statistics of any layer, over the drawn regions."""

from dataclasses import replace

from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.inspector import Inspector
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.basic import STRETCH, Choice, Table, column, label, tool_button
from ghostviewer.core.analysis.counts import MEANINGS, counts_of
from ghostviewer.core.analysis.regions import Region, ignored_pixels, statistics
from ghostviewer.core.model.arrays import Floats
from ghostviewer.display.layers import LAYERS
from ghostviewer.display.picture import short_number

_GHOSTS = {"Ghost\npoints": MEANINGS["ghost_points"], "Ghost\nechoes": MEANINGS["ghost_echoes"]}
_FIGURES = {
    "Pixels": "The pixels that have a value.",
    "Mean": "In the layer's unit.",
    "Median": "In the layer's unit.",
    "SD": "The standard deviation, in the layer's unit.",
    "Min": "In the layer's unit.",
    "Max": "In the layer's unit.",
}


class RegionsPanel(Panel):
    def __init__(self, state: AppState, inspector: Inspector) -> None:
        super().__init__(state, inspector)
        titles = {
            name: f"{layer.title} ({layer.unit})" if layer.unit else layer.title for name, layer in LAYERS.items()
        }
        self.layer = Choice(titles, "The layer to take statistics of.")
        self.layer.show_value("range")
        self.layer.chosen.connect(lambda _: self.redraw_soon(self._draw))
        self.ignore = tool_button(
            "Ignore",
            "Leave the region out of metrics and the cloud. It still casts glare.",
            self._ignore,
            checkable=True,
        )
        self.remove = tool_button("Remove", "Remove the selected region.", self._remove)
        self.controls = [self.layer, STRETCH, self.ignore, self.remove]
        self.table = Table({})
        self.table.itemSelectionChanged.connect(self._draw_buttons)
        self.hint = label("In a map, Shift and drag draws a rectangle. Shift+R starts a polygon.", "muted", wrap=True)
        self.setLayout(column(self.table, self.hint, margins=(10, 0, 10, 6), spacing=4))
        self.follow(self._draw, state.shown, state.regions)

    @property
    def _selected(self) -> Region | None:
        rows, regions = self.table.selectionModel().selectedRows(), self.state.regions.value
        return regions[rows[0].row() - 1] if rows and 0 < rows[0].row() <= len(regions) else None

    def _draw(self) -> None:
        shown, regions, layer = self.state.shown.value, self.state.regions.value, LAYERS[self.layer.value]
        values = layer.values(shown.result, None, shown.frame.truth) if shown and shown.result else None
        parts: list[Floats | None] = [None] * (len(regions) + 1)
        ghosts = [["-", "-"]] * len(parts)
        if shown and (result := shown.result):
            counted = ~ignored_pixels(regions, *result.status.shape)
            masks = [counted, *(each.mask(*counted.shape) & (counted | each.ignored) for each in regions)]
            parts = [None if values is None else values[mask] for mask in masks]
            if result.echo_glare is not None:
                counts = [counts_of(result, mask) for mask in masks]
                ghosts = [[f"{each.ghost_points:,}", f"{each.ghost_echoes:,}"] for each in counts]
        names = ["Frame", *(region.name + (" (out)" if region.ignored else "") for region in regions)]
        if layer.categories:
            headings = {each.title.split()[0]: f"Pixels: {each.title.lower()}." for each in layer.categories}
            figures = [
                ["-" if part is None else f"{int((part == each.code).sum()):,}" for each in layer.categories]
                for part in parts
            ]
        else:
            headings, figures = _FIGURES, [_figures(part) for part in parts]
        chosen = len(regions) if len(names) > self.table.rowCount() else self.table.currentRow()
        self.table.set_headings(
            {"Region": "One that is ignored is marked (out), and its pixels count in no other line."}
            | _GHOSTS
            | headings
        )
        self.table.fill([[name, *pair, *line] for name, pair, line in zip(names, ghosts, figures, strict=True)])
        if regions:
            self.table.selectRow(min(chosen, len(regions)))
        self._draw_buttons()

    def _draw_buttons(self) -> None:
        region = self._selected
        self.ignore.setEnabled(region is not None)
        self.ignore.setChecked(region is not None and region.ignored)
        self.remove.setEnabled(region is not None)

    def _ignore(self) -> None:
        chosen, regions = self._selected, self.state.regions
        regions.set(
            tuple(replace(each, ignored=not each.ignored) if each is chosen else each for each in regions.value)
        )

    def _remove(self) -> None:
        chosen = self._selected
        self.state.regions.set(tuple(each for each in self.state.regions.value if each is not chosen))


def _figures(values: Floats | None) -> list[str]:
    found = None if values is None else statistics(values)
    if found is None:
        return ["-" if values is None else "0"] + ["-"] * 5
    figures = found.mean, found.median, found.deviation, found.least, found.most
    return [f"{found.count:,}", *(short_number(figure, 4) for figure in figures)]
