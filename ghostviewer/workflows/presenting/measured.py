"""The figures from a real sensor on which the tour ends. A test holds them to docs/figures.md."""

from typing import NamedTuple


class Errors(NamedTuple):
    method: str
    """As the table in docs/figures.md names it."""
    ghosts_kept: int
    surfaces_lost: int


SENSOR = "ams TMF8820"
ZONES = 2880
ERRORS = (Errors("The chip's firmware", 229, 8), Errors("published", 70, 6), Errors("joint", 6, 12))
CAVEAT = "The three recordings were in view while joint was developed."
CREDIT = "Recorded by Mu, Sifferman, Jungerman, Li, Han, Gleicher, Gupta and Li (CVPR 2024)."
