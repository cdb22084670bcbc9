"""Scenes in, captures out: ray casting, glare, dead time and photon noise, with the truth beside them."""

from ghostviewer.simulation.captures import moving_scene, simulate
from ghostviewer.simulation.detector import FLAWLESS, Detector, expected_detections
from ghostviewer.simulation.drives import Drive, drive_rig, named_drive, random_drive, simulate_drive
from ghostviewer.simulation.flashlight import simulate_spots
from ghostviewer.simulation.flawed_cases import LAYOUTS, flawed_case
from ghostviewer.simulation.flaws import FLAW_KINDS, Flaws
from ghostviewer.simulation.light import Illumination, light_of
from ghostviewer.simulation.optics import OPTICS, Optics
from ghostviewer.simulation.random_cases import Case, random_case
from ghostviewer.simulation.readout import counts_of, detections_of
from ghostviewer.simulation.rig import Rig, simulated_sensor
from ghostviewer.simulation.scenes import SCENES, Scene, named_scene
from ghostviewer.simulation.tracing import trace

__all__ = [
    "FLAWLESS",
    "FLAW_KINDS",
    "LAYOUTS",
    "OPTICS",
    "SCENES",
    "Case",
    "Detector",
    "Drive",
    "Flaws",
    "Illumination",
    "Optics",
    "Rig",
    "Scene",
    "counts_of",
    "detections_of",
    "drive_rig",
    "expected_detections",
    "flawed_case",
    "light_of",
    "moving_scene",
    "named_drive",
    "named_scene",
    "random_case",
    "random_drive",
    "simulate",
    "simulate_drive",
    "simulate_spots",
    "simulated_sensor",
    "trace",
]
