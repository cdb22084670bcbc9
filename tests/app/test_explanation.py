"""From a ghost to its cause, and back."""

import re

import numpy as np
import pytest

from ghostviewer.app.widgets.painting import SOURCE_COLOUR
from ghostviewer.core.analysis.counts import ghost_points
from ghostviewer.core.model.capture import Label
from ghostviewer.core.model.result import Verdict
from ghostviewer.display.colours import rgb
from ghostviewer.io.gsf_file import save_gsf
from ghostviewer.workflows.session.documents import read_gsf
from ghostviewer.workflows.session.view_state import Pixel
from tests.app.driving import click, click_pixel, click_row, colour_at, pick, press, settle


def test_the_table_gives_each_echos_figures(window, ghost):
    click_pixel(window, ghost)
    panel, result, at = window.panel("explanation"), window.state.result, (ghost.row, ghost.col)
    lines = panel.table.texts()
    assert len(lines) == np.count_nonzero(result.echo_verdict[at])
    names = "measured_range_m", "range_m", "counts", "flux", "glare", "confidence"
    for slot, (verdict, *figures) in enumerate(lines):
        assert verdict.endswith("✓") == (slot == result.best_echo[at])
        for name, figure in zip(names, figures, strict=True):
            slack = {"counts": 0.5, "confidence": 0.05}.get(name, 1e-4)
            expected = getattr(result, f"echo_{name}")[at][slot]
            assert float(figure.replace(",", "")) == pytest.approx(expected, rel=0.01, abs=slack)
    assert re.fullmatch(
        r"Ghost: \d+ % of this echo is glare.* reflector at row \d+, column \d+, .* m\..*", panel.sentence.text()
    )
    click_row(panel.table, int(result.best_echo[at]))
    settle(window)
    assert panel.sentence.text().startswith("Real: glare")


def from_a_ghost_point_to_its_source(window):
    """Two clicks: one on a ghost in the cloud, one on the first of its sources."""
    view, result, truth = window.panel("cloud").view, window.state.result, window.state.shown.value.frame.truth
    cloud = view.cloud
    ghosts = np.flatnonzero(
        result.echo_verdict.reshape(result.status.size, -1)[cloud.pixels, cloud.slots] == Verdict.GHOST
    )
    index = next(
        each for each in ghosts[len(ghosts) // 4 :] if view.point_at(view.position_of(cloud.points_m[each])) == each
    )
    row, col = divmod(int(cloud.pixels[index]), result.sensor.cols)
    click(view, view.position_of(cloud.points_m[index]))
    settle(window)
    panel, maps = window.panel("explanation"), window.panel("maps").cells[0].view
    assert maps.marks.selected == Pixel(row, col, cloud.slots[index])
    assert window.panel("histogram").subject.text() == f"row {row}, column {col}"
    assert panel.sentence.text().startswith("Ghost:")
    assert maps.marks.sources[0].name.startswith("#1")
    assert (view.cloud.colours[:, :3] == rgb(SOURCE_COLOUR)).all(1).any()
    shares = [button.share.share for button in panel.sources.buttons]
    assert sum(shares) == pytest.approx(1, abs=0.01)

    panel.sources.buttons[0].setFocus()
    click(panel.sources.buttons[0])
    settle(window)
    assert panel.isAncestorOf(window.focusWidget())
    source = window.state.selected.value
    assert truth.label[source.row, source.col] in (Label.RETROREFLECTOR, Label.NOT_SCORED)
    assert result.range_m[source.row, source.col] == pytest.approx(result.measured_range_m[row, col], abs=0.5)
    assert maps.marks.spotlight[row, col]
    assert "which casts" in panel.sentence.text()


def test_two_clicks_from_a_ghost_point_to_its_source(window):
    from_a_ghost_point_to_its_source(window)


def test_two_clicks_in_the_reference_roadworks(empty_window, shared, tmp_path):
    from ghostviewer.calibration.spots.fit import gsf_from_spots
    from ghostviewer.io.spots_file import load_spots

    save_gsf(gsf_from_spots(load_spots(shared / "captures/scan6_spots.h5")), tmp_path / "scan6.gsf.h5")
    empty_window.open_path(shared / "captures/roadworks.h5")
    empty_window.open_path(tmp_path / "scan6.gsf.h5")
    settle(empty_window)
    from_a_ghost_point_to_its_source(empty_window)


def test_the_list_of_sources_jumps_to_each_and_lights_its_ghosts(window):
    press(window, "Ctrl+1")
    table, view, result = window.panel("sources").table, window.panel("maps").cells[0].view, window.state.result
    counts = [int(line[1].replace(",", "")) for line in table.texts()]
    assert counts == sorted(counts, reverse=True)
    assert 0.9 * ghost_points(result).sum() <= sum(counts) <= ghost_points(result).sum()
    assert window.panel("sources").fit.text().startswith("Model fit: good")
    corner = view.position_of(Pixel(1, 1))
    bright = colour_at(view, corner)
    for number in (0, 1):
        click_row(table, number)
        settle(window)
        selected = window.state.selected.value
        assert table.texts()[number][3] == f"{selected.row}, {selected.col}"
        assert (view.marks.spotlight & ghost_points(result)).sum() == counts[number]
        assert sum(colour_at(view, corner)) < sum(bright) / 2
        aim = result.sensor.rays[selected.row, selected.col] * result.range_m[selected.row, selected.col]
        assert window.panel("cloud").view.camera.target_m == pytest.approx(aim, abs=0.2)


def test_the_explanation_follows_the_parameters(window, ghost):
    click_pixel(window, ghost)
    window.state.change_settings(method="raw")
    settle(window)
    panel = window.panel("explanation")
    assert panel.sentence.text().startswith("Kept, but not checked for glare")
    assert not panel.sources.buttons


def test_a_ghost_of_the_measured_tmf8820_recording_is_marked(empty_window, shared):
    window = empty_window
    window.open_path(shared / "real/tmf8820_block/tall_block.json")
    settle(window)
    window.state.gsf.set(read_gsf("parametric:0.1", window.state.capture))
    for _ in range(11):
        press(window, ".")
    assert window.state.shown.value.frame.index == 11
    assert not window.bars.simulated.isVisible()
    with np.load(shared / "real/tmf8820_block/tall_block_bounds.npz") as bounds:
        # The firmware's range is nearer than anything that the scene's mesh has in these zones.
        fooled = np.argwhere(bounds["firmware_m"][11] < bounds["nearest_m"][11] - 0.05)
    marked, zones = 0, window.panel("zones").grid
    for row, col in fooled:
        click(zones, zones.cell(row, col).center())
        settle(window)
        first_band, sentence = window.panel("histogram").plot.bands[0], window.panel("explanation").sentence.text()
        marked += first_band.title == "Ghost" and bool(re.search("^Ghost:|In front of it.* a ghost", sentence))
    assert marked > len(fooled) / 2
    compare = window.show_panel("compare")
    pick(compare.menu, "The firmware's ranges")
    settle(window)
    np.testing.assert_array_equal(compare.other_map.view.picture.values, window.state.capture.read_firmware_range_m(11))
    assert compare.comparison.ghosts_removed > 0
