import numpy as np

import ghostviewer as gv
from ghostviewer.core.analysis.firmware import ZoneMatch
from ghostviewer.workflows.session.view_state import Pixel
from tests.app.driving import click, hover, settle
from tests.live.logs import ramp_m, rates_of, tmf_frames, tmf_lines, vl53_table


def test_a_small_sensor_opens_on_its_zones_and_its_agreement_with_the_firmware(empty_window, saved, tmp_path):
    window, range_m = empty_window, ramp_m((3, 3), 0.8, 2.4)
    told_m = range_m.copy()
    told_m[0, 1], told_m[2, 2] = 3.0, np.nan
    cubes, reference = tmf_frames(range_m, frames=5)
    (tmp_path / "a.csv").write_text("\n".join(tmf_lines(cubes, reference, told_m)))
    window.open_path(tmp_path / "a.csv")
    settle(window)
    docks, panel = window.dock_area.docks, window.panel("zones")
    assert (docks["zones"].in_view, docks["cloud"].in_view) == (True, False)
    ours, theirs = panel.grid.texts(0, 1)
    assert (round(float(ours), 1), theirs) == (1.0, "3.00")
    assert "5 frames: 35 of the firmware's 40 ranges agree" in panel.summary.text()
    assert "elsewhere: 5. Ranges where it has none: 5." in panel.summary.text()
    hover(panel.grid, panel.grid.cell(0, 1).center())
    click(panel.grid, panel.grid.cell(0, 1).center())
    settle(window)
    assert window.state.selected.value == Pixel(0, 1)
    assert panel.summary.text().startswith("Row 0, column 1, 5 frames: 0 of")
    capture = window.state.capture
    assert gv.firmware_agreement(capture, gv.Corrector(capture.sensor)).counts[2, 2, ZoneMatch.OURS_ONLY] == 5

    window.open_path(saved[0])
    settle(window)
    assert (docks["zones"].in_view, docks["cloud"].in_view) == (False, True)


def test_the_window_says_that_rates_keep_their_pileup(empty_window, tmp_path):
    range_m = ramp_m((4, 4), 0.8, 1.5)
    rates = np.random.default_rng(0).poisson(rates_of(range_m, 2, 0, 32), (1, 4, 4, 32)) / 4
    (tmp_path / "a.csv").write_text("\n".join(map(",".join, vl53_table(rates, range_m))))
    empty_window.open_path(tmp_path / "a.csv")
    settle(empty_window)
    told = " ".join(notice.text for notice in empty_window.notice_bar.notices)
    assert ("pile-up could not be corrected" in told, "corrected for pile-up" in told) == (True, False)
