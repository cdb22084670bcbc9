"""What every panel shares: it redraws once for a run of changes, and only while it can be seen."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from ghostviewer.app.session.cell import Cell
from ghostviewer.app.session.inspector import Inspector
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets import theme

_VEIL_AFTER_MS = 300


class _Veil(QWidget):
    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.translucent(theme.colours.value.panel, 0.6))


class Panel(QWidget):
    shows_result = True
    """Whether it fades while the result is out of date."""

    def __init__(self, state: AppState, inspector: Inspector) -> None:
        super().__init__()
        self.state, self.inspector = state, inspector
        self.controls: list[QWidget | None] = []
        """For the title bar; None is a stretch."""
        self.in_view = False
        self._due: dict[Callable[[], None], None] = {}
        self._redraw_timer = QTimer(self, singleShot=True, interval=0)
        self._redraw_timer.timeout.connect(self.redraw_now)
        self.veil = _Veil(self)
        self.veil.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.veil.hide()
        self._veil_timer = QTimer(self, singleShot=True, interval=_VEIL_AFTER_MS)
        self._veil_timer.timeout.connect(self._fade)
        if self.shows_result:
            state.stale.changed.connect(self._note_staleness)
            state.shown.changed.connect(self._note_staleness)

    @property
    def settled(self) -> bool:
        return not (self.in_view and self._due)

    def follow(self, draw: Callable[[], None], *cells: Cell[Any]) -> None:
        """Call `draw` at first, and after any of these cells has changed."""
        for cell in cells:
            cell.changed.connect(lambda: self.redraw_soon(draw))
        self.redraw_soon(draw)

    def follow_theme(self, draw: Callable[[], None]) -> None:
        self._draw_themed = draw
        theme.colours.changed.connect(self._note_theme)

    def redraw_soon(self, draw: Callable[[], None]) -> None:
        self._due[draw] = None
        if self.in_view and not self._redraw_timer.isActive():
            self._redraw_timer.start()

    def redraw_now(self) -> None:
        while self.in_view and self._due:
            draw = next(iter(self._due))
            del self._due[draw]
            draw()

    def set_in_view(self, in_view: bool) -> None:
        self.in_view = in_view
        self._redraw_timer.start()

    def waiting_message(self) -> str:
        """What to say in place of a result."""
        shown = self.state.shown.value
        if shown is None:
            return "Opening…" if not self.state.loading.idle else "No capture is open."
        return "Nothing is corrected yet." if shown.problem or self.state.preview.queue.idle else "Correcting…"

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.veil.setGeometry(self.rect())

    def _note_theme(self) -> None:
        self.redraw_soon(self._draw_themed)

    def _note_staleness(self) -> None:
        self.veil.hide()
        if self.state.stale.value and self.state.result:
            self._veil_timer.start()
        else:
            self._veil_timer.stop()

    def _fade(self) -> None:
        self.veil.raise_()
        self.veil.show()
