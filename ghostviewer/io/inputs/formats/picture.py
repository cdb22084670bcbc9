"""PNG pictures, for masks, spots and range maps."""

from pathlib import Path

import numpy as np
from PIL import Image

from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.stored import Contents, in_memory
from ghostviewer.io.result_file import PNG_BLINDED, parse_about


def read(path: Path, options: ImportOptions) -> Contents:
    with Image.open(path) as picture:
        if picture.mode.startswith("I") and "ghostviewer" in picture.info:
            steps, about = np.array(picture), parse_about(picture.info["ghostviewer"])
            range_m = np.where(steps > PNG_BLINDED, steps * (about["export"]["png_unit_mm"] / 1000), np.nan)
            return Contents("PNG range map", arrays=(in_memory("range_m", range_m),), about=about)
        grey = picture if picture.mode.startswith("I") else picture.convert("L")
        return Contents("PNG picture", arrays=(in_memory("picture", np.array(grey)),))
