"""Scenes in, captures out: ray casting, glare, dead time and photon noise, with the truth beside them."""

from ghostviewer.simulation.captures import Illumination, counts_of, light_of, moving_scene, simulate
from ghostviewer.simulation.detector import FLAWLESS, Detector, expected_detections
from ghostviewer.simulation.flashlight import simulate_spots
from ghostviewer.simulation.optics import OPTICS, Optics
from ghostviewer.simulation.random_cases import Case, random_case
from ghostviewer.simulation.rig import Rig, simulated_sensor
from ghostviewer.simulation.scenes import SCENES, Scene, named_scene
from ghostviewer.simulation.tracing import trace

__all__ = [
    "FLAWLESS",
    "OPTICS",
    "SCENES",
    "Case",
    "Detector",
    "Illumination",
    "Optics",
    "Rig",
    "Scene",
    "counts_of",
    "expected_detections",
    "light_of",
    "moving_scene",
    "named_scene",
    "random_case",
    "simulate",
    "simulate_spots",
    "simulated_sensor",
    "trace",
]
