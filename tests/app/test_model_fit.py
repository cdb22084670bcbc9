"""What a frame shows of its sensor, and keeping it."""

from dataclasses import replace

import numpy as np

from ghostviewer.app.commands.model_fit import ModelFitDialog
from ghostviewer.core.model.sensor import Provenance
from ghostviewer.io.sensor_file import load_sensor
from tests.app.driving import click, settle


def test_findings_are_shown_and_saved_into_the_sensors_description(window, pick_file, tmp_path):
    state, shown = window.state, window.state.shown.value
    fields = {"dead_time_s": 12.5e-9, "paralysable": True, "bin_widths": np.tile([0.9, 1.1], 100)}
    fit = replace(shown.result.fit, sensor_fields=fields, findings={"Haze": "The air scatters light back."})
    state.shown.set(replace(shown, result=replace(shown.result, fit=fit)))
    settle(window)
    assert "haze" in window.panel("parameters").findings.text()
    click(window.panel("parameters").details)
    settle(window)
    dialog = window.findChild(ModelFitDialog)
    assert "Haze: The air scatters light back." in dialog.text.text()
    assert [(line[0], line[2]) for line in dialog.table.texts()] == [
        ("Dead time", "12.5 ns"),
        ("Paralysable", "yes"),
        ("Uneven bins", "0.9 to 1.1"),
    ]
    pick_file(tmp_path / "seen.toml")
    click(dialog.save)
    click(dialog.use)
    settle(window)
    for sensor in (load_sensor(tmp_path / "seen.toml"), state.result.sensor):
        assert (sensor.dead_time_s, sensor.paralysable, sensor.trials) == (12.5e-9, True, shown.sensor.trials)
        assert sensor.provenance_of("dead_time_s") == Provenance.ESTIMATED
        np.testing.assert_allclose(sensor.bin_widths, fields["bin_widths"])
    dialog.close()
