"""A range map as 16-bit PNG, with each pixel's status in a second picture."""

import json
from collections.abc import Sequence
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from ghostviewer.display.colours import rgb
from ghostviewer.display.layers import STATUS_CATEGORIES
from ghostviewer.io.outputs.records import About, Record


def _save(picture: Image.Image, path: Path, about: About) -> None:
    text = PngInfo()
    text.add_text("Software", about["software"])
    text.add_text("ghostviewer", json.dumps(about))
    picture.save(path, "PNG", pnginfo=text, compress_level=3)


def write(path: Path, frames: Sequence[Record], about: About) -> None:
    _save(Image.fromarray(frames[0]["range"]), path, about)


def write_side(path: Path, frames: Sequence[Record], about: About) -> None:
    picture = Image.fromarray(frames[0]["status"])
    picture.putpalette([level for category in STATUS_CATEGORIES for level in rgb(category.colour)])
    _save(picture, path, about)
