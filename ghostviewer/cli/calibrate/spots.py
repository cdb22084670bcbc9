"""ghostviewer calibrate SPOTS"""

import argparse
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ghostviewer.calibration.spots.finding import Spot
from ghostviewer.calibration.spots.fit import MOST_COMPONENTS
from ghostviewer.calibration.spots.pairing import Role
from ghostviewer.calibration.work import Survey, Work, fit_survey
from ghostviewer.cli import arguments
from ghostviewer.cli.calibrate.output import labelled, require_output, write_gsf
from ghostviewer.cli.printing import note, say, say_table
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.calibration_file import load_work, save_work
from ghostviewer.io.description import overlaid
from ghostviewer.io.errors import about
from ghostviewer.io.gsf_file import WORK_SUFFIX
from ghostviewer.io.inputs.options import ImportOptions
from ghostviewer.io.inputs.readers import given_descriptions
from ghostviewer.workflows.calibrating.frames import FolderWatch, frame_files_in, kind_of_file, load_frames
from ghostviewer.workflows.calibrating.steps import require_as_stored

_POLL_S = 0.3


def from_spots(args: argparse.Namespace) -> None:
    options = arguments.options_from(args)
    if options.flipped_axes:
        raise InputError("say with --orientation, and not with --flip, how the frames lie against the captures")
    require_as_stored(options.changed(keep_bins=""), "its frames")
    unfinished = args.output is not None and args.output.name.lower().endswith(WORK_SUFFIX)
    saved = [path for path in args.inputs if not path.is_dir() and kind_of_file(path) == "calibration"]
    sources = [path for path in args.inputs if path not in saved[:1]]
    inputs = [*args.inputs, *([] if args.watch else frame_files_in(sources)), *map(Path, options.paths)]
    if args.output or not args.list:
        require_output(args, inputs, ".h5", ".hdf5")
    if len(saved) > 1:
        raise InputError(f"{saved[1]}: only one saved calibration can be resumed at a time")

    work = labelled(load_work(saved[0]) if saved else Work(), args)
    work = replace(work, serial=work.serial or overlaid(*given_descriptions(options)).get("serial", ""))
    work = work.with_orientation(args.orientation or work.orientation)
    with about(args.inputs[0]):
        if args.watch is not None:
            work = _watched(work, sources, options, args.watch)
            inputs += [sources[0] / frame.name for frame in work.frames]
        elif sources:
            work = work.with_frames(load_frames(sources, options, on_passed_over=note, sensor=work.sensor))
        work = _edited(work, args)
        survey = work.survey()
        if args.output and not unfinished and (sources or _needs_fit(work, survey, args)):
            work = work.with_fit(
                fit_survey(survey, components=MOST_COMPONENTS if args.components is None else args.components)
            )
    if args.list or unfinished or args.force or not (work.fit and work.fit.faults(None)):
        _describe(survey, everything=args.list)
    if unfinished:
        save_work(work, args.output, overwrite=args.overwrite, inputs=inputs)
        say(f"Wrote {args.output}")
    elif args.output:
        write_gsf(work, args, inputs)


def _needs_fit(work: Work, survey: Survey, args: argparse.Namespace) -> bool:
    """A resumed calibration keeps its chosen fit unless the spots have changed since."""
    return work.fit is None or work.fit.is_stale(survey) or args.components is not None


def _watched(work: Work, sources: list[Path], options: ImportOptions, wanted: int) -> Work:
    if len(sources) != 1 or not sources[0].is_dir() or wanted < 1:
        raise InputError("--watch takes one folder, and a count of 1 or more")
    watch, count = FolderWatch(sources[0], options, sensor=work.sensor), -1
    told: set[str] = set()
    say(f"Watching {sources[0]} for {wanted} spots. Ctrl+C stops.")
    while count < wanted or watch.waiting:
        if frames := watch.poll(work.shape):
            work = work.with_frames(frames, newer=True)
            survey = work.survey()
            if count != (count := len(survey.used)) and survey.coverage:
                say(f"{count} of {wanted} spots. {survey.coverage.advice}")
        note(*(why for why in watch.unreadable.values() if why not in told))
        told.update(watch.unreadable.values())
        time.sleep(_POLL_S)
    return work


def _edited(work: Work, args: argparse.Namespace) -> Work:
    for name, role in args.role or ():
        if role not in list(Role):
            raise InputError(f"a frame's role is one of {', '.join(Role)}, not {role!r}")
        work = work.with_frame_changed(name, role=Role(role))
    if args.blocked_darks:
        work = work.with_blocked_darks()
    if not (args.pair or args.exclude or args.include or args.move):
        return work
    pairing = work.survey().pairing

    def named(spot: str) -> str:
        names = list(pairing.darks)
        if spot.isdecimal() and 1 <= int(spot) <= len(names):
            return names[int(spot) - 1]
        if spot not in names:
            raise InputError(f"there is no spot {spot!r} among its {len(names)}; --list shows them")
        return spot

    for spot, listed in args.pair or ():
        darks = tuple(filter(None, listed.split(",")))
        for dark in darks:
            if not pairing.roles[work.frame_named(dark).name].is_dark:
                raise InputError(f"{dark} is not taken for a dark frame; say so with --role")
        work = work.with_frame_changed(named(spot), darks=darks)
    for spots, included in ((args.exclude, False), (args.include, True)):
        for spot in spots or ():
            work = work.with_spot_changed(named(spot), included=included)
    for spot, position in args.move or ():
        work = work.with_spot_changed(named(spot), position=position)
    return work


def _describe(survey: Survey, *, everything: bool) -> None:
    """List all spots, or only those that call for attention."""
    shown: Iterable[Spot] = (spot for spot in survey.spots if everything or spot.flags or not spot.included)
    rows = []
    for spot in shown:
        name = survey.pairing.lit[spot.frame].name
        darks = ", ".join(survey.pairing.darks[name]) or "none"
        measures = str(spot.row), str(spot.col), f"{spot.peak:.3g}", f"{spot.width_px:.1f}"
        rows.append((str(spot.frame + 1), name, darks, *measures, survey.state_of(spot)))
    if rows:
        say_table([("Spot", "Frame", "Darks", "Row", "Column", "Peak", "Width", "State"), *rows])
    say(*survey.remarks(), *([survey.coverage.advice] if survey.coverage else []))
