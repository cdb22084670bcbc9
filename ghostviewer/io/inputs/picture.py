"""PNG pictures, for masks, spots and range maps."""

from pathlib import Path

import numpy as np
from PIL import Image

from ghostviewer.io.options import ImportOptions
from ghostviewer.io.stored import Contents, in_memory


def read(path: Path, options: ImportOptions) -> Contents:
    with Image.open(path) as picture:
        grey = picture if picture.mode.startswith("I") else picture.convert("L")
        return Contents("PNG picture", arrays=(in_memory("picture", np.array(grey)),))
