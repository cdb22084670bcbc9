"""Choosing what the result is compared with."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu, QWidget

from ghostviewer.app.session.state import AppState
from ghostviewer.app.widgets.choosing import GSF_FILES, ask_file, capture_filter
from ghostviewer.app.widgets.menus import add_submenu
from ghostviewer.core.model.settings import METHOD_NAMES
from ghostviewer.workflows.session.documents import (
    ComparisonReference,
    Document,
    read_earlier,
    read_gsf,
    read_range_reference,
    read_twin,
)


def fill_reference_menu(menu: QMenu, state: AppState, parent: QWidget) -> None:
    menu.clear()
    document, settings, choose = state.document.value, state.settings.value, state.reference.set
    if document is None:
        menu.addAction("Open a capture first").setEnabled(False)
        return

    def from_file(title: str, kinds: str, read: Callable[[Path, Document], ComparisonReference]) -> None:
        def use(reference: ComparisonReference) -> None:
            if state.document.value is document:
                choose(reference)

        if path := ask_file(parent, title, kinds):
            state.loading.submit(f"Opening {path.name}", lambda _: read(path, document), use)

    methods = add_submenu(menu, "Another method")
    for name in METHOD_NAMES:
        methods.addAction(name.capitalize(), partial(choose, ComparisonReference(name.capitalize(), method=name)))
    frozen = ComparisonReference("Kept parameters", settings=settings, gsf=state.gsf.value)
    keep = menu.addAction("These parameters, kept as they are", partial(choose, frozen))
    keep.setToolTip("Then change any parameter, or the GSF, and see what that does.")
    menu.addAction("Another GSF…", partial(from_file, "Compare with a GSF", GSF_FILES, _other_gsf))
    twin = menu.addAction("A covered twin…", partial(from_file, "Compare with a twin", capture_filter(), read_twin))
    twin.setToolTip("The same scene with its reflectors covered. It serves as the truth.")
    earlier = partial(from_file, "Compare with an earlier capture", capture_filter(), read_earlier)
    tip = "Did it help? A like scene from before a change of optics or firmware. The open capture is the one after."
    menu.addAction("Another capture…", earlier).setToolTip(tip)
    kinds = "Range maps (*.npy *.npz *.png *.tif *.tiff *.csv *.txt *.h5 *.mat);;All files (*)"
    other = menu.addAction("A range map…", partial(from_file, "Compare with a range map", kinds, read_range_reference))
    other.setToolTip("From another tool, in metres along the ray.")
    firmware = menu.addAction("The firmware's ranges", partial(choose, ComparisonReference("Firmware", firmware=True)))
    firmware.setEnabled(document.capture.read_firmware_range_m is not None)
    menu.addSeparator()
    menu.addAction("Nothing", partial(choose, None)).setEnabled(state.reference.value is not None)


def _other_gsf(path: Path, document: Document) -> ComparisonReference:
    return ComparisonReference(path.name, gsf=read_gsf(path, document.capture))
