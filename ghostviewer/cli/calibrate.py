"""ghostviewer calibrate"""

import argparse
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from ghostviewer.cli import arguments
from ghostviewer.core.model.errors import InputError

# Each job: its function, and the options that it takes beyond the inputs and the output.
_LABELS = ("serial", "date")
_JOBS = {
    "from_scenes": ("calibrate_captures:from_scenes", ("gsf", "fit_delay", "try_on", *_LABELS)),
    "estimate_sensor": ("calibrate_captures:estimate_sensor", ("known_range", "darks", "serial")),
    "compare": ("calibrate_compare:compare", ("at",)),
    "spots": (
        "calibrate_spots:from_spots",
        (
            "list",
            "watch",
            "role",
            "pair",
            "exclude",
            "include",
            "move",
            "orientation",
            "components",
            "try_on",
            *_LABELS,
        ),
    ),
}


def _numbers(*kinds: type) -> Callable[[str], tuple[Any, ...]]:
    def numbers(text: str) -> tuple[Any, ...]:
        return tuple(kind(word) for kind, word in zip(kinds, text.split(","), strict=True))

    return numbers


def _assignment(parse: Callable[[str], Any]) -> Callable[[str], tuple[str, Any]]:
    def assignment(text: str) -> tuple[str, Any]:
        name, value = text.rsplit("=", 1)
        return name, parse(value)

    return assignment


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        type=Path,
        nargs="+",
        metavar="INPUT",
        help="spot files, frames, folders of frames or a saved calibration; for the other jobs, see below",
    )
    outputs = "the GSF (.gsf.h5); or the work so far (.calibration.h5), the sensor (.toml), the ratio image (.png)"
    arguments.add_output_arguments(parser, outputs, required=False)
    parser.add_argument("--serial", help="the sensor's serial number, to be stored")
    parser.add_argument("--date", metavar="YYYY-MM-DD", help="the date to be stored; by default today")
    parser.add_argument("--try-on", type=Path, metavar="CAPTURE", help="correct its first frame with the new GSF")

    jobs = parser.add_argument_group("other jobs than a fit to spots").add_mutually_exclusive_group()
    for flag, text in {
        "--from-scenes": "fit or refine a GSF and the beam spill on captures that hold bright returns",
        "--estimate-sensor": "find the pulse, dead time and trials that a capture's description lacks",
        "--compare": "compare two GSFs, ring by ring",
    }.items():
        jobs.add_argument(flag, action="store_true", help=text)

    spots = parser.add_argument_group("spots (a SPOT is its number in the list, or its frame's name)")
    spots.add_argument(
        "--list", action="store_true", default=None, help="show the pairing, the flags and where to aim next"
    )
    spots.add_argument("--watch", type=int, metavar="N", help="wait until the folder holds N usable spots")
    for flag, metavar, parse, text in (
        ("--role", "FRAME=ROLE", _assignment(str), "say that a frame is lit, dark, subtracted or unused"),
        ("--pair", "SPOT=DARK,...", _assignment(str), "name a spot's dark frames"),
        ("--exclude", "SPOT", str, "leave a spot out"),
        ("--include", "SPOT", str, "use a spot although it is flagged"),
        ("--move", "SPOT=ROW,COL", _assignment(_numbers(int, int)), "say where a spot lies"),
    ):
        spots.add_argument(flag, type=parse, action="append", metavar=metavar, help=f"{text}; may be repeated")
    spots.add_argument(
        "--orientation", metavar="HOW", help="of the frames against the captures: same, upside-down, mirrored, turned"
    )
    spots.add_argument("--components", type=int, metavar="N", help="the most components of the GSF; by default 12")

    scenes = parser.add_argument_group("--from-scenes")
    scenes.add_argument("--gsf", metavar="START", help="the GSF to refine; by default the fit starts from nothing")
    scenes.add_argument("--fit-delay", action="store_true", default=None, help="also fit how late the glare arrives")

    sensor = parser.add_argument_group("--estimate-sensor")
    sensor.add_argument(
        "--known-range", type=_numbers(int, int, float), metavar="ROW,COL,M", help="a pixel's distance, for time zero"
    )
    sensor.add_argument("--darks", type=Path, nargs="+", metavar="FILE", help="dark frames, for the bad pixels")

    comparing = parser.add_argument_group("--compare")
    comparing.add_argument("--at", type=_numbers(int, int), metavar="ROW,COL", help="the source; by default the centre")
    arguments.add_import_arguments(parser)


def run(args: argparse.Namespace) -> None:
    job = next(name for name in _JOBS if getattr(args, name, True))
    function, taken = _JOBS[job]
    for other, (_, options) in _JOBS.items():
        for option in options:
            if option not in taken and getattr(args, option) is not None:
                belongs = "a fit to spots" if other == "spots" else f"--{other.replace('_', '-')}"
                raise InputError(f"--{option.replace('_', '-')} goes with {belongs}")
    module, name = function.split(":")
    getattr(import_module(f"ghostviewer.cli.{module}"), name)(args)
