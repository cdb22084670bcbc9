"""ghostviewer simulate"""

import argparse
from dataclasses import replace
from typing import Any

import numpy as np

from ghostviewer.cli.arguments import add_output_arguments
from ghostviewer.cli.printing import say
from ghostviewer.cli.progress import progress_bar
from ghostviewer.core.model.capture import Capture
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.progress import by_frame
from ghostviewer.io.atomic import require_extension, require_writable
from ghostviewer.io.capture_file import save_capture
from ghostviewer.io.gsf_file import save_gsf
from ghostviewer.io.sensor_file import files_of_sensor, load_sensor
from ghostviewer.io.spots_file import save_spots
from ghostviewer.simulation import (
    FLAW_KINDS,
    LAYOUTS,
    OPTICS,
    SCENES,
    Flaws,
    Rig,
    flawed_case,
    moving_scene,
    random_case,
    simulate,
    simulate_spots,
    simulated_sensor,
)
from ghostviewer.simulation.drives import DRIVE_FRAMES, LIT_BEYOND, named_drive, random_drive, simulate_drive
from ghostviewer.simulation.flaws import parse_flaws

_FWHM_PER_SIGMA = 2.355
_MAX_FRAMES = 10_000
_DEAD_TIMES: dict[str, dict[str, Any]] = {
    "free-running": {"paralysable": False},
    "paralysable": {"paralysable": True},
    "first-photon": {"dead_time_s": 1.0},
}
_SCENE_OPTIONS = ("frames", "sign_distance", "sunlight", "covered")
_RIG_OPTIONS = ("size", "sensor", "flash", "dead_time", "count_limit", "optics", "dirt", "laser")
_DRIVES = ("drive", "random_drive")
_RANDOM_OPTIONS = ("flawed", "layout")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "what",
        choices=[*SCENES, *_DRIVES, "random", "spots", "gsf"],
        help="a scene; a drive; a random one and its sensor, from --seed; flashlight spots; or the true GSF",
    )
    add_output_arguments(parser, "the .h5 file to write")
    parser.add_argument("--seed", type=int, default=0, help="the same seed gives the same file")
    parser.add_argument("--no-gsf", action="store_true", help="do not put the GSF into the capture")
    scene = parser.add_argument_group("scene")
    scene.add_argument(
        "--frames", type=int, metavar="N", help="a moving sequence, at 10 frames a second; a drive takes 6 s"
    )
    scene.add_argument("--sign-distance", type=float, metavar="M", help="in metres")
    scene.add_argument("--sunlight", type=float, metavar="X", help="1 is full sun")
    scene.add_argument("--covered", action="store_true", default=None, help="cover the retroreflectors")
    rig = parser.add_argument_group("instrument")
    sensor = rig.add_mutually_exclusive_group()
    sensor.add_argument("--size", type=int, nargs=3, metavar=("ROWS", "COLS", "BINS"), help="default: 96 128 200")
    sensor.add_argument("--sensor", metavar="S", help="a preset, TOML file or capture that describes the sensor")
    rig.add_argument("--flash", action="store_true", default=None, help="light all rows at once")
    rig.add_argument("--dead-time", choices=_DEAD_TIMES, help="the kind of detector")
    rig.add_argument("--count-limit", type=int, metavar="N", help="the count at which a bin clips")
    rig.add_argument("--optics", choices=OPTICS, help="default: typical")
    rig.add_argument("--dirt", type=float, metavar="X", help="dirt on the lens; 1 more than doubles the glare")
    rig.add_argument("--laser", type=float, metavar="X", help="the laser's power; 0.0001 attenuates it by 10^4")
    flaws = parser.add_argument_group("flaws of real sensors")
    which = flaws.add_mutually_exclusive_group()
    which.add_argument(
        "--flaw",
        action="append",
        metavar="NAME[=X]",
        help=f"add a flaw, at strength X or a typical one; a name's start will do: {', '.join(FLAW_KINDS)}",
    )
    which.add_argument("--flawed", action="store_true", default=None, help="with `random`: draw a few flaws")
    flaws.add_argument("--layout", choices=LAYOUTS, help="the kind of scene in a flawed random case")


