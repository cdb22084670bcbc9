"""Sensor descriptions from presets, TOML files and captures."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.presets import SENSOR_PRESETS
from ghostviewer.core.model.pulse import Pulse
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.io.atomic import atomic_write
from ghostviewer.io.description import (
    SENSOR_FIELDS,
    Description,
    build_sensor,
    describe,
    overlaid,
    parse_field,
    parse_provenance,
)
from ghostviewer.io.errors import PathLike, about, file_error, reading
from ghostviewer.io.inputs.format_table import read_contents
from ghostviewer.io.pulse_file import load_pulse
from ghostviewer.io.text import read_text

_FORMAT, _VERSION = "ghostviewer-sensor", 1


def parse_description(values: Mapping[str, Any], folder: Path = Path()) -> Description:
    """Fields as they are typed, with the pulse that they give or name."""
    description = {name: parse_field(name, value) for name, value in values.items()}
    samples, file, variable, step_s = (
        description.pop(f"pulse_{part}", None) for part in ("samples", "file", "variable", "step_s")
    )
    if sum((samples is not None, file is not None, "pulse_width_s" in description)) > 1:
        raise InputError("a pulse is given by one of pulse_width_s, pulse_file and pulse_samples, not by several")
    if (samples is None and file is None) != (step_s is None):
        raise InputError("pulse_step_s, the time between samples, goes together with pulse_file or pulse_samples")
    if file is not None:
        description["pulse"] = load_pulse(folder / file, step_s, variable=variable or "")
    elif samples is not None:
        description["pulse"] = Pulse(np.array(samples), step_s)
    return description


def typed_fields(sensor: Sensor) -> dict[str, Any]:
    """All that `parse_description` needs to give this sensor again, but for its pixel maps and provenance."""
    values = {name: value for name, value in describe(sensor).items() if name in SENSOR_FIELDS}
    if sensor.pulse:
        values |= {"pulse_step_s": sensor.pulse.step_s, "pulse_samples": sensor.pulse.samples}
    return {name: np.asarray(value).tolist() for name, value in values.items()}


def _taken(values: dict[str, Any], name: str, kind: Any, wanted: str) -> Any:
    """Takes an entry out of a TOML file's values; None if there is none."""
    try:
        return TypeAdapter(kind).validate_python(values.pop(name)) if name in values else None
    except ValidationError:
        raise InputError(f"{name} must be {wanted}") from None


def _pixel_maps(values: dict[str, Any], preset: Description) -> Description:
    maps = {}
    if offsets_m := _taken(values, "range_offset_m", list[list[float]], "rows of numbers"):
        if len(set(map(len, offsets_m))) > 1:
            raise InputError("the rows of range_offset_m differ in length")
        maps["range_offset_m"] = np.array(offsets_m, np.float32)
    if (pairs := _taken(values, "bad_pixels", list[tuple[int, int]], "a list of [row, col] pairs")) is not None:
        listed = np.array(pairs, int).reshape(-1, 2)
        shape = [parse_field(name, values.get(name, preset.get(name, 0))) for name in ("rows", "cols")]
        if not ((listed >= 0) & (listed < shape)).all():
            raise InputError("bad_pixels must be [row, col] pairs within the rows and cols that the file gives")
        maps["bad_pixels"] = np.zeros(shape, bool)
        maps["bad_pixels"][tuple(listed.T)] = True
    return maps


def _toml_values(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"it is not valid TOML: {error}") from None
    for table in ("sensor", "lens"):
        values |= values.pop(table) if isinstance(values.get(table), dict) else {}
    return values


def _read_toml(path: Path) -> Description:
    values = _toml_values(path)
    if (values.pop("format", _FORMAT), values.pop("version", _VERSION)) != (_FORMAT, _VERSION):
        raise InputError(f"it is not a sensor file of version {_VERSION}")
    name = str(values.pop("preset", "")).lower()
    if name and name not in SENSOR_PRESETS:
        raise InputError(f"there is no preset {name!r}; the presets are {', '.join(SENSOR_PRESETS)}")
    preset = SENSOR_PRESETS[name]() if name else {}
    marks = parse_provenance(_taken(values, "provenance", dict[str, str], "a table of fields and their marks") or {})
    maps = _pixel_maps(values, preset)
    return overlaid(preset, parse_description(values, path.parent) | maps | {"provenance": marks})


def files_of_sensor(name_or_path: PathLike) -> list[Path]:
    """Those that `load_description` reads: none for a preset, and also the pulse that a TOML file names."""
    if str(name_or_path).lower() in ("", *SENSOR_PRESETS):
        return []
    if Path(name_or_path).suffix.lower() != ".toml":
        return [Path(name_or_path)]
    with reading(name_or_path) as path:
        pulse_file = _toml_values(path).get("pulse_file")
        return [path, path.parent / str(pulse_file)] if pulse_file else [path]


def load_description(name_or_path: PathLike) -> Description:
    """What a preset, a TOML file or a capture says of a sensor."""
    if preset := SENSOR_PRESETS.get(str(name_or_path).lower()):
        return preset()
    if not Path(name_or_path).suffix:
        raise file_error(name_or_path, f"a sensor is a TOML file, a capture or one of {', '.join(SENSOR_PRESETS)}")
    with reading(name_or_path) as path:
        if path.suffix.lower() == ".toml":
            return _read_toml(path)
        contents = read_contents(path)
        if not contents.capture and not contents.description:
            raise InputError("it does not describe a sensor")
        return describe(contents.capture.sensor) if contents.capture else dict(contents.description)


def load_sensor(name_or_path: PathLike) -> Sensor:
    """The sensor of a preset, a TOML file or a capture."""
    with about(name_or_path):
        return build_sensor(load_description(name_or_path))


def save_sensor(sensor: Sensor, path: PathLike, *, overwrite: bool = False, inputs: Iterable[PathLike] = ()) -> None:
    """Write a sensor as TOML that needs no other file."""
    import tomli_w

    values = {"format": _FORMAT, "version": _VERSION} | typed_fields(sensor)
    if sensor.bad_pixels is not None:
        values["bad_pixels"] = np.argwhere(sensor.bad_pixels).tolist()
    if sensor.range_offset_m is not None:
        values["range_offset_m"] = sensor.range_offset_m.tolist()
    values["provenance"] = {name: str(mark) for name, mark in sensor.provenance.items()}
    with atomic_write(path, overwrite=overwrite, inputs=inputs) as temporary:
        temporary.write_text(tomli_w.dumps(values), encoding="utf-8")
