"""ghostviewer objects"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from ghostviewer.cli import arguments
from ghostviewer.cli.printing import note, say, say_table
from ghostviewer.cli.progress import progress_bar
from ghostviewer.cli.scene_arguments import add_corridor_argument
from ghostviewer.core.analysis.objects import Kind
from ghostviewer.core.analysis.summary import QUANTITIES, USUAL_QUANTITY, worst_frames
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.atomic import atomic_write, require_extension, require_writable
from ghostviewer.io.description import require_timing
from ghostviewer.io.errors import about
from ghostviewer.io.outputs.spreadsheet import write_csv

_LISTED = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("capture", type=Path, metavar="CAPTURE", help="a frame, or a sequence")
    arguments.add_gsf_argument(parser)
    arguments.add_output_arguments(parser, "the .csv file to write, with a line for each object and frame")
    arguments.add_frames_argument(parser)
    add_corridor_argument(parser)
    parser.add_argument(
        "--worst", choices=QUANTITIES, default=USUAL_QUANTITY, metavar="BY", help=f"rank by: {', '.join(QUANTITIES)}"
    )
    parser.add_argument("--summary", type=Path, metavar="CSV", help="also write all of those, with a line a frame")
    arguments.add_setting_arguments(parser)
    arguments.add_import_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from ghostviewer.core.analysis.objects import Corridor, by_importance, cause_in_frame
    from ghostviewer.workflows.cautions import cautions_about
    from ghostviewer.workflows.drives.following import follow_objects, object_rows

    settings, capture = arguments.settings_from(args), arguments.capture_from(args.capture, args)
    where = {"overwrite": args.overwrite, "inputs": [*capture.files, *filter(None, (args.gsf, args.sensor))]}
    for path in filter(None, (args.output, args.summary)):
        require_extension(path, ".csv")
        require_writable(path, **where)
    if args.summary and args.summary.resolve() == args.output.resolve():
        raise InputError(f"{args.output}: the objects and the summary need a file each")
    gsf, ranked_by = arguments.gsf_from(args, capture), QUANTITIES[args.worst]
    corridor = args.corridor or (Corridor() if ranked_by.in_corridor else None)
    with about(args.capture), progress_bar() as show:
        require_timing(capture.sensor)
        followed = follow_objects(capture, gsf, settings, frames=args.frames, corridor=corridor, progress=show)
    tracks, frames, figures = by_importance(followed.tracks), list(followed.figures), list(followed.figures.values())
    with atomic_write(args.output, **where) as temporary:
        write_csv(temporary, object_rows(tracks))
        if args.summary:
            cells = ([round(value, 3) if np.isfinite(value) else "" for value in each.values()] for each in figures)
            with atomic_write(args.summary, **where) as summary:
                write_csv(
                    summary, [["frame", *figures[0]], *([at, *line] for at, line in zip(frames, cells, strict=True))]
                )

    kinds = Counter(track.kind for track in tracks)
    say(f"Tracks{' (simulated)' * capture.simulated}: " + ", ".join(f"{kind} {kinds[kind]}" for kind in Kind))
    for track in tracks[: min(kinds[Kind.PHANTOM], _LISTED)]:
        say(f"  track {track.number}: {track.line(frames=len(frames) > 1)}")
    worst = worst_frames(np.array([each[args.worst] for each in figures], float), ranked_by)[:_LISTED]
    if len(worst) and (len(frames) > 1 or corridor):
        names = list(dict.fromkeys([args.worst, *(("before_m", "after_m", "clear_m") if corridor else ())]))
        rows = [["Worst frames", *(QUANTITIES[name].title for name in names), "Cause"]]
        for at in worst:
            cause = cause_in_frame(tracks, frames[at], args.worst)
            values = (QUANTITIES[name].text(figures[at][name]) for name in names)
            rows.append([str(frames[at]), *values, cause.line(frames[at], frames=len(frames) > 1) if cause else ""])
        say_table(rows)
    say(f"Wrote {args.output}" + (f" and {args.summary}" if args.summary else ""))
    note(*cautions_about(capture, gsf, settings))
