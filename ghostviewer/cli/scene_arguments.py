"""The arguments that say what is looked at: the corridor."""

import argparse

from ghostviewer.core.analysis.objects import Corridor
from ghostviewer.core.model.errors import InputError


def _corridor(text: str) -> Corridor:
    try:
        return Corridor(*map(float, text.split(",")))
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    except (TypeError, ValueError):
        raise argparse.ArgumentTypeError(f"{text!r} is not WIDTH[,HEIGHT[,LENGTH[,OFFSET]]] in metres") from None


def add_corridor_argument(parser: argparse._ActionsContainer) -> None:
    usual = ",".join(f"{size:g}" for size in vars(Corridor()).values())
    text = f"the driving corridor's width, height, length and offset to the right, in metres, as in {usual}"
    parser.add_argument("--corridor", type=_corridor, metavar="W[,H[,L[,X]]]", help=text)
