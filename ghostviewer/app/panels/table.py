"""The table of panels. A new panel is one module in `views` and one row here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PanelInfo:
    name: str
    """Also its module in `views`, which holds the class <Name>Panel."""
    title: str
    help: str
    key: str
    beside: str = ""
    """The panel of the default layout whose place it shares."""


_ALL = (
    PanelInfo("parameters", "Parameters", "The GSF, the method and its parameters.", "Alt+1"),
    PanelInfo("maps", "Maps", "Four maps of any layer.", "Alt+2"),
    PanelInfo("cloud", "Cloud", "The points in 3-D.", "Alt+3"),
    PanelInfo("histogram", "Histogram", "The histogram of a pixel or a region.", "Alt+4"),
    PanelInfo("explanation", "Explanation", "Why the selected pixel was kept or removed.", "Alt+5"),
    PanelInfo("sources", "Glare sources", "The objects that cast this frame's ghosts.", "Ctrl+1", "explanation"),
    PanelInfo("pileup", "Pile-up", "What dead time did to the selected echo.", "Ctrl+2", "cloud"),
    PanelInfo("slices", "Slices", "Cuts through the cube: measured, predicted and residual.", "Ctrl+3", "maps"),
    PanelInfo("compare", "Compare", "Against another method, GSF, capture or tool.", "Ctrl+4", "maps"),
    PanelInfo("regions", "Regions", "Statistics over drawn regions.", "Ctrl+5", "explanation"),
    PanelInfo("timeline", "Timeline", "Play a sequence, see its tracks, and find its worst frames.", "Ctrl+6"),
    PanelInfo("notes", "Notes", "Notes that are saved with the workspace.", "Ctrl+7", "explanation"),
    PanelInfo("objects", "Objects", "Phantoms, sources, obstacles and the corridor.", "Ctrl+8", "parameters"),
    PanelInfo("zones", "Zones", "A small sensor's histograms, beside its firmware's ranges.", "Ctrl+9", "maps"),
)
PANELS = {panel.name: panel for panel in _ALL}
DEFAULT_PANELS = ("parameters", "maps", "cloud", "histogram", "explanation")
