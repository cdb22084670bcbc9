"""The ams TMF8820's JSON recordings: a list of frames, each with nine histograms and a reference pulse."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.presets import SENSOR_PRESETS
from ghostviewer.io.description import build_sensor
from ghostviewer.io.inputs.checks import as_counts, require_memory, shape_text
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.stored import Contents

_ZONES, _BINS = 9, 128
# Only this part of the reference has the shape of a return.
_REFERENCE_WINDOW = np.arange(-3, 3)
_USUAL_REFERENCE_BIN = 14.49
_PARSED_BYTES_PER_BYTE = 12


def _as_image(zones: Array) -> Array:
    """Zone i lies at row 2 - i % 3 and column 2 - i // 3."""
    return np.ascontiguousarray(zones.reshape(3, 3, *zones.shape[1:]).swapaxes(0, 1)[::-1, ::-1])


def _numbers(frame: Any, key: str, shape: tuple[int, ...]) -> Floats:
    with suppress(KeyError, TypeError, ValueError):
        if (values := np.array(frame[key], float)).shape == shape:
            return values
    raise InputError(f"it has no {key!r} of {shape_text(shape)} numbers, as a TMF8820 gives")


def _firmware_range_m(frame: Any) -> Floats:
    depth_mm = _numbers(frame["distances"][0], "depths_1", (_ZONES,))
    return _as_image(np.where(depth_mm > 0, depth_mm / 1000, np.nan).astype(np.float32))


def _reference_delay_bins(frame: Any) -> float:
    """How much later than usual the laser fired."""
    reference = _numbers(frame, "reference_hist", (_BINS,))
    window = np.clip(reference.argmax() + _REFERENCE_WINDOW, 0, _BINS - 1)
    usable = reference.min() >= 0 and 0 < reference.max() < np.inf
    return float(np.average(window, weights=reference[window])) - _USUAL_REFERENCE_BIN if usable else 0.0


def read(path: Path, options: ImportOptions) -> Contents:
    require_memory(path.stat().st_size * _PARSED_BYTES_PER_BYTE, "the recording")
    parsed = json.loads(path.read_bytes())
    frames = parsed if isinstance(parsed, list) else [parsed]
    if not frames:
        raise InputError("it holds no frames")
    cubes, delays_bins, firmware_m = [], [], []
    for index, frame in enumerate(frames):
        try:
            cubes.append(as_counts(_as_image(_numbers(frame, "hists", (_ZONES, _BINS)))))
            delays_bins.append(_reference_delay_bins(frame) if "reference_hist" in frame else 0.0)
            firmware_m += [_firmware_range_m(frame)] if frame.get("distances") else []
        except InputError as error:
            raise InputError(f"frame {index}: {error}") from None
    sensor = build_sensor(SENSOR_PRESETS["tmf8820"]())
    capture = Capture(
        sensor,
        len(cubes),
        lambda index: cubes[index].copy(),
        read_firmware_range_m=firmware_m.__getitem__ if len(firmware_m) == len(cubes) else None,
        time_shifts_s=np.array(delays_bins) * sensor.timing.bin_width_s,
    )
    return Contents("ams TMF8820 recording", capture)
