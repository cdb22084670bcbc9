"""ghostviewer correct"""

import argparse
from pathlib import Path

from ghostviewer.cli import arguments
from ghostviewer.cli.printing import complain, note, say
from ghostviewer.cli.progress import progress_bar
from ghostviewer.io.outputs.records import ExportChoices
from ghostviewer.io.outputs.writers import RESULT_EXTENSIONS

PARTLY_DONE = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("captures", nargs="+", type=Path, metavar="CAPTURE", help="files or folders")
    arguments.add_gsf_argument(parser)
    arguments.add_output_arguments(
        parser,
        f"its extension picks the format: {' '.join(RESULT_EXTENSIONS)}. "
        "{name} in it stands for each capture's name, and {frame} for each frame's number",
    )
    batch = parser.add_argument_group("many frames")
    arguments.add_frames_argument(batch)
    batch.add_argument("--summary", type=Path, metavar="CSV", help="the per-frame summary; by default OUT.summary.csv")
    batch.add_argument("--scheduler", default="", metavar="ADDRESS", help="run on this Dask cluster")
    export = parser.add_argument_group("point clouds and range maps")
    export.add_argument("--all-echoes", action="store_true", help="write every kept echo, not only each pixel's best")
    export.add_argument("--with-ghosts", action="store_true", help="write ghosts too, marked as such")
    export.add_argument("--z-up", action="store_true", help="x forward, y left, z up, in place of the camera's axes")
    export.add_argument("--png-unit-mm", type=float, default=1.0, metavar="MM", help="one step of a PNG; default 1")
    arguments.add_setting_arguments(parser)
    arguments.add_import_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from ghostviewer.workflows.batch.plan import NAME, Batch
    from ghostviewer.workflows.batch.run import run_batch
    from ghostviewer.workflows.batch.sources import find_sources

    batch = Batch(
        find_sources(args.captures, arguments.options_from(args), args.gsf or ""),
        args.output / f"{NAME}.npz" if args.output.is_dir() and not args.output.suffix else args.output,
        arguments.settings_from(args),
        ExportChoices("all" if args.all_echoes else "best", args.with_ghosts, args.z_up, args.png_unit_mm),
        args.frames,
        args.overwrite,
        args.summary,
        args.scheduler,
    )
    with progress_bar() as show:
        try:
            report = run_batch(batch, show)
        except KeyboardInterrupt:
            raise KeyboardInterrupt("the same command carries on from here") from None
    say(report.headline + (f" and {report.summary}" if report.summary else ""))
    if report.resumed:
        say(f"An interrupted run had done {report.resumed} of the frames.")
    note(*report.notes)
    for error in report.errors:
        complain(f"failed: {error}")
    return PARTLY_DONE if report.errors else 0
