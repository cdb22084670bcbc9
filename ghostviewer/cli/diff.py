"""ghostviewer diff"""

import argparse
from dataclasses import astuple
from pathlib import Path

from ghostviewer.cli import arguments
from ghostviewer.cli.printing import note, say, say_table
from ghostviewer.cli.progress import progress_bar
from ghostviewer.core.analysis.change import HEADINGS, USUAL_TOLERANCE
from ghostviewer.io.atomic import atomic_write, require_extension, require_writable
from ghostviewer.io.outputs.spreadsheet import write_csv
from ghostviewer.workflows.session.documents import read_gsf

WORSE = 4
_COLUMNS = "measure", "before", "before_noise", "after", "after_noise", "verdict"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", type=Path, metavar="BEFORE", help="a recording from before the change")
    parser.add_argument("after", type=Path, metavar="AFTER", help="one of a like scene from after it")
    arguments.add_gsf_argument(parser)
    parser.add_argument("--after-gsf", metavar="FILE", help="another GSF for AFTER, if it has been calibrated anew")
    parser.add_argument(
        "--tolerance",
        type=float,
        default=USUAL_TOLERANCE,
        metavar="SHARE",
        help=f"how much a measure may change and be the same; default {USUAL_TOLERANCE:g}",
    )
    arguments.add_frames_argument(parser)
    arguments.add_output_arguments(parser, "also write the figures to this .csv file", required=False)
    arguments.add_setting_arguments(parser)
    arguments.add_import_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from ghostviewer.workflows.cautions import cautions_about
    from ghostviewer.workflows.drives.diffing import Recording, diff_recordings

    settings = arguments.settings_from(args)
    before, after = (arguments.capture_from(path, args) for path in (args.before, args.after))
    inputs = [*before.files, *after.files, *filter(None, (args.gsf, args.after_gsf, args.sensor))]
    if args.output:
        require_extension(args.output, ".csv")
        require_writable(args.output, overwrite=args.overwrite, inputs=inputs)
    after_gsf = read_gsf(args.after_gsf, after).gsf if args.after_gsf else arguments.gsf_from(args, after)
    sides = (
        Recording(before, arguments.gsf_from(args, before), str(args.before)),
        Recording(after, after_gsf, str(args.after)),
    )
    with progress_bar() as show:
        change = diff_recordings(*sides, settings, frames=args.frames, tolerance=args.tolerance, progress=show)
    if args.output:
        with atomic_write(args.output, overwrite=args.overwrite, inputs=inputs) as temporary:
            write_csv(temporary, [_COLUMNS, *(astuple(measure)[: len(_COLUMNS)] for measure in change.measures)])
    say_table([list(HEADINGS), *(measure.cells for measure in change.measures)])
    say(change.sentence + " (Simulated.)" * (before.simulated or after.simulated))
    note(
        *change.cautions,
        *(each for side in sides if side.gsf for each in cautions_about(side.capture, side.gsf, settings)),
    )
    return WORSE if change.verdict == "worse" else 0
