"""A result as the plain arrays that a format stores."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats, Mask
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.result import Result, Status, Verdict, take_echo
from ghostviewer.io.errors import wrong_version

Record = Mapping[str, Array]
"""One frame's arrays, by name. Besides its format's own it has `source`, `source_frame` and `time_s`."""
About = Mapping[str, Any]
"""The version, settings and sensor that made a file, fit for JSON."""

VERSION = 1
PNG_BLINDED = 1
_PNG_MOST = 2**16 - 1
_RESULT_FLOATS = (
    "range_m",
    "clear_m",
    "measured_range_m",
    "background",
    "echo_range_m",
    "echo_measured_range_m",
    "echo_range_sigma_m",
    "echo_confidence",
    "echo_counts",
    "echo_flux",
    "echo_glare",
    "echo_dimmest_seen",
)
_POINT_FLOATS = {
    "intensity": "echo_counts",
    "confidence": "echo_confidence",
    "glare": "echo_glare",
    "range_sigma": "echo_range_sigma_m",
}


@dataclass(frozen=True)
class ExportChoices:
    """Which echoes an export holds, and in what units."""

    echoes: Literal["best", "all"] = "best"
    ghosts: bool = False
    z_up: bool = False
    """Whether points have x forward, y left and z up, and not the camera's x right, y down and z forward."""
    png_unit_mm: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.png_unit_mm < np.inf:
            raise InputError(f"a PNG's unit must be a positive length, not {self.png_unit_mm} mm")


def parse_about(text: str) -> About:
    about: About = json.loads(text)
    if about["version"] != VERSION:
        raise wrong_version(about["version"], VERSION)
    return about


def about_lines(about: About) -> list[str]:
    """Short ASCII lines for the comments of a header. Joined without a gap, they are the JSON."""
    text = json.dumps(about, separators=(",", ":")).replace(" ", "\\u0020").replace("end_", "\\u0065nd_")
    return [text[start : start + 100] for start in range(0, len(text), 100)]


def interleaved(columns: Mapping[str, Array]) -> Array:
    """Columns as one array of packed rows."""
    rows = np.empty(len(next(iter(columns.values()))), [(name, values.dtype) for name, values in columns.items()])
    for name, values in columns.items():
        rows[name] = values
    return rows


def every_array(result: Result, choices: ExportChoices) -> Record:
    floats = {name: getattr(result, name) for name in _RESULT_FLOATS}
    return {name: np.asarray(values, np.float32) for name, values in floats.items() if values is not None} | {
        "status": result.status.astype(np.uint8),
        "best_echo": result.best_echo.astype(np.int8),
        "echo_verdict": result.echo_verdict.astype(np.uint8),
        "echo_kept": result.echo_kept,
    }


def _chosen_echoes(result: Result, choices: ExportChoices) -> Mask:
    slots = np.arange(result.echo_verdict.shape[-1])
    kept, ghosts = result.echo_kept, (result.echo_verdict == Verdict.GHOST) & choices.ghosts
    if choices.echoes == "all":
        return np.asarray(kept | ghosts)
    return np.asarray((slots == result.best_echo[..., None]) | (ghosts & (slots == result.brightest_echo[..., None])))


def _blinded_at_m(result: Result) -> Floats:
    """Where each pixel's sight ends: at the light that blinded it, or else right in front of the sensor."""
    return np.fmax(result.measured_range_m, np.float32(result.timing.metres_per_bin))


def table_of_points(result: Result, choices: ExportChoices) -> Record:
    """One row a chosen echo, and one for each blinded pixel, so that it does not read as free space.

    A column that the result lacks is left out, and so are x, y and z if the sensor has no lens.
    """
    blinded = result.status == Status.BLINDED
    row, col, slot = np.nonzero(np.dstack([_chosen_echoes(result, choices), blinded]))
    is_echo = slot < result.echo_verdict.shape[-1]
    at = row, col, np.where(is_echo, slot, 0)
    echo_m = np.where(np.isnan(result.echo_range_m[at]), result.echo_measured_range_m[at], result.echo_range_m[at])
    range_m = np.where(is_echo, echo_m, _blinded_at_m(result)[row, col]).astype(np.float32)
    columns: dict[str, Array] = {}
    if result.sensor.lens:
        right, down, forward = (result.sensor.rays[row, col] * range_m[:, None]).T
        columns |= zip("xyz", (forward, -right, -down) if choices.z_up else (right, down, forward), strict=True)
    for name, source in _POINT_FLOATS.items():
        if (values := getattr(result, source)) is not None:
            columns[name] = np.where(is_echo, values[at], 0).astype(np.float32)
    columns |= {
        "range": range_m,
        "row": row.astype(np.uint32),
        "col": col.astype(np.uint32),
        "verdict": np.where(is_echo, result.echo_verdict[at], Verdict.NONE).astype(np.uint8),
        "status": result.status[row, col].astype(np.uint8),
        "echo": np.where(is_echo, slot + 1, 0).astype(np.uint8),
        "best": (slot == result.best_echo[row, col]).astype(np.uint8),
    }
    return {"points": interleaved(columns)}


def range_maps(result: Result, choices: ExportChoices) -> Record:
    """Blinded pixels are -inf, which by the convention of ROS is too near to measure, and never free."""
    maps = {"confidence": result.echo_confidence, "glare": result.echo_glare, "verdict": result.echo_verdict}
    return {
        "range_m": np.where(result.status == Status.BLINDED, -np.inf, result.range_m).astype(np.float32),
        "status": result.status.astype(np.float32),
    } | {name: take_echo(v, result.best_echo).astype(np.float32) for name, v in maps.items() if v is not None}


def whole_range_map(result: Result, choices: ExportChoices) -> Record:
    steps = np.round(result.range_m.astype(float) * 1000 / choices.png_unit_mm)
    if (farthest := np.nanmax(steps, initial=0)) > _PNG_MOST:
        raise InputError(
            f"a range of {farthest * choices.png_unit_mm / 1000:.1f} m does not fit 16 bits of "
            f"{choices.png_unit_mm:g} mm; raise --png-unit-mm, or write .tiff"
        )
    steps = np.where(result.status == Status.BLINDED, PNG_BLINDED, np.nan_to_num(np.maximum(steps, PNG_BLINDED + 1)))
    return {"range": steps.astype(np.uint16), "status": result.status.astype(np.uint8)}


def shared_names(names: list[list[str]]) -> list[str]:
    """The names that every list has, in order."""
    return [name for name in names[0] if all(name in others for others in names)]
