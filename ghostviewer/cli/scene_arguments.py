"""The arguments that say what is looked at: a frame, pixels, regions, a comparison and the corridor."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

from ghostviewer.cli import arguments
from ghostviewer.core.analysis.objects import Corridor
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.settings import Settings
from ghostviewer.io.errors import about
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.workflows.session.case import load_session
from ghostviewer.workflows.session.command_line import COMPARE_FORMS, reference_from, region_from
from ghostviewer.workflows.session.documents import read_document, read_gsf
from ghostviewer.workflows.session.view_state import SESSION_EXTENSIONS, Pixel
from ghostviewer.workflows.session.workspace import Workspace


def _corridor(text: str) -> Corridor:
    try:
        return Corridor(*map(float, text.split(",")))
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    except (TypeError, ValueError):
        raise argparse.ArgumentTypeError(f"{text!r} is not WIDTH[,HEIGHT[,LENGTH[,OFFSET]]] in metres") from None


def add_corridor_argument(parser: argparse._ActionsContainer) -> None:
    usual = ",".join(f"{size:g}" for size in vars(Corridor()).values())
    text = f"the driving corridor's width, height, length and offset to the right, in metres, as in {usual}"
    parser.add_argument("--corridor", type=_corridor, metavar="W[,H[,L[,X]]]", help=text)


def add_scene_arguments(parser: argparse.ArgumentParser) -> None:
    """All that `workspace_from` needs."""
    parser.add_argument("capture", type=Path, metavar="CAPTURE", help="a capture, a workspace or a case")
    arguments.add_gsf_argument(parser)
    group = parser.add_argument_group("what is looked at")
    group.add_argument("--frame", type=int, metavar="N", help="the frame, counted from 0")
    pixel = partial(group.add_argument, type=int, nargs=2, metavar=("ROW", "COL"))
    pixel("--pixel", help="the selected pixel, which is explained first")
    pixel("--pin", action="append", help="a pixel to explain; may be repeated")
    region = partial(group.add_argument, dest="regions", action="append", metavar="[NAME=]ROW,COL,...")
    text = "two corners of a rectangle, or three or more of a polygon; may be repeated"
    region("--region", type=lambda text: (text, False), help=text)
    region("--ignore", type=lambda text: (text, True), help="a region that is left out of the figures")
    group.add_argument(
        "--compare", action="append", metavar="WITH", help=f"{COMPARE_FORMS}; settings and a GSF combine"
    )
    add_corridor_argument(group)
    group.add_argument("--notes", metavar="TEXT", help="what the reader should know")
    arguments.add_import_arguments(parser)
    arguments.add_setting_arguments(parser)


def workspace_from(args: argparse.Namespace) -> Workspace:
    """Of a workspace or a case, whatever the arguments give replaces what it holds."""
    options = arguments.options_from(args)
    if args.capture.suffix.lower() not in SESSION_EXTENSIONS:
        document = read_document(args.capture, options)
        workspace = Workspace(document, document.own_gsf, Settings())
    elif options == ImportOptions():
        workspace = load_session(args.capture)
    else:
        raise InputError(f"{args.capture}: it says itself how its capture is read, so no import option can be given")
    document, view, capture = workspace.document, workspace.view, workspace.document.capture
    frame = workspace.frame if args.frame is None else args.frame
    gsf = read_gsf(args.gsf, capture) if args.gsf else workspace.gsf
    reference = reference_from(args.compare, document) if args.compare else workspace.reference
    with about(args.capture):
        if not 0 <= frame < len(capture):
            raise InputError(f"it has no frame {frame}; its frames are 0 to {len(capture) - 1}")
        regions = (
            replace(region_from(text, capture.sensor, f"R{number}"), ignored=ignored)
            for number, (text, ignored) in enumerate(args.regions or (), 1)
        )
        view = replace(
            view,
            selected=Pixel(*args.pixel) if args.pixel else view.selected,
            pins=tuple(Pixel(*pin) for pin in args.pin or ()) or view.pins,
            regions=tuple(regions) or view.regions,
            corridor=args.corridor or view.corridor,
            notes=view.notes if args.notes is None else args.notes,
        )
    return Workspace(document, gsf, arguments.settings_from(args, workspace.settings), frame, reference, view)
