import os
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout; tests that need it skip without it."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no reference data beside the checkout")
    return folder


@pytest.fixture(scope="session")
def qapp_args():
    """With no display and no Xvfb, Qt draws off screen; left alone it would abort."""
    has_display = sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    # The same size of screen as under Xvfb, since tests count pixels.
    offscreen = f"offscreen:configfile={Path(__file__).with_name('offscreen.json')}"
    return ["ghostviewer"] if has_display else ["ghostviewer", "-platform", offscreen]
