"""The arguments that commands share."""

import argparse
from pathlib import Path
from typing import Any

from ghostviewer.core.capture import Capture
from ghostviewer.core.gsf import Gsf
from ghostviewer.core.settings import PRESETS, SETTING_INFO, Settings
from ghostviewer.io.readers import load_capture


def add_output_arguments(parser: argparse.ArgumentParser, help: str, *, required: bool = True) -> None:
    """-o and --overwrite, as args.output and args.overwrite."""
    parser.add_argument("-o", "--output", type=Path, required=required, metavar="OUT", help=help)
    parser.add_argument("--overwrite", action="store_true", help="replace OUT if it exists; never an input")


def add_gsf_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--gsf", metavar="FILE", help="the GSF file; by default the capture's own, if it has one")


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
    parser.add_argument("--sensor")


def settings_from(args: argparse.Namespace) -> Settings:
    given = {info.name: value for info in SETTING_INFO if (value := getattr(args, info.name)) is not None}
    return PRESETS[args.preset or "default"].changed(**given)


def capture_from(path: Path | str, args: argparse.Namespace) -> Capture:
    return load_capture(path, sensor=args.sensor)


def gsf_from(args: argparse.Namespace, capture: Capture) -> Gsf | None:
    from ghostviewer.io.gsf_file import load_gsf

    return load_gsf(args.gsf) if args.gsf else capture.gsf
