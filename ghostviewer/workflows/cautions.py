"""What a user should know before trusting a correction, whichever command made it."""

from ghostviewer.calibration.fitness import faults_of
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.sensor import Provenance
from ghostviewer.core.model.settings import Settings
from ghostviewer.core.pipeline.method_table import METHODS
from ghostviewer.io.inputs.readers import LoadedCapture


def cautions_about(capture: Capture, gsf: Gsf | None, settings: Settings) -> list[str]:
    sensor, cautions = capture.sensor, list(capture.cautions if isinstance(capture, LoadedCapture) else ())
    if sensor.rate_per_count:
        cautions.append("the histograms are rates, not counts, so pile-up could not be corrected")
    if gsf is None and METHODS[settings.method].needs_gsf:
        done = "" if sensor.rate_per_count else "pile-up is corrected and "
        cautions.append(f"there is no GSF, so {done}ghosts are NOT removed; give --gsf")
    if sensor.name == "TMF8820" and sensor.provenance_of("bin_width_s") == Provenance.ASSUMED:
        cautions.append(
            "the TMF8820's mode is assumed: the preset is its short-range mode, and in its default mode every range "
            "is two to four times as long; give one of the board's own logs as --sensor"
        )
    cautions += [f"the GSF is not fit to use: {fault}" for fault in (faults_of(gsf) if gsf else ())]
    if gsf and (doubt := gsf.serial_doubt(sensor)):
        cautions.append(doubt)
    if gsf and gsf.beam_spill is None and sensor.rows_per_group and not (sensor.beam_spill or settings.band_rows):
        cautions.append(
            "no beam_spill is given, so ghosts may stay beside a reflector's rows; `calibrate --from-scenes` fits it"
        )
    if assumed := [name for name in sensor.provenance if sensor.provenance_of(name) == Provenance.ASSUMED]:
        cautions.append(f"these sensor fields are assumed, not measured: {', '.join(assumed)}")
    return cautions
