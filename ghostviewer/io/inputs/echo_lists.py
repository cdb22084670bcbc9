"""Captures from times instead of histograms: lists of echoes, and cell arrays of photon times."""

import re
from collections.abc import Sequence
from typing import get_args

import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.capture import Capture, EchoList
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.io.checks import as_echo_list, require_frame_fits, require_numbers, shape_text
from ghostviewer.io.description import SHAPE_FIELDS, Description, build_sensor
from ghostviewer.io.errors import ChoiceNeeded
from ghostviewer.io.inputs.options import ImportOptions, TimeUnit
from ghostviewer.io.inputs.stored import StoredArray

_SECONDS = {"s": 1.0, "us": 1e-6, "µs": 1e-6, "ns": 1e-9, "ps": 1e-12}
_ECHO_NAME = re.compile(
    r"(?:.*/)?(?P<echo>echo[_ ])?(?P<what>count|time|tof|width|fwhm)s?(?:[_ (\[]+(?P<unit>bins?|s|us|µs|ns|ps)[)\]]?)?",
    re.I,
)
_SIGMAS_PER_FWHM = 2.35482
WITHOUT_WIDTHS = (
    "its echoes have no widths, so one that fires nearly every SPAD may be placed too near, and its glare underrated"
)
# A time that is meant to lie on a bin's edge must not fall into the bin before it through rounding.
_EDGE_TOLERANCE_BINS = 1e-4


def is_echo_name(name: str) -> bool:
    return bool(_ECHO_NAME.fullmatch(name))


def _meaning(name: str) -> tuple[str, str]:
    """What a column holds, and its unit if it names one."""
    match = _ECHO_NAME.fullmatch(name.lower())
    return (match["what"], match["unit"] or "") if match else ("", "")


def _likeliest(names: Sequence[str], kinds: tuple[str, ...]) -> list[str]:
    """None or one of the names. Beside another time, one in seconds or without a unit is the frame's time stamp."""

    def doubt(name: str) -> tuple[int, bool, bool, bool]:
        what, unit = _meaning(name)
        return kinds.index(what), "echo" not in name.lower(), unit in ("s", "us", "µs"), not unit

    found = sorted((name for name in names if _meaning(name)[0] in kinds), key=doubt)
    if len(found) > 1 and doubt(found[0]) == doubt(found[1]):
        raise InputError(f"both {found[0]!r} and {found[1]!r} could be the echoes' {kinds[-1]}; rename or remove one")
    return found[:1]


def echo_columns(names: Sequence[str]) -> tuple[str, ...]:
    """The names that hold count, time and, if it is there, width; none unless the first two are there."""
    kinds = {_meaning(name)[0] for name in names}
    if "count" not in kinds or not kinds & {"tof", "time"}:
        return ()
    return (*_likeliest(names, ("count",)), *_likeliest(names, ("tof", "time")), *_likeliest(names, ("fwhm", "width")))


def echo_arrays(arrays: Sequence[StoredArray]) -> list[StoredArray]:
    """Those that make a list of echoes. A cube of counts with its axis of time is none."""
    shapes = {array.shape for array in arrays if _meaning(array.name)[0] in ("time", "tof")}
    has_width = any(_meaning(array.name)[0] in ("width", "fwhm") and array.long_axes for array in arrays)
    if not has_width and not any(_meaning(array.name)[0] == "count" and array.shape in shapes for array in arrays):
        return []
    by_name = {array.name: array for array in arrays if array.long_axes or array.axes}
    return [by_name[name] for name in echo_columns(list(by_name))]


def _bins_per_unit(unit: str | None, sensor: Sensor, what: str) -> float:
    if not unit:
        choices = get_args(TimeUnit)
        raise ChoiceNeeded(f"{what} has no unit; give --time-unit ({', '.join(choices)})", "time_unit", choices)
    if unit not in _SECONDS:
        return 1.0
    if sensor.bin_width_s is None:
        raise ChoiceNeeded(f"times in {unit} need the sensor's bin width; give --set bin_width_s=...", "fields")
    return _SECONDS[unit] / sensor.bin_width_s


def _sensor(description: Description, rows: int, cols: int) -> Sensor:
    if "bins" not in description:
        raise ChoiceNeeded("times alone do not say how many bins there are; give --sensor or --set bins=...", "fields")
    return build_sensor({"rows": rows, "cols": cols}, description)


