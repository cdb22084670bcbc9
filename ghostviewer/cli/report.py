"""ghostviewer report"""

import argparse

from ghostviewer.cli.arguments import add_output_arguments
from ghostviewer.cli.printing import note, say
from ghostviewer.cli.scene_arguments import add_scene_arguments, workspace_from
from ghostviewer.io.atomic import require_extension, require_writable
from ghostviewer.io.errors import about


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_arguments(parser, "the .html file to write")
    add_scene_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from ghostviewer.workflows.cautions import cautions_about
    from ghostviewer.workflows.presenting.report import REPORT_EXTENSIONS, report_of, save_report

    inputs = [path for path in (args.capture, args.gsf, args.sensor) if path]
    require_extension(args.output, *REPORT_EXTENSIONS)
    require_writable(args.output, overwrite=args.overwrite, inputs=inputs)
    workspace = workspace_from(args)
    with about(args.capture):
        report = report_of(workspace)
        save_report(report, args.output, overwrite=args.overwrite, inputs=[*inputs, *workspace.files])
    say(f"Wrote {args.output}")
    note(*cautions_about(report.capture, report.gsf, workspace.settings))
