"""Small building blocks for panels and dialogs."""

import html
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPainter, QPaintEvent, QPalette, QPixmap
from PySide6.QtWidgets import (
    QAbstractItemView,
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QLayout,
    QMenu,
    QScrollArea,
    QSizePolicy,
    QTableWidget,
    QTableWidgetItem,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.icons import set_icon

STRETCH = None
"""In a row or a column, the space that takes up the slack."""


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """A label that never reads its text as markup. Roles: muted, heading, good, warning, badge."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setProperty("role", role)
    return widget


def set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().polish(widget)


def plain_tip(text: str) -> str:
    """Text for a tooltip, which then wraps and shows any markup as typed."""
    return "<p>" + html.escape(text).replace("\n", "<br>") + "</p>" if text else ""


def tool_button(
    text: str, tip: str, slot: Callable[[], object] | None = None, *, icon: str = "", checkable: bool = False
) -> QToolButton:
    """A flat button that shows its icon if it has one, and else its text."""
    button = QToolButton()
    button.setText(text)
    button.setToolTip(plain_tip(tip))
    button.setCheckable(checkable)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if icon:
        set_icon(button, icon)
    if slot:
        button.clicked.connect(lambda: slot())
    return button


def menu_button(text: str, tip: str, *, icon: str = "") -> tuple[QToolButton, QMenu]:
    button = tool_button(text if icon else f"{text} ▾", tip, icon=icon)
    menu = QMenu(button, toolTipsVisible=True)
    button.setMenu(menu)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return button, menu


def row(*parts: QWidget | QLayout | None, margins: Sequence[int] = (0, 0, 0, 0), spacing: int = 6) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, margins, spacing)


def column(*parts: QWidget | QLayout | None, margins: Sequence[int] = (0, 0, 0, 0), spacing: int = 6) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margins, spacing)


def _filled(
    layout: QBoxLayout, parts: Iterable[QWidget | QLayout | None], margins: Sequence[int], spacing: int
) -> QBoxLayout:
    layout.setContentsMargins(*margins)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def scrolling(layout: QLayout) -> QScrollArea:
    """A panel's body, which scrolls up and down when it does not fit."""
    body, area = QWidget(), QScrollArea()
    body.setLayout(layout)
    area.setWidget(body)
    area.setWidgetResizable(True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setBackgroundRole(QPalette.ColorRole.Base)
    return area


def swatch(colour: QColor) -> QIcon:
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawEllipse(6, 6, 20, 20)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon


class Choice(QComboBox):
    """A drop-down list of values, each with a title. Only the user's choices emit `chosen`."""

    chosen = Signal(object)

    def __init__(self, titles: Mapping[Any, str], tip: str = "") -> None:
        super().__init__()
        self._values: list[Any] = []
        self.setToolTip(plain_tip(tip))
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.offer(titles)
        self.activated.connect(self._report)

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    def offer(self, titles: Mapping[Any, str]) -> None:
        if list(titles.items()) != [(value, self.itemText(index)) for index, value in enumerate(self._values)]:
            before = self.value
            self.clear()
            self._values = list(titles)
            self.addItems(list(titles.values()))
            self.view().setMinimumWidth(self.sizeHint().width() + 24)
            if before in titles:
                self.show_value(before)

    def show_value(self, value: Any) -> None:
        self.setCurrentIndex(self._values.index(value) if value in self._values else -1)

    def sizeHint(self) -> QSize:
        metrics = self.fontMetrics()
        widest = max((metrics.horizontalAdvance(self.itemText(index)) for index in range(self.count())), default=0)
        return QSize(widest + 16 + metrics.height(), metrics.height() + 8)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint().boundedTo(QSize(5 * self.fontMetrics().height(), 1000))

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, middle = theme.colours.value, Qt.AlignmentFlag.AlignVCenter
        inside = self.rect().adjusted(7, 0, -6, 0)
        room = inside.width() - self.fontMetrics().height() + 3
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.accent if self.hasFocus() else colours.border))
            painter.setBrush(QColor(colours.control))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
            painter.setPen(QColor(colours.text if self.isEnabled() else colours.faint))
            text = self.fontMetrics().elidedText(self.currentText(), Qt.TextElideMode.ElideRight, room)
            painter.drawText(inside, middle, text)
            painter.drawText(inside, middle | Qt.AlignmentFlag.AlignRight, "▾")

    def _report(self) -> None:
        self.chosen.emit(self.value)


class ElidedLabel(QWidget):
    """One line of plain text that gives way when space is short, and never disturbs the layout."""

    def __init__(self, text: str = "", align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft) -> None:
        super().__init__()
        self._text, self._short, self._align = text, "", align | Qt.AlignmentFlag.AlignVCenter
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)

    def text(self) -> str:
        return self._text

    def setText(self, text: str, short: str = "") -> None:
        """`short` stands in where there is no room for all of it."""
        if text != self._text:
            self._text, self._short = text, short
            self.setAccessibleName(text)
            self.update()

    def sizeHint(self) -> QSize:
        return QSize(20, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(self.palette().placeholderText().color())
            fits = not self._short or self.fontMetrics().horizontalAdvance(self._text) <= self.width()
            shown = self.fontMetrics().elidedText(
                self._text if fits else self._short, Qt.TextElideMode.ElideRight, self.width()
            )
            painter.drawText(self.rect(), self._align, shown)


class Table(QTableWidget):
    """Rows of plain text. `headings` maps each column's title to its tooltip."""

    def __init__(self, headings: Mapping[str, str]) -> None:
        super().__init__()
        self.set_headings(headings)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setFrameShape(QTableWidget.Shape.NoFrame)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(0)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    def set_headings(self, headings: Mapping[str, str]) -> None:
        self.setColumnCount(len(headings))
        for index, (title, tip) in enumerate(headings.items()):
            item = self._item(title, index)
            item.setToolTip(plain_tip(tip))
            self.setHorizontalHeaderItem(index, item)

    def fill(self, rows: Sequence[Sequence[str]], colours: Sequence[QColor] = ()) -> None:
        """Each of `colours` puts a dot before its row."""
        self.setRowCount(len(rows))
        for at, texts in enumerate(rows):
            for index, text in enumerate(texts):
                item = self._item(text, index)
                if colours and not index:
                    item.setIcon(swatch(colours[at]))
                self.setItem(at, index, item)
        self._share_width()

    def texts(self) -> list[list[str]]:
        cells = [[self.item(at, index) for index in range(self.columnCount())] for at in range(self.rowCount())]
        return [[cell.text() if cell else "" for cell in line] for line in cells]

    def fit_height(self) -> None:
        rows_height = self.rowCount() * self.verticalHeader().defaultSectionSize()
        self.setFixedHeight(self.horizontalHeader().sizeHint().height() + rows_height)

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self._share_width()

    def _share_width(self) -> None:
        header, columns = self.horizontalHeader(), range(self.columnCount())
        cells = [self.sizeHintForColumn(index) for index in columns]
        needed = [max(cell, header.sectionSizeHint(index)) for index, cell in enumerate(cells)]
        spare = (self.viewport().width() - sum(needed)) // max(len(needed), 1)
        for index, width in enumerate(needed):  # A heading may give up its padding, but no figure is ever cut.
            self.setColumnWidth(index, max(width + max(spare, -6), cells[index]))

    @staticmethod
    def _item(text: str, index: int) -> QTableWidgetItem:
        item = QTableWidgetItem(text)
        side = Qt.AlignmentFlag.AlignRight if index else Qt.AlignmentFlag.AlignLeft
        item.setTextAlignment(side | Qt.AlignmentFlag.AlignVCenter)
        return item
