"""ghostviewer convert"""

import argparse
from dataclasses import replace
from pathlib import Path

from ghostviewer.cli import arguments
from ghostviewer.cli.printing import note, say
from ghostviewer.cli.progress import progress_bar
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.progress import by_frame
from ghostviewer.core.model.transforms import select_frames
from ghostviewer.io.capture_file import save_capture
from ghostviewer.io.checks import shape_text
from ghostviewer.io.sensor_file import save_sensor


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("capture", type=Path, metavar="CAPTURE", help="a file, or a folder with one frame a file")
    arguments.add_output_arguments(parser, ".h5 for a capture file, or .toml for the sensor alone")
    parser.add_argument("--gsf", metavar="FILE", help="a GSF to keep inside the capture file")
    arguments.add_frames_argument(parser)
    arguments.add_import_arguments(parser)


def run(args: argparse.Namespace) -> None:
    extension = args.output.suffix.lower()
    if extension not in (".h5", ".hdf5", ".toml"):
        raise InputError(f"{args.output}: convert writes .h5 or .toml; ranges and points come from `correct`")
    capture = arguments.capture_from(args.capture, args)
    inputs = [*capture.files, *filter(None, [args.gsf])]
    if extension == ".toml":
        save_sensor(capture.sensor, args.output, overwrite=args.overwrite, inputs=inputs)
        say(f"Wrote {args.output}")
    else:
        if not (frames := range(len(capture))[args.frames]):
            raise InputError(f"{args.capture}: none of the chosen frames is among its {len(capture)}")
        chosen = replace(select_frames(capture, frames), gsf=arguments.gsf_from(args, capture))
        with progress_bar() as show:
            save_capture(
                chosen,
                args.output,
                overwrite=args.overwrite,
                inputs=inputs,
                on_frame=by_frame(show, len(frames)),
            )
        say(f"Wrote {len(frames)} x {shape_text(capture.sensor.shape)} to {args.output}")
        note(chosen.gsf.serial_doubt(capture.sensor) if chosen.gsf else "")
        if capture.options.flipped_axes and not chosen.gsf:
            note("a GSF of the original files does not fit the flipped frames; give it here as --gsf, to flip it too")
    note(*capture.cautions)
    if capture.sensor.missing:
        note(f"before it can be corrected, the sensor needs {', '.join(capture.sensor.missing)}")
