"""The result against another: side by side, under a wipe, or as a difference."""

import numpy as np
from PySide6.QtCore import Qt

from ghostviewer.app.panels.linked_map import MapLink, TitledMap
from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.inspector import Inspector
from ghostviewer.app.session.shown import Shown
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.basic import STRETCH, Choice, Table, column, label, menu_button, row
from ghostviewer.app.widgets.change_table import ChangeTable
from ghostviewer.app.widgets.reference_menu import fill_reference_menu
from ghostviewer.core.analysis.comparison import Comparison
from ghostviewer.core.analysis.metrics import WRONG_M, Score
from ghostviewer.core.analysis.obstacles import ObstacleScore
from ghostviewer.core.analysis.regions import ignored_pixels
from ghostviewer.core.analysis.score_figures import OBSTACLE_FIGURES
from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.result import Result
from ghostviewer.display.layers import Category
from ghostviewer.display.picture import MapChoice, Picture, paint, picture_of, picture_of_values, plain_layer
from ghostviewer.workflows.session.comparing import Compared, judged

_MODES = {"side": "Side by side", "wipe": "Wipe", "difference": "Difference"}
_DIFFERENCE = plain_layer("This result less the other", "m", "coolwarm", "diverging")
_ONLY_OURS, _ONLY_THEIRS = Category(0, "Only this result", "#009e73"), Category(1, "Only the other", "#e69f00")
_COLUMNS = {
    "": "",
    "Points": "Pixels that have a range.",
    "False": f"Ranges more than {WRONG_M} m from the truth, or where there is no surface.",
    "Dropped": "Surfaces that have no range.",
    "RMSE m": "Root mean square error of the ranges, in metres.",
    "Within 1 %": "The share of surfaces ranged to within 1 %.",
}
_OURS = "This result"


class ComparePanel(Panel):
    def __init__(self, state: AppState, inspector: Inspector) -> None:
        super().__init__(state, inspector)
        choose, self.menu = menu_button("Compare with", "Another method, parameter set, GSF, capture or tool.")
        self.menu.aboutToShow.connect(lambda: fill_reference_menu(self.menu, state, self))
        self.mode = Choice(_MODES, "How the two are shown, here and in the cloud.")
        self.mode.chosen.connect(state.compare_mode.set)
        self.controls = [choose, STRETCH, self.mode]
        self.other_map, self.map = TitledMap(), TitledMap()
        self.summary, self.table = label(wrap=True), Table(_COLUMNS)
        self.obstacles = Table({"": ""} | {figure.title: figure.help for figure in OBSTACLE_FIGURES})
        for table in (self.table, self.obstacles):
            table.setSelectionMode(Table.SelectionMode.NoSelection)
            table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.comparison: Comparison | None = None
        self.change = ChangeTable(state)
        layout = column(
            row(self.other_map, self.map),
            self.change,
            self.summary,
            self.obstacles,
            self.table,
            margins=(10, 0, 6, 6),
            spacing=4,
        )
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self._link = MapLink(self, [self.other_map, self.map])
        self.follow(self._draw, state.shown, state.compare_mode, state.regions)
        self.follow(self.change.refresh, state.shown, state.reference, state.regions)

    def _draw(self) -> None:
        shown, mode = self.state.shown.value, self.state.compare_mode.value
        self.mode.show_value(mode)
        if shown is None or shown.result is None:
            return self._draw_nothing(self.waiting_message())
        if shown.compared is None:
            return self._draw_nothing("Choose what to compare this result with, in the menu above.")
        compared, result = shown.compared, shown.result
        if compared.range_m is None:
            return self._draw_nothing(compared.problem)
        ours = picture_of(result, MapChoice("range"))
        assert ours
        theirs = picture_of(compared.result, MapChoice("range", levels=ours.scale.levels)) if compared.result else None
        theirs = theirs or picture_of_values(compared.range_m, ours.scale.layer, ours.scale.levels)
        self.other_map.setVisible(mode == "side")
        self.other_map.show_picture(theirs, title=compared.reference.title)
        if mode == "difference":
            self.map.show_picture(_difference(result.range_m, compared.range_m))
        else:
            self.map.show_picture(ours, title=_OURS if mode == "side" else "Range")
        if mode == "wipe":
            self.map.view.show_wipe(theirs, ours, (compared.reference.title, _OURS))
        self._draw_metrics(shown, result, compared, compared.range_m)

    def _draw_nothing(self, message: str) -> None:
        self.map.show_picture(None, message)
        self.other_map.hide()
        self._hide_metrics()

    def _hide_metrics(self) -> None:
        self.comparison = None
        for widget in (self.summary, self.obstacles, self.table):
            widget.hide()

    def _draw_metrics(self, shown: Shown, result: Result, compared: Compared, other_m: Floats) -> None:
        if compared.reference.earlier:  # Its pixels saw another moment, so only figures of the whole compare.
            return self._hide_metrics()
        verdict = judged(result, compared, shown.frame.truth, ignored_pixels(self.state.regions.value, *other_m.shape))
        found, title = verdict.comparison, verdict.title
        self.comparison = found
        self.summary.setText(verdict.sentence)
        sides = zip((title, _OURS), found.points, found.scores or (None, None), strict=True)
        self.table.fill([[name, f"{points:,}", *_score_cells(score)] for name, points, score in sides])
        self.table.fit_height()
        if found.obstacles:
            by_side = zip((title, _OURS), found.obstacles, strict=True)
            self.obstacles.fill([[name, *_obstacle_cells(score)] for name, score in by_side])
            self.obstacles.fit_height()
        self.obstacles.setVisible(found.obstacles is not None)
        self.summary.show()
        self.table.show()


def _difference(ours_m: Floats, other_m: Floats) -> Picture:
    picture = picture_of_values(ours_m - other_m, _DIFFERENCE)
    extras = paint(picture.colours, np.isfinite(ours_m) & np.isnan(other_m), _ONLY_OURS)
    extras += paint(picture.colours, np.isnan(ours_m) & np.isfinite(other_m), _ONLY_THEIRS)
    return Picture(picture.values, picture.colours, picture.scale.with_extras(extras))


def _obstacle_cells(score: ObstacleScore) -> list[str]:
    return [figure.cell(score).replace("%", " %") for figure in OBSTACLE_FIGURES]


def _score_cells(score: Score | None) -> list[str]:
    if score is None:
        return ["-"] * 4
    rmse = "-" if score.rmse_m is None else f"{score.rmse_m:.3f}"
    within = "-" if score.delta1 is None else f"{score.delta1 * 100:.1f} %"
    return [f"{score.false_points:,}", f"{score.dropped:,}", rmse, within]
