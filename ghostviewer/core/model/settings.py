"""The settings. The panel, the command line, workspaces and the reference all derive from them."""

from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ghostviewer.core.model.errors import InputError

MethodName = Literal["raw", "photographic", "published", "joint"]
METHOD_NAMES: tuple[MethodName, ...] = get_args(MethodName)
_WITH_PILEUP = ("published", "joint")
_WITH_GSF = ("photographic", "published", "joint")
_WITH_WINDOWS = ("raw", "photographic", "published")


@dataclass(frozen=True)
class SettingInfo:
    """How to offer one setting to a user."""

    name: str
    title: str
    help: str
    group: str
    unit: str
    methods: tuple[str, ...]
    """The methods that it affects."""
    default: Any
    limits: tuple[float, float] | None
    choices: tuple[str, ...]


def _setting(
    default: Any,
    title: str,
    text: str,
    group: str,
    limits: tuple[float, float] | None = None,
    unit: str = "",
    methods: tuple[str, ...] = METHOD_NAMES,
) -> Any:
    low, high = limits or (None, None)
    extra: dict[str, Any] = {"group": group, "unit": unit, "methods": methods, "limits": limits}
    return Field(default, title=title, description=text, ge=low, le=high, json_schema_extra=extra)


class Settings(BaseModel):
    """Every setting of a correction, frozen and validated."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    method: MethodName = _setting("joint", "Method", "How ghosts are found and removed.", "Method")
    balance: float = _setting(
        0.5, "Balance", "0 gives the fewest ghosts; 1 keeps the most objects.", "Method", (0, 1), "", ("joint",)
    )
    confidence_threshold: float = _setting(
        0.0,
        "Confidence threshold",
        "Echoes of less confidence are not kept. At 0 the paper's fallback ranks them.",
        "Method",
        (0, 100),
        "sigma",
        ("published",),
    )
    infer_hidden: bool = _setting(
        True,
        "Infer hidden objects",
        "Place a surface inside glare where the background that its neighbours see is missing.",
        "Method",
        methods=("joint",),
    )
    echoes: int = _setting(4, "Echoes per pixel", "The most echoes that one pixel reports.", "Echoes", (1, 8))
    window_bins: int = _setting(
        0,
        "Window",
        "Width over which an echo is measured; 0 follows the pulse.",
        "Echoes",
        (0, 255),
        "bins",
        _WITH_WINDOWS,
    )
    background: Literal["robust", "tail"] = _setting(
        "robust", "Background", "Estimate it from all bins without signal, or from the last fifth.", "Echoes"
    )
    background_floor: float = _setting(
        4.0, "Background floor", "The least background assumed in an echo's window.", "Echoes", (0, 10_000), "counts"
    )
    detection_sigma: float = _setting(
        5.0, "Detection", "How far an echo must stand above the background.", "Echoes", (1, 20), "sigma"
    )
    pileup: bool = _setting(
        True, "Correct pile-up", "Undo the dimming and range walk of dead time.", "Pile-up", methods=_WITH_PILEUP
    )
    pileup_threshold: float = _setting(
        0.05, "Pile-up threshold", "Dimmer echoes are left alone.", "Pile-up", (0, 1), "photons/trial", ("published",)
    )
    band_rows: int = _setting(
        0,
        "GSF band",
        "Rows over which glare spreads; 0 follows the sensor's scan.",
        "Glare",
        (0, 255),
        "rows",
        _WITH_GSF,
    )
    glare_gain: float = _setting(
        1.0,
        "GSF gain",
        "Multiplies all predicted glare. Following drift may undo this.",
        "Glare",
        (0, 10),
        "",
        _WITH_GSF,
    )
    glare_growth: float = _setting(
        0.0, "GSF growth", "Multiplies glare by exp(growth * distance).", "Glare", (-0.02, 0.02), "1/px", _WITH_GSF
    )
    follow_drift: bool = _setting(
        True,
        "Follow drift",
        "Measure from each frame how far the GSF and the sensor's description are off, and allow for it.",
        "Glare",
        methods=("joint",),
    )
    min_range_m: float = _setting(0.0, "Nearest range", "Nearer echoes are not kept.", "Range gate", (0, 10_000), "m")
    max_range_m: float = _setting(
        10_000.0, "Farthest range", "Farther echoes are not kept.", "Range gate", (0, 10_000), "m"
    )

    @model_validator(mode="after")
    def _gate_is_open(self) -> Self:
        if self.min_range_m >= self.max_range_m:
            raise ValueError(f"min_range_m {self.min_range_m:g} must be below max_range_m {self.max_range_m:g}")
        return self

    def changed(self, **values: Any) -> "Settings":
        """A copy with these values. Raises InputError for any that is not allowed."""
        try:
            return Settings(**self.model_dump() | values)
        except ValidationError as error:
            first = error.errors()[0]
            subject = f"setting {first['loc'][0]} = {first['input']!r}: " if first["loc"] else ""
            raise InputError(subject + first["msg"].removeprefix("Value error, ")) from None


def _info(name: str) -> SettingInfo:
    field = Settings.model_fields[name]
    extra: Any = field.json_schema_extra
    title, text = field.title or name, field.description or ""
    return SettingInfo(name, title, text, default=field.default, choices=get_args(field.annotation), **extra)


SETTING_INFO = tuple(map(_info, Settings.model_fields))

PRESETS = {
    "default": Settings(),
    "fewest-ghosts": Settings(balance=0),
    "keep-most-objects": Settings(balance=1),
    "paper": Settings(
        method="published", echoes=3, window_bins=11, background_floor=53, band_rows=17, glare_growth=0.01
    ),
}
