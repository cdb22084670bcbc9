"""Wall-clock timing for the benchmarks."""

import subprocess
import sys
import timeit
from statistics import median


def seconds(work, repeats=1):
    return median(timeit.repeat(work, number=1, repeat=repeats))


def command_s(*words):
    line = [sys.executable, "-m", "ghostviewer", *map(str, words)]
    return seconds(lambda: subprocess.run(line, check=True, capture_output=True))
