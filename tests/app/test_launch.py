"""The window as a program, on systems that lack things."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from ghostviewer.app.shell import launch, system
from ghostviewer.cli.main import main
from ghostviewer.core.analysis.counts import ghost_points
from tests.app.driving import settle

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")


def run(*words, script=("-m", "ghostviewer"), **environment):
    bare = {
        name: value
        for name, value in os.environ.items()
        if name not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    }
    command = [sys.executable, *script, *map(str, words)]
    return subprocess.run(command, env=bare | environment, capture_output=True, text=True, timeout=300, check=False)


def test_a_screenshot_needs_no_display(saved, tmp_path):
    done = run(saved[0], "--gsf", saved[1], "--screenshot", tmp_path / "a.png", "--theme", "dark")
    assert (done.returncode, done.stderr) == (0, "")
    picture = np.asarray(Image.open(tmp_path / "a.png").convert("RGB"))
    assert picture.shape == (768, 1366, 3)
    assert np.median(picture) < 60
    coloured = np.ptp(picture, axis=-1) > 50
    assert coloured[110:450, 250:800].mean() > 0.3, "the maps"
    assert coloured[110:450, 900:1300].mean() > 0.1, "the cloud"


@pytest.mark.parametrize("fault", ["missing", "damaged", "exists", "frame", "pixel"])
def test_a_screenshot_is_refused_in_one_line_and_nothing_is_written(saved, tmp_path, capsys, fault):
    (tmp_path / "damaged.h5").write_bytes(saved[0].read_bytes()[:3000])
    (tmp_path / "exists.png").write_bytes(b"mine")
    capture = tmp_path / f"{fault}.h5" if fault in ("missing", "damaged") else saved[0]
    more = {"frame": ["--frame", "5"], "pixel": ["--pixel", "99,0"]}.get(fault, [])
    assert main([str(capture), "--screenshot", str(tmp_path / f"{fault}.png"), *more]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert {"frame": "no frame 5", "pixel": "row 99"}.get(fault, fault) in line
    assert [(each.name, each.read_bytes()) for each in tmp_path.glob("*.png")] == [("exists.png", b"mine")]


@linux_only
def test_with_no_display_it_says_what_to_run_instead(saved):
    done = run(saved[0])
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert "no display" in line
    assert "--screenshot" in line


@linux_only
def test_a_display_that_cannot_be_opened_is_named(saved):
    done = run(saved[0], DISPLAY="not a display")
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert "not a display" in line or "system library" in line


@linux_only
def test_a_missing_library_is_named_with_what_to_install(saved, monkeypatch, capsys):
    def lacking(name):
        raise OSError("libxcb-cursor.so.0: cannot open shared object file")

    monkeypatch.setattr(system.ctypes, "CDLL", lacking)
    monkeypatch.setenv("DISPLAY", "unused")
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    assert main([str(saved[0])]) == 1
    message = capsys.readouterr().err
    assert "libxcb-cursor.so.0" in message
    assert "apt install" in message


def test_with_no_arguments_it_opens_the_sample_corrected(monkeypatch):
    def look(app, start, prepare):
        window = launch.open_window(start)
        settle(window)
        window.close()
        window.deleteLater()
        assert window.bars.simulated.isVisibleTo(window)
        assert ghost_points(window.state.result).sum() > 100
        return 7

    monkeypatch.setattr(launch, "run_window", look)
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    assert main([]) == 7


@pytest.mark.parametrize("integration", ["", "none"])
def test_it_runs_and_quits_cleanly_with_or_without_opengl(saved, integration):
    script = """if True:
        import sys
        from pathlib import Path
        from ghostviewer.app.shell.system import start_qt
        app = start_qt(headless=False)
        from PySide6.QtCore import QTimer
        from ghostviewer.app.shell import launch
        from ghostviewer.app.shell.launch import Start, renderer, run_window

        launch.may_have_graphics_card = lambda: True
        renderer.start_opengl = lambda start=renderer.start_opengl: start(even_in_software=True)

        def prepare(context):
            window = context.window
            calm = [False]
            def look():
                calm.append(window.state.result and window.settled)
                if all(calm[-5:]):
                    print(len(window.panel("cloud").view.cloud.points_m) > 1000, renderer.uses_opengl)
                    window.close()
            timer = QTimer(window, interval=50)
            timer.timeout.connect(look)
            timer.start()

        sys.exit(run_window(app, Start(Path(sys.argv[1])), prepare))
    """
    shown_on = {"DISPLAY": os.environ["DISPLAY"]} if os.environ.get("DISPLAY") else {"QT_QPA_PLATFORM": "offscreen"}
    done = run(saved[0], script=("-c", script), QT_XCB_GL_INTEGRATION=integration, **shown_on)
    assert (done.returncode, done.stderr) == (0, "")
    drawn, opengl = done.stdout.split()[:2]
    assert drawn == "True"
    if sys.platform == "linux" and (integration or os.environ.get("GHOSTVIEWER_REQUIRE_GL") == "1"):
        assert opengl == str(not integration)


def test_the_second_compiler_needs_no_qt():
    done = run(script=("-P", "-X", "importtime", "-m", "ghostviewer.app.session.warm_up"))
    assert done.returncode == 0
    assert "ghostviewer.core.methods.joint.echoes.fitting" in done.stderr
    assert "PySide6" not in done.stderr


def test_the_window_opens_without_waiting_for_the_compiler():
    script = "import sys, ghostviewer.app.demo.welcome, ghostviewer.app.shell.launch; print('numba' in sys.modules)"
    assert run(script=("-c", script)).stdout.strip() == "False"
