"""Menus that are filled from the state each time that they open."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu

from ghostviewer.app.session.state import AppState
from ghostviewer.display.layers import LAYERS


def add_submenu(menu: QMenu, title: str) -> QMenu:
    """A submenu that goes when `menu` is cleared."""
    submenu, action = QMenu(menu, toolTipsVisible=True), menu.addAction(title)
    action.setMenu(submenu)
    action.destroyed.connect(submenu.deleteLater)
    return submenu


def add_toggle(menu: QMenu, title: str, checked: bool, slot: Callable[[bool], object]) -> QAction:
    action = menu.addAction(title.replace("&", "&&"))
    action.setCheckable(True)
    action.setChecked(checked)
    action.triggered.connect(lambda: slot(not checked))
    return action


def add_choices(
    menu: QMenu, titles: Mapping[Any, str], current: Any, slot: Callable[[Any], object], *, submenu: str = ""
) -> dict[Any, QAction]:
    if submenu:
        menu = add_submenu(menu, submenu)

    def add(value: Any) -> QAction:
        return add_toggle(menu, titles[value], value == current, lambda _: slot(value))

    actions = {value: add(value) for value in titles}
    for action in actions.values():
        action.setActionGroup(QActionGroup(action))  # For the round mark of one choice among several.
    return actions


def layer_choices(menu: QMenu, state: AppState, current: str, slot: Callable[[str], object]) -> None:
    """Every layer; those that the result lacks are disabled."""
    shown = state.shown.value
    for name, action in add_choices(menu, {name: each.title for name, each in LAYERS.items()}, current, slot).items():
        layer = LAYERS[name]
        action.setToolTip(f"{layer.help} Unit: {layer.unit}." if layer.unit else layer.help)
        if shown and shown.result:
            action.setEnabled(
                layer.source(shown.result) is not None and bool(shown.frame.truth or not layer.needs_truth)
            )


def echo_titles(count: int) -> dict[Any, str]:
    return {"best": "Reported echo", "brightest": "Brightest echo"} | {
        slot: f"Echo {slot + 1}" for slot in range(count)
    }
