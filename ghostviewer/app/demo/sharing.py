"""The dialog that saves or copies a panel as a picture."""

from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QApplication, QDialog, QDialogButtonBox, QFormLayout, QLabel, QSpinBox, QWidget

from ghostviewer.app.context import Context
from ghostviewer.app.demo import snapshots
from ghostviewer.app.demo.saving import current, save_in_background
from ghostviewer.app.session.jobs import Job
from ghostviewer.app.widgets.basic import STRETCH, Choice, column, label, row
from ghostviewer.app.widgets.choosing import ask_save_file
from ghostviewer.app.widgets.plot import Plot
from ghostviewer.io.atomic import atomic_write, require_extension

_PREVIEW = QSize(560, 340)
_SIDE_LIMITS_PX = (100, 8000)


def share_picture(context: Context) -> None:
    context.show_page()
    if context.state.result is None or current(context, "Sharing a picture"):
        ShareDialog(context).open()


class ShareDialog(QDialog):
    def __init__(self, context: Context) -> None:
        super().__init__(context.window)
        self.setWindowTitle("Share a picture")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._state = context.state
        self._subjects = _subjects(context)
        self.subject, self.kind = Choice({title: title for title in self._subjects}), Choice({".png": "PNG"})
        self.width_px, self.height_px = (
            QSpinBox(minimum=_SIDE_LIMITS_PX[0], maximum=_SIDE_LIMITS_PX[1], singleStep=100) for _ in range(2)
        )
        self.preview = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.preview.setFixedSize(_PREVIEW)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.copy_button = buttons.addButton("Copy", QDialogButtonBox.ButtonRole.ActionRole)
        self.save_button = buttons.addButton("Save…", QDialogButtonBox.ButtonRole.AcceptRole)
        form = QFormLayout()
        form.addRow("Picture of", self.subject)
        form.addRow("Format", row(self.kind, label("Plots can also be SVG.", "muted"), STRETCH, spacing=10))
        form.addRow("Size", row(self.width_px, label("x"), self.height_px, label("pixels"), STRETCH))
        self.setLayout(column(self.preview, form, buttons, margins=(16, 16, 16, 12), spacing=12))
        focus = context.window.focusWidget()
        if focused := [title for title, widget in self._subjects.items() if focus and widget.isAncestorOf(focus)][:-1]:
            self.subject.show_value(focused[0])
        self._change_subject()
        self.subject.chosen.connect(self._change_subject)
        for box in (self.width_px, self.height_px):
            box.setKeyboardTracking(False)
            box.valueChanged.connect(self._show_preview)
        self.copy_button.clicked.connect(self._copy)
        buttons.accepted.connect(self._save)
        buttons.rejected.connect(self.reject)

    @property
    def _widget(self) -> QWidget:
        return self._subjects[self.subject.value]

    @property
    def _size(self) -> QSize:
        return QSize(self.width_px.value(), self.height_px.value())

    @property
    def _simulated(self) -> bool:
        return bool(self._state.capture and self._state.capture.simulated)

    def _picture(self) -> QImage:
        return snapshots.picture_of_widget(self._widget, self._size, simulated=self._simulated)

    def _svg(self) -> bytes:
        assert isinstance(self._widget, Plot)
        return snapshots.svg_of_plot(self._widget, self._size, simulated=self._simulated)

    def _change_subject(self) -> None:
        self.kind.offer({".png": "PNG", ".svg": "SVG"} if isinstance(self._widget, Plot) else {".png": "PNG"})
        for box, side in ((self.width_px, self._widget.width()), (self.height_px, self._widget.height())):
            box.blockSignals(True)
            box.setValue(2 * side)
            box.blockSignals(False)
        self._show_preview()

    def _show_preview(self) -> None:
        fit, smooth = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        size = self._size.scaled(self._size.boundedTo(self._widget.size() * 2), fit)
        picture = snapshots.picture_of_widget(self._widget, size, simulated=self._simulated)
        self.preview.setPixmap(QPixmap.fromImage(picture.scaled(_PREVIEW, fit, smooth)))

    def _copy(self) -> None:
        if self.kind.value == ".svg":
            snapshots.copy_svg(self._svg())
        else:
            QApplication.clipboard().setImage(self._picture())
        self._state.said.emit("The picture is on the clipboard.")
        self.accept()

    def _save(self) -> None:
        kind, name = self.kind.value, "-".join(self.subject.value.lower().replace(":", "").split())
        path = ask_save_file(self, "Save the picture", name + kind, f"{self.kind.currentText()} (*{kind})")
        if path is None:
            return
        content = self._svg() if kind == ".svg" else self._picture()

        def write(_: Job, inputs: list[Path]) -> None:
            require_extension(path, kind)
            with atomic_write(path, overwrite=True, inputs=inputs) as temporary:
                temporary.write_bytes(content if isinstance(content, bytes) else snapshots.png_of(content))

        save_in_background(self._state, path, write)
        self.accept()


def _subjects(context: Context) -> dict[str, QWidget]:
    """Each panel in view, then the plots inside it, and last the whole window."""
    subjects: dict[str, QWidget] = {}
    for dock in sorted(context.dock_area.docks.values(), key=lambda dock: dock.info.name == "parameters"):
        if dock.panel and dock.in_view:
            subjects[dock.info.title] = dock.panel
            plots = [plot for plot in dock.panel.findChildren(Plot) if plot.isVisible()]
            for number, plot in enumerate(plots, 1):
                subjects[f"{dock.info.title}: plot" + (f" {number}" if len(plots) > 1 else "")] = plot
    return subjects | {"All panels": context.dock_area}
