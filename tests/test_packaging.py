import re
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest

LOCK = Path(__file__).parents[1] / "uv.lock"


@pytest.mark.parametrize("system", ["macosx.*(x86_64|universal2)", "macosx.*(arm64|universal2)", "win_amd64"])
def test_the_lock_file_has_a_wheel_of_every_package_for(system):
    """Building numba or Qt from source is no option for a user."""
    wheels = defaultdict(list)
    for package in tomllib.loads(LOCK.read_text("utf-8"))["package"]:
        wheels[package["name"]] += [wheel["url"] for wheel in package.get("wheels", ())]
    fits = re.compile(rf"({system}|-any)\.whl$")
    assert [name for name, urls in wheels.items() if urls and not any(map(fits.search, urls))] == []
