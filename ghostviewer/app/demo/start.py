"""The start screen: samples, recent files, and the ways to begin."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPaintEvent, QPen, QShowEvent
from PySide6.QtWidgets import QAbstractButton, QGridLayout, QScrollArea, QSizePolicy, QWidget

from ghostviewer.app.context import Context
from ghostviewer.app.demo.about import logo, title_label
from ghostviewer.app.demo.sandbox import open_simulated
from ghostviewer.app.demo.welcome import Welcome
from ghostviewer.app.session.folders import recent_files
from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.basic import STRETCH, column, label, plain_tip, row, tool_button
from ghostviewer.simulation import SCENES
from ghostviewer.workflows.presenting.sandbox import Knobs
from ghostviewer.workflows.samples import SAMPLE_SCENE, thumbnail_path

_RECENT_SHOWN = 4
ACTIONS = (
    ("present", "Take the tour", "The problem and the fix, in a minute"),
    ("open", "Open a capture…", "Or drop a file on this window"),
    ("calibrate", "Calibrate…", "Measure your sensor's glare"),
    ("sandbox", "Sandbox", "Move a sign, and watch ghosts form"),
)


class Card(QAbstractButton):
    """A button with a title, a remark beneath it, and perhaps a picture above."""

    def __init__(self, title: str, remark: str, slot: Callable[[], object], picture: QImage | None = None) -> None:
        super().__init__()
        self.title, self.remark, self.picture = title, remark, picture
        self.setAccessibleName(title)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.clicked.connect(lambda: slot())

    def sizeHint(self) -> QSize:
        line = self.fontMetrics().height()
        return QSize(19 * line, round((16.5 if self.picture else 3.6) * line))

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, line = theme.colours.value, self.fontMetrics().height()
        outline, words = QPainterPath(), QRectF(self.rect()).adjusted(0.9 * line, 0.7 * line, -0.9 * line, 0)
        outline.addRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), 8, 8)
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.fillPath(outline, QColor(colours.panel))
            if self.picture:
                height = self.width() * self.picture.height() / self.picture.width()
                painter.setClipPath(outline)
                painter.drawImage(QRectF(0, 0, self.width(), height), self.picture)
                painter.setClipping(False)
                words.setTop(words.top() + height)
            lit = self.isEnabled() and (self.underMouse() or self.hasFocus())
            painter.strokePath(outline, QPen(QColor(colours.accent if lit else colours.border), 2 if lit else 1))
            bold = self.font()
            bold.setBold(True)
            for text, font, colour in (
                (self.title, bold, colours.text),
                (self.remark, theme.small_font(), colours.muted),
            ):
                painter.setFont(font)
                painter.setPen(QColor(colour if self.isEnabled() else colours.faint))
                if not self.picture:
                    text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, int(words.width()))
                painter.drawText(words, Qt.TextFlag.TextWordWrap, text)
                words.setTop(words.top() + 1.2 * line)


class StartScreen(QScrollArea):
    def __init__(self, context: Context) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self._context = context
        self._recent = column(spacing=8)
        self._no_recent = label("Files that you open appear here.", "muted")
        actions = [Card(title, remark, partial(self._run, name)) for name, title, remark in ACTIONS]
        samples = QGridLayout()
        samples.setSpacing(14)
        for index, (name, recipe) in enumerate(SCENES.items()):
            card = Card(
                recipe.title, recipe.summary, partial(self._open_sample, name), QImage(str(thumbnail_path(name)))
            )
            samples.addWidget(card, *divmod(index, 3))
        masthead = column(
            title_label("ghostviewer", 2), label("See, explain and remove glare ghosts in LiDAR.", "muted"), spacing=0
        )
        self.back_button = tool_button("Back to the capture →", "Show the panels again.", context.show_page)
        recent = column(
            label("Recent files", "heading"), self._no_recent, self._recent, margins=(0, 10, 0, 0), spacing=8
        )
        left = column(label("Start", "heading"), *actions, recent, STRETCH, spacing=8)
        heading = row(
            label("Samples", "heading"),
            label("All are simulated. Ghosts are shown in red.", "muted"),
            STRETCH,
            spacing=12,
        )
        content = column(
            row(logo(56), masthead, STRETCH, self.back_button, spacing=14),
            row(left, column(heading, samples, STRETCH, spacing=8), spacing=36),
            spacing=24,
        )
        page = QWidget()
        page.setLayout(column(STRETCH, row(STRETCH, content, STRETCH), STRETCH, margins=(16, 12, 16, 12)))
        self.setWidget(page)

    def card(self, title: str) -> Card:
        return next(card for card in self.findChildren(Card) if card.title == title and not card.isHidden())

    def showEvent(self, event: QShowEvent) -> None:
        while (item := self._recent.takeAt(0)) and (old := item.widget()):
            old.hide()
            old.deleteLater()
        paths = recent_files()[:_RECENT_SHOWN]
        for path in paths:
            self._recent.addWidget(self._recent_card(path))
        self._no_recent.setVisible(not paths)
        self.back_button.setVisible(self._context.state.capture is not None)

    def _recent_card(self, path: Path) -> Card:
        card = Card(path.name, str(path.parent), partial(self._context.open_path, path))
        card.setToolTip(plain_tip(str(path) if path.exists() else f"{path} is no longer there."))
        card.setEnabled(path.exists())
        return card

    def _run(self, command: str) -> None:
        if command == "present" and self._context.state.capture is None:
            self._context.run("open.sample")
        self._context.request(command)

    def _open_sample(self, name: str) -> None:
        if name == SAMPLE_SCENE:
            self._context.run("open.sample")
        else:
            open_simulated(self._context.state, Knobs(name))


def show_start_screen(context: Context) -> None:
    for strip in context.window.findChildren(Welcome):
        strip.hide()
    context.show_page(context.window.findChild(StartScreen) or StartScreen(context))
