"""The program's icon and its About box."""

import platform
from importlib.metadata import version

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QDialog, QDialogButtonBox, QLabel, QWidget

from ghostviewer import __version__
from ghostviewer.app.context import Context
from ghostviewer.app.widgets.basic import STRETCH, column, label, row
from ghostviewer.app.widgets.errors import log_path
from ghostviewer.workflows.samples import ICON

_LIBRARIES = ("PySide6-Essentials", "pyqtgraph", "vispy", "numpy", "scipy", "numba", "h5py")
_CREDITS = (
    "The published method is that of Gump, Henley, Cheong, Prabhakara and Gupta, “Ghosts in the Point Clouds: "
    "De-glaring LiDAR in the Transient Domain”, CVPR 2026 (arXiv 2605.24753). The photographic method follows "
    "Talvala et al., 2007, and the inversion of pile-up follows Coates.\n\n"
    "Colour scales by Smith, van der Walt and Firing; Nuñez, Anderton and Renslow; Mikhailov; Moreland; and Waskom. "
    "Qt and PySide6 are used under the LGPL 3."
)


def show_about(context: Context) -> None:
    AboutBox(context.window).open()


def logo(size_px: int) -> QLabel:
    widget = QLabel()
    widget.setPixmap(QIcon(str(ICON)).pixmap(size_px))
    return widget


def title_label(text: str, scale: float) -> QLabel:
    widget = label(text, "heading")
    font = widget.font()
    font.setPointSizeF(scale * font.pointSizeF())
    widget.setFont(font)
    return widget


def versions() -> str:
    system = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    libraries = ", ".join(f"{name.split('-')[0]} {version(name)}" for name in _LIBRARIES)
    return f"ghostviewer {__version__}, {system}\n{libraries}"


class AboutBox(QDialog):
    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("About ghostviewer")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.close)
        self.copy_button = buttons.addButton("Copy versions", QDialogButtonBox.ButtonRole.ActionRole)
        self.copy_button.clicked.connect(lambda: QApplication.clipboard().setText(versions()))
        purpose = label("See, explain and remove glare ghosts in single-photon LiDAR.", "muted")
        heading = row(
            logo(64), column(STRETCH, title_label("ghostviewer", 2), purpose, STRETCH, spacing=2), STRETCH, spacing=16
        )
        sections = []
        for title, text in (("Versions", versions()), ("Credits", _CREDITS), ("Log file", str(log_path()))):
            body = label(text, wrap=True)
            body.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            sections.append(column(label(title, "heading"), body, spacing=3))
        self.setLayout(column(heading, *sections, buttons, margins=(24, 22, 24, 16), spacing=16))
