"""ghostviewer evaluate"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ghostviewer.cli.arguments import (
    add_gsf_argument,
    add_import_arguments,
    add_setting_arguments,
    capture_from,
    gsf_from,
    options_from,
    settings_from,
)
from ghostviewer.cli.printing import note, printable
from ghostviewer.cli.progress import progress_bar
from ghostviewer.core.model.errors import InputError
from ghostviewer.core.model.settings import METHOD_NAMES
from ghostviewer.io.description import require_timing
from ghostviewer.io.errors import about

if TYPE_CHECKING:
    from ghostviewer.workflows.evaluate import Evaluation

_TEXT_COLUMNS = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("captures", nargs="*", type=Path, metavar="CAPTURE", help="captures with truth or a twin")
    parser.add_argument(
        "--covered",
        action="append",
        type=Path,
        metavar="TWIN",
        help="the same scene with its reflectors covered, as truth; give it once for each CAPTURE, in their order",
    )
    parser.add_argument("--random", type=int, metavar="N", help="score N random simulated scenes and sensors instead")
    parser.add_argument("--seed", type=int, default=0, help="the first random case")
    flaws = parser.add_mutually_exclusive_group()
    flaws.add_argument("--flawed", action="store_true", help="give each random case a few flaws of real sensors")
    flaws.add_argument(
        "--flaw", action="append", metavar="NAME[=X]", help="give each random case this flaw, as in `simulate`"
    )
    add_gsf_argument(parser)
    add_import_arguments(parser)
    add_setting_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from ghostviewer.workflows.evaluate import gain_sentence, score_rows, summary_rows

    methods = [args.method] if args.method else METHOD_NAMES
    evaluations = _of_files(args, methods) if args.random is None else _of_random_cases(args, methods)
    for simulated, title in ((True, "Simulated captures"), (False, "Measured captures (not marked as simulated)")):
        if group := [each for each in evaluations if each.simulated == simulated]:
            print(f"{title}\n\n{_table(score_rows(group))}\n")
    if details := [f"- {each.details}" for each in evaluations if each.details]:
        print(*details, "", sep="\n")
    note(*(caution for each in evaluations for caution in each.cautions))
    if args.random:
        print(f"{_table(summary_rows(evaluations))}\n\n{gain_sentence(evaluations)}".rstrip())


def _of_files(args: argparse.Namespace, methods: Sequence[str]) -> list["Evaluation"]:
    from ghostviewer.workflows.evaluate import evaluate, with_truth_from_twin

    if not args.captures:
        raise InputError("give captures to score, or --random N")
    if args.flawed or args.flaw:
        raise InputError("--flawed and --flaw go with --random N; a capture has the flaws that it has")
    if args.covered and len(args.covered) != len(args.captures):
        raise InputError(f"give --covered once for each of the {len(args.captures)} captures")
    settings, evaluations = settings_from(args), []
    for path, twin in zip(args.captures, args.covered or [None] * len(args.captures), strict=True):
        capture = capture_from(path, args)
        with about(path):
            require_timing(capture.sensor)
        with about(twin or path):
            scored = with_truth_from_twin(capture, capture_from(twin, args)) if twin else capture
        with about(path):
            evaluations.append(evaluate(scored, gsf_from(args, capture), settings=settings, methods=methods))
    return evaluations


def _of_random_cases(args: argparse.Namespace, methods: Sequence[str]) -> list["Evaluation"]:
    from ghostviewer.simulation.flaws import parse_flaws
    from ghostviewer.workflows.evaluate import evaluate_random_case

    if args.captures or args.covered or args.gsf or options_from(args).arguments():
        raise InputError("--random makes its own captures, sensors and GSFs, so it takes none")
    if args.random < 1 or args.seed < 0:
        raise InputError(f"--random must be 1 or more and --seed 0 or more, not {args.random} and {args.seed}")
    evaluations, settings, flaws = [], settings_from(args), parse_flaws(args.flaw) if args.flaw else None
    with progress_bar() as show:
        for done in range(args.random):
            show(f"case {done + 1} of {args.random}", done / args.random)
            evaluations.append(
                evaluate_random_case(
                    args.seed + done, flawed=args.flawed, flaws=flaws, settings=settings, methods=methods
                )
            )
    return evaluations


def _table(rows: list[list[str]]) -> str:
    """Markdown that also lines up as plain text."""
    cells = [[printable(cell).replace("|", r"\|") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    rule = ["-" * width if index < _TEXT_COLUMNS else "-" * (width - 1) + ":" for index, width in enumerate(widths)]
    aligned = (
        [cell.ljust(widths[i]) if i < _TEXT_COLUMNS else cell.rjust(widths[i]) for i, cell in enumerate(row)]
        for row in (cells[0], rule, *cells[1:])
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in aligned)
