"""From echoes to things: a frame's sources, phantoms, obstacles and blind zones, their tracks, and the corridor."""

from ghostviewer.core.analysis.objects.corridor import Corridor, CorridorCheck, check_corridor
from ghostviewer.core.analysis.objects.finding import FrameObjects, Kind, Sighting, find_objects
from ghostviewer.core.analysis.objects.ground import Ground, find_ground
from ghostviewer.core.analysis.objects.tracks import Track, Tracker, by_importance, cause_in_frame, metres

__all__ = [
    "Corridor",
    "CorridorCheck",
    "FrameObjects",
    "Ground",
    "Kind",
    "Sighting",
    "Track",
    "Tracker",
    "by_importance",
    "cause_in_frame",
    "check_corridor",
    "find_ground",
    "find_objects",
    "metres",
]
