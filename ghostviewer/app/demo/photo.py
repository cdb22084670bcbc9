"""The presenter's photo of the scene."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QImageReader

from ghostviewer.core.model.errors import InputError

_SIDE_PX = 2400


def read_photo(path: Path) -> QImage:
    reader = QImageReader(str(path))
    reader.setAutoTransform(True)
    if max(reader.size().width(), reader.size().height()) > _SIDE_PX:
        reader.setScaledSize(reader.size().scaled(_SIDE_PX, _SIDE_PX, Qt.AspectRatioMode.KeepAspectRatio))
    if (photo := reader.read()).isNull():
        raise InputError(f"{path.name}: the photo cannot be read ({reader.errorString().lower()})")
    return photo
