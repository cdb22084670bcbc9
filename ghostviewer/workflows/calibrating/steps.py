"""The steps of a calibration that need captures or files, for the command line and the window alike.

A GSF and a sensor file describe the sensor as its files are stored, and follow any capture that is flipped or cropped.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ghostviewer.calibration.sensor.fit import Estimate, estimate_bad_pixels
from ghostviewer.calibration.work import Fit
from ghostviewer.core.analysis.counts import counts_of
from ghostviewer.core.analysis.metrics import WRONG_M, score
from ghostviewer.core.model import transforms
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.progress import Progress, unreported
from ghostviewer.core.model.result import Result
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.settings import Settings
from ghostviewer.io.description import build_sensor, overlaid
from ghostviewer.io.gsf_file import load_gsf
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.readers import LoadedCapture, given_descriptions
from ghostviewer.workflows.calibrating.frames import load_frames


@dataclass(frozen=True, eq=False)
class Trial:
    """One frame corrected with a GSF."""

    result: Result
    findings: tuple[str, ...]
    """Plain sentences."""


def require_as_stored(options: ImportOptions, what: str) -> None:
    if _transforms(options):
        raise InputError(
            f"a calibration describes the sensor as its files are stored, so {what} cannot be flipped, cropped or "
            "summed, or lose bins; the GSF will follow any capture that is"
        )


def given_sensor(options: ImportOptions) -> Sensor | None:
    """The sensor that the options describe with no capture at hand, if they give its rows and columns."""
    description = overlaid({"bins": 1}, *given_descriptions(options))
    return build_sensor(description) if {"rows", "cols"} <= set(description) else None


def stored_sensor(capture: Capture) -> Sensor:
    """The capture's sensor before any flip, crop or sum."""
    if isinstance(capture, LoadedCapture) and _transforms(capture.options):
        return capture.stored_sensor
    return capture.sensor


def carried(gsf: Gsf, capture: Capture) -> Gsf:
    return capture.carry_gsf(gsf) if isinstance(capture, LoadedCapture) else gsf


def as_stored(gsf: Gsf) -> Gsf:
    """Undo the flips that a capture gave a GSF."""
    axes = transforms.flipped_axes(gsf)
    return transforms.flip_gsf(gsf, rows="rows" in axes, cols="cols" in axes)


def fit_from_file(path: Path) -> Fit:
    return Fit(as_stored(load_gsf(path)), file_name=path.name)


def fit_scenes(
    captures: Sequence[Capture], start: Gsf | None = None, *, fit_delay: bool = False, progress: Progress = unreported
) -> Fit:
    """`gsf_from_scenes` for captures that may have been flipped as they were read."""
    from ghostviewer.calibration.scenes.fit import gsf_from_scenes

    read = [capture.options if isinstance(capture, LoadedCapture) else ImportOptions() for capture in captures]
    if any(options.crop or options.flipped_axes != read[0].flipped_axes for options in read):
        raise InputError("a fit to scenes needs whole frames that lie alike, since glare comes from all of the frame")
    turned = start and carried(start, captures[0])
    gsf = gsf_from_scenes(captures, turned, fit_delay=fit_delay, progress=progress)
    axes = read[0].flipped_axes
    return Fit(replace(transforms.flip_gsf(gsf, rows="rows" in axes, cols="cols" in axes), notes=gsf.notes))


def bad_pixels_from(paths: Sequence[Path], sensor: Sensor, options: ImportOptions | None = None) -> Estimate:
    """Bad pixels from files or folders of dark frames, together with those that the sensor lists already."""
    frames = load_frames(paths, options)
    for frame in frames:
        if frame.image.shape != sensor.shape[:2]:
            raise InputError(f"{frame.name} does not have the sensor's {sensor.rows} x {sensor.cols} pixels")
    found = estimate_bad_pixels(np.sum([frame.image for frame in frames], axis=0, dtype=float))
    return found if sensor.bad_pixels is None else replace(found, value=found.value | sensor.bad_pixels)


def try_on(capture: Capture, gsf: Gsf, *, frame: int = 0, settings: Settings | None = None) -> Trial:
    """Correct one frame with a GSF, and say what it changed."""
    from ghostviewer.core.pipeline.corrector import Corrector

    corrector = Corrector(capture.sensor, carried(gsf, capture), settings=settings)
    result = corrector.correct_frame(capture, frame)
    moved = np.isfinite(result.measured_range_m) & ~(np.abs(result.range_m - result.measured_range_m) <= WRONG_M)
    ghosts = counts_of(result).ghost_echoes
    findings = [f"{ghosts:,} ghost echoes removed; {moved.sum():,} pixels changed by more than {WRONG_M:g} m."]
    if (fit := result.fit) and fit.ghost_echoes:
        findings.append(f"Measured glare is {fit.glare_gain:.2f} times the GSF's, with {fit.glare_error:.1%} scatter.")
    if truth := capture.truth(frame):
        before, after = (score(each, truth).false_points for each in (result.measured_range_m, result.range_m))
        kind = "simulated truth" if capture.simulated else "truth"
        findings.append(f"False points against the {kind}: {before:,} before, {after:,} after.")
    if doubt := gsf.serial_doubt(capture.sensor):
        findings.append(f"Note: {doubt}.")
    return Trial(result, (*findings, *(result.fit.warnings if result.fit else ())))


def _transforms(options: ImportOptions) -> bool:
    return bool(options.flipped_axes or options.crop or options.keep_bins or options.sum_frames > 1)
