"""ghostviewer demo"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ghostviewer.cli import window
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.errors import reading

if TYPE_CHECKING:
    from ghostviewer.app.context import Context


def add_arguments(parser: argparse.ArgumentParser) -> None:
    window.add_opening_arguments(parser)
    parser.add_argument("--photo", type=Path, metavar="FILE", help="a photo of the scene, for the first step")
    parser.set_defaults(pixel=None, size=None, theme=None, screenshot=None)


def run(args: argparse.Namespace) -> int:
    if args.photo:
        with reading(args.photo) as photo:
            if not photo.is_file():
                raise InputError("it is not a file")

    def start_tour(context: "Context") -> None:
        from ghostviewer.app.demo.presenting import present

        present(context, args.photo)

    return window.run(args, start_tour)
