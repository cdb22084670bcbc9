"""ghostviewer calibrate --from-scenes, and --estimate-sensor"""

import argparse
from dataclasses import replace
from pathlib import Path

from ghostviewer.calibration.sensor.fit import estimate_timing, keeping_measured, with_estimates
from ghostviewer.calibration.sensor.known_range import estimate_time_zero
from ghostviewer.calibration.sensor.wall import estimate_from_wall
from ghostviewer.calibration.work import Work
from ghostviewer.cli import arguments
from ghostviewer.cli.calibrate.output import labelled, require_output, write_gsf
from ghostviewer.cli.printing import note, say, say_table
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.description import require_timing
from ghostviewer.io.errors import about
from ghostviewer.io.gsf_file import gsf_for
from ghostviewer.io.sensor_file import save_sensor
from ghostviewer.workflows.calibrating.steps import bad_pixels_from, fit_scenes, require_as_stored


def from_scenes(args: argparse.Namespace) -> None:
    captures = [arguments.capture_from(path, args) for path in args.inputs]
    inputs = [*(file for capture in captures for file in capture.files), *map(Path, filter(None, [args.gsf]))]
    require_output(args, inputs, ".h5", ".hdf5")
    for path, capture in zip(args.inputs, captures, strict=True):
        with about(path):
            require_timing(capture.sensor)
    work, start = labelled(Work(), args), None
    if args.gsf:
        start = gsf_for(args.gsf, captures[0].stored_sensor)
        with about(args.gsf):
            start.require_fit(captures[0].stored_sensor)
    with about(", ".join(map(str, args.inputs))):
        fit = fit_scenes(captures, start, fit_delay=bool(args.fit_delay))
    write_gsf(work.with_fit(fit), args, inputs)
    note(start.serial_doubt(captures[0].sensor) if start else "", *(each for c in captures for each in c.cautions))


def estimate_sensor(args: argparse.Namespace) -> None:
    if len(args.inputs) > 1:
        raise InputError("--estimate-sensor takes one capture")
    capture = arguments.capture_from(args.inputs[0], args)
    require_as_stored(capture.options, "the capture")
    inputs = [*capture.files, *(args.darks or ())]
    if args.output:
        require_output(args, inputs, ".toml")
    given = capture.sensor
    with about(args.inputs[0]):
        estimates = keeping_measured(given, estimate_timing(capture))
        timed = replace(capture, sensor=with_estimates(given, estimates))
        if args.known_range:
            estimates["time_zero_s"] = estimate_time_zero(timed, *args.known_range)
        if args.wall is not None:
            estimates |= keeping_measured(given, estimate_from_wall(timed, args.wall))
        if args.darks:
            estimates["bad_pixels"] = bad_pixels_from(args.darks, given, capture.options)
        sensor = with_estimates(given, estimates)
    say_table([(name, found.text) for name, found in estimates.items()])
    note(*capture.cautions)
    if sensor.missing:
        note(f"before it can be corrected, the sensor still needs {', '.join(sensor.missing)}")
    if args.output:
        sensor = replace(sensor, serial=args.serial or sensor.serial)
        save_sensor(sensor, args.output, overwrite=args.overwrite, inputs=inputs)
        say(f"Wrote {args.output}")
