"""The files that come with the package."""

from pathlib import Path

DATA_FOLDER = Path(__file__).parents[1] / "data"
ICON = DATA_FOLDER / "icon.svg"
SAMPLE_CAPTURE = DATA_FOLDER / "child.h5"
"""Simulated. It carries its own GSF."""
