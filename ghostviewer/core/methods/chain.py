"""The published method's stages one at a time, for use in another signal chain.

Arrays of echoes are (rows, cols, echoes), nearest first. Times are in the sensor's bins, and flux in photons a trial.
"""

import numpy as np

from ghostviewer.core.glare.model import echo_glare
from ghostviewer.core.kernels.template import pulse_template
from ghostviewer.core.methods.published import surprises
from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.capture import EchoList, Frame
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.settings import Settings
from ghostviewer.core.pipeline.frame_job import FrameJob, Setup
from ghostviewer.core.pipeline.frames import checked_frame
from ghostviewer.core.pipeline.stages import StageMemo, Stages


def measured_echoes(histograms: Array, sensor: Sensor, *, settings: Settings | None = None) -> EchoList:
    """Count, mean time and width of each histogram's strongest echoes, less the background."""
    job = _job(histograms, sensor, settings)
    moments, scale = job.moments(window_bins=job.settings.window_bins), job.setup.merged_bins
    values = moments.counts, moments.time_bins * scale, np.sqrt(np.maximum(moments.variance_bins2, 0)) * scale
    return EchoList(*(array.reshape(sensor.rows, sensor.cols, -1) for array in values))


def pileup_corrected(echoes: EchoList, sensor: Sensor, *, settings: Settings | None = None) -> tuple[Floats, Floats]:
    """Each echo's flux and the time of its pulse's centroid, as they would be without dead time."""
    job = _job(echoes, sensor, settings)
    window_bins, shape = job.settings.window_bins, (sensor.rows, sensor.cols, -1)
    table, moments = job.setup.pileup_table(window_bins), job.moments(window_bins=window_bins)
    flux, time_bins = table.undo(moments, threshold=job.settings.pileup_threshold)
    return flux.reshape(shape), time_bins.reshape(shape) * job.setup.merged_bins


def predicted_glare(
    flux: Floats, time_bins: Floats, sensor: Sensor, gsf: Gsf, *, settings: Settings | None = None
) -> Floats:
    """The glare in each echo's window, with every echo of every other pixel as a source."""
    setup, settings = Setup(sensor, gsf), settings or Settings()
    checked_frame(EchoList(flux, time_bins, time_bins), sensor)
    flat = (np.ascontiguousarray(values, np.float32).reshape(-1, flux.shape[-1]) for values in (flux, time_bins))
    sources, times = flat
    template = pulse_template(setup.timing.pulse, setup.timing.bin_width_s)
    place = (setup.operator_for("operator", gsf, settings), template, (sensor.rows, sensor.cols, setup.timing.bins))
    glare = echo_glare(*place, sources, sources, times / setup.merged_bins, setup.reach(settings.window_bins))
    return glare.reshape(flux.shape)


def binomial_confidence(counts: Floats, chance: Floats, *, trials: int) -> Floats:
    """C = -ln Binomial(counts; trials, chance) where the counts exceed their mean, and 0 elsewhere."""
    counts, chance = (np.array(values, float) for values in np.broadcast_arrays(counts, chance))
    if not ((chance >= 0) & (chance <= 1)).all():
        raise InputError(f"a chance must lie from 0 to 1, but these run from {chance.min()} to {chance.max()}")
    return surprises(counts.ravel(), float(trials), chance.ravel()).reshape(counts.shape)


def _job(frame: Frame, sensor: Sensor, settings: Settings | None) -> FrameJob:
    setup = Setup(sensor, None)
    return FrameJob(
        setup, settings or Settings(), checked_frame(frame, sensor), setup.timing, Stages(setup, StageMemo())
    )
