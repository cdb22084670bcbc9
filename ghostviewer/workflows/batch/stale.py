"""The numbered frames of an earlier batch, which would otherwise stay among those of one that replaces it."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ghostviewer.io.outputs.writers import Writer
from ghostviewer.workflows.batch.plan import FRAME, NAME, SUMMARY_SUFFIX, Batch, Plan


def earlier_frames(batch: Batch, writer: Writer, plan: Plan, unfinished: Iterable[Path]) -> set[Path]:
    """Only files that a summary or a journal vouches for: a name alone could be that of a user's own file."""
    numbered = batch.output not in plan.targets and (FRAME in str(batch.output) or not writer.holds_sequence)
    if not (batch.overwrite and numbered):
        return set()
    output = batch.output.relative_to(batch.fixed_folder)
    # A batch adds to the output's name whichever of the two it lacks, where it needs it.
    stem = re.escape(output.with_suffix("").as_posix())
    stem += "(_.+)?" * (NAME not in str(output)) + f"(_{re.escape(FRAME)})?" * (FRAME not in str(output))
    stem = stem.replace(re.escape(NAME), f"({'|'.join(map(re.escape, plan.names))})")
    pattern = re.compile(stem.replace(re.escape(FRAME), r"\d{6,}") + re.escape(output.suffix))
    # Batches with summaries of their own may be parts of one job, running side by side.
    listed = [*(() if batch.summary else unfinished), *_listed_in_summaries(batch, len(output.parts))]
    ours = [path for path in listed if pattern.fullmatch(path.relative_to(batch.fixed_folder).as_posix())]
    inputs = {file.resolve() for file in plan.inputs}
    return {path for path in ours if path.resolve() not in inputs}


def _listed_in_summaries(batch: Batch, depth: int) -> Iterator[Path]:
    """The outputs that have not changed since their summary was written."""
    summaries = [batch.summary or batch.fixed_folder / (batch.fixed_name + SUMMARY_SUFFIX)]
    if NAME in str(batch.output) and not batch.summary:
        summaries = list(batch.fixed_folder.glob(f"*{SUMMARY_SUFFIX}"))
    for summary in summaries:
        with suppress(OSError, csv.Error), summary.open(encoding="utf-8", errors="replace", newline="") as lines:
            for line in csv.DictReader(lines):
                # That run may have reached the folder by another way.
                path = batch.fixed_folder.joinpath(*Path(line.get("output") or "").parts[-depth:])
                inside = path.is_relative_to(batch.fixed_folder) and path.is_file()
                if inside and path.stat().st_mtime_ns <= summary.stat().st_mtime_ns:
                    yield path
