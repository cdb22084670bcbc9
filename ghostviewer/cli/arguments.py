"""The arguments that commands share."""

import argparse
import re
from pathlib import Path
from typing import Any

from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.gsf import Gsf
from ghostviewer.core.model.settings import PRESETS, SETTING_INFO, Settings
from ghostviewer.io.description import SENSOR_FIELDS
from ghostviewer.io.inputs.options import ImportOptions, flag_of, metavar_of
from ghostviewer.io.inputs.readers import LoadedCapture, load_capture
from ghostviewer.workflows.session.documents import read_gsf


def add_output_arguments(parser: argparse.ArgumentParser, help: str, *, required: bool = True) -> None:
    """-o and --overwrite, as args.output and args.overwrite."""
    parser.add_argument("-o", "--output", type=Path, required=required, metavar="OUT", help=help)
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if it exists; never an input")


def add_gsf_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--gsf",
        metavar="FILE",
        help="a GSF file, or parametric:OUTSCATTER such as parametric:0.03; by default the capture's own",
    )


def _frames(text: str) -> slice:
    match = re.fullmatch(r"(\d+)|(\d*):(\d*)(?::([1-9]\d*))?", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not N, START:STOP or START:STOP:STEP")
    only, *span = (int(number) if number else None for number in match.groups())
    return slice(*span) if only is None else slice(only, only + 1)


def add_frames_argument(parser: argparse._ActionsContainer) -> None:
    """--frames, as a slice in args.frames."""
    text = "one frame, counted from 0, or START:STOP[:STEP]; by default all"
    parser.add_argument("--frames", type=_frames, default=slice(None), metavar="N", help=text)


def add_setting_arguments(parser: argparse.ArgumentParser) -> None:
    """--preset, --method and one option for every other setting."""
    group = parser.add_argument_group("settings")
    group.add_argument("--preset", choices=PRESETS, help="the settings to start from")
    for info in SETTING_INFO:
        how: dict[str, Any] = {"choices": info.choices}
        if isinstance(info.default, bool):
            how = {"action": argparse.BooleanOptionalAction}
        elif info.limits:
            how = {"type": type(info.default), "metavar": "{:g}..{:g}".format(*info.limits)}
        default = f"{info.default} {info.unit}".strip()
        group.add_argument(f"--{info.name.replace('_', '-')}", help=f"{info.help} Default: {default}.", **how)


def add_import_arguments(parser: argparse.ArgumentParser) -> None:
    """--sensor, and the other choices of how a file is read."""
    group = parser.add_argument_group("reading the input", f"Sensor fields: {', '.join(SENSOR_FIELDS)}.")
    for name, field in ImportOptions.model_fields.items():
        repeatable = isinstance(field.default, dict)
        group.add_argument(
            flag_of(name),
            dest=name,
            action="append" if repeatable else "store",
            metavar=metavar_of(name),
            help=f"{field.description}{' May be repeated.' * repeatable}",
        )


def options_from(args: argparse.Namespace) -> ImportOptions:
    given = {name: value for name in ImportOptions.model_fields if (value := getattr(args, name)) is not None}
    for name, words in given.items():
        if isinstance(words, list):
            if lacking := [word for word in words if "=" not in word]:
                raise InputError(f"{flag_of(name)} takes {metavar_of(name)}, not {lacking[0]!r}")
            given[name] = dict(word.split("=", 1) for word in words)
    return ImportOptions().changed(**given)


def settings_from(args: argparse.Namespace, start: Settings = PRESETS["default"]) -> Settings:
    given = {info.name: value for info in SETTING_INFO if (value := getattr(args, info.name)) is not None}
    return (PRESETS[args.preset] if args.preset else start).changed(**given)


def capture_from(path: Path | str, args: argparse.Namespace) -> LoadedCapture:
    return load_capture(path, options=options_from(args))


def gsf_from(args: argparse.Namespace, capture: LoadedCapture) -> Gsf | None:
    return read_gsf(args.gsf, capture).gsf if args.gsf else capture.gsf
