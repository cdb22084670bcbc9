"""What an Adaps ADS6311 text dump implies: its preset, and the offset.txt beside it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ghostviewer.core.model.arrays import Floats
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.presets import SENSOR_PRESETS
from ghostviewer.io.errors import reading
from ghostviewer.io.inputs.stored import Contents
from ghostviewer.io.inputs.text_table import read_table

OFFSET_FILE = "offset.txt"
# The maker marks a bad pixel with an offset of about 10 m or more.
_BAD_OFFSET_M = 9.0
# A working unit has few bad pixels, and clocks that agree within some nanoseconds. Past these, the unit is not metres.
_MOST_BAD_SHARE, _WIDEST_SPREAD_M = 0.25, 2.5
_TIMED_NAME = re.compile(r"rawdatahistogrammap_frame_\d+_(\d{1,18})\.txt", re.IGNORECASE)


def has_dump_name(path: Path) -> bool:
    return path.name.lower().startswith("rawdatahistogrammap") and path.suffix.lower() == ".txt"


def is_dump(path: Path, table_shape: tuple[int, ...]) -> bool:
    preset = SENSOR_PRESETS["ads6311"]()
    whole_frame = (preset["rows"] * preset["cols"], preset["bins"])
    return has_dump_name(path) or (path.suffix.lower() == ".txt" and table_shape == whole_frame)


def frame_times_s(files: Sequence[Path]) -> Floats | None:
    """From the microseconds that end each dump's name; NaN for a name without them, and None if no name has them."""
    found = [_TIMED_NAME.fullmatch(file.name) for file in files]
    times_s = np.array([int(match[1]) / 1e6 if match else np.nan for match in found])
    return times_s if any(found) else None


def described(path: Path) -> Contents:
    contents = Contents("Adaps ADS6311 dump", description=(description := SENSOR_PRESETS["ads6311"]()))
    file = next((file for file in path.parent.iterdir() if file.name.lower() == OFFSET_FILE), None)
    if file is None:
        return contents
    shape = description["rows"], description["cols"]
    with reading(file):
        table = read_table(file)
        stored = table.numbers(table.between_notes(list(range(table.values.shape[1])))).astype(np.float32)
        if stored.size != shape[0] * shape[1]:
            raise InputError(f"it holds {stored.size} numbers, not one for each of {shape[0] * shape[1]} pixels")
        transposed = stored.shape == shape[::-1] != shape
        offset_m = np.ascontiguousarray(stored.T) if transposed else stored.reshape(shape)
        bad = ~(abs(offset_m) < _BAD_OFFSET_M)
        if bad.mean() > _MOST_BAD_SHARE or np.ptp(np.percentile(offset_m[~bad], (5, 95))) > _WIDEST_SPREAD_M:
            low, high = np.nanpercentile(offset_m, (5, 95))
            raise InputError(
                f"most of its offsets lie from {low:.3g} to {high:.3g}, which cannot be metres; convert them"
            )
    return replace(
        contents,
        description=description | {"range_offset_m": np.where(bad, np.float32(0), offset_m), "bad_pixels": bad},
        side_files=(file,),
        cautions=(f"{file.name} has {shape[1]} lines, so each is taken as a column of pixels",) * transposed,
    )
