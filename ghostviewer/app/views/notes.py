"""Free text that is saved with the workspace."""

from PySide6.QtWidgets import QPlainTextEdit

from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.inspector import Inspector
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.basic import column


class NotesPanel(Panel):
    shows_result = False

    def __init__(self, state: AppState, inspector: Inspector) -> None:
        super().__init__(state, inspector)
        self.editor = QPlainTextEdit(placeholderText="What you found. It is saved with the workspace.")
        self.editor.setFrameShape(QPlainTextEdit.Shape.NoFrame)
        self.setLayout(column(self.editor, margins=(6, 0, 6, 6)))
        state.notes.watch(self._draw)
        self.editor.textChanged.connect(lambda: state.notes.set(self.editor.toPlainText()))

    def _draw(self) -> None:
        if self.editor.toPlainText() != self.state.notes.value:
            self.editor.setPlainText(self.state.notes.value)
