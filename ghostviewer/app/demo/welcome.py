"""The strip that greets a user who opens the window with nothing to show it."""

from functools import partial

from PySide6.QtWidgets import QPushButton, QToolBar, QWidget

from ghostviewer.app.context import Context
from ghostviewer.app.widgets.basic import ElidedLabel, label, row, tool_button

_OFFERS = {"present": "Take the tour", "start": "Start screen", "open": "Open your own…"}


class Welcome(QToolBar):
    """It goes when it is closed, or when the start screen or another capture replaces the sample."""

    def __init__(self, context: Context) -> None:
        super().__init__("Welcome", movable=False)
        self.toggleViewAction().setVisible(False)
        self._documents_seen = 0
        self.buttons = {name: QPushButton(title) for name, title in _OFFERS.items()}
        for name, button in self.buttons.items():
            button.clicked.connect(partial(context.request, name))
        remark = ElidedLabel("In this simulated sample, glare from a sign builds a phantom wall that hides a child.")
        close = tool_button("Close", "Close this strip. The start screen is under File.", self.hide, icon="close")
        plate = QWidget()
        plate.setProperty("role", "panel")
        plate.setLayout(
            row(label("Welcome", "heading"), remark, *self.buttons.values(), close, margins=(10, 4, 3, 4), spacing=8)
        )
        self.addWidget(plate)
        context.window.addToolBarBreak()
        context.window.addToolBar(self)
        context.state.document.changed.connect(self._note_document)

    def _note_document(self) -> None:
        self._documents_seen += 1
        if self._documents_seen > 1:
            self.hide()
