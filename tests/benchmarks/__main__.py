"""Time every feature: python -m tests.benchmarks [AREA ...]"""

import argparse
from importlib import import_module
from pathlib import Path

AREAS = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if "def measure(" in path.read_text())
AREAS.remove("__main__")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("areas", nargs="*", metavar="AREA", help=f"any of {', '.join(AREAS)}; all by default")
for area in parser.parse_args().areas or AREAS:
    print(f"\n| {area} | |\n|---|---|")
    for what, value, unit in import_module(f"tests.benchmarks.{area}").measure():
        print(f"| {what} | {value:.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit} |", flush=True)
