"""A ranked list of glare sources, each a link with a bar for its share."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QWidget

from ghostviewer.app.widgets import theme
from ghostviewer.app.widgets.basic import column
from ghostviewer.app.widgets.painting import SOURCE_COLOUR
from ghostviewer.core.explain.sources import GlareSource

_BAR_PX = 44


class Share(NamedTuple):
    share: float
    figure: str
    title: str
    source: GlareSource | None


class ShareButton(QAbstractButton):
    def __init__(self, share: Share) -> None:
        super().__init__()
        self.share = share
        self.setText(f"{share.figure} {share.title}")
        self.setEnabled(share.source is not None)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Its share of this echo's predicted glare. Click to go to it and see all its ghosts.")
        self.setFixedHeight(self.fontMetrics().height() + 4)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, bounds, middle = theme.colours.value, QRectF(self.rect()), Qt.AlignmentFlag.AlignVCenter
        with QPainter(self) as painter:
            if self.isEnabled() and (self.underMouse() or self.hasFocus()):
                painter.fillRect(bounds, QColor(colours.accent_wash))
            bar = QRectF(2, bounds.center().y() - 3, _BAR_PX, 6)
            painter.fillRect(bar, QColor(colours.border))
            bar.setWidth(max(_BAR_PX * self.share.share, 1))
            painter.fillRect(bar, QColor(SOURCE_COLOUR if self.isEnabled() else colours.faint))
            figure = QRectF(_BAR_PX, 0, self.fontMetrics().horizontalAdvance(" 100 %") + 4, self.height())
            painter.setPen(QColor(colours.text))
            painter.drawText(figure, middle | Qt.AlignmentFlag.AlignRight, self.share.figure)
            painter.setPen(QColor(colours.accent if self.isEnabled() else colours.muted))
            painter.drawText(bounds.adjusted(figure.right() + 10, 0, 0, 0), middle, self.share.title)


class ShareList(QWidget):
    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.buttons: list[ShareButton] = []
        self._rows = column(spacing=0)
        self.setLayout(self._rows)

    def show_shares(self, shares: Sequence[Share]) -> None:
        if [button.share for button in self.buttons] == list(shares):
            return
        for button in self.buttons:
            if button.hasFocus() and (holder := self.parentWidget()):
                holder.setFocus()  # Or it would jump to another panel.
            button.hide()
            button.deleteLater()
        self.buttons = [ShareButton(share) for share in shares]
        for button in self.buttons:
            button.clicked.connect(lambda _=False, source=button.share.source: self.chosen.emit(source))
            self._rows.addWidget(button)
        self.setVisible(bool(shares))
