"""Correcting many frames: streamed, past bad files, and resumed after an interruption."""

from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.progress import Progress, unreported
from ghostviewer.io.atomic import (
    OutputError,
    atomic_write,
    remove_leftovers,
    require_extension,
    require_writable,
    writing,
)
from ghostviewer.io.outputs.records import Record
from ghostviewer.io.outputs.spreadsheet import write_csv
from ghostviewer.io.outputs.writers import Writer, writer_for
from ghostviewer.workflows.batch.frame import FrameWorker, Outcome, Task
from ghostviewer.workflows.batch.journal import Journal
from ghostviewer.workflows.batch.plan import Batch, Plan, Target, make_plan
from ghostviewer.workflows.batch.sources import digest
from ghostviewer.workflows.batch.stale import earlier_frames

"""Hears of frames done, frames in all (0 until that is known) and what is under way. It may raise Cancelled."""

_HEADLINE_FIGURES = ("points", "ghost_echoes", "inferred", "blinded")


@dataclass(frozen=True)
class BatchReport:
    frames: list[dict[str, Any]]
    """One line of the summary for each frame, and for each source that could not be opened."""
    outputs: list[Path]
    summary: Path | None
    resumed: int
    """How many frames an earlier run had done."""
    notes: list[str]

    @property
    def errors(self) -> list[str]:
        return list(dict.fromkeys(frame["error"] for frame in self.frames if "error" in frame))

    def total(self, figure: str) -> int:
        return sum(frame.get(figure, 0) for frame in self.frames)

    @property
    def headline(self) -> str:
        done = sum("error" not in frame for frame in self.frames)
        where = self.outputs[0] if len(self.outputs) == 1 else f"{len(self.outputs)} files, from {self.outputs[0]}"
        counts = ", ".join(f"{self.total(name):,} {name.replace('_', ' ')}" for name in _HEADLINE_FIGURES)
        return f"{done} frame{'s' * (done != 1)}: {counts}. Wrote {where}"


class _Run:
    def __init__(self, batch: Batch, writer: Writer, plan: Plan, progress: Progress) -> None:
        self.batch, self.writer, self.plan = batch, writer, plan
        self.total = len(plan.tasks)
        self._progress = progress
        self.journal = Journal(batch.fixed_folder, batch.fixed_name, batch.output.name)
        self.figures: dict[Task, dict[str, Any]] = {}
        self._places = {task: index for target in plan.targets.values() for index, task in enumerate(target.tasks)}
        self.written: set[Path] = set()
        for path, target in plan.targets.items():
            if whole := self.journal.figures(self._key(target)):
                self.figures |= zip(target.tasks, whole["frames"], strict=True)
                self.written.add(path)
            else:
                parts = {task: self.journal.figures(task.key) for task in target.tasks}
                self.figures |= {task: figures for task, figures in parts.items() if figures}
        self._unfinished = {
            path: sum(t not in self.figures for t in target.tasks) for path, target in plan.targets.items()
        }

    def say(self, text: str) -> None:
        done = len(self.figures)
        self._progress(f"{done:,} of {self.total:,} frames, {text}".removesuffix(", "), done / max(self.total, 1))

    @staticmethod
    def _key(target: Target) -> str:
        return digest([task.key for task in target.tasks])

    def finish(self, worker: FrameWorker) -> None:
        self.say("")
        for folder in {path.parent for path in self.plan.targets}:
            remove_leftovers(folder)
        for path, unfinished in self._unfinished.items():
            if not unfinished and path not in self.written:
                self.write(path)
        tasks = [task for task in self.plan.tasks if task not in self.figures]
        if self.batch.scheduler:
            from ghostviewer.workflows.batch.cluster import outcomes_from_cluster

            worker.opened = None
            outcomes = outcomes_from_cluster(self.batch.scheduler, tasks, self.say)
        else:
            outcomes = worker.outcomes(tasks)
        with closing(outcomes):
            for task, outcome in outcomes:
                self.take(task, outcome)

    def take(self, task: Task, outcome: Outcome) -> None:
        self.figures[task] = outcome.figures
        self._unfinished[task.output] -= 1
        alone = (count := len(self.plan.targets[task.output].tasks)) == 1
        if outcome.record and not alone:
            self.journal.keep(task.key, outcome.record, outcome.figures, task.output, self._places[task], count)
        if not self._unfinished[task.output]:
            self.write(task.output, outcome.record if alone else None)
        self.say(task.source.label)

    def write(self, path: Path, only: Record | None = None) -> None:
        target = self.plan.targets[path]
        good = [task for task in target.tasks if "error" not in self.figures[task]]
        if not good:
            return
        if not only:
            self.say(f"writing {path}")
        files, figures = self.writer.paths(path), {"frames": [self.figures[task] for task in target.tasks]}
        note = partial(self.journal.note, self._key(target), figures, path, files)
        with writing(path):
            frames = [only] if only else [self.journal.kept(task.key) for task in good]
            path.parent.mkdir(parents=True, exist_ok=True)
        overwrite = self.batch.overwrite or any(map(self.journal.wrote, files))
        if spool := self.journal.whole_archive(path):
            with atomic_write(path, overwrite=overwrite, sweep=False) as temporary:
                spool.become(temporary, frames, target.whole_about)
                note([temporary])
        else:
            noting = note if self.total > 1 else None
            self.writer.save(
                path, frames, target.whole_about, overwrite=overwrite, sweep=False, before_replacing=noting
            )
        self.written.add(path)
        for task in good:
            self.journal.forget(task.key)

    def lines(self) -> list[dict[str, Any]]:
        lines = [
            {"source": task.source.label, "frame": task.frame, **self.figures[task]}
            | ({} if "error" in self.figures[task] else {"output": str(task.output)})
            for task in self.plan.tasks
        ]
        return lines + [{"source": label, "error": error} for label, error in self.plan.failures]


