"""Range maps as float TIFF: the range first, then one named page for each other map."""

import json
from collections.abc import Sequence
from pathlib import Path

import tifffile

from ghostviewer.io.outputs.records import Record
from ghostviewer.io.result_file import About

_PAGE_NAME_TAG = 285


def write(path: Path, frames: Sequence[Record], about: About) -> None:
    with tifffile.TiffWriter(path) as file:
        for name, image in frames[0].items():
            if image.ndim == 2:
                file.write(
                    image,
                    photometric="minisblack",
                    compression="zlib",
                    software=about["software"],
                    metadata={"name": name, "about": json.dumps(about)},
                    extratags=[(_PAGE_NAME_TAG, "s", 0, name, True)],
                )