def _require_within(time_bins: Array, sensor: Sensor, what: str) -> None:
    if (outside := ~((time_bins >= 0) & (time_bins < sensor.bins))).any():
        raise InputError(f"{what} falls in bin {time_bins[outside][0]:g} of {sensor.bins}; is the time's unit right?")


def echo_capture(arrays: Sequence[StoredArray], description: Description, options: ImportOptions) -> Capture:
    """From count, time and optionally width arrays of ([frames,] rows, cols[, echoes])."""
    shape, listed = arrays[0].shape, bool(arrays[0].axes)
    if any(array.shape != shape for array in arrays) or not 2 <= len(shape) <= 4 or not all(shape):
        raise InputError(f"{', '.join(map(str, arrays))} must all be ([frames,] rows, cols, echoes)")
    frames, rows, cols, echoes = shape if len(shape) == 4 else (1, *shape, 1)[:4]
    if listed and not all(name in description for name in SHAPE_FIELDS):
        raise ChoiceNeeded("a list of echoes does not give the sensor's size; give --sensor or --shape", "shape")
    sensor = _sensor(description, rows, cols)
    size = (1, sensor.rows * sensor.cols) if "rows*cols" in arrays[0].axes else (sensor.rows, sensor.cols)
    if rows > size[0] or cols > size[1] or (not listed and (rows, cols) != size):
        raise InputError(f"its echoes span {rows} x {cols} pixels, and the sensor has {shape_text(sensor.shape[:2])}")
    require_frame_fits((sensor.rows, sensor.cols, 3 * echoes))
    time_unit = _meaning(arrays[1].name)[1] or options.time_unit
    time_scale, width_scale = _bins_per_unit(time_unit, sensor, arrays[1].name), 0.0
    for width in arrays[2:]:
        what, unit = _meaning(width.name)
        width_scale = _bins_per_unit(unit or time_unit, sensor, width.name) / (
            _SIGMAS_PER_FWHM if what == "fwhm" else 1
        )

    def read_frame(index: int) -> EchoList:
        part = (slice(index, index + 1), *[slice(None)] * 3) if len(shape) == 4 else ()
        padding = ((0, size[0] - rows), (0, size[1] - cols), (0, 0))
        counts, times, *known = (
            np.pad(array.read(part).reshape(rows, cols, echoes), padding).reshape(sensor.rows, sensor.cols, echoes)
            for array in arrays
        )
        widths = known[0] * width_scale if known else np.zeros(counts.shape)
        frame = as_echo_list(counts, times * time_scale - (time_unit == "bins-from-1"), widths)
        _require_within(frame.time_bins, sensor, "an echo")
        return frame

    return Capture(sensor, frames, read_frame)


def photon_capture(cell: StoredArray, description: Description, options: ImportOptions) -> Capture:
    """From a (rows, cols[, frames]) cell array that holds each pixel's photon times."""
    if len(cell.shape) > 3 or not all(cell.shape):
        raise InputError(f"{cell} is not (rows, cols) or (rows, cols, frames) of photon times")
    rows, cols, frames = (*cell.shape, 1, 1)[:3]
    sensor = _sensor(description, rows, cols)
    if (rows, cols) != sensor.shape[:2]:
        raise InputError(f"{cell} does not fit the sensor's {shape_text(sensor.shape[:2])} pixels")
    require_frame_fits(sensor.shape)
    scale = _bins_per_unit(options.time_unit, sensor, f"{cell}, taken as photon times,")

    def read_frame(index: int) -> Array:
        counts = np.zeros(sensor.shape, np.uint32)
        for pixel, times in np.ndenumerate(cell.read_all().reshape(rows, cols, frames)[..., index]):
            require_numbers(np.asarray(times).dtype, f"the cell of pixel {pixel}")
            time_bins = np.ravel(times).astype(float) * scale - (options.time_unit == "bins-from-1")
            time_bins = np.floor(time_bins + _EDGE_TOLERANCE_BINS)
            _require_within(time_bins, sensor, f"a photon of pixel {pixel}")
            counts[pixel] = np.bincount(time_bins.astype(np.intp), minlength=sensor.bins)
        return counts

    return Capture(sensor, frames, read_frame)
