"""The frame's glare sources, worst first."""

from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.inspector import Inspector
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.basic import ElidedLabel, Table, column, label
from ghostviewer.core.analysis.counts import MEANINGS
from ghostviewer.core.explain.fit import explain_fit

_COLUMNS = {
    "Source": "Bright echoes that lie together at one range. One at the edge may go on outside the frame.",
    "Ghost points": MEANINGS["ghost_points"],
    "Echoes": "All the ghost echoes, however faint, that owe more to this source than to any other.",
    "Row, col": "Of its middle.",
    "Range m": "Its corrected range, in metres.",
    "Pixels": "How many pixels it covers.",
}


class SourcesPanel(Panel):
    def __init__(self, state: AppState, inspector: Inspector) -> None:
        super().__init__(state, inspector)
        self.summary, self.fit = ElidedLabel(), label(role="muted", wrap=True)
        self.controls = [self.summary]
        self.table = Table(_COLUMNS)
        self.table.itemSelectionChanged.connect(self._jump)
        self.setLayout(column(self.table, self.fit, margins=(10, 0, 10, 6), spacing=4))
        self.follow(self._draw, state.shown, inspector.ranking)
        self.follow(self._show_selection, inspector.ranking, inspector.finding)

    def set_in_view(self, in_view: bool) -> None:
        super().set_in_view(in_view)
        self.inspector.ranking_wanted.set(in_view)

    def _draw(self) -> None:
        result, ranking = self.state.result, self.inspector.ranking.value
        effects = ranking.effects if ranking else ()
        if result is None:
            self.summary.setText(self.waiting_message())
        elif result.glare_model is None:
            self.summary.setText("These need a GSF, and a method that predicts glare.")
        else:
            self.summary.setText("Worst first. Click one to see its ghosts." if ranking else "Tracing the ghosts…")
        report = explain_fit(result) if result else None
        self.fit.setText(f"Model fit: {report.grade}. {report.sentence}" if report else "")
        self.table.blockSignals(True)
        self.table.fill(
            [
                [
                    effect.source.kind.capitalize() + (" (edge)" if effect.source.at_edge else ""),
                    f"{effect.point_count:,}",
                    f"{effect.ghost_count:,}",
                    f"{effect.source.row}, {effect.source.col}",
                    f"{effect.source.range_m:.2f}",
                    f"{len(effect.source.members):,}",
                ]
                for effect in effects
            ]
        )
        self.table.blockSignals(False)

    def _show_selection(self) -> None:
        ranking, effect = self.inspector.ranking.value, self.inspector.selected_effect
        self.table.blockSignals(True)
        if ranking and effect:
            self.table.selectRow(ranking.effects.index(effect))
        else:
            self.table.clearSelection()
        self.table.blockSignals(False)

    def _jump(self) -> None:
        ranking, rows = self.inspector.ranking.value, self.table.selectionModel().selectedRows()
        if ranking and rows and rows[0].row() < len(ranking.effects):
            self.inspector.jump_to(ranking.effects[rows[0].row()].source)
