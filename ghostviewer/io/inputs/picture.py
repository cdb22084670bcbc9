"""PNG pictures, for masks, spots and range maps."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from ghostviewer.io.options import ImportOptions
from ghostviewer.io.records import PNG_BLINDED
from ghostviewer.io.stored import Contents, in_memory


def read(path: Path, options: ImportOptions) -> Contents:
    with Image.open(path) as picture:
        if picture.mode.startswith("I") and "ghostviewer" in picture.info:
            steps, unit_mm = np.array(picture), json.loads(picture.info["ghostviewer"])["export"]["png_unit_mm"]
            range_m = np.where(steps > PNG_BLINDED, steps * (unit_mm / 1000), np.nan)
            return Contents("PNG range map", arrays=(in_memory("range_m", range_m),), kind="result")
        grey = picture if picture.mode.startswith("I") else picture.convert("L")
        return Contents("PNG picture", arrays=(in_memory("picture", np.array(grey)),))
