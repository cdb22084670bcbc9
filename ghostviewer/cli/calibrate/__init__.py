"""ghostviewer calibrate"""

import argparse
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from ghostviewer.cli import arguments
from ghostviewer.core.model.errors import InputError

# Each job: its function, and the options that it takes beyond the inputs and the output.
_LABELS = ("serial", "date", "force")
_JOBS = {
    "from_scenes": ("captures:from_scenes", ("gsf", "fit_delay", "try_on", *_LABELS)),
    "estimate_sensor": ("captures:estimate_sensor", ("known_range", "wall", "darks", "serial")),
    "export": ("exchange:export", ("form", "radius", "force")),
    "from_design": ("exchange:from_design", ("oversampling", "scatter_unit", "try_on", *_LABELS)),
    "compare": ("compare:compare", ("at",)),
    "spots": (
        "spots:from_spots",
        (
            "list",
            "watch",
            "role",
            "blocked_darks",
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


def _numbers(*kinds: type, optional: int = 0) -> Callable[[str], tuple[Any, ...]]:
    def numbers(text: str) -> tuple[Any, ...]:
        words = text.split(",")
        wanted = kinds[: max(len(words), len(kinds) - optional)]
        return tuple(kind(word) for kind, word in zip(wanted, words, strict=True))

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
    outputs = "the GSF (.gsf.h5); or the work (.calibration.h5), a sensor (.toml), a ratio (.png), a table (.csv, .h)"
    arguments.add_output_arguments(parser, outputs, required=False)
    parser.add_argument("--serial", help="the sensor's serial number, to be stored")
    parser.add_argument("--date", metavar="YYYY-MM-DD", help="the date to be stored; by default today")
    parser.add_argument("--try-on", type=Path, metavar="CAPTURE", help="correct its first frame with the new GSF")
    parser.add_argument("--force", action="store_true", default=None, help="write a GSF that is not fit to use")

    jobs = parser.add_argument_group("other jobs than a fit to spots").add_mutually_exclusive_group()
    for flag, text in {
        "--from-scenes": "fit or refine a GSF and the beam spill on captures that hold bright returns",
        "--estimate-sensor": "find the pulse, dead time and trials that a capture's description lacks",
        "--compare": "compare two GSFs, ring by ring",
        "--export": "cut a GSF down to a table for firmware, and give the error of that",
        "--from-design": "make a GSF for --sensor from a ray-traced map, or from a table of degrees and scatter",
    }.items():
        jobs.add_argument(flag, action="store_true", help=text)

    spots = parser.add_argument_group("spots (a SPOT is its number in the list, or its frame's name)")
    spots.add_argument(
        "--list", action="store_true", default=None, help="show the pairing, the flags and where to aim next"
    )
    spots.add_argument("--watch", type=int, metavar="N", help="wait until the folder holds N usable spots")
    for flag, metavar, parse, text in (
        ("--role", "FRAME=ROLE", _assignment(str), "say that a frame is lit, dark, blocked, subtracted or unused"),
        ("--pair", "SPOT=DARK,...", _assignment(str), "name a spot's dark frames"),
        ("--exclude", "SPOT", str, "leave a spot out"),
        ("--include", "SPOT", str, "use a spot although it is flagged"),
        ("--move", "SPOT=ROW,COL", _assignment(_numbers(int, int)), "say where a spot lies"),
    ):
        spots.add_argument(flag, type=parse, action="append", metavar=metavar, help=f"{text}; may be repeated")
    spots.add_argument(
        "--blocked-darks",
        action="store_true",
        default=None,
        help="the darks had the lamp on, and its direct path blocked",
    )
    spots.add_argument(
        "--orientation", metavar="HOW", help="of the frames against the captures: same, upside-down, mirrored, turned"
    )
    spots.add_argument("--components", type=int, metavar="N", help="the most components of the GSF; by default 12")

    scenes = parser.add_argument_group("--from-scenes")
    scenes.add_argument("--gsf", metavar="START", help="the GSF to refine; by default the fit starts from nothing")
    scenes.add_argument("--fit-delay", action="store_true", default=None, help="also fit how late the glare arrives")

    sensor = parser.add_argument_group("--estimate-sensor")
    zero = sensor.add_mutually_exclusive_group()
    zero.add_argument(
        "--known-range",
        type=_numbers(int, int, float, float, optional=1),
        metavar="ROW,COL,M[,BIN]",
        help="a pixel's distance, for time zero; BIN says which of its returns is meant",
    )
    zero.add_argument(
        "--wall", type=float, metavar="M", help="the distance to a flat wall, for time zero, focal length and clocks"
    )
    sensor.add_argument("--darks", type=Path, nargs="+", metavar="FILE", help="dark frames, for the bad pixels")

    comparing = parser.add_argument_group("--compare")
    comparing.add_argument("--at", type=_numbers(int, int), metavar="ROW,COL", help="the source; by default the centre")

    exporting = parser.add_argument_group("--export")
    exporting.add_argument("--form", choices=("radial", "kernel"), help="by default radial")
    exporting.add_argument(
        "--radius", type=int, metavar="PX", help="by default all of a radial table, and 16 for a kernel"
    )

    design = parser.add_argument_group("--from-design")
    design.add_argument("--oversampling", type=float, metavar="N", help="a map's samples along one pixel; by default 1")
    design.add_argument(
        "--scatter-unit",
        choices=("per-sr", "per-pixel", "db"),
        help="of a table's second column, over the direct light",
    )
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
    getattr(import_module(f"{__name__}.{module}"), name)(args)
