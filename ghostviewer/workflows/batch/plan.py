"""Which frames a batch corrects and where each goes, settled from the headers before any work is done."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import nan, prod
from pathlib import Path
from typing import Any

import numpy as np

from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.sensor import Sensor
from ghostviewer.core.model.settings import Settings
from ghostviewer.io.atomic import OutputError
from ghostviewer.io.description import require_timing
from ghostviewer.io.errors import NotACapture, about
from ghostviewer.io.outputs.records import ExportChoices
from ghostviewer.io.outputs.stamps import stamp_cautions
from ghostviewer.io.outputs.writers import Writer, about_export
from ghostviewer.io.result_file import About
from ghostviewer.workflows.batch.frame import FrameWorker, Task
from ghostviewer.workflows.batch.sources import FileSource, OpenedSource, Source, gsf_digest
from ghostviewer.workflows.cautions import cautions_about

NAME, FRAME = "{name}", "{frame}"
SUMMARY_SUFFIX = ".summary.csv"
_READING_KEYS = ("gsf", "gsf_digest", "gsf_file", "read_with")


@dataclass(frozen=True)
class Batch:
    sources: Sequence[Source]
    output: Path
    """May hold {name} and {frame}. Its extension picks the format."""
    settings: Settings = field(default_factory=Settings)
    choices: ExportChoices = field(default_factory=ExportChoices)
    frames: slice = field(default_factory=lambda: slice(None))
    """Of each source."""
    overwrite: bool = False
    summary: Path | None = None
    """By default, one is written beside the output if there is more than one frame."""
    scheduler: str = ""
    resumable: bool = True
    """Whether what has been done is kept for a later run, if this one is interrupted."""

    @property
    def fixed_folder(self) -> Path:
        """The deepest folder of the output that is the same for every frame."""
        return next(folder for folder in self.output.parents if NAME not in str(folder) and FRAME not in str(folder))

    @property
    def fixed_name(self) -> str:
        return self.output.name.replace(NAME, "").replace(FRAME, "").lstrip("._- ")

    def default_summary(self, first_name: str) -> Path:
        """Named after the first capture where the outputs are, since other batches may write beside them."""
        return self.fixed_folder / (f"{first_name}." * (NAME in str(self.output)) + self.fixed_name + SUMMARY_SUFFIX)


@dataclass
class Target:
    """One output file."""

    about: About
    pixels: tuple[int, int]
    tasks: list[Task] = field(default_factory=list)
    times_s: list[float] = field(default_factory=list)
    readings: list[About] = field(default_factory=list)
    """For each source, its name, its GSF and how it was read."""

    @property
    def whole_about(self) -> About:
        """What the sources do not share is null, and is given for each of them under "sources"."""
        first = self.readings[0]
        differing = [key for key in _READING_KEYS if any(each.get(key) != first.get(key) for each in self.readings)]
        if not differing:
            return self.about
        sources = [{key: each.get(key) for key in ("name", *differing)} for each in self.readings]
        return {**self.about, **dict.fromkeys(differing), "sources": sources}


@dataclass
class Plan:
    targets: dict[Path, Target] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    """Of the captures that are corrected."""
    inputs: set[Path] = field(default_factory=set)
    failures: list[tuple[str, str]] = field(default_factory=list)
    """The label and the error of each source that cannot be used."""
    notes: dict[str, None] = field(default_factory=dict)
    """What the user should know, each said once."""

    @property
    def tasks(self) -> list[Task]:
        return [task for target in self.targets.values() for task in target.tasks]


def _output_path(batch: Batch, writer: Writer, name: str, frame: int, many_frames: bool) -> Path:
    pattern = str(batch.output)
    if not writer.holds_sequence or FRAME in pattern:
        added = f"_{NAME}" * (len(batch.sources) > 1 and NAME not in pattern)
        added += f"_{FRAME}" * (many_frames and FRAME not in pattern)
        pattern = str(batch.output.with_stem(batch.output.stem + added))
    return Path(pattern.replace(FRAME, f"{frame:06d}").replace(NAME, name))


def _about(batch: Batch, source: Source, opened: OpenedSource, sensor: Sensor) -> About:
    more: dict[str, Any] = {"gsf": opened.gsf and {name: text[:200] for name, text in opened.gsf.notes.items()}}
    more["gsf_digest"] = opened.gsf and gsf_digest(opened.gsf)
    if isinstance(source, FileSource):
        arguments = source.options.with_paths(lambda path: Path(path).name).arguments()
        more |= {"gsf_file": Path(source.gsf).name, "read_with": [word[:200] for word in arguments]}
    return about_export(sensor, batch.settings, batch.choices, simulated=opened.capture.simulated, **more)


def _add_source(plan: Plan, batch: Batch, writer: Writer, source: Source, opened: OpenedSource) -> None:
    capture, sensor = opened.capture, opened.capture.sensor
    require_timing(sensor)
    writer.require_sensor(sensor)
    if opened.gsf:
        opened.gsf.require_fit(sensor)
    if not (frames := range(len(capture))[batch.frames]):
        raise InputError(f"none of the chosen frames is among its {len(capture)}")
    about_it, pixels = _about(batch, source, opened, sensor), (sensor.rows, sensor.cols)
    for frame in frames:
        path = _output_path(batch, writer, capture.name, frame, len(frames) > 1)
        target = plan.targets.setdefault(path, Target(about_it, pixels))
        if target.tasks and target.tasks[0].source is not source:
            if NAME in str(batch.output) or FRAME in str(batch.output) or not writer.holds_sequence:
                raise OutputError(
                    path, f"both {target.tasks[0].source.label} and {source.label} would be written there"
                )
            if target.pixels != pixels:
                raise InputError(
                    f"its size differs from that of the other frames in {path}; put {NAME} in the output's name"
                )
            if target.about["sensor"] != about_it["sensor"]:
                raise InputError(
                    f"its sensor differs from that of the other frames in {path}; put {NAME} in the output's name"
                )
            target.about = {**target.about, **({"origin": "simulated"} if capture.simulated else {})}
        if not target.tasks or target.tasks[-1].source is not source:
            target.readings.append({"name": capture.name} | {key: about_it.get(key) for key in _READING_KEYS})
        target.times_s.append(nan if capture.frame_times_s is None else capture.frame_times_s[frame])
        target.tasks.append(Task(source, opened.key, frame, prod(sensor.shape), batch.settings, batch.choices, path))
    plan.names.append(capture.name)
    plan.notes |= dict.fromkeys(cautions_about(capture, opened.gsf, batch.settings))


def make_plan(batch: Batch, writer: Writer, worker: FrameWorker, on_source: Callable[[str], object]) -> Plan:
    plan = Plan()
    for source in batch.sources:
        on_source(source.label)
        own_files = [source.path] if isinstance(source, FileSource) else []
        try:
            with about(source.label):
                worker.opened = None
                worker.opened = source.open()
                own_files += worker.opened.files
                _add_source(plan, batch, writer, source, worker.opened)
        except OutputError:
            raise
        except InputError as error:
            if isinstance(error, NotACapture) and isinstance(source, FileSource) and source.found_in_folder:
                plan.notes[f"passed over {error}"] = None
                continue
            plan.failures.append((source.label, str(error)))
        plan.inputs.update(own_files)
    for target in plan.targets.values() if writer.module == "ros2" else ():
        plan.notes |= dict.fromkeys(stamp_cautions(np.array(target.times_s)))
    return plan
