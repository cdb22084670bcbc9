"""Every choice about how a file is read, as one value that can be saved, compared and written as arguments."""

import os
from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.presets import SENSOR_PRESETS
from ghostviewer.io.description import provenance_key

TimeUnit = Literal["bins", "bins-from-1", "s", "ns", "ps"]
Flip = Literal["rows", "cols", "both", "bins", "rows,bins", "cols,bins", "both,bins"]


def _option(default: Any, metavar: str, text: str, **limits: Any) -> Any:
    return Field(default, description=text, json_schema_extra={"metavar": metavar}, **limits)


class ImportOptions(BaseModel):
    """How a file is read. The sensor, the kept bins, the mask and the crop describe it as it is stored."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    sensor: str = _option("", "S", f"A preset ({', '.join(SENSOR_PRESETS)}), a TOML file, or a capture to borrow from.")
    fields: dict[str, str] = _option({}, "FIELD=VALUE", "A sensor field, such as trials=2e5 or bin_width_s=750ps.")
    marks: dict[str, str] = _option({}, "FIELD=HOW", "Mark a field as measured, estimated, assumed or unknown.")
    variable: str = _option("", "NAME", "The array that holds the histograms.")
    axes: str = _option("", "ORDER", "Its axes, such as bins,rows,cols or frames,rows*cols,bins.")
    shape: str = _option("", "ROWSxCOLSxBINS", "The size of a frame.", pattern=r"^(\d+(x\d+){1,2})?$")
    dtype: str = _option("", "TYPE", "The numbers in a headerless file, such as uint16, float32 or >u2 (big-endian).")
    header_bytes: int = _option(0, "N", "Bytes to skip at the start of a headerless file.", ge=0)
    time_unit: TimeUnit | None = _option(None, "UNIT", "Of photon or echo times: bins, bins-from-1, s, ns or ps.")
    keep_bins: str = _option(
        "", "START:STOP", "The bins to keep, such as 0:126. Every range stays as it was.", pattern=r"^(\d*:\d*)?$"
    )
    subtract: str = _option("", "CAPTURE", "A capture of the sensor's own stray light, to be taken out.")
    mask: str = _option("", "IMAGE", "An image that is not zero at the pixels to ignore.")
    sum_frames: int = _option(1, "N", "Add each N frames into one.", ge=1)
    crop: str = _option("", "ROWS,COLS", "The pixels to keep, such as 0:96,64:192.", pattern=r"^(\d+:\d+,\d+:\d+)?$")
    flip: Flip | None = _option(
        None, "AXIS", "rows (upside down), cols (mirrored), both, or bins (time runs backwards); or, say, rows,bins."
    )

    @field_validator("flip", mode="before")
    @classmethod
    def _in_one_spelling(cls, flip: object) -> object:
        if not isinstance(flip, str):
            return flip
        return ",".join(sorted(flip.replace(" ", "").split(","), reverse=True)).replace("rows,cols", "both")

    def changed(self, **values: Any) -> "ImportOptions":
        """A copy with these values. Raises InputError for any that is not allowed."""
        values = {name: str(value) if isinstance(value, os.PathLike) else value for name, value in values.items()}
        try:
            return ImportOptions(**self.model_dump() | values)
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            known = ImportOptions.model_fields.get(name)
            wanted = f"{flag_of(name)} {metavar_of(name)}: {known.description}" if known else "there is no such option"
            raise InputError(f"{first['input']!r} will not do for {wanted}") from None

    def with_fields(self, texts: dict[str, str], *, mark: str = "") -> "ImportOptions":
        """A copy with these sensor fields, in place of any other way of giving the same things."""
        given = set(map(provenance_key, texts))
        fields = {name: text for name, text in self.fields.items() if provenance_key(name) not in given}
        marks = {name: text for name, text in self.marks.items() if provenance_key(name) not in given}
        return self.changed(fields=fields | texts, marks=marks | dict.fromkeys(sorted(given) if mark else (), mark))

    def with_mark(self, name: str, mark: str) -> "ImportOptions":
        """A copy in which this attribute of the sensor is known in this way. To mark it unknown erases it."""
        fields = {
            field: text for field, text in self.fields.items() if mark != "unknown" or provenance_key(field) != name
        }
        marks = {field: text for field, text in self.marks.items() if provenance_key(field) != name}
        return self.changed(fields=fields, marks=marks | {name: mark})

    @property
    def paths(self) -> list[str]:
        """The files that the options name."""
        sensor = "" if self.sensor.lower() in SENSOR_PRESETS else self.sensor
        return [path for path in (sensor, self.subtract, self.mask, self.fields.get("pulse_file")) if path]

    def with_paths(self, change: Callable[[str], str]) -> Self:
        """A copy in which every path of a file has been changed, to move the options to another folder."""
        named = {name: getattr(self, name) for name in ("sensor", "subtract", "mask")}
        paths = {name: change(path) for name, path in named.items() if path in self.paths}
        fields = {name: change(text) if name == "pulse_file" else text for name, text in self.fields.items()}
        return self.model_copy(update={**paths, "fields": fields})

    def arguments(self) -> list[str]:
        """The command-line words that give these options."""
        words = []
        for name, value in self.model_dump(exclude_defaults=True).items():
            for text in map("=".join, value.items()) if isinstance(value, dict) else [str(value)]:
                words += [f"{flag_of(name)}={text}"] if text.startswith("-") else [flag_of(name), text]
        return words

    @property
    def flipped_axes(self) -> set[str]:
        """Of the image: rows, cols, both or none."""
        return set((self.flip or "").replace("both", "rows,cols").split(",")) & {"rows", "cols"}

    @property
    def pixel_flip(self) -> str | None:
        """`flip` without bins."""
        return (self.flip or "").removesuffix("bins").rstrip(",") or None

    @property
    def flips_bins(self) -> bool:
        return (self.flip or "").endswith("bins")

    def kept_span(self, bins: int) -> tuple[int, int]:
        """The first bin to keep and the one after the last, among this many as they are stored."""
        start, _, stop = self.keep_bins.partition(":")
        span = int(start or 0), int(stop or bins)
        if not span[0] < span[1] <= bins:
            raise InputError(f"--keep-bins {self.keep_bins} is not a part of its {bins} bins")
        return span

    @property
    def crop_spans(self) -> tuple[tuple[int, int], tuple[int, int]]:
        top, bottom, left, right = map(int, self.crop.replace(",", ":").split(":"))
        return (top, bottom), (left, right)


def flag_of(name: str) -> str:
    return {"fields": "--set", "marks": "--mark"}.get(name, f"--{name.replace('_', '-')}")


def metavar_of(name: str) -> str:
    extra: Any = ImportOptions.model_fields[name].json_schema_extra
    return str(extra["metavar"])
