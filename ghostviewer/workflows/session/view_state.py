"""How a capture is being looked at, as plain values that a workspace can store."""

from dataclasses import dataclass, field
from operator import lt
from typing import Literal

from ghostviewer.core.analysis.objects import Corridor
from ghostviewer.core.analysis.regions import Region
from ghostviewer.core.analysis.summary import QUANTITIES, USUAL_QUANTITY
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.result import Verdict
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.display.camera import Camera
from ghostviewer.display.cloud import CloudStyle
from ghostviewer.display.colours import COLOUR_MAPS
from ghostviewer.display.layers import LAYERS
from ghostviewer.display.picture import MapChoice

CompareMode = Literal["side", "wipe", "difference"]
AxisUnit = Literal["m", "ns", "bins"]
DEFAULT_MAPS = tuple(MapChoice(layer) for layer in ("measured_range", "range", "glare", "confidence"))
MOST_PINS = 6
NEIGHBOURHOODS = (1, 3, 5, 9)
WORKSPACE_EXTENSION, CASE_EXTENSION = SESSION_EXTENSIONS = ".gvw", ".gvcase"
Point = tuple[float, float, float]


@dataclass(frozen=True)
class Pixel:
    row: int
    col: int
    echo: int | None = None
    """The slot of one of its echoes, if one was meant."""

    def __str__(self) -> str:
        return f"row {self.row}, column {self.col}"


@dataclass(frozen=True)
class Viewport:
    """The part of a frame that the maps show."""

    zoom: float = 1.0
    centre_x: float = 0.5
    centre_y: float = 0.5
    """As shares of the frame's width and height."""


@dataclass(frozen=True)
class HistogramStyle:
    log: bool = True
    unit: AxisUnit = "m"
    neighbourhood: int = 1
    """The side of the square of pixels that is summed."""
    region: str | None = None
    """The name of a region to sum instead."""
    whole: bool = False
    """Whether to show every bin, and not only the span in which the frame has echoes."""
    fitted: bool = False
    """Whether to draw the counts that the result predicts, pile-up included."""


@dataclass(frozen=True)
class View:
    maps: tuple[MapChoice, ...] = DEFAULT_MAPS
    viewport: Viewport = Viewport()
    camera: Camera | None = None
    cloud_style: CloudStyle = field(default_factory=CloudStyle)
    histogram_style: HistogramStyle = HistogramStyle()
    compare_mode: CompareMode = "side"
    selected: Pixel | None = None
    pins: tuple[Pixel, ...] = ()
    regions: tuple[Region, ...] = ()
    notes: str = ""
    ruler: tuple[Point, ...] = ()
    """Its ends, in the camera's axes."""
    corridor: Corridor | None = None
    ranked_by: str = USUAL_QUANTITY
    selected_track: int | None = None
    layout: str = ""
    """The arrangement of the panels, as the window writes it."""

    def require_fit(self, sensor: Sensor) -> None:
        """Raises InputError for anything that could not be shown."""
        corners = [Pixel(*at) for each in self.regions for at in ((each.top, each.left), (each.bottom, each.right))]
        for pixel in filter(None, (self.selected, *self.pins, *corners)):
            if not (0 <= pixel.row < sensor.rows and 0 <= pixel.col < sensor.cols):
                raise InputError(f"{pixel} is outside the sensor's {sensor.rows} x {sensor.cols} pixels")
        cloud = self.cloud_style
        allowed = {
            "maps": len(self.maps) == len(DEFAULT_MAPS) and all(map(_can_be_drawn, self.maps)),
            "viewport": 1 <= self.viewport.zoom <= 1000,
            "camera": self.camera is None or self.camera.distance_m > 0,
            "cloud_style": _can_be_drawn(MapChoice(cloud.layer, cloud.echoes if isinstance(cloud.echoes, int) else 0))
            and 1 <= cloud.point_size_px <= 16
            and (cloud.section is None or all(map(lt, cloud.section.low_m, cloud.section.high_m)))
            and set(cloud.hidden_verdicts) <= set(Verdict),
            "histogram_style": self.histogram_style.neighbourhood in NEIGHBOURHOODS,
            "regions": all(len(each.corners) not in (1, 2) for each in self.regions),
            "ruler": len(self.ruler) <= 2,
            "ranked_by": self.ranked_by in QUANTITIES,
            "selected_track": self.selected_track is None or self.selected_track > 0,
            "pins": len(self.pins) <= MOST_PINS,
        }
        if wrong := [name for name, fine in allowed.items() if not fine]:
            raise InputError(f"its view has {wrong[0]} that cannot be shown: {getattr(self, wrong[0])}")


def _can_be_drawn(choice: MapChoice) -> bool:
    has_echo = not isinstance(choice.echo, int) or 0 <= choice.echo < 8
    has_levels = choice.levels is None or choice.levels[0] < choice.levels[1]
    return choice.layer in LAYERS and choice.colour_map in ("", *COLOUR_MAPS) and has_echo and has_levels
