"""The command that reproduces a result."""

import os
import shlex
import subprocess

from ghostviewer.core.model.settings import Settings
from ghostviewer.io.errors import PathLike
from ghostviewer.io.inputs.options import ImportOptions


def setting_arguments(settings: Settings) -> list[str]:
    """The words for the method, and for every setting that is not at its default."""
    words = ["--method", settings.method]
    for name, value in settings.model_dump(exclude_defaults=True, exclude={"method"}).items():
        flag = name.replace("_", "-")
        words.append(f"--{'' if value else 'no-'}{flag}" if isinstance(value, bool) else f"--{flag}={value}")
    return words


def correct_command(
    capture: PathLike,
    settings: Settings,
    *,
    options: ImportOptions | None = None,
    gsf: PathLike = "",
    frame: int | None = None,
    output: PathLike = "corrected.npz",
) -> list[str]:
    """The words of a `ghostviewer correct` command. `gsf` is a file, or text such as parametric:0.03."""
    return [
        "ghostviewer",
        "correct",
        f"./{capture}" if str(capture).startswith("-") else str(capture),
        *(options or ImportOptions()).arguments(),
        *(["--gsf", str(gsf)] if gsf else []),
        *setting_arguments(settings),
        *([] if frame is None else ["--frames", str(frame)]),
        *("-o", str(output)),
    ]


def shell_line(words: list[str]) -> str:
    """Quoted for this system's shell."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
