"""Did it help? Two recordings of like scenes, before and after a change."""

from dataclasses import dataclass

import numpy as np

from ghostviewer.core.analysis.change import USUAL_TOLERANCE, Change, levels_of, mean_and_noise, measures_of
from ghostviewer.core.analysis.regions import ignored_pixels
from ghostviewer.core.model.arrays import Floats, Mask
from ghostviewer.core.model.capture import Capture, EchoList, Frame, pixel_trials_of, with_pixel_trials
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf, parametric_gsf
from ghostviewer.core.model.progress import Progress, unreported
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.settings import Settings
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.io.description import require_timing
from ghostviewer.io.errors import about
from ghostviewer.workflows.drives.following import chosen_frames, results_of
from ghostviewer.workflows.session.workspace import Workspace

_ENOUGH_FRAMES = 6
"""With fewer, the steps between frames say too little of the noise."""
_REDRAWS = 5
_UNLIKE_LIGHT = 1.3
_SATURATED_SHARE = 0.1
"""Of the trials, in one bin. The bins of such a pixel share out the same SPADs, so their noise is not independent."""
_GUESS = {"outscatter": 0.2, "core_px": 1.5, "falloff": 1.5}
_PREDICTING_METHODS = ("published", "joint")


@dataclass(frozen=True, eq=False)
class Recording:
    """One side of `diff_recordings`."""

    capture: Capture
    gsf: Gsf | None = None
    """By default the capture's own, or else the other recording's."""
    title: str = ""
    """What an error calls it; by default the capture's name."""

    @property
    def own_gsf(self) -> Gsf | None:
        return self.gsf or self.capture.gsf

    def __str__(self) -> str:
        return self.title or self.capture.name


def diff_recordings(
    before: Recording,
    after: Recording,
    settings: Settings | None = None,
    *,
    frames: slice = slice(None),
    tolerance: float = USUAL_TOLERANCE,
    within: Mask | None = None,
    progress: Progress = unreported,
) -> Change:
    """Each is corrected with its own GSF. The glare of both is measured against one, that of `before`."""
    settings, cautions = settings or Settings(), []
    if settings.method not in _PREDICTING_METHODS:
        raise InputError(f"the method {settings.method} does not predict glare; use {' or '.join(_PREDICTING_METHODS)}")
    if not 0 <= tolerance <= 10:
        raise InputError(f"the tolerance must be a share from 0 to 10, not {tolerance:g}")
    (rows, cols), theirs = before.capture.sensor.shape[:2], after.capture.sensor.shape[:2]
    if (rows, cols) != theirs:
        raise InputError(f"{after} has {theirs[0]} x {theirs[1]} pixels, but {before} has {rows} x {cols}")
    yardstick = before.own_gsf or after.own_gsf
    guessed = yardstick is None
    if yardstick is None:
        yardstick = parametric_gsf(rows, cols, **_GUESS)
        cautions.append("with no GSF, glare is held against a guess and nothing else is measured; give --gsf")
    figures: list[Floats] = []
    chosen, light, done = [], [0.0, 0.0], 0
    for side in (before, after):
        with about(str(side)):
            require_timing(side.capture.sensor)
            chosen.append(chosen_frames(side.capture, frames))
    total = sum(len(indices) + _REDRAWS * (len(indices) < _ENOUGH_FRAMES) for indices in chosen)
    for side, indices in zip((before, after), chosen, strict=True):
        capture, levels, redrawn = side.capture, [], []
        with about(str(side)):
            corrector = Corrector(capture.sensor, side.own_gsf or yardstick, settings=settings)
            for index, frame, result in results_of(capture, corrector, indices):
                levels.append(levels_of(result, yardstick, within))
                light[len(figures)] += float(result.glare_model.source_flux.sum() if result.glare_model else 0) / len(
                    indices
                )
                done += 1
                if len(indices) < _ENOUGH_FRAMES and index == indices[len(indices) // 2]:
                    for seed in range(_REDRAWS):
                        again = _redrawn(frame, capture.sensor, np.random.default_rng(seed))
                        redrawn.append(
                            levels_of(corrector.correct_frame(capture, index, frame=again), yardstick, within)
                        )
                        done += 1
                progress(str(side), done / total)
        figures.append(mean_and_noise(np.array(levels), rows * cols, np.array(redrawn) if redrawn else None))
        if guessed:
            figures[-1][:, 1:3] = np.nan
    unlit = [str(side) for side, each in zip((before, after), figures, strict=True) if np.isnan(each[0, 0])]
    if unlit and guessed:
        raise InputError(f"{unlit[0]}: no glare can be found in it without a GSF; give --gsf")
    if unlit:
        cautions.append(f"no glare was found in {' or '.join(unlit)}, so it is not compared; record a reflector")
    if not guessed and max(light) > _UNLIKE_LIGHT * min(light) > 0:
        ratio = f"{after} has {light[1] / light[0]:.2g} times the light of {before}"
        cautions.append(f"{ratio}, so phantoms and blind area may differ because the scenes do")
    measures = measures_of(figures[0], figures[1], tolerance)
    if unsure := [measure.name for measure in measures if measure.is_unsure]:
        cautions.append(f"the noise is too large to confirm the change in {' and '.join(unsure)}; record more frames")
    return Change(measures, tuple(cautions))


def diff_workspace(workspace: Workspace, progress: Progress = unreported) -> Change | None:
    """From the earlier capture that it is compared with, if there is one, to its own."""
    reference, document, gsf = workspace.reference, workspace.document, workspace.gsf
    if reference is None or reference.earlier is None:
        return None
    before, after = (
        Recording(each.capture, its_gsf.gsf if its_gsf else None, each.title)
        for each, its_gsf in ((reference.earlier, reference.gsf_beside(gsf)), (document, gsf))
    )
    within = ~ignored_pixels(workspace.view.regions, *document.capture.sensor.shape[:2])
    return diff_recordings(before, after, workspace.settings, within=within, progress=progress)


def _redrawn(frame: Frame, sensor: Sensor, random: np.random.Generator) -> Frame:
    """The frame with its photon noise drawn once more, but for clipped bins and saturated pixels."""
    if isinstance(frame, EchoList):
        counts = np.fmax(frame.counts, 0)
        jitter_bins = random.standard_normal(counts.shape) * np.nan_to_num(frame.width_bins) / np.sqrt(counts + 1)
        return EchoList(random.poisson(counts).astype(np.float32), frame.time_bins + jitter_bins, frame.width_bins)
    counts = np.array(frame, np.uint32)
    trials = sensor.timing.trials if (own := pixel_trials_of(frame)) is None else own
    unsaturated = counts.max(-1) < _SATURATED_SHARE * trials
    live = np.flatnonzero((counts > 0) & (counts < (sensor.count_limit or counts.max())) & unsaturated[..., None])
    mean = counts.take(live).astype(np.float32)
    noise = np.sqrt(mean) * random.standard_normal(len(live), np.float32)
    counts.put(live, np.rint(mean + noise).clip(0, counts.max()).astype(np.uint32))
    return with_pixel_trials(counts, pixel_trials_of(frame))
