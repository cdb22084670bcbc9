"""Runs the real command with a stopwatch inside it: python -m tests.benchmarks.window_probe TASK STARTED CAPTURE...

A time ends when the widgets have been painted and the window has been flushed to the display.
"""

import json
import sys
import time
from itertools import cycle
from pathlib import Path

from ghostviewer.app.shell import system
from ghostviewer.cli.main import main

TASK, STARTED, *PATHS = sys.argv[1:]
SAMPLES = 60


def report(what, value, unit):
    print(json.dumps([what, float(value), unit]), flush=True)


def report_95th(what, times_s):
    report(f"{what}, 95th percentile", 1000 * sorted(times_s)[round(0.95 * (len(times_s) - 1))], "ms")


def memory_mb():
    import psutil

    return psutil.Process().memory_info().rss / 1e6


def painted(widget, shows):
    """A condition that holds once the widget has been painted while `shows()` was true."""
    from PySide6.QtCore import QEvent, QObject

    class Watcher(QObject):
        seen = False

        def eventFilter(self, watched, event):
            if event.type() == QEvent.Type.Paint and shows():
                self.seen = True
                widget.removeEventFilter(self)
            return False

    watcher = Watcher()
    widget.installEventFilter(watcher)
    return lambda: watcher.seen


def maps_painted(window, previous):
    state, maps = window.state, window.panel("maps")
    return painted(
        maps.cells[1].view.viewport(), lambda: state.result is not previous and not state.stale.value and maps.settled
    )


def timed(times_s, action, *conditions):
    started = time.perf_counter()
    action()
    yield lambda: all(condition() for condition in conditions)
    times_s.append(time.perf_counter() - started)


def pause(seconds):
    end = time.perf_counter() + seconds
    yield lambda: time.perf_counter() > end


def launch(window, stalls_s):
    first_map = window.panel("maps").cells[0].view
    corrected = maps_painted(window, None)
    yield painted(first_map.viewport(), lambda: first_map.picture is not None)
    report("launch to first picture", time.time() - float(STARTED), "s")
    yield corrected
    report("launch to corrected result", time.time() - float(STARTED), "s")
    yield lambda: window.settled
    yield from pause(0.3)
    yield lambda: window.settled  # OpenGL has started by now.
    report("longest stall of the window", 1000 * max(stalls_s), "ms")


