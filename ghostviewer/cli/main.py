"""The table of commands. Each is a module of this package with `add_arguments(parser)` and `run(args)`."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path
from typing import NoReturn

from ghostviewer import __version__
from ghostviewer.cli.printing import complain
from ghostviewer.core.model.errors import InputError
from ghostviewer.io.errors import cause_of, importing

COMMANDS = {
    "window": "Open a capture in the window, or the sample if none is given. This is the default.",
    "correct": "Remove the ghosts from captures, and write ranges or point clouds.",
    "info": "Say what a file holds, and what is needed to open it.",
    "convert": "Save any input as a capture file, or its sensor as TOML.",
    "record": "Save every frame of a live source as a capture file.",
    "calibrate": "Fit a GSF to flashlight spots or to ordinary scenes, or estimate a sensor's description.",
    "qualify": "Hold units against limits, and write a certificate with a pass or a fail for each.",
    "demo": "Give a full-screen tour of a capture, or of the sample if none is given.",
    "evaluate": "Score every method against truth or a covered twin, or on random simulated cases.",
    "objects": "List the sources, phantoms, obstacles and blind zones of each frame, followed through a sequence.",
    "diff": "Say whether a recording has more glare, phantoms or blind area than an earlier one.",
    "case": "Pack chosen frames, the GSF, the settings and all that is marked into one file that opens anywhere.",
    "report": "Write one corrected frame as a self-contained web page.",
    "simulate": "Write a simulated capture with its truth, or flashlight spots, or the true GSF.",
}
REFUSED, MISUSED, INTERRUPTED = 1, 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(MISUSED, f"ghostviewer: {message} (see {self.prog} --help)\n")


def command_parser(name: str) -> argparse.ArgumentParser:
    parser = _Parser(prog=f"ghostviewer {name}", description=COMMANDS[name], allow_abbrev=False)
    command = import_module(f"ghostviewer.cli.{name}")
    command.add_arguments(parser)
    parser.set_defaults(run=command.run)
    return parser


def _overview() -> str:
    commands = "\n".join(f"  {name:10} {summary}" for name, summary in COMMANDS.items())
    return (
        "usage: ghostviewer [CAPTURE] [--gsf FILE] [--screenshot OUT.png]\n"
        "       ghostviewer COMMAND ...\n\n"
        "See, explain and remove the glare ghosts in single-photon LiDAR captures.\n\n"
        f"commands:\n{commands}\n\n"
        "`ghostviewer COMMAND --help` lists a command's options; `ghostviewer --version` gives the version."
    )


def _refuse_misspelt_command(word: str) -> None:
    from difflib import get_close_matches

    if word.isalpha() and not Path(word).exists() and (close := get_close_matches(word, COMMANDS, 1)):
        raise InputError(f"{word} is neither a file nor a command; did you mean {close[0]}?")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    first = words[0] if words else ""
    if first in ("-h", "--help", "--version"):
        print(f"ghostviewer {__version__}" if first == "--version" else _overview())
        return 0
    try:
        if first not in COMMANDS:
            _refuse_misspelt_command(first)
            words.insert(0, "window")
        with importing(f"`{words[0]}`"):
            args = command_parser(words[0]).parse_args(words[1:])
            return int(args.run(args) or 0)
    except InputError as error:
        complain(error)
        return REFUSED
    except OSError as error:
        complain(f"{error.filename}: " * bool(error.filename) + cause_of(error))
        return REFUSED
    except MemoryError:
        complain("there is not enough free memory")
        return REFUSED
    except KeyboardInterrupt as interruption:
        complain("; ".join(["interrupted", *interruption.args]))
        return INTERRUPTED
