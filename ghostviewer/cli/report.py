"""ghostviewer report"""

import argparse
from pathlib import Path

from ghostviewer.cli.arguments import (
    add_gsf_argument,
    add_import_arguments,
    add_output_arguments,
    add_setting_arguments,
    capture_from,
    gsf_from,
    settings_from,
)
from ghostviewer.cli.printing import note, say
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.atomic import require_extension, require_writable
from ghostviewer.io.description import require_timing
from ghostviewer.io.errors import about


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("capture", type=Path, metavar="CAPTURE", help="the capture to report on")
    add_output_arguments(parser, "the .html file to write")
    add_gsf_argument(parser)
    parser.add_argument("--frame", type=int, default=0, metavar="N", help="the frame, counted from 0")
    parser.add_argument(
        "--pin", type=int, nargs=2, action="append", metavar=("ROW", "COL"), help="a pixel to explain; may be repeated"
    )
    add_import_arguments(parser)
    add_setting_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from ghostviewer.core.pipeline.corrector import Corrector
    from ghostviewer.workflows.cautions import cautions_about
    from ghostviewer.workflows.presenting.report import REPORT_EXTENSIONS, Report, save_report
    from ghostviewer.workflows.presenting.story import Story

    inputs = [path for path in (args.capture, args.gsf, args.sensor) if path]
    require_extension(args.output, *REPORT_EXTENSIONS)
    require_writable(args.output, overwrite=args.overwrite, inputs=inputs)
    settings, capture, index = settings_from(args), capture_from(args.capture, args), args.frame
    gsf = gsf_from(args, capture)
    inputs += capture.files
    with about(args.capture):
        if not 0 <= index < len(capture):
            raise InputError(f"it has no frame {index}; its frames are 0 to {len(capture) - 1}")
        frame = capture.frame(index)
        require_timing(capture.sensor)
        corrector = Corrector(capture.sensor, gsf, settings=settings)
        story = Story(corrector.correct_frame(capture, index, frame=frame), capture.truth(index))
        gsf_title = Path(args.gsf).name if args.gsf else "The capture's own"
        report = Report(story, capture, index, frame, args.capture.name, gsf, gsf_title, args.pin or ())
        save_report(report, args.output, overwrite=args.overwrite, inputs=inputs)
    say(f"Wrote {args.output}")
    note(*cautions_about(capture, gsf, settings))
