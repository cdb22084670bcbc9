"""What a method is given: one frame, the settings, and tables that are prepared once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import RLock
from typing import Any, TypeVar

from ghostviewer.core.glare.operator import GlareOperator, glare_operator
from ghostviewer.core.kernels.template import coarsened, merged_bins, window_reach
from ghostviewer.core.kernels.threads import one_blas_thread
from ghostviewer.core.model.arrays import Array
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
    """The setup's, with this frame's time zero."""
    stages: Stages

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.setup.sensor.rows, self.setup.sensor.cols, self.timing.bins

    def gate(self) -> Gate:
        return range_gate(self.setup.sensor, self.settings, self.timing)

    def cube(self) -> Array:
        """The frame as the kernels read it."""
        frame = self.frame
        assert not isinstance(frame, EchoList)
        return self.stages.once("Reading counts", lambda: countable(frame, self.setup.merged_bins))

    def search(self, *, late_bins: int = 0, window_bins: int = 0) -> LightSearch:
        """Where the frame holds light."""
        search: dict[str, Any] = {
            "detection_sigma": self.settings.detection_sigma,
            "least_variance": self.least_variance,
            "tail_background": self.settings.background == "tail",
            "late_bins": late_bins,
            "reach": self.setup.reach(window_bins),
        }
        return self.stages.run(
            "Finding light", 0.0, tuple(search.values()), lambda: search_cube(self.cube(), self.timing, **search)
        )

    def light(self, *, window_bins: int) -> Light:
        found = self.search(window_bins=window_bins)
        return self.stages.run("Gathering light", 0.2, None, lambda: gather_light(self.cube(), found, self.timing))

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
