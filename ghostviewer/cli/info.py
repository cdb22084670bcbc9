"""ghostviewer info"""

import argparse
from pathlib import Path

from ghostviewer.cli import arguments
from ghostviewer.cli.printing import say_table
from ghostviewer.workflows.file_facts import facts_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="a capture, a folder, a GSF, spots, a sensor or a result"
    )
    arguments.add_import_arguments(parser)


def run(args: argparse.Namespace) -> None:
    say_table(facts_of(args.file, arguments.options_from(args)))
