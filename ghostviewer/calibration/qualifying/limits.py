"""What a unit must meet. Each limit is optional, and one at least is given."""

from itertools import pairwise
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

_Share = Annotated[float, Field(gt=0, lt=1)]
_Positive = Annotated[float, Field(gt=0)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, strict=True)


class GlareMask(_Table):
    """The most glare in a pixel, over the direct light, against the angle from the source; straight between points."""

    degrees: list[Annotated[float, Field(ge=0, le=180)]]
    max_db: list[Annotated[float, Field(le=0)]]

    @model_validator(mode="after")
    def _is_a_curve(self) -> Self:
        if len(self.degrees) != len(self.max_db) or len(self.degrees) < 2:
            raise ValueError("degrees and max_db must be lists of one length, 2 or more")
        if any(later <= earlier for earlier, later in pairwise(self.degrees)):
            raise ValueError("degrees must rise")
        return self


class Sign(_Table):
    """A round sign that faces the sensor, and the target that stands beside it."""

    diameter_m: Annotated[float, Field(gt=0, le=10)] = 0.75
    retroreflection: _Positive = 300.0
    """In cd / lx / m^2. It returns pi times this over a white matt surface."""
    target_reflectivity: Annotated[float, Field(gt=0, le=1)] = 0.1
    ranges_m: Annotated[list[_Positive], Field(min_length=1, max_length=100)] = [5, 10, 20, 30, 50, 75, 100]


class Limits(_Table):
    """What a unit must meet, as a limits file gives it."""

    max_outscatter: _Share | None = None
    max_error: _Positive | None = None
    """Of the GSF: a unit that is measured worse than this cannot pass."""
    mask: GlareMask | None = None
    golden: str | None = None
    """The file or folder of the unit that the others are compared with."""
    max_golden_distance: _Positive | None = None
    degrees_per_pixel: Annotated[float, Field(gt=0, lt=90)] | None = None
    """At the centre of the field, for a sensor whose lens is not given."""
    sign: Sign = Sign()

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if (self.golden is None) != (self.max_golden_distance is None):
            raise ValueError("golden and max_golden_distance go together")
        if not (self.max_outscatter or self.max_error or self.mask or self.golden):
            raise ValueError("it sets no limit; give max_outscatter, max_error, a mask or a golden unit")
        return self
