"""A sensor as flat, named fields: the form that files, the command line and the import dialog share.

A description may be partial. A field that it leaves out is unknown, or comes from the description beneath it.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from difflib import get_close_matches
from functools import cache
from math import inf
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.lens import Lens
from ghostviewer.core.model.pulse import gaussian_pulse
from ghostviewer.core.model.sensor import Provenance, Sensor
from ghostviewer.io.errors import ChoiceNeeded

Description = dict[str, Any]


@dataclass(frozen=True)
class SensorField:
    title: str
    kind: Any
    help: str
    unit: str = ""


SENSOR_FIELDS = {
    "name": SensorField("Name", str, "What the sensor is called."),
    "serial": SensorField("Serial number", str, "Compared with a GSF's."),
    "rows": SensorField("Rows", int, "Pixels down."),
    "cols": SensorField("Columns", int, "Pixels across."),
    "bins": SensorField("Bins", int, "Time bins in a histogram."),
    "bin_width_s": SensorField("Bin width", float, "The time that one bin covers.", "s"),
    "bin_widths": SensorField("Uneven bins", tuple[float, ...], "Each bin's width over bin_width_s, if they differ."),
    "time_zero_s": SensorField("Time zero", float, "Time of the pulse's centroid for a range of 0.", "s"),
    "time_zero_bins": SensorField("Time zero", float, "The same in bins, in place of time_zero_s.", "bins"),
    "dead_time_s": SensorField("Dead time", float, "Longer than the histogram means first-photon detection.", "s"),
    "trials": SensorField("Trials", int, "Laser pulses a frame, times SPADs a pixel."),
    "pulse_width_s": SensorField("Pulse width", float, "Full width at half maximum of a Gaussian pulse.", "s"),
    "pulse_tail_s": SensorField("Pulse tail", float, "Decay time of that pulse's exponential tail.", "s"),
    "pulse_file": SensorField("Pulse file", str, "A measured pulse in any readable format, in place of a width."),
    "pulse_variable": SensorField("Pulse variable", str, "Its name in that file, if there are several."),
    "pulse_samples": SensorField("Pulse samples", tuple[float, ...], "The pulse itself, in any scale."),
    "pulse_step_s": SensorField("Pulse step", float, "The time between the samples of either.", "s"),
    "paralysable": SensorField("Paralysable", bool, "Whether a photon during the dead time restarts it."),
    "count_limit": SensorField("Count limit", int, "The count at which a bin clips."),
    "rate_per_count": SensorField(
        "Rate per count", float, "Where histograms hold rates, not counts: the rate that one detection makes."
    ),
    "white_flux": SensorField(
        "White flux", float, "Photons a trial from a white matte surface that faces a pixel 1 m away."
    ),
    "rows_per_group": SensorField("Rows per group", int, "Rows read together; 0 means flash."),
    "group_offset_rows": SensorField("Group offset", int, "Rows of the first group that lie above row 0."),
    "beam_spill": SensorField(
        "Beam spill", tuple[float, ...], "How brightly the 1st, 2nd, ... row outside a group is lit, from 0 to 1."
    ),
    "range_gate_m": SensorField("Range gate", tuple[float, float], "Nearest and farthest range that is kept.", "m"),
    "fx": SensorField("Focal length x", float, "Horizontal focal length.", "px"),
    "fy": SensorField("Focal length y", float, "Vertical focal length.", "px"),
    "cx": SensorField("Centre x", float, "Column of the optical axis.", "px"),
    "cy": SensorField("Centre y", float, "Row of the optical axis.", "px"),
} | {name: SensorField(name, float, "OpenCV distortion coefficient.") for name in ("k1", "k2", "p1", "p2", "k3")}
"""The fields that are typed as text. A description may also hold `pulse`, the pixel maps and `provenance`."""

SHAPE_FIELDS = ("rows", "cols", "bins")
LENS_FIELDS = tuple(field.name for field in fields(Lens))
_EXPONENTS = {"ps": -12, "ns": -9, "us": -6, "µs": -6, "\u03bcs": -6, "s": 0}
_WITH_UNIT = re.compile(rf"([-+]?[\d.]+)(?:[eE]([-+]?\d{{1,3}}))?\s?({'|'.join(_EXPONENTS)})")
_DECIMAL_COMMA = re.compile(r"(?![-+]?[1-9]\d{0,2},\d{3}(?!\d))[-+]?\d+,\d+[^,.]*")
"""But for one such as 1,000, which may mark thousands."""
_LONGEST_TIME_S = 1e-3


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def parse_field(name: str, value: Any) -> Any:
    """One field's value, from text or from whatever type a file stored."""
    if name not in SENSOR_FIELDS:
        lacks_unit = [field for field in SENSOR_FIELDS if field.rpartition("_")[0] == name.lower()]
        close = lacks_unit or get_close_matches(name.lower(), SENSOR_FIELDS, 1)
        hint = f"did you mean {close[0]}?" if close else f"they are {', '.join(SENSOR_FIELDS)}"
        raise InputError(f"{name!r} is not a sensor field; {hint}")
    parsed = typed_value(name, value)
    # Such a value was meant in ns or ps. A dead time of 1 or inf is a usual way to say first-photon.
    says_first_photon = name == "dead_time_s" and parsed in (1, inf)
    if SENSOR_FIELDS[name].unit == "s" and abs(parsed) > _LONGEST_TIME_S and not says_first_photon:
        raise InputError(f"{name} is in seconds, and {value} s is too long; write, say, {parsed:g}e-12 or {parsed:g}ns")
    return parsed