def run(args: argparse.Namespace) -> None:
    where: dict[str, Any] = {"overwrite": args.overwrite, "inputs": files_of_sensor(args.sensor or "")}
    require_extension(args.output, ".h5", ".hdf5")
    if args.seed < 0:
        raise InputError(f"--seed must be 0 or more, not {args.seed}")
    _refuse_unused_options(args)
    require_writable(args.output, **where)
    if args.what == "gsf":
        save_gsf(_rig(args).gsf, args.output, **where)
    elif args.what == "spots":
        rig = _rig(args)
        spots = simulate_spots(
            rig, width_px=_FWHM_PER_SIGMA * rig.flaws.soft_focus_px, count_limit=args.count_limit, seed=args.seed
        )
        save_spots(spots, args.output, **where)
    else:
        capture = _capture(args)
        with progress_bar() as show:
            save_capture(capture, args.output, on_frame=by_frame(show, len(capture)), **where)
    say(f"Wrote {args.output}")


def _refuse_unused_options(args: argparse.Namespace) -> None:
    used = {"random": _RANDOM_OPTIONS, "random_drive": ("frames",), "drive": ("frames", "sunlight", *_RIG_OPTIONS)}
    usual = _RIG_OPTIONS + _SCENE_OPTIONS * (args.what in SCENES)
    for name in (*_SCENE_OPTIONS, *_RIG_OPTIONS, *_RANDOM_OPTIONS):
        if getattr(args, name) is not None and name not in used.get(args.what, usual):
            raise InputError(f"--{name.replace('_', '-')} does not apply to `simulate {args.what}`")
    if args.layout and not (args.flawed or args.flaw):
        raise InputError("--layout goes with --flawed or --flaw")


def _capture(args: argparse.Namespace) -> Capture:
    if args.what == "random":
        flaws = parse_flaws(args.flaw) if args.flaw else None
        case = (
            flawed_case(args.seed, flaws=flaws, layout=args.layout) if args.flawed or flaws else random_case(args.seed)
        )
        say(f"Drew {case.summary}")
        return replace(case.capture, gsf=None if args.no_gsf else case.gsf)
    frames = (DRIVE_FRAMES if args.what in _DRIVES else 1) if args.frames is None else args.frames
    if not 1 <= frames <= _MAX_FRAMES:
        raise InputError(f"--frames must be from 1 to {_MAX_FRAMES}, not {frames}")
    if args.what in _DRIVES:
        return _drive(args, frames)
    rig, scenes = _rig(args), moving_scene(args.what, frames, sign_m=args.sign_distance, sunlight=args.sunlight)
    timing, sign_m = rig.sensor.timing, args.sign_distance or SCENES[args.what].sign_m
    if (reach_m := float(timing.range_m(np.array(rig.live_bins)))) < sign_m:
        raise InputError(f"this sensor's bins reach {reach_m:.1f} m, but the scene's sign stands at {sign_m:g} m")
    capture = simulate([scene.covered() for scene in scenes] if args.covered else scenes, rig, seed=args.seed)
    return replace(capture, gsf=None if args.no_gsf else rig.gsf)


def _drive(args: argparse.Namespace, frames: int) -> Capture:
    drive, rig = random_drive(args.seed) if args.what == "random_drive" else (named_drive(), _rig(args))
    drive = drive if args.sunlight is None else replace(drive, sunlight=args.sunlight)
    strengths: dict[str, Any] = {"outside": LIT_BEYOND} | parse_flaws(args.flaw or ())
    capture = simulate_drive(drive, replace(rig, flaws=Flaws(**strengths)), frames=frames, seed=args.seed)
    return replace(capture, gsf=None) if args.no_gsf else capture


def _rig(args: argparse.Namespace) -> Rig:
    sensor = load_sensor(args.sensor) if args.sensor else simulated_sensor(*(args.size or (96, 128, 200)))
    changes = dict(_DEAD_TIMES.get(args.dead_time, {}))
    if args.dead_time not in (None, "first-photon") and sensor.timing.first_photon:
        raise InputError(f"--dead-time {args.dead_time} needs a sensor whose dead time is shorter than its histogram")
    if args.flash:
        changes |= {"rows_per_group": 0, "beam_spill": ()}
    if args.count_limit is not None:
        changes["count_limit"] = args.count_limit
    optics = OPTICS[args.optics or "typical"]
    if args.dirt is not None:
        optics = replace(optics, dirt=args.dirt)
    flaws = Flaws(**parse_flaws(args.flaw or ()))
    return Rig(replace(sensor, **changes), optics, laser=1.0 if args.laser is None else args.laser, flaws=flaws)
