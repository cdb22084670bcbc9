"""What the writers of a result and its readers agree on."""

import json
from collections.abc import Mapping
from typing import Any

from ghostviewer.io.errors import wrong_version

About = Mapping[str, Any]
"""The version, settings and sensor that made a file, fit for JSON."""

VERSION = 1
PNG_BLINDED = 1


def parse_about(text: str) -> About:
    about: About = json.loads(text)
    if about["version"] != VERSION:
        raise wrong_version(about["version"], VERSION)
    return about
