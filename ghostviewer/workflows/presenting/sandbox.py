"""A simulated scene with a few knobs, corrected as it changes."""

from dataclasses import dataclass, replace
from functools import lru_cache

from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.settings import Settings
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.simulation import Optics, Rig, named_scene, simulate, simulated_sensor
from ghostviewer.workflows.presenting.story import Story

PREVIEW_SIZE = (96, 128, 200)
FULL_SIZE = (192, 256, 200)


@dataclass(frozen=True)
class Knobs:
    scene: str = "child"
    sign_m: float | None = None
    sunlight: float | None = None
    dirt: float = 0.0
    recalibrated: bool = False
    """Whether the GSF was measured with the dirt on. If not, the correction has to find the dirt by itself."""


def sandbox_capture(knobs: Knobs, size: tuple[int, int, int] = PREVIEW_SIZE) -> Capture:
    """It carries the GSF that a user would have."""
    scene = named_scene(knobs.scene, sign_m=knobs.sign_m, sunlight=knobs.sunlight)
    return replace(simulate(scene, _rig(size, knobs.dirt)), gsf=_rig(size, _calibrated_dirt(knobs)).gsf)


def play(knobs: Knobs, settings: Settings) -> Story:
    """Simulate at preview size, and correct."""
    capture = sandbox_capture(knobs)
    corrector = _corrector(_calibrated_dirt(knobs)).with_settings(settings)
    return Story(corrector.correct(capture.frame(0)), capture.truth(0))


def _calibrated_dirt(knobs: Knobs) -> float:
    return knobs.dirt if knobs.recalibrated else 0.0


@lru_cache(2)
def _rig(size: tuple[int, int, int], dirt: float) -> Rig:
    return Rig(simulated_sensor(*size), Optics(dirt=dirt))


@lru_cache(1)
def _corrector(dirt: float) -> Corrector:
    rig = _rig(PREVIEW_SIZE, dirt)
    return Corrector(rig.sensor, rig.gsf)
