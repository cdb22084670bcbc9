"""ghostviewer case"""

import argparse

from ghostviewer.cli.arguments import add_frames_argument, add_output_arguments
from ghostviewer.cli.printing import say
from ghostviewer.cli.progress import progress_bar
from ghostviewer.cli.scene_arguments import add_scene_arguments, workspace_from
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.progress import by_frame
from ghostviewer.io.atomic import require_writable
from ghostviewer.io.errors import about
from ghostviewer.workflows.session.case import frames_held, save_case
from ghostviewer.workflows.session.view_state import CASE_EXTENSION


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output_arguments(parser, f"the {CASE_EXTENSION} file to write")
    add_frames_argument(parser)
    add_scene_arguments(parser)


def run(args: argparse.Namespace) -> None:
    require_writable(args.output, overwrite=args.overwrite, inputs=[args.capture])
    workspace = workspace_from(args)
    capture = workspace.document.capture
    frames = range(len(capture))[args.frames]
    with about(args.capture), progress_bar() as show:
        if args.frame is not None and args.frame not in frames:
            raise InputError(f"--frame {args.frame} is not among the --frames that the case holds")
        workspace.view.require_fit(capture.sensor)
        save_case(
            workspace,
            args.output,
            frames=frames,
            overwrite=args.overwrite,
            on_frame=by_frame(show, len(frames_held(frames))),
        )
    say(f"Wrote {args.output}, with {len(frames_held(frames))} of {len(capture)} frames")
