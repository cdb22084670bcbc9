"""The GSF, the method and its parameters."""

from functools import partial
from itertools import groupby
from typing import Any

from PySide6.QtWidgets import QToolButton, QWidget

from ghostviewer.app.panels.panel import Panel
from ghostviewer.app.session.inspector import Inspector
from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.basic import (
    STRETCH,
    ElidedLabel,
    column,
    label,
    menu_button,
    plain_tip,
    row,
    scrolling,
    set_role,
    tool_button,
)
from ghostviewer.app.widgets.menus import add_choices
from ghostviewer.app.widgets.setting_editors import editor_for
from ghostviewer.core.explain.fit import explain_fit
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.settings import PRESETS, SETTING_INFO
from ghostviewer.core.pipeline.method_table import METHODS

_OPEN_AT_FIRST = ("Method", "Echoes")
_PRESET_TITLES = {name: name.replace("-", " ").capitalize() for name in PRESETS} | {"paper": "The paper's values"}
_GRADE_ROLES = {"good": "good", "fair": "warning", "poor": "warning", "unknown": "muted"}


class Section(QWidget):
    """A heading that folds its rows away."""

    def __init__(self, title: str, rows: list[QWidget], *, opened: bool) -> None:
        super().__init__()
        self._title = title
        self.body = QWidget()
        self.body.setLayout(column(*rows, margins=(4, 0, 2, 6), spacing=6))
        self.heading: QToolButton = tool_button(title, "", self._toggle)
        self.heading.setProperty("role", "heading")
        self.setLayout(column(row(self.heading, STRETCH), self.body, spacing=2))
        self.set_open(opened)

    def set_open(self, opened: bool) -> None:
        self.body.setHidden(not opened)
        self.heading.setText(f"{'▾' if opened else '▸'} {self._title}")

    def _toggle(self) -> None:
        self.set_open(self.body.isHidden())


class ParametersPanel(Panel):
    shows_result = False

    def __init__(self, state: AppState, inspector: Inspector) -> None:
        super().__init__(state, inspector)
        self.editors = {info.name: editor_for(info) for info in SETTING_INFO}
        for name, editor in self.editors.items():
            editor.edited.connect(partial(self._edit, name))
        self.sections = {
            group: Section(group, [self.editors[info.name] for info in infos], opened=group in _OPEN_AT_FIRST)
            for group, infos in groupby(SETTING_INFO, lambda info: info.group)
        }
        presets, self.preset_menu = menu_button("Presets", "Replace every parameter. Undo brings them back.")
        self.preset_menu.aboutToShow.connect(self._fill_presets)
        self.controls = [STRETCH, presets]

        self.gsf_name, self.fit = ElidedLabel(), label(role="muted")
        change, self.gsf_menu = menu_button("Change the GSF", "Change the glare spread function.", icon="open")
        for title, command in (
            ("Open a GSF…", "gsf.open"),
            ("Parametric GSF…", "gsf.parametric"),
            ("Close the GSF", "gsf.close"),
        ):
            self.gsf_menu.addAction(title, partial(state.command_requested.emit, command))
        self.details = tool_button(
            "Model fit",
            "What this frame shows of the GSF, the sensor and the air.",
            partial(state.command_requested.emit, "fit.details"),
            icon="more",
        )
        self.findings = label(role="muted", wrap=True)
        fit = row(label("Model fit"), self.fit, STRETCH, self.details)
        optics = row(label("GSF"), self.gsf_name, change), fit, self.findings
        top = column(*optics, margins=(4, 0, 0, 6), spacing=2)
        body = column(top, *self.sections.values(), STRETCH, margins=(6, 2, 8, 6), spacing=2)
        self.setLayout(column(scrolling(body)))
        self.setMinimumWidth(self.fontMetrics().horizontalAdvance("Pile-up threshold photons/trial") + 32)
        self._draw_settings()
        self.follow(self._draw_settings, state.settings)
        self.follow(self._draw_optics, state.gsf, state.shown)

    def _edit(self, name: str, value: Any) -> None:
        try:
            self.state.change_settings(**{name: value})
        except InputError as error:
            self.state.said.emit(f"Not changed: {error}")
            self._draw_settings()

    def _draw_settings(self) -> None:
        settings = self.state.settings.value
        for name, editor in self.editors.items():
            editor.show_value(getattr(settings, name))
            editor.setHidden(settings.method not in editor.info.methods)
        for group, section in self.sections.items():
            section.setHidden(not any(settings.method in info.methods for info in SETTING_INFO if info.group == group))
        self.editors["method"].setToolTip(plain_tip(METHODS[settings.method].summary))

    def _draw_optics(self) -> None:
        gsf, result = self.state.gsf.value, self.state.result
        self.gsf_name.setText(gsf.title if gsf else "None")
        notes = [f"{name}: {text}" for name, text in gsf.gsf.notes.items()] if gsf else []
        self.gsf_name.setToolTip(plain_tip("\n".join([str(gsf.path or gsf.title), *notes])) if gsf else "")
        report = explain_fit(result) if result else None
        self.fit.setText(f"● {report.grade.capitalize()}" if report else "")
        self.fit.setToolTip(plain_tip(report.sentence) if report else "")
        found = [title.lower() for title in result.fit.findings] if result and result.fit else []
        found += ["another sensor than described"] if report and report.differences else []
        self.findings.setText(f"This frame shows: {', '.join(found)}.")
        self.findings.setVisible(bool(found))
        self.details.setEnabled(report is not None)
        set_role(self.fit, _GRADE_ROLES[report.grade] if report else "muted")

    def _fill_presets(self) -> None:
        current = next((name for name, preset in PRESETS.items() if preset == self.state.settings.value), None)
        self.preset_menu.clear()
        add_choices(self.preset_menu, _PRESET_TITLES, current, lambda name: self.state.set_settings(PRESETS[name]))
