"""Run as a second process on the very first run, so that both cores compile.

numba compiles one kernel at a time, in the order of their use. A list of echoes with no GSF skips the early stages of
a correction, so this process compiles the late ones while the window's is still busy with the early ones.
"""

import gc

import numpy as np

from ghostviewer.core.model.capture import EchoList
from ghostviewer.core.model.pulse import gaussian_pulse
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.pipeline.corrector import Corrector
from ghostviewer.display.drawing import compile_drawing


def compile_late_stages() -> None:
    sensor = Sensor(4, 4, 64, "", 1e-9, time_zero_s=0.0, dead_time_s=1e-8, trials=10_000, pulse=gaussian_pulse(3e-9))
    ones = np.ones((4, 4, 1), np.float32)
    Corrector(sensor).correct(EchoList(500 * ones, 20 * ones, 1.3 * ones))


if __name__ == "__main__":
    gc.disable()  # It would take a tenth of the time, and this process ends soon.
    compile_late_stages()
    compile_drawing()
