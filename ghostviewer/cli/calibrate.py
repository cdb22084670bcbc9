"""ghostviewer calibrate"""

import argparse
from pathlib import Path

from ghostviewer.cli.arguments import add_output_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("spots", type=Path, metavar="SPOTS", help="a spot file")
    add_output_arguments(parser, "the GSF file to write")


def run(args: argparse.Namespace) -> None:
    from ghostviewer.calibration.spot_fit import gsf_from_spots
    from ghostviewer.io.atomic import require_writable
    from ghostviewer.io.errors import about
    from ghostviewer.io.gsf_file import save_gsf
    from ghostviewer.io.spots_file import load_spots

    require_writable(args.output, overwrite=args.overwrite, inputs=[args.spots])
    with about(args.spots):
        gsf = gsf_from_spots(load_spots(args.spots))
    save_gsf(gsf, args.output, overwrite=args.overwrite, inputs=[args.spots])
