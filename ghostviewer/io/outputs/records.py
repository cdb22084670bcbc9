"""A result as the plain arrays that a format stores."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.result import Result, Status, Verdict, take_echo
from ghostviewer.io.result_file import PNG_BLINDED, About

Record = Mapping[str, Array]
"""One frame's arrays, by name. Besides its format's own it has `source`, `source_frame` and `time_s`."""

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


def about_lines(about: About) -> list[str]:
    """Short ASCII lines for the comments of a header. Joined without a gap, they are the JSON."""
    text = json.dumps(about, separators=(",", ":")).replace(" ", "\\u0020").replace("end_", "\\u0065nd_")
    return [text[start : start + 100] for start in range(0, len(text), 100)]


def every_array(result: Result, choices: ExportChoices) -> Record:
    floats = {name: getattr(result, name) for name in _RESULT_FLOATS}
    return {name: np.asarray(values, np.float32) for name, values in floats.items() if values is not None} | {
        "status": result.status.astype(np.uint8),
        "best_echo": result.best_echo.astype(np.int8),
        "echo_verdict": result.echo_verdict.astype(np.uint8),
        "echo_kept": result.echo_kept,
    }


def highest_dimmest_seen(result: Result) -> Floats:
    """(rows, cols) the highest of each pixel's `echo_dimmest_seen`; NaN where it has none."""
    assert result.echo_dimmest_seen is not None
    return np.asarray(reduce(np.fmax, np.moveaxis(result.echo_dimmest_seen, -1, 0)))


def range_maps(result: Result, choices: ExportChoices) -> Record:
    """Blinded pixels are -inf, which by the convention of ROS is too near to measure, and never free."""
    maps = {"confidence": result.echo_confidence, "glare": result.echo_glare, "verdict": result.echo_verdict}
    pages = {
        "range_m": np.where(result.status == Status.BLINDED, -np.inf, result.range_m),
        "status": result.status,
        **{name: take_echo(values, result.best_echo) for name, values in maps.items() if values is not None},
        "clear_m": result.clear_m,
        "doubtful_m": np.fmin.reduce(
            np.where(result.echo_verdict == Verdict.DOUBTFUL, result.echo_range_m, np.nan), -1
        ),
        **({} if result.echo_dimmest_seen is None else {"dimmest_seen": highest_dimmest_seen(result)}),
    }
    return {name: page.astype(np.float32) for name, page in pages.items()}


def whole_range_map(result: Result, choices: ExportChoices) -> Record:
    steps = np.round(result.range_m.astype(float) * 1000 / choices.png_unit_mm)
    if (farthest := np.nanmax(steps, initial=0)) > _PNG_MOST:
        raise InputError(
            f"a range of {farthest * choices.png_unit_mm / 1000:.1f} m does not fit 16 bits of "
            f"{choices.png_unit_mm:g} mm; raise --png-unit-mm, or write .tiff"
        )
    steps = np.where(result.status == Status.BLINDED, PNG_BLINDED, np.nan_to_num(np.maximum(steps, PNG_BLINDED + 1)))
    # Rounded down, so that it never claims more room than there is.
    clear = np.clip(np.floor(np.fmax(result.clear_m, 0, dtype=float) * 1000 / choices.png_unit_mm), 0, _PNG_MOST)
    return {
        "range": steps.astype(np.uint16),
        "status": result.status.astype(np.uint8),
        "clear": clear.astype(np.uint16),
    }


def raw_bytes(array: Array) -> memoryview:
    """Its values in order, without a copy where that can be."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def shared_names(names: list[list[str]]) -> list[str]:
    """The names that every list has, in order."""
    return [name for name in names[0] if all(name in others for others in names)]
