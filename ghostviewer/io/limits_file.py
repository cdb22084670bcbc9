"""The limits that units are qualified against, as TOML."""

import tomllib

from pydantic import ValidationError

from ghostviewer.calibration.qualifying.limits import Limits
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.errors import PathLike, reading

_FORMAT, _VERSION = "ghostviewer-limits", 1


def load_limits(path: PathLike) -> Limits:
    """Read limits. A golden unit is named from their folder. An unknown name is refused, or a typo would pass all."""
    with reading(path) as file:
        try:
            values = tomllib.loads(file.read_text("utf-8-sig"))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"it is not valid TOML: {error}") from None
        values |= values.pop("limits") if isinstance(values.get("limits"), dict) else {}
        if (values.pop("format", _FORMAT), values.pop("version", _VERSION)) != (_FORMAT, _VERSION):
            raise InputError(f"it is not a limits file of version {_VERSION}")
        try:
            limits = Limits.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            name, cause = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
            if first["type"] == "extra_forbidden":
                raise InputError(f"{name} is no limit; they are {', '.join(Limits.model_fields)}") from None
            raise InputError(f"{name}: {cause[0].lower()}{cause[1:]}" if name else cause) from None
        return limits.model_copy(update={"golden": str(file.parent / limits.golden)}) if limits.golden else limits
