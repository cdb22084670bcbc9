"""What an Adaps ADS6311 text dump implies: its preset, and the offset.txt beside it."""

from pathlib import Path

import numpy as np

from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.presets import SENSOR_PRESETS
from ghostviewer.io.errors import reading
from ghostviewer.io.inputs.stored import Contents
from ghostviewer.io.inputs.text_table import read_table

OFFSET_FILE = "offset.txt"
# The maker marks a bad pixel with an offset of about 10 m or more.
_BAD_OFFSET_M = 9.0


def has_dump_name(path: Path) -> bool:
    return path.name.lower().startswith("rawdatahistogrammap") and path.suffix.lower() == ".txt"


def is_dump(path: Path, table_shape: tuple[int, ...]) -> bool:
    preset = SENSOR_PRESETS["ads6311"]()
    whole_frame = (preset["rows"] * preset["cols"], preset["bins"])
    return has_dump_name(path) or (path.suffix.lower() == ".txt" and table_shape == whole_frame)


def described(path: Path) -> Contents:
    description = SENSOR_PRESETS["ads6311"]()
    offset_files = tuple(file for file in path.parent.iterdir() if file.name.lower() == OFFSET_FILE)[:1]
    for file in offset_files:
        with reading(file):
            offset_m = read_table(file).values.astype(np.float32)
            if offset_m.size != (pixels := description["rows"] * description["cols"]):
                raise InputError(f"it holds {offset_m.size} numbers, not one for each of {pixels} pixels")
        offset_m = offset_m.reshape(description["rows"], description["cols"])
        bad = ~(abs(offset_m) < _BAD_OFFSET_M)
        description |= {"range_offset_m": np.where(bad, np.float32(0), offset_m), "bad_pixels": bad}
    return Contents("Adaps ADS6311 dump", description=description, side_files=offset_files)
