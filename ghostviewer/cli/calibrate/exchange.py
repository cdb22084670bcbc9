"""ghostviewer calibrate --export, and --from-design"""

import argparse
from pathlib import Path

from ghostviewer.calibration.exchange import TableForm, firmware_table
from ghostviewer.calibration.fitness import doubts_of
from ghostviewer.calibration.work import Fit, Work
from ghostviewer.cli import arguments
from ghostviewer.cli.calibrate.output import labelled, require_fit_to_use, require_output, write_gsf
from ghostviewer.cli.printing import note, say
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.errors import about
from ghostviewer.io.gsf_tables import TABLE_EXTENSIONS, load_design, save_firmware_table
from ghostviewer.workflows.calibrating.steps import fit_from_file, given_sensor


def export(args: argparse.Namespace) -> None:
    if len(args.inputs) > 1:
        raise InputError("--export takes one GSF")
    require_output(args, args.inputs, *TABLE_EXTENSIONS)
    gsf = fit_from_file(args.inputs[0]).gsf
    require_fit_to_use(gsf, args)
    with about(args.inputs[0]):
        table = firmware_table(gsf, args.form or TableForm.RADIAL, args.radius)
    save_firmware_table(table, args.output, serial=gsf.serial, overwrite=args.overwrite, inputs=args.inputs)
    note(*doubts_of(gsf), "its lens ghost is in no table, and counts in the error" * bool(gsf.lens_ghost))
    say(table.summary, f"Wrote {args.output}")


def from_design(args: argparse.Namespace) -> None:
    options = arguments.options_from(args)
    if len(args.inputs) > 1 or (sensor := given_sensor(options)) is None:
        raise InputError("--from-design takes one map or table, and --sensor for the size and the lens")
    inputs = [*args.inputs, *map(Path, options.paths)]
    require_output(args, inputs, ".h5", ".hdf5")
    gsf = load_design(
        args.inputs[0], sensor, oversampling=args.oversampling, unit=args.scatter_unit, variable=options.variable
    )
    write_gsf(labelled(Work(), args).with_fit(Fit(gsf)), args, inputs)
