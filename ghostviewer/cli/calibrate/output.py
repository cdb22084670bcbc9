"""What the jobs of `ghostviewer calibrate` write."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ghostviewer.calibration.fitness import faults_of
from ghostviewer.calibration.work import Work
from ghostviewer.cli import arguments
from ghostviewer.cli.printing import say
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.io.atomic import require_extension, require_writable
from ghostviewer.io.description import require_timing
from ghostviewer.io.errors import about
from ghostviewer.io.gsf_file import save_gsf


def require_output(args: argparse.Namespace, inputs: Sequence[Path], *extensions: str) -> None:
    """Refuse a missing or unwritable output, or a capture that cannot be tried, before any long work."""
    if args.output is None:
        raise InputError(f"give -o a file that ends in {extensions[0]}")
    require_extension(args.output, *extensions)
    if args.try_on:
        capture = arguments.capture_from(args.try_on, args)
        with about(args.try_on):
            require_timing(capture.sensor)
        inputs = [*inputs, *capture.files]
    require_writable(args.output, overwrite=args.overwrite, inputs=inputs)


def labelled(work: Work, args: argparse.Namespace) -> Work:
    work = replace(work, serial=args.serial or work.serial, date=args.date or work.date)
    work.require_date()
    return work


def require_fit_to_use(gsf: Gsf, args: argparse.Namespace) -> None:
    if (faults := faults_of(gsf)) and not args.force:
        with about(args.inputs[0]):
            raise InputError(f"the GSF is not fit to use: {faults[0]}. --force writes it all the same")


def write_gsf(work: Work, args: argparse.Namespace, inputs: Sequence[Path]) -> None:
    """Say what was fitted, try it on a capture if asked to, and only then write it."""
    gsf, fit = work.finished_gsf(), work.fit
    findings: Sequence[str] = ()
    assert fit
    require_fit_to_use(gsf, args)
    if args.try_on:
        from ghostviewer.workflows.calibrating.steps import try_on

        capture = arguments.capture_from(args.try_on, args)
        with about(args.try_on):
            findings = try_on(capture, gsf).findings
    save_gsf(gsf, args.output, overwrite=args.overwrite, inputs=inputs)
    say(*fit.facts(), *findings, f"Wrote {args.output}")
