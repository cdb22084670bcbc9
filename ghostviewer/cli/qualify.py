"""ghostviewer qualify"""

import argparse
from dataclasses import replace
from pathlib import Path

from ghostviewer.cli import arguments
from ghostviewer.cli.printing import note, say, say_table
from ghostviewer.cli.progress import progress_bar
from ghostviewer.io.atomic import require_extension, require_writable

FAILED = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    units = "a GSF, a saved calibration, a spot file or a folder of frames; or a folder of those"
    parser.add_argument("units", type=Path, nargs="+", metavar="UNIT", help=units)
    parser.add_argument("--limits", type=Path, required=True, metavar="LIMITS.toml", help="what each unit must meet")
    arguments.add_output_arguments(
        parser, f"the certificate (.html). It is also written if a unit fails, and the status is then {FAILED}"
    )
    parser.add_argument("--operator", default="", help="who measured, for the certificate")
    parser.add_argument("--conditions", default="", help="such as the temperature and the lamp, for the certificate")
    arguments.add_import_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from ghostviewer.workflows.calibrating.certificate import CERTIFICATE_EXTENSIONS, LOT_HEADINGS, save_certificate
    from ghostviewer.workflows.calibrating.lot import qualify_lot
    from ghostviewer.workflows.calibrating.steps import given_sensor, require_as_stored

    options = arguments.options_from(args)
    require_as_stored(options, "its frames")
    require_extension(args.output, *CERTIFICATE_EXTENSIONS)
    require_writable(args.output, overwrite=args.overwrite, inputs=[*args.units, args.limits])
    with progress_bar() as show:
        lot = qualify_lot(
            args.units,
            args.limits,
            sensor=given_sensor(options),
            options=options,
            progress=show,
        )
    save_certificate(
        replace(lot, operator=args.operator, conditions=args.conditions), args.output, overwrite=args.overwrite
    )
    say_table([LOT_HEADINGS, *lot.rows()])
    note(*(f"{unit.name}: {doubt}" for unit in lot.units if unit.qualification for doubt in unit.qualification.doubts))
    say(lot.summary, f"Wrote {args.output}")
    return 0 if lot.passed else FAILED
