"""Why the selected pixel has the range that it has."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.inspector import Finding, Inspector
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.basic import STRETCH, ElidedLabel, Table, column, label, scrolling
from ghostviewer.app.widgets.share_list import Share, ShareList
from ghostviewer.core.explain.pixel import EchoExplanation, counted, percent
from ghostviewer.display.layers import STATUS_CATEGORIES, VERDICT_CATEGORIES
from ghostviewer.display.picture import short_number
from ghostviewer.workflows.session.view_state import Pixel

_COLUMNS = {
    "Verdict": "What the echo was judged to be. A tick marks the one that gives the pixel's range.",
    "Raw m": "The range as measured, in metres.",
    "Range m": "The corrected range, in metres.",
    "Counts": "Detections in the echo's window, less the background.",
    "Flux": "All of the echo's light, in photons a trial, with pile-up undone.",
    "Glare": "The part of it that glare is predicted to give, in photons a trial.",
    "Sigma": "Confidence: how far the echo stands above all else that could explain it.",
}
_HINT = "Click a pixel or a point to see why it was kept or removed.\nClick a reflector to see its ghosts."


class ExplanationPanel(Panel):
    def __init__(self, state: AppState, inspector: Inspector) -> None:
        super().__init__(state, inspector)
        self.subject = ElidedLabel()
        self.controls = [self.subject]
        self.hint = label(_HINT, "muted", wrap=True)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.sentence = label(wrap=True)
        self.sentence.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.clearance = label(role="muted", wrap=True)
        self.sources = ShareList()
        self.sources.chosen.connect(inspector.jump_to)
        self.table = Table(_COLUMNS)
        self.table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.table.itemSelectionChanged.connect(self._choose_echo)
        body = column(
            self.sentence, self.clearance, self.sources, self.table, STRETCH, margins=(10, 2, 10, 4), spacing=4
        )
        self._scroller = scrolling(body)
        self.setLayout(column(self.hint, self._scroller))
        self.follow(self._draw, inspector.finding, inspector.ranking, state.shown)
        self.follow(self._draw_hint, state.shown, state.preview.queue.progress, state.loading.progress)

    def _draw_hint(self) -> None:
        self.hint.setText(_HINT if self.state.result else self.waiting_message())

    def _draw(self) -> None:
        finding = self.inspector.finding.value
        self.hint.setVisible(finding is None)
        self._scroller.setVisible(finding is not None)
        if finding is None:
            return self.subject.setText("")
        status = STATUS_CATEGORIES[finding.pixel.status].title
        self.subject.setText(f"{Pixel(finding.pixel.row, finding.pixel.col)}  ·  {status}")
        echoes = finding.pixel.echoes
        self.sentence.setText(self._sentences(finding))
        self.clearance.setText(finding.pixel.clearance)
        self.clearance.setVisible(bool(finding.pixel.clearance))
        self.sources.show_shares(_shares(finding))
        self.table.setVisible(bool(echoes))
        self.table.blockSignals(True)
        self.table.fill([*map(_cells, echoes)], [QColor(VERDICT_CATEGORIES[echo.verdict].colour) for echo in echoes])
        if finding.echo:
            self.table.selectRow(echoes.index(finding.echo))
        self.table.blockSignals(False)
        self.table.fit_height()

    def _sentences(self, finding: Finding) -> str:
        sentences = [finding.pixel.account(finding.echo.slot if finding.echo else None)]
        if effect := self.inspector.selected_effect:
            ghosts, points = counted(effect.ghost_count, "ghost echo"), counted(effect.point_count, "ghost point")
            harm = f"{ghosts}, and so {points}" if effect.point_count else ghosts if effect.ghost_count else "no ghosts"
            sentences.append(f"It is part of {effect.source.name}, which casts {harm}.")
        elif finding.source:
            sentences.append(f"It is part of {finding.source.name}.")
        return " ".join(sentences)

    def _choose_echo(self) -> None:
        finding, rows = self.inspector.finding.value, self.table.selectionModel().selectedRows()
        if finding and rows and rows[0].row() < len(finding.pixel.echoes):
            pixel = finding.pixel
            self.state.selected.set(Pixel(pixel.row, pixel.col, pixel.echoes[rows[0].row()].slot))


def _shares(finding: Finding) -> list[Share]:
    if finding.echo is None or finding.source or not finding.has_notable_glare:
        return []
    return [
        Share(each.share, percent(each.share), f"#{rank}  {each.source.title}", each.source)
        if each.source
        else Share(each.share, percent(each.share), "The rest of the scene", None)
        for rank, each in enumerate(finding.echo.sources, 1)
        if each.source or each.share >= 0.005
    ]


def _cells(echo: EchoExplanation) -> list[str]:
    return [
        VERDICT_CATEGORIES[echo.verdict].title + (" ✓" if echo.reported else ""),
        f"{echo.measured_range_m:.3f}",
        f"{echo.range_m:.3f}".replace("nan", "-"),
        f"{echo.counts:,.0f}",
        short_number(echo.flux),
        short_number(echo.glare),
        f"{echo.confidence:.1f}",
    ]
