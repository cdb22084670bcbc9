"""What a sensor's description is good for, and what to do next."""

import numpy as np

from ghostviewer.core.model.sensor import Provenance, Sensor
from ghostviewer.display.picture import short_number

_ASSUMED_TITLES = {"bin_width_s": "bin width", "time_zero_s": "time zero"}


def readiness(sensor: Sensor) -> tuple[str, str]:
    """A few sentences, and the role of the label that shows them."""
    if sensor.missing:
        if sensor.bin_width_s is None:
            advice = "Type the bin width, then press “Estimate from this capture”."
        elif sensor.missing == ("time_zero_s",):
            advice = "Type time zero; Sensor > Calibrate finds it from a known distance."
        else:
            advice = "“Estimate from this capture” looks for the pulse, dead time and trials."
        return f"Its histograms can be shown. Ranges need the fields that are marked as needed. {advice}", "warning"
    doubts = []
    if assumed := [
        title for name, title in _ASSUMED_TITLES.items() if sensor.provenance_of(name) == Provenance.ASSUMED
    ]:
        doubts.append(f"Every range rests on an assumed {' and '.join(assumed)}.")
    if sensor.rows_per_group and not sensor.beam_spill:
        doubts.append("With no beam spill, here or in the GSF, ghosts may stay beside a reflector's rows.")
    if sensor.lens is None:
        doubts.append("Points need a lens too.")
    # A bin width in the wrong unit shows at once in the reach.
    reach = short_number(float(sensor.timing.range_m(np.array(sensor.bins, float))))
    return " ".join([f"Ready to correct, out to {reach} m.", *doubts]), "warning" if doubts else "good"
