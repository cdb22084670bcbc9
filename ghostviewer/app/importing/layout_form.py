"""The choices of which numbers in a file are the histograms, and what is done to them."""

import re
from functools import partial
from pathlib import Path
from typing import get_args

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QCompleter, QFormLayout, QLineEdit, QWidget

from ghostviewer.app.widgets.basic import Choice, plain_tip, row, tool_button
from ghostviewer.app.widgets.choosing import ask_file, capture_filter
from ghostviewer.io.description import SENSOR_FIELDS
from ghostviewer.io.inputs.formats.binary import COMMON_TYPES
from ghostviewer.io.inputs.options import ImportOptions, TimeUnit, flag_of
from ghostviewer.workflows.session.import_trial import Attempt

_TITLES = {
    "variable": "Variable",
    "dtype": "Number type",
    "header_bytes": "Header bytes",
    "shape": "Frame size",
    "axes": "Axis order",
    "time_unit": "Times are in",
    "keep_bins": "Bins kept",
    "flip": "Flip",
    "sum_frames": "Frames summed",
    "crop": "Crop",
    "mask": "Mask",
    "subtract": "Stray light",
}
_EXAMPLES = {
    "shape": "rows x columns x bins",
    "keep_bins": "all, or such as 0:126",
    "crop": "such as 0:96,64:192",
    "mask": "none",
    "subtract": "none",
}
_FLIPS = {
    None: "No",
    "rows": "Upside down",
    "cols": "Mirrored",
    "both": "Upside down and mirrored",
    "bins": "Time reversed",
    "rows,bins": "Upside down, time reversed",
    "cols,bins": "Mirrored, time reversed",
    "both,bins": "All three",
}


def in_dialog_words(message: str) -> str:
    """A message for the command line, with this dialog's titles in place of its options."""
    for name, title in (_TITLES | {"sensor": "Start from"}).items():
        message = message.replace(flag_of(name), f"“{title}”")
    message = re.sub(r"--set (\w+)=\.\.\.", lambda match: f"“{SENSOR_FIELDS[match[1]].title}”", message)
    message = message.replace("“Bins”", f"“{_TITLES['shape']}”").removesuffix(".")
    return re.sub(r"^(it|its|the|a|an)\b", lambda match: match[0].capitalize(), message) + "."


class LayoutForm(QWidget):
    edited = Signal(str, object)
    """The name of an import option, and its new value."""

    def __init__(self) -> None:
        super().__init__()
        units = {None: "Choose…"} | {unit: unit for unit in get_args(TimeUnit)}
        self.choices = {"variable": Choice({}), "time_unit": Choice(units), "flip": Choice(_FLIPS)}
        self.lists = {name: QComboBox(editable=True) for name in ("dtype", "axes")}
        self.lists["dtype"].addItems(COMMON_TYPES)
        self.texts = {name: QLineEdit() for name in _TITLES if name not in self.choices | self.lists}
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        for name, box in self.choices.items():
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.chosen.connect(partial(self.edited.emit, name))
        for name, listing in self.lists.items():
            self.texts[name] = listing.lineEdit() or QLineEdit()
            listing.setCompleter(QCompleter(listing))  # An empty one: a part of an order must not become a whole one.
            listing.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
            listing.textActivated.connect(partial(self.edited.emit, name))
        for name, text in self.texts.items():
            text.setPlaceholderText(_EXAMPLES.get(name, "from the sizes" if name == "axes" else ""))
            text.editingFinished.connect(partial(self._typed, name))
        for name, title in _TITLES.items():
            editor = self.choices.get(name) or self.lists.get(name) or self.texts[name]
            editor.setToolTip(plain_tip(ImportOptions.model_fields[name].description or ""))
            browse = (
                [tool_button("Choose", "Choose a file.", partial(self._browse, name), icon="open")]
                if name in ("mask", "subtract")
                else []
            )
            self._form.addRow(title, row(editor, *browse, spacing=2))

    def show_attempt(self, attempt: Attempt) -> None:
        options, arrays = attempt.options, attempt.contents.arrays if attempt.contents else ()
        self.choices["variable"].offer({"": "The only one that fits"} | {array.name: str(array) for array in arrays})
        if attempt.orders != [self.lists["axes"].itemText(i) for i in range(self.lists["axes"].count())]:
            self.lists["axes"].clear()
            self.lists["axes"].addItems(attempt.orders)
        for name, box in self.choices.items():
            box.show_value(getattr(options, name))
        for name, text in self.texts.items():
            if not text.isModified():
                text.setText(str(getattr(options, name)))
        headerless = attempt.needs == "dtype" or bool(options.dtype)
        wanted = dict.fromkeys(("dtype", "header_bytes"), headerless) | {
            "variable": len(arrays) > 1,
            "shape": bool(arrays) or headerless,
            "axes": bool(arrays) or headerless,
            "time_unit": attempt.needs == "time_unit" or bool(options.time_unit),
        }
        for at, name in enumerate(_TITLES):
            self._form.setRowVisible(at, wanted.get(name, True))

    def _typed(self, name: str) -> None:
        editor = self.texts[name]
        if editor.isModified():
            editor.setModified(False)
            text = editor.text().strip()
            if name in ("mask", "subtract"):
                text = text and str(Path(text).absolute())
            elif name in ("shape", "keep_bins", "crop"):
                text = text.replace(" ", "")
            self.edited.emit(name, text or ImportOptions.model_fields[name].default)

    def _browse(self, name: str) -> None:
        if path := ask_file(self, _TITLES[name], capture_filter(".png")):
            self.edited.emit(name, str(path))
