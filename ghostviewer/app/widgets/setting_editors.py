"""One editor for each kind of setting."""

from math import expm1, log1p
from typing import Any

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QSlider, QWidget

from ghostviewer.app.widgets.basic import STRETCH, Choice, ElidedLabel, column, label, plain_tip, row
from ghostviewer.core.model.settings import SettingInfo

_STEPS = 200


class SettingEditor(QWidget):
    """Only the user's edits emit `edited`."""

    edited = Signal(object)

    def __init__(self, info: SettingInfo) -> None:
        super().__init__()
        self.info = info
        limits = f" From {info.limits[0]:g} to {info.limits[1]:g} {info.unit}".rstrip() + "." if info.limits else ""
        default = {True: "on", False: "off"}[info.default] if isinstance(info.default, bool) else info.default
        self.setToolTip(plain_tip(f"{info.help}{limits} Default: {default}."))

    def show_value(self, value: Any) -> None:
        raise NotImplementedError

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Scrolling the panel changes no setting on the way, and letters, Undo among them, stay shortcuts."""
        passing_over = event.type() == QEvent.Type.Wheel and isinstance(watched, QWidget) and not watched.hasFocus()
        if passing_over or (event.type() == QEvent.Type.ShortcutOverride and _is_for_the_window(event)):
            event.ignore()
            return True
        return False

    def _adopt(self, control: QWidget) -> None:
        control.setAccessibleName(self.info.title)
        control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        control.installEventFilter(self)


class SwitchEditor(SettingEditor):
    def __init__(self, info: SettingInfo) -> None:
        super().__init__(info)
        self.box = QCheckBox(info.title)
        self.box.clicked.connect(lambda: self.edited.emit(self.box.isChecked()))
        self.setLayout(row(self.box))

    def show_value(self, value: bool) -> None:
        self.box.setChecked(value)


class ChoiceEditor(SettingEditor):
    def __init__(self, info: SettingInfo) -> None:
        super().__init__(info)
        self.choice = Choice({choice: choice.capitalize() for choice in info.choices})
        self.choice.chosen.connect(self.edited)
        self._adopt(self.choice)
        self.setLayout(row(label(info.title), STRETCH, self.choice))

    def show_value(self, value: str) -> None:
        self.choice.show_value(value)


class _NumberBox(QDoubleSpinBox):
    def textFromValue(self, value: float) -> str:
        return self.locale().toString(value, "g", 8).replace(self.locale().groupSeparator(), "")


class NumberEditor(SettingEditor):
    def __init__(self, info: SettingInfo) -> None:
        super().__init__(info)
        assert info.limits
        self._low, self._high = info.limits
        self._whole = isinstance(info.default, int)
        # Over a wide range the small values matter most, so they get most of the slider.
        self._curved = self._high - self._low >= 100
        self.box = _NumberBox()
        self.box.setProperty("role", "number")
        self.box.setKeyboardTracking(False)
        self.box.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.box.setDecimals(0 if self._whole else 6)
        self.box.setRange(self._low, self._high)
        self.box.setSingleStep(1 if self._whole or self._curved else float(f"{(self._high - self._low) / 40:.0e}"))
        self.box.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.box.setFixedWidth(self.fontMetrics().horizontalAdvance("-0.0000") + 14)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(int(self._high - self._low) if self._whole and not self._curved else _STEPS)
        self.slider.setPageStep(max(self.slider.maximum() // 10, 1))
        self.box.valueChanged.connect(self._report)
        self.slider.valueChanged.connect(lambda step: self._report(self._value_at(step)))
        unit = ElidedLabel(info.unit, Qt.AlignmentFlag.AlignRight)
        self.setLayout(
            column(row(label(info.title), unit, spacing=4), row(self.slider, self.box, spacing=8), spacing=0)
        )
        self._adopt(self.box)
        self._adopt(self.slider)

    def show_value(self, value: float) -> None:
        with QSignalBlocker(self.box), QSignalBlocker(self.slider):
            self.box.setValue(value)
            if self._value_at(self.slider.value()) != value:
                span, offset = self._high - self._low, value - self._low
                share = log1p(offset) / log1p(span) if self._curved else offset / span
                self.slider.setValue(round(share * self.slider.maximum()))

    def _value_at(self, step: int) -> float:
        span, share = self._high - self._low, step / self.slider.maximum()
        value = self._low + (expm1(share * log1p(span)) if self._curved else share * span)
        return round(value) if self._whole else float(f"{value:.3g}")

    def _report(self, value: float) -> None:
        self.edited.emit(round(value) if self._whole else value)


def _is_for_the_window(event: QEvent) -> bool:
    assert isinstance(event, QKeyEvent)
    keys = QKeySequence.StandardKey
    return event.matches(keys.Undo) or event.matches(keys.Redo) or event.text().isalpha()


def editor_for(info: SettingInfo) -> SettingEditor:
    if isinstance(info.default, bool):
        return SwitchEditor(info)
    return ChoiceEditor(info) if info.choices else NumberEditor(info)
