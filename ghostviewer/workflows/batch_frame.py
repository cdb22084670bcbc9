"""The work on one frame of a batch, which is the same on this machine and on a cluster."""

import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ghostviewer.core.errors import InputError
from ghostviewer.core.result import Result, Status, Verdict
from ghostviewer.core.settings import Settings
from ghostviewer.io.errors import about
from ghostviewer.io.records import ExportChoices, Record
from ghostviewer.io.writers import writer_for
from ghostviewer.workflows.batch_sources import Opened, Source, digest

if TYPE_CHECKING:
    from ghostviewer.core.corrector import Corrector


@dataclass(frozen=True, eq=False)
class Task:
    source: Source
    source_key: str
    frame: int
    settings: Settings
    choices: ExportChoices
    output: Path

    @property
    def key(self) -> str:
        return digest(self.source_key, self.frame, self.settings, self.choices, self.output.name)


@dataclass(frozen=True)
class Outcome:
    record: Record | None
    figures: dict[str, Any]
    """The frame's line of the summary; it has "error" if there is no record."""


def figures_of(result: Result) -> dict[str, Any]:
    pixels = np.bincount(result.status.ravel(), minlength=len(Status))
    figures = {
        "points": int((result.best_echo >= 0).sum()),
        "ghost_echoes": int((result.echo_verdict == Verdict.GHOST).sum()),
        **{status.name.lower(): int(pixels[status]) for status in Status},
    }
    fit = result.fit
    drift = {"glare_gain": round(float(fit.glare_gain), 3), "warnings": " ".join(fit.warnings)} if fit else {}
    return figures | drift


class FrameWorker:
    """Keeps the last source open, and its corrector for as long as the sensor and the GSF stay the same."""

    def __init__(self) -> None:
        self.opened: Opened | None = None
        self._corrector: Corrector | None = None
        self._prepared_for: tuple[str, str] = "", ""
        self._lock = threading.Lock()

    def run(self, task: Task) -> Outcome:
        try:
            with self._lock, about(f"{task.source.label}, frame {task.frame}"):
                return self._correct(task)
        except InputError as error:
            return Outcome(None, {"error": str(error)})
        except MemoryError:
            return Outcome(
                None, {"error": f"{task.source.label}, frame {task.frame}: it is too big for the free memory"}
            )

    def _correct(self, task: Task) -> Outcome:
        from ghostviewer.core.corrector import Corrector

        if self.opened is None or self.opened.key != task.source_key:
            self.opened = None
            self.opened = task.source.open()
        capture, gsf = self.opened.capture, self.opened.gsf
        if task.frame >= len(capture):
            raise InputError("the file has become shorter since the batch began")
        if self._corrector is None or self._prepared_for[0] != self.opened.key:
            calibration = digest(capture.sensor, gsf)
            if self._corrector is None or calibration != self._prepared_for[1]:
                self._corrector = Corrector(capture.sensor, gsf, settings=task.settings)
            self._prepared_for = self.opened.key, calibration
        if self._corrector.settings != task.settings:
            self._corrector = self._corrector.with_settings(task.settings)
        result = self._corrector.correct(capture.frame(task.frame), time_shift_s=capture.time_shift_s(task.frame))
        time_s = np.nan if capture.frame_times_s is None else capture.frame_times_s[task.frame]
        record = writer_for(task.output).record(result, task.choices, capture.name, task.frame, time_s)
        return Outcome(record, figures_of(result))


@cache
def _this_process() -> FrameWorker:
    return FrameWorker()


def run_on_worker(task: Task) -> Outcome:
    return _this_process().run(task)
