"""The work on one frame of a batch, which is the same on this machine and on a cluster."""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ghostviewer.core.analysis.counts import counts_of
from ghostviewer.core.model.capture import Frame
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.result import Result, Status
from ghostviewer.core.model.settings import Settings
from ghostviewer.io.errors import about
from ghostviewer.io.outputs.records import ExportChoices, Record
from ghostviewer.io.outputs.writers import writer_for
from ghostviewer.workflows.batch.sources import OpenedSource, Source, digest

if TYPE_CHECKING:
    from ghostviewer.core.pipeline.corrector import Corrector

_MOST_BINS_READ_AHEAD = 2**26


@dataclass(frozen=True, eq=False)
class Task:
    source: Source
    source_key: str
    frame: int
    frame_bins: int
    settings: Settings
    choices: ExportChoices
    output: Path

    @property
    def key(self) -> str:
        return digest(self.source_key, self.frame, self.settings, self.choices, self.output.name)

    @property
    def label(self) -> str:
        return f"{self.source.label}, frame {self.frame}"


@dataclass(frozen=True)
class Outcome:
    record: Record | None
    figures: dict[str, Any]
    """The frame's line of the summary; it has "error" if there is no record."""


def figures_of(result: Result) -> dict[str, Any]:
    pixels = np.bincount(result.status.ravel(), minlength=len(Status))
    counts = counts_of(result)
    figures = {
        "points": counts.points,
        "ghost_echoes": counts.ghost_echoes,
        **{status.name.lower(): int(pixels[status]) for status in Status},
    }
    fit = result.fit
    drift = {"glare_gain": round(float(fit.glare_gain), 3), "warnings": " ".join(fit.warnings)} if fit else {}
    return figures | drift


class FrameWorker:
    """Keeps the last source open, and its corrector for as long as the sensor and the GSF stay the same."""

    def __init__(self) -> None:
        self.opened: OpenedSource | None = None
        self._last: Corrector | None = None
        self._calibration: tuple[object, ...] = ()

    def read(self, task: Task) -> tuple[OpenedSource, Frame]:
        if self.opened is None or self.opened.key != task.source_key:
            self.opened = None
            self.opened = task.source.open()
        if task.frame >= len(self.opened.capture):
            raise InputError("the file has become shorter since the batch began")
        return self.opened, self.opened.capture.frame(task.frame)

    def run(self, task: Task, read: Callable[[], tuple[OpenedSource, Frame]]) -> Outcome:
        """`read` gives what `self.read(task)` does, and may have been started earlier."""
        try:
            with about(task.label):
                opened, frame = read()
                capture = opened.capture
                corrector = self._corrector(opened, task.settings)
                result = corrector.correct_frame(capture, task.frame, frame=frame)
                time_s = np.nan if capture.frame_times_s is None else capture.frame_times_s[task.frame]
                record = writer_for(task.output).record(result, task.choices, capture.name, task.frame, time_s)
                if capture.read_firmware_range_m and "echo_kept" in record:
                    record = {
                        **record,
                        "firmware_range_m": capture.read_firmware_range_m(task.frame).astype(np.float32),
                    }
                return Outcome(record, figures_of(result))
        except InputError as error:
            return Outcome(None, {"error": str(error)})
        except MemoryError:
            return Outcome(None, {"error": f"{task.label}: it is too big for the free memory"})

    def outcomes(self, tasks: Sequence[Task]) -> Generator[tuple[Task, Outcome], None, None]:
        """In order. While the caller writes a frame, the next is corrected and, unless huge, the one after it read."""
        with (
            ThreadPoolExecutor(1, "ghostviewer-reader") as reader,
            ThreadPoolExecutor(1, "ghostviewer-corrector") as corrector,
        ):
            ahead, finished = None, None
            for task, following in zip(tasks, [*tasks[1:], None], strict=False):
                read, ahead = (ahead or reader.submit(self.read, task)).result, None
                if following and max(task.frame_bins, following.frame_bins) <= _MOST_BINS_READ_AHEAD:
                    ahead = reader.submit(self.read, following)
                if finished:
                    correcting = corrector.submit(self.run, task, read)
                    yield finished
                    finished = task, correcting.result()
                else:  # Here Ctrl+C reaches it, should it have kernels to compile.
                    finished = task, self.run(task, read)
                del read
            if finished:
                yield finished

    def _corrector(self, opened: OpenedSource, settings: Settings) -> "Corrector":
        from ghostviewer.core.pipeline.corrector import Corrector

        calibration = sensor, gsf = opened.capture.sensor, opened.gsf
        if self._last is None or not all(map(_same, calibration, self._calibration)):
            self._last = Corrector(sensor, gsf, settings=settings)
        if self._last.settings != settings:
            self._last = self._last.with_settings(settings)
        self._calibration = calibration
        return self._last


def _same(first: object, second: object) -> bool:
    return first is second or digest(first) == digest(second)


@cache
def _this_process() -> tuple[FrameWorker, threading.Lock]:
    return FrameWorker(), threading.Lock()


def run_on_worker(task: Task) -> Outcome:
    worker, lock = _this_process()
    with lock:
        return worker.run(task, partial(worker.read, task))
