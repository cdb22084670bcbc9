"""Correcting frames: the front door of the core."""

from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import replace
from weakref import ref

from ghostviewer.core.model.capture import Capture, EchoList, Frame
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.progress import Progress
from ghostviewer.core.model.result import Result
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.settings import Settings
from ghostviewer.core.pipeline.findings import result_of
from ghostviewer.core.pipeline.frame_job import FrameJob, Setup
from ghostviewer.core.pipeline.frames import checked_frame, trials_of
from ghostviewer.core.pipeline.method_table import METHODS
from ghostviewer.core.pipeline.stages import StageMemo, Stages

KEY_FRAME_STEP = 16
"""About half a second of video: drift is slower, and a jump to any frame costs only one more."""
_ONLY_FOR_VERDICTS = {"balance", "infer_hidden", "min_range_m", "max_range_m", "confidence_threshold"}


def _learning_settings(settings: Settings) -> Hashable:
    return tuple(settings.model_dump(exclude=_ONLY_FOR_VERDICTS).values())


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
        self,
        frame: Frame,
        *,
        time_shift_s: float = 0.0,
        after: Result | None = None,
        memo: StageMemo | None = None,
        on_stage: Progress | None = None,
    ) -> Result:
        """Correct a (rows, cols, bins) array of counts, or an EchoList.

        `time_shift_s` is the capture's own for this frame. The correction starts from the drift and the detector that
        the earlier result `after` showed. With a `memo`, which must only ever see this one frame, a change of settings
        reruns only the stages it touches.
        """
        alike = (
            after
            and after.sensor is self.sensor
            and _learning_settings(after.settings) == _learning_settings(self.settings)
        )
        learnt = after.learnt if after and alike else None
        return self._correct(frame, time_shift_s, learnt, memo, on_stage)

    def correct_frame(
        self,
        capture: Capture,
        index: int,
        *,
        frame: Frame | None = None,
        memo: StageMemo | None = None,
        on_stage: Progress | None = None,
    ) -> Result:
        """Correct a capture's frame with all that the capture knows of it. Pass the `frame` if it is already read.

        Every KEY_FRAME_STEP-th frame is corrected from nothing, and the frames after it start from what it showed. So a
        frame's result does not depend on which others were corrected before, or where.
        """
        frame = capture.frame(index) if frame is None else frame
        position, key = index % len(capture), index % len(capture) // KEY_FRAME_STEP * KEY_FRAME_STEP
        if not (METHODS[self.settings.method].learns and self.settings.follow_drift):
            return self._correct(frame, capture.time_shift_s(index), None, memo, on_stage)

        def lesson(learn: Callable[[], object]) -> object:
            return self._setup.table("key frame", (ref(capture), key, _learning_settings(self.settings)), learn)

        def learn_from_key_frame() -> object:
            try:
                return self._correct(capture.frame(key), capture.time_shift_s(key), None, None, on_stage).learnt
            except InputError:
                return None

        learnt = None if position == key else lesson(learn_from_key_frame)
        result = self._correct(frame, capture.time_shift_s(index), learnt, memo, on_stage)
        if position == key:
            lesson(lambda: result.learnt)
        return result

    def _correct(
        self, frame: Frame, time_shift_s: float, learnt: object, memo: StageMemo | None, on_stage: Progress | None
    ) -> Result:
        method, setup = METHODS[self.settings.method], self._setup
        (trials, noise_scale), frame = trials_of(frame, self.sensor), checked_frame(frame, self.sensor)
        if isinstance(frame, EchoList) and not method.takes_echo_lists:
            raise InputError(
                f"the method {self.settings.method!r} needs histograms, but this frame is a list of echoes"
            )
        timing = replace(setup.timing, time_zero_s=setup.timing.time_zero_s + time_shift_s)
        if noise_scale is not None:
            # A pixel that stops at the limit does not clip, and another frame's trials say nothing of this one's.
            timing, learnt = replace(timing, trials=trials, count_limit=None), None
        stages = Stages((setup, time_shift_s), memo or StageMemo(), on_stage)
        job = FrameJob(setup, self.settings, frame, timing, stages, noise_scale, learnt)
        return result_of(method.module.find(job), self.sensor, self.settings, setup.merged_bins, noise_scale)

    def _prepare(self, settings: Settings) -> None:
        self.settings = settings
        METHODS[settings.method].module.prepare(self._setup, settings)
