"""The figures from a real sensor on which the tour ends. A test holds them to docs/figures.md."""

from typing import NamedTuple


class Errors(NamedTuple):
    method: str
    """As the table in docs/figures.md names it."""
    ghosts_kept: int
    surfaces_lost: int


SENSOR = "ams TMF8820"
ZONES = 1152
ERRORS = (Errors("The chip's firmware", 163, 3), Errors("published", 63, 0), Errors("joint", 5, 4))
CAVEAT = "The recording was in view while joint was developed."
CREDIT = "Recorded by Mu, Sifferman, Jungerman, Li, Han, Gleicher, Gupta and Li (CVPR 2024)."
