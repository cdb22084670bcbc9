"""The simulator as a live source, to show all that a sensor would without one."""

import time
from collections.abc import Iterator
from itertools import count

import numpy as np

from ghostviewer.core.model.arrays import Array
from ghostviewer.core.model.transforms import histograms_of
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.live.arrays import ArraySource
from ghostviewer.simulation import Rig, expected_detections, named_scene, simulate
from ghostviewer.simulation.captures import FRAME_INTERVAL_S

_TURN_ROUND_S = 6.0
"""Time runs to and fro, so that nothing drives out of the scene."""
_TORCH_PHOTONS = 0.4
"""In a dead time, which leaves the lit pixel some headroom."""
_TORCH_MISS = 0.03
_DARK_COUNTS_A_BIN = 0.2


def _paced() -> Iterator[int]:
    for number in count():
        due_s = time.monotonic() + FRAME_INTERVAL_S
        yield number
        time.sleep(max(due_s - time.monotonic(), 0))


class SceneSource(ArraySource):
    """A named scene in motion, with its true GSF."""

    def __init__(self, scene: str, options: ImportOptions | None = None, rig: Rig | None = None) -> None:
        named_scene(scene)
        self._scene, self._rig = scene, rig or Rig()
        name = f"live {scene}"
        super().__init__(self._render(), self._rig.header, options, name=name, gsf=self._rig.gsf, simulated=True)

    def _render(self) -> Iterator[Array]:
        for number in _paced():
            time_s = abs((number * FRAME_INTERVAL_S + _TURN_ROUND_S) % (2 * _TURN_ROUND_S) - _TURN_ROUND_S)
            capture = simulate(named_scene(self._scene, time_s=time_s), self._rig, seed=number)
            yield histograms_of(capture.frame(0), "a live scene")


class TorchSource(ArraySource):
    """A flashlight in a dark room, with the laser off. Set `aim` and `lit` as a hand would."""

    def __init__(self, options: ImportOptions | None = None, rig: Rig | None = None) -> None:
        self.rig = rig or Rig()
        self.aim, self.lit = (self.rig.sensor.rows // 2, self.rig.sensor.cols // 2), False
        super().__init__(self._render(), self.rig.header, options, name="live flashlight", simulated=True)

    def _render(self) -> Iterator[Array]:
        random, (rows, cols, bins), timing = np.random.default_rng(0), self.rig.sensor.shape, self.rig.sensor.timing
        for _ in _paced():
            light = np.zeros((rows, cols))
            if self.lit:
                row, col = self.aim
                # A real spot is never wholly within one pixel.
                for at, share in (((row, col), 1 - _TORCH_MISS), ((row, col - 1 if col else 1), _TORCH_MISS)):
                    light += share * self.rig.gsf.spread_from(*at)
                    light[at] += share
            rate = _TORCH_PHOTONS / np.clip(timing.dead_bins, 1, bins) * light + _DARK_COUNTS_A_BIN / timing.trials
            detections = expected_detections(np.repeat(rate[..., None], bins, -1), timing)
            yield random.poisson(timing.trials * detections).astype(np.uint32)