def typed_value(name: str, value: Any) -> Any:
    kind = SENSOR_FIELDS[name].kind
    if kind is float and isinstance(value, str):
        text = value.strip().replace(",", "." if _DECIMAL_COMMA.fullmatch(value.strip()) else ",")
        match = _WITH_UNIT.fullmatch(text) if SENSOR_FIELDS[name].unit == "s" else None
        with suppress(ValueError):
            return float(f"{match[1]}e{int(match[2] or 0) + _EXPONENTS[match[3]]}" if match else text)
    try:
        if kind is str:
            return str(value)
        if kind in (int, float) and isinstance(value, bool):
            raise ValueError
        if kind in (int, float, bool):
            # By way of float, so that 2e5 is a whole number.
            return _adapter(kind).validate_python(float(value) if kind is int else value)
        listed = value.strip("[]() ").replace(",", " ").split() if isinstance(value, str) else value
        return _adapter(kind).validate_python(listed if isinstance(listed, list | tuple) else [listed])
    except (ValidationError, ValueError, TypeError):
        wanted = {int: "a whole number", float: "a number", bool: "true or false", tuple[float, float]: "two numbers"}
        raise InputError(f"{name} must be {wanted.get(kind, 'a list of numbers')}, not {value!r}") from None


def provenance_key(name: str) -> str:
    """The attribute of Sensor that a field belongs to."""
    if name.startswith("pulse"):
        return "pulse"
    return "lens" if name in LENS_FIELDS else name.replace("time_zero_bins", "time_zero_s")


def parse_provenance(marks: Mapping[str, Any]) -> dict[str, Provenance]:
    known = [field.name for field in fields(Sensor)]
    for name, mark in marks.items():
        if provenance_key(name) not in known:
            raise InputError(f"{name!r} is marked as {mark}, but it is not a sensor field")
        if str(mark).lower() not in list(Provenance):
            raise InputError(f"{name} is marked as {mark!r}; the marks are {', '.join(Provenance)}")
    return {provenance_key(name): Provenance(str(mark).lower()) for name, mark in marks.items()}


def describe(sensor: Sensor) -> Description:
    """Every known field of a sensor."""
    values = {field.name: getattr(sensor, field.name) for field in fields(Sensor) if field.name != "lens"}
    values |= asdict(sensor.lens) if sensor.lens else {}
    return {name: value for name, value in values.items() if value is not None}


def overlaid(*descriptions: Mapping[str, Any]) -> Description:
    """Later descriptions win, and bring their provenance. A value of None, or the mark "unknown", erases a field."""
    merged: Description = {}
    marks: dict[str, Provenance] = {}
    for description in descriptions:
        replaced = set(map(provenance_key, description))
        # A lens can be amended; a pulse or a time zero that is given in another form replaces the one beneath.
        merged = {name: value for name, value in merged.items() if provenance_key(name) not in replaced - {"lens"}}
        marks = {name: mark for name, mark in marks.items() if name not in replaced} | description.get("provenance", {})
        merged |= description
        unknown = {name for name, mark in marks.items() if mark == Provenance.UNKNOWN}
        merged = {name: v for name, v in merged.items() if v is not None and provenance_key(name) not in unknown}
    present = set(map(provenance_key, merged))
    return merged | {"provenance": {name: mark for name, mark in marks.items() if name in present}}


def build_sensor(*descriptions: Mapping[str, Any]) -> Sensor:
    """The sensor that these descriptions give, each laid over the one before."""
    values = overlaid(*descriptions)
    if absent := [name for name in SHAPE_FIELDS if name not in values]:
        raise InputError(f"the sensor's description lacks {', '.join(absent)}")
    if lens := {name: values.pop(name) for name in LENS_FIELDS if name in values}:
        if absent := [name for name in LENS_FIELDS[:4] if name not in lens]:
            raise InputError(f"a lens needs fx, fy, cx and cy, and this one lacks {', '.join(absent)}")
        values["lens"] = Lens(**lens)
    if (zero_bins := values.pop("time_zero_bins", None)) is not None:
        if "time_zero_s" in values:
            raise InputError("time zero is given by time_zero_s or by time_zero_bins, not by both")
        values["time_zero_s"] = zero_bins * values["bin_width_s"] if "bin_width_s" in values else None
    if "pulse_width_s" in values:
        values["pulse"] = gaussian_pulse(values.pop("pulse_width_s"), tail_s=values.pop("pulse_tail_s", 0.0))
    if "pulse_tail_s" in values:
        raise InputError("pulse_tail_s needs pulse_width_s")
    if "bin_widths" in values:
        values["bin_widths"] = np.asarray(values["bin_widths"], float)
    near_m, far_m = values.get("range_gate_m", (0, 1))
    if not near_m < far_m:
        raise InputError(f"range_gate_m must run from near to far, not from {near_m:g} to {far_m:g}")
    if not np.isfinite(values.get("range_offset_m", 0)).all():
        raise InputError("range_offset_m must be finite; list a pixel that has no offset in bad_pixels")
    return Sensor(**values)


def how_to_give(missing: Sequence[str]) -> str:
    settings = " ".join(f"--set {'pulse_width_s' if name == 'pulse' else name}=..." for name in missing)
    return f"give --sensor, or {settings}"


def require_timing(sensor: Sensor) -> None:
    if sensor.missing:
        raise ChoiceNeeded(f"it does not state {', '.join(sensor.missing)}; {how_to_give(sensor.missing)}", "fields")
