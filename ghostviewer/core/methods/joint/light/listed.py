"""Light rebuilt from a sensor's list of echoes, for the stages that work on histograms."""

import numpy as np

from ghostviewer.core.glare.echo_pages import pages_around, render_pulses
from ghostviewer.core.glare.sums import entry_sums
from ghostviewer.core.kernels.lanes import LANES
from ghostviewer.core.kernels.template import pulse_template
from ghostviewer.core.methods.joint.light.linear import Linear
from ghostviewer.core.pipeline.echoes import Moments
from ghostviewer.core.pipeline.pileup_table import PileupTable


def linear_from_moments(
    moments: Moments,
    table: PileupTable,
    shape: tuple[int, int, int],
    pileup: bool,
    least_variance: float,
    late_bins: int,
) -> Linear:
    timing = table.timing
    template = pulse_template(timing.pulse, timing.bin_width_s)
    flux, time_bins = table.undo(moments, threshold=0 if pileup else np.inf)
    after_bins = 2 * LANES - template.core_lead + late_bins
    pages = pages_around(flux, time_bins, shape, before_bins=template.core_lead + 3, after_bins=after_bins)
    amount = flux * np.float32(timing.trials)
    # Three moments pin an echo down less well than its histogram, and ever less so as pile-up squeezes it.
    doubt = render_pulses(pages, template, amount * np.minimum(0.04 + 0.05 * flux, np.float32(0.1)), time_bins)
    light = render_pulses(pages, template, amount, time_bins)
    counts = render_pulses(pages, template, moments.counts, moments.time_bins)
    floor = doubt**2 + np.float32(least_variance)
    return Linear(
        pages,
        light,
        entry_sums(light),
        np.ones_like(light),
        floor,
        counts,
        moments.background,
        np.ones_like(moments.background),
    )
