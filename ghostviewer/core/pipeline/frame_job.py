"""What a method is given: one frame, the settings, and tables that are prepared once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import RLock
from typing import Any, TypeVar

import numpy as np

from ghostviewer.core.glare.operator import GlareOperator, glare_operator
from ghostviewer.core.glare.timing import clock_bins_of
from ghostviewer.core.kernels.template import coarsened, merged_bins, window_reach
from ghostviewer.core.kernels.threads import one_blas_thread
from ghostviewer.core.model.arrays import Array, Floats
from ghostviewer.core.model.capture import EchoList, Frame
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.sensor import Sensor, Timing
from ghostviewer.core.model.settings import Settings
from ghostviewer.core.pipeline.echoes import Moments, find_echoes, moments_of
from ghostviewer.core.pipeline.findings import Gate, range_gate
from ghostviewer.core.pipeline.frames import countable
from ghostviewer.core.pipeline.light import Light, gather_light
from ghostviewer.core.pipeline.light_search import LightSearch, search_cube
from ghostviewer.core.pipeline.pileup_table import PileupTable
from ghostviewer.core.pipeline.stages import Stages

Table = TypeVar("Table")


@dataclass(eq=False)
class Setup:
    """A sensor and its GSF, with the latest table of each kind that was made for them."""

    sensor: Sensor
    gsf: Gsf | None
    _tables: dict[str, tuple[Hashable, Any]] = field(default_factory=dict)
    _lock: RLock = field(default_factory=RLock)

    def __post_init__(self) -> None:
        if self.gsf:
            self.gsf.require_fit(self.sensor)
        self.merged_bins = merged_bins(self.sensor.timing)
        self.timing = coarsened(self.sensor.timing, self.merged_bins)
        clock_bins, widths = clock_bins_of(self.sensor, self.timing.bin_width_s), self.sensor.bin_widths
        self.clock_bins = (
            np.zeros(self.sensor.rows * self.sensor.cols, np.float32) if clock_bins is None else clock_bins
        )
        self.bin_widths = None
        if widths is not None:
            self.bin_widths = widths[: self.timing.bins * self.merged_bins].reshape(self.timing.bins, -1).mean(1)
        if self.timing.bins < 8:
            raise InputError(
                f"the histogram's {self.sensor.bins} bins are too few to find a pulse "
                f"{self.timing.pulse.width_s / self.sensor.timing.bin_width_s:.1f} bins wide in"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        """The tables are made again where they are needed."""
        return Setup, (self.sensor, self.gsf)

    def table(self, name: str, settings: Hashable, make: Callable[[], Table]) -> Table:
        with self._lock:
            if name not in self._tables or self._tables[name][0] != settings:
                with one_blas_thread():
                    self._tables[name] = settings, make()
            table: Table = self._tables[name][1]
            return table

    def operator_for(self, name: str, gsf: Gsf, settings: Settings) -> GlareOperator:
        def make() -> GlareOperator:
            shape: dict[str, Any] = {"band_rows": settings.band_rows, "growth_per_px": settings.glare_growth}
            return glare_operator(gsf, self.sensor, bin_width_s=self.timing.bin_width_s, **shape)

        plain = self.table(name, (settings.band_rows, settings.glare_growth), make)
        return self.table(f"{name} with gain", (plain, settings.glare_gain), lambda: plain.times(settings.glare_gain))

    def operator(self, settings: Settings) -> GlareOperator | None:
        return None if self.gsf is None else self.operator_for("operator", self.gsf, settings)

    def pileup_table(self, window_bins: int = 0) -> PileupTable:
        window_bins = 2 * self.reach(window_bins) + 1
        return self.table("pile-up", window_bins, lambda: PileupTable(self.timing, window_bins))

    def reach(self, window_bins: int = 0) -> int:
        return window_reach(self.timing, window_bins and max(window_bins // self.merged_bins, 2))


@dataclass(frozen=True)
class FrameJob:
    setup: Setup
    settings: Settings
    frame: Frame
    timing: Timing
    """The setup's, with this frame's time zero and trials."""
    stages: Stages
    noise_scale: Floats | None = None
    """(pixels,) the frame's trials over each pixel's own, where pixels stop early. Their counts are scaled up by it."""
    learnt: object = None
    """What the method learnt from an earlier frame of the sequence."""

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.setup.sensor.rows, self.setup.sensor.cols, self.timing.bins

    def gate(self) -> Gate:
        return range_gate(self.setup.sensor, self.settings, self.timing)

    def cube(self) -> Array:
        """The frame as the kernels read it."""
        frame = self.frame
        assert not isinstance(frame, EchoList)
        return self.stages.once("Reading counts", lambda: countable(frame, self.setup.merged_bins, self.noise_scale))

    def searched(self, timing: Timing, *, window_bins: int = 0, **options: Any) -> LightSearch:
        """Where the frame holds light. The options are those of `search_cube`."""
        return search_cube(
            self.cube(),
            timing,
            detection_sigma=self.settings.detection_sigma,
            tail_background=self.settings.background == "tail",
            reach=self.setup.reach(window_bins),
            noise_scale=self.noise_scale,
            clock_bins=self.setup.clock_bins,
            least_variance=options.pop("least_variance", self.least_variance),
            **options,
        )

    def light(self, *, window_bins: int) -> Light:
        def find() -> Light:
            return gather_light(self.cube(), self.searched(self.timing, window_bins=window_bins), self.timing)

        key = (
            self.settings.detection_sigma,
            self.settings.background,
            self.least_variance,
            self.setup.reach(window_bins),
        )
        return self.stages.run("Finding light", 0.0, key, find)

    @property
    def least_variance(self) -> float:
        """The background floor, for one bin."""
        return max(self.settings.background_floor / (2 * self.setup.reach() + 1), 0.01)

    def moments(self, light: Light | None = None, *, window_bins: int) -> Moments:
        """The frame's echoes as the published method measures them, or those of `light`."""
        frame, settings, reach = self.frame, self.settings, self.setup.reach(window_bins)
        if isinstance(frame, EchoList):
            listed = {"reach": reach, "echoes": settings.echoes, "merged_bins": self.setup.merged_bins}
            return self.stages.run("Reading echoes", 0.0, tuple(listed.values()), lambda: moments_of(frame, **listed))
        source = light or self.light(window_bins=window_bins)
        search: dict[str, Any] = {
            "reach": reach,
            "echoes": settings.echoes,
            "detection_sigma": settings.detection_sigma,
            "background_floor": settings.background_floor,
        }
        return self.stages.run(
            "Measuring echoes", 0.4, tuple(search.values()), lambda: find_echoes(source, self.timing, **search)
        )
