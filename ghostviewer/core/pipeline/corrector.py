"""Correcting frames: the front door of the core."""

from copy import copy
from dataclasses import replace

from ghostviewer.core.model.capture import Capture, EchoList, Frame
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.result import Result
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.settings import Settings
from ghostviewer.core.pipeline.findings import result_of
from ghostviewer.core.pipeline.frame_job import FrameJob, Setup
from ghostviewer.core.pipeline.frames import checked_frame
from ghostviewer.core.pipeline.method_table import METHODS
from ghostviewer.core.pipeline.stages import OnStage, StageMemo, Stages


class Corrector:
    """Prepares once for a sensor and its GSF, then corrects any number of frames, from any thread.

    Without a GSF, ranges are corrected for pile-up only. `method` overrides the one in `settings`.
    """

    def __init__(
        self, sensor: Sensor, gsf: Gsf | None = None, *, method: str | None = None, settings: Settings | None = None
    ) -> None:
        self.sensor, self.gsf = sensor, gsf
        self._setup = Setup(sensor, gsf)
        settings = settings or Settings()
        self._prepare(settings.changed(method=method) if method else settings)

    def with_settings(self, settings: Settings) -> "Corrector":
        """A corrector that shares whatever this one has prepared."""
        other = copy(self)
        other._prepare(settings)
        return other

    def correct(
        self, frame: Frame, *, time_shift_s: float = 0.0, memo: StageMemo | None = None, on_stage: OnStage | None = None
    ) -> Result:
        """Correct a (rows, cols, bins) array of counts, or an EchoList.

        `time_shift_s` is the capture's own for this frame. With a `memo`, which must only ever see this one frame,
        a change of settings reruns only the stages it touches.
        """
        method, setup = METHODS[self.settings.method], self._setup
        frame = checked_frame(frame, self.sensor)
        if isinstance(frame, EchoList) and not method.takes_echo_lists:
            raise InputError(
                f"the method {self.settings.method!r} needs histograms, but this frame is a list of echoes"
            )
        timing = replace(setup.timing, time_zero_s=setup.timing.time_zero_s + time_shift_s)
        stages = Stages((setup, time_shift_s), memo or StageMemo(), on_stage)
        found = method.module.find(FrameJob(setup, self.settings, frame, timing, stages))
        return result_of(found, self.sensor, self.settings, setup.merged_bins)

    def correct_frame(
        self,
        capture: Capture,
        index: int,
        *,
        frame: Frame | None = None,
        memo: StageMemo | None = None,
        on_stage: OnStage | None = None,
    ) -> Result:
        """Correct a capture's frame with all that the capture knows of it. Pass the `frame` if it is already read."""
        frame = capture.frame(index) if frame is None else frame
        return self.correct(frame, time_shift_s=capture.time_shift_s(index), memo=memo, on_stage=on_stage)

    def _prepare(self, settings: Settings) -> None:
        self.settings = settings
        METHODS[settings.method].module.prepare(self._setup, settings)
