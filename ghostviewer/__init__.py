"""See, explain and remove the glare ghosts in single-photon LiDAR captures."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Public names load on first use, so that `ghostviewer --help` need not wait for NumPy and numba.
_PUBLIC = {
    "calibration.scene_fit": ("gsf_from_scenes",),
    "calibration.sensor_fit": ("estimate_timing", "with_estimates"),
    "calibration.spot_fit": ("gsf_from_spots",),
    "core.capture": ("Capture", "EchoList", "Truth"),
    "core.chain": ("measured_echoes", "pileup_corrected", "predicted_glare", "binomial_confidence"),
    "core.corrector": ("Corrector",),
    "core.errors": ("InputError",),
    "core.gsf": ("Gsf", "parametric_gsf"),
    "core.lens": ("Lens", "points_from_ranges"),
    "core.metrics": ("score",),
    "core.pileup": ("detected_share", "linear_rate"),
    "core.pulse": ("Pulse", "gaussian_pulse"),
    "core.result": ("Result", "Status", "Verdict"),
    "core.sensor": ("Sensor",),
    "core.settings": ("Settings",),
    "io.capture_file": ("save_capture",),
    "io.gsf_file": ("load_gsf", "save_gsf"),
    "io.options": ("ImportOptions",),
    "io.pulse_file": ("load_pulse",),
    "io.readers": ("load_capture",),
    "io.records": ("ExportChoices",),
    "io.sensor_file": ("load_sensor", "save_sensor"),
    "io.spots_file": ("load_spots", "save_spots"),
    "io.writers": ("save_result",),
}
_MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'ghostviewer' has no attribute {name!r}")
    return getattr(import_module(f"ghostviewer.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
