"""The examples of docs/drives.md, run as they are written."""

import re
import shlex
from pathlib import Path

from ghostviewer.cli.main import main

PAGE = (Path(__file__).parents[2] / "docs" / "drives.md").read_text("utf-8")


def test_the_commands_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for line in re.search(r"```sh\n(.*?)```", PAGE, re.DOTALL)[1].splitlines():
        assert main(shlex.split(line, comments=True)[1:]) == 0, line
    assert "Better in glare" in capsys.readouterr().out
    assert "It braked here." in Path("braking.html").read_text()


def test_the_python_runs(capsys):
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    assert re.fullmatch(r"phantom.*cast by source .*\n\d+ Nearest obstacle.*\nsame\n", capsys.readouterr().out)
