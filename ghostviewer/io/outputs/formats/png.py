"""A range map as 16-bit PNG, with each pixel's status and clear range in pictures of their own."""

import json
from collections.abc import Sequence
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from ghostviewer.display.colours import rgb
from ghostviewer.display.layers import STATUS_CATEGORIES
from ghostviewer.io.outputs.records import Record
from ghostviewer.io.result_file import About


def write(path: Path, frames: Sequence[Record], about: About, part: str = "range") -> None:
    picture, text = Image.fromarray(frames[0][part]), PngInfo()
    if part == "status":
        picture.putpalette([level for category in STATUS_CATEGORIES for level in rgb(category.colour)])
    text.add_text("Software", about["software"])
    text.add_text("ghostviewer", json.dumps(about))
    picture.save(path, "PNG", pnginfo=text, compress_level=3)
