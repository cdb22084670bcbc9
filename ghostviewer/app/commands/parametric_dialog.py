"""A GSF from three numbers, for when there is no calibration. The result follows as they change."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox

from ghostviewer.app.context import Context
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.basic import column, label
from ghostviewer.app.widgets.setting_editors import NumberEditor
from ghostviewer.core.model.settings import SettingInfo
from ghostviewer.workflows.session.documents import read_gsf

_NUMBERS = (
    SettingInfo(
        "outscatter",
        "Outscatter",
        "The share of a spot's light that lands on other pixels.",
        "",
        "%",
        (),
        10.0,
        (0, 80),
        (),
    ),
    SettingInfo("core_px", "Core", "The radius within which the glare is level.", "", "px", (), 1.5, (0.1, 30), ()),
    SettingInfo(
        "falloff", "Falloff", "Beyond the core, glare falls as distance to this power.", "", "", (), 2.5, (0, 6), ()
    ),
)
_ADVICE = (
    "This is a guess at the optics, the same all over the field. Raise the outscatter until the ghosts go. "
    "A calibration is far more accurate."
)


class ParametricDialog(QDialog):
    def __init__(self, context: Context) -> None:
        super().__init__(context.window)
        self.setWindowTitle("Parametric GSF")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._state: AppState = context.state
        self._before = self._state.gsf.value
        self.editors = {info.name: NumberEditor(info) for info in _NUMBERS}
        for editor in self.editors.values():
            editor.show_value(editor.info.default)
            editor.edited.connect(editor.show_value)
            editor.edited.connect(self._apply)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        advice = label(_ADVICE, "muted", wrap=True)
        self.setLayout(column(advice, *self.editors.values(), self.buttons, margins=(16, 14, 16, 14), spacing=12))
        self.setMinimumWidth(24 * self.fontMetrics().height())
        self._apply()

    def reject(self) -> None:
        self._state.gsf.set(self._before)
        super().reject()

    def _apply(self) -> None:
        assert self._state.capture
        percent, core_px, falloff = (editor.box.value() for editor in self.editors.values())
        self._state.gsf.set(read_gsf(f"parametric:{percent / 100:g},{core_px:g},{falloff:g}", self._state.capture))


def ask_parametric_gsf(context: Context) -> None:
    ParametricDialog(context).open()
