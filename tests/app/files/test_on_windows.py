"""What differs on Windows, as far as it can be checked anywhere."""

import os
import subprocess
import sys

import pytest

from ghostviewer.workflows.session.command_line import shell_line


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        (r"C:\runs\a.h5", r"C:\runs\a.h5"),
        (r"C:\R&D\a(1).h5", r'"C:\R&D\a(1).h5"'),
        ("0:96,64:192", '"0:96,64:192"'),
        (">u2", '">u2"'),
        ("{name}.npz", '"{name}.npz"'),
        ("", '""'),
        ("Bob's $(run).h5", "'Bob''s $(run).h5'"),
        ("my runs\\", "'my runs\\'"),
    ],
)
def test_a_copied_command_is_quoted_for_the_shell(word, quoted):
    assert shell_line(["ghostviewer", "--balance=0.2", word], windows=True) == f"ghostviewer --balance=0.2 {quoted}"


def test_the_off_screen_platform_is_told_where_the_fonts_are(tmp_path):
    script = (
        "import os, sys, PySide6.QtWidgets; from ghostviewer.app.shell.system import start_qt\n"
        "sys.platform = 'win32'; start_qt(headless=True); print(os.environ['QT_QPA_FONTDIR'])"
    )
    environment = {name: value for name, value in os.environ.items() if name != "QT_QPA_FONTDIR"}
    said = subprocess.check_output([sys.executable, "-c", script], env=environment | {"SYSTEMROOT": str(tmp_path)})
    assert said.decode().strip() == str(tmp_path / "Fonts")