def _require_free(batch: Batch, plan: Plan, paths: list[Path]) -> None:
    """Refuse before the first frame if any output is in the way."""
    inputs = {(file.stat().st_dev, file.stat().st_ino): file for file in plan.inputs if file.exists()}
    if len({path.absolute() for path in paths}) < len(paths):
        raise OutputError(batch.output, "two of the files to be written have the same name")
    for path in filter(Path.exists, paths):
        same = inputs.get((path.stat().st_dev, path.stat().st_ino))
        require_writable(path, overwrite=batch.overwrite, inputs=[same] if same else [])


def _refusal(errors: list[str]) -> InputError:
    others = len(set(errors)) - 1
    return InputError(errors[0] + f" (nor could {others} more be corrected)" * bool(others))


def run_batch(batch: Batch, progress: Progress = unreported) -> BatchReport:
    """Correct and write every frame that can be. Raises InputError, and writes nothing, if none can.

    If it is interrupted, the same batch carries on later from where it stopped.
    """
    writer, worker = writer_for(batch.output), FrameWorker()
    if batch.summary:
        require_extension(batch.summary, ".csv")
    batch = replace(batch, choices=writer.checked(batch.choices))
    plan = make_plan(batch, writer, worker, lambda label: progress(f"opening {label}", 0))
    if not plan.targets:
        raise _refusal([error for _, error in plan.failures] or list(plan.notes) or ["there is nothing to correct"])
    run = _Run(batch, writer, plan, progress)
    resumed, summary = len(run.figures), batch.summary
    still_to_write = [file for path in plan.targets for file in writer.paths(path) if not run.journal.wrote(file)]
    with writing(batch.output):
        earlier, beside = earlier_frames(batch, writer, plan, run.journal.outputs), batch.default_summary(plan.names[0])
        outdates_one = batch.overwrite and beside.exists() and (earlier or writer.holds_sequence)
        if summary is None and (run.total + len(plan.failures) > 1 or outdates_one):
            summary = beside
        _require_free(batch, plan, still_to_write + ([summary] if summary else []))
        for folder in {batch.fixed_folder, (summary or batch.fixed_folder / "_").parent}:
            folder.mkdir(parents=True, exist_ok=True)
    try:
        run.finish(worker)
    except BaseException:
        if not batch.resumable:
            run.journal.discard()
        raise
    lines = run.lines()
    if not run.written:
        raise _refusal([line["error"] for line in lines])
    stale = sorted(earlier - run.written)
    for file in (file for path in stale for file in writer.paths(path)):
        with writing(file):
            file.unlink(missing_ok=True)
    if stale:
        plan.notes[f"removed {len(stale)} of an earlier run's frames that this one lacks, from {stale[0]}"] = None
    if summary:
        columns = list(dict.fromkeys([*(name for line in lines for name in line if name != "error"), "error"]))
        with atomic_write(summary, overwrite=batch.overwrite) as temporary:
            write_csv(temporary, [columns, *([line.get(name, "") for name in columns] for line in lines)])
    run.journal.discard({*plan.targets, *stale})
    if writer.holds_points and any(line.get("blinded") or line.get("doubtful") for line in lines):
        place = writer.paths(min(run.written))[1].name if writer.side_suffixes else "the topic /ghostviewer/blind"
        plan.notes[f"blinded pixels and doubtful echoes are not free space; they are apart, as in {place}"] = None
    warnings = [line["warnings"] for line in lines if line.get("warnings")]
    drift = [
        warning + f" ({len(warnings)} of {run.total} frames have warnings)" * (run.total > 1)
        for warning in warnings[:1]
    ]
    return BatchReport(
        lines, [path for path in plan.targets if path in run.written], summary, resumed, [*plan.notes, *drift]
    )