def interact(window, stalls_s):
    import numpy as np
    from PySide6.QtCore import QPointF

    from ghostviewer.app.widgets.cloud.point_renderer import renderer
    from ghostviewer.core.analysis.counts import ghost_points
    from ghostviewer.core.analysis.regions import polygon
    from ghostviewer.workflows.session.view_state import Pixel
    from tests.app import driving

    yield lambda: window.state.result and window.settled
    yield from pause(0.3)
    yield lambda: window.settled
    state, random = window.state, np.random.default_rng(0)
    view, cloud = window.panel("maps").cells[0].view, window.panel("cloud")
    histogram, explanation = window.panel("histogram"), window.panel("explanation")
    editors = window.panel("parameters").editors
    stalls_s.clear()

    report("memory with one capture", memory_mb(), "MB")

    def hover(what):
        times_s = []
        for index in random.choice(state.result.status.size, 3 * SAMPLES, replace=False):
            pixel = Pixel(*divmod(int(index), state.result.sensor.cols))
            at = view.position_of(pixel)
            drawn = painted(histogram.plot.viewport(), lambda pixel=pixel: histogram.plotted.pixel == pixel)
            yield from timed(times_s, lambda at=at: driving.hover(view, at), drawn)
        report_95th(what, times_s)
        state.hovered.set(None)

    yield from hover("hover to histogram and read-out")
    shape, turn = np.array(state.result.status.shape), np.linspace(0, 2 * np.pi, 24, endpoint=False)
    for reach in np.linspace(0.1, 0.45, 10):
        state.add_region(polygon(shape * (0.5 + reach * np.c_[np.sin(turn), np.cos(turn)]), *shape))
    yield lambda: window.settled
    yield from hover("the same among 10 polygons of 24 corners")
    state.regions.set(())

    times_s = []
    for row, col in random.permutation(np.argwhere(ghost_points(state.result)))[:SAMPLES]:
        at, before = view.position_of(Pixel(row, col)), window.inspector.finding.value

        def explained(before=before):
            return window.inspector.finding.value is not before and explanation.settled

        yield from timed(
            times_s, lambda at=at: driving.click(view, at), painted(explanation.table.viewport(), explained)
        )
        yield lambda: window.settled
    report_95th("explain a pixel", times_s)
    state.selected.set(None)

    times_s, middle = [], QPointF(cloud.view.rect().center())
    for step in range(SAMPLES):
        end, drawn = middle + QPointF(6 if step < SAMPLES / 2 else -6, 0), painted(cloud.view, lambda: True)
        yield from timed(times_s, lambda end=end: driving.drag(cloud.view, middle, end), drawn)
    report_95th(
        f"orbit {len(cloud.view.cloud.points_m):,} points, {'OpenGL' if renderer.uses_opengl else 'software'}", times_s
    )

    def change(times_s, name, value, *, with_cloud):
        previous, old_cloud = state.result, cloud.view.cloud
        conditions = [maps_painted(window, previous)]
        if with_cloud:
            conditions.append(painted(cloud.view, lambda: cloud.view.cloud is not old_cloud))
        yield from timed(times_s, lambda: editors[name].edited.emit(value), *conditions)
        yield lambda: not window.state.stale.value and cloud.settled and histogram.settled

    method = state.settings.value.method
    for each, name, values in ((method, "balance", (0.3, 0.7)), ("published", "confidence_threshold", (3.0, 6.0))):
        state.change_settings(method=each)
        yield lambda: window.settled
        times_s = []
        for _, value in zip(range(SAMPLES // 2), cycle(values)):
            yield from change(times_s, name, value, with_cloud=False)
        report_95th(f"{each}, {name.replace('_', ' ')} to new maps", times_s)
    state.change_settings(method=method)
    yield lambda: window.settled
    others = {"echoes": (3, 4), "detection_sigma": (4.0, 5.0), "glare_gain": (1.1, 1.0), "max_range_m": (30.0, 1e4)}
    others |= {"background_floor": (6.0, 4.0), "pileup": (False, True), "follow_drift": (False, True)}
    for title, changes in (
        ("any other parameter", others),
        ("GSF band or growth", {"band_rows": (7, 0), "glare_growth": (0.002, 0.0)}),
    ):
        times_s = []
        for name, values in [*changes.items()] * 2:
            for value in values:
                yield from change(times_s, name, value, with_cloud=True)
        report_95th(f"{method}, {title} to new maps and cloud", times_s)
    report("longest stall during all of that", 1000 * max(stalls_s), "ms")
    report("memory after all of that", memory_mb(), "MB")
    yield from pause(5)
    report("memory once it has fallen idle", memory_mb(), "MB")


def endure(window, stalls_s):
    state = window.state

    def changes(count):
        for step in range(count):
            state.change_settings(balance=step % 10 / 10, detection_sigma=4 + step // 10 % 2)
            yield lambda: not state.stale.value

    def openings(count):
        for _ in range(count):
            window.open_path(Path(PATHS[0]))
            yield lambda: state.loading.idle and not state.stale.value

    yield lambda: state.result and window.settled
    for title, work, count in (("parameter changes", changes, 1000), ("files opened", openings, 100)):
        yield from work(count // 10)
        before_mb = memory_mb()
        yield from work(count)
        report(f"growth of memory over {count} {title}", memory_mb() - before_mb, "MB")
    report("memory after both", memory_mb(), "MB")
    window.open_path(Path(PATHS[1]))
    yield lambda: window.settled
    times_s = []
    for index in range(1, len(state.capture)):
        yield from timed(times_s, lambda index=index: state.go_to_frame(index), maps_painted(window, state.result))
    report_95th("step to the next frame of a file", times_s)


def start_qt_with_stopwatch(*, headless, start_qt=system.start_qt):
    app = start_qt(headless=headless)
    from PySide6.QtCore import Qt, QTimer

    stalls_s = []

    def steps():
        window = next(each for each in app.topLevelWidgets() if hasattr(each, "dock_area"))
        state["window"] = window
        yield from globals()[TASK](window, stalls_s)
        window.close()
        yield lambda: False

    state = {"steps": steps(), "until": lambda: True, "beat": None}

    def beat():
        now, window = time.perf_counter(), state.get("window")
        if window and window.error_box:
            sys.exit(window.error_box.text())
        if state["beat"]:
            stalls_s.append(now - state["beat"])
        state["beat"] = now if window and window.windowHandle().isExposed() else None
        if state["until"]():
            state["until"] = next(state["steps"])

    timer = QTimer(app, interval=1, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(beat)
    timer.start()
    return app


if __name__ == "__main__":
    system.start_qt = start_qt_with_stopwatch
    main([PATHS[0], "--size", "1366x768"])
